#include <gcevents/gc/counters.h>
#include <gcevents/gc/model.h>
#include <gcevents/listener.h>

#include <utility>

namespace gcevents::gc {
namespace {

Nanoseconds Now() { return std::chrono::steady_clock::now().time_since_epoch(); }

std::uint64_t ThisThread() {
  thread_local char own;
  return reinterpret_cast<std::uintptr_t>(&own);
}

}  // namespace

class GcCounters::Impl {
 public:
  CounterValues Read() {
    CounterValues values;
    Listener::BetweenCalls([&] {
      const Nanoseconds now = std::max(Now(), window_start_ + Nanoseconds(1));
      const Nanoseconds paused = model_.PausedUntil(now);
      const HeapFigures& heap = model_.heap();
      values.window = now - std::exchange(window_start_, now);
      values.gcs = std::exchange(gcs_, {});
      values.paused =
          std::clamp(paused - std::exchange(paused_before_, paused), Nanoseconds{}, values.window);
      for (std::size_t kind = 0; kind < kHeapKindCount; ++kind) {
        values.allocated[kind] = heap.allocated[kind].value_or(0) - allocated_before_[kind].value_or(0);
      }
      allocated_before_ = heap.allocated;
      values.sizes = heap.sizes;
      values.non_gc_size = heap.non_gc_size;
      if (heap.sizes_time) values.since_last_gc = now - *heap.sizes_time;
    });
    return values;
  }

 private:
  void Add(const EventInfo& info, Bytes payload) {
    EventView event{&info, last_time_, ThisThread(), payload};
    // Nearly all events are ticks, whose times do not matter.
    const auto is_tick = [](const EventView& first) { return FamilyOf(*first.info) == "GCAllocationTick"; };
    if (!ticks_.Find(event, is_tick)) event.time = last_time_ = Now();
    model_.Add(event);
  }

  // `stats` keeps PerfView's figure for a pause and shows the rest beside it. A counter has one number.
  void Count(GcRecord gc) {
    gc.pause += gc.uncounted_pause.value_or(Nanoseconds{});
    gcs_.Add(gc);
  }

  // The listeners' lock guards all of these.
  Nanoseconds window_start_ = Now();
  Nanoseconds last_time_ = window_start_;
  BindingCache<bool> ticks_;
  Nanoseconds paused_before_{};
  PerHeapKind allocated_before_;
  GcSummary gcs_;
  GcModel model_{[this](const GcRecord& gc) { Count(gc); }, GcModel::Delivery::kAtOnce};

  Listener listener_{
      [](const ProviderInfo& /*provider*/, const EventInfo& event) { return GcModel::IsEssential(event); },
      [this](const ProviderInfo& /*provider*/, const EventInfo& event, Bytes payload) {
        Add(event, payload);
      }};
};

GcCounters::GcCounters() : impl_(std::make_unique<Impl>()) {}

GcCounters::~GcCounters() = default;

CounterValues GcCounters::Read() { return impl_->Read(); }

}  // namespace gcevents::gc
