// The collector's phases, as events. Only this file knows the manifest, and it knows no version: each
// call hands latest:: a struct of facts, from which the newest version takes the fields that it has.
#include "gc/collector/events.h"

#include <gc_events/events.h>
#include <gcevents/gc/binding.h>
#include <gcevents/session.h>

#include <cstring>

#include "gc/collector/state.h"
#include "gc/diagnostics/type_values.h"

namespace gcevents::gc::events {
namespace {

using namespace gc_events;

constexpr std::size_t kTickBytes = 100 * 1024;
constexpr std::size_t kLongTickBytes = 1024 * 1024;
constexpr double kFastBytesPerSecond = 100e6;
constexpr std::size_t kHighSampleBytes = 10 * 1024, kLowSampleBytes = 1024 * 1024;
constexpr int kInstance = 0;  // A process has one heap.

struct Instance {
  int ClrInstanceID = kInstance;
};

// Some of .NET's events keep byte counts in pointer fields.
const void* AsPointer(std::size_t value) { return reinterpret_cast<const void*>(value); }

GCReasonMap ReasonOf(const CollectionInfo& info) {
  switch (info.reason) {
    case Reason::kSmallAllocation:
      return GCReasonMap::AllocSmall;
    case Reason::kLargeAllocation:
      return GCReasonMap::AllocLarge;
    case Reason::kMemoryPressure:
      return GCReasonMap::InducedNoForce;
    case Reason::kOutOfSmallSpace:
      return GCReasonMap::OutOfSpaceSmallObjectHeap;
    case Reason::kOutOfLargeSpace:
      return GCReasonMap::OutOfSpaceLargeObjectHeap;
    default:
      return GCReasonMap::Induced;
  }
}

// Serves GCTriggered, GCStart and GCEnd.
struct CollectionFacts : Instance {
  explicit CollectionFacts(const CollectionInfo& info)
      : Count(info.index), Depth(info.generation), Reason(ReasonOf(info)) {}

  std::uint64_t Count;
  Generation Depth;
  GCReasonMap Reason;
  GCTypeMap Type = GCTypeMap::NonConcurrentGC;
  int ClientSequenceNumber = 0;  // No tracer can give one.
};

// Types and segments: what a reader must be told before it can make sense of the rest.

#if GCEVENTS_WITH_EVENTPIPE && !defined(GCEVENTS_COMPILE_OUT)
using OnlySession = ExclusiveDelivery;
#else
struct OnlySession {
  explicit OnlySession(SessionId /*session*/) {}
};
#endif
constexpr SessionId kNoSession = 0;

void FireType(const Type& type) {
  if (!latest::IsEnabledBulkType()) return;
  const BulkTypeValues value = ValuesOf(DescriptionOf(type));
  struct Facts : Instance {
    std::span<const BulkTypeValues> Values;
  };
  latest::FireBulkType(Facts{{}, {&value, 1}});
}

// All versions of one event.
class Family {
 public:
  explicit Family(std::string_view name) {
    for (const Event& event : DotNETRuntime::provider().events()) {
      if (FamilyOf(*event.info) == name) versions_.push_back(&event);
    }
  }

  bool IsWantedBeyond(Audience backend) const {
    return std::ranges::any_of(versions_,
                               [&](const Event* event) { return (event->Listeners() & ~backend) != 0; });
  }

 private:
  std::vector<const Event*> versions_;
};

// An EventPipe session hears of every type as it starts. Other tracers come and go unannounced, so for
// them a type's name goes before each event that mentions it.
void MentionType(const Type& type) {
  if (!latest::IsEnabledBulkType()) return;
  static const Family& bulk_type = *new Family("BulkType");  // Threads may allocate during exit.
  if (!bulk_type.IsWantedBeyond(audience::kEventPipe)) return;
  [[maybe_unused]] const OnlySession others(kNoSession);
  FireType(type);
}

struct SegmentFacts : Instance {
  std::uint64_t Address, Size;
  GCSegmentTypeMap Type;
};

std::array<SegmentFacts, 3> SegmentsOf(const HeapState& heap) {
  const auto facts = [](Range range, GCSegmentTypeMap type) {
    return SegmentFacts{{}, range.begin, range.size, type};
  };
  return {facts(heap.small.reserved, GCSegmentTypeMap::SmallObjectHeap),
          facts(heap.large.reserved(), GCSegmentTypeMap::LargeObjectHeap),
          facts(heap.pinned.reserved(), GCSegmentTypeMap::PinnedObjectHeap)};
}

void FireNonGcSegment(const FrozenSpace::Segment& segment) {
  struct Facts {
    const void* Address;
    std::size_t Size;
    NonGCSegmentKindMap Kind;
  };
  const auto kind = segment.is_mapped ? NonGCSegmentKindMap::Mapped : NonGCSegmentKindMap::Allocated;
  latest::FireNonGCCreateSegment(Facts{AsPointer(segment.reserved.begin), segment.reserved.size, kind});
}

void FireNonGcStats(const FrozenSpace& space) {
  if (!latest::IsEnabledNonGCHeapStats()) return;
  struct Facts {
    std::size_t Size, ObjectCount, SegmentCount;
  };
  const FrozenSpace::Totals totals = space.totals();
  latest::FireNonGCHeapStats(Facts{totals.bytes, totals.objects, totals.segments});
}

// Reads nothing that needs the heap's lock: a session may start during a collection, even from within it.
void Announce(const HeapState& heap, SessionId session) {
  [[maybe_unused]] const OnlySession only(session);
  struct Settings : Instance {
    std::size_t SegmentSize, LargeObjectSegmentSize;
    bool ServerGC = false;
  };
  latest::FireGCSettings(Settings{{}, heap.small.reserved.size, heap.large.reserved().size});
  for (const SegmentFacts& segment : SegmentsOf(heap)) latest::FireGCCreateSegment(segment);
  for (const FrozenSpace::Segment& segment : heap.frozen.segments()) FireNonGcSegment(segment);
  FireNonGcStats(heap.frozen);
  for (const Type& type : heap.defined_types()) FireType(type);
}

// The end of a collection.

void FireGenerationRanges(const HeapState& heap) {
  if (!latest::IsEnabledGCGenerationRange()) return;
  struct Facts : Instance {
    gc::Generation Generation;
    const void* RangeStart;
    std::size_t RangeUsedLength, RangeReservedLength;
  };
  for (const GenerationRange& range : heap.GenerationBounds()) {
    if (range.generation == kNonGc) continue;
    latest::FireGCGenerationRange(
        Facts{{}, range.generation, range.begin, range.used_bytes, range.reserved_bytes});
  }
}

// Why that generation was condemned. Both kinds of history tell it.
struct CondemnFacts : Instance {
  CondemnFacts(const CollectionInfo& info, Generation requested) {
    using enum GCCondemnGenerationsMap;
    const auto add = [&](Generation generation, GCCondemnGenerationsMap gen1, GCCondemnGenerationsMap gen2) {
      if (generation != kGen0) CondemnReasons0 |= generation == kGen1 ? gen1 : gen2;
    };
    add(requested, InitialGen1, InitialGen2);
    add(info.generation, FinalGen1, FinalGen2);
    if (info.reason == Reason::kSmallAllocation || info.reason == Reason::kLargeAllocation) {
      add(info.generation, BudgetGen1, BudgetGen2);
    } else if (info.reason == Reason::kMemoryPressure) {
      CondemnReasons1 = GCCondemnConditionsMap::InducedNoForce;
    } else if (info.reason != Reason::kInduced) {
      CondemnReasons1 = GCCondemnConditionsMap::BeforeOutOfMemory;
    } else if (info.generation == kGen2) {
      CondemnReasons1 = GCCondemnConditionsMap::InducedFullGC;
    }
  }

  GCCondemnGenerationsMap CondemnReasons0{};
  GCCondemnConditionsMap CondemnReasons1{};
};

void FireGlobalHistory(const HeapState& heap, const CollectionInfo& info, const CollectionDetails& details) {
  if (!details.phases.is_on) return;
  std::array<GCGlobalHeapHistoryValues, std::tuple_size_v<decltype(PhaseTimer::microseconds)>> times{};
  for (std::size_t i = 0; i < times.size(); ++i) times[i].Time = details.phases.microseconds[i];
  using enum GCGlobalMechanismsMap;
  struct Facts : CondemnFacts {
    std::size_t FinalYoungestDesired;
    Generation CondemnedGeneration;
    GCReasonMap Reason;
    GCGlobalMechanismsMap GlobalMechanisms;
    std::size_t MemoryPressure;
    std::span<const GCGlobalHeapHistoryValues> Values;
    int NumHeaps = 1, Gen0ReductionCount = 0;
    GCPauseModeMap PauseMode = GCPauseModeMap::Batch;
  };
  latest::FireGCGlobalHeapHistory(
      Facts{{info, details.requested},
            info.generations[kGen0].budget_bytes,
            info.generation,
            ReasonOf(info),
            Compaction | Promotion | CardBundles | (details.has_demoted ? Demotion : GCGlobalMechanismsMap{}),
            details.used_before * 100 / heap.options.limit_bytes,
            times});
}

void FirePerHeapHistory(const HeapState& heap, const CollectionInfo& info, const CollectionDetails& details) {
  if (!latest::IsEnabledGCPerHeapHistory()) return;
  std::array<GCPerHeapHistoryValues, kGcGenerations> generations{};
  for (std::size_t i = 0; i < kGcGenerations; ++i) {
    const GenerationHistory& history = info.generations[i];
    GCPerHeapHistoryValues& out = generations[i];
    const bool has_free_list = i > kGen2;  // Gaps between small objects wait for a compaction.
    out.SizeBefore = AsPointer(history.before.bytes);
    out.SizeAfter = AsPointer(history.after.bytes);
    (has_free_list ? out.FreeListBefore : out.FreeObjBefore) = AsPointer(history.before.free_bytes);
    (has_free_list ? out.FreeListAfter : out.FreeObjAfter) = AsPointer(history.after.free_bytes);
    out.In = AsPointer(history.received_bytes);
    out.PinnedSurv = AsPointer(history.pinned_bytes);
    out.NonePinnedSurv = AsPointer(history.promoted_bytes - history.pinned_bytes);
    out.NewAllocation = AsPointer(history.budget_bytes);
  }
  struct Facts : CondemnFacts {
    std::span<const GCPerHeapHistoryValues> Values;
    const void *CondemnedAllocated, *PinnedAllocated, *PinnedAllocatedAdvance, *ExtraGen0Commit;
    // Survivors always slide within the condemned space, and the heap never moves to a new segment.
    const void *FreeListAllocated = nullptr, *FreeListRejected = nullptr, *EndOfSegAllocated = nullptr;
    int RunningFreeListEfficiency = 0, HeapIndex = 0;
    GCCompactMechanismsMap CompactMechanisms = GCCompactMechanismsMap::Compacted;
    GCExpandMechanismsMap ExpandMechanisms{};
  };
  latest::FireGCPerHeapHistory(
      Facts{{info, details.requested},
            generations,
            AsPointer(info.generations[kGen2].received_bytes - details.pinned_into_gen2),
            AsPointer(details.pinned_into_gen2),
            AsPointer(details.pinned_into_gen2 + details.gaps_into_gen2),
            AsPointer(heap.small.spare_bytes())});
}

// No manifest lists this one. TraceEvent knows it by name, and expects it as a collection begins and ends.
void FireCommittedUsage(const HeapState& heap) {
  if (!latest::IsEnabledGCDynamicEvent()) return;
  const std::uint16_t version = 1;
  const std::size_t covered = heap.small.peak_bytes + heap.large.peak_bytes() + heap.pinned.peak_bytes();
  // In use, awaiting decommit, free, free in a pool shared between heaps, bookkeeping.
  const std::array<std::uint64_t, 5> bytes{heap.used_bytes(), 0, heap.small.spare_bytes(), 0,
                                           Arena::TableBytesFor(covered)};
  std::array<std::byte, sizeof version + sizeof bytes> payload;
  std::memcpy(payload.data(), &version, sizeof version);
  std::memcpy(payload.data() + sizeof version, bytes.data(), sizeof bytes);
  FireDynamicEvent("CommittedUsage", payload);
}

void FireHeapStats(const HeapState& heap, const CollectionInfo& info, const CollectionDetails& details) {
  if (!latest::IsEnabledGCHeapStats()) return;
  struct Facts : Instance {
    std::size_t GenerationSize0, GenerationSize1, GenerationSize2, GenerationSize3, GenerationSize4;
    std::size_t TotalPromotedSize0, TotalPromotedSize1, TotalPromotedSize2, TotalPromotedSize3,
        TotalPromotedSize4;
    std::size_t FinalizationPromotedSize, FinalizationPromotedCount, PinnedObjectCount, GCHandleCount;
    int SinkBlockCount = 0;  // Objects have no monitors.
  };
  const auto size = [&](Generation generation) { return info.generations[generation].after.bytes; };
  const auto promoted = [&](Generation generation) { return info.generations[generation].promoted_bytes; };
  latest::FireGCHeapStats(Facts{{},
                                size(kGen0),
                                size(kGen1),
                                size(kGen2),
                                size(kLarge),
                                size(kPinned),
                                promoted(kGen0),
                                promoted(kGen1),
                                promoted(kGen2),
                                promoted(kLarge),
                                promoted(kPinned),
                                details.finalization_bytes,
                                details.finalizable_objects,
                                details.pinned_objects,
                                heap.handles.count});
}

// The facts of a bulk event, filled until its payload is nearly as large as one may be.
template <class Value>
struct Batch : Instance {
  bool is_full() const { return Values.size() >= (kMaxPayloadBytes - 256) / sizeof(Value); }
  void Flush(auto fire) {
    if (Values.empty()) return;
    fire(*this);
    Values.clear();
    ++Index;
  }

  std::size_t Index = 0;
  std::vector<Value> Values;
};

// Serves the allocation ticks, the samples, pins and finalization.
struct ObjectFacts : Instance {
  explicit ObjectFacts(const Object* object)
      : Address(object),
        ObjectID(object),
        ObjectSize(object->size()),
        TypeID(&object->type()),
        TypeName(object->type().name) {}

  const Object *Address, *ObjectID;
  std::size_t ObjectSize;
  const Type* TypeID;
  Text TypeName;
};

}  // namespace

std::shared_ptr<void> HeapCreated(const HeapState& heap) {
  Announce(heap, kNoSession);
#if GCEVENTS_WITH_EVENTPIPE && !defined(GCEVENTS_COMPILE_OUT)
  return std::make_shared<SessionObserver>(
      [&heap](SessionId id, const SessionOptions& options, SessionObserver::Change change) {
        using enum SessionObserver::Change;
        if (change == kResumed || (change == kStarted && !options.paused)) Announce(heap, id);
      });
#else
  return nullptr;
#endif
}

void HeapDestroyed(const HeapState& heap) {
  for (const SegmentFacts& segment : SegmentsOf(heap)) latest::FireGCFreeSegment(segment);
  FireNonGcStats(heap.frozen);
}

void TypeDefined(const Type& type) { FireType(type); }

void NonGcSegmentCreated(const FrozenSpace& space, const FrozenSpace::Segment& segment) {
  FireNonGcSegment(segment);
  FireNonGcStats(space);
}

PhaseTimer::PhaseTimer() : is_on(latest::IsEnabledGCGlobalHeapHistory()) {}

void PhaseTimer::Skip() {
  if (is_on) last_ = Clock::now();
}

void PhaseTimer::End(Phase phase) {
  if (!is_on) return;
  const Clock::time_point start = std::exchange(last_, Clock::now());
  microseconds[1 + static_cast<std::size_t>(phase)] =
      static_cast<std::uint32_t>((last_ - start) / std::chrono::microseconds(1));
}

void SuspendBegin(const CollectionInfo& info) {
  struct Facts : Instance {
    std::uint64_t Count;
    GCSuspendEEReasonMap Reason = GCSuspendEEReasonMap::SuspendForGC;
  };
  latest::FireGCSuspendEEBegin(Facts{{}, info.index - 1});
}

void SuspendEnd() { latest::FireGCSuspendEEEnd(Instance{}); }

void CollectionBegin(const HeapState& heap, const CollectionInfo& info) {
  latest::FireGCTriggered(CollectionFacts(info));
  latest::FireGCStart(CollectionFacts(info));
  FireCommittedUsage(heap);
  FireGenerationRanges(heap);
}

void Pinned(const HandleSlot& handle) {
  if (!latest::IsEnabledPinObjectAtGCTime()) return;
  struct Facts : ObjectFacts {
    const void* HandleID;
  };
  latest::FirePinObjectAtGCTime(Facts{ObjectFacts(handle.object), &handle});
}

void Marked(Source source, std::size_t bytes) {
  using enum GCRootKindMap;
  static constexpr std::array kKinds{Stack, Finalizer, Handle, Older, DependentHandle, NewFQ};
  struct Facts : Instance {
    GCRootKindMap Type;
    std::size_t Bytes;
    int HeapNum = 0;
  };
  latest::FireGCMarkWithType(Facts{{}, kKinds[static_cast<std::size_t>(source)], bytes});
}

bool WantsSurvivors() {
  return latest::IsEnabledGCBulkMovedObjectRanges() || latest::IsEnabledGCBulkSurvivingObjectRanges();
}

struct SurvivorBatches {
  Batch<GCBulkMovedObjectRangesValues> moved;
  Batch<GCBulkSurvivingObjectRangesValues> stayed;

  void Flush(bool even_if_short) {
    if (even_if_short || moved.is_full())
      moved.Flush([](const auto& facts) { latest::FireGCBulkMovedObjectRanges(facts); });
    if (even_if_short || stayed.is_full())
      stayed.Flush([](const auto& facts) { latest::FireGCBulkSurvivingObjectRanges(facts); });
  }
};

SurvivorReport::SurvivorReport() : batches_(std::make_unique<SurvivorBatches>()) {}
SurvivorReport::~SurvivorReport() = default;

void SurvivorReport::StartRun(Address from, Address to) {
  if (run_to_ != run_.begin) {
    batches_->moved.Values.push_back({AsPointer(run_.begin), AsPointer(run_to_), run_.size});
  } else if (run_.size != 0) {
    batches_->stayed.Values.push_back({AsPointer(run_.begin), run_.size});
  }
  batches_->Flush(false);
  run_ = {from, 0};
  run_to_ = to;
}

void SurvivorReport::Finish() {
  StartRun(0, 0);
  batches_->Flush(true);
}

void CollectionEnd(const HeapState& heap, const CollectionInfo& info, const CollectionDetails& details) {
  FireGlobalHistory(heap, info, details);
  FirePerHeapHistory(heap, info, details);
  FireCommittedUsage(heap);
  FireGenerationRanges(heap);
  FireNonGcStats(heap.frozen);
  latest::FireGCEnd(CollectionFacts(info));
  FireHeapStats(heap, info, details);
}

void RestartBegin() { latest::FireGCRestartEEBegin(Instance{}); }
void RestartEnd() { latest::FireGCRestartEEEnd(Instance{}); }

bool WantsEveryAllocation() {
  return latest::IsEnabledGCSampledObjectAllocationHigh() || latest::IsEnabledGCSampledObjectAllocationLow();
}

// Tracers sample types by ticks, but the counters only add them up. While nobody else listens and
// allocation is fast, a tenth as many ticks serve them as well.
bool AllocationSampler::Ticker::MayLengthen(std::size_t amount) {
  static const Family& tick = *new Family("GCAllocationTick");
  if (!latest::IsEnabledGCAllocationTick() || tick.IsWantedBeyond(audience::kListener)) return false;
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(time, now);
  return static_cast<double>(amount) > kFastBytesPerSecond * elapsed.count();
}

void AllocationSampler::Allocated(const Object* object, Generation generation, std::size_t total) {
  Ticker& ticker = tickers_[generation];
  const std::size_t amount = total - ticker.total;
  const bool is_due = amount >= (ticker.is_long ? kLongTickBytes : kTickBytes);
  if (is_due) {
    ticker.total = total;
    ticker.is_long = ticker.MayLengthen(amount);
  }
  if (is_due && latest::IsEnabledGCAllocationTick()) {
    using enum GCAllocationKindMap;
    struct Facts : ObjectFacts {
      GCAllocationKindMap AllocationKind;
      std::size_t AllocationAmount64, AllocationAmount;
      int HeapIndex = 0;
    };
    MentionType(object->type());
    const auto kind = generation == kGen0    ? Small
                      : generation == kLarge ? Large
                                             : GCAllocationKindMap::Pinned;
    latest::FireGCAllocationTick(
        Facts{ObjectFacts(object), kind, amount, std::min<std::size_t>(amount, UINT32_MAX)});
  }

  // A type's first object is reported, and then one for every `interval` bytes of that type.
  struct SampleFacts : ObjectFacts {
    std::size_t ObjectCountForTypeSample, TotalSizeForTypeSample;
  };
  const auto sample = [&](auto& samples, std::size_t interval, auto fire) {
    const auto [entry, is_first] = samples.try_emplace(&object->type());
    Sample& since = entry->second;
    ++since.objects;
    since.bytes += object->size();
    if (since.bytes < interval && !is_first) return;
    MentionType(object->type());
    fire(SampleFacts{ObjectFacts(object), since.objects, since.bytes});
    since = {};
  };
  if (latest::IsEnabledGCSampledObjectAllocationHigh())
    sample(high_, kHighSampleBytes,
           [](const auto& facts) { latest::FireGCSampledObjectAllocationHigh(facts); });
  if (latest::IsEnabledGCSampledObjectAllocationLow())
    sample(low_, kLowSampleBytes, [](const auto& facts) { latest::FireGCSampledObjectAllocationLow(facts); });
}

void HandleSet(const HeapState& heap, const HandleSlot& handle) {
  if (!latest::IsEnabledSetGCHandle()) return;
  struct Facts : Instance {
    const void *HandleID, *ObjectID;
    GCHandleKindMap Kind;
    int Generation;
    int AppDomainID = 0;
  };
  auto kind = GCHandleKindMap::Strong;
  if (handle.kind == RootKind::kPinnedHandle) kind = GCHandleKindMap::Pinned;
  if (handle.kind == RootKind::kWeakHandle) kind = GCHandleKindMap::WeakShort;
  if (handle.kind == RootKind::kLongWeakHandle) kind = GCHandleKindMap::WeakLong;
  if (handle.kind == RootKind::kDependentHandle) kind = GCHandleKindMap::Dependent;
  // As .NET has it: 0 for null, gen2 for large and pinned objects, and INT32_MAX for frozen ones.
  const Generation generation = handle.object == nullptr ? kGen0 : heap.GenerationOf(handle.object);
  latest::FireSetGCHandle(Facts{
      {}, &handle, handle.object, kind, generation == kNonGc ? INT32_MAX : std::min(generation, kGen2)});
}

void HandleDestroyed(const HandleSlot& handle) {
  struct Facts : Instance {
    const void* HandleID;
  };
  latest::FireDestroyGCHandle(Facts{{}, &handle});
}

void FinalizersBegin() { latest::FireGCFinalizersBegin(Instance{}); }

void Finalizing(const Object* object) {
  if (!latest::IsEnabledFinalizeObject()) return;
  MentionType(object->type());
  latest::FireFinalizeObject(ObjectFacts(object));
}

void FinalizersEnd(std::size_t count) {
  struct Facts : Instance {
    std::size_t Count;
  };
  latest::FireGCFinalizersEnd(Facts{{}, count});
}

void PressureAdded(std::size_t bytes) {
  struct Facts : Instance {
    std::size_t BytesAllocated;
  };
  latest::FireIncreaseMemoryPressure(Facts{{}, bytes});
}

void PressureRemoved(std::size_t bytes) {
  struct Facts : Instance {
    std::size_t BytesFreed;
  };
  latest::FireDecreaseMemoryPressure(Facts{{}, bytes});
}

void FullGcApproaches(bool is_for_allocation) {
  struct Facts : Instance {
    bool IsAlloc;
    Generation GenNumber = kGen2;
  };
  latest::FireGCFullNotify(Facts{{}, is_for_allocation});
}

}  // namespace gcevents::gc::events

void gcevents::gc::FireDynamicEvent(std::string_view name, std::span<const std::byte> payload) {
  struct Facts : events::Instance {
    Text Name;
    Bytes Data;
  };
  gc_events::latest::FireGCDynamicEvent(Facts{{}, name, payload});
}
