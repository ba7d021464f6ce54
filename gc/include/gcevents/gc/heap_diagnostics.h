// Gives a collector heap snapshots and generational-aware analysis. See docs/heap-snapshots.md.
#pragma once

#include <gcevents/gc/heap_walk.h>

#include <chrono>
#include <functional>
#include <memory>

namespace gcevents::gc {

struct MarkSummary {
  std::uint64_t index;         // The collection's Count in events.
  Generation generation;       // The oldest one condemned.
  std::size_t promoted_bytes;  // All that survived in the condemned generations.
  std::chrono::nanoseconds mark_time;
};

// A collector holds one for as long as it has a heap. What goes wrong inside gets one line on standard
// error, or fails the session concerned.
class HeapDiagnostics {
 public:
  // Reads the GCEVENTS_GENAWARE_* settings, and listens for sessions that ask for a snapshot. When one
  // does, a background thread calls `collect`, which should run a collection if IsSnapshotDue.
  explicit HeapDiagnostics(std::function<void()> collect);
  ~HeapDiagnostics();
  HeapDiagnostics(const HeapDiagnostics&) = delete;
  HeapDiagnostics& operator=(const HeapDiagnostics&) = delete;

  // Waits until `collect` has returned for the last time. The destructor does so too.
  void StopListening();
  bool IsSnapshotDue() const;  // Any thread.

  // Call these two in turn for each collection, on one thread, with the world stopped.

  // Before GCStart. If it returns true, the collection must be a blocking one of gen2, with the reason
  // Induced, whatever it set out to be: that is the one that tools look in for their snapshot.
  [[nodiscard]] bool CollectionStarting() noexcept;
  // Before GCEnd. Returns at once unless a snapshot is due or the settings match.
  void HeapMarked(const MarkSummary& summary, const WalkableHeap& heap) noexcept;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gcevents::gc
