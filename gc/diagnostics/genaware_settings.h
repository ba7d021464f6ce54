// The GCEVENTS_GENAWARE_* variables.
#pragma once

#include <gcevents/gc/heap_diagnostics.h>

#include <optional>

namespace gcevents::gc {

struct GenAwareSettings {
  // Nothing unless they ask for the analysis in this program. Throws std::invalid_argument, which names
  // the variable, if one makes no sense.
  static std::optional<GenAwareSettings> FromEnvironment();

  bool Match(const MarkSummary& summary) const;

  Generation generation = kGen0;
  std::uint64_t bytes = 0;  // These two must be exceeded, unless they are 0.
  std::chrono::nanoseconds time{};
  std::uint64_t first_index = 0;
  bool writes_trace = true;
  bool writes_dump = false;
};

}  // namespace gcevents::gc
