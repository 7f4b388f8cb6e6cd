// A double-array trie over bytes (Aoe, 1989). The child of a node for a byte lies at the node's base plus that byte,
// and names the node as its parent. So a step is one addition and one comparison.
#pragma once

#include <string>
#include <vector>

#include "huge_pages.h"
#include "text.h"

namespace tokplug {

inline constexpr uint32_t kNone = UINT32_MAX;

class Trie {
 public:
  using Entry = std::pair<Bytes, uint32_t>;
  static constexpr uint32_t kRoot = 0;

  // Of two entries with the same key, the one with the larger value stays.
  explicit Trie(std::vector<Entry> entries) : nodes_(2 * kBytes) {
    std::sort(entries.begin(), entries.end());
    std::vector<Branch> pending{{kRoot, 0, entries}};
    while (!pending.empty()) {
      const Branch branch = pending.back();
      pending.pop_back();
      add_children(branch, pending);
    }
    nodes_.shrink_to_fit();
  }

  // Returns the node that a string leads to, or kNone.
  uint32_t walk(Bytes string) const {
    uint32_t node = kRoot;
    for (size_t index = 0; index < string.size() && node != kNone; ++index) node = child(node, byte_at(string, index));
    return node;
  }

  uint32_t find(Bytes key) const {
    const uint32_t node = walk(key);
    return node == kNone ? kNone : nodes_[node].value;
  }

  // Returns kNone if no key goes on with this byte.
  uint32_t child(uint32_t node, uint8_t byte) const {
    const uint32_t index = nodes_[node].base + byte;
    return nodes_[index].parent == node ? index : kNone;
  }

  struct Step {
    uint32_t node;
    uint32_t value;
    bool exists;  // if not, the other two mean nothing
  };
  // The same step without a branch, so that the processor can have many of them wait for memory at once.
  Step step(uint32_t node, uint8_t byte) const {
    const uint32_t index = nodes_[node].base + byte;
    return {index, nodes_[index].value, nodes_[index].parent == node};
  }

  struct Match {
    uint32_t value = kNone;
    size_t end = 0;
  };
  Match longest_match(Bytes text, size_t start, uint32_t node = kRoot) const {
    Match longest;
    for (size_t index = start; index < text.size() && (node = child(node, byte_at(text, index))) != kNone; ++index) {
      if (nodes_[node].value != kNone) longest = {nodes_[node].value, index + 1};
    }
    return longest;
  }

 private:
  static constexpr size_t kBytes = 256;

  struct Node {
    uint32_t base = 0;
    uint32_t parent = kNone;
    uint32_t value = kNone;
  };
  // A node, and the sorted entries whose first `depth` bytes lead to it.
  struct Branch {
    uint32_t node;
    size_t depth;
    std::span<const Entry> entries;
  };

  void add_children(Branch branch, std::vector<Branch>& pending) {
    auto entries = branch.entries;
    for (; !entries.empty() && entries.front().first.size() == branch.depth; entries = entries.subspan(1)) {
      nodes_[branch.node].value = entries.front().second;
    }
    if (entries.empty()) return;

    // Until the base is known, a child's `node` is its byte.
    const size_t first_child = pending.size();
    const auto next_byte = [&](const Entry& entry) { return byte_at(entry.first, branch.depth); };
    while (!entries.empty()) {
      const uint8_t byte = next_byte(entries.front());
      size_t count = 1;
      while (count < entries.size() && next_byte(entries[count]) == byte) ++count;
      pending.push_back({byte, branch.depth + 1, entries.first(count)});
      entries = entries.subspan(count);
    }
    const auto children = std::span(pending).subspan(first_child);
    const uint32_t base = nodes_[branch.node].base = find_base(children);
    for (Branch& child : children) {
      child.node += base;
      nodes_[child.node].parent = branch.node;
    }
  }

  // Returns a base at which the places of all children are free.
  uint32_t find_base(std::span<const Branch> children) {
    constexpr size_t kLongestSearch = 1024;  // gaps further back are given up, which keeps building linear
    for (size_t place = first_free_;; ++place) {
      if (nodes_.size() <= place + kBytes) nodes_.resize(place + 2 * kBytes);
      if (nodes_[place].parent != kNone) {
        first_free_ += place == first_free_;
        continue;
      }
      const size_t base = place - children.front().node;
      const auto is_free = [&](const Branch& child) { return nodes_[base + child.node].parent == kNone; };
      if (std::all_of(children.begin(), children.end(), is_free)) {
        if (place > first_free_ + kLongestSearch) first_free_ = place - kLongestSearch;
        return static_cast<uint32_t>(base);
      }
    }
  }

  Table<Node> nodes_;
  size_t first_free_ = kBytes;
};

}  // namespace tokplug
