// Symbol visibility. The run-time library is shared, so that every module of a process writes to one
// set of sessions. A manifest's generated state is private to the module that links it.
#pragma once

#if defined(_WIN32)
#if defined(GCEVENTS_BUILDING_RUNTIME)
#define GCEVENTS_API __declspec(dllexport)
#else
#define GCEVENTS_API __declspec(dllimport)
#endif
#define GCEVENTS_LOCAL
#else
#define GCEVENTS_API __attribute__((visibility("default")))
#define GCEVENTS_LOCAL __attribute__((visibility("hidden")))
#endif

#if defined(_MSC_VER)
#define GCEVENTS_NOINLINE __declspec(noinline)
#else
#define GCEVENTS_NOINLINE __attribute__((noinline))
#endif

// The test in a fire function is inlined at every optimization level.
#if defined(_MSC_VER)
#define GCEVENTS_INLINE __forceinline
#else
#define GCEVENTS_INLINE __attribute__((always_inline)) inline
#endif
