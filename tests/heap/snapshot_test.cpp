// Snapshots of the embedded collector's heap, as dotnet-gcdump and TraceEvent see them.
#include <gcevents/gc/diagnostics.h>
#include <gcevents/gc/heap.h>
#include <gcevents/listener.h>
#include <gcevents/session.h>
#include <gmock/gmock.h>

#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/heap/fixtures.h"
#include "tests/heap/remote_snapshot.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct Pair : gc::Object {
  gc::Ref<> first, second;
};

// A heap with some of everything, and enough of each that its bulk event must be split.
class Zoo {
 public:
  static constexpr std::int64_t kMany = 6000;

  explicit Zoo(const gc::HeapOptions& options = {}) : heap(options) {
    const gc::Type& pair = heap.DefineType<Pair>("Pair", &Pair::first, &Pair::second);
    const gc::Type& odd = heap.DefineType<Pair>("Größe<𝄞>", &Pair::first, &Pair::second);
    const gc::Type& text = heap.DefineArrayType<char>("Text");
    const gc::Type& table = heap.DefineArrayType<gc::Ref<>>("Table");
    gc::Mutator mutator(heap);
    auto* const frozen = mutator.New<Pair>(pair, gc::Placement::kFrozen);
    frozen->first = mutator.NewArray<char>(text, 8, gc::Placement::kFrozen);
    frozen->second = frozen;
    mutator.NewArray<char>(text, 8, gc::Placement::kFrozen);  // Nothing refers to it.

    const gc::Root slots(mutator, mutator.NewArray<gc::Ref<>>(table, 2 * kMany));
    handles_.emplace_back(heap, slots.get());
    for (std::size_t i = 0; i < kMany; ++i) {
      const gc::Root key(mutator, mutator.New<Pair>(pair));
      key->first = frozen;
      (*slots)[i] = key.get();
      statics_.emplace_back(heap, "Zoo.keys") = key.get();
      handles_.emplace_back(heap, key.get(), gc::HandleKind::kWeak);
      gc::Object* const value = mutator.New(odd);
      dependents_.emplace_back(heap, key.get(), value);
      mutator.New(odd);  // Garbage.
    }
    handles_.emplace_back(heap, mutator.NewArray<char>(text, 48, gc::Placement::kPinned),
                          gc::HandleKind::kPinned);
    statics_.emplace_back(heap, std::string(100'000, 'n')) = frozen;
  }

  std::uint64_t collections() const { return heap.GetMemoryInfo().last_collection.index; }
  void AwaitCollections(std::uint64_t count) const {
    ASSERT_TRUE(WaitUntil([&] { return collections() >= count; }));
  }

  const Counts objects{{"Pair", kMany}, {"Größe<𝄞>", kMany}, {"Table", 1},
                       {"Text", 1},     {"Pair (NonGC)", 1}, {"Text (NonGC)", 1}};
  const Counts bytes{{"Pair", 24 * kMany}, {"Größe<𝄞>", 24 * kMany}, {"Table", 16 + 16 * kMany},
                     {"Text", 64},         {"Pair (NonGC)", 24},     {"Text (NonGC)", 24}};
  const Counts links{{"Table -> Pair", kMany},
                     {"Pair -> Pair (NonGC)", kMany},
                     {"Pair (NonGC) -> Pair (NonGC)", 1},
                     {"Pair (NonGC) -> Text (NonGC)", 1},
                     {"key Pair -> Größe<𝄞>", kMany},
                     {"static Zoo.keys -> Pair", kMany},
                     {"static " + std::string(16'384, 'n') + " -> Pair (NonGC)", 1},
                     {"Handle None -> Table", 1},
                     {"Handle WeakRef -> Pair", kMany},
                     {"Handle Pinning -> Text", 1}};
  gc::Heap heap;

 private:
  std::deque<gc::Handle<>> handles_;
  std::deque<gc::Static<>> statics_;
  std::deque<gc::DependentHandle<>> dependents_;
};

void ExpectWhole(const nlohmann::json& judged, const Zoo& zoo) {
  EXPECT_EQ(judged["EventsLost"], 0);
  EXPECT_EQ(judged["objects"].get<Counts>(), zoo.objects);
  EXPECT_EQ(judged["bytes"].get<Counts>(), zoo.bytes);
  EXPECT_EQ(judged["links"].get<Counts>(), zoo.links);
}

void ExpectWhole(const GcDumpReport& report, const Zoo& zoo) {
  std::int64_t total = 0;
  for (const auto& [name, count] : zoo.objects) {
    const std::string shown = name == "Table" ? "Table (Bytes > 10K)" : name;
    EXPECT_EQ(report.objects.at(shown), count) << name;
    EXPECT_EQ(report.sizes.at(shown) * count, zoo.bytes.at(name)) << name;
    total += zoo.bytes.at(name);
  }
  EXPECT_EQ(report.objects.size(), zoo.objects.size());
  EXPECT_EQ(report.total_bytes, total);
}

// Takes 4 KB each millisecond, for as long as `room` lasts.
struct SlowSink : Sink {
  SlowSink(std::string& taken, const std::atomic<std::size_t>& room) : taken(taken), room(room) {}

  std::size_t Write(Bytes bytes) override {
    std::this_thread::sleep_for(1ms);
    const std::size_t size = std::min({bytes.size(), std::size_t{4096}, room - taken.size()});
    taken.append(reinterpret_cast<const char*>(bytes.data()), size);
    return size;
  }

  std::string& taken;
  const std::atomic<std::size_t>& room;
};

class Snapshot : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("dotnet"); }

  const TempDir dir_;
  const SessionOptions request_{{{kRuntime, kSnapshotKeywords}}};
};

TEST_F(Snapshot, DotnetGcdumpReportsTheHeapsTypesCountsAndSizes) {
  const Zoo zoo;
  const std::string pid = std::to_string(getpid());
  OutputOf({{DotnetTool("dotnet-gcdump"), "collect", "-p", pid, "-o", dir_ / "zoo.gcdump"}});
  ExpectWhole(GcDumpReport({dir_ / "zoo.gcdump"}), zoo);
  ExpectWhole(GcDumpReport({"-p", pid}), zoo);
  EXPECT_EQ(zoo.collections(), 2U);
}

TEST_F(Snapshot, GenerationalAwareDumpAndTraceHoldTheSameHeap) {
  const GenAwareScope scope(dir_, {{"GEN", "2"}, {"DUMP", "1"}});
  Zoo zoo;
  zoo.heap.Collect();
  ExpectWhole(GcDumpReport({GenAwareFile(dir_, getpid(), ".gcdump")}), zoo);
  const nlohmann::json judged = Judge({"heap", GenAwareFile(dir_, getpid(), ".nettrace")})[0];
  ExpectWhole(judged, zoo);
  EXPECT_EQ(judged["generations"].get<Counts>(),
            (Counts{{"-1", 48}, {"0", 48 * Zoo::kMany}, {"3", zoo.bytes.at("Table")}, {"4", 64}}));

  const std::filesystem::path tools = std::filesystem::path(DotnetTool("dotnet-gcdump")).parent_path();
  const nlohmann::json dump = Judge({"gcdump", tools, GenAwareFile(dir_, getpid(), ".gcdump")})[0];
  EXPECT_EQ(dump["generations"], judged["generations"]);
  EXPECT_EQ(dump["root"], "[.NET Roots]");
  const Counts links{{"[.NET Roots] -> [strong Handles]", 1},
                     {"[strong Handles] -> Table (Bytes > 10K)", 1},
                     {"Table (Bytes > 10K) -> Pair", Zoo::kMany},
                     {"[static var Zoo.keys] -> Pair", Zoo::kMany},
                     {"Pair -> Pair (NonGC)", Zoo::kMany},
                     {"Pair (NonGC) -> Text (NonGC)", 1},
                     {"[pinning Handles] -> Text", 1},
                     {"[Dependent Handles] -> Größe<𝄞>", Zoo::kMany}};
  EXPECT_THAT(dump["links"].get<Counts>(), testing::IsSupersetOf(links));
}

TEST_F(Snapshot, IsWholeWithATinyBufferAndASlowReader) {
  const Zoo zoo;
  std::string trace;
  const std::atomic<std::size_t> room = SIZE_MAX;
  Session session(std::make_unique<SlowSink>(trace, room),
                  {request_.subscriptions, false, /*buffer_bytes=*/1});
  zoo.AwaitCollections(1);
  EXPECT_EQ(session.Stop().error, "");
  WriteFile(dir_ / "slow.nettrace", trace);
  const nlohmann::json judged = Judge({"heap", dir_ / "slow.nettrace"})[0];
  ExpectWhole(judged, zoo);
  for (const char* event :
       {"Node", "Edge", "RootEdge", "RootStaticVar", "RootConditionalWeakTableElementEdge"}) {
    EXPECT_GT(judged["events"][std::string("GC/Bulk") + event], 1) << event;
  }
}

TEST_F(Snapshot, AReaderThatStopsFailsItsSessionAndNoOther) {
  const Zoo zoo;
  std::string trace;
  std::atomic<std::size_t> room = 100'000;
  Session stalled(std::make_unique<SlowSink>(trace, room), {request_.subscriptions, false, 1, 300ms});
  zoo.AwaitCollections(1);
  EXPECT_TRUE(stalled.has_ended());
  room = SIZE_MAX;  // Too late.
  EXPECT_NE(stalled.Stop().error, "");
  WriteFile(dir_ / "holes.nettrace", trace);
  EXPECT_THAT(RunCommand({JudgeCommand({"count", dir_ / "holes.nettrace"})}).err,
              HasSubstr("past end of stream"));
  EXPECT_EQ(TakeSnapshot(gc::OpenDiagnostics()).objects, 2U * Zoo::kMany + 4);
}

TEST_F(Snapshot, APauseInTheMiddleFailsTheSession) {
  const Zoo zoo;
  Session session(dir_ / "paused.nettrace", {request_.subscriptions, /*paused=*/true});
  std::once_flag once;
  const Listener listener(
      [](const ProviderInfo&, const EventInfo& event) { return gc::FamilyOf(event) == "GCBulkNode"; },
      [&](const ProviderInfo&, const EventInfo&, Bytes) {
        std::call_once(once, [&] { std::jthread([&] { session.Pause(), session.Resume(); }); });
      });
  session.Resume();
  zoo.AwaitCollections(1);
  EXPECT_THAT(session.Stop().error, HasSubstr("snapshot was abandoned"));
}

TEST_F(Snapshot, EachRequesterGetsOneAndNobodyElseAny) {
  Zoo zoo;
  const auto path = [&](const std::string& name) { return (dir_ / name).string(); };
  {
    const Session everything(path("all"), {{{kRuntime}}});
    const Session dump_keyword(path("dump"),
                               {{{kRuntime, gc_events::DotNETRuntime::keywords::GCHeapDumpKeyword}}});
    const Session never_resumed(path("paused"), {request_.subscriptions, /*paused=*/true});
    zoo.heap.Collect(gc::kGen0);
    EXPECT_EQ(zoo.heap.GetMemoryInfo().collections, (std::array<std::uint64_t, 3>{1, 0, 0}));
    Session first(path("first"), request_);
    const Session second(path("second"), request_);
    zoo.heap.Collect();
    first.Pause();
    first.Resume();
    zoo.heap.Collect();
  }
  const nlohmann::json judged =
      Judge({"heap", path("first"), path("second"), path("all"), path("dump"), path("paused")});
  for (std::size_t i = 0; i < 2; ++i) ExpectWhole(judged[i], zoo);
  for (std::size_t i = 2; i < 5; ++i) EXPECT_TRUE(judged[i]["objects"].empty()) << i;
}

TEST_F(Snapshot, ARequestThatPrecedesTheHeapIsServedOrDroppedSafely) {
  const Session session(dir_ / "early.nettrace", request_);
  for (int i = 0; i < 20; ++i) const gc::Heap gone_at_once;
  const gc::Heap heap;
  EXPECT_TRUE(WaitUntil([&] { return heap.GetMemoryInfo().collections[gc::kGen2] == 1; }));
}

TEST_F(Snapshot, ComesInTheFirstFullCollectionHoweverManyThereAre) {
  Zoo zoo;
  const std::jthread storm([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      zoo.heap.Collect();
      zoo.heap.AddMemoryPressure(SIZE_MAX / 4);  // A full collection that is not induced.
      zoo.heap.RemoveMemoryPressure(SIZE_MAX / 4);
    }
  });
  const auto ask = [] {
    for (int i = 0; i < 10; ++i) {
      const RemoteSnapshot snapshot = TakeSnapshot(gc::OpenDiagnostics());
      EXPECT_TRUE(snapshot.is_induced);
      EXPECT_EQ(snapshot.objects, 2U * Zoo::kMany + 4);
    }
  };
  const std::array clients{std::jthread(ask), std::jthread(ask), std::jthread(ask)};
}

TEST_F(Snapshot, TheManifestSaysTrulyWhatIsFired) {
  const testing::Matcher<std::string> of_snapshots =
      testing::MatchesRegex("GCBulk(Node|Edge|Root.*|RCW)|GenAware.*|NonGCSegmentRange");
  std::set<std::string> marked, fired;
  for (const auto& provider : OurManifest().providers) {
    for (const auto& event : provider.events) {
      const bool is_ours = event.fired_by.find("collector") != std::string::npos;
      if (is_ours && of_snapshots.Matches(event.symbol)) marked.insert(event.symbol);
    }
  }
  const Listener listener(
      [&](const ProviderInfo&, const EventInfo& event) { return of_snapshots.Matches(event.symbol); },
      [&](const ProviderInfo&, const EventInfo& event, Bytes) { fired.insert(event.symbol); });
  const GenAwareScope scope(dir_, {{"GEN", "0"}});
  Zoo().heap.Collect(gc::kGen0);
  EXPECT_EQ(fired, marked);
  EXPECT_EQ(DroppedEvents(), 0U);
}

}  // namespace
}  // namespace gcevents::test
