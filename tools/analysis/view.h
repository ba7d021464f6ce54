// What each command makes of a trace.
#pragma once

#include <gcevents/gc/binding.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tools/trace/reader.h"

namespace gcevents::analysis {

// It is shown each event in time order, and writes as it goes.
class View {
 public:
  virtual ~View() = default;

  virtual void Add(std::span<const trace::Event> events) = 0;
  // After the last event, damage or not. Returns its notes for the user, one sentence each.
  virtual std::vector<std::string> Finish() = 0;
};

inline std::vector<std::string> ReadAll(trace::Reader& reader, View& view) {
  for (auto events = reader.NextEvents(); !events.empty(); events = reader.NextEvents()) view.Add(events);
  return view.Finish();
}

// Clamped to some decades, so that the times in a damaged trace can be subtracted safely.
inline std::chrono::nanoseconds SinceStart(const trace::Event& event, const trace::Header& header) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 60;
  const auto since = static_cast<std::int64_t>(event.timestamp_ns - header.start_ns);
  return std::chrono::nanoseconds(std::clamp(since, -kLimit, kLimit));
}

inline gc::EventView ForModel(const trace::Event& event, const trace::Header& header) {
  return {&event.type->info, SinceStart(event, header), event.thread, event.payload, header.pointer_size};
}

inline void Append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace gcevents::analysis
