// What the GC counters add to GCBench, and how fast the model that computes them takes events.
#include <gc_events/events.h>
#include <gcevents/gc/diagnostics.h>
#include <gcevents/gc/model.h>
#include <gcevents/listener.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "tests/live/client.h"
#include "tests/support/files.h"
#include "tests/support/ratios.h"
#include "tests/support/wait.h"
#include "tools/workload/gcbench.h"

namespace {

using namespace gcevents;
using workload::EmbeddedMemory;

constexpr int kPairs = 51;
constexpr int kRounds = 5;  // In each run.

// Of processor time, on all threads: so it includes those that publish the counters and write the stream.
template <class Function>
double Milliseconds(Function function) {
  const std::clock_t start = std::clock();
  function();
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

class Workload {
 public:
  // Every run starts from an empty heap, so that all have the same GCs.
  double Run() {
    heap_.Collect();
    gc::Mutator mutator(heap_);
    return Milliseconds([&] {
      for (int i = 0; i < kRounds; ++i) workload::GcBench(EmbeddedMemory{mutator, types_}).RunOnce();
    });
  }

 private:
  gc::Heap heap_{{.diagnostics = false}};
  const EmbeddedMemory::Types types_{heap_};
};

// What dotnet-counters does. A run is shorter than its interval, so this asks five times as often.
class Watcher {
 public:
  explicit Watcher(const std::filesystem::path& socket) : socket_(socket), client_(socket) {
    session_ = client_.Collect("System.Diagnostics.Metrics", 2, "Metrics=System.Runtime;RefreshInterval=0.2");
    client_.Read(1);  // The session is set up.
  }
  ~Watcher() {
    test::StopSession(socket_, session_);
    client_.Read();
    test::WaitUntil([] { return !gc_events::latest::IsEnabledGCStart(); });
  }

 private:
  std::filesystem::path socket_;
  test::Client client_;
  std::uint64_t session_;
};

// The difference is far below the machine's drift, so runs go in pairs, and the median pair stands.
void CompareWorkloads(Workload& workload) {
  const test::TempDir dir("/tmp");
  const std::filesystem::path socket = gc::OpenDiagnostics({dir / "socket"});
  struct Pair {
    double watched, plain;
    double ratio() const { return watched / plain; }
  };
  std::array<Pair, kPairs> pairs{};
  for (std::size_t run = 0; run < 2 * pairs.size(); ++run) {
    std::optional<Watcher> watcher;
    if (run % 4 == 1 || run % 4 == 2) watcher.emplace(socket);
    // One call for both kinds of run, so that they have the same code and stack addresses.
    const double time = workload.Run();
    (watcher ? pairs[run / 2].watched : pairs[run / 2].plain) = time;
  }
  gc::CloseDiagnostics();
  std::ranges::sort(pairs, {}, &Pair::ratio);
  const Pair& median = pairs[kPairs / 2];
  bench::PrintRatio("GCBench with counters / without", median.watched, median.plain, "CPU ms",
                    {bench::Goal::kAtMost, 1.01});
  std::printf("  the middle half of %d pairs: %.3f to %.3f\n", kPairs, pairs[kPairs / 4].ratio(),
              pairs[kPairs * 3 / 4].ratio());
}

void TimeModel(Workload& workload) {
  std::vector<std::pair<const EventInfo*, std::vector<std::byte>>> events;
  {
    const Listener recorder(
        [](const ProviderInfo& provider, const EventInfo& event) {
          return (event.keywords & provider.default_keywords) != 0;
        },
        [&](const ProviderInfo&, const EventInfo& event, Bytes payload) {
          events.emplace_back(&event, std::vector(payload.begin(), payload.end()));
        });
    workload.Run();
  }
  std::int64_t added = 0, gcs = 0;
  gc::GcModel model([&](const gc::GcRecord&) { ++gcs; });
  const double time = Milliseconds([&] {
    while (added < 50'000'000) {
      for (const auto& [info, payload] : events) model.Add({info, gc::Nanoseconds(++added), 1, payload});
    }
  });
  std::printf("GC model: %.0f million events a second, with one GC in %.0f events\n",
              static_cast<double>(added) / time / 1e3, static_cast<double>(added) / static_cast<double>(gcs));
}

}  // namespace

int main() {
  Workload workload;
  workload.Run();
  CompareWorkloads(workload);
  TimeModel(workload);
}
