// UTF-8 to UTF-16, 64 bytes at a time, on processors that have AVX-512 VBMI2.
#pragma once

#include <cstddef>

namespace gcevents::avx512 {

// In bytes.
struct Progress {
  std::size_t read;
  std::size_t written;
};

// Converts the start of the text, and stops between two characters. It takes valid characters of up to
// three bytes, other than null, and on other processors nothing.
Progress Utf8ToUtf16(const std::byte* in, std::size_t size, std::byte* out) noexcept;

}  // namespace gcevents::avx512
