// gcevents-workload: something to trace.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "tools/workload/workload.h"

int main(int argc, char** argv) {
  using namespace gcevents;
  struct Scenario {
    void (*run)(gc::Heap&, const workload::Run&);
    unsigned threads;
  };
  const std::map<std::string, Scenario> scenarios{{"gcbench", {workload::RunGcBench, 1}},
                                                  {"cache", {workload::RunCache, 4}},
                                                  {"leak", {workload::RunLeak, 1}}};

  std::string name;
  double seconds = 0;
  unsigned threads = 0;
  gc::HeapOptions options;
  CLI::App app("Runs a scenario on the embedded collector.", "gcevents-workload");
  app.add_option("scenario", name,
                 "gcbench: binary trees. cache: threads, large objects, pins, handles, finalizers and frozen "
                 "strings. leak: an old object that suddenly holds many young ones.")
      ->required()
      ->check(CLI::IsMember(scenarios));
  app.add_option("--seconds", seconds, "Repeat it for this long. Default: run it once.")
      ->check(CLI::Range(0.0, 1e9));
  app.add_option("--threads", threads, "Mutator threads. Default: 4 for cache, otherwise 1.")
      ->check(CLI::Range(1, 1024));
  app.add_option("--heap-limit", options.limit_bytes, "Such as 64M. Default: the machine's memory.")
      ->transform(CLI::AsSizeValue(false));
  app.add_flag("--verify", options.verify, "Check the whole heap after each collection.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  // An interrupted run ends like any other, so its trace is complete.
  for (const int number : {SIGINT, SIGTERM})
    std::signal(number, [](int) { workload::Run::interrupted = true; });
  try {
    const Scenario& scenario = scenarios.at(name);
    const auto duration =
        std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
    gc::Heap heap(options);
    scenario.run(heap,
                 {threads != 0 ? threads : scenario.threads, std::chrono::steady_clock::now() + duration});

    const gc::MemoryInfo info = heap.GetMemoryInfo();
    std::printf("allocated: %.1f MB\n", static_cast<double>(info.allocated_bytes) / 1e6);
    for (std::size_t i = 0; i < info.collections.size(); ++i) {
      std::printf("gen%zu: %s\n", i, std::to_string(info.collections[i]).c_str());
    }
    std::printf("collections: %s\n", std::to_string(info.last_collection.index).c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gcevents-workload: %s\n", error.what());
    return 2;
  }
}
