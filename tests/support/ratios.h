// Speed goals are ratios of two things timed in one run. This prints them in one form.
#pragma once

#include <string>
#include <vector>

namespace gcevents::bench {

struct Goal {
  enum Bound { kAtMost, kAtLeast } bound;
  double ratio;
};

double Median(std::vector<double> values);

// Prints `numerator / denominator`, both in `unit`, and whether it meets the goal.
void PrintRatio(const std::string& title, double numerator, double denominator, const std::string& unit,
                Goal goal);

// Runs the program's Google Benchmarks, as BENCHMARK_MAIN does. Repetitions are interleaved, so that
// drift in the machine's speed hits both sides of a ratio alike.
void RunBenchmarks(int argc, char** argv);

// Prints the ratio of two benchmarks' median wall times, unless one of them did not run.
void CompareBenchmarks(const std::string& title, const std::string& numerator, const std::string& denominator,
                       Goal goal);

}  // namespace gcevents::bench
