// The names that snapshots and dumps show.
#pragma once

#include <gcevents/gc/heap_walk.h>

#include <string>

namespace gcevents::gc {

// Any name then fits in an event.
inline std::string Shortened(std::string_view name) { return std::string(name.substr(0, 16 * 1024)); }

inline std::string DisplayName(const HeapType& type) {
  return Shortened(type.name) + (type.is_non_gc ? " (NonGC)" : "");
}

}  // namespace gcevents::gc
