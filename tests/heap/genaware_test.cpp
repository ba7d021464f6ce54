// The GCEVENTS_GENAWARE_* settings, the files that they make, and `gcevents genaware`.
#include <gc_events/events.h>
#include <gcevents/session.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "tests/heap/drawn_heap.h"
#include "tests/support/docs.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

using namespace std::chrono_literals;
using enum gc::Generation;
using enum gc::RootKind;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Strings = std::vector<std::string>;

Outcome RunGenAware(Strings arguments) {
  arguments.insert(arguments.begin(), {Program("gcevents"), "genaware"});
  return RunCommand({arguments});
}

json Analyze(const std::filesystem::path& trace, Strings options = {}) {
  options.insert(options.end(), {trace, "--format", "json"});
  const Outcome outcome = RunGenAware(options);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json::parse(outcome.out);
}

Strings Names(const json& list) {
  Strings names;
  for (const json& each : list) names.push_back(each["name"]);
  return names;
}

// "Listener 64" for each row.
Strings Rows(const json& report) {
  Strings rows;
  for (const json& row : report["rows"])
    rows.push_back(row["name"].get<std::string>() + " " + row["bytes"].dump());
  return rows;
}

class GenAware : public testing::Test {
 protected:
  Strings Files() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(dir_.path())) {
      const std::string name = entry.path().filename();
      names.insert(name.substr(name.find('.', name.find('.') + 1) + 1));  // After the pid.
    }
    return {names.begin(), names.end()};
  }

  // Returns the program's files without their extensions.
  std::string RunProgram(const Strings& command, const Environment& environment) {
    Process process({command, environment, dir_.path()});
    const std::string stem = GenAwareFile(dir_, process.pid(), "");
    outcome_ = process.Wait();
    EXPECT_EQ(outcome_.status, 0) << outcome_.err;
    return stem;
  }

  const TempDir dir_;
  const Strings leak_{Program("gcevents-workload"), "leak"};
  Outcome outcome_;
  DrawnHeap heap_;
};

TEST_F(GenAware, TheDocsFindThePlantedCulprit) {
  const std::string page = ReadFile(SourceDir() / "docs/heap-snapshots.md");
  outcome_ = RunCommand(AsTyped(CodeBlocks("heap-snapshots.md", "sh").at(1), dir_.path()));
  EXPECT_EQ(outcome_.status, 0);
  EXPECT_EQ(outcome_.err, "");
  EXPECT_THAT(Files(), ElementsAre("nettrace", "nettrace.completed"));
  const std::string report = outcome_.out.substr(outcome_.out.find("GC "));
  EXPECT_THAT(Lines(report).at(3), testing::EndsWith("LeakyListener"));
  EXPECT_THAT(page, HasSubstr(Lines(report).at(4)));
}

TEST_F(GenAware, TraceEventAndTheCollectorAgreeWithTheReportAndOtherSessionsSeeNothing) {
  REQUIRE_TOOL("dotnet");
  const TempDir other;
  const std::string trace = RunProgram(leak_, {{"GCEVENTS_GENAWARE_GEN", "0"},
                                               {"GCEVENTS_GENAWARE_BYTES", "0x100000"},
                                               {"GCEVENTS_TRACE", other / "all.nettrace"},
                                               {"GCEVENTS_PROVIDERS", "*"}}) +
                            ".nettrace";
  const json report = Analyze(trace), judged = Judge({"heap", trace})[0];
  EXPECT_EQ(judged["markers"], json({report["gc"], report["gc"]}));
  EXPECT_EQ(judged["generations"]["0"], report["promoted_bytes"]);
  EXPECT_FALSE(judged["generations"].contains("-1"));
  EXPECT_EQ(judged["links"]["LeakyListener -> Message"], 1);
  EXPECT_THAT(OutputOf({{Program("gcevents"), "dump", trace}}),
              HasSubstr("Depth=0 PromotedBytes=" + report["promoted_bytes"].dump() + " "));

  const EventCounts counts = JudgeCount(other / "all.nettrace");
  EXPECT_EQ(counts.lost, 0);
  EXPECT_THAT(outcome_.out, HasSubstr("collections: " + std::to_string(counts.by_name.at("GC/Start"))));
  for (const auto& [name, count] : counts.by_name) {
    EXPECT_THAT(name, testing::Not(testing::ContainsRegex("GenAware|Bulk(Node|Edge|Root)")));
  }
}

TEST_F(GenAware, FindsTheCulpritInATraceOfDotnet) {
  REQUIRE_TOOL("dotnet");
  const std::string trace = RunProgram(GcProgramCommand({"leak"}), {{"DOTNET_GCGenAnalysisGen", "0"},
                                                                    {"DOTNET_GCGenAnalysisBytes", "100000"},
                                                                    {"DOTNET_GCgen0size", "800000"}}) +
                            ".nettrace";
  const json report = Analyze(trace);
  EXPECT_EQ(report["generation"], 0);
  EXPECT_THAT(Names(report["rows"][0]["path"]),
              ElementsAre("static server", "Server", "LeakyListener", "Message"));
  EXPECT_GT(report["rows"][0]["percent"], 99);
  EXPECT_THAT(RunGenAware({trace}).err, HasSubstr("--gen"));
  EXPECT_EQ(RunGenAware({trace, "--gen", "0"}).err, "");
}

TEST_F(GenAware, FiresOnceAtTheFirstCollectionThatMeetsEverySetting) {
  const GenAwareScope scope(dir_, {{"GEN", "1"}, {"BYTES", "2K"}, {"TIME_MS", "0x10"}, {"INDEX", "10"}});
  gc::HeapDiagnostics diagnostics([] {});
  for (const gc::MarkSummary& miss : std::vector<gc::MarkSummary>{{9, kGen1, 2049, 17ms},
                                                                  {10, kGen0, 2049, 17ms},
                                                                  {10, kGen2, 2049, 17ms},
                                                                  {10, kGen1, 2048, 17ms},
                                                                  {10, kGen1, 2049, 16ms}}) {
    heap_.Collect(diagnostics, miss);
  }
  EXPECT_THAT(Files(), IsEmpty());
  heap_.Add("Any", kGen0);
  for (const unsigned index : {10U, 11U}) heap_.Collect(diagnostics, {index, kGen1, 2049, 16ms + 1ns});
  EXPECT_THAT(Files(), ElementsAre("nettrace", "nettrace.completed"));
  EXPECT_EQ(Analyze(GenAwareFile(dir_, getpid(), ".nettrace"))["gc"], 10);
}

TEST_F(GenAware, WritesNothingUnlessItMatchesAndKeepsAnEarlierFile) {
  RunProgram(leak_, {{"GCEVENTS_GENAWARE_GEN", "0"}, {"GCEVENTS_GENAWARE_BYTES", "1G"}});
  RunProgram(leak_, {{"GCEVENTS_GENAWARE_GEN", "0"}, {"GCEVENTS_GENAWARE_CMD", leak_[0] + " cache"}});
  EXPECT_THAT(Files(), IsEmpty());
  RunProgram(leak_, {{"GCEVENTS_GENAWARE_GEN", "0"},
                     {"GCEVENTS_GENAWARE_CMD", leak_[0] + " le"},
                     {"GCEVENTS_GENAWARE_TRACE", "0"},
                     {"GCEVENTS_GENAWARE_DUMP", "1"}});
  EXPECT_THAT(Files(), ElementsAre("gcdump"));
  const std::string first = ReadFile(heap_.WriteTrace(dir_, kGen0));
  EXPECT_EQ(ReadFile(heap_.WriteTrace(dir_, kGen1) += ".old"), first);
}

TEST_F(GenAware, ASettingThatMakesNoSenseGetsOneLineAndTheProgramRunsOn) {
  const std::vector<std::pair<std::string, std::string>> settings{
      {"GEN", "3"},      {"GEN", ""},       {"BYTES", "1.5M"}, {"BYTES", "K"}, {"BYTES", "17179869184G"},
      {"TIME_MS", "-1"}, {"TIME_MS", "1K"}, {"INDEX", "1\n2"}, {"TRACE", "0"}, {"DUMP", "yes"}};
  for (const auto& [name, value] : settings) {
    Environment environment{{"GCEVENTS_GENAWARE_GEN", "0"}, {"GCEVENTS_GENAWARE_INDEX", "1"}};
    environment["GCEVENTS_GENAWARE_" + name] = value;
    RunProgram(leak_, environment);
    EXPECT_THAT(Lines(outcome_.err), ElementsAre(HasSubstr("GCEVENTS_GENAWARE_" + name)));
  }
  EXPECT_THAT(Files(), IsEmpty());
}

TEST_F(GenAware, AFullDiskLeavesNoMarkerAndNoDumpAndTheProgramRunsOn) {
  RunProgram(
      {"sh", "-c", "ulimit -f 100; exec \"$0\" leak", leak_[0]},
      {{"GCEVENTS_GENAWARE_GEN", "0"}, {"GCEVENTS_GENAWARE_BYTES", "1M"}, {"GCEVENTS_GENAWARE_DUMP", "1"}});
  EXPECT_THAT(Lines(outcome_.err), ElementsAre(HasSubstr("cannot write"), HasSubstr("cannot write")));
  EXPECT_THAT(Files(), ElementsAre("nettrace"));
}

TEST_F(GenAware, AForkedChildWritesATraceOfItsOwn) {
  REQUIRE_FORK();
  heap_.Root(kStack, heap_.Add("Young", kGen0));
  const GenAwareScope scope(dir_, {{"GEN", "0"}});
  gc::HeapDiagnostics diagnostics([] {});
  const pid_t child = fork();
  if (child == 0) {
    heap_.Collect(diagnostics, {1, kGen0, 32, {}});
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  EXPECT_THAT(Rows(Analyze(GenAwareFile(dir_, child, ".nettrace"))), ElementsAre("local variable 32"));
}

TEST_F(GenAware, BlameGoesToWhatLasts) {
  const auto young = [&](std::size_t size) { return heap_.Add("Young", kGen0, size); };
  const auto old = [&](const std::string& type, std::initializer_list<DrawnHeap::Id> targets) {
    const DrawnHeap::Id object = heap_.Add(type, kGen2);
    for (const DrawnHeap::Id target : targets) heap_.Link(object, target);
    return object;
  };
  const DrawnHeap::Id shared = heap_.Root(kStack, young(8000)), in_static = young(4000);
  heap_.Root(kStrongHandle, old("Cache", {shared, young(1000)}));
  heap_.Root(kStrongHandle, old("Index", {shared}));
  heap_.Root(kStatic, in_static, "s_all", heap_.Root(kStrongHandle, old("Object[]", {in_static})));
  old("Garbage", {young(2000), in_static});
  heap_.Depend(heap_.Root(kStatic, old("Key\x1b", {}), "s_key"), young(1000));
  heap_.Root(kFinalizerQueue, young(504));
  heap_.Root(kStack, young(200));
  heap_.Root(kWeakHandle, young(104));

  const std::filesystem::path trace = heap_.WriteTrace(dir_, kGen0);
  const json report = Analyze(trace);
  EXPECT_THAT(Rows(report), ElementsAre("Cache 9000", "static s_all 4000", "Garbage 2000", "Key\x1b 1000",
                                        "finalizer queue 504", "local variable 200"));
  EXPECT_EQ(report["promoted_bytes"], 16'704);
  EXPECT_EQ(report["rows"][0]["also_held_by"], json::parse(R"([{"name":"Index","bytes":8000,"objects":1}])"));
  const std::string text = RunGenAware({trace, "--top", "4"}).out;
  EXPECT_THAT(text, HasSubstr("path: (no root) -> Garbage [gen2] -> Young [gen0]\n"));
  EXPECT_THAT(text, HasSubstr("path: static s_key -> Key\\u001b [gen2] -> Young [gen0]\n"));
  EXPECT_THAT(text, HasSubstr("2 more"));
  EXPECT_THAT(Rows(Analyze(trace, {"--gen", "2", "--top", "1"})), ElementsAre("strong handle 9096"));
}

TEST_F(GenAware, LongChainsNeedNoStackAndMakeShortPaths) {
  DrawnHeap::Id last = heap_.Root(kStatic, heap_.Add("Head", kGen2), "s_list");
  const auto extend = [&](const std::string& type, gc::Generation generation) {
    const DrawnHeap::Id next = heap_.Add(type, generation);
    heap_.Link(std::exchange(last, next), next);
  };
  for (int i = 0; i < 100; ++i) extend(i % 2 == 0 ? "Even" : "Odd", kGen2);
  for (int i = 0; i < 300'000; ++i) extend("Link", i < 150'000 ? kGen2 : kGen1);
  const std::string text = OutputOf({{"sh", "-c", R"(ulimit -s 512; exec "$0" genaware "$1")",
                                      Program("gcevents"), heap_.WriteTrace(dir_, kGen1)}});
  EXPECT_THAT(text, HasSubstr("promoted 4800000 bytes in 150000 objects"));
  EXPECT_THAT(text, HasSubstr("path: static s_list -> Head [gen2] -> Even [gen2] -> "));
  EXPECT_THAT(text, HasSubstr("Even [gen2] -> Odd [gen2] -> (88 more) -> Even [gen2]"));
  EXPECT_THAT(text, HasSubstr("Odd [gen2] -> Link x150000 [gen2] -> Link [gen1]\n"));
}

TEST_F(GenAware, RowsOfRandomHeapsSumToWhatACollectorWouldKeep) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    constexpr std::size_t kObjects = 300;
    const auto condemned = static_cast<gc::Generation>(seed % 2);
    DrawnHeap heap;
    std::vector<std::size_t> young_bytes;
    std::set<DrawnHeap::Id> kept;
    for (DrawnHeap::Id id = 0; id < kObjects; ++id) {
      const auto generation = static_cast<gc::Generation>(random() % 8 == 0 ? random() % 5 : random() % 2);
      const std::size_t size = 8 + random() % 100 * 8;
      heap.Add("Type" + std::to_string(random() % 7), generation, size);
      young_bytes.push_back(generation <= condemned ? size : 0);
      if (generation > condemned) kept.insert(id);
    }
    for (const gc::RootKind kind : {kStack, kStatic, kPinnedHandle})
      kept.insert(heap.Root(kind, random() % kObjects));
    std::vector<std::pair<DrawnHeap::Id, DrawnHeap::Id>> links(kObjects + seed * 10);
    for (auto& [from, to] : links) {
      from = random() % kObjects;
      to = random() % kObjects;
      random() % 10 == 0 ? heap.Depend(from, to) : heap.Link(from, to);
    }
    for (std::size_t before = 0; std::exchange(before, kept.size()) != kept.size();) {
      for (const auto& [from, to] : links) {
        if (kept.contains(from)) kept.insert(to);
      }
    }
    std::size_t expected = 0, reported = 0;
    for (const DrawnHeap::Id id : kept) expected += young_bytes[id];
    const json report = Analyze(heap.WriteTrace(dir_, condemned));
    for (const json& row : report["rows"]) reported += row["bytes"].get<std::size_t>();
    EXPECT_EQ(reported, expected) << "seed " << seed;
    EXPECT_EQ(report["promoted_bytes"], expected) << "seed " << seed;
  }
}

TEST_F(GenAware, RefusesATraceWithoutAWholeSnapshot) {
  const auto complaint = [&](const std::function<void()>& fire) {
    Session session(dir_ / "made.nettrace", {{{"*"}}});
    fire();
    session.Stop();
    const Outcome outcome = RunGenAware({dir_ / "made.nettrace"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    return outcome.err;
  };
  const auto one_node = [this](std::uint32_t index, std::uint64_t edges) {
    return [=, this] {
      gc_events::FireGenAwareBegin(1, 0);
      gc_events::FireGCBulkNode(index, 0, std::array{gc_events::GCBulkNodeValues{this, 8, 1, edges}});
      gc_events::FireGenAwareEnd(1, 0);
    };
  };
  EXPECT_THAT(complaint([] {}), testing::ContainsRegex("no GenAwareBegin.*no GC matched"));
  EXPECT_THAT(complaint([] { gc_events::FireGenAwareBegin(1, 0); }), HasSubstr("ends in the middle"));
  EXPECT_THAT(complaint(one_node(1, 0)), HasSubstr("has holes"));
  EXPECT_THAT(complaint(one_node(0, UINT64_MAX)), HasSubstr("has holes"));
  EXPECT_THAT(complaint(one_node(0, 0)), HasSubstr("no GCGenerationRange"));
  EXPECT_EQ(RunGenAware({dir_ / "made.nettrace", "--gen", "3"}).status, 2);
}

TEST_F(GenAware, SurvivesDamagedTraces) {
  DrawnHeap::Id last = heap_.Root(kStatic, heap_.Add("Old", kGen2), "s_old");
  for (int i = 0; i < 100; ++i) {
    const DrawnHeap::Id next = heap_.Add("Young", kGen0);
    heap_.Link(std::exchange(last, next), next);
  }
  const std::string whole = ReadFile(heap_.WriteTrace(dir_, kGen0));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int round = 0; round < 100; ++round) {
    std::string damaged = whole.substr(0, round % 10 == 0 ? random() % whole.size() + 1 : whole.size());
    for (int i = 0; i < 2; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    WriteFile(dir_ / "damaged", damaged);
    EXPECT_LE(RunGenAware({dir_ / "damaged"}).status, 1) << "round " << round;
  }
}

}  // namespace
}  // namespace gcevents::test
