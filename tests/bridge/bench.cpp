// What the bridge costs when nothing listens, and what an event costs through us and through .NET.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>

#include "tests/bridge/support.h"
#include "tests/dotnet/judge.h"
#include "tests/support/ratios.h"

namespace gcevents::test {
namespace {

using bench::Goal;

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// Whole runs, so that loading the bridge counts too.
void CompareIdleRuns() {
  constexpr int kRounds = 15;
  const auto seconds_with = [](const Environment& gc) {
    const auto start = std::chrono::steady_clock::now();
    OutputOf({GcProgram({"allocate=100000"}), gc});
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // A machine's speed drifts by more than the goal, so neighbouring runs are compared, in either order.
  std::map<double, std::pair<double, double>> by_ratio;
  for (int round = 0; round < kRounds; ++round) {
    const Environment alone{{"DOTNET_GCName", "libclrgcexp.so"}};
    const double before = round % 2 == 0 ? seconds_with(alone) : 0;
    const double bridged = seconds_with({{"DOTNET_GCPath", Bridge()}});
    const double plain = round % 2 == 0 ? before : seconds_with(alone);
    by_ratio[bridged / plain] = {bridged, plain};
  }
  const auto [bridged, plain] = std::next(by_ratio.begin(), std::ssize(by_ratio) / 2)->second;
  bench::PrintRatio("allocating .NET program, idle bridge / same GC alone (median pair)", bridged, plain, "s",
                    {Goal::kAtMost, 1.01});
}

void CompareEvents() {
  constexpr int kRounds = 5;
  constexpr std::int64_t kEvents = 2'000'000;
  const TempDir folder;
  const std::vector<std::filesystem::path> traces{folder / "runtime.nettrace", folder / "gcevents.nettrace"};
  const std::string library = Library("side_by_side");
  const Environment environment = Merge(RuntimeTrace(traces[0], "Microsoft-Windows-DotNETRuntime:0x1:4"),
                                        {{"DOTNET_EventPipeOutputStreaming", "1"},
                                         {"DOTNET_GCPath", library},
                                         {"BENCH_TRACE", traces[1]},
                                         {"BENCH_EVENTS", std::to_string(kEvents)}});
  std::map<std::string, std::vector<double>> costs;
  for (int round = 0; round < kRounds; ++round) {
    const std::string output = OutputOf({GcProgram({"native=FireBoth@" + library}), environment});
    for (const char* name : {"runtime thread", "runtime total", "gcevents thread", "gcevents total"}) {
      costs[name].push_back(std::stod(ValueOf(name, output)));
    }
    for (EventCounts& counts : JudgeCounts(traces)) {
      if (counts.lost != 0 || counts.by_name["GC/MarkWithType"] < kEvents)
        throw std::runtime_error("events were lost");
    }
  }
  std::printf("TraceEvent found all %lld events in both files of each round.\n",
              static_cast<long long>(kEvents));
  bench::PrintRatio("one event on the firing thread, .NET's EventPipe / ours",
                    Median(costs["runtime thread"]), Median(costs["gcevents thread"]), "ns",
                    {Goal::kAtLeast, 10});
  bench::PrintRatio("one event in total CPU, .NET's EventPipe / ours", Median(costs["runtime total"]),
                    Median(costs["gcevents total"]), "ns", {Goal::kAtLeast, 5});
}

}  // namespace
}  // namespace gcevents::test

int main() try {
  if (!gcevents::test::IsOnPath("dotnet")) {
    std::puts("skipped: needs dotnet, which is not on PATH");
    return 0;
  }
  gcevents::test::CompareEvents();
  gcevents::test::CompareIdleRuns();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
