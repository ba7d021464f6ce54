// Who kept the survivors of a collection alive.
#pragma once

#include "tools/genaware/snapshot.h"

namespace gcevents::genaware {

struct Amount {
  std::uint64_t bytes = 0, objects = 0;
};

struct Share {
  std::string name;
  Amount amount;
};

inline constexpr std::size_t kMostSteps = 16;  // A longer path keeps its two ends.

// One link of a path: a root, or a run of objects of one type and generation.
struct Step {
  std::string name;
  std::optional<gc::Generation> generation;  // None for a root.
  std::uint64_t objects = 1;
};

// The old objects of one type, or the roots of one kind or name, that lead to young objects.
struct Holder {
  enum class Kind { kObject, kDeadObject, kRoot };

  std::string name;
  Kind kind;
  Amount held;              // Each survivor counts for one holder only.
  std::uint64_t count = 0;  // Of such objects or roots.
  // From a root, through the one that holds most, to a young object. No root leads to a dead object.
  std::vector<Step> path{};
  std::size_t steps_left_out = 0;  // From the middle of a long path.
  std::uint64_t address = 0;       // Of that one, if it is an object.
  std::vector<Share> types{};      // What is held, largest first.
  std::vector<Share> sharers{};    // Other holders that would keep some of it alive too, largest first.
};

struct Findings {
  Amount promoted;
  std::vector<Holder> holders;  // Largest first.
  std::size_t holders_left_out = 0;
};

// Needs no recursion, and visits each object and reference a few times at most.
Findings FindHolders(const Snapshot& heap, gc::Generation condemned, std::size_t most_holders);

// For a trace that does not say: of gen0 and gen1, the one that has more live bytes.
gc::Generation GuessCondemned(const Snapshot& heap);

}  // namespace gcevents::genaware
