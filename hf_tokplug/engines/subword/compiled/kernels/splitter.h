// Splitting text into words. Each regular expression of a well-known tokenizer is a scan over character classes here.
// pre_tokenization.py has the expressions themselves.
#pragma once

#include "character_table.h"

namespace tokplug {

enum class Pattern {
  kWhole,
  kGpt2,
  kDigitsThenGpt2,
  kLlama3,
  kQwen,
  kO200k,
  kTekken,
  kBert,
  kWhitespace,
  kWhitespaceSplit,
  kWordsWithSpace,
};

class Splitter {
 public:
  Splitter(const CharacterClasses& classes, Bytes text) : classes_(classes), text_(text) {}

  // Calls `visit(start, end)` for each word.
  template <class Visit>
  void for_each_word(Pattern pattern, Visit visit) const {
    const bool drops_spaces =
        pattern == Pattern::kBert || pattern == Pattern::kWhitespace || pattern == Pattern::kWhitespaceSplit;
    size_t digit = 0;
    for (size_t start = 0, end; start < text_.size(); start = end) {
      if (drops_spaces && (start = skip(start, kSpace)) == text_.size()) return;
      if (pattern == Pattern::kDigitsThenGpt2) {
        if (digit <= start) digit = skip_without(start, kDigit);
        end = digit == start ? next(start) : Splitter(classes_, text_.substr(0, digit)).end_gpt2_word(start);
      } else {
        end = end_word(pattern, start);
      }
      visit(start, end);
    }
  }

 private:
  static constexpr uint8_t kMainClasses = kLetter | kNumber | kSpace;  // a symbol has none of them

  size_t end_word(Pattern pattern, size_t start) const {
    switch (pattern) {
      case Pattern::kGpt2:
        return end_gpt2_word(start);
      case Pattern::kLlama3:
        return end_llama3_word(start, 3);
      case Pattern::kQwen:
        return end_llama3_word(start, 1);
      case Pattern::kO200k:
        return end_o200k_word(start, 3, true);
      case Pattern::kTekken:
        return end_o200k_word(start, 1, false);
      case Pattern::kBert:
        return is(start, kPunctuation) ? next(start) : skip_without(start, kPunctuation | kSpace);
      case Pattern::kWhitespace:
        return is(start, kWordCharacter) ? skip(start, kWordCharacter) : skip_without(start, kWordCharacter | kSpace);
      case Pattern::kWhitespaceSplit:
        return skip_without(start, kSpace);
      case Pattern::kWordsWithSpace: {
        const size_t first = skip_joining_space(start);
        return is(first, kSpace) ? end_spaces(start) : skip_without(first, kSpace);
      }
      default:
        return text_.size();
    }
  }

  // A contraction, or a run of letters, numbers or symbols with one optional space before it, or white space.
  size_t end_gpt2_word(size_t start) const {
    if (const size_t end = skip_contraction(start, false); end > start) return end;
    const size_t first = skip_joining_space(start);
    const uint8_t kind = classes_at(first) & kMainClasses;
    return kind == kSpace ? end_spaces(start) : skip_run(classes_, text_, first, kMainClasses, kind);
  }

  // Unlike GPT-2, any one symbol or space but a line break may stand before letters.
  size_t end_llama3_word(size_t start, int most_digits) const {
    if (const size_t end = skip_contraction(start, true); end > start) return end;
    const size_t first = can_lead_letters(start) ? next(start) : start;
    return is(first, kLetter) ? skip(first, kLetter) : end_non_letters(start, most_digits, "\r\n");
  }

  // Unlike Llama 3, a word also ends where lower case turns into upper case, and it keeps its contraction.
  size_t end_o200k_word(size_t start, int most_digits, bool keeps_contraction) const {
    const size_t first = can_lead_letters(start) ? next(start) : start;
    size_t end = end_lower_case_word(first);
    // A mark can lead a word, but it can also be one.
    if (!end && first > start && is(start, kNotUpper)) end = end_lower_case_word(start);
    if (!end && is(first, kNotLower)) end = skip(first, kNotLower);
    if (!end) return end_non_letters(start, most_digits, "\r\n/");
    return keeps_contraction ? skip_contraction(end, true) : end;
  }

  // Matches kNotLower* kNotUpper+, and returns 0 if it cannot. A letter without case and a mark are in both classes.
  size_t end_lower_case_word(size_t start) const {
    size_t end = skip(start, kNotLower);
    if (is(end, kNotUpper)) return skip(end, kNotUpper);
    for (; end > start; end = previous(end)) {
      if (is(previous(end), kNotUpper)) return end;
    }
    return 0;
  }

  // A few digits, or symbols with some characters that trail them, or white space through its last line break.
  size_t end_non_letters(size_t start, int most_digits, Bytes trailing) const {
    size_t end = start;
    for (int digits = 0; digits < most_digits && is(end, kNumber); ++digits) end = next(end);
    if (end > start) return end;

    const size_t first = skip_joining_space(start);
    end = skip_without(first, kMainClasses);
    if (end > first) return std::min(text_.find_first_not_of(trailing, end), text_.size());

    const size_t line_break = text_.substr(start, skip(start, kSpace) - start).find_last_of("\r\n");
    return line_break == Bytes::npos ? end_spaces(start) : start + line_break + 1;
  }

  // A run of white space leaves its last character to the word after it.
  size_t end_spaces(size_t start) const {
    const size_t end = skip(start, kSpace);
    return end < text_.size() && previous(end) > start ? previous(end) : end;
  }

  size_t skip_contraction(size_t start, bool ignores_case) const {
    if (start == text_.size() || text_[start] != '\'') return start;
    const auto letter = [&](size_t offset) {
      return start + offset < text_.size() ? text_[start + offset] | (ignores_case ? 0x20 : 0) : 0;
    };
    const int first = letter(1);
    const int second = letter(2);
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return start + 2;
    if (((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l')) return start + 3;
    constexpr Bytes kLongS = "\xC5\xBF";  // U+017F, which case folding makes an s
    return ignores_case && text_.substr(start + 1).starts_with(kLongS) ? start + 3 : start;
  }

  size_t skip_joining_space(size_t start) const {
    return start + (text_[start] == ' ' && start + 1 < text_.size() && !is(start + 1, kSpace));
  }
  bool can_lead_letters(size_t index) const {
    return text_[index] != '\r' && text_[index] != '\n' && !is(index, kLetter | kNumber);
  }

  uint8_t classes_at(size_t index) const {
    const uint8_t byte = byte_at(text_, index);
    return byte < 0x80 ? classes_.of_ascii(byte) : classes_[read_character(text_, index).code];
  }
  bool is(size_t index, uint8_t classes) const { return index < text_.size() && classes_at(index) & classes; }
  size_t next(size_t index) const { return index + read_character(text_, index).length; }
  size_t previous(size_t index) const { return index - read_character_before(text_, index).length; }
  size_t skip(size_t index, uint8_t one_class) const { return skip_run(classes_, text_, index, one_class, one_class); }
  size_t skip_without(size_t index, uint8_t classes) const { return skip_run(classes_, text_, index, classes, 0); }

  const CharacterClasses& classes_;
  Bytes text_;
};

}  // namespace tokplug
