// UTF-8 text on its way through the kernels, with the place in the caller's text that each byte came from.
#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

namespace tokplug {

static_assert(std::endian::native == std::endian::little, "Keys and masks are read as little-endian integers.");

using Bytes = std::string_view;

// So many bytes may be read past the end of any Buffer, which lets a loop load a whole vector without a check.
inline constexpr size_t kReadAhead = 64;

// A growing array. Unlike std::vector it leaves new items uninitialised, and it can be read past its end.
template <class Item>
class Buffer {
 public:
  size_t size() const { return size_; }
  Item* data() const { return items_.get(); }
  std::span<Item> from(size_t start) const { return std::span(data(), size_).subspan(start); }
  Item& operator[](size_t index) const {
    assert(index < size_);
    return items_[index];
  }

  // Returns where the next `count` items go. `grow_by` then says how many of them to keep.
  Item* make_room(size_t count) {
    if (size_ + count >= capacity_) [[unlikely]] {
      reallocate(2 * size_ + count + 64);
    }
    return data() + size_;
  }
  void grow_by(size_t count) {
    assert(size_ + count <= capacity_);
    size_ += count;
  }
  void shrink_to(size_t size) {
    assert(size <= size_);
    size_ = size;
  }

  // Returns room for `count` items, in the place of all present ones.
  std::span<Item> reset(size_t count = 0) {
    size_ = 0;
    make_room(count);
    size_ = count;
    return from(0);
  }
  void push(Item item) {
    *make_room(1) = item;
    ++size_;
  }
  void append(std::span<const Item> items) {
    std::copy(items.begin(), items.end(), make_room(items.size()));
    size_ += items.size();
  }
  void repeat(Item item, size_t count) {
    std::fill_n(make_room(count), count, item);
    size_ += count;
  }

 private:
  void reallocate(size_t capacity) {
    std::unique_ptr<Item[]> larger(new Item[capacity + kReadAhead / sizeof(Item)]);
    std::copy_n(data(), size_, larger.get());
    items_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<Item[]> items_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

inline uint8_t byte_at(Bytes text, size_t index) { return static_cast<uint8_t>(text[index]); }

inline bool is_continuation(uint8_t byte) { return (byte & 0xC0) == 0x80; }

struct Character {
  char32_t code;
  size_t length;  // in bytes
};

// The text must be valid UTF-8, and a character must start at `index`.
inline Character read_character(Bytes text, size_t index) {
  const char32_t lead = byte_at(text, index);
  const auto payload = [&](size_t offset) -> char32_t { return byte_at(text, index + offset) & 0x3F; };
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xE0) return {(lead & 0x1F) << 6 | payload(1), 2};
  if (lead < 0xF0) return {(lead & 0x0F) << 12 | payload(1) << 6 | payload(2), 3};
  return {(lead & 0x07) << 18 | payload(1) << 12 | payload(2) << 6 | payload(3), 4};
}

inline Character read_character_before(Bytes text, size_t end) {
  size_t start = end - 1;
  while (is_continuation(byte_at(text, start))) --start;
  return read_character(text, start);
}

// Writes up to four bytes, and returns how many.
inline size_t write_character(char32_t code, char* target) {
  const auto continuation = [&](int shift) { return static_cast<char>(0x80 | (code >> shift & 0x3F)); };
  if (code < 0x80) {
    target[0] = static_cast<char>(code);
    return 1;
  }
  if (code < 0x800) {
    target[0] = static_cast<char>(0xC0 | code >> 6);
    target[1] = continuation(0);
    return 2;
  }
  if (code < 0x10000) {
    target[0] = static_cast<char>(0xE0 | code >> 12);
    target[1] = continuation(6);
    target[2] = continuation(0);
    return 3;
  }
  target[0] = static_cast<char>(0xF0 | code >> 18);
  target[1] = continuation(12);
  target[2] = continuation(6);
  target[3] = continuation(0);
  return 4;
}

inline size_t count_characters(Bytes text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return !is_continuation(byte); });
}

// A part of a Text.
struct Segment {
  Bytes bytes;
  std::span<const uint32_t> origins;  // empty unless offsets are wanted

  size_t size() const { return bytes.size(); }
  bool is_aligned() const { return !origins.empty(); }
  uint32_t origin(size_t index) const { return is_aligned() ? origins[index] : 0; }
  Segment slice(size_t start, size_t end) const {
    assert(start <= end && end <= size());
    return {Bytes(bytes.data() + start, end - start), is_aligned() ? origins.subspan(start, end - start) : origins};
  }
};

// If offsets are wanted, each byte has an origin: the index of the character of the caller's text that it stands for.
// A token's offsets then run from the origin of its first byte through that of its last, as they do in Rust.
struct Text {
  Buffer<char> bytes;
  Buffer<uint32_t> origins;
  bool is_aligned = false;

  void clear(bool aligned) {
    bytes.reset();
    origins.shrink_to(0);
    is_aligned = aligned;
  }
  void shrink_to(size_t size) {
    bytes.shrink_to(size);
    if (is_aligned) origins.shrink_to(size);
  }
  void append(Bytes more, uint32_t origin) {
    bytes.append(more);
    if (is_aligned) origins.repeat(origin, more.size());
  }
  void append(Segment more) {
    bytes.append(more.bytes);
    if (is_aligned) origins.append(more.origins);
  }
  Segment whole() const { return {Bytes(bytes.data(), bytes.size()), origins.from(0)}; }
};

}  // namespace tokplug
