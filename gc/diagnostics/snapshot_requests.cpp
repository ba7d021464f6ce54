#include "gc/diagnostics/snapshot_requests.h"

#include <gc_events/events.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "gc/diagnostics/heap_events.h"
#include "gc/diagnostics/process.h"

namespace gcevents::gc {
namespace {

// A mask of all ones asks to be told everything, not to have anything done.
bool AsksForSnapshot(const SessionOptions& options) {
  namespace runtime = gc_events::DotNETRuntime;
  return std::any_of(options.subscriptions.begin(), options.subscriptions.end(),
                     [](const Subscription& each) {
                       return (each.provider == runtime::kProviderName || each.provider == "*") &&
                              each.keywords != ~std::uint64_t{0} &&
                              (each.keywords & runtime::keywords::GCHeapCollectKeyword) != 0;
                     });
}

// Goes on without the lock if the wait is long: a session's observer may itself be waiting for the heap.
std::unique_lock<std::timed_mutex> TakeTurnToStart() {
  static auto* const turn = new std::timed_mutex;  // Threads may use it during exit.
  std::unique_lock lock(*turn, std::try_to_lock);
  if (!lock)
    static_cast<void>(lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::seconds(2)));
  return lock;
}

}  // namespace

std::unique_lock<std::timed_mutex> HoldCollectionsIfSnapshot(const SessionOptions& options) {
  return AsksForSnapshot(options) ? TakeTurnToStart() : std::unique_lock<std::timed_mutex>();
}

SnapshotRequests::SnapshotRequests(std::function<void()> collect) : collect_(std::move(collect)) {
  observer_.emplace(std::bind_front(&SnapshotRequests::OnChange, this));
}

void SnapshotRequests::StopListening() {
  observer_.reset();
  ForgetInheritedWorker();
  worker_ = {};  // Waits for it.
}

// To wait for a thread of the parent is to wait for whichever of ours has been given its stack.
void SnapshotRequests::ForgetInheritedWorker() {
  if (process_ == process::Id()) return;
  process_ = process::Id();
  std::construct_at(&worker_);
  is_working_ = false;
}

void SnapshotRequests::OnChange(SessionId session, const SessionOptions& options,
                                SessionObserver::Change change) {
  using Change = SessionObserver::Change;
  const std::lock_guard lock(mutex_);
  if (change == Change::kStarted && AsksForSnapshot(options)) requests_[session] = State::kPaused;
  const auto request = requests_.find(session);
  if (request == requests_.end()) return;
  State& state = request->second;
  if (change == Change::kEnded) {
    requests_.erase(request);
  } else if (options.paused) {
    state = state >= State::kClaimed ? State::kSpoiled : State::kPaused;
  } else if (state == State::kPaused) {
    state = State::kDue;
    is_asked_ = true;
    ForgetInheritedWorker();
    if (is_working_) return;
    try {
      worker_ = process::RunInBackground([this] { CollectWhileAsked(); });
      is_working_ = true;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next collection serves it.
    }
  }
}

void SnapshotRequests::CollectWhileAsked() {
  std::unique_lock lock(mutex_);
  while (std::exchange(is_asked_, false)) {
    lock.unlock();
    collect_();
    lock.lock();
  }
  is_working_ = false;
}

bool SnapshotRequests::IsSnapshotDue() const {
  const std::lock_guard lock(mutex_);
  return std::any_of(requests_.begin(), requests_.end(),
                     [](const auto& request) { return request.second == State::kDue; });
}

// All that are due will see this collection start, so it must serve them all.
bool SnapshotRequests::CollectionStarting() {
  starts_held_ = TakeTurnToStart();
  const std::lock_guard lock(mutex_);
  bool has_claimed = false;
  for (auto& [session, state] : requests_) {
    if (state != State::kDue) continue;
    state = State::kClaimed;
    has_claimed = true;
  }
  return has_claimed;
}

std::optional<SessionId> SnapshotRequests::FirstClaimed() const {
  const std::lock_guard lock(mutex_);
  for (const auto& [session, state] : requests_) {
    if (state >= State::kClaimed) return session;
  }
  return std::nullopt;
}

void SnapshotRequests::HeapMarked(const WalkableHeap& heap) {
  starts_held_ = {};
  while (const std::optional<SessionId> session = FirstClaimed()) {
    FireSnapshot(*session, heap, [&] {
      const std::lock_guard lock(mutex_);
      const auto request = requests_.find(*session);
      return request == requests_.end() || request->second == State::kSpoiled;
    });
    const std::lock_guard lock(mutex_);
    requests_.erase(*session);
  }
}

}  // namespace gcevents::gc
