// The two kinds of BPE. They differ in the tokens that a word starts as: its bytes, or its characters.
#pragma once

#include <bitset>
#include <utility>

#include "merges.h"
#include "string_table.h"

namespace tokplug {

class Bpe : public Model {
 public:
  void tokenize(Bytes word, Workspace& space) const final {
    space.tokens.reset();
    if (whole_words_) {
      const Key key(word);
      space.integers.reset();
      if (whole_words_->copy_values(word, key, key.hash(), space.integers)) {
        return space.tokens.push({space.integers[0], 0, static_cast<uint32_t>(word.size())});
      }
    }
    split_and_merge(word, space);
  }

 protected:
  // With `ignore_merges`, a word that is a token stays whole even if its merges would not lead there.
  Bpe(const Vocabulary& vocabulary, const std::vector<Merge>& merges, bool ignore_merges)
      : merges_(merges), whole_words_(ignore_merges ? list_words(vocabulary) : nullptr) {}

  virtual void split_and_merge(Bytes word, Workspace& space) const = 0;

  Merges merges_;

 private:
  static std::unique_ptr<StringTable> list_words(const Vocabulary& vocabulary) {
    size_t arena_size = 1;
    for (const std::string& token : vocabulary) {
      if (token.size() > Key::kLongestShort) arena_size += StringTable::arena_needed(token, 1);
    }
    auto words = std::make_unique<StringTable>(std::bit_ceil(vocabulary.size() * 3 / 2 + 4), arena_size);
    Buffer<char> padded;
    for (uint32_t id = 0; id < vocabulary.size(); ++id) {
      padded.reset();
      padded.append(vocabulary[id]);
      const Bytes word(padded.data(), padded.size());
      if (!word.empty()) words->add(word, Key(word), {&id, 1});
    }
    return words;
  }

  std::unique_ptr<StringTable> whole_words_;
};

// As in GPT-2. The vocabulary is given in raw bytes, and not in the characters that stand for them in a file.
class ByteBpe final : public Bpe {
 public:
  ByteBpe(const Vocabulary& vocabulary, const std::vector<Merge>& merges, bool ignore_merges)
      : Bpe(vocabulary, merges, ignore_merges), byte_pair_ranks_(kBytePairs, Merges::kNoRank) {
    byte_ids_.fill(kNone);
    for (uint32_t id = 0; id < vocabulary.size(); ++id) {
      const Bytes token = vocabulary[id];
      if (token.size() == 1) byte_ids_[byte_at(token, 0)] = id;
      for (size_t index = 0; index + 1 < token.size(); ++index) is_within_a_token_[pair_at(token, index)] = true;
    }
    lacks_bytes_ = std::count(byte_ids_.begin(), byte_ids_.end(), kNone) > 0;
    for (size_t pair = 0; pair < kBytePairs; ++pair) {
      const uint32_t left = byte_ids_[pair / 256];
      const uint32_t right = byte_ids_[pair % 256];
      if (left != kNone && right != kNone) byte_pair_ranks_[pair] = merges_.rank(left, right);
    }
  }

 private:
  static constexpr size_t kBytePairs = 256 * 256;

  static size_t pair_at(Bytes text, size_t index) { return byte_at(text, index) * 256 + byte_at(text, index + 1); }

  // No merge crosses two bytes that no token has side by side, so the parts between such places merge on their own.
  // That takes a long word in a script that the vocabulary hardly knows apart into a few bytes each.
  void split_and_merge(Bytes word, Workspace& space) const override {
    const auto is_missing = [&](char byte) { return byte_ids_[static_cast<uint8_t>(byte)] == kNone; };
    if (lacks_bytes_ && std::any_of(word.begin(), word.end(), is_missing)) return merge_known_bytes(word, space);

    size_t part_start = 0;
    for (uint32_t index = 0; index < word.size(); ++index) {
      space.tokens.push({byte_ids_[byte_at(word, index)], index, index + 1});
      if (index + 1 < word.size() && is_within_a_token_[pair_at(word, index)]) continue;
      const size_t first = space.tokens.size() - (index + 1 - part_start);
      merges_.apply(space, first, [&](size_t pair) { return byte_pair_ranks_[pair_at(word, part_start + pair)]; });
      part_start = index + 1;
    }
  }

  // Rust drops a byte that has no token, and then counts offsets as if it had never been there. It counts them in the
  // UTF-8 of the characters that stand for bytes, which take one byte for printable ASCII and two for the rest.
  void merge_known_bytes(Bytes word, Workspace& space) const {
    std::vector<uint32_t> index_by_count;
    uint32_t count = 0;
    for (uint32_t index = 0; index < word.size(); ++index) {
      const uint8_t byte = byte_at(word, index);
      const uint32_t width = byte > ' ' && byte <= '~' ? 1 : 2;
      index_by_count.insert(index_by_count.end(), width, index);
      if (byte_ids_[byte] == kNone) continue;
      space.tokens.push({byte_ids_[byte], count, count + width});
      count += width;
    }
    merges_.apply(space, 0,
                  [&](size_t pair) { return merges_.rank(space.tokens[pair].id, space.tokens[pair + 1].id); });
    for (Token& token : space.tokens.from(0)) {
      token = {token.id, index_by_count[token.start], index_by_count[token.end - 1] + 1};
    }
  }

  std::array<uint32_t, 256> byte_ids_;
  bool lacks_bytes_;
  std::vector<uint32_t> byte_pair_ranks_;
  std::bitset<kBytePairs> is_within_a_token_;
};

// As in SentencePiece's BPE, and in the original one, whose words end in "</w>".
class CharacterBpe final : public Bpe {
 public:
  struct Unknown {
    uint32_t id;  // or kNone, to drop the character
    bool is_fused;
    ByteFallback byte_fallback;
  };

  CharacterBpe(const Vocabulary& vocabulary, const std::vector<Merge>& merges, bool ignore_merges, Unknown unknown,
               Bytes suffix)
      : Bpe(vocabulary, merges, ignore_merges), unknown_(std::move(unknown)) {
    for (uint32_t id = 0; id < vocabulary.size(); ++id) {
      const Bytes token = vocabulary[id];
      if (token.empty()) continue;
      const Character first = read_character(token, 0);
      if (token.size() == first.length) inner_ids_.set(first.code, id);
      if (token.substr(first.length) == suffix) final_ids_.set(first.code, id);
    }
  }

 private:
  class CharacterIds {
   public:
    void set(char32_t code, uint32_t id) {
      if (code >= ids_.size()) ids_.resize(code + 1, kNone);
      ids_[code] = id;
    }
    uint32_t operator[](char32_t code) const { return code < ids_.size() ? ids_[code] : kNone; }

   private:
    std::vector<uint32_t> ids_;
  };

  // As in Rust, offsets come from adding up the tokens' lengths, and unknown characters wait for the next known one.
  void split_and_merge(Bytes word, Workspace& space) const override {
    Buffer<Token>& tokens = space.tokens;
    uint32_t position = 0;
    const auto push = [&](uint32_t id, size_t length) {
      tokens.push({id, position, static_cast<uint32_t>(position + length)});
      position += static_cast<uint32_t>(length);
    };
    size_t unknown_length = 0;
    const auto push_unknown = [&] {
      if (unknown_length) push(unknown_.id, std::exchange(unknown_length, 0));
    };

    for (size_t index = 0; index < word.size();) {
      const auto [code, length] = read_character(word, index);
      const Bytes character = word.substr(index, length);
      index += length;
      const uint32_t id = index == word.size() ? final_ids_[code] : inner_ids_[code];
      if (id != kNone) {
        push_unknown();
        push(id, length);
      } else if (unknown_.byte_fallback.can_spell(character)) {
        for (const char byte : character) push(unknown_.byte_fallback.id_of(byte), 1);
      } else if (unknown_.id != kNone) {
        if (!unknown_.is_fused) push_unknown();
        unknown_length += length;
      }
    }
    push_unknown();
    merges_.apply(space, 0, [&](size_t pair) { return merges_.rank(tokens[pair].id, tokens[pair + 1].id); });
  }

  Unknown unknown_;
  CharacterIds inner_ids_;
  CharacterIds final_ids_;  // for the last character of a word, with the suffix
};

}  // namespace tokplug
