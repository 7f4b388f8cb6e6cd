// Finding added tokens in text: the leftmost match, and of those the longest.
#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "character_table.h"
#include "simd.h"
#include "trie.h"

namespace tokplug {

struct AddedToken {
  std::string pattern;  // not empty
  uint32_t id;
  bool single_word;
  bool lstrip;
  bool rstrip;
  bool special;
};

class AddedTokenFinder {
 public:
  AddedTokenFinder(std::vector<AddedToken> tokens, std::shared_ptr<const CharacterClasses> classes)
      : tokens_(std::move(tokens)), trie_(list_patterns(tokens_)), classes_(std::move(classes)) {
    for (const AddedToken& token : tokens_) {
      const char first = token.pattern.at(0);
      if (first_bytes_.find(first) == Bytes::npos) first_bytes_ += first;
      is_first_byte_[static_cast<uint8_t>(first)] = true;
      for (int second = 0; second < 256; ++second) {
        const bool fits = token.pattern.size() == 1 || byte_at(token.pattern, 1) == second;
        if (fits) is_first_pair_[static_cast<uint8_t>(first) * 256 + second] = true;
      }
    }
  }

  // Calls `on_text(start, end)` and `on_token(token, start, end)` for the parts of a text in order. None is empty.
  template <class OnText, class OnToken>
  void split(Bytes text, bool split_special_tokens, OnText on_text, OnToken on_token) const {
    size_t taken = 0;
    size_t spaces_end = 0;
    for_each_match(text, [&](const AddedToken& token, size_t start, size_t end) {
      if (token.special && split_special_tokens) return;
      if (token.single_word && touches_word(text, start, end)) return;
      if (token.lstrip) start = skip_spaces_backward(*classes_, text, start, taken);
      // A token may itself be white space. Going on from the last run's end keeps a long run from being read often.
      if (token.rstrip) end = spaces_end = skip_run(*classes_, text, std::max(end, spaces_end), kSpace, kSpace);
      if (taken < start) on_text(taken, start);
      if (start < end) on_token(token, start, end);
      taken = end;
    });
    if (taken < text.size()) on_text(taken, text.size());
  }

 private:
  static Trie list_patterns(const std::vector<AddedToken>& tokens) {
    std::vector<Trie::Entry> entries;
    for (uint32_t index = 0; index < tokens.size(); ++index) entries.emplace_back(tokens[index].pattern, index);
    return Trie(std::move(entries));
  }

  template <class Visit>
  void for_each_match(Bytes text, Visit visit) const {
    if (tokens_.empty()) return;
    size_t match_end = 0;
    for (size_t block = 0; block < text.size(); block += 64) {
      for (uint64_t starts = find_first_bytes(text.data() + block); starts; starts &= starts - 1) {
        const size_t start = block + std::countr_zero(starts);
        if (start >= text.size()) return;
        const bool may_match =
            start + 1 == text.size() || is_first_pair_[byte_at(text, start) * 256 + byte_at(text, start + 1)];
        if (start < match_end || !may_match) continue;
        const Trie::Match match = trie_.longest_match(text, start);
        if (match.value == kNone) continue;
        visit(tokens_[match.value], start, match.end);
        match_end = match.end;
      }
    }
  }

  // Bit i tells whether a token starts with byte i of the next 64. Most tokenizers have only "<" or "[" there.
  uint64_t find_first_bytes(const char* bytes) const {
    uint64_t mask = 0;
    if (first_bytes_.size() <= 8) {
      for (const char first : first_bytes_) mask |= simd::find_in_64(bytes, first);
    } else {
      for (int index = 0; index < 64; ++index)
        mask |= uint64_t{is_first_byte_[static_cast<uint8_t>(bytes[index])]} << index;
    }
    return mask;
  }

  bool touches_word(Bytes text, size_t start, size_t end) const {
    const auto is_word = [&](Character character) { return (*classes_)[character.code] & kWordCharacter; };
    return (start > 0 && is_word(read_character_before(text, start))) ||
           (end < text.size() && is_word(read_character(text, end)));
  }

  std::vector<AddedToken> tokens_;
  Trie trie_;
  std::shared_ptr<const CharacterClasses> classes_;
  std::string first_bytes_;
  std::array<bool, 256> is_first_byte_{};
  std::bitset<256 * 256> is_first_pair_;
};

}  // namespace tokplug
