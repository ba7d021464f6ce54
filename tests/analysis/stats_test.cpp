// `gcevents stats` and `gcevents report`, on traces whose every figure is known.
#include <unistd.h>

#include "tests/analysis/command_fixture.h"
#include "tests/analysis/trace_builder.h"
#include "tests/support/docs.h"
#include "tests/support/require.h"
#include "tools/analysis/gc_words.h"

namespace gcevents::test {
namespace {

using nlohmann::json;
using std::uint64_t;
using testing::ContainsRegex, testing::Each, testing::ElementsAre, testing::HasSubstr, testing::IsEmpty,
    testing::Not;

// `count` GCs a millisecond apart, after ticks for `type`.
std::string ManyGcs(uint64_t count, const std::u16string& type = u"Node") {
  TraceBuilder trace;
  for (uint64_t i = 1; i <= count; ++i) {
    trace.Fire("GCAllocationTick_V4", i * 1'000'000 - 5,
               {{"AllocationAmount64", 100'000U}, {"TypeName", type}});
    trace.FireGc(i, i * 1'000'000, 1000 + i * 7919 % 500'000, {{"Depth", i % 10 == 0 ? 2U : 0U}});
  }
  return trace.Finish();
}

class Stats : public CommandTest {
 protected:
  json Json(const std::string& trace, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"stats", "--format", "json"});
    outcome_ = Gcevents(trace, options);
    return json::parse(outcome_.out);
  }

  Outcome outcome_;
};

TEST_F(Stats, WhatWasNotRecordedIsNeverZero) {
  TraceBuilder trace;
  trace.FireGc(1, 1000, 2'500'000, {{"Depth", 1U}});
  const json stats = Json(trace.Finish());
  EXPECT_EQ(outcome_.status, 0);
  EXPECT_THAT(outcome_.err, IsEmpty());
  EXPECT_EQ(stats["gc_count"], 1);
  EXPECT_EQ(stats["events_lost"], 0);
  const json gc = stats["gcs"].at(0);
  EXPECT_EQ(gc["pause_ns"], 2'500'000);
  EXPECT_EQ(gc["after_bytes"], 1000);
  for (const char* key :
       {"before_bytes", "allocated_bytes", "poh_after_bytes", "compacted_because", "heap_count"}) {
    EXPECT_EQ(gc.at(key), nullptr) << key;
  }
  EXPECT_EQ(stats.at("non_gc_bytes"), nullptr);
  EXPECT_EQ(stats["generations"][0].at("pause_max_ns"), nullptr);
  EXPECT_EQ(stats["roots"].size(), 10);
  EXPECT_THAT(Column(stats["roots"], "marked_bytes"), Each(json()));
  EXPECT_THAT(Column(stats["object_heaps"], "allocated_bytes"), Each(json()));

  const std::string text = Gcevents({"stats"}).out;
  EXPECT_THAT(text,
              ContainsRegex("1 +0.000001 +1 +blocking +AllocSmall +2.500 +0.000 +- +0.001 +0.000 +-\n"));
  EXPECT_THAT(text, ContainsRegex("Allocated, by ticks +not recorded"));
  EXPECT_THAT(Lines(Gcevents({"stats", "--format", "csv"}).out),
              ElementsAre(testing::StartsWith("number,pause_start_ns,generation,kind,reason,pause_ns,"),
                          testing::StartsWith("1,1000,1,\"blocking\",\"AllocSmall\",2500000,10,,")));
}

TEST_F(Stats, HasTheFiguresThatTheLiveCountersHave) {
  TraceBuilder trace;
  for (uint64_t i = 1; i <= 100; ++i) trace.FireGc(i, i * 1'000'000, i * 1000);
  const json all = Json(trace.Finish())["generations"].back();
  EXPECT_EQ(all.at("pause_min_ns"), 1000);
  EXPECT_NEAR(all.at("pause_p95_ns").get<double>(), 95'000, 950);
  EXPECT_EQ(all.at("between_min_ns"), 901'000);
  EXPECT_NEAR(all.at("between_p95_ns").get<double>(), 995'000, 9950);
  EXPECT_EQ(all.at("between_max_ns"), 999'000);
  EXPECT_THAT(Gcevents({"stats", "--summary"}).out, HasSubstr(" p95 "));
}

TEST_F(Stats, TheTotalsOfAllGcsNeverPassForThoseOfOne) {
  const Outcome outcome = Gcevents(ManyGcs(3), {"stats", "--format", "csv", "--table", "roots", "--gc", "2"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, IsEmpty());
}

TEST_F(Stats, WithoutGcEventsItSaysWhatToRecord) {
  TraceBuilder trace;
  trace.Fire("SetGCHandle", 5);
  trace.Fire("NonGCHeapStats", 6);
  EXPECT_EQ(Json(trace.Finish())["has_gc_events"], false);
  EXPECT_EQ(outcome_.status, 0);
  EXPECT_THAT(outcome_.err, HasSubstr("GCEVENTS_PROVIDERS=Microsoft-Windows-DotNETRuntime:0x1:5"));
}

TEST_F(Stats, AllocationGoesByTypeAndHeapWithNonGcApart) {
  TraceBuilder trace;
  uint64_t now = 0;
  const auto tick = [&](uint64_t bytes, uint64_t kind, uint64_t heap, const std::u16string& name) {
    // All with one id, as a runtime that has none writes them.
    trace.Fire(
        "GCAllocationTick_V3", ++now,
        {{"AllocationAmount64", bytes}, {"AllocationKind", kind}, {"HeapIndex", heap}, {"TypeName", name}});
  };
  tick(100, 0, 0, u"List");
  tick(5'000'000'000, 1, 1, u"List<\"é\">");
  tick(100, 0, 1, u"List");
  tick(7, 0, 1, u"=1+1");
  trace.Fire("NonGCHeapStats", 9, {{"Size", 4096U}});
  const json stats = Json(trace.Finish());
  EXPECT_THAT(Column(stats["types"], "type"), ElementsAre("List<\"é\">", "List", "=1+1"));
  EXPECT_THAT(Column(stats["types"], "allocated_bytes"), ElementsAre(5'000'000'000, 200, 7));
  EXPECT_THAT(Column(stats["object_heaps"], "allocated_bytes"), ElementsAre(207, 5'000'000'000, 0));
  EXPECT_THAT(Column(stats["gc_heaps"], "allocated_bytes"), ElementsAre(100, 5'000'000'107));
  EXPECT_EQ(stats["tick_allocated_bytes"], 5'000'000'207);
  EXPECT_EQ(stats["non_gc_bytes"], 4096);
  EXPECT_THAT(Lines(Gcevents({"stats", "--format", "csv", "--table", "types"}).out),
              ElementsAre("allocated_bytes,percent,ticks,type", testing::EndsWith(R"("List<""é"">")"),
                          testing::_, testing::EndsWith(R"("'=1+1")")));
}

TEST_F(Stats, TicksWithoutTypesMakeUpNone) {
  TraceBuilder trace;
  trace.Fire("GCAllocationTick_V4", 1, {{"AllocationAmount64", 100U}, {"HeapIndex", 3U}});
  trace.Fire("GCAllocationTick_V4", 2, {{"AllocationAmount64", 7U}, {"TypeID", 0xABU}});
  const json stats = Json(trace.Finish());
  EXPECT_THAT(Column(stats["types"], "type"), ElementsAre("(type 0xab)"));
  EXPECT_THAT(Column(stats["gc_heaps"], "allocated_bytes"), ElementsAre(7, 100));
}

// This is what broke PerfView.
TEST_F(Stats, UnknownRootKindsAndReasonsShowAsNumbers) {
  TraceBuilder trace;
  trace.Fire("GCSuspendEEBegin_V1", 0, {{"Reason", 1U}});
  trace.Fire("GCStart_V2", 10, {{"Count", 1U}, {"Reason", 500U}});
  trace.Fire("GCMarkWithType", 30, {{"Bytes", 8U}});
  trace.Fire("GCMarkWithType", 70, {{"Type", 4'000'000'000U}, {"Bytes", 16U}});
  trace.Fire("GCEnd_V1", 80, {{"Count", 1U}});
  trace.Fire("GCHeapStats_V2", 90);
  trace.Fire("GCRestartEEEnd_V1", 100);
  const json stats = Json(trace.Finish());
  EXPECT_EQ(outcome_.status, 0);
  EXPECT_EQ(stats["gcs"][0]["reason"], "500");
  EXPECT_EQ(stats["roots"].back()["root_kind"], "4000000000");
  EXPECT_EQ(stats["roots"].back()["mark_ns"], 40);
  EXPECT_EQ(stats["roots"].back()["marked_bytes"], 16);
  EXPECT_THAT(Lines(outcome_.err), ElementsAre(HasSubstr("GCReasonMap"), HasSubstr("GCRootKindMap")));
}

TEST_F(Stats, ShowsWhatPerfViewLeavesOut) {
  TraceBuilder trace;
  trace.Fire("GCSuspendEEBegin_V1", 0, {{"Reason", 1U}});
  trace.Fire("GCSuspendEEEnd_V1", 5);
  trace.Fire("GCStart_V2", 10, {{"Count", 1U}, {"Depth", 2U}, {"Type", 1U}});  // In the background, it says.
  trace.Fire("GCMarkWithType", 30, {{"Bytes", 800U}});
  trace.Fire("GCMarkWithType", 70, {{"Type", 1U}, {"Bytes", 16U}});
  trace.Fire("GCMarkWithType", 75, {{"Bytes", 8U}});
  trace.Fire("GCEnd_V1", 80, {{"Count", 1U}});
  trace.Fire("GCHeapStats_V2", 90);
  trace.Fire("GCRestartEEEnd_V1", 100);
  const json gc = Json(trace.Finish())["gcs"].at(0);
  EXPECT_EQ(gc["pause_ns"], 5);
  EXPECT_EQ(gc["uncounted_pause_ns"], 85);
  EXPECT_THAT(outcome_.err, HasSubstr("1 background GC was done wholly within the first pause"));
  EXPECT_EQ(gc["roots"][0], R"({"root_kind": "Stack", "mark_ns": 5, "marked_bytes": 8,
                                "earlier_passes_ns": 20, "earlier_passes_bytes": 800})"_json);
  EXPECT_EQ(gc["roots"][1]["mark_ns"], 60);
}

TEST_F(Stats, ABackgroundGcMayEndBeforeANestedOnesRestart) {
  TraceBuilder trace;
  uint64_t now = 0;
  const auto fire = [&](const char* symbol, const TraceBuilder::Values& values = {}) {
    trace.Fire(symbol, ++now, values);
  };
  fire("GCSuspendEEBegin_V1", {{"Reason", 1U}});
  fire("GCStart_V2", {{"Count", 1U}, {"Depth", 2U}, {"Type", 1U}});
  fire("GCRestartEEEnd_V1");
  fire("GCSuspendEEBegin_V1", {{"Reason", 1U}});
  fire("GCStart_V2", {{"Count", 2U}, {"Type", 2U}});
  for (const uint64_t number : {2U, 1U}) {
    fire("GCGlobalHeapHistory_V3", {{"FinalYoungestDesired", number}});
    fire("GCEnd_V1", {{"Count", number}});
    fire("GCHeapStats_V2", {{"GenerationSize0", number}});
  }
  fire("GCRestartEEEnd_V1");
  const json gcs = Json(trace.Finish())["gcs"];
  EXPECT_THAT(Column(gcs, "kind"), ElementsAre("background", "nested"));
  EXPECT_THAT(Column(gcs, "gen0_budget_bytes"), ElementsAre(1, 2));
  EXPECT_THAT(Column(gcs, "after_bytes"), ElementsAre(1, 2));
}

TEST_F(Stats, LossesDamageAndAnEarlyEndAreReported) {
  TraceBuilder trace;
  trace.Add({trace.Define({"GCEvents-EventPipe", 1, 0, "TraceStart"}), 1000});
  trace.FireGc(1, 100, 500);
  trace.SequencePoint({{1, 4}});
  json stats = Json(trace.Finish() + "what a killed writer left");
  EXPECT_EQ(outcome_.status, 0);
  EXPECT_EQ(stats["ended_early"], true);
  EXPECT_EQ(stats["event_count"], 6);
  EXPECT_THAT(Lines(outcome_.err), ElementsAre(HasSubstr("4 events were lost"), HasSubstr("ended early")));

  trace.Add({trace.Define({"GCEvents-EventPipe", 2, 0, "TraceEnd"}), 2000, Raw(uint64_t{6}, uint64_t{9})});
  stats = Json(trace.Finish());
  EXPECT_EQ(stats["ended_early"], false);
  EXPECT_EQ(stats["events_lost"], 9);

  stats = Json(trace.bytes());
  EXPECT_EQ(outcome_.status, 1);
  EXPECT_EQ(stats["gc_count"], 1);
  EXPECT_EQ(stats["damage_offset"], trace.bytes().size());
}

TEST_F(Stats, ASecondHeapMayRepeatTheFirstOnesLastNumber) {
  TraceBuilder trace;
  trace.FireGc(1, 1000, 100);
  trace.FireGc(1, 2000, 200);
  EXPECT_THAT(Column(Json(trace.Finish())["gcs"], "pause_ns"), ElementsAre(100, 200));
}

TEST_F(Stats, ProcessesOfOneTraceStayApart) {
  TraceBuilder trace({6});
  trace.DefineThread(2, 500);
  trace.FireGc(1, 100, 500, {}, 1);
  trace.FireGc(1, 1000, 600, {}, 2);
  EXPECT_THAT(Column(Json(trace.Finish())["gcs"], "pause_ns"), ElementsAre(500));
  EXPECT_THAT(outcome_.err, HasSubstr("this is process 77; --process chooses another with GC events: 500"));
  EXPECT_THAT(Column(Json(trace.Finish(), {"--process", "500"})["gcs"], "pause_ns"), ElementsAre(600));
}

TEST_F(Stats, MemoryDoesNotGrowWithTheTrace) {
  REQUIRE_TOOL("time");
  const auto peak_kb = [&](uint64_t gcs) {
    WriteFile(trace_, ManyGcs(gcs));
    const std::string script =
        R"(ASAN_OPTIONS=quarantine_size_mb=1 exec time -f %M "$0" stats "$1" --format json > /dev/null)";
    return std::stol(RunCommand({{"sh", "-c", script, Program("gcevents"), trace_}}).err);
  };
  EXPECT_LT(peak_kb(60'000) - peak_kb(6'000), 2'000);
}

TEST(GcWords, EveryGroundInTheManifestHasWords) {
  const trace::Catalog catalog(OurManifest());
  analysis::EnumNames names;
  const analysis::GcWords words(catalog, names);
  const analysis::Grounds all{std::nullopt, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
  std::vector<analysis::Words> lists{words.WhyCondemned(all), words.WhyCompacted(all),
                                     words.HowExpanded(all)};
  for (const MapEntry& reason : catalog.FindMap("GCReasonMap").entries)
    lists.push_back(words.WhyCondemned({reason.value}));
  for (const analysis::Words& list : lists) EXPECT_THAT(list, Each(ContainsRegex(" |^0x")));
}

TEST_F(Stats, TheManualsCommandsWork) {
  WriteFile(folder_ / "gc.nettrace", ManyGcs(20));
  std::filesystem::copy(SourceDir() / "manifest/gc-events.man", folder_ / "my.man");
  const std::vector<std::string> blocks = CodeBlocks("analysis.md", "sh");
  EXPECT_THAT(blocks, Not(IsEmpty()));
  for (const std::string& block : blocks) {
    const Outcome outcome = RunCommand(AsTyped(block, folder_.path()));
    EXPECT_EQ(outcome.status, 0) << block << outcome.err;
  }
}

class Report : public CommandTest {
 protected:
  // The page as Chromium leaves it, less its scripts. `script` runs after the page's own.
  std::string Render(const std::string& trace, const std::string& script = "") {
    Gcevents(trace, {"report", "-o", "gc.html"});
    WriteFile(folder_ / "gc.html",
              ReadFile(folder_ / "gc.html") + "<script>" + script +
                  ";document.querySelectorAll('script').forEach(s => s.remove())</script>");
    std::vector<std::string> words{"chromium",
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--no-first-run",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--disable-sync",
                                   "--host-resolver-rules=MAP * ~NOTFOUND",
                                   "--enable-logging=stderr",
                                   "--user-data-dir=profile",
                                   "--window-size=1200,900",
                                   "--dump-dom",
                                   "gc.html"};
    if (geteuid() == 0) words.insert(words.begin() + 1, "--no-sandbox");
    const Outcome outcome = RunCommand({words, {}, folder_.path()});
    EXPECT_THAT(outcome.err,
                Not(HasSubstr("CONSOLE")));  // An exception, or something that the page may not load.
    return outcome.out;
  }
};

TEST_F(Report, DrawsAndZoomsAHundredThousandGcsAndKeepsNamesText) {
  REQUIRE_TOOL("chromium");
  const std::string page = Render(ManyGcs(100'000, u"</script><img src=x onerror=alert(1)><!--"), R"(
    for (const canvas of document.querySelectorAll("canvas")) {
      const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
      canvas.dataset.painted = pixels.filter(Boolean).length > 8000;
    }
    const box = byId("pauses").getBoundingClientRect();
    byId("pauses").dispatchEvent(new PointerEvent("pointerdown", {clientX: box.left}));
    byId("pauses").dispatchEvent(new PointerEvent("pointerup", {clientX: (box.left + 64 + box.right - 24) / 2}));)");
  EXPECT_THAT(page, HasSubstr("<b>100,000</b>GCs in 100 s"));
  EXPECT_THAT(page, ContainsRegex("Showing the (49,9..|50,0..) GCs"));
  EXPECT_THAT(page, HasSubstr("data-painted=\"true\""));
  EXPECT_THAT(page, Not(HasSubstr("data-painted=\"false\"")));
  EXPECT_THAT(page, HasSubstr("small objects used up gen0's budget"));
  EXPECT_THAT(page, HasSubstr("&lt;/script&gt;&lt;img src=x"));
  EXPECT_THAT(page, HasSubstr("tracé &lt;b&gt;.nettrace"));
  EXPECT_THAT(page, Not(HasSubstr("<img")));
}

TEST_F(Report, ChartsWhatABackgroundGcFoundWhenItFoundIt) {
  REQUIRE_TOOL("chromium");
  TraceBuilder trace;
  trace.Fire("GCSuspendEEBegin_V1", 1, {{"Reason", 1U}});
  trace.Fire("GCStart_V2", 2, {{"Count", 1U}, {"Depth", 2U}, {"Type", 1U}});
  trace.Fire("GCRestartEEEnd_V1", 3);
  trace.Fire("GCAllocationTick_V4", 1000, {{"AllocationAmount64", 1000U}});
  trace.FireGc(2, 999'900, 110, {{"Type", 2U}});
  trace.Fire("GCAllocationTick_V4", 1'500'000, {{"AllocationAmount64", 1000U}});
  trace.Fire("GCEnd_V1", 1'999'999, {{"Count", 1U}});
  trace.Fire("GCHeapStats_V1", 2'000'000, {{"GenerationSize2", 9000U}});
  const std::string page = Render(trace.Finish(), R"(
    const drawn = (id, draw) => {
      const columns = [];
      Chart.prototype.stack = (x, width, parts) => columns[x] = Math.round(parts.reduce((sum, part) => sum + part[1], 0));
      draw();
      byId(id).dataset.drawn = [...new Set(columns.flat())].join();
    };
    drawn("sizes", () => drawSizes(data.gcs));
    drawn("rate", drawRate);)");
  EXPECT_THAT(page, HasSubstr("data-drawn=\"2000,9000\""));
  EXPECT_THAT(page, HasSubstr("data-drawn=\"1000000\""));
}

TEST_F(Report, ADamagedTraceWithoutGcsStillGetsAPage) {
  REQUIRE_TOOL("chromium");
  const std::string page = Render(TraceBuilder().bytes());
  EXPECT_THAT(page, HasSubstr("The trace is damaged at byte"));
  EXPECT_THAT(page, HasSubstr("the trace has no GC events"));
}

TEST_F(Report, OverwritesNeitherTheTraceNorAPageThatItCannotReplace) {
  const std::string trace = ManyGcs(1);
  EXPECT_EQ(Gcevents(trace, {"report", "-o", trace_.filename()}).status, 2);
  EXPECT_EQ(ReadFile(trace_), trace);
  WriteFile(folder_ / "gc.html", "earlier");
  EXPECT_EQ(Gcevents("no trace", {"report", "-o", "gc.html"}).status, 1);
  EXPECT_EQ(ReadFile(folder_ / "gc.html"), "earlier");
}

}  // namespace
}  // namespace gcevents::test
