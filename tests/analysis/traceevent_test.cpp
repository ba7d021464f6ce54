// On traces that .NET itself wrote, each figure of `gcevents stats` must be TraceEvent's.
#include <cmath>

#include "tests/analysis/command_fixture.h"
#include "tests/dotnet/judge.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

using nlohmann::json;
using testing::Contains;

// Our key, TraceEvent's, and how many of our units make one of its.
struct Pair {
  const char* ours;
  const char* theirs;
  double scale = 1;
};
constexpr double kMega = 1e6;  // Its milliseconds and megabytes.

constexpr Pair kGcFigures[] = {
    {"number", "/Number"},
    {"generation", "/Generation"},
    {"start_ns", "/StartRelativeMSec", kMega},
    {"duration_ns", "/DurationMSec", kMega},
    {"pause_start_ns", "/PauseStartRelativeMSec", kMega},
    {"pause_ns", "/PauseDurationMSec", kMega},
    {"suspension_ns", "/SuspendDurationMSec", kMega},
    {"after_bytes", "/HeapSizeAfterMB", kMega},
    {"promoted_bytes", "/PromotedMB", kMega},
    {"finalization_promoted_bytes", "/HeapStats/FinalizationPromotedSize"},
    {"finalization_promoted_objects", "/HeapStats/FinalizationPromotedCount"},
    {"pinned_objects", "/HeapStats/PinnedObjectCount"},
    {"sync_blocks", "/HeapStats/SinkBlockCount"},
    {"handles", "/HeapStats/GCHandleCount"},
};

constexpr Pair kHistoryFigures[] = {
    {"before_bytes", "/HeapSizeBeforeMB", kMega},
    {"heap_count", "/GlobalHeapHistory/NumHeaps"},
    {"memory_load_percent", "/GlobalHeapHistory/MemoryPressure"},
    {"gen0_budget_bytes", "/GlobalHeapHistory/FinalYoungestDesired"},
    {"gen0_reduction_count", "/GlobalHeapHistory/Gen0ReductionCount"},
    {"peak_bytes", "/HeapSizePeakMB", kMega},
};

constexpr Pair kHeapFigures[] = {
    {"free_list_allocated_bytes", "/FreeListAllocated"},
    {"free_list_rejected_bytes", "/FreeListRejected"},
    {"free_list_efficiency_percent", "/RunningFreeListEfficiency"},
    {"end_of_segment_allocated_bytes", "/EndOfSegAllocated"},
    {"condemned_allocated_bytes", "/CondemnedAllocated"},
    {"pinned_allocated_bytes", "/PinnedAllocated"},
    {"pinned_allocated_advance_bytes", "/PinnedAllocatedAdvance"},
    {"extra_gen0_commit_bytes", "/ExtraGen0Commit"},
};

constexpr Pair kHeapGenerationFigures[] = {
    {"before_bytes", "/SizeBefore"},
    {"free_list_before_bytes", "/FreeListSpaceBefore"},
    {"free_objects_before_bytes", "/FreeObjSpaceBefore"},
    {"after_bytes", "/SizeAfter"},
    {"free_list_after_bytes", "/FreeListSpaceAfter"},
    {"free_objects_after_bytes", "/FreeObjSpaceAfter"},
    {"in_bytes", "/In"},
    {"pinned_survived_bytes", "/PinnedSurv"},
    {"unpinned_survived_bytes", "/NonePinnedSurv"},
    {"budget_bytes", "/Budget"},
};

constexpr Pair kSummaryFigures[] = {
    {"count", "/Count"},
    {"induced", "/NumInduced"},
    {"pause_total_ns", "/TotalPauseTimeMSec", kMega},
    {"pause_mean_ns", "/MeanPauseDurationMSec", kMega},
    {"pause_max_ns", "/MaxPauseDurationMSec", kMega},
    {"suspension_max_ns", "/MaxSuspendDurationMSec", kMega},
    {"promoted_bytes", "/TotalPromotedMB", kMega},
    {"after_mean_bytes", "/MeanSizeAfterMB", kMega},
};

constexpr Pair kHistorySummaryFigures[] = {
    {"allocated_bytes", "/TotalAllocatedMB", kMega},
    {"peak_mean_bytes", "/MeanSizePeakMB", kMega},
    {"peak_max_bytes", "/MaxSizePeakMB", kMega},
};

// To the byte and the nanosecond, but for rounding.
void ExpectSame(const json& ours, const json& theirs, double scale, const std::string& what) {
  ASSERT_TRUE(ours.is_number() && theirs.is_number()) << what << ": " << ours << " and " << theirs;
  EXPECT_NEAR(ours, theirs.get<double>() * scale, scale == 1 ? 0 : 1.01 + 1e-9 * std::abs(ours.get<double>()))
      << what;
}

void ExpectSame(const json& ours, const json& theirs, std::span<const Pair> pairs) {
  for (const Pair& pair : pairs)
    ExpectSame(ours.at(pair.ours), theirs.at(json::json_pointer(pair.theirs)), pair.scale, pair.ours);
}

bool Says(const json& words, const char* phrase) { return std::ranges::count(words, json(phrase)) != 0; }

void ExpectSameHeap(const json& ours, const json& theirs, const json& groups) {
  ExpectSame(ours, theirs, kHeapFigures);
  for (std::size_t i = 0; i < theirs["GenData"].size(); ++i) {
    const json& generation = ours["generations"].at(i);
    ExpectSame(generation, theirs["GenData"][i], kHeapGenerationFigures);
    if (generation["survival_percent"].is_null()) continue;
    EXPECT_EQ(std::floor(generation["survival_percent"].get<double>()), theirs["GenData"][i]["SurvRate"]);
  }
  const json& condemned = ours["condemned_because"];
  EXPECT_EQ(Says(condemned, "gen2 was requested"), groups["Initial_Generation"] == 2);
  EXPECT_EQ(Says(condemned, "the budget check chose gen1"), groups["Alloc_Exceeded"] == 1);
  EXPECT_EQ(Says(condemned, "a full blocking GC was induced"), groups["Induced"] == 1);
  EXPECT_EQ(Says(condemned, "a background GC was about to start"), groups["Ephemeral_Before_BGC"] == 1);
  EXPECT_EQ(Says(condemned, "gen2 was too small for a background GC"), groups["Too_Small_For_BGC"] == 1);
  EXPECT_EQ(Says(ours["compacted_because"], "the program asked for compaction"),
            groups["Compact"] == "compact_induced_compacting");
  EXPECT_EQ(Says(ours["compacted_because"], "the condemned generations were fragmented"),
            groups["Compact"] == "compact_high_frag");
}

void ExpectSameRoots(const json& ours, const json& theirs) {
  for (std::size_t kind = 0; kind < ours.size(); ++kind) {
    json bytes;
    double milliseconds = 0;
    for (const json& heap : theirs) {
      if (heap["MarkPromoted"].at(kind) == -1) continue;
      bytes =
          (bytes.is_null() ? 0 : bytes.get<std::int64_t>()) + heap["MarkPromoted"][kind].get<std::int64_t>();
      milliseconds += heap["MarkTimes"][kind].get<double>();
    }
    const std::string name = ours[kind]["root_kind"];
    ASSERT_EQ(ours[kind]["marked_bytes"].is_null(), bytes.is_null()) << name;
    if (bytes.is_null()) continue;
    EXPECT_EQ(ours[kind]["marked_bytes"], bytes) << name;
    ExpectSame(ours[kind]["mark_ns"], milliseconds, kMega, name);
  }
}

constexpr const char* kGenerations[] = {"gen0", "gen1", "gen2", "loh", "poh"};

void ExpectSameGc(const json& ours, const json& theirs) {
  ExpectSame(ours, theirs, kGcFigures);
  ExpectSame(ours["final_pause_ns"].is_null() ? json(0) : ours["final_pause_ns"], theirs["BGCFinalPauseMSec"],
             kMega, "final");
  EXPECT_EQ(ours["reason"] == "InducedNoForce" ? json("InducedNotForced") : ours["reason"], theirs["Reason"]);
  EXPECT_EQ(ours["kind"] == "background", theirs["Type"] == "BackgroundGC");
  EXPECT_TRUE(ours["kind"] == "nested" || theirs["Type"] != "ForegroundGC");
  for (std::size_t i = 0; const std::string name : kGenerations) {
    ExpectSame(ours[name + "_after_bytes"], theirs["GenSizeAfterMB"][i], kMega, name + " after");
    ExpectSame(ours[name + "_promoted_bytes"], theirs["GenPromotedMB"][i++], kMega, name + " promoted");
  }
  ExpectSameRoots(ours["roots"], theirs["PerHeapMarkTimes"]);
}

void ExpectSameHistory(const json& ours, const json& theirs) {
  ExpectSame(ours, theirs, kHistoryFigures);
  for (std::size_t i = 0; const std::string name : kGenerations) {
    ExpectSame(ours[name + "_before_bytes"], theirs["GenSizeBeforeMB"][i++], kMega, name + " before");
  }
  ASSERT_EQ(ours["heaps"].size(), theirs["Heaps"].size());
  for (std::size_t i = 0; i < ours["heaps"].size(); ++i)
    ExpectSameHeap(ours["heaps"][i], theirs["Heaps"][i], theirs["Grounds"][i]);
}

void ExpectSameAllocation(const json& ours, const json& theirs) {
  ExpectSame(ours["allocated_bytes"], theirs["AllocedSinceLastGCMB"], kMega, "allocated");
  if (ours["allocated_bytes_per_second"].is_null()) return;
  const double rate = ours["allocated_bytes_per_second"];
  EXPECT_NEAR(rate, theirs["AllocRateMBSec"].get<double>() * kMega, 1 + std::abs(rate) * 1e-6);
}

// On a busy machine a background GC can end before a nested GC's thread has fired its restart.
// TraceEvent then gives the one's events to the other, and is no judge of that trace.
bool MixesUpGcs(const json& theirs) {
  return std::ranges::any_of(theirs["gcs"], [](const json& gc) {
    const json& global = gc["GlobalHeapHistory"];
    return gc["IsComplete"] == false || (!global.is_null() && gc["Heaps"].size() > global["NumHeaps"]);
  });
}

// TraceEvent ends a background GC at the start of its pause plus its duration, which is a little early.
// It leaves a nested GC that starts after that out of the peak.
bool MissesANestedGc(const json& theirs) {
  double background_end = 0;
  for (const json& gc : theirs["gcs"]) {
    const double pause_start = gc["PauseStartRelativeMSec"];
    if (gc["Type"] == "BackgroundGC") background_end = pause_start + gc["DurationMSec"].get<double>();
    if (gc["Type"] == "ForegroundGC" && pause_start > background_end) return true;
  }
  return false;
}

class AgainstTraceEvent : public CommandTest {
 protected:
  // Returns our figures.
  json Compare(std::map<std::string, std::string> environment) {
    environment.insert({{"DOTNET_EnableEventPipe", "1"},
                        {"DOTNET_EventPipeOutputPath", trace_ = folder_ / "gc.nettrace"},
                        {"DOTNET_EventPipeConfig", "Microsoft-Windows-DotNETRuntime:0x1:5"},
                        {"DOTNET_GCgen0size", "100000"}});
    std::vector<std::string> program =
        GcProgramCommand({"ephemeral", "blocking", "background", "nested", "loh", "pins", "handles"});
    if (const char* other = std::getenv(kDotnetVariable)) program[0] = other;
    json theirs;
    for (int attempt = 0; attempt < 10 && (attempt == 0 || MixesUpGcs(theirs) || MissesANestedGc(theirs));
         ++attempt) {
      OutputOf({program, environment});
      theirs = JudgeGcStats(trace_);
    }
    const Outcome outcome = Gcevents({"stats", "--format", "json", "--types", "1000"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    json ours = json::parse(outcome.out);
    CompareGcs(ours, theirs);
    CompareAllocation(ours, Judge({"summary", trace_}).at(0));
    return ours;
  }

  static void CompareGcs(const json& ours, const json& theirs) {
    EXPECT_EQ(ours["events_lost"], theirs["EventsLost"]);
    ASSERT_EQ(Column(ours["gcs"], "number"), Column(theirs["gcs"], "Number"));
    // A server background GC fires its histories after its end. TraceEvent drops them unless the trace's
    // first GC showed it several heaps, and then estimates what we read.
    const auto has_history = [&](std::size_t i) { return !theirs["gcs"][i]["Heaps"].empty(); };
    bool has_all_histories = true;
    for (std::size_t i = 0; i < ours["gcs"].size(); ++i) {
      const json& gc = ours["gcs"][i];
      SCOPED_TRACE("GC " + gc["number"].dump() + ", " + gc["kind"].dump());
      ExpectSameGc(gc, theirs["gcs"][i]);
      if (!has_history(i)) {
        EXPECT_TRUE(gc["kind"] == "background" && theirs["total"]["IsServerGCUsed"] != 1 &&
                    !gc["heaps"].empty());
        has_all_histories = false;
        continue;
      }
      ExpectSameHistory(gc, theirs["gcs"][i]);
      if (i == 0 || has_history(i - 1)) ExpectSameAllocation(gc, theirs["gcs"][i]);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      SCOPED_TRACE(ours["generations"][i]["generation"]);
      const json& summary = i < 3 ? theirs["generations"][i] : theirs["total"];
      ExpectSame(ours["generations"][i], summary, kSummaryFigures);
      if (has_all_histories) ExpectSame(ours["generations"][i], summary, kHistorySummaryFigures);
    }
    const double percent = 100 * theirs["total"]["TotalPauseTimeMSec"].get<double>() /
                           theirs["total"]["ProcessDuration"].get<double>();
    EXPECT_NEAR(ours["percent_paused"], percent, 1e-6);
  }

  static void CompareAllocation(const json& ours, const json& theirs) {
    json types;
    json heaps;
    for (const json& row : ours["types"]) types[row["type"].get<std::string>()] = row["allocated_bytes"];
    for (const json& row : ours["gc_heaps"]) heaps[row["heap"].dump()] = row["allocated_bytes"];
    EXPECT_EQ(types, theirs["types"]);
    EXPECT_EQ(heaps, theirs["heaps"]);
    EXPECT_EQ(Column(ours["object_heaps"], "allocated_bytes"), theirs["kinds"]);
  }
};

TEST_F(AgainstTraceEvent, WorkstationWithBackgroundGcs) {
  REQUIRE_TOOL("dotnet");
  EXPECT_THAT(Column(Compare({})["gcs"], "kind"),
              testing::IsSupersetOf({"blocking", "background", "nested"}));

  // Every event is there, in time order.
  const json ours = JsonLines(Gcevents({"dump", "--format", "jsonl", "--keyword", "GC"}).out);
  json theirs = json::array();
  const json judged = JudgeEvents(trace_);
  for (const json& event : judged["events"]) {
    if (event["provider"] == ours[0]["provider"] && event["keywords"].get<std::uint64_t>() % 2 == 1)
      theirs.push_back(event);
  }
  EXPECT_TRUE(Column(ours, "timestamp_ns") == Column(theirs, "timestamp"))
      << ours.size() << " and " << theirs.size();
}

TEST_F(AgainstTraceEvent, Server) {
  REQUIRE_TOOL("dotnet");
  const json stats = Compare(
      {{"DOTNET_gcServer", "1"}, {"DOTNET_GCDynamicAdaptationMode", "0"}, {"DOTNET_GCHeapCount", "2"}});
  EXPECT_THAT(Column(stats["gcs"], "kind"), Contains("background"));
}

TEST_F(AgainstTraceEvent, ServerThatAdaptsItsHeapCount) {
  REQUIRE_TOOL("dotnet");
  EXPECT_GT(Compare({{"DOTNET_gcServer", "1"}})["gc_count"], 10);
}

}  // namespace
}  // namespace gcevents::test
