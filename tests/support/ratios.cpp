#include "tests/support/ratios.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <vector>

namespace gcevents::bench {
namespace {

struct Timing {
  double time;
  std::string unit;
};

std::map<std::string, Timing> medians;

class MedianReporter : public benchmark::ConsoleReporter {
 public:
  MedianReporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const bool is_only_run = run.run_type == Run::RT_Iteration && run.repetitions == 1;
      if (run.aggregate_name != "median" && !is_only_run) continue;
      const auto& name = run.run_name;
      medians[name.function_name + (name.args.empty() ? "" : "/") + name.args] = {
          run.GetAdjustedRealTime(), benchmark::GetTimeUnitString(run.time_unit)};
      ConsoleReporter::ReportRuns({run});
    }
  }
};

}  // namespace

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

void PrintRatio(const std::string& title, double numerator, double denominator, const std::string& unit,
                Goal goal) {
  const double ratio = numerator / denominator;
  const bool at_most = goal.bound == Goal::kAtMost;
  const bool met = at_most ? ratio <= goal.ratio : ratio >= goal.ratio;
  std::printf("RATIO %s: %.4g / %.4g %s = %.3fx (goal: at %s %gx) %s\n", title.c_str(), numerator,
              denominator, unit.c_str(), ratio, at_most ? "most" : "least", goal.ratio,
              met ? "met" : "MISSED");
  std::fflush(stdout);
}

void RunBenchmarks(int argc, char** argv) {
  // Flags on the command line come later, and so win.
  std::vector<std::string> words{argv[0], "--benchmark_repetitions=9", "--benchmark_min_time=0.1",
                                 "--benchmark_enable_random_interleaving=true"};
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> arguments(words.size());
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  MedianReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
}

void CompareBenchmarks(const std::string& title, const std::string& numerator, const std::string& denominator,
                       Goal goal) {
  if (!medians.contains(numerator) || !medians.contains(denominator)) return;
  PrintRatio(title, medians[numerator].time, medians[denominator].time, medians[numerator].unit, goal);
}

}  // namespace gcevents::bench
