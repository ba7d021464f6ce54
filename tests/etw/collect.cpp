// Runs the embedded collector, for its events to be judged.
#include <gcevents/gc/heap.h>

#include <cstdio>

namespace gc = gcevents::gc;

struct Link : gc::Object {
  gc::Ref<Link> next;
};

int main() {
  gc::Heap heap({.limit_bytes = 16 << 20});
  const gc::Type& type = heap.DefineType<Link>("Link", &Link::next);
  gc::Mutator mutator(heap);
  for (int i = 0; i < 2'000'000; ++i) mutator.New<Link>(type);
  heap.Collect();
  std::printf("%llu\n", static_cast<unsigned long long>(heap.GetMemoryInfo().last_collection.index));
}
