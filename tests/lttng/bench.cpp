// Our fire functions beside hand-written tracepoints: with nothing listening, and recording.
#include <benchmark/benchmark.h>
#include <gc_events/events.h>

#include <cstdio>

#include "tests/lttng/hand_written.h"
#include "tests/support/lttng.h"
#include "tests/support/ratios.h"

namespace {

using gcevents::bench::CompareBenchmarks;
using gcevents::bench::Goal;

constexpr auto kKind = gc_events::GCRootKindMap::Handle;
constexpr char kTypeName[] = "System.Collections.Generic.List`1[System.String]";

struct Facts {
  std::uint32_t HeapNum;
  std::uint16_t ClrInstanceID;
  decltype(kKind) Type;
  std::uint64_t Bytes;
};

// Eight in a row, so that the loop and its alignment weigh little beside a disabled event.
template <class Fire>
void Repeat(benchmark::State& state, Fire fire) {
  std::uint64_t bytes = 0;
  while (state.KeepRunningBatch(8)) {
#pragma GCC unroll 8
    for (std::uint64_t i = 0; i < 8; ++i) fire(bytes + i);
    bytes += 8;
  }
}

void HandWritten(benchmark::State& state) {
  Repeat(state, [](std::uint64_t bytes) {
    lttng_ust_tracepoint(hand, GCMarkWithType, 1, 2, static_cast<std::uint32_t>(kKind), bytes);
  });
}
void Generated(benchmark::State& state) {
  Repeat(state, [](std::uint64_t bytes) { gc_events::FireGCMarkWithType(1, 2, kKind, bytes); });
}
void Latest(benchmark::State& state) {
  Repeat(state,
         [](std::uint64_t bytes) { gc_events::latest::FireGCMarkWithType(Facts{1, 2, kKind, bytes}); });
}
void HandWrittenString(benchmark::State& state) {
  Repeat(state, [](std::uint64_t bytes) {
    lttng_ust_tracepoint(hand, PinObjectAtGCTime, 0, 0, bytes, kTypeName, 2);
  });
}
void GeneratedString(benchmark::State& state) {
  Repeat(state, [](std::uint64_t bytes) {
    gc_events::FirePinObjectAtGCTime(nullptr, nullptr, bytes, kTypeName, 2);
  });
}

BENCHMARK(HandWritten);
BENCHMARK(Generated);
BENCHMARK(Latest);
BENCHMARK(HandWrittenString);
BENCHMARK(GeneratedString);

void Measure(int argc, char** argv) {
  const bool is_recording = gc_events::IsEnabledGCMarkWithType();
  gcevents::bench::RunBenchmarks(argc, argv);
  const std::string what = is_recording ? "LTTng recording" : "Nothing listening";
  const Goal goal{Goal::kAtMost, is_recording ? 1.05 : 1.5};
  CompareBenchmarks(what + ", against a hand-written tracepoint", "Generated", "HandWritten", goal);
  CompareBenchmarks(what + ", through latest::", "Latest", "HandWritten", goal);
  CompareBenchmarks(what + ", with a string", "GeneratedString", "HandWrittenString", goal);
}

}  // namespace

int main(int argc, char** argv) {
  Measure(argc, argv);
  if (gc_events::IsEnabledGCMarkWithType()) return 0;

  // lttng-ust finds its daemon as it is loaded, so recording takes another process. The session overwrites
  // its buffers, which keeps the disk out of the figures and discards nothing.
  namespace test = gcevents::test;
  const test::LttngDaemon daemon;
  const test::LttngSession session(
      daemon, {"hand:*", "DotNETRuntime:GCMarkWithType", "DotNETRuntime:PinObjectAtGCTime"},
      {.channel = {"--overwrite"}, .create = {"--no-output"}});
  std::fputs(test::OutputOf({{argv, argv + argc}, daemon.environment()}).c_str(), stdout);
}
