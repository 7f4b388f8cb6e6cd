// Memory for the large tables. Look-ups land all over them, and on huge pages most need no address translation.
#pragma once

#include <algorithm>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace tokplug {

template <class Item>
struct HugePageAllocator {
  using value_type = Item;

  HugePageAllocator() = default;
  template <class Other>
  HugePageAllocator(const HugePageAllocator<Other>&) {}
  bool operator==(const HugePageAllocator&) const { return true; }

  Item* allocate(size_t count) {
    const size_t alignment = choose_alignment(count);
    const size_t size = alignment == kHugePage ? std::max(count * sizeof(Item), kHugePage) : count * sizeof(Item);
    void* memory = ::operator new(size, std::align_val_t{alignment});
#ifdef __linux__
    if (alignment == kHugePage) madvise(memory, size, MADV_HUGEPAGE);
#endif
    return static_cast<Item*>(memory);
  }
  void deallocate(Item* items, size_t count) { ::operator delete(items, std::align_val_t{choose_alignment(count)}); }

 private:
  static constexpr size_t kHugePage = 2 << 20;
  static constexpr size_t kCacheLine = 64;

  static size_t choose_alignment(size_t count) {
    return count * sizeof(Item) >= kHugePage / 2 ? kHugePage : kCacheLine;
  }
};

template <class Item>
using Table = std::vector<Item, HugePageAllocator<Item>>;

}  // namespace tokplug
