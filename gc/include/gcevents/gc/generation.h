#pragma once

#include <cstddef>
#include <cstdint>

namespace gcevents::gc {

// In the order that events list them. Large and pinned objects are collected with gen2. Frozen objects are
// in no generation of the GC.
enum Generation : std::uint8_t { kGen0, kGen1, kGen2, kLarge, kPinned, kNonGc };
inline constexpr std::size_t kGcGenerations = kNonGc;

}  // namespace gcevents::gc
