#include "gc/clr/sink.h"

#include <bit>
#include <span>

#include "gc/clr/switches.h"

namespace gcevents::clr {
namespace {

namespace latest = pub::latest;

// What the GC checks before it calls the sink (src/coreclr/gc/gcevents.h). That is not always what the
// manifest says of the event.
struct Gate {
  Side side;
  std::uint64_t keyword;
  std::uint32_t level;
};
constexpr Gate kGc{Side::kPublic, pub::keywords::GCKeyword, Switch::kInformation};
constexpr Gate kGcVerbose{Side::kPublic, pub::keywords::GCKeyword, Switch::kVerbose};
constexpr Gate kHandles{Side::kPublic, pub::keywords::GCHandleKeyword, Switch::kInformation};
constexpr Gate kRanges{Side::kPublic, pub::keywords::GCHeapSurvivalAndMovementKeyword, Switch::kInformation};
constexpr Gate kPrivate{Side::kPrivate, prv::keywords::GCPrivateKeyword, Switch::kInformation};
constexpr Gate kPrivateVerbose{Side::kPrivate, prv::keywords::GCPrivateKeyword, Switch::kVerbose};
constexpr Gate kPrivateHandles{Side::kPrivate, prv::keywords::GCHandlePrivateKeyword, Switch::kInformation};

bool RuntimeWants(Gate gate) {
  const Switch wish = RuntimeWish(gate.side);
  return wish.level >= gate.level && (wish.keywords & gate.keyword) != 0;
}

struct Facts {
  // Tells apart the runtimes in one process. On Linux there is one, and it has this number.
  static constexpr std::uint16_t ClrInstanceID = 0;
};

// For what the runtime knows and the GC does not. docs/dotnet.md lists these fields.
constexpr std::uint64_t kUnknown = 0;

// .NET writes the GC's structs to its traces as they lie in memory, so the manifest's have their layout.
template <class Value>
std::span<const Value> ArrayOf(const void* values, std::size_t count) {
  return {static_cast<const Value*>(values), count};
}
static_assert(sizeof(pub::GCGlobalHeapHistoryValues) == 4 && sizeof(pub::GCPerHeapHistoryValues) == 80 &&
                  sizeof(pub::GCLOHCompactValues) == 32 && sizeof(pub::GCFitBucketInfoValues) == 16,
              "the manifest's structs are no longer the GC's, and must be filled in member by member");

// By the layout that the GC and the runtime agree on (src/coreclr/gc/env/gcenv.object.h).
std::uint64_t SizeOf(const void* address) {
  struct Type {
    std::uint32_t flags;  // With kHasElements, the low half is an element's size.
    std::uint32_t base_size;
  };
  struct Object {
    std::uintptr_t type;  // The GC keeps marks in the low bits.
    std::uint32_t length;
  };
  constexpr std::uint32_t kHasElements = 0x8000'0000;
  const auto* object = static_cast<const Object*>(address);
  const auto* type = std::bit_cast<const Type*>(object->type & ~std::uintptr_t{7});
  if ((type->flags & kHasElements) == 0) return type->base_size;
  return type->base_size + std::uint64_t{object->length} * (type->flags & 0xFFFF);
}

}  // namespace

void Sink::GCDynamicEvent(const char* name, const std::byte* data, std::uint32_t size) noexcept {
  const struct : Facts {
    Text Name;
    Bytes Data;
  } facts{{}, name, {data, size}};
  latest::FireGCDynamicEvent(facts);
  if (RuntimeWants(kGc)) runtime_->GCDynamicEvent(name, data, size);
}

void Sink::GCStart(std::uint32_t count, std::uint32_t depth, pub::GCReasonMap reason,
                   pub::GCTypeMap type) noexcept {
  const struct : Facts {
    std::uint32_t Count, Depth;
    pub::GCReasonMap Reason;
    pub::GCTypeMap Type;
    std::uint64_t ClientSequenceNumber;
  } facts{{}, count, depth, reason, type, kUnknown};
  latest::FireGCStart(facts);
  if (RuntimeWants(kGc)) runtime_->GCStart(count, depth, reason, type);
}

void Sink::GCEnd(std::uint32_t count, std::uint32_t depth) noexcept {
  const struct : Facts {
    std::uint32_t Count, Depth;
  } facts{{}, count, depth};
  latest::FireGCEnd(facts);
  if (RuntimeWants(kGc)) runtime_->GCEnd(count, depth);
}

void Sink::GCGenerationRange(std::uint8_t generation, const void* range_start,
                             std::uint64_t range_used_length, std::uint64_t range_reserved_length) noexcept {
  const struct : Facts {
    std::uint8_t Generation;
    const void* RangeStart;
    std::uint64_t RangeUsedLength, RangeReservedLength;
  } facts{{}, generation, range_start, range_used_length, range_reserved_length};
  latest::FireGCGenerationRange(facts);
  if (RuntimeWants(kRanges))
    runtime_->GCGenerationRange(generation, range_start, range_used_length, range_reserved_length);
}

void Sink::GCHeapStats(std::uint64_t generation_size0, std::uint64_t total_promoted_size0,
                       std::uint64_t generation_size1, std::uint64_t total_promoted_size1,
                       std::uint64_t generation_size2, std::uint64_t total_promoted_size2,
                       std::uint64_t generation_size3, std::uint64_t total_promoted_size3,
                       std::uint64_t generation_size4, std::uint64_t total_promoted_size4,
                       std::uint64_t finalization_promoted_size, std::uint64_t finalization_promoted_count,
                       std::uint32_t pinned_object_count, std::uint32_t sink_block_count,
                       std::uint32_t gc_handle_count) noexcept {
  const struct : Facts {
    std::uint64_t GenerationSize0, TotalPromotedSize0, GenerationSize1, TotalPromotedSize1, GenerationSize2,
        TotalPromotedSize2, GenerationSize3, TotalPromotedSize3, GenerationSize4, TotalPromotedSize4,
        FinalizationPromotedSize, FinalizationPromotedCount;
    std::uint32_t PinnedObjectCount, SinkBlockCount, GCHandleCount;
  } facts{{},
          generation_size0,
          total_promoted_size0,
          generation_size1,
          total_promoted_size1,
          generation_size2,
          total_promoted_size2,
          generation_size3,
          total_promoted_size3,
          generation_size4,
          total_promoted_size4,
          finalization_promoted_size,
          finalization_promoted_count,
          pinned_object_count,
          sink_block_count,
          gc_handle_count};
  latest::FireGCHeapStats(facts);
  if (RuntimeWants(kGc))
    runtime_->GCHeapStats(generation_size0, total_promoted_size0, generation_size1, total_promoted_size1,
                          generation_size2, total_promoted_size2, generation_size3, total_promoted_size3,
                          generation_size4, total_promoted_size4, finalization_promoted_size,
                          finalization_promoted_count, pinned_object_count, sink_block_count,
                          gc_handle_count);
}

void Sink::GCCreateSegment(std::uint64_t address, std::uint64_t size, pub::GCSegmentTypeMap type) noexcept {
  const struct : Facts {
    std::uint64_t Address, Size;
    pub::GCSegmentTypeMap Type;
  } facts{{}, address, size, type};
  latest::FireGCCreateSegment(facts);
  if (RuntimeWants(kGc)) runtime_->GCCreateSegment(address, size, type);
}

void Sink::GCFreeSegment(std::uint64_t address) noexcept {
  const struct : Facts {
    std::uint64_t Address;
  } facts{{}, address};
  latest::FireGCFreeSegment(facts);
  if (RuntimeWants(kGc)) runtime_->GCFreeSegment(address);
}

void Sink::GCCreateConcurrentThread() noexcept {
  latest::FireGCCreateConcurrentThread(Facts());
  if (RuntimeWants(kGc)) runtime_->GCCreateConcurrentThread();
}

void Sink::GCTerminateConcurrentThread() noexcept {
  latest::FireGCTerminateConcurrentThread(Facts());
  if (RuntimeWants(kGc)) runtime_->GCTerminateConcurrentThread();
}

void Sink::GCTriggered(pub::GCReasonMap reason) noexcept {
  const struct : Facts {
    pub::GCReasonMap Reason;
  } facts{{}, reason};
  latest::FireGCTriggered(facts);
  if (RuntimeWants(kGc)) runtime_->GCTriggered(reason);
}

void Sink::GCMarkWithType(std::uint32_t heap_num, pub::GCRootKindMap type, std::uint64_t bytes) noexcept {
  const struct : Facts {
    std::uint32_t HeapNum;
    pub::GCRootKindMap Type;
    std::uint64_t Bytes;
  } facts{{}, heap_num, type, bytes};
  latest::FireGCMarkWithType(facts);
  if (RuntimeWants(kGc)) runtime_->GCMarkWithType(heap_num, type, bytes);
}

void Sink::GCJoin(std::uint32_t heap, pub::GCJoinTimeMap join_time, pub::GCJoinTypeMap join_type,
                  std::uint32_t join_id) noexcept {
  const struct : Facts {
    std::uint32_t Heap;
    pub::GCJoinTimeMap JoinTime;
    pub::GCJoinTypeMap JoinType;
    std::uint32_t JoinID;
  } facts{{}, heap, join_time, join_type, join_id};
  latest::FireGCJoin(facts);
  if (RuntimeWants(kGcVerbose)) runtime_->GCJoin(heap, join_time, join_type, join_id);
}

void Sink::GCGlobalHeapHistory(std::uint64_t final_youngest_desired, std::int32_t num_heaps,
                               std::uint32_t condemned_generation, std::uint32_t gen0_reduction_count,
                               pub::GCReasonMap reason, pub::GCGlobalMechanismsMap global_mechanisms,
                               pub::GCPauseModeMap pause_mode, std::uint32_t memory_pressure,
                               pub::GCCondemnGenerationsMap condemn_reasons0,
                               pub::GCCondemnConditionsMap condemn_reasons1, std::uint32_t count,
                               std::uint32_t value_size, const void* values) noexcept {
  const struct : Facts {
    std::uint64_t FinalYoungestDesired;
    std::int32_t NumHeaps;
    std::uint32_t CondemnedGeneration, Gen0ReductionCount;
    pub::GCReasonMap Reason;
    pub::GCGlobalMechanismsMap GlobalMechanisms;
    pub::GCPauseModeMap PauseMode;
    std::uint32_t MemoryPressure;
    pub::GCCondemnGenerationsMap CondemnReasons0;
    pub::GCCondemnConditionsMap CondemnReasons1;
    std::span<const pub::GCGlobalHeapHistoryValues> Values;
  } facts{{},
          final_youngest_desired,
          num_heaps,
          condemned_generation,
          gen0_reduction_count,
          reason,
          global_mechanisms,
          pause_mode,
          memory_pressure,
          condemn_reasons0,
          condemn_reasons1,
          ArrayOf<pub::GCGlobalHeapHistoryValues>(values, count)};
  latest::FireGCGlobalHeapHistory(facts);
  if (RuntimeWants(kGc))
    runtime_->GCGlobalHeapHistory(final_youngest_desired, num_heaps, condemned_generation,
                                  gen0_reduction_count, reason, global_mechanisms, pause_mode,
                                  memory_pressure, condemn_reasons0, condemn_reasons1, count, value_size,
                                  values);
}

// The GC keeps this slot and never calls it.
void Sink::SupersededAllocationTick(std::uint32_t amount, std::uint32_t kind) noexcept {
  if (RuntimeWants(kGcVerbose)) runtime_->SupersededAllocationTick(amount, kind);
}

void Sink::GCAllocationTick(std::uint64_t amount, pub::GCAllocationKindMap allocation_kind,
                            std::uint32_t heap_index, const void* address,
                            std::uint64_t object_size) noexcept {
  // The older field wraps, as in the runtime's event. The object has no type yet.
  const struct : Facts {
    std::uint32_t AllocationAmount;
    std::uint64_t AllocationAmount64;
    pub::GCAllocationKindMap AllocationKind;
    std::uint32_t HeapIndex;
    const void* Address;
    std::uint64_t ObjectSize;
    const void* TypeID;
    Text TypeName;
  } facts{{},          static_cast<std::uint32_t>(amount),
          amount,      allocation_kind,
          heap_index,  address,
          object_size, nullptr,
          nullptr};
  latest::FireGCAllocationTick(facts);
  if (RuntimeWants(kGcVerbose))
    runtime_->GCAllocationTick(amount, allocation_kind, heap_index, address, object_size);
}

void Sink::PinObjectAtGCTime(const void* object, const void* handle) noexcept {
  const struct : Facts {
    const void *ObjectID, *HandleID;
    std::uint64_t ObjectSize;
    Text TypeName;
  } facts{{}, object, handle, SizeOf(object), nullptr};
  latest::FirePinObjectAtGCTime(facts);
  if (RuntimeWants(kGcVerbose)) runtime_->PinObjectAtGCTime(object, handle);
}

void Sink::PinPlugAtGCTime(const void* plug_start, const void* plug_end,
                           const void* gap_before_size) noexcept {
  const struct : Facts {
    const void *PlugStart, *PlugEnd, *GapBeforeSize;
  } facts{{}, plug_start, plug_end, gap_before_size};
  prv::latest::FirePinPlugAtGCTime(facts);
  if (RuntimeWants(kPrivateVerbose)) runtime_->PinPlugAtGCTime(plug_start, plug_end, gap_before_size);
}

void Sink::GCPerHeapHistory(
    const void* free_list_allocated, const void* free_list_rejected, const void* end_of_seg_allocated,
    const void* condemned_allocated, const void* pinned_allocated, const void* pinned_allocated_advance,
    std::uint32_t running_free_list_efficiency, pub::GCCondemnGenerationsMap condemn_reasons0,
    pub::GCCondemnConditionsMap condemn_reasons1, pub::GCCompactMechanismsMap compact_mechanisms,
    pub::GCExpandMechanismsMap expand_mechanisms, std::uint32_t heap_index, const void* extra_gen0_commit,
    std::uint32_t count, std::uint32_t value_size, const void* values) noexcept {
  const struct : Facts {
    const void *FreeListAllocated, *FreeListRejected, *EndOfSegAllocated, *CondemnedAllocated,
        *PinnedAllocated, *PinnedAllocatedAdvance;
    std::uint32_t RunningFreeListEfficiency;
    pub::GCCondemnGenerationsMap CondemnReasons0;
    pub::GCCondemnConditionsMap CondemnReasons1;
    pub::GCCompactMechanismsMap CompactMechanisms;
    pub::GCExpandMechanismsMap ExpandMechanisms;
    std::uint32_t HeapIndex;
    const void* ExtraGen0Commit;
    std::span<const pub::GCPerHeapHistoryValues> Values;
  } facts{{},
          free_list_allocated,
          free_list_rejected,
          end_of_seg_allocated,
          condemned_allocated,
          pinned_allocated,
          pinned_allocated_advance,
          running_free_list_efficiency,
          condemn_reasons0,
          condemn_reasons1,
          compact_mechanisms,
          expand_mechanisms,
          heap_index,
          extra_gen0_commit,
          ArrayOf<pub::GCPerHeapHistoryValues>(values, count)};
  latest::FireGCPerHeapHistory(facts);
  if (RuntimeWants(kGc))
    runtime_->GCPerHeapHistory(
        free_list_allocated, free_list_rejected, end_of_seg_allocated, condemned_allocated, pinned_allocated,
        pinned_allocated_advance, running_free_list_efficiency, condemn_reasons0, condemn_reasons1,
        compact_mechanisms, expand_mechanisms, heap_index, extra_gen0_commit, count, value_size, values);
}

void Sink::GCLOHCompact(std::uint16_t count, std::uint32_t value_size, const void* values) noexcept {
  const struct : Facts {
    std::span<const pub::GCLOHCompactValues> Values;
  } facts{{}, ArrayOf<pub::GCLOHCompactValues>(values, count)};
  latest::FireGCLOHCompact(facts);
  if (RuntimeWants(kGc)) runtime_->GCLOHCompact(count, value_size, values);
}

void Sink::GCFitBucketInfo(std::uint16_t bucket_kind, std::uint64_t total_size, std::uint16_t count,
                           std::uint32_t value_size, const void* values) noexcept {
  const struct : Facts {
    pub::GCBucketKindMap BucketKind;
    std::uint64_t TotalSize;
    std::span<const pub::GCFitBucketInfoValues> Values;
  } facts{
      {}, pub::GCBucketKindMap{bucket_kind}, total_size, ArrayOf<pub::GCFitBucketInfoValues>(values, count)};
  latest::FireGCFitBucketInfo(facts);
  if (RuntimeWants(kGcVerbose)) runtime_->GCFitBucketInfo(bucket_kind, total_size, count, value_size, values);
}

void Sink::BGCBegin() noexcept {
  prv::latest::FireBGCBegin(Facts());
  if (RuntimeWants(kPrivate)) runtime_->BGCBegin();
}

void Sink::BGC1stNonConEnd() noexcept {
  prv::latest::FireBGC1stNonConEnd(Facts());
  if (RuntimeWants(kPrivate)) runtime_->BGC1stNonConEnd();
}

void Sink::BGC1stConEnd() noexcept {
  prv::latest::FireBGC1stConEnd(Facts());
  if (RuntimeWants(kPrivate)) runtime_->BGC1stConEnd();
}

void Sink::BGC1stSweepEnd(std::uint32_t gen_number) noexcept {
  const struct : Facts {
    std::uint32_t GenNumber;
  } facts{{}, gen_number};
  prv::latest::FireBGC1stSweepEnd(facts);
  if (RuntimeWants(kPrivate)) runtime_->BGC1stSweepEnd(gen_number);
}

void Sink::BGC2ndNonConBegin() noexcept {
  prv::latest::FireBGC2ndNonConBegin(Facts());
  if (RuntimeWants(kPrivate)) runtime_->BGC2ndNonConBegin();
}

void Sink::BGC2ndNonConEnd() noexcept {
  prv::latest::FireBGC2ndNonConEnd(Facts());
  if (RuntimeWants(kPrivate)) runtime_->BGC2ndNonConEnd();
}

void Sink::BGC2ndConBegin() noexcept {
  prv::latest::FireBGC2ndConBegin(Facts());
  if (RuntimeWants(kPrivate)) runtime_->BGC2ndConBegin();
}

void Sink::BGC2ndConEnd() noexcept {
  prv::latest::FireBGC2ndConEnd(Facts());
  if (RuntimeWants(kPrivate)) runtime_->BGC2ndConEnd();
}

void Sink::BGCDrainMark(std::uint64_t objects) noexcept {
  const struct : Facts {
    std::uint64_t Objects;
  } facts{{}, objects};
  prv::latest::FireBGCDrainMark(facts);
  if (RuntimeWants(kPrivate)) runtime_->BGCDrainMark(objects);
}

void Sink::BGCRevisit(std::uint64_t pages, std::uint64_t objects, std::uint32_t is_large) noexcept {
  const struct : Facts {
    std::uint64_t Pages, Objects;
    std::uint32_t IsLarge;
  } facts{{}, pages, objects, is_large};
  prv::latest::FireBGCRevisit(facts);
  if (RuntimeWants(kPrivate)) runtime_->BGCRevisit(pages, objects, is_large);
}

void Sink::BGCOverflow(std::uint64_t min, std::uint64_t max, std::uint64_t objects, std::uint32_t is_large,
                       std::uint32_t gen_number) noexcept {
  const struct : Facts {
    std::uint64_t Min, Max, Objects;
    std::uint32_t IsLarge, GenNumber;
  } facts{{}, min, max, objects, is_large, gen_number};
  prv::latest::FireBGCOverflow(facts);
  if (RuntimeWants(kPrivate)) runtime_->BGCOverflow(min, max, objects, is_large, gen_number);
}

void Sink::BGCAllocWaitBegin(prv::BGCAllocWaitReasonMap reason) noexcept {
  const struct : Facts {
    prv::BGCAllocWaitReasonMap Reason;
  } facts{{}, reason};
  prv::latest::FireBGCAllocWaitBegin(facts);
  if (RuntimeWants(kPrivate)) runtime_->BGCAllocWaitBegin(reason);
}

void Sink::BGCAllocWaitEnd(prv::BGCAllocWaitReasonMap reason) noexcept {
  const struct : Facts {
    prv::BGCAllocWaitReasonMap Reason;
  } facts{{}, reason};
  prv::latest::FireBGCAllocWaitEnd(facts);
  if (RuntimeWants(kPrivate)) runtime_->BGCAllocWaitEnd(reason);
}

void Sink::GCFullNotify(std::uint32_t gen_number, std::uint32_t is_alloc) noexcept {
  const struct : Facts {
    std::uint32_t GenNumber, IsAlloc;
  } facts{{}, gen_number, is_alloc};
  prv::latest::FireGCFullNotify(facts);
  if (RuntimeWants(kPrivate)) runtime_->GCFullNotify(gen_number, is_alloc);
}

void Sink::SetGCHandle(const void* handle_id, const void* object_id, pub::GCHandleKindMap kind,
                       std::uint32_t generation) noexcept {
  const struct : Facts {
    const void *HandleID, *ObjectID;
    pub::GCHandleKindMap Kind;
    std::uint32_t Generation;
    std::uint64_t AppDomainID;
  } facts{{}, handle_id, object_id, kind, generation, kUnknown};
  latest::FireSetGCHandle(facts);
  if (RuntimeWants(kHandles)) runtime_->SetGCHandle(handle_id, object_id, kind, generation);
}

void Sink::PrvSetGCHandle(const void* handle_id, const void* object_id, prv::GCHandleKindMap kind,
                          std::uint32_t generation) noexcept {
  const struct : Facts {
    const void *HandleID, *ObjectID;
    prv::GCHandleKindMap Kind;
    std::uint32_t Generation;
    std::uint64_t AppDomainID;
  } facts{{}, handle_id, object_id, kind, generation, kUnknown};
  prv::latest::FirePrvSetGCHandle(facts);
  if (RuntimeWants(kPrivateHandles)) runtime_->PrvSetGCHandle(handle_id, object_id, kind, generation);
}

void Sink::DestroyGCHandle(const void* handle_id) noexcept {
  const struct : Facts {
    const void* HandleID;
  } facts{{}, handle_id};
  latest::FireDestroyGCHandle(facts);
  if (RuntimeWants(kHandles)) runtime_->DestroyGCHandle(handle_id);
}

void Sink::PrvDestroyGCHandle(const void* handle_id) noexcept {
  const struct : Facts {
    const void* HandleID;
  } facts{{}, handle_id};
  prv::latest::FirePrvDestroyGCHandle(facts);
  if (RuntimeWants(kPrivateHandles)) runtime_->PrvDestroyGCHandle(handle_id);
}

void ReportSuspendBegin(std::uint32_t reason, std::uint32_t collections) noexcept {
  const struct : Facts {
    pub::GCSuspendEEReasonMap Reason;
    std::uint32_t Count;
  } facts{{}, pub::GCSuspendEEReasonMap{reason}, collections};
  latest::FireGCSuspendEEBegin(facts);
}

void ReportSuspendEnd() noexcept { latest::FireGCSuspendEEEnd(Facts()); }
void ReportRestartBegin() noexcept { latest::FireGCRestartEEBegin(Facts()); }
void ReportRestartEnd() noexcept { latest::FireGCRestartEEEnd(Facts()); }

}  // namespace gcevents::clr
