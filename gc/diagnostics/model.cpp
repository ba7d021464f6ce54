// Decodes the events that the timeline needs. Each Bind function resolves one event version's fields, and
// returns what handles its events. An event that lacks a field which cannot be done without is passed over.
#include <gc_events/events.h>
#include <gcevents/gc/model.h>

#include <string>

#include "gc/diagnostics/timeline.h"

namespace gcevents::gc {
namespace {

using Handler = std::function<void(Timeline&, const EventView&)>;
using Number = std::optional<std::uint64_t>;

// Bounds the heap histories and marks of a GC whose end is missing from the stream.
constexpr std::size_t kMaxDetails = 16'384;
// Keeps the differences and sums of any timestamps within range.
constexpr Nanoseconds kTimeLimit{std::int64_t{1} << 61};

template <class Enum>
bool Is(Number number, Enum enumerator) {
  return number == static_cast<std::uint64_t>(enumerator);
}

std::optional<std::int64_t> AsSize(Number number) {
  return number ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
}

// Copies named fields into members of a struct, which are either all optional or all required.
template <class Struct, class Member>
class Copier {
 public:
  Copier(std::span<const Field> fields, std::size_t pointer_size,
         std::initializer_list<std::pair<std::string_view, Member Struct::*>> names) {
    for (const auto& [name, member] : names)
      bound_.emplace_back(BoundField(fields, name, pointer_size), member);
  }

  // False if a required member has no value.
  bool Copy(Bytes payload, Struct& to) const {
    for (const auto& [field, member] : bound_) {
      const Number number = field.Number(payload);
      if constexpr (std::is_same_v<Member, Number>) {
        to.*member = number;
      } else {
        if (!number) return false;
        to.*member = *number;
      }
    }
    return true;
  }

 private:
  std::vector<std::pair<BoundField, Member Struct::*>> bound_;
};

Handler BindSuspendBegin(const EventView& first) {
  return [reason_field = BoundField(first, "Reason")](Timeline& timeline, const EventView& event) {
    const Number reason = reason_field.Number(event.payload);
    const bool is_for_background_gc = Is(reason, gc_events::GCSuspendEEReasonMap::SuspendForGCPrep);
    if (is_for_background_gc || Is(reason, gc_events::GCSuspendEEReasonMap::SuspendForGC)) {
      timeline.SuspendBegin(event.time, event.thread, is_for_background_gc);
    }
  };
}

Handler BindSuspendEnd(const EventView& /*first*/) {
  return [](Timeline& timeline, const EventView& event) { timeline.SuspendEnd(event.time, event.thread); };
}

Handler BindRestartEnd(const EventView& /*first*/) {
  return [](Timeline& timeline, const EventView& event) { timeline.RestartEnd(event.time, event.thread); };
}

Handler BindStart(const EventView& first) {
  struct Start {
    std::uint64_t count, depth, reason, type;
  };
  const Copier<Start, std::uint64_t> copier(first.info->fields, first.pointer_size,
                                            {{"Count", &Start::count},
                                             {"Depth", &Start::depth},
                                             {"Reason", &Start::reason},
                                             {"Type", &Start::type}});
  return [copier](Timeline& timeline, const EventView& event) {
    Start start{};
    if (!copier.Copy(event.payload, start)) return;
    GcRecord gc;
    gc.number = static_cast<std::uint32_t>(start.count);
    gc.generation = static_cast<std::uint32_t>(start.depth);
    gc.reason = static_cast<std::uint32_t>(start.reason);
    if (Is(start.type, gc_events::GCTypeMap::BackgroundGC)) gc.kind = GcKind::kBackground;
    if (Is(start.type, gc_events::GCTypeMap::ForegroundGC)) gc.kind = GcKind::kForeground;
    gc.is_induced = Is(start.reason, gc_events::GCReasonMap::Induced) ||
                    Is(start.reason, gc_events::GCReasonMap::InducedNoForce);
    gc.start = event.time;
    timeline.Start(std::move(gc));
  };
}

Handler BindEnd(const EventView& first) {
  return [count = BoundField(first, "Count")](Timeline& timeline, const EventView& event) {
    if (const Number number = count.Number(event.payload)) {
      timeline.End(event.time, static_cast<std::uint32_t>(*number));
    }
  };
}

Handler BindHeapStats(const EventView& first) {
  std::array<BoundField, kGcGenerations> size_fields, promoted_fields;
  for (std::size_t generation = 0; generation < kGcGenerations; ++generation) {
    size_fields[generation] = BoundField(first, "GenerationSize" + std::to_string(generation));
    promoted_fields[generation] = BoundField(first, "TotalPromotedSize" + std::to_string(generation));
  }
  const Copier<GcRecord, Number> copier(
      first.info->fields, first.pointer_size,
      {{"FinalizationPromotedSize", &GcRecord::finalization_promoted_bytes},
       {"FinalizationPromotedCount", &GcRecord::finalization_promoted_count},
       {"PinnedObjectCount", &GcRecord::pinned_object_count},
       {"SinkBlockCount", &GcRecord::sync_block_count},
       {"GCHandleCount", &GcRecord::handle_count}});
  return [=](Timeline& timeline, const EventView& event) {
    const auto read = [&](const std::array<BoundField, kGcGenerations>& fields) {
      PerGeneration sizes;
      for (std::size_t i = 0; i < kGcGenerations; ++i) sizes[i] = AsSize(fields[i].Number(event.payload));
      return sizes;
    };
    if (GcRecord* const gc = timeline.awaiting_heap_stats()) {
      gc->promoted = read(promoted_fields);
      copier.Copy(event.payload, *gc);
    }
    timeline.HeapStats(event.time, read(size_fields));
  };
}

Handler BindAllocationTick(const EventView& first) {
  const BoundField wide_amount(first, "AllocationAmount64");
  return [kind_field = BoundField(first, "AllocationKind"),
          amount = wide_amount ? wide_amount : BoundField(first, "AllocationAmount")](
             Timeline& timeline, const EventView& event) {
    const Number kind = kind_field.Number(event.payload);
    const std::optional<std::int64_t> bytes = AsSize(amount.Number(event.payload));
    if (!bytes) return;
    if (Is(kind, gc_events::GCAllocationKindMap::Small)) timeline.Allocate(kSoh, *bytes);
    if (Is(kind, gc_events::GCAllocationKindMap::Large)) timeline.Allocate(kLoh, *bytes);
    if (Is(kind, gc_events::GCAllocationKindMap::Pinned)) timeline.Allocate(kPoh, *bytes);
  };
}

Handler BindNonGcHeapStats(const EventView& first) {
  return [size = BoundField(first, "Size")](Timeline& timeline, const EventView& event) {
    timeline.heap().non_gc_size = AsSize(size.Number(event.payload));
  };
}

Handler BindMark(const EventView& first) {
  const Copier<Mark, std::uint64_t> copier(
      first.info->fields, first.pointer_size,
      {{"HeapNum", &Mark::heap}, {"Type", &Mark::root_kind}, {"Bytes", &Mark::bytes}});
  return [copier](Timeline& timeline, const EventView& event) {
    GcRecord* const gc = timeline.current();
    Mark mark{};
    if (gc == nullptr || gc->marks.size() == kMaxDetails || !copier.Copy(event.payload, mark)) return;
    const auto previous = std::find_if(gc->marks.rbegin(), gc->marks.rend(),
                                       [&](const Mark& other) { return other.heap == mark.heap; });
    mark.end = event.time;
    mark.duration = event.time - (previous != gc->marks.rend() ? previous->end : gc->start);
    gc->marks.push_back(mark);
  };
}

Handler BindPerHeapHistory(const EventView& first) {
  const BoundField values(first, "Values");
  if (!values) return nullptr;
  const Copier<HeapHistory, std::uint64_t> heap_copier(
      first.info->fields, first.pointer_size,
      {{"HeapIndex", &HeapHistory::heap},
       {"FreeListAllocated", &HeapHistory::free_list_allocated},
       {"FreeListRejected", &HeapHistory::free_list_rejected},
       {"EndOfSegAllocated", &HeapHistory::end_of_segment_allocated},
       {"CondemnedAllocated", &HeapHistory::condemned_allocated},
       {"PinnedAllocated", &HeapHistory::pinned_allocated},
       {"PinnedAllocatedAdvance", &HeapHistory::pinned_allocated_advance},
       {"RunningFreeListEfficiency", &HeapHistory::free_list_efficiency},
       {"CondemnReasons0", &HeapHistory::condemn_reasons0},
       {"CondemnReasons1", &HeapHistory::condemn_reasons1},
       {"CompactMechanisms", &HeapHistory::compact_mechanisms},
       {"ExpandMechanisms", &HeapHistory::expand_mechanisms},
       {"ExtraGen0Commit", &HeapHistory::extra_gen0_commit}});
  const Copier<GenerationFigures, std::uint64_t> generation_copier(
      values.field().members(), first.pointer_size,
      {{"SizeBefore", &GenerationFigures::size_before},
       {"FreeListBefore", &GenerationFigures::free_list_before},
       {"FreeObjBefore", &GenerationFigures::free_objects_before},
       {"SizeAfter", &GenerationFigures::size_after},
       {"FreeListAfter", &GenerationFigures::free_list_after},
       {"FreeObjAfter", &GenerationFigures::free_objects_after},
       {"In", &GenerationFigures::in},
       {"PinnedSurv", &GenerationFigures::pinned_survived},
       {"NonePinnedSurv", &GenerationFigures::unpinned_survived},
       {"NewAllocation", &GenerationFigures::budget}});
  return [=](Timeline& timeline, const EventView& event) {
    GcRecord* const gc = timeline.current();
    HeapHistory heap{};
    if (gc == nullptr || gc->heaps.size() == kMaxDetails || !heap_copier.Copy(event.payload, heap)) return;
    const bool is_whole = values.ForEach(event.payload, [&](Bytes generation) {
      if (heap.generation_count == kGcGenerations) return;
      if (generation_copier.Copy(generation, heap.generations[heap.generation_count]))
        ++heap.generation_count;
    });
    if (is_whole && heap.generation_count > kLarge) gc->heaps.push_back(heap);
  };
}

Handler BindGlobalHistory(const EventView& first) {
  const Copier<GlobalHistory, Number> copier(
      first.info->fields, first.pointer_size,
      {{"FinalYoungestDesired", &GlobalHistory::final_youngest_desired},
       {"NumHeaps", &GlobalHistory::heap_count},
       {"CondemnedGeneration", &GlobalHistory::condemned_generation},
       {"Gen0ReductionCount", &GlobalHistory::gen0_reduction_count},
       {"Reason", &GlobalHistory::reason},
       {"GlobalMechanisms", &GlobalHistory::mechanisms},
       {"PauseMode", &GlobalHistory::pause_mode},
       {"MemoryPressure", &GlobalHistory::memory_pressure},
       {"CondemnReasons0", &GlobalHistory::condemn_reasons0},
       {"CondemnReasons1", &GlobalHistory::condemn_reasons1}});
  return [copier, times = BoundField(first, "Values")](Timeline& timeline, const EventView& event) {
    GcRecord* const gc = timeline.current();
    if (gc == nullptr) return;
    GlobalHistory& history = gc->global.emplace();
    copier.Copy(event.payload, history);
    times.ForEach(event.payload, [&](Bytes time) {
      history.phase_microseconds.push_back(static_cast<std::uint32_t>(ReadUnsigned(time)));
    });
  };
}

struct Family {
  std::string_view name;
  Handler (*bind)(const EventView& first);
  bool is_essential;
};

constexpr std::array kFamilies = {
    Family{"GCSuspendEEBegin", BindSuspendBegin, true},
    Family{"GCSuspendEEEnd", BindSuspendEnd, true},
    Family{"GCRestartEEEnd", BindRestartEnd, true},
    Family{"GCStart", BindStart, true},
    Family{"GCEnd", BindEnd, true},
    Family{"GCHeapStats", BindHeapStats, true},
    Family{"GCAllocationTick", BindAllocationTick, true},
    Family{"NonGCHeapStats", BindNonGcHeapStats, true},
    Family{"GCMarkWithType", BindMark, false},
    Family{"GCPerHeapHistory", BindPerHeapHistory, false},
    Family{"GCGlobalHeapHistory", BindGlobalHistory, false},
};

const Family* FindFamily(const EventInfo& event) {
  const auto found = std::ranges::find(kFamilies, FamilyOf(event), &Family::name);
  return found != kFamilies.end() ? &*found : nullptr;
}

Handler Bind(const EventView& first) {
  const Family* const family = FindFamily(*first.info);
  return family != nullptr ? family->bind(first) : nullptr;
}

}  // namespace

class GcModel::Impl {
 public:
  Impl(Callback on_gc, Delivery delivery) : timeline(std::move(on_gc), delivery) {}

  Timeline timeline;
  BindingCache<Handler> handlers;
  Nanoseconds latest = -kTimeLimit;
};

GcModel::GcModel(Callback on_gc, Delivery delivery)
    : impl_(std::make_unique<Impl>(std::move(on_gc), delivery)) {}

GcModel::~GcModel() = default;

bool GcModel::IsEssential(const EventInfo& event) {
  const Family* const family = FindFamily(event);
  return family != nullptr && family->is_essential;
}

void GcModel::Add(const EventView& event) {
  const Handler& handler = impl_->handlers.Find(event, Bind);
  if (!handler) return;
  EventView in_order = event;
  in_order.time = impl_->latest = std::clamp(event.time, impl_->latest, kTimeLimit);
  handler(impl_->timeline, in_order);
}

void GcModel::Finish() { impl_->timeline.Finish(); }

const HeapFigures& GcModel::heap() const { return impl_->timeline.heap(); }

Nanoseconds GcModel::PausedUntil(Nanoseconds now) const { return impl_->timeline.PausedUntil(now); }

std::optional<std::uint32_t> GcModel::current_gc() const {
  const GcRecord* const gc = impl_->timeline.current();
  return gc != nullptr ? std::optional(gc->number) : std::nullopt;
}

std::uint64_t GcModel::partial_gcs() const { return impl_->timeline.partial_gcs(); }

}  // namespace gcevents::gc
