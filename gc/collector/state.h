// Everything that a heap holds. heap.cpp decides when to collect, threads.cpp stops the world,
// allocation.cpp hands out memory, and collection.cpp collects.
#pragma once

#include <gcevents/gc/heap.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "gc/collector/events.h"
#include "gc/collector/frozen.h"
#include "gc/collector/snapshot.h"
#include "gc/collector/spaces.h"

namespace gcevents::gc {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;
using detail::HandleSlot;

inline constexpr std::size_t kMaxGen0Growth = 8;  // Of its budget, over HeapOptions::gen0_bytes.

struct HandleTable {
  std::deque<HandleSlot> slots;  // A free one holds no object.
  std::vector<HandleSlot*> free;
  std::vector<HandleSlot*> young;  // All that may refer to gen0 or gen1: what young collections look at.
  std::size_t count = 0;           // In use, other than by statics.

  static bool IsYoung(const HandleSlot& slot) {
    return detail::layout.young.contains(slot.object) || detail::layout.young.contains(slot.dependent);
  }
  void ListIfYoung(HandleSlot& slot) {
    if (slot.is_listed_young || !IsYoung(slot)) return;
    young.push_back(&slot);
    slot.is_listed_young = true;
  }
};

struct Finalization {
  std::vector<Object*> registered;  // Not yet found dead. The first `old_count` are in gen2.
  std::size_t old_count = 0;
  std::deque<Object*> queue;  // Dead, and kept until their finalizers have run.
  bool is_running = false;
  bool should_exit = false;
  std::condition_variable wake;
  std::thread thread;    // A forked child has none until it needs one.
  Heap* heap = nullptr;  // For that thread's Mutator.
};

// When each generation is due.
struct Budgets {
  std::size_t gen0 = 0;  // For allocation between collections.
  std::size_t gen1 = 0;  // For its size.
  std::size_t old = 0;   // For what gen2 and the large and pinned objects grow by between full collections.
  std::size_t old_spent = 0;
  std::size_t pressure = 0;  // For the memory pressure added between full collections.
  std::size_t pressure_spent = 0;
  std::size_t starved = 0;  // Collections in a row that left gen0 almost no room.

  std::size_t old_left() const { return old - std::min(old, old_spent); }
};

struct FullGcNotice {
  unsigned percent = 0;
  bool is_given = false;                       // For the coming full collection.
  bool approaches = false, completed = false;  // Until a waiter takes them.
};

struct HeapState {
  explicit HeapState(const HeapOptions& options);
  ~HeapState();

  // heap.cpp
  // Needs no stop to be under way. Keeps the lock from stopping the world until it returns.
  void Collect(Lock& lock, Generation generation, Reason reason);
  void CollectForSnapshot();
  Generation DueGeneration() const;
  void SetBudgets(const CollectionInfo& collection);
  void GiveFullGcNotice(bool is_certain, bool is_for_allocation);
  std::size_t used_bytes() const { return small.used_bytes() + large.used_bytes() + pinned.used_bytes(); }
  std::size_t room() const { return options.limit_bytes - std::min(options.limit_bytes, used_bytes()); }
  std::array<GenerationSize, kGcGenerations> Sizes() const;
  Generation GenerationOf(const void* address) const;
  std::vector<GenerationRange> GenerationBounds() const;
  std::span<const Type> defined_types() const { return {detail::layout.types, type_count.load()}; }

  // threads.cpp
  void StopWorld(Lock& lock);
  void RestartWorld();
  void StopRunning();
  void StartRunning(Lock& lock);
  static bool IsRunningMutator();  // Of the calling thread.
  // Waits on `changed` without holding up a collection. On return no stop is under way.
  void WaitSafely(Lock& lock, const std::function<bool()>& condition,
                  Clock::time_point deadline = Clock::time_point::max());
  void WaitForFinalizers(Lock& lock, Clock::time_point deadline);
  void EnsureFinalizerThread();
  void RunFinalizers();
  void ForgetOtherThreads();  // In a forked child.
  template <class Visit>
  void ForEachStackRoot(Visit&& visit) const {
    for (const Mutator* mutator : mutators) {
      for (detail::StackRoot* root = mutator->roots_; root != nullptr; root = root->previous)
        visit(root->object);
    }
  }

  // allocation.cpp
  Object* Allocate(Mutator& mutator, const Type& type, std::size_t length, Placement placement);
  void Refill(Lock& lock, Mutator& mutator, std::size_t size);
  Object* AllocateFixed(Lock& lock, Generation generation, std::size_t size);
  void CollectUntil(Lock& lock, Reason reason, bool has_collected_all, const std::function<bool()>& attempt);
  void CountAllocated(Mutator& mutator);
  void RetireContext(Mutator& mutator);

  // walk.cpp
  void ForEachMarked(const MarkedHeap::ObjectVisitor& visit) const;
  void ForEachRoot(const std::function<void(const RootInfo&)>& visit) const;
  void Verify() const;  // Only right after a collection, when every object is marked.

  const HeapOptions options;
  std::vector<Observer*> allocation_observers;
  std::vector<Type> types;  // Never reallocated: readers take no lock.
  std::atomic<std::size_t> type_count = 0;
  FrozenSpace frozen;

  std::mutex mutex;  // Guards all that follows.
  std::condition_variable changed;
  std::vector<Mutator*> mutators;
  std::size_t running = 0;   // Mutators that a collection would have to wait for.
  std::size_t resuming = 0;  // Those that wait for a collection to end.
  std::atomic<bool> stop_requested = false;
  std::atomic<std::thread::id> observed_by{};  // The thread that holds the lock and may call observers.

  Arena arena;
  FixedSpace pinned, large;
  SmallSpace small;
  std::array<std::size_t, kGcGenerations> allocated{};  // Ever, in gen0 and as large and pinned objects.
  std::array<std::size_t, 3> gap_bytes{};               // Between small objects, by generation.
  HandleTable handles;
  Finalization finalization;

  Budgets budgets;
  FullGcNotice notice;
  std::size_t pressure = 0;
  std::array<std::uint64_t, 3> collections{};
  CollectionInfo last_collection;

  events::AllocationSampler sampler;
  std::shared_ptr<void> announcer;  // Tells each new session of the heap.
  std::optional<HeapDiagnostics> diagnostics;
};

// Keeps this heap, or none, fit for use in the child of a fork.
void FollowForks(HeapState* heap);

// Marks and compacts, with the world stopped. Fills in `info`.
void RunCollection(HeapState& heap, CollectionInfo& info, Generation requested) noexcept;

}  // namespace gcevents::gc
