// Prints the address of each object that it allocates. Each is large enough to make an allocation tick.
#include <gcevents/gc/heap.h>

#include <iostream>

int main() {
  gcevents::gc::Heap heap;
  const gcevents::gc::Type& type = heap.DefineArrayType<char>("Buffer");
  gcevents::gc::Mutator mutator(heap);
  for (int i = 0; i < 5; ++i) {
    std::cout << reinterpret_cast<std::uintptr_t>(mutator.NewArray<char>(type, 200'000)) << '\n';
  }
}
