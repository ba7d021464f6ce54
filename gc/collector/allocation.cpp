// What happens when a bump is not enough.
#include <cstring>
#include <stdexcept>

#include "gc/collector/state.h"

namespace gcevents::gc {
namespace {

// Zeroed while it still fits the first-level cache. Four of them make an allocation tick.
constexpr std::size_t kContextBytes = 26 * 1024;
constexpr std::size_t kMaxObjectBytes = std::size_t{1} << 40;
constexpr std::chrono::seconds kPatienceWithFinalizers{1};  // One may need a lock that this thread holds.

}  // namespace

void detail::RefuseStoreOutsideHeap() {
  throw std::invalid_argument("a frozen object may not refer to an object in the GC heap");
}

Object* Mutator::AllocateSlowly(const Type& type, std::size_t length, Placement placement) {
  return heap_.Allocate(*this, type, length, placement);
}

Object* HeapState::Allocate(Mutator& mutator, const Type& type, std::size_t length, Placement placement) {
  if (length != 0 && type.element_size == 0) throw std::invalid_argument(type.name + " is not an array type");
  if (length != 0 && length > kMaxObjectBytes / type.element_size) throw OutOfMemory();
  const std::size_t size = type.SizeWith(length);
  Object* object = nullptr;
  if (placement == Placement::kFrozen) {
    object = frozen.Allocate(type, length);
  } else {
    Generation generation = size < kLargeObjectBytes ? kGen0 : kLarge;
    if (placement == Placement::kPinned) generation = kPinned;

    Lock lock(mutex);
    if (stop_requested) WaitSafely(lock, [] { return true; });
    if (generation == kGen0) {
      if (size > mutator.end_ - mutator.next_) Refill(lock, mutator, size);
      object = Initialize(std::exchange(mutator.next_, mutator.next_ + size), type, length);
      CountAllocated(mutator);
    } else {
      object = Initialize(AddressOf(AllocateFixed(lock, generation, size)), type, length);
    }
    const bool is_watched = !allocation_observers.empty() || events::WantsEveryAllocation();
    mutator.limit_ = is_watched ? mutator.next_ : mutator.end_;
    if (type.finalizer) finalization.registered.push_back(object);
    sampler.Allocated(object, generation, allocated[generation]);
  }
  for (Observer* observer : allocation_observers) observer->ObjectAllocated(object);
  return object;
}

void HeapState::Refill(Lock& lock, Mutator& mutator, std::size_t size) {
  RetireContext(mutator);
  Range context;
  const auto attempt = [&] {
    context = small.Take(arena, size, std::max(size, kContextBytes), small.used_bytes() + room());
    return context.size != 0;
  };
  if (small.next - small.gen0 >= budgets.gen0 || !attempt()) {
    Collect(lock, kGen0, Reason::kSmallAllocation);
    CollectUntil(lock, Reason::kOutOfSmallSpace, last_collection.generation == kGen2, attempt);
  }
  mutator.begin_ = mutator.next_ = mutator.limit_ = context.begin;
  mutator.end_ = context.end();
  lock.unlock();  // No collection can begin meanwhile: this thread is running.
  std::memset(reinterpret_cast<void*>(context.begin), 0, context.size);
  lock.lock();
}

Object* HeapState::AllocateFixed(Lock& lock, Generation generation, std::size_t size) {
  if (size > options.limit_bytes) throw OutOfMemory();
  const bool is_due = budgets.old_spent != 0 && size > budgets.old_left();
  if (is_due) Collect(lock, kGen2, Reason::kLargeAllocation);
  Object* object = nullptr;
  CollectUntil(lock, Reason::kOutOfLargeSpace, is_due, [&] {
    object = (generation == kLarge ? large : pinned).Allocate(arena, size, room());
    return object != nullptr;
  });
  small.Trim(room());
  allocated[generation] += size;
  budgets.old_spent += size;
  GiveFullGcNotice(false, true);
  return object;
}

// Tries ever harder to make `attempt` succeed, then throws.
void HeapState::CollectUntil(Lock& lock, Reason reason, bool has_collected_all,
                             const std::function<bool()>& attempt) {
  if (attempt()) return;
  if (!has_collected_all) {
    Collect(lock, kGen2, reason);
    if (attempt()) return;
  }
  if (!finalization.queue.empty() || finalization.is_running) {  // Those objects are about to be garbage.
    WaitForFinalizers(lock, Clock::now() + kPatienceWithFinalizers);
    Collect(lock, kGen2, reason);
    if (attempt()) return;
  }
  throw OutOfMemory();
}

void HeapState::CountAllocated(Mutator& mutator) {
  allocated[kGen0] += mutator.next_ - std::exchange(mutator.begin_, mutator.next_);
}

void HeapState::RetireContext(Mutator& mutator) {
  CountAllocated(mutator);
  if (mutator.end_ == small.next) {
    small.next = mutator.next_;
  } else {
    gap_bytes[kGen0] += mutator.end_ - mutator.next_;
  }
  mutator.begin_ = mutator.next_ = mutator.limit_ = mutator.end_ = 0;
}

}  // namespace gcevents::gc
