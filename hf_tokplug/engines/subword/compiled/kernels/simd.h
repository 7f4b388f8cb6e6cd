// The few vector operations that the scans need. SSE2 is part of every x86-64 processor. Elsewhere plain loops do the
// same, so a wheel never depends on the processor that built it.
#pragma once

#include <cstdint>

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define TOKPLUG_SSE2 1
#endif

namespace tokplug::simd {

// Bit i tells whether byte i of the next 64 is `wanted`.
inline uint64_t find_in_64(const char* bytes, char wanted) {
  uint64_t mask = 0;
#ifdef TOKPLUG_SSE2
  for (int start = 0; start < 64; start += 16) {
    const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + start));
    mask |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8(wanted)))) << start;
  }
#else
  for (int index = 0; index < 64; ++index) mask |= static_cast<uint64_t>(bytes[index] == wanted) << index;
#endif
  return mask;
}

// Copies 16 bytes, adding `case_shift` to A to Z. Bit i of the result tells that byte i is not printable ASCII.
inline uint32_t copy_printable_16(const char* source, char* target, char case_shift) {
#ifdef TOKPLUG_SSE2
  const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
  const auto between = [&](char first, char last) {
    return _mm_and_si128(_mm_cmpgt_epi8(block, _mm_set1_epi8(first - 1)),
                         _mm_cmplt_epi8(block, _mm_set1_epi8(last + 1)));
  };
  const __m128i shifts = _mm_and_si128(between('A', 'Z'), _mm_set1_epi8(case_shift));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(target), _mm_add_epi8(block, shifts));
  return ~_mm_movemask_epi8(between(' ', '~')) & 0xFFFF;
#else
  uint32_t others = 0;
  for (int index = 0; index < 16; ++index) {
    const char byte = source[index];
    target[index] = byte >= 'A' && byte <= 'Z' ? byte + case_shift : byte;
    others |= static_cast<uint32_t>(byte < ' ' || byte > '~') << index;
  }
  return others;
#endif
}

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef TOKPLUG_SSE2
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#elif defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

}  // namespace tokplug::simd
