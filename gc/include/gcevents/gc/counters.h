// GC counters of the running process, worked out from its own events. See docs/live-diagnostics.md.
#pragma once

#include <gcevents/gc/summary.h>

#include <memory>

namespace gcevents::gc {

struct CounterValues {
  // These cover the window, which ends with the call that returned them.
  Nanoseconds window{};
  GcSummary gcs;         // Those that ended in it. Without any, their figures are empty.
  Nanoseconds paused{};  // Of a pause that straddles two windows, each gets its part.
  std::array<std::int64_t, kHeapKindCount> allocated{};  // Bytes, in steps of an allocation tick.

  // These are as the latest GC left them, which may be before the window. Empty until there is one.
  PerGeneration sizes;
  std::optional<std::int64_t> non_gc_size;
  std::optional<Nanoseconds> since_last_gc;

  double percent_paused() const { return 100 * PerSecond(std::chrono::duration<double>(paused).count()); }
  double allocated_per_second(HeapKindIndex kind) const {
    return PerSecond(static_cast<double>(allocated[kind]));
  }

 private:
  double PerSecond(double amount) const { return amount / std::chrono::duration<double>(window).count(); }
};

// Enables the events that it needs while it lives. Each object has windows of its own.
class GcCounters {
 public:
  GcCounters();  // Starts the first window.
  ~GcCounters();

  // Ends the window and starts the next. Any thread, but not in a Listener's handler.
  CounterValues Read();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gcevents::gc
