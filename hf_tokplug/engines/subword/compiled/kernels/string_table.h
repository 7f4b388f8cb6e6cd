// A hash table from strings to a few integers each, which threads can read and fill without locks.
#pragma once

#include <array>
#include <atomic>
#include <random>

#include "huge_pages.h"
#include "simd.h"
#include "text.h"

namespace tokplug {

// A string as the table compares it. One of up to 15 bytes is its own key, so comparing it takes two instructions.
// Of a longer one the key has a hash and the length, and the table keeps the bytes apart.
struct Key {
  static constexpr size_t kLongestShort = 15;

  uint64_t head;  // bytes 0 to 7, or the hash of a long string
  uint64_t tail;  // bytes 8 to 14 with the length above them, or the length of a long string

  Key() = default;
  Key(uint64_t head, uint64_t tail) : head(head), tail(tail) {}

  // The string must lie in a Buffer, and not be empty.
  explicit Key(Bytes string) {
    const size_t size = string.size();
    if (size <= kLongestShort) [[likely]] {
      const char* mask = kOnesThenZeros + 16 - size;
      head = load(string.data()) & load(mask);
      tail = (load(string.data() + 8) & load(mask + 8)) | uint64_t{size} << 56;
    } else {
      head = kSeed;
      for (size_t start = 0; start + 8 < size; start += 8) head = mix(head ^ load(string.data() + start));
      head = mix(head ^ load(string.data() + size - 8));
      tail = size;
    }
  }

  bool is_long() const { return tail >> 56 == 0; }
  size_t hash() const { return (mix(head ^ kSeed) + tail) * 0xD6E8FEB86659FD93 >> 32; }

 private:
  static uint64_t load(const char* bytes) {
    uint64_t value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }
  static uint64_t mix(uint64_t value) {
    value *= 0x9E3779B97F4A7C15;
    return value ^ value >> 32;
  }

  static constexpr char kOnesThenZeros[32] = "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
  // Random, so that no text is slow everywhere because its words collide.
  static inline const uint64_t kSeed = uint64_t{std::random_device()()} << 32 | std::random_device()();
};

// An entry is written once and never changed. A writer claims an empty slot, fills it, and then publishes its tag.
class StringTable {
 public:
  using Values = std::span<const uint32_t>;
  static constexpr size_t kValuesInSlot = 4;

  // `slots` is a power of two. The arena holds long keys and long lists of values, and its size counts integers.
  StringTable(size_t slots, size_t arena_size)
      : mask_(slots - 1), slots_(slots), arena_size_(arena_size), arena_(new uint32_t[arena_size + kValuesInSlot]) {}

  size_t slots() const { return mask_ + 1; }
  size_t entries() const { return entries_.load(std::memory_order_relaxed); }
  size_t arena_size() const { return arena_size_; }
  size_t arena_used() const { return arena_used_.load(std::memory_order_relaxed); }
  size_t bytes() const { return slots() * sizeof(Slot) + arena_size_ * sizeof(uint32_t); }
  bool is_full() const { return entries() >= slots() / 4 * 3 || arena_used() >= arena_size_; }
  static size_t arena_needed(Bytes string, size_t values) { return string.size() / sizeof(uint32_t) + 1 + values; }

  void prefetch(size_t hash) const { simd::prefetch(&slots_[hash & mask_]); }

  // Appends the string's values to `target`, if the table has it.
  bool copy_values(Bytes string, Key key, size_t hash, Buffer<uint32_t>& target) const {
    for (size_t index = hash & mask_;; index = (index + 1) & mask_) {
      const Slot& slot = slots_[index];
      const uint64_t tag = slot.tag.load(std::memory_order_acquire);
      if ((tag & kTailMask) == key.tail && slot.head == key.head) [[likely]] {
        const size_t count = tag >> kCountShift;
        if (count != kInArena) [[likely]] {
          std::memcpy(target.make_room(kValuesInSlot), slot.values.data(), sizeof slot.values);
          target.grow_by(count);
          return true;
        }
        if (!key.is_long() || long_key_of(slot, tag) == string) {
          target.append(values_of(slot, tag));
          return true;
        }
      }
      if (tag == kEmpty) return false;
    }
  }

  // Does nothing if the table is full. Two threads may add the same string, which only wastes a slot.
  void add(Bytes string, Key key, Values values) {
    if (is_full()) return;
    std::array<uint32_t, kValuesInSlot> held{};
    uint64_t count = values.size();
    if (key.is_long() || count > kValuesInSlot) {
      const size_t needed = key.is_long() ? arena_needed(string, count) : count;
      const size_t start = arena_used_.fetch_add(needed, std::memory_order_relaxed);
      if (start + needed > arena_size_) return;
      std::copy(values.begin(), values.end(), &arena_[start]);
      if (key.is_long()) std::memcpy(&arena_[start + count], string.data(), string.size());
      held = {static_cast<uint32_t>(start), static_cast<uint32_t>(count)};
      count = kInArena;
    } else {
      std::copy(values.begin(), values.end(), held.begin());
    }

    if (entries_.fetch_add(1, std::memory_order_relaxed) >= mask_) return;  // a search has to meet an empty slot
    for (size_t index = key.hash() & mask_;; index = (index + 1) & mask_) {
      Slot& slot = slots_[index];
      uint64_t tag = slot.tag.load(std::memory_order_relaxed);
      if (tag == kEmpty && slot.tag.compare_exchange_strong(tag, kClaimed, std::memory_order_relaxed)) {
        slot.head = key.head;
        slot.values = held;
        slot.tag.store(key.tail | count << kCountShift, std::memory_order_release);
        return;
      }
    }
  }

  void add_all(const StringTable& other) {
    for (const Slot& slot : other.slots_) {
      const uint64_t tag = slot.tag.load(std::memory_order_acquire);
      if (tag == kEmpty || tag == kClaimed) continue;
      const Key key(slot.head, tag & kTailMask);
      add(key.is_long() ? other.long_key_of(slot, tag) : Bytes(), key, other.values_of(slot, tag));
    }
  }

 private:
  struct Slot {
    std::atomic<uint64_t> tag;  // the key's tail, and above it the number of values or kInArena
    uint64_t head;
    std::array<uint32_t, kValuesInSlot> values;  // or where they start in the arena, and how many there are
  };

  static constexpr int kCountShift = 60;
  static constexpr uint64_t kTailMask = (uint64_t{1} << kCountShift) - 1;
  static constexpr uint64_t kInArena = 15;
  static constexpr uint64_t kEmpty = 0;
  static constexpr uint64_t kClaimed = ~kTailMask;  // its tail is 0, which no key has

  Values values_of(const Slot& slot, uint64_t tag) const {
    const size_t count = tag >> kCountShift;
    return count == kInArena ? Values(&arena_[slot.values[0]], slot.values[1]) : Values(slot.values.data(), count);
  }
  Bytes long_key_of(const Slot& slot, uint64_t tag) const {
    return {reinterpret_cast<const char*>(&arena_[slot.values[0] + slot.values[1]]), tag & kTailMask};
  }

  const size_t mask_;
  Table<Slot> slots_;
  const size_t arena_size_;
  const std::unique_ptr<uint32_t[]> arena_;
  // Writers change these, so they have a cache line apart from what readers need.
  alignas(64) std::atomic<size_t> entries_ = 0;
  std::atomic<size_t> arena_used_ = 0;
};

}  // namespace tokplug
