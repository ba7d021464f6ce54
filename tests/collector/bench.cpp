// The collector against Boehm's, what tracing costs it, and how it scales.
#include <benchmark/benchmark.h>
#include <gc.h>

#include <cstdio>

#include "tests/collector/fixture.h"
#include "tests/support/process.h"
#include "tests/support/ratios.h"
#include "tools/workload/gcbench.h"

namespace gcevents::test {
namespace {

using bench::Goal;
constexpr char kVerboseGc[] = "Microsoft-Windows-DotNETRuntime:0x1:5";

struct BoehmMemory {
  struct Node {
    Node *left, *right;
    int i, j;
  };

  template <class T>
  static T* Hold(T* object) {
    return object;
  }
  static Node* NewNode() { return Checked<Node>(GC_MALLOC(sizeof(Node))); }
  static double* NewDoubles(std::size_t length) {
    return Checked<double>(GC_MALLOC_ATOMIC(length * sizeof(double)));
  }
  static double* Data(double* array) { return array; }

  template <class T>
  static T* Checked(void* memory) {
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<T*>(memory);
  }
};

// Boehm's heap cannot shrink, so there is one limit: four times GCBench's peak of live data. With half
// of that Boehm is slower and nearly runs out. Its heap starts at full size, where it collects least.
constexpr std::size_t kLimit = 64 * kMiB;

void GcBenchOnBoehm(benchmark::State& state) {
  workload::GcBench bench(BoehmMemory{});
  for ([[maybe_unused]] auto round : state) bench.RunOnce();
}
BENCHMARK(GcBenchOnBoehm)->Unit(benchmark::kMillisecond);

void GcBenchOnOurs(benchmark::State& state) {
  gc::Heap heap({.limit_bytes = kLimit});
  gc::Mutator mutator(heap);
  workload::GcBench bench(workload::EmbeddedMemory{mutator, workload::EmbeddedMemory::Types(heap)});
  bench.RunOnce();  // Boehm's heap lasts between repetitions, so its pages have been touched too.
  for ([[maybe_unused]] auto round : state) bench.RunOnce();
}
BENCHMARK(GcBenchOnOurs)->Unit(benchmark::kMillisecond);

// A gen0 collection with 1,000 survivors that old objects refer to, beside that many MiB of gen2.
void YoungCollection(benchmark::State& state) {
  World w(gc::HeapOptions{});
  gc::Root<Node> old(w.mutator);
  for (std::size_t i = 0; i < static_cast<std::size_t>(state.range(0)) * kMiB / sizeof(Node); ++i)
    w.Push(old, i);
  w.heap.Collect();
  w.heap.Collect();
  for ([[maybe_unused]] auto round : state) {
    gc::Root<Node> holder(w.mutator, old);
    for (std::size_t i = 0; i < 1000; ++i, holder = holder->next) holder->other = w.NewNode(i);
    w.heap.Collect(gc::kGen0);
  }
}
BENCHMARK(YoungCollection)->Arg(1)->Arg(256)->Iterations(1000)->Unit(benchmark::kMicrosecond);

// Of all threads, a session's writer included. These differences are too small to time.
double MillionsOfInstructions(const std::string& program, int rounds, bool is_traced) {
  const TempDir folder;
  Command command{{"valgrind", "--tool=cachegrind", "--cache-sim=no",
                   "--cachegrind-out-file=" + (folder / "counts").string(), Program(program),
                   std::to_string(rounds)}};
  // Valgrind would count each byte of a `rep stosb` as an instruction, and so flatter the ratios.
  command.environment["GLIBC_TUNABLES"] =
      "glibc.cpu.x86_rep_stosb_threshold=0x7fffffff:glibc.cpu.x86_rep_movsb_threshold=0x7fffffff";
  if (is_traced)
    command.environment.insert(
        {{"GCEVENTS_TRACE", folder / "t.nettrace"}, {"GCEVENTS_PROVIDERS", kVerboseGc}});
  OutputOf(command);
  const std::string counts = ReadFile(folder / "counts"), label = "summary:";
  return std::stod(counts.substr(counts.rfind(label) + label.size())) / 1e6;
}

void CountWhatTracingCosts() {
  const auto round = [](const char* title, const std::string& program, bool is_traced) {
    const double fixed = MillionsOfInstructions(program, 0, is_traced);
    std::printf("Start-up and exit, %s: %.1f M instructions\n", title, fixed);
    return MillionsOfInstructions(program, 1, is_traced) - fixed;
  };
  const double compiled_out = round("events compiled out", "gcbench_without_events", false);
  const double idle = round("idle tracing", "gcbench_with_events", false);
  const double verbose = round("verbose GC session", "gcbench_with_events", true);
  bench::PrintRatio("A round of GCBench: idle tracing / events compiled out", idle, compiled_out,
                    "M instructions", {Goal::kAtMost, 1.005});
  bench::PrintRatio("A round of GCBench: verbose GC session / events compiled out", verbose, compiled_out,
                    "M instructions", {Goal::kAtMost, 1.02});
}

}  // namespace
}  // namespace gcevents::test

int main(int argc, char** argv) {
  using namespace gcevents;
  using namespace gcevents::test;
  GC_INIT();
  GC_set_max_retries(2);  // At its limit it should collect, not give up.
  GC_set_max_heap_size(kLimit);
  GC_expand_hp(kLimit - GC_get_heap_size());

  bench::RunBenchmarks(argc, argv);
  bench::CompareBenchmarks("GCBench in 64 MiB: Boehm GC / the collector", "GcBenchOnBoehm", "GcBenchOnOurs",
                           {Goal::kAtLeast, 2});
  bench::CompareBenchmarks("A gen0 collection: beside 256 MiB / 1 MiB of gen2", "YoungCollection/256",
                           "YoungCollection/1", {Goal::kAtMost, 1.5});
  if (IsOnPath("valgrind")) {
    CountWhatTracingCosts();
  } else {
    std::puts("Counting what tracing costs needs valgrind, which is not on PATH.");
  }
}
