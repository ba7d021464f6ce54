// Mutators, safepoints and the finalizer thread.
#include <stdexcept>

#include "gc/collector/state.h"

namespace gcevents::gc {
namespace {

thread_local Mutator* this_mutator = nullptr;

}  // namespace

bool HeapState::IsRunningMutator() { return this_mutator != nullptr && this_mutator->blocking_depth_ == 0; }

void HeapState::StopWorld(Lock& lock) {
  stop_requested = true;
  changed.wait(lock, [&] { return running == (IsRunningMutator() ? 1U : 0U); });
  for (Mutator* mutator : mutators) RetireContext(*mutator);
}

void HeapState::RestartWorld() {
  stop_requested = false;
  changed.notify_all();
  if (!finalization.queue.empty()) finalization.wake.notify_one();
}

void HeapState::StopRunning() {
  --running;
  if (stop_requested) changed.notify_all();
}

void HeapState::StartRunning(Lock& lock) {
  if (stop_requested) {
    ++resuming;
    changed.wait(lock, [&] { return !stop_requested; });
    if (--resuming == 0) changed.notify_all();
  }
  ++running;
}

void HeapState::WaitSafely(Lock& lock, const std::function<bool()>& condition, Clock::time_point deadline) {
  const bool is_mutator = IsRunningMutator();
  if (is_mutator) StopRunning();
  // Some libraries overflow on the latest time point.
  if (deadline == Clock::time_point::max()) {
    changed.wait(lock, condition);
  } else {
    changed.wait_until(lock, deadline, condition);
  }
  StartRunning(lock);
  if (!is_mutator) --running;
}

Mutator::Mutator(Heap& heap) : heap_(heap.state()), stop_requested_(heap_.stop_requested) {
  if (this_mutator != nullptr) throw std::logic_error("this thread already has a Mutator");
  Lock lock(heap_.mutex);
  heap_.mutators.push_back(this);
  heap_.StartRunning(lock);
  this_mutator = this;
}

Mutator::~Mutator() {
  const Lock lock(heap_.mutex);
  heap_.RetireContext(*this);
  std::erase(heap_.mutators, this);
  heap_.StopRunning();
  this_mutator = nullptr;
}

void Mutator::Park() { const Blocking until_restart(*this); }

Blocking::Blocking(Mutator& mutator) : mutator_(mutator) {
  if (mutator_.blocking_depth_++ != 0) return;
  const Lock lock(mutator_.heap_.mutex);
  mutator_.heap_.StopRunning();
}

Blocking::~Blocking() {
  if (--mutator_.blocking_depth_ != 0) return;
  Lock lock(mutator_.heap_.mutex);
  mutator_.heap_.StartRunning(lock);
}

void HeapState::WaitForFinalizers(Lock& lock, Clock::time_point deadline) {
  if (std::this_thread::get_id() == finalization.thread.get_id()) return;
  if (!finalization.queue.empty()) EnsureFinalizerThread();
  WaitSafely(lock, [&] { return finalization.queue.empty() && !finalization.is_running; }, deadline);
}

void HeapState::EnsureFinalizerThread() {
  if (finalization.should_exit || finalization.thread.joinable()) return;
  finalization.thread = std::thread([this] { RunFinalizers(); });
}

// What stands for a thread that is gone, or counts it as a waiter, can be neither used nor destroyed.
void HeapState::ForgetOtherThreads() {
  for (Mutator* mutator : mutators) {
    if (mutator != this_mutator) RetireContext(*mutator);
  }
  std::erase_if(mutators, [](const Mutator* mutator) { return mutator != this_mutator; });
  running = IsRunningMutator() ? 1 : 0;
  resuming = 0;
  stop_requested = false;
  std::construct_at(&changed);
  std::construct_at(&finalization.wake);
  if (finalization.thread.get_id() == std::this_thread::get_id()) return;
  std::construct_at(&finalization.thread);
  finalization.is_running = false;
}

void HeapState::RunFinalizers() {
  Mutator mutator(*finalization.heap);
  Root<> current(mutator);
  Lock lock(mutex);
  while (!finalization.should_exit) {
    StopRunning();
    finalization.wake.wait(lock, [&] { return !finalization.queue.empty() || finalization.should_exit; });
    StartRunning(lock);
    if (finalization.should_exit) break;

    finalization.is_running = true;
    events::FinalizersBegin();
    std::size_t count = 0;
    for (; !finalization.queue.empty() && !finalization.should_exit; ++count) {
      current = finalization.queue.front();
      finalization.queue.pop_front();
      lock.unlock();
      events::Finalizing(current);
      current->type().finalizer(mutator, current);
      current = nullptr;
      mutator.Safepoint();
      lock.lock();
    }
    events::FinalizersEnd(count);
    finalization.is_running = false;
    changed.notify_all();
  }
}

}  // namespace gcevents::gc
