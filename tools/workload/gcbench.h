// GCBench, by John Ellis, Pete Kovac and Hans Boehm: binary trees of many lifetimes, built from the top
// and from the bottom, beside a tree and an array that last. The sizes are the usual ones.
//
// It is written over `Memory`, so that the benchmark can run the same code on another collector.
#pragma once

#include <gcevents/gc/heap.h>

#include "tools/workload/workload.h"

namespace gcevents::workload {

template <class Memory>
class GcBench {
 public:
  explicit GcBench(Memory memory) : memory_(memory) {}

  void RunOnce() {
    BuildUp(kStretchDepth);

    const auto lasting_tree = memory_.Hold(memory_.NewNode());
    BuildDown(kLastingDepth, lasting_tree);
    const auto lasting_array = memory_.Hold(memory_.NewDoubles(kArrayLength));
    for (int i = 1; i < kArrayLength / 2; ++i) Memory::Data(lasting_array)[i] = 1.0 / i;

    for (int depth = kMinDepth; depth <= kMaxDepth; depth += 2) {
      const int trees = 2 * NodesIn(kStretchDepth) / NodesIn(depth);
      for (int i = 0; i < trees; ++i) BuildDown(depth, memory_.NewNode());
      for (int i = 0; i < trees; ++i) BuildUp(depth);
    }
    Expect(Count(lasting_tree) == NodesIn(kLastingDepth) && Memory::Data(lasting_array)[1000] == 1.0 / 1000,
           "the long-lived data has changed");
  }

 private:
  using Node = typename Memory::Node;
  static constexpr int kStretchDepth = 18, kLastingDepth = 16, kMinDepth = 4, kMaxDepth = 16;
  static constexpr int kArrayLength = 500'000;

  static int NodesIn(int depth) { return (2 << depth) - 1; }
  static int Count(Node* node) { return node == nullptr ? 0 : 1 + Count(node->left) + Count(node->right); }

  // Older nodes get younger children.
  void BuildDown(int depth, Node* top) {
    if (depth == 0) return;
    const auto node = memory_.Hold(top);
    node->left = memory_.NewNode();
    node->right = memory_.NewNode();
    BuildDown(depth - 1, node->left);
    BuildDown(depth - 1, node->right);
  }

  Node* BuildUp(int depth) {
    if (depth == 0) return memory_.NewNode();
    const auto left = memory_.Hold(BuildUp(depth - 1));
    const auto right = memory_.Hold(BuildUp(depth - 1));
    Node* node = memory_.NewNode();
    node->left = left;
    node->right = right;
    return node;
  }

  Memory memory_;
};

struct EmbeddedMemory {
  struct Node : gc::Object {
    gc::Ref<Node> left, right;
    int i, j;
  };

  struct Types {
    explicit Types(gc::Heap& heap)
        : node(heap.DefineType<Node>("TreeNode", &Node::left, &Node::right)),
          doubles(heap.DefineArrayType<double>("Double[]")) {}
    const gc::Type &node, &doubles;
  };

  template <class T>
  gc::Root<T> Hold(T* object) const {
    return gc::Root<T>(mutator, object);
  }
  Node* NewNode() const { return mutator.New<Node>(types.node); }
  gc::Array<double>* NewDoubles(std::size_t length) const {
    return mutator.NewArray<double>(types.doubles, length);
  }
  static double* Data(gc::Array<double>* array) { return array->begin(); }

  gc::Mutator& mutator;
  Types types;
};

}  // namespace gcevents::workload
