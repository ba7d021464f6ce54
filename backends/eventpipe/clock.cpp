#include "backends/eventpipe/clock.h"

#include <chrono>

#include "backends/eventpipe/os.h"

namespace gcevents::eventpipe {

std::uint64_t MonotonicNanoseconds() noexcept {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}

void Clock::Choose() { uses_counter_ = os::CycleCounterIsReliable(); }

#if defined(__x86_64__) && defined(__linux__)

void Clock::JoinReaders(const void* thread) noexcept {
  const void* nobody = nullptr;
  if (!recent_reader_.compare_exchange_strong(nobody, thread)) recent_reader_ = kSeveralReaders;
  __builtin_ia32_lfence();  // The thread's next reading must not run ahead of this.
}

#endif

Clock::Sample Clock::TakeSample() noexcept {
#if defined(__x86_64__) && defined(__linux__)
  if (uses_counter_) {
    recent_reader_ = nullptr;
    const auto read_in_order = [] {
      __builtin_ia32_lfence();
      const std::uint64_t ticks = __builtin_ia32_rdtsc();
      __builtin_ia32_lfence();
      return ticks;
    };
    // An interrupt may come between the two clocks, so keep the tightest of a few tries.
    Sample best{};
    std::uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t before = read_in_order();
      const std::uint64_t nanoseconds = MonotonicNanoseconds();
      const std::uint64_t width = read_in_order() - before;
      if (width > best_width) continue;
      best = {before + width / 2, nanoseconds};
      best_width = width;
    }
    return best;
  }
#endif
  const std::uint64_t now = MonotonicNanoseconds();
  return {now, now};
}

}  // namespace gcevents::eventpipe
