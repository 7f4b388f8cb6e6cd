// Facts about each code point, which are fetched a block at a time when a text first needs them.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <stdexcept>
#include <string>

#include "text.h"

namespace tokplug {

inline constexpr size_t kCodePoints = 0x110000;
inline constexpr size_t kBlockSize = 128;

template <class Facts>
class CharacterTable {
 public:
  // Returns the bytes of the Facts of a block, given its first code point.
  using Fetch = std::function<std::string(uint32_t)>;

  explicit CharacterTable(Fetch fetch) : fetch_(std::move(fetch)), ascii_(*load(0)) {}
  ~CharacterTable() {
    for (auto& block : blocks_) delete block.load();
  }

  const Facts& operator[](char32_t code) const {
    const Block* block = blocks_[code / kBlockSize].load(std::memory_order_acquire);
    if (!block) [[unlikely]] {
      block = load(code / kBlockSize);
    }
    return (*block)[code % kBlockSize];
  }
  const Facts& of_ascii(uint8_t byte) const { return ascii_[byte]; }

 private:
  using Block = std::array<Facts, kBlockSize>;

  // Threads may fetch a block at the same time, and the first to finish wins. With no lock, a fork cannot deadlock.
  const Block* load(size_t number) const {
    const std::string bytes = fetch_(static_cast<uint32_t>(number * kBlockSize));
    if (bytes.size() != sizeof(Block)) throw std::logic_error("A block of characters has the wrong size.");
    auto block = std::make_unique<Block>();
    std::memcpy(block->data(), bytes.data(), sizeof(Block));
    const Block* winner = nullptr;
    return blocks_[number].compare_exchange_strong(winner, block.get()) ? block.release() : winner;
  }

  Fetch fetch_;
  mutable std::array<std::atomic<const Block*>, kCodePoints / kBlockSize> blocks_{};
  Block ascii_;
};

// The classes that splitting asks for. character_classes.py says what each one is.
enum CharacterClass : uint8_t {
  kLetter = 1,
  kNumber = 2,
  kSpace = 4,
  kNotLower = 8,
  kNotUpper = 16,
  kDigit = 32,
  kPunctuation = 64,
  kWordCharacter = 128,
};

using CharacterClasses = CharacterTable<uint8_t>;

// Returns the end of the run from `index` on in which each character's classes, under `mask`, equal `wanted`.
inline size_t skip_run(const CharacterClasses& classes, Bytes text, size_t index, uint8_t mask, uint8_t wanted) {
  while (index < text.size()) {
    const uint8_t byte = byte_at(text, index);
    if (byte < 0x80) {
      if ((classes.of_ascii(byte) & mask) != wanted) break;
      ++index;
    } else {
      const Character character = read_character(text, index);
      if ((classes[character.code] & mask) != wanted) break;
      index += character.length;
    }
  }
  return index;
}

// Returns where the white space that ends at `end` starts, but no index below `limit`.
inline size_t skip_spaces_backward(const CharacterClasses& classes, Bytes text, size_t end, size_t limit = 0) {
  while (end > limit) {
    const Character character = read_character_before(text, end);
    if (!(classes[character.code] & kSpace)) break;
    end -= character.length;
  }
  return std::max(end, limit);
}

}  // namespace tokplug
