#include "tools/workload/gcbench.h"

namespace gcevents::workload {

void RunGcBench(gc::Heap& heap, const Run& run) {
  const EmbeddedMemory::Types types(heap);
  run.OnEachThread(heap, [&](gc::Mutator& mutator, unsigned /*index*/) {
    GcBench bench(EmbeddedMemory{mutator, types});
    do {
      bench.RunOnce();
    } while (!run.is_over());
  });
}

}  // namespace gcevents::workload
