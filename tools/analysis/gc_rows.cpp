#include "tools/analysis/gc_rows.h"

#include <algorithm>
#include <utility>

namespace gcevents::analysis {
namespace {

using std::int64_t;

std::string KindOf(const gc::GcRecord& gc) {
  if (gc.kind == gc::GcKind::kBackground) return "background";
  return gc.is_nested ? "nested" : "blocking";
}

// Only a condemned generation has one. The large and pinned heaps are condemned with gen2.
Value Survival(const gc::GcRecord& gc, std::size_t generation, const gc::GenerationFigures& history) {
  const bool was_condemned = generation <= gc.generation || gc.generation == gc::kGen2;
  if (!was_condemned || history.objects_before() == 0) return {};
  const auto survived = static_cast<double>(history.pinned_survived + history.unpinned_survived);
  return 100 * survived / static_cast<double>(history.objects_before());
}

}  // namespace

Row GcRow(const gc::GcRecord& gc, const GcWords& words) {
  const auto& before = gc.size_before;
  const auto& after = gc.size_after;
  return {
      {"number", "GC", Figure<int64_t>(gc.number)},
      {"pause_start_ns", "At s", Figure<Instant>(gc.pause_start)},
      {"generation", "Gen", Figure<int64_t>(gc.generation)},
      {"kind", "Kind", KindOf(gc)},
      {"reason", "Reason", words.Reason(gc.reason)},
      {"pause_ns", "Pause ms", Figure<Duration>(gc.pause)},
      {"suspension_ns", "Suspend ms", Figure<Duration>(gc.suspension)},
      {"final_pause_ns", nullptr, Figure<Duration>(gc.later_pause)},
      {"uncounted_pause_ns", nullptr, Figure<Duration>(gc.uncounted_pause)},
      {"start_ns", nullptr, Figure<Instant>(gc.start)},
      {"duration_ns", nullptr, Figure<Duration>(gc.duration)},
      {"before_bytes", "Before MB", Figure<Size>(gc::Total(before))},
      {"peak_bytes", nullptr, Figure<Size>(gc.size_peak)},
      {"after_bytes", "After MB", Figure<Size>(gc::Total(after))},
      {"promoted_bytes", "Promoted MB", Figure<Size>(gc::Total(gc.promoted))},
      {"allocated_bytes", "Allocated MB", Figure<Size>(gc::Total(gc.allocated))},
      {"allocated_bytes_per_second", nullptr, Figure<double>(gc.allocated_per_second)},
      {"gen0_before_bytes", nullptr, Figure<Size>(before[gc::kGen0])},
      {"gen1_before_bytes", nullptr, Figure<Size>(before[gc::kGen1])},
      {"gen2_before_bytes", nullptr, Figure<Size>(before[gc::kGen2])},
      {"loh_before_bytes", nullptr, Figure<Size>(before[gc::kLarge])},
      {"poh_before_bytes", nullptr, Figure<Size>(before[gc::kPinned])},
      {"gen0_after_bytes", nullptr, Figure<Size>(after[gc::kGen0])},
      {"gen1_after_bytes", nullptr, Figure<Size>(after[gc::kGen1])},
      {"gen2_after_bytes", nullptr, Figure<Size>(after[gc::kGen2])},
      {"loh_after_bytes", nullptr, Figure<Size>(after[gc::kLarge])},
      {"poh_after_bytes", nullptr, Figure<Size>(after[gc::kPinned])},
      {"gen0_promoted_bytes", nullptr, Figure<Size>(gc.promoted[gc::kGen0])},
      {"gen1_promoted_bytes", nullptr, Figure<Size>(gc.promoted[gc::kGen1])},
      {"gen2_promoted_bytes", nullptr, Figure<Size>(gc.promoted[gc::kGen2])},
      {"loh_promoted_bytes", nullptr, Figure<Size>(gc.promoted[gc::kLarge])},
      {"poh_promoted_bytes", nullptr, Figure<Size>(gc.promoted[gc::kPinned])},
      {"finalization_promoted_bytes", nullptr, Figure<Size>(gc.finalization_promoted_bytes)},
      {"finalization_promoted_objects", nullptr, Figure<int64_t>(gc.finalization_promoted_count)},
      {"pinned_objects", nullptr, Figure<int64_t>(gc.pinned_object_count)},
      {"sync_blocks", nullptr, Figure<int64_t>(gc.sync_block_count)},
      {"handles", nullptr, Figure<int64_t>(gc.handle_count)},
  };
}

Row HistoryRow(const gc::GcRecord& gc, const GcWords& words) {
  const Grounds grounds = Grounds::Of(gc);
  const gc::GlobalHistory& global = gc.global.value_or(gc::GlobalHistory());
  const bool has_heaps = !gc.heaps.empty();
  return {
      {"condemned_because", "Condemned because", words.WhyCondemned(grounds)},
      {"compacted_because", "Reasons to compact", has_heaps ? words.WhyCompacted(grounds) : Value()},
      {"expansion", "Expansion", has_heaps ? words.HowExpanded(grounds) : Value()},
      {"mechanisms", "Mechanisms", global.mechanisms ? words.Mechanisms(*global.mechanisms) : Value()},
      {"pause_mode", "Pause mode", global.pause_mode ? words.PauseMode(*global.pause_mode) : Value()},
      {"memory_load_percent", "Memory load, %", Figure<int64_t>(global.memory_pressure)},
      {"heap_count", "Heaps", Figure<int64_t>(global.heap_count)},
      {"gen0_budget_bytes", "Next gen0 budget of a heap", Figure<Size>(global.final_youngest_desired)},
      {"gen0_reduction_count", nullptr, Figure<int64_t>(global.gen0_reduction_count)},
  };
}

Row HeapRow(const gc::HeapHistory& heap, const GcWords& words) {
  const Grounds grounds = Grounds::Of(heap);
  return {
      {"heap", nullptr, Figure<int64_t>(heap.heap)},
      {"condemned_because", "Grounds to condemn", words.WhyCondemned(grounds)},
      {"compacted_because", "Reasons to compact", words.WhyCompacted(grounds)},
      {"expansion", "Expansion", words.HowExpanded(grounds)},
      {"free_list_allocated_bytes", "Promoted into the free list", Figure<Size>(heap.free_list_allocated)},
      {"free_list_rejected_bytes", "Free list too small to use", Figure<Size>(heap.free_list_rejected)},
      {"free_list_efficiency_percent", "Free list efficiency, %", Figure<int64_t>(heap.free_list_efficiency)},
      {"end_of_segment_allocated_bytes", "Promoted to a segment's end",
       Figure<Size>(heap.end_of_segment_allocated)},
      {"condemned_allocated_bytes", "Promoted within condemned space",
       Figure<Size>(heap.condemned_allocated)},
      {"pinned_allocated_bytes", "Promoted while pinned", Figure<Size>(heap.pinned_allocated)},
      {"pinned_allocated_advance_bytes", "Pinned and passed over",
       Figure<Size>(heap.pinned_allocated_advance)},
      {"extra_gen0_commit_bytes", "Extra gen0 commit", Figure<Size>(heap.extra_gen0_commit)},
  };
}

std::vector<Row> GenerationRows(const gc::GcRecord& gc, const gc::HeapHistory& heap) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < std::min(heap.generation_count, heap.generations.size()); ++i) {
    const gc::GenerationFigures& history = heap.generations[i];
    rows.push_back({
        {"generation", "MB", std::string(kGenerationNames[i])},
        {"before_bytes", "Before", Figure<Size>(history.size_before)},
        {"free_list_before_bytes", nullptr, Figure<Size>(history.free_list_before)},
        {"free_objects_before_bytes", nullptr, Figure<Size>(history.free_objects_before)},
        {"after_bytes", "After", Figure<Size>(history.size_after)},
        {"free_list_after_bytes", "Free list", Figure<Size>(history.free_list_after)},
        {"free_objects_after_bytes", "Small gaps", Figure<Size>(history.free_objects_after)},
        {"in_bytes", "Came in", Figure<Size>(history.in)},
        {"pinned_survived_bytes", "Survived pinned", Figure<Size>(history.pinned_survived)},
        {"unpinned_survived_bytes", "Unpinned", Figure<Size>(history.unpinned_survived)},
        {"survival_percent", "Survival %", Survival(gc, i, history)},
        {"budget_bytes", "Budget", Figure<Size>(history.budget)},
    });
  }
  return rows;
}

void RootTotals::Add(const gc::GcRecord& gc) {
  // By heap, and within that the latest first.
  std::vector<gc::Mark> marks(gc.marks.rbegin(), gc.marks.rend());
  std::ranges::stable_sort(marks, {}, &gc::Mark::heap);
  ++heap_serial_;
  Total* following = nullptr;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const gc::Mark& mark = marks[i];
    if (i > 0 && mark.heap != marks[i - 1].heap) ++heap_serial_;
    std::optional<Total>& slot = kinds_[mark.root_kind];
    Total& total = slot ? *slot : slot.emplace(Total());
    const auto bytes = static_cast<int64_t>(mark.bytes);
    if (std::exchange(total.last_heap_serial, heap_serial_) != heap_serial_) {
      total.bytes = gc::WrappingAdd(total.bytes, bytes);
      following = &total;
    } else {
      total.earlier_bytes = gc::WrappingAdd(total.earlier_bytes.value_or(0), bytes);
      total.earlier_ns = gc::WrappingAdd(total.earlier_ns.value_or(0), mark.duration.count());
    }
    following->ns = gc::WrappingAdd(following->ns, mark.duration.count());
  }
}

std::vector<Row> RootTotals::Rows(const GcWords& words) const {
  auto kinds = kinds_;
  for (const MapEntry& known : words.root_kinds()) kinds.try_emplace(known.value);
  std::vector<Row> rows;
  rows.reserve(kinds.size());
  for (const auto& [kind, total] : kinds) {
    rows.push_back({
        {"root_kind", "Roots", words.RootKind(kind)},
        {"mark_ns", "Mark ms", total ? Duration{total->ns} : Value()},
        {"marked_bytes", "Marked MB", total ? Size{total->bytes} : Value()},
        {"earlier_passes_ns", "Earlier passes: ms", total ? Figure<Duration>(total->earlier_ns) : Value()},
        {"earlier_passes_bytes", "MB", total ? Figure<Size>(total->earlier_bytes) : Value()},
    });
  }
  return rows;
}

}  // namespace gcevents::analysis
