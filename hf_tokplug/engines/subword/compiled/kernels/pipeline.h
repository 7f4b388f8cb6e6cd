// The steps of one tokenizer. They never change, so threads share them.
#pragma once

#include "added_tokens.h"
#include "model.h"
#include "normalizer.h"
#include "splitter.h"

namespace tokplug {

// The steps run in this order.
struct Normalization {
  std::shared_ptr<const TableNormalizer> table;
  bool strips_right = false;
  std::string collapsed_spaces;  // what two or more spaces become, if anything
  bool prepends_space = false;

  bool is_empty() const { return !table && !strips_right && collapsed_spaces.empty() && !prepends_space; }
};

// What gets a space before it, unless it starts with one. A segment is the text between two added tokens.
enum class PrefixSpace { kNever, kFirstSegment, kEachSegment, kEachWord };

struct PreTokenization {
  Pattern pattern = Pattern::kWhole;
  PrefixSpace prefix_space = PrefixSpace::kNever;
  std::string space_mark;       // what the model reads for a space, such as U+2581. If empty, it reads the space.
  bool splits_at_mark = false;  // whether each space mark starts a word
  std::string boundary;         // a string that ends a word, and that the model does not read

  // Where a segment is cut into the chunks that the cache remembers. cuts.py explains both.
  std::string cuts;
  std::u32string no_cut_after;

  bool is_one_word() const { return pattern == Pattern::kWhole && !splits_at_mark; }
};

class Pipeline {
 public:
  Pipeline(std::shared_ptr<const CharacterClasses> classes, std::vector<AddedToken> raw_tokens,
           Normalization normalization, std::vector<AddedToken> normalized_tokens, PreTokenization pre_tokenization,
           std::shared_ptr<const Model> model, uint32_t verbatim_id)
      : classes(classes),
        raw_tokens(std::move(raw_tokens), classes),
        normalization(std::move(normalization)),
        normalized_tokens(std::move(normalized_tokens), classes),
        pre_tokenization(std::move(pre_tokenization)),
        model(std::move(model)),
        verbatim_id(verbatim_id) {
    if (this->pre_tokenization.cuts.size() != 256 * 256) throw std::invalid_argument("The cuts have the wrong size.");
    for (const char32_t code : this->pre_tokenization.no_cut_after) is_sticky_.set(code);
  }

  // Writes the cuts before the bytes from `start` to `end`, and returns how many there are. `start` is not 0.
  size_t find_cuts(Bytes text, size_t start, size_t end, size_t* cuts) const {
    const char* const is_cut = pre_tokenization.cuts.data();
    size_t count = 0;
    uint16_t all_bits = 0;
    for (size_t index = start; index < end; ++index) {  // with no branch, which could not be predicted
      uint16_t pair;
      std::memcpy(&pair, text.data() + index - 1, sizeof pair);
      all_bits |= pair;
      cuts[count] = index;
      count += is_cut[pair];
    }
    if (!(all_bits & 0x80)) return count;
    const auto is_sticky = [&](size_t cut) { return is_sticky_[read_character_before(text, cut).code]; };
    return std::remove_if(cuts, cuts + count, is_sticky) - cuts;
  }

  const std::shared_ptr<const CharacterClasses> classes;
  const AddedTokenFinder raw_tokens;
  const Normalization normalization;
  const AddedTokenFinder normalized_tokens;
  const PreTokenization pre_tokenization;
  const std::shared_ptr<const Model> model;
  const uint32_t verbatim_id;  // Unigram's unknown token, whose string is the text that it covers, or kNone

 private:
  std::bitset<kCodePoints> is_sticky_;
};

}  // namespace tokplug
