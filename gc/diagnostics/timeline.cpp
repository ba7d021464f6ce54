#include "gc/diagnostics/timeline.h"

#include <algorithm>
#include <utility>

namespace gcevents::gc {
namespace {

// Bounds memory where a background GC's end is missing from the stream.
constexpr std::size_t kMaxWaiting = 4096;

constexpr std::array<Generation, kHeapKindCount> kBirthGeneration = {kGen0, kLarge, kPinned};

bool Lists(const GcRecord& gc, std::size_t generation) {
  return !gc.heaps.empty() && generation < gc.heaps.front().generation_count;
}

void AddSizesBefore(GcRecord& gc) {
  for (std::size_t generation = 0; Lists(gc, generation); ++generation) {
    std::uint64_t size = 0;
    for (const HeapHistory& heap : gc.heaps) size += heap.generations[generation].size_before;
    gc.size_before[generation] = static_cast<std::int64_t>(size);
  }
  gc.size_peak = std::max(gc.size_peak, Total(gc.size_before));
}

// What a generation held as `gc` started, beyond what `previous` left in it.
std::int64_t Growth(const GcRecord& previous, const GcRecord& gc, Generation generation) {
  std::uint64_t growth = 0;
  for (std::size_t heap = 0; heap < gc.heaps.size(); ++heap) {
    growth += gc.heaps[heap].generations[generation].objects_before();
    if (heap >= previous.heaps.size()) continue;
    const GenerationFigures& left = previous.heaps[heap].generations[generation];
    // A gen0 GC may leave the sizes after it at 0 for the heaps that it does not touch.
    const bool is_unset = generation != kGen0 && previous.generation == kGen0 && left.objects_after() == 0;
    growth -= is_unset ? left.objects_before() : left.objects_after();
  }
  return static_cast<std::int64_t>(growth);
}

}  // namespace

Timeline::Timeline(GcModel::Callback on_gc, GcModel::Delivery delivery)
    : on_gc_(std::move(on_gc)), delivery_(delivery) {}

void Timeline::SuspendBegin(Nanoseconds time, std::uint64_t thread, bool is_for_background_gc) {
  if (suspension_) {  // Its restart was lost.
    any_predecessor_ = {};
    predecessors_ = {};
  }
  Abandon(blocking_);
  if (background_ && background_->has_heap_stats) CloseBackground();
  suspension_ = {thread, is_for_background_gc, time};
}

void Timeline::SuspendEnd(Nanoseconds time, std::uint64_t thread) {
  if (!suspension_ || suspension_->thread != thread) return;
  suspension_->end = time;
  if (suspension_->is_for_background_gc && background_) {
    std::optional<Nanoseconds>& total = background_->record.suspension;
    if (total) *total += time - suspension_->begin;
  }
}

void Timeline::RestartEnd(Nanoseconds time, std::uint64_t thread) {
  if (!suspension_ || suspension_->thread != thread) return;
  const Suspension suspension = *std::exchange(suspension_, std::nullopt);
  const Nanoseconds pause = time - suspension.begin;
  paused_ += pause;
  if (any_predecessor_.is_in_this_pause) any_predecessor_ = {false, time};
  for (Predecessor& predecessor : predecessors_) {
    if (predecessor.is_in_this_pause) predecessor = {false, time};
  }

  if (blocking_) return CloseBlocking(time);
  if (!background_) return;
  GcRecord& gc = background_->record;
  if (suspension.is_for_background_gc) {
    gc.pause += pause;
    gc.later_pause = pause;
    gc.later_pause_start = suspension.begin;
  } else if (gc.pause_start == suspension.begin && !gc.uncounted_pause) {
    gc.pause = pause;
  }
}

std::optional<Nanoseconds> Timeline::Predecessor::Succeed(Nanoseconds pause_start) {
  if (std::exchange(is_in_this_pause, true)) return Nanoseconds{};
  return pause_end ? std::optional(pause_start - *pause_end) : std::nullopt;
}

void Timeline::Start(GcRecord gc) {
  // The same start, in another version of the event. In a later pause, it is a new heap that counts afresh.
  if (gc.number == last_number_ && any_predecessor_.is_in_this_pause) return;
  if (last_number_ && gc.number != *last_number_ + 1) {  // The stream lacks the GCs in between.
    any_predecessor_ = {};
    predecessors_ = {};
  }
  if (!suspension_ || suspension_->is_for_background_gc || gc.generation >= kCondemnedCount) {
    ++partial_gcs_;
    return;
  }
  last_number_ = gc.number;

  // Two GCs share a pause where a background GC begins with a blocking one of the young generations, and
  // where a gen1 GC finds that a full one must follow. The first one's share ends here.
  const bool shares_pause = any_predecessor_.is_in_this_pause;
  CloseBlocking(gc.start);
  // Only foreground GCs run beside a background GC later on. So that one is over, and its end was lost.
  if (gc.kind == GcKind::kBackground || (gc.kind == GcKind::kBlocking && !shares_pause)) CloseBackground();

  if (shares_pause) {
    gc.pause_start = gc.start;
    gc.suspension = Nanoseconds{};
  } else {
    gc.pause_start = suspension_->begin;
    if (suspension_->end) gc.suspension = *suspension_->end - suspension_->begin;
  }
  gc.since_any_gc = any_predecessor_.Succeed(gc.pause_start);
  gc.since_same_generation = predecessors_[gc.generation].Succeed(gc.pause_start);

  if (gc.kind == GcKind::kBackground) {
    // This stands if the rest of the pause goes to a blocking GC.
    gc.pause = gc.suspension.value_or(Nanoseconds{});
    background_ = {std::move(gc)};
  } else {
    gc.is_nested = background_ || gc.kind == GcKind::kForeground;
    blocking_ = {std::move(gc)};
  }
}

void Timeline::End(Nanoseconds time, std::uint32_t number) {
  for (std::optional<OpenGc>* gc : {&blocking_, &background_}) {
    if (!*gc || (*gc)->record.number != number || (*gc)->has_ended) continue;
    (*gc)->has_ended = true;
    (*gc)->record.duration = time - (*gc)->record.start;
  }
}

void Timeline::HeapStats(Nanoseconds time, const PerGeneration& sizes) {
  if (OpenGc* const gc = JustEnded()) {
    GcRecord& record = gc->record;
    const bool is_background = record.kind == GcKind::kBackground;
    gc->has_heap_stats = true;
    if (heap_.sizes_time)
      gc->allocating_time = (is_background ? time : record.pause_start) - *heap_.sizes_time;
    record.heap_stats_time = time;
    if (is_background && suspension_ && suspension_->begin == record.pause_start) {
      record.uncounted_pause = time - record.pause_start - record.pause;
    }
    record.size_after = sizes;
    record.allocated = allocated_since_heap_stats_;
    record.ticked = Total(record.allocated);
    // A server background GC may fire its histories after this. Then the next suspension closes it.
    if (is_background && (record.global || delivery_ == GcModel::Delivery::kAtOnce)) CloseBackground();
  }
  heap_.sizes = sizes;
  heap_.sizes_time = time;
  if (allocated_since_heap_stats_[kSoh]) allocated_since_heap_stats_.fill(0);
}

void Timeline::Allocate(HeapKindIndex kind, std::int64_t bytes) {
  for (PerHeapKind* sums : {&heap_.allocated, &allocated_since_heap_stats_}) {
    if (!(*sums)[kind]) sums->fill(0);  // Ticks are being recorded, for every kind.
    (*sums)[kind] = WrappingAdd(*(*sums)[kind], bytes);
  }
}

void Timeline::Finish() {
  Abandon(blocking_);
  CloseBackground();
}

GcRecord* Timeline::current() {
  // A background GC goes on as soon as threads do, which may be before the restart has been fired.
  if (blocking_ && !(blocking_->has_heap_stats && background_)) return &blocking_->record;
  return background_ ? &background_->record : nullptr;
}

GcRecord* Timeline::awaiting_heap_stats() {
  OpenGc* const gc = JustEnded();
  return gc != nullptr ? &gc->record : nullptr;
}

Timeline::OpenGc* Timeline::JustEnded() {
  for (std::optional<OpenGc>* gc : {&blocking_, &background_}) {
    if (*gc && (*gc)->has_ended && !(*gc)->has_heap_stats) return &**gc;
  }
  return nullptr;
}

Nanoseconds Timeline::PausedUntil(Nanoseconds now) const {
  return suspension_ ? paused_ + (now - suspension_->begin) : paused_;
}

void Timeline::Abandon(std::optional<OpenGc>& gc) {
  if (gc) ++partial_gcs_;
  gc.reset();
}

void Timeline::CloseBlocking(Nanoseconds time) {
  if (!blocking_ || !blocking_->has_heap_stats) return Abandon(blocking_);
  OpenGc gc = *std::exchange(blocking_, std::nullopt);
  gc.record.pause = time - gc.record.pause_start;
  AddSizesBefore(gc.record);
  if (background_)
    background_->record.size_peak = std::max(background_->record.size_peak, gc.record.size_peak);
  if (!background_ || delivery_ == GcModel::Delivery::kAtOnce) return Deliver(std::move(gc));
  waiting_.push_back(std::move(gc));
  if (waiting_.size() > kMaxWaiting) DeliverWaiting();
}

void Timeline::CloseBackground() {
  if (background_ && background_->has_heap_stats) {
    AddSizesBefore(background_->record);
    Deliver(*std::exchange(background_, std::nullopt));
  }
  Abandon(background_);
  DeliverWaiting();
}

void Timeline::DeliverWaiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) Deliver(std::move(waiting_.front()));
}

void Timeline::Deliver(OpenGc&& gc) {
  GcRecord& record = gc.record;
  if (delivered_ && delivered_->number + 1 == record.number) {
    for (std::size_t kind = 0; kind < kHeapKindCount; ++kind) {
      const Generation generation = kBirthGeneration[kind];
      // Nested GCs empty gen0 while a background GC runs, so its history says nothing of that.
      if (generation == kGen0 && record.kind == GcKind::kBackground) continue;
      if (!Lists(*delivered_, generation) || !Lists(record, generation)) continue;
      record.allocated[kind] = Growth(*delivered_, record, generation);
    }
  }
  if (const auto bytes = Total(record.allocated); bytes && gc.allocating_time > Nanoseconds{}) {
    record.allocated_per_second =
        static_cast<double>(*bytes) / std::chrono::duration<double>(*gc.allocating_time).count();
  }
  delivered_ = std::move(record);
  on_gc_(*delivered_);
}

}  // namespace gcevents::gc
