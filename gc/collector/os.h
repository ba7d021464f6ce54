// Virtual memory, and forks. Addresses and sizes are multiples of kPageBytes unless a function says
// otherwise.
#pragma once

#include <gcevents/gc/object.h>

#include <filesystem>

namespace gcevents::gc {

using Address = std::uintptr_t;
using detail::Range;

inline Address AddressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline Object* ObjectAt(Address address) { return reinterpret_cast<Object*>(address); }
inline Range Between(Address begin, Address end) { return {begin, end > begin ? end - begin : 0}; }
constexpr std::size_t RoundDown(std::size_t value, std::size_t unit) { return value / unit * unit; }
constexpr std::size_t RoundUp(std::size_t value, std::size_t unit) {
  return RoundDown(value + unit - 1, unit);
}

inline constexpr std::size_t kPageBytes = 64 * 1024;  // A multiple of every system's.
inline Range PagesAround(Range range) {
  return Between(RoundDown(range.begin, kPageBytes), RoundUp(range.end(), kPageBytes));
}
inline Range PagesWithin(Range range) {
  return Between(RoundUp(range.begin, kPageBytes), RoundDown(range.end(), kPageBytes));
}

namespace os {

// Owns address space.
class Mapping {
 public:
  explicit Mapping(std::size_t bytes);                  // Unusable until committed. Throws OutOfMemory.
  explicit Mapping(const std::filesystem::path& file);  // Copy-on-write. Throws std::system_error.
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  Range range() const { return range_; }
  bool is_file() const { return is_file_; }

 private:
  Range range_;
  bool is_file_ = false;
};

bool Commit(Range pages);    // Pages that were committed keep their contents; the others read as zeros.
void Decommit(Range pages);  // They need not be committed.
void PreferHugePages(Range pages);
std::size_t PhysicalMemory();
std::size_t AddressSpaceLimit();  // SIZE_MAX if there is none.

// Does nothing where there is no fork.
void AtFork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace os
}  // namespace gcevents::gc
