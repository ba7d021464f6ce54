// Records one run with the runtime's EventPipe and with ours, and has TraceEvent compare the two.
#include <gc_events/events.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "generator/manifest.h"
#include "tests/bridge/support.h"
#include "tests/dotnet/judge.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::IsSupersetOf;

// Every keyword that the GC looks at.
const std::string kEverything =
    "Microsoft-Windows-DotNETRuntime:0x400003:5,Microsoft-Windows-DotNETRuntimePrivate:0x4001:5";
const Words kScenarios{"ephemeral=3", "pins", "background", "blocking", "loh", "handles"};

// What docs/dotnet.md says that the GC cannot know, with what we write there.
const json kGaps{{"GC/AllocationTick", {{"TypeID", 0}, {"TypeName", ""}}},
                 {"GC/PinObjectAtGCTime", {{"TypeName", ""}}},
                 {"GC/SetGCHandle", {{"AppDomainID", 0}}}};

using EventKey = std::tuple<std::string, int, int>;  // Provider, id and version.

// The symbols of the events whose gce:firedBy names the bridge.
const std::map<EventKey, std::string>& BridgeEvents() {
  static const auto kEvents = [] {
    std::map<EventKey, std::string> events;
    const auto parsed = manifest::Parse(manifest::Source::Read(SourceDir() / "manifest/gc-events.man"));
    for (const auto& provider : parsed.providers) {
      for (const auto& event : provider.events) {
        if (event.fired_by.find("clr") == std::string::npos) continue;
        events[{provider.name, event.id, event.version}] = event.symbol;
      }
    }
    return events;
  }();
  return kEvents;
}

// Empty unless the manifest says that the bridge fires it.
std::string SymbolOf(const json& event) {
  // TraceEvent gives these ids of its own, from the top of the range.
  if (event["id"] > 0xFF00) return "GCDynamicEvent";
  const auto found = BridgeEvents().find({event["provider"], event["id"], event["version"]});
  return found == BridgeEvents().end() ? "" : found->second;
}

// Threads race, so only each thread's own order can be the same in two traces.
std::map<int, std::vector<json>> GcEventsByThread(const json& trace) {
  using gc_events::GCSuspendEEReasonMap;
  std::map<int, std::vector<json>> threads;
  std::set<int> in_other_suspension;  // The runtime also stops the world for reasons of its own.
  for (const json& event : trace["events"]) {
    const std::string symbol = SymbolOf(event);
    const int thread = event["thread"];
    if (symbol == "GCSuspendEEBegin_V1") {
      const GCSuspendEEReasonMap reason = event["fields"]["Reason"];
      if (reason != GCSuspendEEReasonMap::SuspendForGC && reason != GCSuspendEEReasonMap::SuspendForGCPrep) {
        in_other_suspension.insert(thread);
      }
    }
    if (!symbol.empty() && !in_other_suspension.contains(thread)) threads[thread].push_back(event);
    if (symbol == "GCRestartEEEnd_V1") in_other_suspension.erase(thread);
  }
  return threads;
}

json Comparable(json event) {
  event.erase("timestamp");
  if (event["parser"] == "dynamic") {  // The runtime's trace does not describe these; the payload stays.
    event.erase("name");
    event.erase("fields");
  }
  if (kGaps.contains(event.value("name", ""))) event.erase("payload");
  return event;
}

// One run, recorded twice.
class Proof : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("dotnet"); }

  std::string Record(const Words& scenarios, const Environment& settings) {
    const Environment environment =
        Merge(RuntimeTrace(runtimes_, kEverything), {{"GCEVENTS_PROVIDERS", kEverything}});
    return OutputOf({UnderRun({"--trace", ours_}, GcProgram(scenarios)), Merge(settings, environment)});
  }

  // Returns the symbols of the events that were compared.
  std::set<std::string> ExpectSameEvents() const {
    const json ours = JudgeEvents(ours_);
    const json runtimes = JudgeEvents(runtimes_);
    EXPECT_EQ(ours["EventsLost"], 0);
    EXPECT_EQ(runtimes["EventsLost"], 0);
    for (const json& event : ours["events"]) {
      if (!event["provider"].get<std::string>().starts_with("Microsoft-Windows-")) continue;
      EXPECT_NE(SymbolOf(event), "") << "gce:firedBy does not name the bridge for " << event;
    }

    auto our_threads = GcEventsByThread(ours);
    auto runtime_threads = GcEventsByThread(runtimes);
    for (const auto& entry : our_threads) runtime_threads[entry.first];
    std::set<std::string> symbols;
    for (auto& [thread, expected] : runtime_threads) {
      const std::vector<json>& actual = our_threads[thread];
      EXPECT_GE(actual.size(), expected.size()) << "on thread " << thread;
      for (std::size_t i = 0; i < actual.size(); ++i) {
        // The runtime ends its trace first as the process exits.
        if (i >= expected.size() && actual[i]["timestamp"] > runtimes["events"].back()["timestamp"]) break;
        if (i < expected.size())
          expected[i]["fields"].update(kGaps.value(expected[i]["name"], json::object()));
        const json wanted = i < expected.size() ? Comparable(expected[i]) : json();
        if (Comparable(actual[i]) != wanted) {
          ADD_FAILURE() << "event " << i << " differs:\n" << Comparable(actual[i]) << "\n" << wanted;
          break;
        }
        symbols.insert(SymbolOf(actual[i]));
      }
    }
    return symbols;
  }

  // Returns each collection's kind, such as "2 BackgroundGC InducedNotForced".
  std::vector<std::string> ExpectSameAnalysis() const {
    json ours = JudgeGcStats(ours_);
    json runtimes = JudgeGcStats(runtimes_);
    for (const char* name : {"Count", "NumInduced", "HeapCount", "IsServerGCUsed", "TotalAllocatedMB",
                             "TotalPromotedMB", "MaxSizePeakMB", "HasDetailedGCInfo"}) {
      EXPECT_EQ(ours["total"].at(name), runtimes["total"].at(name)) << name;
    }
    std::vector<std::string> kinds;
    for (json& gc : ours["gcs"]) {
      json& same = runtimes["gcs"].at(kinds.size());
      // Our suspension events stand just outside the runtime's.
      constexpr double kClockError = 0.01;
      for (const char* name : {"PauseDurationMSec", "SuspendDurationMSec", "BGCFinalPauseMSec"}) {
        EXPECT_GE(gc.at(name).get<double>() + kClockError, same.at(name).get<double>())
            << name << gc["Number"];
        EXPECT_EQ(gc[name] > 0, same[name] > 0) << name << gc["Number"];
      }
      for (const char* name :
           {"Number", "Generation", "Type", "Reason", "IsComplete", "HeapCount", "HeapSizeBeforeMB",
            "HeapSizePeakMB", "HeapSizeAfterMB", "PromotedMB", "AllocedSinceLastGCMB", "HeapStats",
            "GlobalHeapHistory", "Heaps", "Grounds", "MarkedBytes", "CommittedUsageAfter"}) {
        EXPECT_EQ(gc.at(name), same.at(name)) << name << " of collection " << gc["Number"];
      }
      kinds.push_back(gc["Generation"].dump() + " " + gc["Type"].get<std::string>() + " " +
                      gc["Reason"].get<std::string>());
    }
    return kinds;
  }

  void ExpectSameCollections(const std::string& output) const {
    const std::vector<std::string> kinds = ExpectSameAnalysis();
    EXPECT_EQ(std::ssize(kinds), Collections(output));
    EXPECT_THAT(kinds, IsSupersetOf({"0 NonConcurrentGC AllocSmall", "2 NonConcurrentGC InducedCompacting",
                                     "2 BackgroundGC InducedNotForced"}));
    EXPECT_THAT(kinds, Contains(testing::EndsWith("AllocLarge")));
  }

  TempDir folder_;
  const std::filesystem::path ours_ = folder_ / "ours.nettrace";
  const std::filesystem::path runtimes_ = folder_ / "runtimes.nettrace";
};

// A small budget keeps the traces short on machines with large caches.
const Environment kSmallBudget{{"DOTNET_GCgen0size", "400000"}};

TEST_F(Proof, WorkstationGcGivesTheRuntimesEventsAndAnalysis) {
  const std::string output = Record(kScenarios, kSmallBudget);
  EXPECT_EQ(ValueOf("server", output), "False");
  EXPECT_THAT(ExpectSameEvents(),
              IsSupersetOf({"BGCBegin", "PinObjectAtGCTime", "SetGCHandle", "GCDynamicEvent"}));
  ExpectSameCollections(output);
}

TEST_F(Proof, ServerGcGivesTheRuntimesEventsAndAnalysis) {
  const std::string output =
      Record(kScenarios, Merge(kSmallBudget, {{"DOTNET_gcServer", "1"},
                                              {"DOTNET_PROCESSOR_COUNT", "2"},
                                              {"DOTNET_GCDynamicAdaptationMode", "0"}}));
  EXPECT_EQ(ValueOf("server", output), "True");
  EXPECT_THAT(ExpectSameEvents(), IsSupersetOf({"BGCBegin", "GCJoin_V2", "GCPerHeapHistory_V3"}));
  ExpectSameCollections(output);
}

TEST_F(Proof, ServerGcThatAdaptsItsHeapCountGivesTheRuntimesEvents) {
  Record({"ephemeral=20", "background"}, {{"DOTNET_gcServer", "1"}, {"DOTNET_PROCESSOR_COUNT", "2"}});
  EXPECT_THAT(ExpectSameEvents(), Contains("GCDynamicEvent"));
}

TEST_F(Proof, SegmentsGcGivesTheRuntimesEvents) {
  Record(kScenarios, Merge(kSmallBudget, {{"DOTNET_GCName", "libclrgc.so"}}));
  EXPECT_THAT(ExpectSameEvents(), Contains("BGCBegin"));
}

TEST_F(Proof, FiresExactlyTheEventsThatTheManifestSaysItDoes) {
  const std::string probe = Library("probe_gc");
  Record({"ephemeral", "pins", "loh", "native=CallEverySlot@" + probe}, {{"DOTNET_GCPath", probe}});
  const std::set<std::string> fired = ExpectSameEvents();
  for (const auto& entry : BridgeEvents()) EXPECT_TRUE(fired.contains(entry.second)) << entry.second;
}

TEST_F(Proof, TheRuntimesOwnSessionSeesNoMoreAndNoLess) {
  // GCDynamicEvent has the second one's keyword too, yet the GC sends it only for the first one's.
  std::vector<std::filesystem::path> traces;
  for (const char* providers :
       {"Microsoft-Windows-DotNETRuntime:0x1:4", "Microsoft-Windows-DotNETRuntime:0x400002:5"}) {
    for (const Environment& gc :
         {Environment{{"DOTNET_GCName", "libclrgcexp.so"}},
          Environment{
              {"DOTNET_GCPath", Bridge()}, {"GCEVENTS_TRACE", ours_}, {"GCEVENTS_PROVIDERS", kEverything}}}) {
      traces.push_back(folder_ / (std::to_string(traces.size()) + ".nettrace"));
      OutputOf({GcProgram({"blocking", "pins"}), Merge(gc, RuntimeTrace(traces.back(), providers))});
    }
  }
  // How many there are of most events depends on timing, and on where objects happen to lie.
  std::vector<std::set<std::string>> names;
  std::vector<EventCounts> counts = JudgeCounts(traces);
  for (const EventCounts& each : counts) {
    names.emplace_back();
    for (const auto& entry : each.by_name) {
      // The finalizer thread may not get to run at all.
      if (!entry.first.starts_with("GC/Finalize")) names.back().insert(entry.first);
    }
  }
  EXPECT_EQ(names[1], names[0]);
  EXPECT_EQ(counts[1].by_name["GC/Start"], 5);
  EXPECT_EQ(names[3], names[2]);
  EXPECT_THAT(names[3], Contains("GC/GenerationRange"));
}

TEST_F(Proof, TheGcIsOfTheFlavourThatIsBuiltIn) {
  const auto segment_sizes = [&](const Words& command, const Environment& gc) {
    OutputOf({command, Merge(gc, RuntimeTrace(runtimes_, kEverything))});
    const json trace = JudgeEvents(runtimes_);
    std::set<std::uint64_t> sizes;
    for (const json& event : trace["events"]) {
      if (SymbolOf(event) == "GCCreateSegment_V1") sizes.insert(event["fields"]["Size"].get<std::uint64_t>());
    }
    return sizes;
  };
  const std::set<std::uint64_t> built_in = segment_sizes(GcProgram({}), {});
  EXPECT_EQ(segment_sizes(UnderRun({}, GcProgram({})), {}), built_in);
  EXPECT_NE(segment_sizes(UnderRun({}, GcProgram({})), {{"DOTNET_GCName", "libclrgc.so"}}), built_in);
}

}  // namespace
}  // namespace gcevents::test
