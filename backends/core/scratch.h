#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace gcevents {

// Memory for the length of one fire. Small sizes come from the stack. Larger ones must not, as a
// runtime's threads may have little of it, nor from malloc, as the caller may be a signal handler: they
// come from a few blocks that the process shares, or else straight from the system.
class Scratch {
 public:
  explicit Scratch(std::size_t size) noexcept
      : bytes_(size <= small_.size() ? std::span(small_).first(size) : Borrow(size)) {}
  ~Scratch() {
    if (bytes_.size() > small_.size()) Return(bytes_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // False if the system had no memory.
  explicit operator bool() const noexcept { return bytes_.data() != nullptr; }
  std::byte* data() const noexcept { return bytes_.data(); }
  std::span<std::byte> bytes() const noexcept { return bytes_; }

 private:
  static std::span<std::byte> Borrow(std::size_t size) noexcept;
  static void Return(std::span<std::byte> bytes) noexcept;

  alignas(std::max_align_t) std::array<std::byte, 512> small_;
  std::span<std::byte> bytes_;
};

}  // namespace gcevents
