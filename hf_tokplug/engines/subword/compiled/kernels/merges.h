// The merge loop of BPE: join the neighbouring pair of the lowest rank, the leftmost of equals, until none is left.
#pragma once

#include <array>
#include <stdexcept>

#include "huge_pages.h"
#include "model.h"
#include "simd.h"

namespace tokplug {

// The ids of a pair, and the id of the token that they make. A merge's rank is its index in the list of all.
using Merge = std::array<uint32_t, 3>;

class Merges {
 public:
  static constexpr int kIdBits = 21;
  static constexpr int kRankBits = 22;
  static constexpr uint32_t kNoRank = (1 << kRankBits) - 1;

  explicit Merges(const std::vector<Merge>& merges)
      : slots_(std::bit_ceil(2 * merges.size() + 2), kEmptySlot), filter_(slots_.size() / 16 + 1) {
    if (merges.size() >= kNoRank) throw std::length_error("There are too many merges.");
    merged_ids_.reserve(merges.size());
    for (const auto& [left, right, merged] : merges) {
      if (std::max({left, right, merged}) >> kIdBits) throw std::length_error("A merge has too large an id.");
      const Pair pair = locate(left, right);
      filter_[pair.slot / 16] |= pair.filter_bits;
      slots_[find_slot(pair)] = pair.ids << kRankBits | merged_ids_.size();
      merged_ids_.push_back(merged);
    }
  }

  uint32_t rank(uint32_t left, uint32_t right) const { return rank(locate(left, right)); }

  // Merges the tokens from index `first` on. `first_rank(index)` is the rank of that token with the one after it.
  template <class FirstRank>
  void apply(Workspace& space, size_t first, FirstRank first_rank) const {
    const std::span<Token> tokens = space.tokens.from(first);
    if (tokens.size() < 2) return;
    size_t count;
    if (tokens.size() <= ShortQueue::kCapacity) {
      ShortQueue queue(tokens.size());
      count = merge(tokens, queue, space.integers, first_rank);
    } else {
      Tournament queue(tokens.size(), space.tournament);
      count = merge(tokens, queue, space.integers, first_rank);
    }
    space.tokens.shrink_to(first + count);
  }

 private:
  static constexpr uint64_t kEmptySlot = UINT64_MAX;

  struct Pair {
    uint64_t ids;
    size_t slot;
    uint64_t filter_bits;
    bool may_merge;
  };

  // The two queues below hold the rank of each token's pair with its successor, and find the lowest.
  struct Best {
    uint32_t rank;
    uint32_t index;
  };

  // For a short word, looking at every pair is faster than keeping any order. The compiler vectorises the search.
  class ShortQueue {
   public:
    static constexpr int kIndexBits = 6;
    static constexpr size_t kCapacity = 1 << kIndexBits;

    explicit ShortQueue(size_t size) : size_((size + 3) & ~size_t{3}) {
      std::fill_n(&entries_[size_ - 4], 4, kNoRank << kIndexBits);
    }
    void set(uint32_t index, uint32_t rank) { entries_[index] = rank << kIndexBits | index; }
    Best best() const {
      std::array<int32_t, 4> lanes{entries_[0], entries_[1], entries_[2], entries_[3]};
      for (size_t start = 4; start < size_; start += 4) {
        for (size_t lane = 0; lane < 4; ++lane) lanes[lane] = std::min(lanes[lane], entries_[start + lane]);
      }
      const uint32_t lowest = std::min(std::min(lanes[0], lanes[1]), std::min(lanes[2], lanes[3]));
      return {lowest >> kIndexBits, static_cast<uint32_t>(lowest % kCapacity)};
    }

   private:
    size_t size_;
    std::array<int32_t, kCapacity> entries_;
  };

  // A binary tree in which each node holds the lower of its two children, so a change takes logarithmic time.
  class Tournament {
   public:
    Tournament(size_t size, Buffer<uint64_t>& memory) : nodes_(memory.reset(2 * size)) {
      std::fill(nodes_.begin(), nodes_.end(), uint64_t{kNoRank} << 32);
    }
    void set(uint32_t index, uint32_t rank) {
      size_t node = nodes_.size() / 2 + index;
      uint64_t winner = nodes_[node] = uint64_t{rank} << 32 | index;
      for (; node > 1; node /= 2) {
        winner = std::min(winner, nodes_[node ^ 1]);
        if (nodes_[node / 2] == winner) break;
        nodes_[node / 2] = winner;
      }
    }
    Best best() const { return {static_cast<uint32_t>(nodes_[1] >> 32), static_cast<uint32_t>(nodes_[1])}; }

   private:
    std::span<uint64_t> nodes_;
  };

  // The tokens form a linked list while they merge, and then move to the front. Returns how many are left.
  template <class Queue, class FirstRank>
  size_t merge(std::span<Token> tokens, Queue& queue, Buffer<uint32_t>& memory, FirstRank first_rank) const {
    const uint32_t size = static_cast<uint32_t>(tokens.size());
    const auto links = memory.reset(2 * size_t{size});
    const auto previous = links.first(size);
    const auto next = links.last(size);
    for (uint32_t index = 0; index < size; ++index) {
      previous[index] = index - 1;
      next[index] = index + 1;
      queue.set(index, index + 1 < size ? first_rank(index) : kNoRank);
    }

    for (Best best = queue.best(); best.rank != kNoRank; best = queue.best()) {
      const uint32_t left = best.index;
      const uint32_t right = next[left];
      const uint32_t after = next[left] = next[right];
      const uint32_t id = tokens[left].id = merged_ids_[best.rank];
      tokens[left].end = tokens[right].end;
      if (after < size) previous[after] = left;

      // Both new pairs are located before either is read, so that their waits for memory overlap.
      const Pair with_next = after < size ? locate(id, tokens[after].id) : Pair{};
      const Pair with_previous = left > 0 ? locate(tokens[previous[left]].id, id) : Pair{};
      queue.set(right, kNoRank);
      queue.set(left, rank(with_next));
      if (left > 0) queue.set(previous[left], rank(with_previous));
    }

    size_t count = 0;
    for (uint32_t index = 0; index < size; index = next[index]) tokens[count++] = tokens[index];
    return count;
  }

  // Finds where a pair would be, and has the processor fetch that memory if it may be there.
  Pair locate(uint32_t left, uint32_t right) const {
    const uint64_t ids = uint64_t{left} << kIdBits | right;
    const uint64_t hash = ids * 0x9E3779B97F4A7C15;
    const size_t slot = hash >> 40 & (slots_.size() - 1);
    const uint64_t filter_bits = uint64_t{1} << (hash >> 34 & 63) | uint64_t{1} << (hash >> 28 & 63);
    const bool may_merge = (filter_[slot / 16] & filter_bits) == filter_bits;
    simd::prefetch(&slots_[may_merge * slot]);
    return {ids, slot, filter_bits, may_merge};
  }

  uint32_t rank(const Pair& pair) const {
    if (!pair.may_merge) return kNoRank;
    const uint32_t rank = slots_[find_slot(pair)] & kNoRank;  // an empty slot reads as kNoRank
    if (rank != kNoRank) simd::prefetch(&merged_ids_[rank]);
    return rank;
  }

  size_t find_slot(const Pair& pair) const {
    size_t index = pair.slot;
    while (slots_[index] >> kRankBits != pair.ids && slots_[index] != kEmptySlot)
      index = (index + 1) & (slots_.size() - 1);
    return index;
  }

  Table<uint64_t> slots_;  // a hash table: each slot has a pair's ids, and its rank below them
  // Most pairs do not merge. This Bloom filter says so for nearly all of those, and it fits the processor's cache.
  Table<uint64_t> filter_;
  Table<uint32_t> merged_ids_;  // by rank
};

}  // namespace tokplug
