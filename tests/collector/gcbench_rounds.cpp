// gcbench_rounds ROUNDS: for counting instructions with and without events compiled in.
#include "tools/workload/gcbench.h"

int main(int argc, char** argv) {
  using namespace gcevents;
  gc::Heap heap({.limit_bytes = std::size_t{64} << 20});
  gc::Mutator mutator(heap);
  workload::GcBench bench(workload::EmbeddedMemory{mutator, workload::EmbeddedMemory::Types(heap)});
  for (int rounds = argc > 1 ? std::stoi(argv[1]) : 1; rounds > 0; --rounds) bench.RunOnce();
}
