// A fork copies the heap and one thread. It waits for a collection that is moving objects, but is no
// safepoint: plain pointers stay good on both sides.
#include "gc/collector/state.h"

namespace gcevents::gc {
namespace {

std::mutex fork_mutex;  // Held from before a fork until after it, and guards `the_heap`.
HeapState* the_heap = nullptr;

// An observer may fork, and its thread has the lock already.
bool NeedsLock(const HeapState& heap) { return heap.observed_by != std::this_thread::get_id(); }

void Hold() {
  fork_mutex.lock();
  if (the_heap == nullptr) return;
  if (NeedsLock(*the_heap)) the_heap->mutex.lock();
  the_heap->frozen.mutex().lock();
}

void Release() {
  if (the_heap != nullptr) {
    the_heap->frozen.mutex().unlock();
    if (NeedsLock(*the_heap)) the_heap->mutex.unlock();
  }
  fork_mutex.unlock();
}

void ReleaseInChild() {
  if (the_heap != nullptr) the_heap->ForgetOtherThreads();
  Release();
}

}  // namespace

void FollowForks(HeapState* heap) {
  // Registered after the backends' handlers, so Hold runs before them: events fire under the heap's lock.
  [[maybe_unused]] static const bool once = (os::AtFork(Hold, Release, ReleaseInChild), true);
  const std::lock_guard lock(fork_mutex);
  the_heap = heap;
}

}  // namespace gcevents::gc
