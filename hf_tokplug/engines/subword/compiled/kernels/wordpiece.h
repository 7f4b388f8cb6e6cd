// WordPiece: take the longest token that fits, again and again. If none does, the whole word is unknown.
#pragma once

#include "model.h"

namespace tokplug {

class WordPiece final : public Model {
 public:
  WordPiece(const Vocabulary& vocabulary, uint32_t unknown_id, Bytes continuing_prefix, size_t max_characters)
      : trie_(make_trie(vocabulary)),
        after_prefix_(trie_.walk(continuing_prefix)),
        unknown_id_(unknown_id),
        max_characters_(max_characters) {}

  void tokenize(Bytes word, Workspace& space) const override {
    space.tokens.reset();
    const bool is_too_long = word.size() > max_characters_ && count_characters(word) > max_characters_;
    if (is_too_long || !match_greedily(word, space.tokens)) {
      space.tokens.reset(1)[0] = {unknown_id_, 0, static_cast<uint32_t>(word.size())};
    }
  }

  bool is_faster_than_cache() const override { return true; }

 private:
  bool match_greedily(Bytes word, Buffer<Token>& tokens) const {
    for (uint32_t start = 0; start < word.size();) {
      const uint32_t node = start == 0 ? Trie::kRoot : after_prefix_;
      if (node == kNone) return false;
      const Trie::Match match = trie_.longest_match(word, start, node);
      if (match.value == kNone) return false;
      tokens.push({match.value, start, static_cast<uint32_t>(match.end)});
      start = static_cast<uint32_t>(match.end);
    }
    return true;
  }

  Trie trie_;
  uint32_t after_prefix_;  // the node that "##" leads to
  uint32_t unknown_id_;
  size_t max_characters_;
};

}  // namespace tokplug
