// What the collector fires, as TraceEvent and babeltrace2 read it.
#include <gc_events/events.h>
#include <gcevents/listener.h>
#include <gcevents/session.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "generator/manifest.h"
#include "tests/collector/fixture.h"
#include "tests/dotnet/judge.h"
#include "tests/support/docs.h"
#include "tests/support/lttng.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

using namespace gc;
using namespace gc_events::DotNETRuntime::keywords;
using nlohmann::json;

SessionOptions With(std::uint64_t keywords) {
  return {.subscriptions = {{gc_events::DotNETRuntime::kProviderName, keywords}}};
}

std::vector<json> FieldsOf(const json& trace, const std::string& name) {
  std::vector<json> found;
  for (const json& event : trace["events"]) {
    if (event["name"] == name) found.push_back(event["fields"]);
  }
  return found;
}

std::uint64_t Number(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// Gives every reason for a collection, and cause for every event.
void DoEverything(World& w) {
  w.heap.RegisterForFullGcNotification(10);
  w.Freeze("literal");
  w.mutator.New(w.DefineFinalizable([](Mutator&, Object*) {}));
  const Handle pin(w.heap, w.NewNode(0), HandleKind::kPinned);
  Root<Node> list(w.mutator);
  for (std::size_t i = 0; i < 3000; ++i) {
    w.Push(list, i);
    list->other = w.NewChars(1000, i % 10 == 0 ? Placement::kPinned : Placement::kMovable);
    w.MakeGarbage(kKiB);
  }
  for (int i = 0; i < 40; ++i) w.NewChars(200 * kKiB);
  w.heap.AddMemoryPressure(100 * kMiB);
  w.heap.RemoveMemoryPressure(100 * kMiB);
  w.heap.Collect(kGen1);
  w.heap.WaitForFinalizers();
  const auto fill_the_heap = [&] {
    for (;; w.Push(list, 0)) list->other = w.NewChars(20'000);
  };
  EXPECT_THROW(fill_the_heap(), OutOfMemory);
  EXPECT_THROW(w.NewChars(kMiB), OutOfMemory);
}

TEST(CollectorEvents, GcStatsEqualsTheCollectorsOwnFigures) {
  REQUIRE_TOOL("dotnet");
  const TempDir folder;
  Recorder recorder;
  Session session(folder / "t.nettrace");
  {
    World w(SmallHeap(8 * kMiB, &recorder));
    DoEverything(w);
    const Blocking waiting(w.mutator);
    w.heap.Collect();
    EXPECT_EQ(MutateRandomly(w.heap, 1, 5000).problem, "");
  }
  session.Stop();

  const json stats = JudgeGcStats(folder / "t.nettrace");
  EXPECT_EQ(stats["EventsLost"], 0);
  ASSERT_EQ(stats["gcs"].size(), recorder.collections.size());
  const std::array<std::string, 6> reasons{"AllocSmall",       "AllocLarge",    "Induced",
                                           "InducedNotForced", "OutOfSpaceSOH", "OutOfSpaceLOH"};
  std::set<std::string> reasons_seen;
  std::vector<double> pause_errors;
  for (const CollectionInfo& ours : recorder.collections) {
    const json& theirs = stats["gcs"][ours.index - 1];
    SCOPED_TRACE(theirs.dump());
    EXPECT_EQ(theirs["IsComplete"], true);
    EXPECT_EQ(theirs["Number"], ours.index);
    EXPECT_EQ(theirs["Generation"], int{ours.generation});
    EXPECT_EQ(theirs["Reason"], reasons.at(static_cast<std::size_t>(ours.reason)));
    EXPECT_EQ(theirs["HeapStats"]["TotalPromoted"], ours.promoted_bytes);
    reasons_seen.insert(theirs["Reason"].get<std::string>());
    double before = 0, after = 0;
    for (std::size_t i = 0; i < kGcGenerations; ++i) {
      EXPECT_EQ(theirs["HeapStats"]["GenerationSize" + std::to_string(i)], ours.generations[i].after.bytes);
      EXPECT_EQ(theirs["HeapStats"]["TotalPromotedSize" + std::to_string(i)],
                ours.generations[i].promoted_bytes);
      before += static_cast<double>(ours.generations[i].before.bytes);
      after += static_cast<double>(ours.generations[i].after.bytes);
    }
    EXPECT_NEAR(theirs["HeapSizeBeforeMB"].get<double>() * 1e6, before, 0.5);
    EXPECT_NEAR(theirs["HeapSizeAfterMB"].get<double>() * 1e6, after, 0.5);
    std::int64_t marked = 0;
    for (const std::int64_t bytes : theirs["MarkedBytes"]["0"]) marked += std::max<std::int64_t>(bytes, 0);
    EXPECT_EQ(marked, ours.promoted_bytes);
    EXPECT_GT(theirs["CommittedUsageAfter"]["TotalBookkeepingCommitted"], 0);
    const std::chrono::duration<double, std::milli> pause = ours.pause;
    pause_errors.push_back(std::abs(theirs["PauseDurationMSec"].get<double>() / pause.count() - 1));
  }
  EXPECT_EQ(reasons_seen.size(), reasons.size());
  // A busy machine may take the processor away between an event and the collector's own clock reading.
  std::sort(pause_errors.begin(), pause_errors.end());
  EXPECT_LT(pause_errors[pause_errors.size() * 9 / 10], 0.05);
}

TEST(CollectorEvents, ReplayingTheRangesPredictsEveryAddress) {
  REQUIRE_TOOL("dotnet");
  const TempDir folder;
  std::vector<std::map<std::size_t, std::uint64_t>>
      places;  // Of each node, as each collection's marking ended.
  Recorder recorder;
  recorder.on_marked = [&](const MarkedHeap& heap) {
    auto& place_of = places.emplace_back();
    heap.ForEachObject([&](Object* object) {
      if (object->type().name == "Node") place_of[static_cast<Node*>(object)->value] = Number(object);
    });
  };
  Session session(folder / "t.nettrace", With(GCKeyword | GCHeapSurvivalAndMovementKeyword));
  {
    World w({.gen0_bytes = kMiB, .observers = {&recorder}});
    const Root table(w.mutator, w.NewNodes(20'000));
    std::vector<Handle<Node>> pins;
    for (std::size_t id = 1; id < 120'000;
         ++id) {  // Scattered enough to fill several events in one collection.
      Node* node = w.NewNode(id, id % 1000 == 0 ? Placement::kPinned : Placement::kMovable);
      if (id % 2 == 0) (*table.get())[id * 7919 % 19'997] = node;
      if (id % 5001 == 0) pins.emplace_back(w.heap, node, HandleKind::kPinned);
      if (id % 25'000 == 0) w.heap.Collect(id % 50'000 == 0 ? kGen2 : kGen1);
    }
  }
  session.Stop();

  struct Move {
    std::uint64_t to, length;
  };
  std::vector<std::map<std::uint64_t, Move>> moves;
  std::size_t later_batches = 0;
  const json trace = JudgeEvents(folder / "t.nettrace");
  for (const json& event : trace["events"]) {
    if (event["name"] == "GC/Start") moves.emplace_back();
    const bool is_moved = event["name"] == "GC/BulkMovedObjectRanges";
    if (!is_moved && event["name"] != "GC/BulkSurvivingObjectRanges") continue;
    if (event["fields"]["Index"] > 0) ++later_batches;
    for (const json& range : event["fields"]["Values"]) {
      moves.back()[range[is_moved ? "OldRangeBase" : "RangeBase"]] = {
          range[is_moved ? "NewRangeBase" : "RangeBase"], range["RangeLength"]};
    }
  }
  ASSERT_EQ(moves.size(), places.size());
  EXPECT_GT(later_batches, 0U);
  std::size_t moved = 0;
  for (std::size_t i = 0; i + 1 < moves.size(); ++i) {
    std::size_t covered = 0;
    for (const auto& [from, move] : moves[i]) covered += move.length;
    EXPECT_EQ(covered, recorder.collections[i].promoted_bytes);
    for (const auto& [id, before] : places[i]) {
      std::uint64_t predicted = before;
      if (auto range = moves[i].upper_bound(before); range != moves[i].begin()) {
        --range;
        if (before - range->first < range->second.length) predicted += range->second.to - range->first;
      }
      const auto after = places[i + 1].find(id);
      if (after == places[i + 1].end()) continue;
      ASSERT_EQ(after->second, predicted) << "object " << id << " in collection " << i + 1;
      if (predicted != before) ++moved;
    }
  }
  EXPECT_GT(moved, 10'000U);
}

TEST(CollectorEvents, ALateSessionGetsTrueValuesAndTheNamesOfTypes) {
  REQUIRE_TOOL("dotnet");
  const TempDir folder;
  Recorder recorder;
  recorder.wants_allocations = true;
  World w({.observers = {&recorder}});
  const Type& finalizable = w.DefineFinalizable([](Mutator&, Object*) {});
  const Chars* literal = w.Freeze("early");
  Session session(
      folder / "t.nettrace",
      {.subscriptions = {{gc_events::DotNETRuntime::kProviderName,
                          GCKeyword | TypeKeyword | GCHandleKeyword | GCSampledObjectAllocationHighKeyword},
                         {gc_events::GCEvents::kProviderName}}});
  w.NewChars(500 * kKiB, Placement::kFrozen);
  w.MakeGarbage(2 * kMiB);
  const Chars* large = w.NewChars(200 * kKiB);
  const Handle pin(w.heap, w.NewNode(0), HandleKind::kPinned);
  const Object* finalized = w.mutator.New(finalizable, Placement::kPinned);
  w.heap.Collect();
  w.heap.WaitForFinalizers();
  FireDynamicEvent("Note", std::as_bytes(std::span("hi")));
  session.Stop();

  const json trace = JudgeEvents(folder / "t.nettrace");
  std::map<std::uint64_t, std::string> names;
  for (const json& event : FieldsOf(trace, "Type/BulkType")) {
    for (const json& type : event["Values"]) names[type["TypeID"]] = type["TypeName"];
  }
  const std::vector<json> ticks = FieldsOf(trace, "GC/AllocationTick");
  ASSERT_EQ(ticks.size(), 2 * kMiB / (100 * kKiB) + 1);
  for (std::size_t i = 0; i + 1 < ticks.size(); ++i) {
    EXPECT_EQ(ticks[i]["AllocationAmount64"], 100 * kKiB);
    EXPECT_EQ(ticks[i]["Address"], Number(recorder.allocated[1 + 100 * (i + 1)]));
    EXPECT_EQ(ticks[i]["TypeName"], "Char[]");
    EXPECT_EQ(names[ticks[i]["TypeID"]], "Char[]");
  }
  EXPECT_EQ(ticks.back()["Address"], Number(large));
  EXPECT_EQ(ticks.back()["AllocationKind"], gc_events::GCAllocationKindMap::Large);

  std::map<std::string, std::size_t> sampled;
  for (const json& sample : FieldsOf(trace, "GC/SampledObjectAllocation")) {
    sampled[names[sample["TypeID"]]] += sample["TotalSizeForTypeSample"].get<std::size_t>();
  }
  EXPECT_EQ(sampled, (decltype(sampled){{"Char[]", 2 * kMiB + 200 * kKiB + sizeof(Chars)},
                                        {"Node", sizeof(Node)},
                                        {"Finalizable", sizeof(Node)}}));

  EXPECT_EQ(FieldsOf(trace, "GC/FinalizeObject").at(0)["ObjectID"], Number(finalized));
  EXPECT_EQ(names[FieldsOf(trace, "GC/FinalizeObject").at(0)["TypeID"]], "Finalizable");
  EXPECT_EQ(FieldsOf(trace, "GC/SetGCHandle").at(0)["HandleID"], Number(pin.id()));
  EXPECT_EQ(FieldsOf(trace, "GC/PinObjectAtGCTime").at(0)["ObjectID"], Number(pin.get()));
  EXPECT_EQ(FieldsOf(trace, "GC/CreateSegment").size(), 3U);
  EXPECT_EQ(FieldsOf(trace, "GC/HeapStats").at(0)["TotalHeapSize"], 2 * sizeof(Node));
  EXPECT_EQ(FieldsOf(trace, "NonGCCreateSegment").at(0)["Address"], Number(literal));
  EXPECT_EQ(FieldsOf(trace, "NonGCHeapStats").back()["Size"], w.heap.GetMemoryInfo().non_gc_bytes);
  const auto is_note = [](const json& event) {
    return event["payload"].get<std::string>().find("03000000686900") != std::string::npos;
  };
  EXPECT_EQ(std::count_if(trace["events"].begin(), trace["events"].end(), is_note), 1);
}

TEST(CollectorEvents, TheManifestSaysTrulyWhatTheCollectorFires) {
  std::set<std::string> marked, fired;
  for (const auto& provider :
       gcevents::manifest::Parse(gcevents::manifest::Source::Read(SourceDir() / "manifest/gc-events.man"))
           .providers) {
    if (provider.name == "System.Diagnostics.Metrics")
      continue;  // The counters, which have tests of their own.
    for (const auto& event : provider.events) {
      if (event.fired_by.find("collector") != std::string::npos) marked.insert(event.symbol);
    }
  }
  const std::uint64_t dropped = DroppedEvents();
  {
    const Listener listener(
        [](const ProviderInfo&, const EventInfo&) { return true; },
        [&](const ProviderInfo&, const EventInfo& event, Bytes) { fired.insert(event.symbol); });
    World w(SmallHeap(8 * kMiB));
    DoEverything(w);
  }
  // Heap snapshots fire these, and have tests of their own.
  for (const char* of_snapshots :
       {"GCBulkNode", "GCBulkEdge", "GCBulkRoot", "GenAware", "NonGCSegmentRange"}) {
    std::erase_if(marked, [&](const std::string& symbol) { return symbol.starts_with(of_snapshots); });
  }
  EXPECT_EQ(fired, marked);
  EXPECT_EQ(DroppedEvents(), dropped);
}

TEST(CollectorEvents, LttngGetsTheNamesOfTypesHoweverLateItStarts) {
  if (!GCEVENTS_WITH_LTTNG) GTEST_SKIP() << "needs the LTTng backend";
  REQUIRE_TOOL("lttng-sessiond");
  REQUIRE_TOOL("babeltrace2");
  const LttngDaemon daemon;
  const LttngSession first(daemon, {"DotNETRuntime:BulkType", "DotNETRuntime:GCAllocationTick_V4"});
  Process workload({{Program("gcevents-workload"), "leak", "--seconds", "250"}, daemon.environment()});
  ASSERT_TRUE(
      WaitUntil([&] { return daemon.Lttng({"list", "--userspace"}).find("BulkType") != std::string::npos; }));
  for (int later = 0; later < 2; ++later) {  // The second starts long after the types were defined.
    ASSERT_TRUE(WaitUntil([&] {
      return LttngSession(daemon, {"DotNETRuntime:BulkType"}).Stop().text.find("Values_Name = ") !=
             std::string::npos;
    }));
  }
  workload.Signal(SIGINT);
  EXPECT_EQ(workload.Wait().status, 0);
}

class Workload : public testing::TestWithParam<const char*> {};

TEST_P(Workload, TraceEventCountsTheCollectionsThatItPrints) {
  REQUIRE_TOOL("dotnet");
  const TempDir folder;
  const std::string output =
      OutputOf({{Program("gcevents-workload"), GetParam(), "--threads", "2", "--heap-limit", "128M"},
                {{"GCEVENTS_TRACE", folder / "t.nettrace"}}});
  const json stats = JudgeGcStats(folder / "t.nettrace");
  EXPECT_GT(stats["gcs"].size(), 0U);
  EXPECT_EQ(Lines(output).back(), "collections: " + stats["total"]["Count"].dump());
}

INSTANTIATE_TEST_SUITE_P(Scenarios, Workload, testing::Values("gcbench", "cache", "leak"));

TEST(WorkloadCommand, SaysWhatWentWrong) {
  EXPECT_EQ(RunCommand({{Program("gcevents-workload"), "nonsense"}}).status, 2);
  const Outcome cramped = RunCommand({{Program("gcevents-workload"), "cache", "--heap-limit", "2M"}});
  EXPECT_EQ(cramped.status, 2);
  EXPECT_EQ(cramped.err, "gcevents-workload: the GC heap is out of memory\n");
}

TEST(WorkloadCommand, TheDefaultHeapFitsALimitedAddressSpace) {
  if (IsSanitized()) GTEST_SKIP() << "a sanitizer reserves terabytes";
  const Outcome outcome =
      RunCommand({{"sh", "-c", R"(ulimit -v 2000000; exec "$0" leak)", Program("gcevents-workload")}});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(CollectorDocs, TheExamplePrintsWhatThePageShows) {
  EXPECT_EQ(OutputOf({{Program("collector_example")}}), CodeBlocks("collector.md", "text").at(0));
}

}  // namespace
}  // namespace gcevents::test
