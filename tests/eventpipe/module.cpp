// A shared library with its own copy of the program's provider, and a second manifest.
#include <gc_events/events.h>
#include <piped/events.h>

extern "C" __attribute__((visibility("default"))) void FireMarks(std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i)
    gc_events::FireGCMarkWithType(1, 2, gc_events::GCRootKindMap::Handle, i);
}

extern "C" __attribute__((visibility("default"))) void FireTicks(std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) piped::FireTick(i);
}
