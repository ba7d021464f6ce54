// All that the collector knows of tracing. events.cpp turns these calls into the manifest's events.
#pragma once

#include <gcevents/gc/heap.h>

#include <unordered_map>

#include "gc/collector/frozen.h"

namespace gcevents::gc::events {

// Until the result is dropped, each session that starts is told of the heap's settings, segments and types.
std::shared_ptr<void> HeapCreated(const HeapState& heap);
void HeapDestroyed(const HeapState& heap);
void TypeDefined(const Type& type);
void NonGcSegmentCreated(const FrozenSpace& space, const FrozenSpace::Segment& segment);

// A collection, in order.

enum class Source : std::uint8_t {
  kStacks,
  kFinalizerQueue,
  kHandles,
  kOlderGenerations,
  kDependentHandles,
  kNewlyFinalizable
};
enum class Phase : std::uint8_t {
  kMarkRoots,
  kClearWeak,
  kScanFinalizable,
  kClearLongWeak,
  kPlan,
  kRelocate,
  kCompact,
  kCount
};

// Reads the clock only if the event that reports the phases was enabled when the collection began.
class PhaseTimer {
 public:
  PhaseTimer();
  void Skip();  // The time since the last call belongs to no phase.
  void End(Phase phase);

  bool is_on;
  // As GCGlobalHeapHistory lists them. The first is for sized references, which this collector lacks.
  std::array<std::uint32_t, 1 + static_cast<std::size_t>(Phase::kCount)> microseconds{};

 private:
  std::chrono::steady_clock::time_point last_;
};

// What only events tell of a collection.
struct CollectionDetails {
  Generation requested;
  std::size_t used_before;
  PhaseTimer phases{};
  std::size_t pinned_objects = 0;
  std::size_t finalizable_objects = 0;  // Found dead.
  std::size_t finalization_bytes = 0;   // Kept for their sake.
  std::size_t pinned_into_gen2 = 0;     // Bytes.
  std::size_t gaps_into_gen2 = 0;       // In front of those objects.
  bool has_demoted = false;
};

// Joins survivors, given by address, into ranges and fires them in batches.
class SurvivorReport {
 public:
  void Add(Range object, Address to) {
    if (object.begin != run_.end() || to != run_to_ + run_.size) StartRun(object.begin, to);
    run_.size += object.size;
  }
  void Finish();

  SurvivorReport();
  ~SurvivorReport();

 private:
  void StartRun(Address from, Address to);

  Range run_;
  Address run_to_ = 0;
  std::unique_ptr<struct SurvivorBatches> batches_;
};

void SuspendBegin(const CollectionInfo& info);
void SuspendEnd();
void CollectionBegin(const HeapState& heap, const CollectionInfo& info);
void Pinned(const detail::HandleSlot& handle);
void Marked(Source source, std::size_t bytes);
bool WantsSurvivors();
void CollectionEnd(const HeapState& heap, const CollectionInfo& info, const CollectionDetails& details);
void RestartBegin();
void RestartEnd();

// Between collections.

// Fires allocation ticks and per-type samples. The heap's lock guards it.
class AllocationSampler {
 public:
  // For each object that takes the slow path. `total` is all that its generation was ever given.
  void Allocated(const Object* object, Generation generation, std::size_t total);

 private:
  struct Sample {
    std::size_t objects = 0, bytes = 0;  // Since the type's last event.
  };
  struct Ticker {
    bool MayLengthen(std::size_t amount);

    std::size_t total = 0;  // At the last tick.
    std::chrono::steady_clock::time_point time{};
    bool is_long = false;
  };
  std::array<Ticker, kGcGenerations> tickers_{};
  std::unordered_map<const Type*, Sample> high_, low_;
};
bool WantsEveryAllocation();

void HandleSet(const HeapState& heap, const detail::HandleSlot& handle);
void HandleDestroyed(const detail::HandleSlot& handle);
void FinalizersBegin();
void Finalizing(const Object* object);
void FinalizersEnd(std::size_t count);
void PressureAdded(std::size_t bytes);
void PressureRemoved(std::size_t bytes);
void FullGcApproaches(bool is_for_allocation);

}  // namespace gcevents::gc::events
