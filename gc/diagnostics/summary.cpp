#include <gcevents/gc/summary.h>

#include <algorithm>
#include <bit>

namespace gcevents::gc {
namespace {

// A bucket holds the values that agree in their seven leading bits, so its middle is within 1/128 of each.
std::int64_t MiddleOfBucket(std::int64_t value) {
  constexpr int kLeadingBits = 7;
  if (value <= 0) return 0;
  const auto dropped_bits = std::bit_width(static_cast<std::uint64_t>(value) >> kLeadingBits);
  return (value >> dropped_bits << dropped_bits) + (std::int64_t{1} << dropped_bits) / 2;
}

void AddIfRecorded(Distribution& to, std::optional<std::int64_t> value) {
  if (value) to.Add(*value);
}

void AddIfRecorded(Distribution& to, std::optional<Nanoseconds> time) {
  if (time) to.Add(time->count());
}

void AddGc(GenerationSummary& to, const GcRecord& gc, std::optional<Nanoseconds> since_previous) {
  ++to.count;
  if (gc.is_induced) ++to.induced;
  to.pause_ns.Add(gc.pause.count());
  AddIfRecorded(to.suspension_ns, gc.suspension);
  AddIfRecorded(to.between_ns, since_previous);
  AddIfRecorded(to.allocated, Total(gc.allocated));
  AddIfRecorded(to.promoted, Total(gc.promoted));
  AddIfRecorded(to.size_after, Total(gc.size_after));
  AddIfRecorded(to.size_peak, gc.size_peak);
  to.max_allocated_per_second = std::max(to.max_allocated_per_second, gc.allocated_per_second);
}

}  // namespace

void Distribution::Add(std::int64_t value) {
  ++count_;
  sum_ = WrappingAdd(sum_, value);
  min_ = std::min(min_, value);
  max_ = std::max(max_, value);
  const std::int64_t middle = MiddleOfBucket(value);
  auto bucket = std::ranges::lower_bound(buckets_, middle, {}, &Bucket::middle);
  if (bucket == buckets_.end() || bucket->middle != middle) bucket = buckets_.insert(bucket, {middle, 0});
  ++bucket->count;
}

std::optional<double> Distribution::mean() const {
  if (count_ == 0) return std::nullopt;
  return static_cast<double>(sum_) / static_cast<double>(count_);
}

std::optional<std::int64_t> Distribution::Percentile(unsigned percent) const {
  const std::uint64_t rank = (count_ * percent + 99) / 100;
  if (rank >= count_) return max();
  std::uint64_t seen = 0;
  auto bucket = buckets_.begin();
  while ((seen += bucket->count) < rank) ++bucket;
  return std::clamp(bucket->middle, min_, max_);
}

void GcSummary::Add(const GcRecord& gc) {
  AddGc(all_, gc, gc.since_any_gc);
  AddGc(generations_.at(gc.generation), gc, gc.since_same_generation);
  first_ = std::min(first_, gc.pause_start);
  last_ = std::max(last_, gc.heap_stats_time);
}

std::optional<Nanoseconds> GcSummary::span() const {
  return first_ < last_ ? std::optional(last_ - first_) : std::nullopt;
}

std::optional<double> GcSummary::percent_paused() const {
  if (!span()) return std::nullopt;
  // The last pause outlasts the span, which shows when there are only a few GCs.
  return std::min(100.0,
                  100 * static_cast<double>(*all_.pause_ns.sum()) / static_cast<double>(span()->count()));
}

}  // namespace gcevents::gc
