// Normalization by table. The kernels know no Unicode: the Rust normalizer itself says what each character becomes.
//
// That is enough unless neighbours act on each other, as a letter and its accent do under NFC. The table's flags mark
// where that can happen. Such a cluster of characters goes to Rust as a whole, and a cache keeps the answer.
#pragma once

#include <vector>

#include "cache.h"
#include "character_table.h"

namespace tokplug {

// normalization.py sets these, and says why for each normalizer.
enum NormalizationFlag : uint8_t {
  kAlwaysAsk = 1,  // its cluster goes to Rust
  kExtends = 2,    // it belongs to the cluster before it
  kReacts = 4,     // it makes its cluster go to Rust if it follows a character with kReactive
  kReactive = 8,
  kGluesNext = 16,        // the next character belongs to its cluster
  kAskWhole = 32,         // the whole text goes to Rust
  kAskWholeIfFirst = 64,  // the same, if the text starts with it
};

struct Replacement {
  char bytes[14];  // if they do not fit, the flags have kAlwaysAsk
  uint8_t length;
  uint8_t flags;
};

class TableNormalizer {
 public:
  // Returns two integers for each character of the normalized text: its code point, and the index of the character
  // that it came from. The indexes may all be 0 if the second argument says that no offsets are wanted.
  using Ask = std::function<std::vector<uint32_t>(Bytes, bool)>;

  TableNormalizer(CharacterTable<Replacement>::Fetch fetch, Ask ask) : table_(std::move(fetch)), ask_(std::move(ask)) {
    case_shift_ = static_cast<char>(table_.of_ascii('A').bytes[0] - 'A');
    for (char byte = ' '; byte <= '~'; ++byte) {
      const Replacement& replacement = table_.of_ascii(byte);
      const char expected = byte >= 'A' && byte <= 'Z' ? byte + case_shift_ : byte;
      copies_ascii_ &= replacement.length == 1 && replacement.bytes[0] == expected && !(replacement.flags & ~kReactive);
    }
  }

  Cache& cluster_cache() const { return cluster_cache_; }

  // Appends the normalized segment to the target.
  void normalize(Segment source, Text& target, StringTable& clusters) const {
    const Bytes text = source.bytes;
    const size_t size_before = target.bytes.size();
    for (size_t index = 0; index < text.size();) {
      if (copies_ascii_ && byte_at(text, index) >= ' ' && byte_at(text, index) <= '~') {
        index = copy_ascii(source, index, target);
        continue;
      }
      const auto [code, length] = read_character(text, index);
      const Replacement& replacement = table_[code];
      const uint8_t flags = replacement.flags;
      if (flags & (kAlwaysAsk | kReacts | kAskWhole | kAskWholeIfFirst)) [[unlikely]] {
        if (asks_whole(flags, index)) {
          target.shrink_to(size_before);
          return append_answer(ask_(text, source.is_aligned()), source, target);
        }
        if (flags & kAlwaysAsk || (flags & kReacts && index > 0 && before(text, index).flags & kReactive)) {
          const size_t start = take_back_cluster(text, index, target);
          const size_t end = find_cluster_end(text, start);
          if (end == Bytes::npos) {
            target.shrink_to(size_before);
            return append_answer(ask_(text, source.is_aligned()), source, target);
          }
          append_cluster(source.slice(start, end), target, clusters);
          index = end;
          continue;
        }
      }
      std::memcpy(target.bytes.make_room(sizeof replacement), &replacement, sizeof replacement);
      target.bytes.grow_by(replacement.length);
      if (target.is_aligned) target.origins.repeat(source.origins[index], replacement.length);
      index += length;
    }
  }

 private:
  static bool asks_whole(uint8_t flags, size_t index) {
    return flags & kAskWhole || (flags & kAskWholeIfFirst && index == 0);
  }

  const Replacement& before(Bytes text, size_t index) const { return table_[read_character_before(text, index).code]; }

  // Copies the run of printable ASCII from `start` on, 16 bytes at a time, and returns its end.
  size_t copy_ascii(Segment source, size_t start, Text& target) const {
    size_t end = start;
    for (size_t count = 16; count == 16; end += count) {
      const uint32_t others =
          simd::copy_printable_16(source.bytes.data() + end, target.bytes.make_room(16), case_shift_);
      count = std::min<size_t>(std::countr_zero(others | 1 << 16), source.size() - end);
      target.bytes.grow_by(count);
    }
    if (target.is_aligned) target.origins.append(source.slice(start, end).origins);
    return end;
  }

  // Removes what the characters of this cluster before `index` have written, and returns the cluster's start.
  size_t take_back_cluster(Bytes text, size_t index, Text& target) const {
    uint8_t flags = table_[read_character(text, index).code].flags;
    while (index > 0) {
      const Character previous = read_character_before(text, index);
      const Replacement& replacement = table_[previous.code];
      if (!(flags & kExtends) && !(replacement.flags & kGluesNext)) break;
      target.shrink_to(target.bytes.size() - replacement.length);
      flags = replacement.flags;
      index -= previous.length;
    }
    return index;
  }

  // Returns npos if a character of the cluster sends the whole text to Rust.
  size_t find_cluster_end(Bytes text, size_t start) const {
    size_t end = start;
    for (bool is_glued = false; end < text.size();) {
      const auto [code, length] = read_character(text, end);
      const uint8_t flags = table_[code].flags;
      if (end > start && !(flags & kExtends) && !is_glued) break;
      if (flags & kAskWhole) return Bytes::npos;
      is_glued = flags & kGluesNext || (is_glued && flags & kExtends);
      end += length;
    }
    return end;
  }

  void append_cluster(Segment cluster, Text& target, StringTable& clusters) const {
    const Key key(cluster.bytes);
    Buffer<uint32_t> answer;
    if (!clusters.copy_values(cluster.bytes, key, key.hash(), answer)) {
      answer.append(ask_(cluster.bytes, true));
      if (cluster.size() <= Cache::kLongestKey) clusters.add(cluster.bytes, key, answer.from(0));
    }
    append_answer(answer.from(0), cluster, target);
  }

  static void append_answer(std::span<const uint32_t> answer, Segment source, Text& target) {
    size_t index = 0;  // in the source's bytes. The answer's indexes never fall.
    size_t character = 0;
    for (size_t pair = 0; pair + 1 < answer.size(); pair += 2) {
      for (; character < answer[pair + 1]; ++character) {
        index += read_character(source.bytes, index).length;
        if (index >= source.size()) throw std::logic_error("A normalized character came from beyond its text.");
      }
      char bytes[4];
      target.append(Bytes(bytes, write_character(answer[pair], bytes)), source.origin(index));
    }
  }

  CharacterTable<Replacement> table_;
  Ask ask_;
  mutable Cache cluster_cache_{1 << 16};
  char case_shift_;
  bool copies_ascii_ = true;
};

}  // namespace tokplug
