#include "tools/workload/gcbench.h"

namespace gcevents::workload {

void RunGcBench(gc::Heap& heap, const Run& run) {
  using Node = EmbeddedMemory::Node;
  const gc::Type& node = heap.DefineType<Node>("TreeNode", &Node::left, &Node::right);
  const gc::Type& doubles = heap.DefineArrayType<double>("Double[]");
  run.OnEachThread(heap, [&](gc::Mutator& mutator, unsigned /*index*/) {
    GcBench bench(EmbeddedMemory{mutator, node, doubles});
    do {
      bench.RunOnce();
    } while (!run.is_over());
  });
}

}  // namespace gcevents::workload
