#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

namespace gcevents::gc {

// Finds an object's position in a list of addresses, in constant time and 6 to 12 bytes for each.
class AddressIndex {
 public:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  // `addresses` must outlive it. Of equal ones, the first is found.
  explicit AddressIndex(std::span<const std::uint64_t> addresses) : addresses_(addresses) {
    if (addresses.size() >= kNone) throw std::length_error("the heap has over 4 billion objects");
    slots_.assign(std::bit_ceil(addresses.size() * 3 / 2 + 2 * kSlotsPerLine), kNone);
    shift_ = std::countl_zero(std::uint64_t{slots_.size()}) + 1;
    for (std::uint32_t i = 0; i < addresses.size(); ++i) {
      std::uint32_t& slot = slots_[SlotOf(addresses[i])];
      if (slot == kNone) slot = i;
    }
  }

  std::uint32_t Find(std::uint64_t address) const { return slots_[SlotOf(address)]; }

 private:
  static constexpr std::size_t kSlotsPerLine = 16;

  // The slot that has the address, or the empty one where it belongs. Neighbours in the heap share a
  // cache line here, since objects mostly refer to their neighbours.
  std::size_t SlotOf(std::uint64_t address) const {
    const std::uint64_t word = address / 8;
    std::size_t slot = (word / kSlotsPerLine * 0x9E37'79B9'7F4A'7C15 >> shift_) ^ (word % kSlotsPerLine);
    for (std::size_t step = 1; slots_[slot] != kNone && addresses_[slots_[slot]] != address; ++step) {
      slot = (slot + step) & (slots_.size() - 1);
    }
    return slot;
  }

  std::span<const std::uint64_t> addresses_;
  std::vector<std::uint32_t> slots_;
  int shift_ = 0;
};

}  // namespace gcevents::gc
