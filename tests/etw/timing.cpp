// Prints the nanoseconds that GCStart_V2 takes to reach EventWriteTransfer, and then what it takes with
// a descriptor for each field, filled in by hand as mc.exe's code does. bench_etw runs this under Wine.
#include <gc_events/events.h>
#include <windows.h>

// This needs windows.h.
#include <evntprov.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "tests/etw/stand_in.h"

namespace {

volatile bool is_enabled = true;
decltype(&EventWriteTransfer) volatile write_transfer = [](auto...) -> ULONG { return ERROR_SUCCESS; };

GCEVENTS_NOINLINE void WriteByHand(std::uint32_t count, std::uint32_t depth, std::uint32_t reason,
                                   std::uint32_t type, std::uint16_t instance, std::uint64_t sequence) {
  static constexpr EVENT_DESCRIPTOR kDescriptor{};
  std::array<EVENT_DATA_DESCRIPTOR, 6> data;
  EVENT_DATA_DESCRIPTOR* next = data.data();
  const auto describe = [&](const auto&... fields) {
    (EventDataDescCreate(next++, &fields, sizeof fields), ...);
  };
  describe(count, depth, reason, type, instance, sequence);
  write_transfer(1, &kDescriptor, nullptr, nullptr, 6, data.data());
}

template <class Fire>
double NanosecondsOf(Fire fire) {
  constexpr std::uint32_t kCalls = 1'000'000;
  const auto start = std::chrono::steady_clock::now();
  for (std::uint32_t i = 0; i < kCalls; ++i) fire(i);
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / kCalls;
}

}  // namespace

int main() {
  const gcevents::test::EtwSession session(gc_events::DotNETRuntime::provider().info().guid, {});
  gcevents::test::MuteEtw();
  if (!gc_events::IsEnabledGCStart_V2()) return 1;
  std::array<double, 21> generated{};
  std::array<double, 21> by_hand{};
  for (std::size_t round = 0; round < generated.size(); ++round) {
    generated[round] = NanosecondsOf([](std::uint32_t i) { gc_events::FireGCStart_V2(i, 2, {}, {}, 0, i); });
    by_hand[round] = NanosecondsOf([](std::uint32_t i) {
      if (is_enabled) WriteByHand(i, 2, 0, 0, 0, i);
    });
  }
  std::ranges::sort(generated);
  std::ranges::sort(by_hand);
  std::printf("%f %f\n", generated[generated.size() / 2], by_hand[by_hand.size() / 2]);
}
