// The GC reports only what its switches allow: a set of keywords and a level for each of its two
// providers. They are kept at the union of what the runtime asks for and what our backends listen to.
#pragma once

#include <cstdint>

#include "gc/clr/virtual_table.h"

namespace gcevents::clr {

enum class Side : std::uint8_t { kPublic, kPrivate };

struct Switch {
  static constexpr std::uint32_t kInformation = 4;
  static constexpr std::uint32_t kVerbose = 5;

  std::uint32_t keywords = 0;
  std::uint32_t level = 0;

  bool operator==(const Switch&) const = default;
};

// Takes over the heap's switches, for good. The functions below are safe from any thread.
void TakeOverSwitches(ForeignObject& heap);

// Where the switch would stand without the bridge.
Switch RuntimeWish(Side side) noexcept;

// Looks at what our backends listen to now.
void RefreshSwitches() noexcept;

}  // namespace gcevents::clr
