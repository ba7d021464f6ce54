// The sessions that have asked for a heap snapshot, and which collection serves them.
#pragma once

#include <gcevents/gc/heap_walk.h>
#include <gcevents/session.h>

#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "gc/diagnostics/process.h"

namespace gcevents::gc {

// A tool looks for its snapshot in the first full collection that it sees. Whoever starts a session for a
// tool holds this meanwhile, so that no collection begins after events flow and before the request is known.
[[nodiscard]] std::unique_lock<std::timed_mutex> HoldCollectionsIfSnapshot(const SessionOptions& options);

// HeapDiagnostics says what each method does.
class SnapshotRequests {
 public:
  explicit SnapshotRequests(std::function<void()> collect);
  ~SnapshotRequests() { StopListening(); }

  void StopListening();
  bool IsSnapshotDue() const;
  bool CollectionStarting();
  void HeapMarked(const WalkableHeap& heap);

 private:
  enum class State {
    kPaused,
    kDue,
    kClaimed,  // By the collection under way.
    kSpoiled,  // Paused after that.
  };

  void OnChange(SessionId session, const SessionOptions& options, SessionObserver::Change change);
  void CollectWhileAsked();
  void ForgetInheritedWorker();
  std::optional<SessionId> FirstClaimed() const;

  const std::function<void()> collect_;
  std::unique_lock<std::timed_mutex> starts_held_;  // The collecting thread's, until GCStart is out.

  mutable std::mutex mutex_;             // Guards the next three.
  std::map<SessionId, State> requests_;  // Until they are served.
  bool is_asked_ = false;
  bool is_working_ = false;

  std::future<void> worker_;
  std::uint32_t process_ = process::Id();  // The worker's.
  std::optional<SessionObserver> observer_;
};

}  // namespace gcevents::gc
