// What the bridge costs when nothing listens, and what an event costs through us and through .NET.
#include <sys/resource.h>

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

struct Seconds {
  double wall;
  double cpu;
};

Seconds Clocks() {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  return {std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(),
          static_cast<double>(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
              static_cast<double>(children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1e6};
}

// A whole run, so that loading the bridge counts too.
Seconds TimeAllocation(const Environment& gc) {
  const Seconds start = Clocks();
  OutputOf({GcProgram({"allocate=100000"}), gc});
  const Seconds end = Clocks();
  return {end.wall - start.wall, end.cpu - start.cpu};
}

// A machine's speed drifts by more than the goal, so neighbouring runs are compared, in either order.
void CompareIdleRuns() {
  struct Pair {
    Seconds bridged, alone;
  };
  const Environment alone{{"DOTNET_GCName", "libclrgcexp.so"}};
  std::vector<Pair> pairs(15);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (i % 2 == 0) pairs[i].alone = TimeAllocation(alone);
    pairs[i].bridged = TimeAllocation({{"DOTNET_GCPath", Bridge()}});
    if (i % 2 != 0) pairs[i].alone = TimeAllocation(alone);
  }
  const auto print_median = [&](const std::string& name, double Seconds::* clock) {
    std::sort(pairs.begin(), pairs.end(), [&](const Pair& a, const Pair& b) {
      return a.bridged.*clock / a.alone.*clock < b.bridged.*clock / b.alone.*clock;
    });
    const Pair& median = pairs[pairs.size() / 2];
    bench::PrintRatio("allocating .NET program, idle bridge / same GC alone, " + name, median.bridged.*clock,
                      median.alone.*clock, "s", {Goal::kAtMost, 1.01});
  };
  print_median("wall time", &Seconds::wall);
  print_median("CPU time", &Seconds::cpu);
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
                    bench::Median(costs["runtime thread"]), bench::Median(costs["gcevents thread"]), "ns",
                    {Goal::kAtLeast, 10});
  bench::PrintRatio("one event in total CPU, .NET's EventPipe / ours", bench::Median(costs["runtime total"]),
                    bench::Median(costs["gcevents total"]), "ns", {Goal::kAtLeast, 5});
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
