// The embedded collector's side of <gcevents/gc/heap_diagnostics.h>.
#pragma once

#include <gcevents/gc/heap_diagnostics.h>
#include <gcevents/gc/observer.h>

namespace gcevents::gc {

HeapType DescriptionOf(const Type& type, bool is_frozen = false);

void ShowTo(HeapDiagnostics& diagnostics, const MarkedHeap& heap);

}  // namespace gcevents::gc
