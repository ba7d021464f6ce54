// What the events say about one garbage collection. Whatever was not recorded is empty, never 0.
// Sizes are in bytes. Reasons, mechanisms and root kinds are the manifest's numbers, known or not.
#pragma once

#include <gcevents/gc/generation.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

namespace gcevents::gc {

using Nanoseconds = std::chrono::nanoseconds;

inline constexpr std::size_t kCondemnedCount = kGen2 + 1;
// Indexes of PerHeapKind: the small, large and pinned object heaps.
enum HeapKindIndex : std::size_t { kSoh, kLoh, kPoh, kHeapKindCount };

using PerGeneration = std::array<std::optional<std::int64_t>, kGcGenerations>;
using PerHeapKind = std::array<std::optional<std::int64_t>, kHeapKindCount>;

// Sums wrap, since a damaged trace may hold any number.
constexpr std::int64_t WrappingAdd(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

// The sum of those parts that were recorded, if any was.
template <std::size_t N>
std::optional<std::int64_t> Total(const std::array<std::optional<std::int64_t>, N>& parts) {
  std::optional<std::int64_t> total;
  for (const auto& part : parts) {
    if (part) total = WrappingAdd(total.value_or(0), *part);
  }
  return total;
}

// One generation of one heap, from GCPerHeapHistory.
struct GenerationFigures {
  std::uint64_t size_before, free_list_before, free_objects_before;
  std::uint64_t size_after, free_list_after, free_objects_after;
  std::uint64_t in, pinned_survived, unpinned_survived;
  std::uint64_t budget;

  std::uint64_t objects_before() const { return size_before - free_list_before - free_objects_before; }
  std::uint64_t objects_after() const { return size_after - free_list_after - free_objects_after; }
};

// GCPerHeapHistory. A server GC has one for each heap.
struct HeapHistory {
  std::uint64_t heap;
  std::uint64_t free_list_allocated, free_list_rejected, end_of_segment_allocated, condemned_allocated;
  std::uint64_t pinned_allocated, pinned_allocated_advance, free_list_efficiency;
  std::uint64_t condemn_reasons0, condemn_reasons1, compact_mechanisms, expand_mechanisms;
  std::uint64_t extra_gen0_commit;
  std::size_t generation_count;  // Runtimes without a POH list four.
  std::array<GenerationFigures, kGcGenerations> generations;
};

// GCGlobalHeapHistory.
struct GlobalHistory {
  std::optional<std::uint64_t> final_youngest_desired, heap_count, condemned_generation;
  std::optional<std::uint64_t> gen0_reduction_count, reason, mechanisms, pause_mode, memory_pressure;
  std::optional<std::uint64_t> condemn_reasons0, condemn_reasons1;
  std::vector<std::uint32_t> phase_microseconds;
};

// GCMarkWithType: one heap has marked from one kind of root.
struct Mark {
  std::uint64_t heap, root_kind, bytes;
  Nanoseconds end;
  Nanoseconds duration;  // Since that heap's previous mark, or else the start of the GC.
};

enum class GcKind : std::uint8_t {
  kBlocking,
  kBackground,
  kForeground,  // Blocking, and nested in a background GC.
};

struct GcRecord {
  std::uint32_t number = 0;
  std::uint32_t generation = 0;  // Below kCondemnedCount.
  std::uint32_t reason = 0;
  GcKind kind = GcKind::kBlocking;
  bool is_induced = false;
  bool is_nested = false;  // It ran while a background GC was in progress.

  Nanoseconds pause_start{};  // The start of suspension; for a pause's second GC, its GCStart.
  Nanoseconds start{};        // GCStart.
  Nanoseconds duration{};     // From GCStart to GCEnd.
  // From the start of suspension to the end of resumption; for a background GC, the sum of its pauses.
  Nanoseconds pause{};
  std::optional<Nanoseconds> suspension;   // The part of `pause` spent stopping threads.
  std::optional<Nanoseconds> later_pause;  // A background GC's last pause, and when that started.
  std::optional<Nanoseconds> later_pause_start;
  // .NET may announce a background GC and then do all of it in its first pause. Like PerfView's, `pause`
  // then has only the suspension; this is the rest, up to GCHeapStats.
  std::optional<Nanoseconds> uncounted_pause;
  Nanoseconds heap_stats_time{};
  // From the end of the pause in which the previous GC started, to `pause_start`: of any GC, and of one
  // of this generation. Zero for two GCs in one pause.
  std::optional<Nanoseconds> since_any_gc, since_same_generation;

  PerGeneration size_before, size_after, promoted;
  std::optional<std::int64_t> size_peak;  // The most that this GC, or one nested in it, started with.
  PerHeapKind allocated;                  // Since the previous GC: by heap histories, or else by ticks.
  std::optional<std::int64_t> ticked;     // By ticks alone, since any GC's `heap_stats_time`.
  std::optional<double> allocated_per_second;
  std::optional<std::uint64_t> finalization_promoted_bytes, finalization_promoted_count;
  std::optional<std::uint64_t> pinned_object_count, sync_block_count, handle_count;

  std::optional<GlobalHistory> global;
  std::vector<HeapHistory> heaps;
  std::vector<Mark> marks;
};

}  // namespace gcevents::gc
