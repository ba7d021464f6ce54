// Turns a stream of GC events into one record for each collection. The live counters and
// `gcevents stats` both rest on it. It does not need the run-time library.
#pragma once

#include <gcevents/gc/binding.h>
#include <gcevents/gc/record.h>

#include <functional>
#include <memory>

namespace gcevents::gc {

// What holds at the latest event.
struct HeapFigures {
  PerHeapKind allocated;  // The sum of all allocation ticks so far; empty before the first of any kind.
  PerGeneration sizes;    // From the latest GCHeapStats.
  std::optional<Nanoseconds> sizes_time;
  std::optional<std::int64_t> non_gc_size;
};

// For one thread at a time. Its memory does not grow with the number of events.
class GcModel {
 public:
  enum class Delivery {
    // GCs nested in a background GC wait for it. Every figure is filled in.
    kInStartOrder,
    // Each GC comes as soon as it is over. Around a background GC, `allocated` rests on ticks alone.
    kAtOnce,
  };
  using Callback = std::function<void(const GcRecord&)>;

  explicit GcModel(Callback on_gc, Delivery delivery = Delivery::kInStartOrder);
  ~GcModel();

  // Whether pauses, sizes or allocation need this event. Add also reads heap histories and marks.
  static bool IsEssential(const EventInfo& event);

  // Events must come in time order. Those that it has no use for cost a table look-up.
  void Add(const EventView& event);
  // At the end of the stream: delivers the GCs that wait for a background GC which never ended.
  void Finish();

  const HeapFigures& heap() const;
  // How long threads have been suspended for GCs, counting a pause in progress up to `now`.
  Nanoseconds PausedUntil(Nanoseconds now) const;
  // The number of the GC that an event fired now would belong to.
  std::optional<std::uint32_t> current_gc() const;
  // GCs that were seen to start but get no record, because some of their events are missing.
  std::uint64_t partial_gcs() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gcevents::gc
