// What the three subword algorithms have in common: each turns one word into tokens.
#pragma once

#include <string>
#include <vector>

#include "text.h"
#include "trie.h"

namespace tokplug {

// The positions count bytes within the word.
struct Token {
  uint32_t id;
  uint32_t start;
  uint32_t end;
};

// The memory that one thread lends to a model, so that a word allocates nothing.
struct Workspace {
  Buffer<Token> tokens;  // the result
  Buffer<uint32_t> integers;
  Buffer<uint64_t> tournament;
  Buffer<double> scores;
};

// Each token's string, by its id. An id that no token has gets the empty string.
using Vocabulary = std::vector<std::string>;

class Model {
 public:
  virtual ~Model() = default;

  // Replaces `space.tokens` by the tokens of a word. The word lies in a Buffer, and is not empty.
  virtual void tokenize(Bytes word, Workspace& space) const = 0;

  // Whether tokenizing a word takes less time than finding it in a large cache, or adding it to one.
  virtual bool is_faster_than_cache() const { return false; }
};

inline Trie make_trie(const Vocabulary& vocabulary) {
  std::vector<Trie::Entry> entries;
  for (uint32_t id = 0; id < vocabulary.size(); ++id) {
    if (!vocabulary[id].empty()) entries.emplace_back(vocabulary[id], id);
  }
  return Trie(std::move(entries));
}

// The tokens "<0x00>" to "<0xFF>", which spell a character that the vocabulary lacks.
class ByteFallback {
 public:
  // Either no ids, or 256 of them with kNone for a byte that has no token.
  explicit ByteFallback(std::vector<uint32_t> ids) : ids_(std::move(ids)) {}

  bool can_spell(Bytes text) const {
    return !ids_.empty() && std::all_of(text.begin(), text.end(), [&](char byte) { return id_of(byte) != kNone; });
  }
  uint32_t id_of(char byte) const { return ids_[static_cast<uint8_t>(byte)]; }

 private:
  std::vector<uint32_t> ids_;
};

}  // namespace tokplug
