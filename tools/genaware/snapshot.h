// The heap that a generational-aware trace holds, as a graph.
#pragma once

#include <gcevents/gc/generation.h>

#include <optional>
#include <stdexcept>

#include "tools/analysis/view.h"

namespace gcevents::genaware {

using Node = std::uint32_t;  // An object, by its place in the trace.
inline constexpr Node kNoNode = UINT32_MAX;

struct Root {
  // Those that last longer come first. Weak references are no roots.
  enum Kind : std::uint8_t { kStatic, kHandle, kPinnedHandle, kOther, kFinalizerQueue, kStack } kind;
  Node node;
  std::uint64_t slot;
  std::string name;  // Of a static.
};

struct Snapshot {
  Node size() const { return static_cast<Node>(addresses.size()); }

  // The key of a dependent handle counts as referring to its value.
  template <class Visit>
  void ForEachReference(Node node, Visit&& visit) const {
    for (std::uint64_t i = first_edges[node]; i < first_edges[node + 1]; ++i) {
      if (edges[i] != kNoNode) visit(edges[i]);
    }
    if (!is_key[node]) return;
    auto entry = std::lower_bound(dependents.begin(), dependents.end(), std::pair(node, Node{0}));
    for (; entry != dependents.end() && entry->first == node; ++entry) visit(entry->second);
  }

  std::uint64_t collection = 0;
  std::optional<gc::Generation> condemned;  // .NET does not record it.
  std::vector<std::string> type_names;
  std::vector<Root> roots;  // By kind.

  // For each node.
  std::vector<std::uint64_t> addresses, sizes;
  std::vector<std::uint32_t> types;
  std::vector<gc::Generation> generations;
  std::vector<bool> is_key;
  std::vector<std::uint64_t> first_edges{0};  // And one more, where the last node's end.

  std::vector<Node> edges;  // kNoNode leads out of the snapshot, as to .NET's frozen objects.
  std::vector<std::pair<Node, Node>> dependents;  // Sorted.
};

// The trace holds no snapshot, or one with holes.
class Unusable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads the first snapshot of a trace.
class SnapshotView : public analysis::View {
 public:
  static std::unique_ptr<SnapshotView> Of(const trace::Reader& reader);

  virtual Snapshot Take() = 0;  // Once, after the last event. Throws Unusable.
};

}  // namespace gcevents::genaware
