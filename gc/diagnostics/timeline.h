// Decides which GC each event belongs to, and works out the figures that span events or GCs. Where a
// stream is whole, the rules are those of TraceEvent, so that PerfView shows the same numbers.
#pragma once

#include <gcevents/gc/model.h>

#include <deque>

namespace gcevents::gc {

// Times never decrease from one call to the next.
class Timeline {
 public:
  Timeline(GcModel::Callback on_gc, GcModel::Delivery delivery);

  // Only for suspensions that a GC asks for.
  void SuspendBegin(Nanoseconds time, std::uint64_t thread, bool is_for_background_gc);
  void SuspendEnd(Nanoseconds time, std::uint64_t thread);
  void RestartEnd(Nanoseconds time, std::uint64_t thread);
  void Start(GcRecord gc);  // With what GCStart says.
  void End(Nanoseconds time, std::uint32_t number);
  void HeapStats(Nanoseconds time, const PerGeneration& sizes);
  void Allocate(HeapKindIndex kind, std::int64_t bytes);
  void Finish();

  GcRecord* current();
  GcRecord* awaiting_heap_stats();
  HeapFigures& heap() { return heap_; }
  Nanoseconds PausedUntil(Nanoseconds now) const;
  std::uint64_t partial_gcs() const { return partial_gcs_; }

 private:
  struct Suspension {
    std::uint64_t thread;
    bool is_for_background_gc;
    Nanoseconds begin;
    std::optional<Nanoseconds> end{};
  };

  struct OpenGc {
    GcRecord record;
    bool has_ended = false;
    bool has_heap_stats = false;
    std::optional<Nanoseconds> allocating_time{};  // Since the GCHeapStats before its own.
  };

  // When the pause in which the latest GC started ended; empty until it has.
  struct Predecessor {
    bool is_in_this_pause = false;
    std::optional<Nanoseconds> pause_end;

    std::optional<Nanoseconds> Succeed(Nanoseconds pause_start);
  };

  OpenGc* JustEnded();
  void Abandon(std::optional<OpenGc>& gc);
  // These two deliver the GC if it is whole, and otherwise abandon it.
  void CloseBlocking(Nanoseconds time);
  void CloseBackground();
  void DeliverWaiting();
  void Deliver(OpenGc&& gc);

  GcModel::Callback on_gc_;
  GcModel::Delivery delivery_;

  std::optional<Suspension> suspension_;
  Nanoseconds paused_{};
  std::optional<std::uint32_t> last_number_;
  Predecessor any_predecessor_;
  std::array<Predecessor, kCondemnedCount> predecessors_;

  std::optional<OpenGc> blocking_, background_;
  std::deque<OpenGc> waiting_;  // For the background GC that they are nested in.
  std::optional<GcRecord> delivered_;
  std::uint64_t partial_gcs_ = 0;

  HeapFigures heap_;
  PerHeapKind allocated_since_heap_stats_;
};

}  // namespace gcevents::gc
