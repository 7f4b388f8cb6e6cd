// Unigram: the split of a word whose tokens' scores have the highest sum, found by the Viterbi algorithm.
#pragma once

#include <array>
#include <limits>
#include <numeric>

#include "model.h"
#include "simd.h"

namespace tokplug {

class Unigram final : public Model {
 public:
  Unigram(const Vocabulary& vocabulary, const std::vector<double>& scores, uint32_t unknown_id,
          ByteFallback byte_fallback)
      : trie_(make_trie(vocabulary)),
        scores_(scores.begin(), scores.end()),
        unknown_id_(unknown_id),
        unknown_score_(*std::min_element(scores_.begin(), scores_.end()) - kUnknownPenalty),
        byte_fallback_(std::move(byte_fallback)) {
    for (const std::string& token : vocabulary) longest_token_ = std::max(longest_token_, token.size());
  }

  void tokenize(Bytes word, Workspace& space) const override {
    const size_t positions = word.size() + 1;
    const auto integers = space.integers.reset(2 * positions);
    const BestPaths paths{space.scores.reset(positions), integers.first(positions), integers.last(positions)};
    std::fill(integers.begin(), integers.end(), 0);
    find_best_paths(word, paths, space.tokens);

    Buffer<Token>& tokens = space.tokens;
    tokens.reset();
    for (uint32_t end = static_cast<uint32_t>(word.size()); end > 0;) {
      uint32_t start = paths.last_starts[end];
      if (paths.last_ids[end] == unknown_id_) {
        while (start > 0 && paths.last_ids[start] == unknown_id_) start = paths.last_starts[start];
        push_unknown_reversed(word, start, end, tokens);
      } else {
        tokens.push({paths.last_ids[end], start, end});
      }
      end = start;
    }
    std::reverse(tokens.data(), tokens.data() + tokens.size());
  }

 private:
  static constexpr double kUnknownPenalty = 10;
  static constexpr size_t kStartsAtOnce = 32;

  // By position in the word: the best split of the bytes before it, given by its score and its last token.
  struct BestPaths {
    std::span<double> scores;
    std::span<uint32_t> last_starts;
    std::span<uint32_t> last_ids;
  };

  // A walk through the trie from one character of the word, with the number of tokens that it has met.
  struct Start {
    uint32_t position;
    uint32_t node;
    uint32_t count;
  };

  // The sums are formed in the order that Rust forms them, and a tie keeps the earlier path, as it does there.
  void find_best_paths(Bytes word, const BestPaths& paths, Buffer<Token>& memory) const {
    std::fill(paths.scores.begin(), paths.scores.end(), -std::numeric_limits<double>::infinity());
    paths.scores[0] = 0;
    const size_t most_matches = std::min(longest_token_, word.size()) + 1;
    const std::span<Token> matches = memory.reset(kStartsAtOnce * most_matches);

    for (uint32_t position = 0; position < word.size();) {
      std::array<Start, kStartsAtOnce> starts;
      size_t start_count = 0;
      for (; start_count < kStartsAtOnce && position < word.size(); position += read_character(word, position).length) {
        starts[start_count++] = {position, Trie::kRoot, 0};
      }
      match_all(word, std::span(starts).first(start_count), matches);

      for (size_t number = 0; number < start_count; ++number) {
        const uint32_t start = starts[number].position;
        const auto offer = [&, score_before = paths.scores[start]](uint32_t id, size_t end, double token_score) {
          const double score = token_score + score_before;
          const bool is_better = score > paths.scores[end];
          paths.scores[end] = std::max(paths.scores[end], score);
          paths.last_starts[end] += is_better * (start - paths.last_starts[end]);
          paths.last_ids[end] += is_better * (id - paths.last_ids[end]);
        };
        const auto found = matches.subspan(number * most_matches, starts[number].count);
        for (const Token& match : found) offer(match.id, match.end, scores_[match.id]);
        const size_t character_end = number + 1 < start_count ? starts[number + 1].position : position;
        if (found.empty() || found.front().end != character_end) offer(unknown_id_, character_end, unknown_score_);
      }
    }
  }

  // A large trie is mostly out of the processor's caches. Walking it from all starts in step lets their waits overlap.
  void match_all(Bytes word, std::span<Start> starts, std::span<Token> matches) const {
    const size_t most_matches = matches.size() / kStartsAtOnce;
    std::array<uint8_t, kStartsAtOnce> walking;
    std::iota(walking.begin(), walking.end(), 0);
    for (size_t depth = 0, count = starts.size(); count > 0; ++depth) {
      size_t still_walking = 0;
      for (size_t index = 0; index < count; ++index) {
        const uint8_t number = walking[index];
        Start& start = starts[number];
        const uint32_t end = static_cast<uint32_t>(start.position + depth + 1);
        const Trie::Step step = trie_.step(start.node, byte_at(word, end - 1));
        const bool is_match = step.exists & (step.value != kNone);
        simd::prefetch(scores_.data() + is_match * step.value);
        matches[number * most_matches + start.count] = {step.value, start.position, end};
        start.count += is_match;
        start.node = step.node;
        walking[still_walking] = number;
        still_walking += step.exists & (end < word.size());
      }
      count = still_walking;
    }
  }

  // A run of unknown characters is one token, or else its bytes, each of which has the offsets of the whole run.
  void push_unknown_reversed(Bytes word, uint32_t start, uint32_t end, Buffer<Token>& tokens) const {
    const Bytes run = word.substr(start, end - start);
    const uint32_t id = trie_.find(run);
    if (id == kNone && byte_fallback_.can_spell(run)) {
      for (auto byte = run.rbegin(); byte != run.rend(); ++byte) tokens.push({byte_fallback_.id_of(*byte), start, end});
    } else {
      tokens.push({id == kNone ? unknown_id_ : id, start, end});
    }
  }

  Trie trie_;
  Table<double> scores_;
  uint32_t unknown_id_;
  double unknown_score_;
  ByteFallback byte_fallback_;
  size_t longest_token_ = 0;
};

}  // namespace tokplug
