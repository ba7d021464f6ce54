// The GC counters on the embedded collector: by the C++ call, and as a session receives them.
#include <gc_events/events.h>
#include <gcevents/gc/counters.h>
#include <gcevents/gc/diagnostics.h>
#include <gcevents/gc/heap.h>
#include <gcevents/session.h>

#include <atomic>
#include <nlohmann/json.hpp>
#include <numeric>

#include "tests/dotnet/judge.h"
#include "tests/live/client.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

class Counters : public testing::Test {
 protected:
  // Allocates on every kind of heap, which brings GCs of every generation.
  void Work(int rounds) {
    gc::Root<gc::Array<char>> kept(mutator_);
    for (int round = 0; round < rounds; ++round) {
      for (int i = 0; i < 1000; ++i) kept = mutator_.NewArray<char>(text_, 1000);
      mutator_.NewArray<char>(text_, 200'000);
      mutator_.NewArray<char>(text_, 50'000, gc::Placement::kPinned);
      mutator_.NewArray<char>(text_, 100, gc::Placement::kFrozen);
      if (round % 3 == 0) heap_.Collect(round % 2 == 0 ? gc::kGen2 : gc::kGen1);
    }
  }

  const TempDir dir_{"/tmp"};
  gc::Heap heap_{{.gen0_bytes = 1 << 20, .diagnostics = false}};
  gc::Mutator mutator_{heap_};
  const gc::Type& text_ = heap_.DefineArrayType<char>("char[]");
};

// The counters read the clock after the trace has, and before the thread fires its next event. So the
// trace gives exact bounds on each time, however busy the machine is.
struct Bounds {
  std::vector<std::int64_t> lower, upper;

  void Add(const json& events, std::size_t from, std::size_t to) {
    const auto time = [&](std::size_t index) { return events.at(index)["timestamp"].get<std::int64_t>(); };
    lower.push_back(time(to) - time(from + 1));
    upper.push_back(time(to + 1) - time(from));
  }

  void Check(const gc::Distribution& actual) {
    ASSERT_EQ(actual.count(), lower.size());
    ASSERT_GT(actual.count(), 3U);
    std::ranges::sort(lower);
    std::ranges::sort(upper);
    const auto expect = [](const char* name, auto value, std::int64_t low, std::int64_t high) {
      EXPECT_TRUE(value >= low && value <= high)
          << name << ' ' << *value << " is not in " << low << ".." << high;
    };
    const auto count = static_cast<std::int64_t>(lower.size());
    const std::size_t p95 = (lower.size() * 95 + 99) / 100 - 1;
    expect("min", actual.min(), lower.front(), upper.front());
    expect("max", actual.max(), lower.back(), upper.back());
    expect("mean", actual.mean(), std::reduce(lower.begin(), lower.end()) / count,
           std::reduce(upper.begin(), upper.end()) / count + 1);
    expect("p95", actual.Percentile(95), lower[p95] - lower[p95] / 100, upper[p95] + upper[p95] / 100);
  }
};

TEST_F(Counters, AgreeWithTheSameRunsTraceAsTraceEventReadsIt) {
  REQUIRE_TOOL("dotnet");
  Session session(dir_ / "run.nettrace");
  gc::GcCounters counters;
  Work(120);
  const gc::CounterValues values = counters.Read();
  gc::FireDynamicEvent("done", {});
  session.Stop();

  const json events = JudgeEvents(dir_ / "run.nettrace")["events"];
  constexpr std::size_t kAny = gc::kCondemnedCount;
  std::array<Bounds, kAny + 1> pauses, gaps;
  std::array<std::optional<std::size_t>, kAny + 1> last_restart;
  std::map<gc_events::GCAllocationKindMap, std::int64_t> allocated;
  std::size_t suspend = 0, generation = 0;
  json sizes, non_gc;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const std::string name = events[i]["name"];
    const json& fields = events[i]["fields"];
    if (name == "GC/SuspendEEStart") suspend = i;
    if (name == "GC/Start") generation = fields["Depth"];
    if (name == "GC/HeapStats") sizes = fields;
    if (name.starts_with("NonGC") && name.ends_with("HeapStats")) non_gc = fields;
    if (name == "GC/AllocationTick")
      allocated[fields["AllocationKind"]] += fields["AllocationAmount64"].get<std::int64_t>();
    if (name != "GC/RestartEEStop") continue;
    for (const std::size_t series : {generation, kAny}) {
      pauses[series].Add(events, suspend, i);
      if (last_restart[series]) gaps[series].Add(events, *last_restart[series], suspend);
      last_restart[series] = i;
    }
  }

  for (std::size_t series = 0; series <= kAny; ++series) {
    SCOPED_TRACE(series);
    const gc::GenerationSummary& actual = series == kAny ? values.gcs.all() : values.gcs.generation(series);
    pauses[series].Check(actual.pause_ns);
    gaps[series].Check(actual.between_ns);
  }
  EXPECT_EQ(values.paused.count(), values.gcs.all().pause_ns.sum());
  EXPECT_NEAR(values.percent_paused(), 100.0 * values.paused / values.window, 1e-9);
  using enum gc_events::GCAllocationKindMap;
  EXPECT_EQ(values.allocated, (std::array{allocated.at(Small), allocated.at(Large), allocated.at(Pinned)}));
  for (std::size_t i = 0; i < gc::kGcGenerations; ++i) {
    EXPECT_EQ(values.sizes[i], sizes.at("GenerationSize" + std::to_string(i)).get<std::int64_t>());
  }
  EXPECT_EQ(values.non_gc_size, non_gc.at("Size").get<std::int64_t>());
  EXPECT_GT(values.non_gc_size, 0);
}

TEST_F(Counters, MissAtMostOneTickOfWhatWasAllocated) {
  gc::GcCounters counters;
  constexpr std::int64_t kObjects = 100'000;
  const auto size = static_cast<std::int64_t>(text_.SizeWith(1000));
  for (int i = 0; i < kObjects; ++i) mutator_.NewArray<char>(text_, 1000);
  const std::int64_t missed = kObjects * size - counters.Read().allocated[gc::kSoh];
  EXPECT_TRUE(missed >= 0 && missed < 1'100'000) << missed;
}

TEST_F(Counters, EnableNothingUntilAskedFor) {
  const auto enabled = [] {
    return std::ranges::count_if(gc_events::DotNETRuntime::provider().events(), &Event::Listeners);
  };
  gc::OpenDiagnostics({dir_ / "socket"});
  EXPECT_EQ(enabled(), 0);
  {
    const Client client(dir_ / "socket");
    client.Collect("System.Diagnostics.Metrics", 2, "SessionId=\"a;b\";Metrics=Other,System.Runtime");
    EXPECT_TRUE(gc_events::latest::IsEnabledGCStart());
    EXPECT_FALSE(gc_events::latest::IsEnabledGCPerHeapHistory() ||
                 gc_events::latest::IsEnabledGCMarkWithType());
  }
  EXPECT_TRUE(WaitUntil([&] { return enabled() == 0; }));
  gc::CloseDiagnostics();
}

TEST_F(Counters, AWindowWithNoGcHasNoPause) {
  gc::GcCounters counters, other;
  EXPECT_FALSE(gc::Total(counters.Read().sizes));
  heap_.Collect();
  EXPECT_EQ(counters.Read().gcs.generation(2).count, 1U);

  const gc::CounterValues idle = counters.Read();
  EXPECT_EQ(idle.gcs.all().count, 0U);
  EXPECT_FALSE(idle.gcs.all().pause_ns.max() || idle.gcs.all().between_ns.max());
  EXPECT_EQ(idle.percent_paused(), 0);
  EXPECT_TRUE(gc::Total(idle.sizes));
  EXPECT_GT(idle.since_last_gc, idle.window);
  EXPECT_EQ(other.Read().gcs.all().count, 1U);
}

TEST_F(Counters, CountEachGcInExactlyOneWindow) {
  gc::GcCounters counters;
  std::atomic<bool> is_done = false;
  std::uint64_t counted = 0;
  std::thread reader([&] {
    while (!is_done) {
      const gc::CounterValues values = counters.Read();
      counted += values.gcs.all().count;
      EXPECT_LE(values.paused, values.window);
      std::this_thread::sleep_for(100us);
    }
  });
  Work(100);
  is_done = true;
  reader.join();
  EXPECT_EQ(counted + counters.Read().gcs.all().count, heap_.GetMemoryInfo().last_collection.index);
}

}  // namespace
}  // namespace gcevents::test
