// Runs inside .NET, as its GC, and fires one event through the runtime's sink and through our function.
#include <gc_events/events.h>
#include <gcevents/session.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "gc/clr/sink.h"
#include "tests/bridge/forwarding_gc.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;

// The event is GCMarkWithType. The runtime records no stack for it, so both sides do the same job.
constexpr auto kKind = gc_events::GCRootKindMap::Stack;

clr::Sink* runtime_sink = nullptr;

double Nanoseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

// Prints the CPU time for each event: on this thread, and in the process until `finish` has them in a file.
template <class Fire, class Finish>
void Measure(const char* name, Fire fire, Finish finish) {
  const std::uint64_t count = std::stoull(std::getenv("BENCH_EVENTS"));
  const double process_start = Nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  const double thread_start = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  for (std::uint64_t i = 0; i < count; ++i) fire(i);
  const double on_thread = Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - thread_start;
  finish();
  const double in_process = Nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - process_start;
  std::printf("%s thread: %f\n%s total: %f\n", name, on_thread / static_cast<double>(count), name,
              in_process / static_cast<double>(count));
  std::fflush(stdout);
}

void WaitUntilItStopsGrowing(const fs::path& file) {
  for (std::uintmax_t size = 0, last = 1; size != last; size = fs::file_size(file)) {
    last = size;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

}  // namespace

void OnInitialized(void* runtime, void* /*heap*/) {
  runtime_sink = clr::ForeignObject(runtime).Call(clr::runtime_method::kEventSink);
}

extern "C" [[gnu::visibility("default")]] void FireBoth() {
  Measure(
      "runtime", [](std::uint64_t i) { runtime_sink->GCMarkWithType(0, kKind, i); },
      [] { WaitUntilItStopsGrowing(std::getenv("DOTNET_EventPipeOutputPath")); });

  Session session(std::getenv("BENCH_TRACE"));
  Measure(
      "gcevents", [](std::uint64_t i) { gc_events::FireGCMarkWithType(0, 0, kKind, i); },
      [&] { session.Stop(); });
}

}  // namespace gcevents::test
