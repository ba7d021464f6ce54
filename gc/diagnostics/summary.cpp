#include <gcevents/gc/summary.h>

#include <algorithm>
#include <bit>

namespace gcevents::gc {
namespace {

// A bucket holds the values that agree in their seven leading bits, so its middle is within 1/128 of each.
constexpr unsigned kFractionBits = 6;

std::size_t BucketOf(std::uint64_t value) {
  const auto dropped_bits = static_cast<unsigned>(std::bit_width(value >> (kFractionBits + 1)));
  return static_cast<std::size_t>((dropped_bits << kFractionBits) + (value >> dropped_bits));
}

std::int64_t MiddleOf(std::size_t bucket) {
  const std::size_t dropped_bits = std::max<std::size_t>(bucket >> kFractionBits, 1) - 1;
  const std::uint64_t leading_bits = bucket - (dropped_bits << kFractionBits);
  return static_cast<std::int64_t>((leading_bits << dropped_bits) + (std::uint64_t{1} << dropped_bits) / 2);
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
  const std::size_t bucket = BucketOf(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0)));
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
}

std::optional<double> Distribution::mean() const {
  if (count_ == 0) return std::nullopt;
  return static_cast<double>(sum_) / static_cast<double>(count_);
}

std::optional<std::int64_t> Distribution::Percentile(unsigned percent) const {
  const std::uint64_t rank = (count_ * percent + 99) / 100;
  if (rank >= count_) return max();
  std::uint64_t seen = 0;
  std::size_t bucket = 0;
  while ((seen += buckets_[bucket]) < rank) ++bucket;
  return std::clamp(MiddleOf(bucket), min_, max_);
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
  return 100 * static_cast<double>(*all_.pause_ns.sum()) / static_cast<double>(span()->count());
}

}  // namespace gcevents::gc
