// What linking the run-time library and our events adds to a program that nobody traces.
#include <benchmark/benchmark.h>

#include <cstdio>

#include "tests/support/process.h"
#include "tests/support/ratios.h"

int main(int argc, char** argv) {
  using namespace gcevents;
  for (const char* name : {"without_events", "with_events"}) {
    const test::Command command{{test::Program(name)}};
    benchmark::RegisterBenchmark(name,
                                 [command](benchmark::State& state) {
                                   while (state.KeepRunning()) test::OutputOf(command);
                                 })
        ->Unit(benchmark::kMillisecond)
        ->UseRealTime();
    for (const std::string& line : test::Lines(test::OutputOf(command))) {
      if (line.starts_with("VmRSS") || line.starts_with("RssAnon") || line.starts_with("Threads")) {
        std::printf("%s %s\n", name, line.c_str());
      }
    }
  }
  bench::RunBenchmarks(argc, argv);
}
