// Encoding many of Python's strings, on several threads. Nothing here needs the GIL.
#pragma once

#include <exception>
#include <numeric>
#include <system_error>
#include <thread>

#include "encoder.h"

namespace tokplug {

// The code points of a Python string, where Python keeps them. Asking Python for UTF-8 would hold the GIL, and leave a
// copy in each string for as long as it lives.
struct CodePoints {
  const void* data;
  size_t length;
  int width;  // 1, 2 or 4 bytes each
  bool is_ascii;
};

template <class Code>
void append_utf8(std::span<const Code> codes, Text& text) {
  char* const start = text.bytes.make_room((sizeof(Code) + 1) * codes.size());
  char* end = start;
  bool has_surrogate = false;
  for (size_t index = 0; index < codes.size();) {
    // Even a text that is not ASCII tends to have long runs of it.
    constexpr size_t kRun = 8;
    const auto run = codes.subspan(index, std::min(kRun, codes.size() - index));
    index += run.size();
    if (run.size() == kRun && std::accumulate(run.data(), run.data() + kRun, Code{0}, std::bit_or<Code>()) < 0x80) {
      end = std::copy_n(run.data(), kRun, end);
      continue;
    }
    for (const char32_t code : run) {
      has_surrogate |= (code & ~0x7FFu) == 0xD800;
      end += write_character(code, end);
    }
  }
  if (has_surrogate) throw std::invalid_argument("A text has a lone surrogate.");
  text.bytes.grow_by(end - start);
}

inline Segment to_utf8(CodePoints string, bool aligned, Text& text) {
  if (string.length >= INT32_MAX) throw std::length_error("A text is too long.");
  text.clear(aligned);
  if (string.is_ascii) {
    text.bytes.append({static_cast<const char*>(string.data), string.length});
  } else if (string.width == 1) {
    append_utf8(std::span(static_cast<const uint8_t*>(string.data), string.length), text);
  } else if (string.width == 2) {
    append_utf8(std::span(static_cast<const uint16_t*>(string.data), string.length), text);
  } else {
    append_utf8(std::span(static_cast<const uint32_t*>(string.data), string.length), text);
  }
  if (aligned) {
    const auto origins = text.origins.reset(text.bytes.size());
    uint32_t characters = 0;
    for (size_t index = 0; index < origins.size(); ++index) {
      characters += !is_continuation(text.bytes[index]);
      origins[index] = characters - 1;
    }
  }
  return text.whole();
}

// Neighbouring texts that one thread encodes.
struct Task {
  std::span<const CodePoints> texts;
  size_t characters = 0;
  Tokens tokens;
  std::vector<size_t> token_ends;  // of each text
  std::exception_ptr error;
};

inline std::vector<Task> divide_into_tasks(std::span<const CodePoints> texts) {
  constexpr size_t kCharactersPerTask = 1 << 15;  // several times the work of starting a thread
  std::vector<Task> tasks;
  while (!texts.empty()) {
    Task& task = tasks.emplace_back();
    size_t count = 0;
    while (count < texts.size() && task.characters < kCharactersPerTask) task.characters += texts[count++].length + 1;
    task.texts = texts.first(count);
    texts = texts.subspan(count);
  }
  return tasks;
}

template <bool kAligned>
void run_task(const Call& call, Task& task) {
  Encoder<kAligned> encoder(call, task.tokens);
  Text text;
  task.tokens.values.make_room(task.characters / 3 * encoder.kValuesPerToken);
  task.token_ends.reserve(task.texts.size());
  for (const CodePoints& string : task.texts) {
    encoder.encode(to_utf8(string, kAligned, text));
    task.token_ends.push_back(task.tokens.values.size() / encoder.kValuesPerToken);
  }
}

// The threads live only as long as the call. So there is no pool that a forked child would wait for in vain.
inline void run_tasks(const Call& call, std::vector<Task>& tasks, bool aligned, size_t most_threads) {
  std::atomic<size_t> next_task = 0;
  const auto work = [&] {
    for (size_t index; (index = next_task++) < tasks.size();) {
      try {
        aligned ? run_task<true>(call, tasks[index]) : run_task<false>(call, tasks[index]);
      } catch (const std::exception&) {
        tasks[index].error = std::current_exception();
        next_task = tasks.size();
      }
    }
  };

  struct Helpers : std::vector<std::thread> {
    ~Helpers() {
      for (std::thread& helper : *this) helper.join();
    }
  } helpers;
  try {
    while (helpers.size() + 1 < std::min(most_threads, tasks.size())) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // The system has no more threads to give, and those that run will do all tasks.
  }
  work();
}

}  // namespace tokplug
