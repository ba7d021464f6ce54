// Statistics over many GCs, in bounded memory.
#pragma once

#include <gcevents/gc/record.h>

namespace gcevents::gc {

// A series of numbers. Everything is exact but percentiles. With no numbers, every figure is empty.
class Distribution {
 public:
  void Add(std::int64_t value);

  std::uint64_t count() const { return count_; }
  std::optional<std::int64_t> sum() const { return IfAny(sum_); }
  std::optional<std::int64_t> min() const { return IfAny(min_); }
  std::optional<std::int64_t> max() const { return IfAny(max_); }
  std::optional<double> mean() const;
  // Within 0.8% of the smallest value that `percent` of all values do not exceed. Takes values below
  // zero for zero.
  std::optional<std::int64_t> Percentile(unsigned percent) const;

 private:
  struct Bucket {
    std::int64_t middle;
    std::uint64_t count;
  };

  std::optional<std::int64_t> IfAny(std::int64_t figure) const {
    return count_ != 0 ? std::optional(figure) : std::nullopt;
  }

  std::uint64_t count_ = 0;
  std::int64_t sum_ = 0, min_ = INT64_MAX, max_ = INT64_MIN;
  std::vector<Bucket> buckets_;  // Those in use, in order. Each power of two has 64, so under 64 KB in all.
};

// Each distribution covers the GCs for which its figure was recorded.
struct GenerationSummary {
  std::uint64_t count = 0;
  std::uint64_t induced = 0;
  Distribution pause_ns, suspension_ns, between_ns;
  Distribution allocated, promoted, size_after, size_peak;
  std::optional<double> max_allocated_per_second;
};

class GcSummary {
 public:
  void Add(const GcRecord& gc);

  const GenerationSummary& all() const { return all_; }
  const GenerationSummary& generation(std::size_t condemned) const { return generations_.at(condemned); }
  // From the start of the first GC's pause to the last one's GCHeapStats, which is the span that
  // PerfView divides by, and the share of it that all pauses make up.
  std::optional<Nanoseconds> span() const;
  std::optional<double> percent_paused() const;

 private:
  GenerationSummary all_;
  std::array<GenerationSummary, kCondemnedCount> generations_;
  Nanoseconds first_ = Nanoseconds::max(), last_ = Nanoseconds::min();
};

}  // namespace gcevents::gc
