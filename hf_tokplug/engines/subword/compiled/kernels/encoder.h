// One thread's run through a Pipeline: added tokens, normalization, chunks, words, and the model.
//
// Nearly all time is saved by the cache. A chunk is mostly one word, such as " word". Finding chunks
// takes one look-up for each byte, and a chunk that the cache has needs neither splitting nor the model.
#pragma once

#include "pipeline.h"

namespace tokplug {

// What the calls of all threads share.
struct Call {
  const Pipeline& pipeline;
  std::shared_ptr<StringTable> words;     // of chunks and words. Aligned calls have a table of their own.
  std::shared_ptr<StringTable> clusters;  // of the normalizer
  bool split_special_tokens;
};

// A token has one value, its id. If offsets are wanted it has four: its id, start, end and word.
struct Tokens {
  Buffer<uint32_t> values;
  // By index: the strings of tokens that differ from their id's, such as one that has taken the spaces beside it.
  std::vector<std::pair<size_t, std::string>> verbatim;
};

template <bool kAligned>
class Encoder {
 public:
  static constexpr size_t kValuesPerToken = kAligned ? 4 : 1;

  Encoder(const Call& call, Tokens& output)
      : call_(call),
        pipeline_(call.pipeline),
        steps_(pipeline_.pre_tokenization),
        output_(output),
        values_(output.values) {}

  // Appends the tokens of a text to the output.
  void encode(Segment text) {
    word_count_ = 0;
    split_at_added_tokens(pipeline_.raw_tokens, text, [&](Segment raw, bool starts_text) {
      split_at_added_tokens(pipeline_.normalized_tokens, normalize(raw), [&](Segment segment, bool starts_raw) {
        encode_segment(add_prefix_space(segment, starts_text && starts_raw));
      });
    });
  }

  // Puts the tokens of chunks into the cache. The byte FF stands between them, and they need no normalization.
  void warm_up(Bytes chunks) {
    for (size_t start = 0, end; start < chunks.size(); start = end + 1) {
      end = std::min(chunks.find('\xFF', start), chunks.size());
      const Bytes chunk = chunks.substr(start, end - start);
      values_.reset();
      if (!chunk.empty()) encode_new_chunk(chunk, Key(chunk));
    }
  }

 private:
  enum Field { kId, kStart, kEnd, kWord };
  static constexpr size_t kBytesAtOnce = 512;

  template <class OnText>
  void split_at_added_tokens(const AddedTokenFinder& finder, Segment text, OnText on_text) {
    const auto on_token = [&](const AddedToken& token, size_t start, size_t end) {
      if (kAligned && end - start != token.pattern.size()) keep_verbatim(values_.size(), text.slice(start, end).bytes);
      push(token.id, text.origin(start), text.origin(end - 1) + 1, word_count_++);
    };
    finder.split(
        text.bytes, call_.split_special_tokens,
        [&](size_t start, size_t end) { on_text(text.slice(start, end), start == 0); }, on_token);
  }

  Segment normalize(Segment text) {
    const Normalization& steps = pipeline_.normalization;
    if (steps.table) {
      normalized_.clear(kAligned);
      normalized_.bytes.make_room(text.size());
      steps.table->normalize(text, normalized_, *call_.clusters);
      text = normalized_.whole();
    }
    if (steps.strips_right) text = text.slice(0, skip_spaces_backward(*pipeline_.classes, text.bytes, text.size()));
    if (text.size() == 0 || (!steps.prepends_space && steps.collapsed_spaces.empty())) return text;

    respaced_.clear(kAligned);
    if (steps.prepends_space) respaced_.append(" ", text.origin(0));
    size_t copied = 0;
    for (size_t run; !steps.collapsed_spaces.empty() && (run = text.bytes.find("  ", copied)) != Bytes::npos;) {
      respaced_.append(text.slice(copied, run));
      copied = std::min(text.bytes.find_first_not_of(' ', run), text.size());
      respaced_.append(steps.collapsed_spaces, text.origin(copied - 1));
    }
    respaced_.append(text.slice(copied, text.size()));
    return respaced_.whole();
  }

  bool starts_with_space(Bytes text) const {
    return text.front() == ' ' || (!steps_.space_mark.empty() && text.starts_with(steps_.space_mark));
  }

  Segment add_prefix_space(Segment segment, bool is_first) {
    const PrefixSpace where = steps_.prefix_space;
    const bool is_wanted = where == PrefixSpace::kEachSegment || (where == PrefixSpace::kFirstSegment && is_first);
    if (!is_wanted || starts_with_space(segment.bytes)) return segment;
    prefixed_.clear(kAligned);
    prefixed_.append(" ", segment.origin(0));
    prefixed_.append(segment);
    return prefixed_.whole();
  }

  // Chunks are taken in batches, so that the cache's memory for later ones is on its way while earlier ones are read.
  void encode_segment(Segment segment) {
    const Bytes text = segment.bytes;
    std::array<size_t, kBytesAtOnce + 2> bounds;
    std::array<Key, kBytesAtOnce + 1> keys;
    std::array<size_t, kBytesAtOnce + 1> hashes;
    const auto chunk = [&](size_t index) {
      return Bytes(text.data() + bounds[index], bounds[index + 1] - bounds[index]);
    };
    const StringTable& cache = *call_.words;

    bounds[0] = 0;
    for (size_t start = 1; bounds[0] < text.size(); start += kBytesAtOnce) {
      const size_t end = std::min(start + kBytesAtOnce, text.size());
      size_t count = pipeline_.find_cuts(text, start, end, &bounds[1]);
      if (end == text.size()) bounds[++count] = end;

      for (size_t index = 0; index < count; ++index) {
        keys[index] = Key(chunk(index));
        hashes[index] = keys[index].hash();
        cache.prefetch(hashes[index]);
      }
      for (size_t index = 0; index < count; ++index) {
        const size_t first = values_.size();
        if (!cache.copy_values(chunk(index), keys[index], hashes[index], values_)) [[unlikely]] {
          encode_new_chunk(chunk(index), keys[index]);
        }
        if constexpr (kAligned) place_in_text(first, segment.slice(bounds[index], bounds[index + 1]));
      }
      bounds[0] = bounds[count];
    }
    word_count_ += steps_.is_one_word();
  }

  // Within a chunk, offsets count its bytes and words count from 0. A last entry without an id has the number of
  // words, where the last word has no token. This turns them into the text's characters and words.
  void place_in_text(size_t first, Segment chunk) {
    uint32_t words = 0;
    for (size_t index = first; index < values_.size(); index += kValuesPerToken) {
      uint32_t* token = &values_[index];
      words = token[kWord] + 1;
      if (token[kId] == kNone) {
        values_.shrink_to(index);
        break;
      }
      if (token[kId] == pipeline_.verbatim_id) keep_verbatim(index, chunk.slice(token[kStart], token[kEnd]).bytes);
      token[kStart] = chunk.origins[token[kStart]];
      token[kEnd] = chunk.origins[token[kEnd] - 1] + 1;
      token[kWord] = word_count_ + (steps_.is_one_word() ? 0 : token[kWord]);
    }
    if (!steps_.is_one_word()) word_count_ += words;
  }

  void encode_new_chunk(Bytes chunk, Key key) {
    if (chunk.size() >= INT32_MAX / 4) throw std::length_error("A word is too long.");
    const size_t first = values_.size();
    chunk_ = chunk;
    words_in_chunk_ = 0;
    const auto split = [&](Bytes piece) {
      Splitter(*pipeline_.classes, piece).for_each_word(steps_.pattern, [&](size_t start, size_t end) {
        const Bytes word = piece.substr(start, end - start);
        steps_.space_mark.empty() ? encode_word(word) : encode_marked_word(word);
      });
    };
    // A word that follows a boundary gets no prefix, so those boundaries wait until the prefixes are there.
    steps_.prefix_space == PrefixSpace::kEachWord ? split(chunk) : split_at_boundaries(chunk, split);

    if (kAligned && words_in_chunk_ > 0) {
      const bool last_word_has_token =
          values_.size() > first && values_[values_.size() - kValuesPerToken + kWord] + 1 == words_in_chunk_;
      if (!last_word_has_token) push(kNone, 0, 0, words_in_chunk_ - 1);
    }
    remember(chunk, key, first);
  }

  // A word that stands alone splits into just itself. So words and chunks can share the cache.
  void encode_word(Bytes word) {
    const size_t first = values_.size();
    const bool skips_cache = word.size() == chunk_.size() || pipeline_.model->is_faster_than_cache();
    const Key key(word);
    if (skips_cache || !call_.words->copy_values(word, key, key.hash(), values_)) {
      pipeline_.model->tokenize(word, workspace_);
      for (const Token& token : workspace_.tokens.from(0)) push(token.id, token.start, token.end, 0);
      if (!skips_cache && values_.size() > first) remember(word, key, first);
    }
    if constexpr (kAligned) {
      if (values_.size() > first && values_[first + kId] == kNone) values_.shrink_to(first);
      const uint32_t shift = static_cast<uint32_t>(word.data() - chunk_.data());
      for (size_t index = first; index < values_.size(); index += kValuesPerToken) {
        values_[index + kStart] += shift;
        values_[index + kEnd] += shift;
        values_[index + kWord] = words_in_chunk_;
      }
    }
    ++words_in_chunk_;
  }

  // Spaces become marks only here, for new words, which spares the rest of the text that work.
  void encode_marked_word(Bytes word) {
    const Bytes mark = steps_.space_mark;
    const uint32_t shift = static_cast<uint32_t>(word.data() - chunk_.data());
    marked_.clear(kAligned);  // its origins are positions in the chunk
    if (steps_.prefix_space == PrefixSpace::kEachWord && !starts_with_space(word)) marked_.append(mark, shift);
    for (uint32_t index = 0; index < word.size(); ++index) {
      if (word[index] == ' ') {
        marked_.append(mark, shift + index);
      } else {
        marked_.bytes.push(word[index]);
        if (kAligned) marked_.origins.push(shift + index);
      }
    }

    const Segment marked = marked_.whole();
    for (size_t start = 0, end; start < marked.size(); start = end) {
      end = steps_.splits_at_mark ? std::min(marked.bytes.find(mark, start + 1), marked.size()) : marked.size();
      const Bytes part = marked.slice(start, end).bytes;
      if (is_mark_before_boundaries(part)) continue;
      split_at_boundaries(part, [&](Bytes piece) {
        const size_t piece_start = piece.data() - marked.bytes.data();
        pipeline_.model->tokenize(piece, workspace_);
        for (const Token& token : workspace_.tokens.from(0)) {
          push(token.id, marked.origin(piece_start + token.start), marked.origin(piece_start + token.end - 1) + 1,
               words_in_chunk_);
        }
        ++words_in_chunk_;
      });
    }
  }

  // A boundary between two spaces is no word, though it has been given the prefix of one.
  bool is_mark_before_boundaries(Bytes word) const {
    const Bytes mark = steps_.space_mark;
    if (steps_.boundary.empty() || word.size() <= mark.size() || !word.starts_with(mark)) return false;
    bool has_text = false;
    split_at_boundaries(word.substr(mark.size()), [&](Bytes) { has_text = true; });
    return !has_text;
  }

  template <class Visit>
  void split_at_boundaries(Bytes text, Visit visit) const {
    const Bytes boundary = steps_.boundary;
    for (size_t start = 0, end; start < text.size(); start = end + boundary.size()) {
      end = boundary.empty() ? text.size() : std::min(text.find(boundary, start), text.size());
      if (start < end) visit(text.substr(start, end - start));
    }
  }

  void remember(Bytes string, Key key, size_t first_value) {
    if (string.size() <= Cache::kLongestKey) call_.words->add(string, key, values_.from(first_value));
  }

  void keep_verbatim(size_t first_value, Bytes string) {
    output_.verbatim.emplace_back(first_value / kValuesPerToken, string);
  }

  void push(uint32_t id, uint32_t start, uint32_t end, uint32_t word) {
    const std::array<uint32_t, 4> token{id, start, end, word};
    values_.append(std::span(token).first(kValuesPerToken));
  }

  const Call& call_;
  const Pipeline& pipeline_;
  const PreTokenization& steps_;
  Tokens& output_;
  Buffer<uint32_t>& values_;

  uint32_t word_count_ = 0;  // in the text so far
  Bytes chunk_;              // the new chunk that is being split
  uint32_t words_in_chunk_ = 0;

  Text normalized_;
  Text respaced_;
  Text prefixed_;
  Text marked_;
  Workspace workspace_;
};

}  // namespace tokplug
