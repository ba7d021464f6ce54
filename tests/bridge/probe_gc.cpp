// Sits below the bridge, where it sees what the real GC sees and can do what that could.
#include <cstdio>
#include <set>
#include <utility>

#include "tests/bridge/forwarding_gc.h"

namespace gcevents::test {
namespace {

void* the_runtime = nullptr;
clr::ForeignObject the_heap;

void ControlEvents(void* /*heap*/, std::uint32_t keywords, std::uint32_t level) {
  the_heap.Call(clr::heap_method::kControlEvents, keywords, level);
  static int changes = 0;
  std::fprintf(stderr, "switch %d: keywords %#x, level %u\n", ++changes, keywords, level);
}

// On x86-64 and arm64 a callee ignores the arguments that it does not have.
template <std::size_t... kIndex>
void CallWithDistinctValues(const clr::ForeignObject& sink, std::size_t slot,
                            std::index_sequence<kIndex...>) {
  sink.Call(clr::Method<void(decltype(kIndex)...)>{slot}, (slot + kIndex)...);
}

}  // namespace

void OnInitialized(void* runtime, void* heap) {
  the_runtime = runtime;
  the_heap = clr::ForeignObject(heap);
  the_heap.Replace(clr::heap_method::kControlEvents, ControlEvents);
}

// Reaches the events that no program can provoke at will, and tells apart fields that often hold the same
// value. It leaves out the slots whose arguments point at something, and the allocation ticks.
extern "C" [[gnu::visibility("default")]] void CallEverySlot() {
  const std::set<std::size_t> left_out{0, 12, 13, 14, 15, 17, 18, 19};
  const clr::ForeignObject sink(clr::ForeignObject(the_runtime).Call(clr::runtime_method::kEventSink));
  for (std::size_t slot = 0; slot < 38; ++slot) {
    if (!left_out.contains(slot)) CallWithDistinctValues(sink, slot, std::make_index_sequence<15>());
  }
}

}  // namespace gcevents::test
