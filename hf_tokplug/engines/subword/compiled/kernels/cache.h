// A StringTable that grows with its use up to a limit, and starts afresh when it is full at that size.
#pragma once

#include "string_table.h"

namespace tokplug {

class Cache {
 public:
  static constexpr size_t kLongestKey = 255;  // a longer string is unlikely to come again

  explicit Cache(size_t most_slots) : most_slots_(most_slots) {}

  // Returns the table for a call that may add so many entries. Only one thread at a time may be in here, which the GIL
  // sees to. Calls that are still running keep the table that they were given.
  std::shared_ptr<StringTable> table_for(size_t new_entries) {
    const size_t held = table_ ? std::max(table_->entries(), table_->arena_used() / kArenaPerSlot) : 0;
    const size_t slots = std::clamp(std::bit_ceil(2 * (held + new_entries)), kFewestSlots, most_slots_);
    if (!table_ || slots > table_->slots()) {
      auto larger = std::make_shared<StringTable>(slots, slots * kArenaPerSlot);
      if (table_) larger->add_all(*table_);
      table_ = std::move(larger);
    } else if (table_->is_full()) {
      table_.reset();  // first, so that memory holds only one of the two
      table_ = std::make_shared<StringTable>(slots, slots * kArenaPerSlot);
    }
    return table_;
  }

  size_t bytes() const { return table_ ? table_->bytes() : 0; }

 private:
  static constexpr size_t kFewestSlots = 1 << 12;
  static constexpr size_t kArenaPerSlot = 6;  // so a slot costs 56 bytes in all

  size_t most_slots_;
  std::shared_ptr<StringTable> table_;
};

}  // namespace tokplug
