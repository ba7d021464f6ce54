// The NonGC heap: segments of immortal objects, outside the arena. Collections never look at them.
#pragma once

#include <gcevents/gc/observer.h>

#include <list>
#include <mutex>
#include <span>

#include "gc/collector/os.h"

namespace gcevents::gc {

// Gives zeroed memory its type and, for an array, its length.
inline Object* Initialize(Address address, const Type& type, std::size_t length) {
  ObjectAt(address)->header().bits = type.index;
  if (type.element_size != 0) reinterpret_cast<std::size_t*>(address)[1] = length;
  return ObjectAt(address);
}

// Safe on any thread. No other lock is taken, and no event fired, under its lock.
class FrozenSpace {
 public:
  struct Segment {
    Range reserved;
    std::size_t used_bytes;  // Objects fill these without gaps.
    bool is_mapped;
  };

  struct Totals {
    std::size_t bytes = 0, objects = 0, segments = 0;
  };

  Object* Allocate(const Type& type, std::size_t length);
  void Save(const std::filesystem::path& file, std::span<const Type> types) const;
  std::vector<Object*> Map(const std::filesystem::path& file, std::span<const Type> types);

  std::vector<Segment> segments() const;
  Totals totals() const;
  void ForEachObject(const MarkedHeap::ObjectVisitor& visit) const;

  std::mutex& mutex() const { return mutex_; }  // To hold across a fork.

 private:
  mutable std::mutex mutex_;
  std::list<os::Mapping> mappings_;
  std::vector<Segment> segments_;
  std::size_t bytes_ = 0, objects_ = 0;
};

}  // namespace gcevents::gc
