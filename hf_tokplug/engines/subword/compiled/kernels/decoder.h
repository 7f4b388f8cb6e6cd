// From ids to UTF-8, by a table of what each id adds to the text.
#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "text.h"

namespace tokplug {

class Decoder {
 public:
  // decoder.py sets these for each id.
  enum Flag : uint8_t {
    kMissing = 1,  // no token has this id
    kSpecial = 2,
    kByte = 4,  // of byte fallback
  };

  // `first_pieces` is what each id gives at the start of a text. It may be empty, if that is the same.
  Decoder(const std::vector<std::string>& pieces, const std::vector<std::string>& first_pieces, Bytes flags,
          bool strips_space)
      : pieces_(store(pieces, flags)), first_pieces_(store(first_pieces, flags)), strips_space_(strips_space) {}

  // The result lies in `text`. For a byte-level vocabulary it need not be valid UTF-8.
  Bytes decode(std::span<const uint32_t> ids, bool skip_special_tokens, Buffer<char>& text) const {
    const uint8_t skipped = kMissing | (skip_special_tokens ? kSpecial : 0);
    const std::vector<Piece>* table = first_pieces_.empty() ? &pieces_ : &first_pieces_;
    size_t pending_bytes = 0;
    text.reset();
    for (const uint32_t id : ids) {
      if (id >= table->size() || (*table)[id].flags & skipped) continue;
      const Piece piece = (*table)[id];
      table = &pieces_;
      if (piece.flags & kByte) {
        ++pending_bytes;
      } else if (pending_bytes) {
        check_bytes(std::exchange(pending_bytes, 0), text);
      }
      char* target = text.make_room(piece.length + 16);
      std::memcpy(target, bytes_.data() + piece.start, 16);  // a fixed size, which most pieces fit, is one instruction
      if (piece.length > 16) std::memcpy(target, bytes_.data() + piece.start, piece.length);
      text.grow_by(piece.length);
    }
    check_bytes(pending_bytes, text);
    const Bytes result(text.data(), text.size());
    return result.substr(strips_space_ && result.starts_with(' '));
  }

 private:
  struct Piece {
    uint32_t start;
    uint32_t length : 24;
    uint32_t flags : 8;
  };

  std::vector<Piece> store(const std::vector<std::string>& strings, Bytes flags) {
    std::vector<Piece> pieces;
    for (const std::string& string : strings) {
      if (string.size() >> 24 || bytes_.size() >> 31) throw std::length_error("The tokens are too long.");
      pieces.push_back({static_cast<uint32_t>(bytes_.size()), static_cast<uint32_t>(string.size()),
                        static_cast<uint8_t>(flags.at(pieces.size()))});
      bytes_.append(string);
    }
    return pieces;
  }

  // If a run of byte tokens is not valid UTF-8 as a whole, each of them becomes U+FFFD.
  static void check_bytes(size_t count, Buffer<char>& text) {
    const size_t start = text.size() - count;
    if (is_utf8(Bytes(text.data() + start, count))) return;
    text.shrink_to(start);
    for (size_t index = 0; index < count; ++index) text.append(Bytes("\xEF\xBF\xBD"));
  }

  // A character is valid if writing it again gives the same bytes.
  static bool is_utf8(Bytes bytes) {
    for (size_t index = 0; index < bytes.size();) {
      std::array<char, 4> read{};
      std::array<char, 4> written;
      bytes.copy(read.data(), read.size(), index);
      const auto [code, length] = read_character(Bytes(read.data(), read.size()), 0);
      const bool is_scalar = code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
      if (!is_scalar || bytes.substr(index, length) != Bytes(written.data(), write_character(code, written.data())))
        return false;
      index += length;
    }
    return true;
  }

  Buffer<char> bytes_;
  std::vector<Piece> pieces_;
  std::vector<Piece> first_pieces_;
  bool strips_space_;
};

}  // namespace tokplug
