// Timestamps. A firing thread reads the cheapest clock that is safe, in ticks of no known length. The
// writer turns them into monotonic nanoseconds, between samples that it takes of both clocks.
#pragma once

#include <gcevents/export.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace gcevents::eventpipe {

std::uint64_t MonotonicNanoseconds() noexcept;

class GCEVENTS_LOCAL Clock {
 public:
  // Picks the source of ticks. Call it once, before any reading.
  static void Choose();

  // Never earlier than a reading by another thread that happened before it. `thread` is any address
  // that is the calling thread's alone.
  //
  // The processor may read its counter ahead of the load that synchronized the two threads. A fence
  // prevents that, but doubles the cost, so a thread goes without while nobody else reads the clock.
  static std::uint64_t Read(const void* thread) noexcept {
#if defined(__x86_64__) && defined(__linux__)
    if (recent_reader_.load(std::memory_order_acquire) != thread) [[unlikely]] {
      if (!uses_counter_) return MonotonicNanoseconds();
      __builtin_ia32_lfence();
    }
    const std::uint64_t ticks = __builtin_ia32_rdtsc();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const void* reader = recent_reader_.load(std::memory_order_relaxed);
    if (reader != thread && reader != kSeveralReaders) [[unlikely]] {
      JoinReaders(thread);
    }
    return ticks;
#else
    static_cast<void>(thread);
    return MonotonicNanoseconds();
#endif
  }

  struct Sample {
    std::uint64_t ticks;
    std::uint64_t nanoseconds;
  };
  // Both clocks at one moment. Also gives the threads a new chance to be the only reader.
  static Sample TakeSample() noexcept;

 private:
  static void JoinReaders(const void* thread) noexcept;

  static inline bool uses_counter_ = false;
  // Who has read the counter since the last sample: nobody, one thread, or several.
  alignas(64) static inline std::atomic<const void*> recent_reader_;
  static constexpr const void* kSeveralReaders = &recent_reader_;
};

// The time between two samples.
class Interval {
 public:
  Interval(Clock::Sample start, Clock::Sample end) noexcept : start_(start), end_(end) {
    if (end.ticks > start.ticks) {
      nanoseconds_per_tick_ = static_cast<double>(end.nanoseconds - start.nanoseconds) /
                              static_cast<double>(end.ticks - start.ticks);
    }
    // A counter may start again from zero when the machine wakes. High readings are then old ones.
    if (end.ticks < start.ticks) future_ticks_ = start.ticks - end.ticks - 1;
  }

  std::uint64_t start_time() const noexcept { return start_.nanoseconds; }
  std::uint64_t end_time() const noexcept { return end_.nanoseconds; }

  bool EndsBefore(std::uint64_t ticks) const noexcept { return ticks - end_.ticks - 1 < future_ticks_; }
  void IncludeTheFuture() noexcept { future_ticks_ = 0; }

  // In nanoseconds, and within the interval. A reading from before it belongs to a fire that was still
  // under way at its start, so that is a true time for the event too.
  std::uint64_t TimeOf(std::uint64_t ticks) const noexcept {
    const auto elapsed = std::max<std::int64_t>(static_cast<std::int64_t>(ticks - start_.ticks), 0);
    const auto offset = static_cast<std::int64_t>(static_cast<double>(elapsed) * nanoseconds_per_tick_);
    return std::min(start_.nanoseconds + static_cast<std::uint64_t>(offset), end_.nanoseconds);
  }

 private:
  Clock::Sample start_;
  Clock::Sample end_;
  double nanoseconds_per_tick_ = 0;
  std::uint64_t future_ticks_ = INT64_MAX;  // How many readings after the end lie in the future.
};

// Times a wait that is polled several times a second. A longer gap between polls means that the whole
// process was stopped, as by a debugger, and that is no stall.
class StallTimer {
 public:
  bool HasReached(std::chrono::milliseconds limit) noexcept {
    constexpr std::uint64_t kLongestPoll = 250'000'000;
    const std::uint64_t now = MonotonicNanoseconds();
    if (last_poll_ != 0) waited_ += std::min(now - last_poll_, kLongestPoll);
    last_poll_ = now;
    return static_cast<std::int64_t>(waited_ / 1'000'000) >= limit.count();
  }

 private:
  std::uint64_t last_poll_ = 0;
  std::uint64_t waited_ = 0;
};

}  // namespace gcevents::eventpipe
