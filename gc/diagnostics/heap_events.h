// A heap walk, as events.
#pragma once

#include <gcevents/gc/heap_diagnostics.h>
#include <gcevents/session.h>

namespace gcevents::gc {

// These fire to no EventPipe session but `session`. If it loses an event, or `is_spoiled` turns true, they
// give up and fail the session, so that no reader takes what it got for the whole heap.
void FireSnapshot(SessionId session, const WalkableHeap& heap, const std::function<bool()>& is_spoiled);
void FireGenAwareSnapshot(SessionId session, const WalkableHeap& heap, const MarkSummary& summary);

}  // namespace gcevents::gc
