// A GC library for tests and benchmarks that passes everything on to the runtime's own.
#pragma once

#include "gc/clr/interface.h"

namespace gcevents::test {

// Each library that is built on forwarding_gc.cpp defines this. It runs once the real GC is initialized.
void OnInitialized(void* runtime, void* heap);

}  // namespace gcevents::test
