// An event with perf attached, against a probe written by hand with sys/sdt.h. The program runs itself
// again under `gcevents record`, so perf records both in the same way.
#define _SDT_HAS_SEMAPHORES 1      // NOLINT(bugprone-reserved-identifier): sys/sdt.h's switch.
#define STAP_SDT_ARG_CONSTRAINT r  // Registers, which are the cheapest for the kernel to read.
#include <benchmark/benchmark.h>
#include <gc_events/events.h>
#include <sys/sdt.h>

#include <cstdio>

#include "tests/support/ratios.h"
#include "tests/usdt/support.h"

extern "C" {
__attribute__((used, section(".probes"))) volatile unsigned short ByHand_Start_semaphore = 0;
}

namespace {

using gc_events::GCReasonMap;
using gc_events::GCTypeMap;

// Describes the hand-written probe to `gcevents record`. It has GCStart_V2's fields.
constexpr const char* kByHand = R"(
  <provider name="ByHand" guid="{8f0e5d1c-3b0a-4f55-8c52-1d2b7a9e6c30}">
    <templates><template tid="Start">
      <data name="Count" inType="win:UInt32"/><data name="Depth" inType="win:UInt32"/>
      <data name="Reason" inType="win:UInt32"/><data name="Type" inType="win:UInt32"/>
      <data name="Instance" inType="win:UInt16"/><data name="Sequence" inType="win:UInt64"/>
    </template></templates>
    <events><event value="1" symbol="Start" template="Start"/></events>
  </provider>)";

void Generated(benchmark::State& state) {
  if (!gc_events::IsEnabledGCStart_V2()) state.SkipWithError("perf is not attached");
  std::uint32_t count = 0;
  for ([[maybe_unused]] auto iteration : state) {
    ++count;
    gc_events::FireGCStart_V2(count, count % 3, GCReasonMap{count & 1}, GCTypeMap{count & 2},
                              static_cast<std::uint16_t>(count), count * std::uint64_t{3});
  }
}
BENCHMARK(Generated);

void ByHand(benchmark::State& state) {
  if (ByHand_Start_semaphore == 0) state.SkipWithError("perf is not attached");
  std::uint64_t count = 0;
  for ([[maybe_unused]] auto iteration : state) {
    ++count;
    if (ByHand_Start_semaphore != 0) {
      STAP_PROBE6(ByHand, Start, count, count % 3, count & 1, count & 2, count & 0xFFFF, count * 3);
    }
  }
}
BENCHMARK(ByHand);

}  // namespace

int main(int argc, char** argv) {
  using namespace gcevents;
  if (ByHand_Start_semaphore != 0) {
    bench::RunBenchmarks(argc, argv);
    bench::CompareBenchmarks("perf attached, against a hand-written probe", "Generated", "ByHand",
                             {bench::Goal::kAtMost, 1.05});
    return 0;
  }
  const std::string reason = test::IsOnPath("perf") ? test::WhyNoUprobes() : "needs perf";
  if (!reason.empty()) {
    std::printf("perf attached: not measured: %s\n", reason.c_str());
    return 0;
  }
  const test::TempDir folder;
  std::string manifest = test::ReadFile(test::SourceDir() / "manifest/gc-events.man");
  manifest.insert(manifest.find("<provider "), kByHand);
  test::WriteFile(folder / "bench.man", manifest);
  const std::vector<std::string> options{"--with=perf", "--manifest", folder / "bench.man", "-o",
                                         folder / "out"};
  std::vector<std::string> command{test::Program("bench_usdt"), "--benchmark_min_time=0.002",
                                   "--benchmark_repetitions=401"};
  command.insert(command.end(), argv + 1, argv + argc);
  const test::Outcome outcome = test::RunCommand({test::RecordCommand(options, command)});
  std::printf("%s%s", outcome.out.c_str(), outcome.err.c_str());
  return outcome.status;
}
