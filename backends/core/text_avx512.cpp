#include "backends/core/text_avx512.h"

// MinGW does not align vectors on the stack.
#if defined(__x86_64__) && !defined(_WIN32)

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#define WITH_AVX512 __attribute__((target("avx512bw,avx512vbmi2,bmi2,popcnt")))

namespace gcevents::avx512 {
namespace {

constexpr std::size_t kBlockSize = 64;
using Block = std::uint8_t __attribute__((vector_size(kBlockSize)));
using Lanes = std::uint64_t;  // One bit for each byte of a block.

WITH_AVX512 Lanes First(std::size_t count) { return _bzhi_u64(~Lanes{0}, static_cast<unsigned>(count)); }

WITH_AVX512 __m512i Raw(Block block) { return reinterpret_cast<__m512i>(block); }

// Lanes that are left out are zero, and their memory is not touched.
WITH_AVX512 Block Load(const std::byte* in, Lanes lanes) {
  return reinterpret_cast<Block>(_mm512_maskz_loadu_epi8(lanes, in));
}

WITH_AVX512 Lanes AtLeast(Block block, std::uint8_t least) {
  return _mm512_cmpge_epu8_mask(Raw(block), Raw(Block{} + least));
}

WITH_AVX512 Lanes Matching(Block block, std::uint8_t bits, std::uint8_t value) {
  return _mm512_cmpeq_epu8_mask(Raw(block & bits), Raw(Block{} + value));
}

WITH_AVX512 Block Choose(Lanes lanes, Block there, Block elsewhere) {
  return reinterpret_cast<Block>(_mm512_mask_blend_epi8(lanes, Raw(elsewhere), Raw(there)));
}

WITH_AVX512 Block Gather(Lanes lanes, Block block) {
  return reinterpret_cast<Block>(_mm512_maskz_compress_epi8(lanes, Raw(block)));
}

// Stores the first `count` units, given as their low and high bytes.
WITH_AVX512 void Store(std::byte* out, std::size_t count, Block low, Block high) {
  const __m512i front = _mm512_unpacklo_epi8(Raw(low), Raw(high));  // Of each 16 bytes.
  const __m512i back = _mm512_unpackhi_epi8(Raw(low), Raw(high));
  const Lanes units = First(count);
  _mm512_mask_storeu_epi16(out, static_cast<std::uint32_t>(units),
                           _mm512_permutex2var_epi64(front, __m512i{0, 1, 8, 9, 2, 3, 10, 11}, back));
  if (count <= kBlockSize / 2) return;
  _mm512_mask_storeu_epi16(out + kBlockSize, static_cast<std::uint32_t>(units >> 32),
                           _mm512_permutex2var_epi64(front, __m512i{4, 5, 12, 13, 6, 7, 14, 15}, back));
}

// Decodes a character at every byte of a block, and keeps those that start one.
WITH_AVX512 Progress Convert(const std::byte* in, std::size_t size, std::byte* out) {
  std::size_t written = 0;
  Lanes overhang = 0;  // The bytes that end the previous block's last character.
  for (std::size_t at = 0; at < size; at += kBlockSize) {
    const std::size_t left = std::min(size - at, kBlockSize + 2);
    const Lanes present = First(left);
    const Block first = Load(in + at, present);
    if (AtLeast(first - 1, 0x7F) == ~present) {  // ASCII, with no null.
      const std::size_t count = std::min(left, kBlockSize);
      Store(out + written, count, first, Block{});
      written += 2 * count;
      continue;
    }
    const Block second = Load(in + at + 1, First(left - 1));
    const Block third = Load(in + at + 2, First(left < 2 ? 0 : left - 2));
    const Lanes trailing = Matching(first, 0xC0, 0x80);
    const Lanes leads = AtLeast(first, 0xC0);
    const Lanes of_three = AtLeast(first, 0xE0);

    const Block last = Choose(of_three, third, second);
    const Block before_last = Choose(of_three, second, first);
    const Block low = Choose(leads, (last & 0x3F) | before_last << 6, first);
    const Block high =
        Choose(leads, (before_last & 0x3F) >> 2 | Choose(of_three, first << 4, Block{}), Block{});

    const Lanes not_taken = (Matching(first, 0xFF, 0) & present) | AtLeast(first, 0xF0);
    const Lanes cut_short = leads & ~(Matching(second, 0xC0, 0x80) & Matching(last, 0xC0, 0x80));
    const Lanes stray = trailing & ~(overhang | leads << 1 | of_three << 2);
    const Lanes overlong = Matching(first, 0xFE, 0xC0) | (of_three & Matching(high, 0xF8, 0));
    const Lanes surrogates = Matching(high, 0xF8, 0xD8);
    if ((not_taken | cut_short | stray | overlong | surrogates) != 0) {
      return {at + static_cast<std::size_t>(std::popcount(overhang)), written};
    }
    overhang = leads >> 63 | of_three >> 62;

    const Lanes starts = present & ~trailing;
    const auto count = static_cast<std::size_t>(std::popcount(starts));
    Store(out + written, count, Gather(starts, low), Gather(starts, high));
    written += 2 * count;
  }
  return {size, written};
}

}  // namespace

Progress Utf8ToUtf16(const std::byte* in, std::size_t size, std::byte* out) noexcept {
  const bool is_supported = __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw") &&
                            __builtin_cpu_supports("bmi2");
  return is_supported ? Convert(in, size, out) : Progress{};
}

}  // namespace gcevents::avx512

#else

gcevents::avx512::Progress gcevents::avx512::Utf8ToUtf16(const std::byte* /*in*/, std::size_t /*size*/,
                                                         std::byte* /*out*/) noexcept {
  return {};
}

#endif
