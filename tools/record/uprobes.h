// Kernel trace events for USDT probes. `perf probe` would define them too, but only as arg1, arg2, ...,
// with strings as addresses, and under names that two recordings would fight over.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "tools/record/probes.h"
#include "tools/record/selection.h"

namespace gcevents::tools {

// Its events are in groups of its own, such as "gcevents_4f2a91_DotNETRuntime", and go away with it.
class Uprobes {
 public:
  Uprobes();  // Throws if this user may not define any.
  ~Uprobes();
  Uprobes(const Uprobes&) = delete;
  Uprobes& operator=(const Uprobes&) = delete;

  // Defines those of `events` that `module` has probes for.
  void Define(const std::filesystem::path& module, const std::vector<SelectedEvent>& events);

  // Patterns that make perf select them all. It would misread some names: "Deep" is four modifiers to it.
  std::set<std::string> Patterns() const;

  // The kernel arms probes in a process while some task holds a perf event that was made for that process.
  // But it lets related tasks trade events as it switches between them, so a child's exit can disarm its
  // parent, with no loss counted. This prevents that, for the children that we start from now on.
  void KeepArmed();

 private:
  bool Send(const std::string& line) const;

  std::string prefix_;
  std::set<std::string> names_;   // As "group/event".
  int control_ = -1;              // uprobe_events
  std::vector<int> perf_events_;  // KeepArmed's. They record nothing.
};

}  // namespace gcevents::tools
