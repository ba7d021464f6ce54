// A heap with a few types, and an observer that keeps what it is told.
#pragma once

#include <gcevents/gc/heap.h>

#include <algorithm>

namespace gcevents::test {

inline constexpr std::size_t kKiB = 1024, kMiB = 1024 * kKiB;

struct Node : gc::Object {
  gc::Ref<Node> next;
  gc::Ref<> other;
  std::size_t value;
};
using Chars = gc::Array<char>;
using Nodes = gc::Array<gc::Ref<Node>>;

struct Recorder : gc::Observer {
  bool WantsAllocations() const override { return wants_allocations; }
  void ObjectAllocated(gc::Object* object) override { allocated.push_back(object); }
  void HeapMarked(const gc::MarkedHeap& heap) override {
    if (on_marked) on_marked(heap);
  }
  void CollectionFinished(const gc::CollectionInfo& collection) override {
    collections.push_back(collection);
  }

  bool wants_allocations = false;
  std::vector<gc::Object*> allocated;
  std::function<void(const gc::MarkedHeap&)> on_marked;
  std::vector<gc::CollectionInfo> collections;
};

inline gc::HeapOptions SmallHeap(std::size_t limit = 64 * kMiB, gc::Observer* observer = nullptr) {
  gc::HeapOptions options{
      .limit_bytes = limit, .gen0_bytes = 256 * kKiB, .old_bytes = 2 * kMiB, .verify = true};
  if (observer != nullptr) options.observers = {observer};
  return options;
}

struct World {
  explicit World(const gc::HeapOptions& options = SmallHeap()) : heap(options) {}

  Node* NewNode(std::size_t value, gc::Placement placement = gc::Placement::kMovable) {
    Node* node = placement == gc::Placement::kMovable ? mutator.New<Node>(node_type)
                                                      : mutator.New<Node>(node_type, placement);
    node->value = value;
    return node;
  }
  Chars* NewChars(std::size_t length, gc::Placement placement = gc::Placement::kMovable) {
    return mutator.NewArray<char>(chars_type, length, placement);
  }
  Chars* Freeze(std::string_view text) {
    Chars* chars = NewChars(text.size(), gc::Placement::kFrozen);
    std::copy(text.begin(), text.end(), chars->begin());
    return chars;
  }
  Nodes* NewNodes(std::size_t length) { return mutator.NewArray<gc::Ref<Node>>(nodes_type, length); }
  void Push(gc::Root<Node>& list, std::size_t value) {
    Node* node = NewNode(value);
    node->next = list;
    list = node;
  }
  void MakeGarbage(std::size_t bytes) {
    for (std::size_t made = 0; made < bytes; made += kKiB) NewChars(kKiB - sizeof(Chars));
  }
  const gc::Type& DefineFinalizable(gc::Finalizer finalizer) {
    gc::TypeDescription type = gc::Heap::Describe<Node>("Finalizable", &Node::next, &Node::other);
    type.finalizer = std::move(finalizer);
    return heap.DefineType(std::move(type));
  }

  gc::Heap heap;
  const gc::Type& node_type = heap.DefineType<Node>("Node", &Node::next, &Node::other);
  const gc::Type& chars_type = heap.DefineArrayType<char>("Char[]");
  const gc::Type& nodes_type = heap.DefineArrayType<gc::Ref<Node>>("Node[]");
  gc::Mutator mutator{heap};
};

// Seeded random mutation on several threads, checked against a shadow graph. Returns the first
// difference that it found, or nothing. The calling thread must not be a running mutator.
struct MutationResult {
  std::string problem;
  std::size_t out_of_memory = 0;
};
MutationResult MutateRandomly(gc::Heap& heap, unsigned seed, std::size_t steps_per_thread);

}  // namespace gcevents::test
