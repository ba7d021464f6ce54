// Where the GC's events become ours.
#pragma once

#include <gc_events/events.h>

#include <cstddef>
#include <cstdint>

namespace gcevents::clr {

namespace pub = gc_events::DotNETRuntime;
namespace prv = gc_events::DotNETRuntimePrivate;

// Has the virtual table of .NET's IGCToCLREventSink, so the order and the parameters of these methods are
// fixed, and there is no virtual destructor. Each fires our event, then calls the runtime's sink if the GC
// would have done so without the bridge.
class Sink {
 public:
  void ForwardTo(Sink* runtime) { runtime_ = runtime; }

  virtual void GCDynamicEvent(const char* name, const std::byte* data, std::uint32_t size) noexcept;
  virtual void GCStart(std::uint32_t count, std::uint32_t depth, pub::GCReasonMap reason,
                       pub::GCTypeMap type) noexcept;
  virtual void GCEnd(std::uint32_t count, std::uint32_t depth) noexcept;
  virtual void GCGenerationRange(std::uint8_t generation, const void* range_start,
                                 std::uint64_t range_used_length,
                                 std::uint64_t range_reserved_length) noexcept;
  virtual void GCHeapStats(std::uint64_t generation_size0, std::uint64_t total_promoted_size0,
                           std::uint64_t generation_size1, std::uint64_t total_promoted_size1,
                           std::uint64_t generation_size2, std::uint64_t total_promoted_size2,
                           std::uint64_t generation_size3, std::uint64_t total_promoted_size3,
                           std::uint64_t generation_size4, std::uint64_t total_promoted_size4,
                           std::uint64_t finalization_promoted_size,
                           std::uint64_t finalization_promoted_count, std::uint32_t pinned_object_count,
                           std::uint32_t sink_block_count, std::uint32_t gc_handle_count) noexcept;
  virtual void GCCreateSegment(std::uint64_t address, std::uint64_t size,
                               pub::GCSegmentTypeMap type) noexcept;
  virtual void GCFreeSegment(std::uint64_t address) noexcept;
  virtual void GCCreateConcurrentThread() noexcept;
  virtual void GCTerminateConcurrentThread() noexcept;
  virtual void GCTriggered(pub::GCReasonMap reason) noexcept;
  virtual void GCMarkWithType(std::uint32_t heap_num, pub::GCRootKindMap type, std::uint64_t bytes) noexcept;
  virtual void GCJoin(std::uint32_t heap, pub::GCJoinTimeMap join_time, pub::GCJoinTypeMap join_type,
                      std::uint32_t join_id) noexcept;
  virtual void GCGlobalHeapHistory(std::uint64_t final_youngest_desired, std::int32_t num_heaps,
                                   std::uint32_t condemned_generation, std::uint32_t gen0_reduction_count,
                                   pub::GCReasonMap reason, pub::GCGlobalMechanismsMap global_mechanisms,
                                   pub::GCPauseModeMap pause_mode, std::uint32_t memory_pressure,
                                   pub::GCCondemnGenerationsMap condemn_reasons0,
                                   pub::GCCondemnConditionsMap condemn_reasons1, std::uint32_t count,
                                   std::uint32_t value_size, const void* values) noexcept;
  virtual void SupersededAllocationTick(std::uint32_t amount, std::uint32_t kind) noexcept;
  virtual void GCAllocationTick(std::uint64_t amount, pub::GCAllocationKindMap allocation_kind,
                                std::uint32_t heap_index, const void* address,
                                std::uint64_t object_size) noexcept;
  virtual void PinObjectAtGCTime(const void* object, const void* handle) noexcept;
  virtual void PinPlugAtGCTime(const void* plug_start, const void* plug_end,
                               const void* gap_before_size) noexcept;
  virtual void GCPerHeapHistory(
      const void* free_list_allocated, const void* free_list_rejected, const void* end_of_seg_allocated,
      const void* condemned_allocated, const void* pinned_allocated, const void* pinned_allocated_advance,
      std::uint32_t running_free_list_efficiency, pub::GCCondemnGenerationsMap condemn_reasons0,
      pub::GCCondemnConditionsMap condemn_reasons1, pub::GCCompactMechanismsMap compact_mechanisms,
      pub::GCExpandMechanismsMap expand_mechanisms, std::uint32_t heap_index, const void* extra_gen0_commit,
      std::uint32_t count, std::uint32_t value_size, const void* values) noexcept;
  virtual void GCLOHCompact(std::uint16_t count, std::uint32_t value_size, const void* values) noexcept;
  virtual void GCFitBucketInfo(std::uint16_t bucket_kind, std::uint64_t total_size, std::uint16_t count,
                               std::uint32_t value_size, const void* values) noexcept;
  virtual void BGCBegin() noexcept;
  virtual void BGC1stNonConEnd() noexcept;
  virtual void BGC1stConEnd() noexcept;
  virtual void BGC1stSweepEnd(std::uint32_t gen_number) noexcept;
  virtual void BGC2ndNonConBegin() noexcept;
  virtual void BGC2ndNonConEnd() noexcept;
  virtual void BGC2ndConBegin() noexcept;
  virtual void BGC2ndConEnd() noexcept;
  virtual void BGCDrainMark(std::uint64_t objects) noexcept;
  virtual void BGCRevisit(std::uint64_t pages, std::uint64_t objects, std::uint32_t is_large) noexcept;
  virtual void BGCOverflow(std::uint64_t min, std::uint64_t max, std::uint64_t objects,
                           std::uint32_t is_large, std::uint32_t gen_number) noexcept;
  virtual void BGCAllocWaitBegin(prv::BGCAllocWaitReasonMap reason) noexcept;
  virtual void BGCAllocWaitEnd(prv::BGCAllocWaitReasonMap reason) noexcept;
  virtual void GCFullNotify(std::uint32_t gen_number, std::uint32_t is_alloc) noexcept;
  virtual void SetGCHandle(const void* handle_id, const void* object_id, pub::GCHandleKindMap kind,
                           std::uint32_t generation) noexcept;
  virtual void PrvSetGCHandle(const void* handle_id, const void* object_id, prv::GCHandleKindMap kind,
                              std::uint32_t generation) noexcept;
  virtual void DestroyGCHandle(const void* handle_id) noexcept;
  virtual void PrvDestroyGCHandle(const void* handle_id) noexcept;

 private:
  Sink* runtime_ = nullptr;  // Really of the runtime's class: only its virtual methods may be used.
};

// The runtime fires its own versions of these, so they never pass through a sink.
void ReportSuspendBegin(std::uint32_t reason, std::uint32_t collections) noexcept;
void ReportSuspendEnd() noexcept;
void ReportRestartBegin() noexcept;
void ReportRestartEnd() noexcept;

}  // namespace gcevents::clr
