// `gcevents run` and the bridge, as a user meets them.
#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>

#include "gc/clr/names.h"
#include "tests/bridge/support.h"
#include "tests/dotnet/judge.h"
#include "tests/support/lttng.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class Run : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("dotnet"); }

  Words Traced(const Words& command) const { return UnderRun({"--trace", trace_}, command); }

  void ExpectWholeTrace(const std::string& output) const {
    EventCounts counts = JudgeCount(trace_);
    EXPECT_EQ(counts.by_name["GC/Start"], Collections(output));
    EXPECT_EQ(counts.lost, 0);
    // Our reader complains of a trace that lacks its closing record.
    EXPECT_EQ(RunCommand({{Program("gcevents"), "stats", trace_}}).err, "");
  }

  void ExpectUntraced(const Outcome& outcome, const std::string& why) const {
    EXPECT_THAT(Lines(outcome.err), testing::ElementsAre(HasSubstr(why)));
    EXPECT_FALSE(fs::exists(trace_));
  }

  // A copy of the GC program with one more property in its runtimeconfig.json.
  Words WithProperty(const std::string& name, const std::string& value, const Words& scenarios) const {
    Words command = GcProgram(scenarios);
    fs::copy(fs::path(command[1]).parent_path(), folder_ / "app");
    command[1] = folder_ / "app/gcprogram.dll";
    const fs::path file = folder_ / "app/gcprogram.runtimeconfig.json";
    std::string settings = ReadFile(file);
    settings.insert(settings.find('{', settings.find("configProperties")) + 1,
                    '"' + name + "\": \"" + value + "\",");
    WriteFile(file, settings);
    return command;
  }

  // The scenario that waits for Open().
  std::string Gate(const std::string& name) const { return "wait=" + (folder_ / name).string(); }
  bool IsAt(const Process& program, const std::string& gate) const {
    return program.WaitForOutput("waiting " + (folder_ / gate).string());
  }
  void Open(const std::string& gate) const { WriteFile(folder_ / gate, ""); }

  TempDir folder_;
  const fs::path trace_ = folder_ / "a trace é.nettrace";
};

TEST_F(Run, PassesOnStreamsAndStatusAndClosesTheTraceOnExit) {
  const Outcome outcome =
      RunCommand({.arguments = Traced(GcProgram({"wait", "blocking", "exit=7"})), .input = "hello\n"});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(ValueOf("read", outcome.out), "hello");
  EXPECT_THAT(outcome.out, Not(HasSubstr("gcevents")));
  ExpectWholeTrace(outcome.out);
}

TEST_F(Run, PassesOnSignalsAndLeavesAReadableTraceAndNoSocket) {
  for (const int number : {SIGINT, SIGUSR1}) {
    Process run({Traced(GcProgram({"blocking=3", Gate("never")}))});
    ASSERT_TRUE(IsAt(run, "never"));
    ASSERT_TRUE(WaitUntil(
        [&] { return CountLines(RunCommand({{Program("gcevents"), "dump", trace_}}).out, "GCStart") == 3; }));
    run.Signal(number);
    const Outcome outcome = run.Wait();
    EXPECT_EQ(outcome.status, 128 + number);
    const int pid = std::stoi(ValueOf("pid", outcome.out));
    EXPECT_EQ(JudgeCount(trace_).by_name["GC/Start"], 3);
    EXPECT_NE(kill(pid, 0), 0);
    EXPECT_FALSE(fs::exists(clr::SocketOf(pid)));
  }
}

TEST_F(Run, PrintsTheSummaryAtExit) {
  const Outcome outcome = RunCommand({UnderRun({"--stats", "--trace", trace_}, GcProgram({"blocking=4"}))});
  EXPECT_THAT(outcome.err, HasSubstr(OutputOf({{Program("gcevents"), "stats", "--summary", trace_}})));

  const Outcome without_trace = RunCommand({UnderRun({"--stats"}, GcProgram({"blocking=40", "exit=3"}))});
  EXPECT_EQ(without_trace.status, 3);
  EXPECT_THAT(without_trace.err, testing::ContainsRegex("all +41 "));
}

TEST_F(Run, NeverSumsUpTheTraceOfAnotherRun) {
  Process first({Traced(GcProgram({"blocking", Gate("second has run")}))});
  ASSERT_TRUE(IsAt(first, "second has run"));
  const Outcome second = RunCommand({UnderRun({"--stats", "--trace", trace_}, GcProgram({"blocking=40"}))});
  Open("second has run");
  ExpectWholeTrace(first.Wait().out);

  const fs::path own = fs::path(trace_).replace_extension(ValueOf("pid", second.out) + ".nettrace");
  EXPECT_THAT(second.err, HasSubstr(own.string()));
  EXPECT_THAT(second.err, testing::ContainsRegex("all +41 "));
}

TEST_F(Run, SaysSoWhenThereIsNothingToSumUp) {
  const Outcome outcome =
      RunCommand({UnderRun({"--stats", "--trace", folder_ / "missing/gc.nettrace"}, GcProgram({}))});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("left no trace file"));
}

TEST_F(Run, GivesChildrenAndLaterProgramsTracesOfTheirOwn) {
  const Words twice = {"sh", "-c", R"("$@" blocking child=blocking=7 blocking; "$@" | sed 's/^/later /')",
                       "sh"};
  const Outcome outcome = RunCommand({Traced(Join(twice, GcProgram({})))});
  ExpectWholeTrace(outcome.out);
  EXPECT_EQ(CountLines(outcome.err, "GC counters"), 1) << outcome.err;
  for (const std::string program : {"child", "later"}) {
    const fs::path own =
        fs::path(trace_).replace_extension(ValueOf(program + " pid", outcome.out) + ".nettrace");
    EXPECT_THAT(outcome.err, HasSubstr(own.string()));
    EXPECT_EQ(JudgeCount(own).by_name["GC/Start"], std::stoi(ValueOf(program + " collections", outcome.out)));
  }
}

TEST_F(Run, WorksByHandAndChildrenDoNotDamageTheTrace) {
  const std::string output = OutputOf({GcProgram({"blocking", "child=blocking=7", "blocking"}),
                                       {{"DOTNET_GCPath", Bridge()}, {"GCEVENTS_TRACE", trace_}}});
  EXPECT_EQ(ValueOf("child collections", output), "8");
  ExpectWholeTrace(output);
}

TEST_F(Run, FindsTheProgramBehindAScriptThatChangesFolder) {
  const Words script = Join({"sh", "-c", R"(cd / && "$@"; exit)", "sh"}, GcProgram({"blocking"}));
  ExpectWholeTrace(OutputOf({UnderRun({"--trace", trace_.filename()}, script), {}, folder_.path()}));
}

TEST_F(Run, LoadsTheGcThatTheProgramNames) {
  const Outcome outcome = RunCommand({Traced(WithProperty("System.GC.Name", "libclrgc.so", {"blocking"}))});
  ExpectWholeTrace(outcome.out);
  // Segments are far larger than regions.
  EXPECT_THAT(OutputOf({{Program("gcevents"), "dump", trace_}}),
              testing::ContainsRegex("Size=0x[0-9a-f]{7,} Type=SmallObjectHeap"));
}

TEST_F(Run, LoadsTheGcThatAPathNames) {
  const Outcome outcome = RunCommand({Traced(WithProperty("System.GC.Path", Library("probe_gc"), {}))});
  EXPECT_THAT(outcome.err, HasSubstr("switch 1:"));
  ExpectWholeTrace(outcome.out);
}

TEST_F(Run, TakesAnEmptyTmpdirAsDotnetDoes) {
  const Outcome outcome = RunCommand({Traced(GcProgram({})), {{"TMPDIR", ""}}});
  EXPECT_THAT(outcome.err, HasSubstr("'/tmp/gcevents-"));
  ExpectWholeTrace(outcome.out);
}

TEST_F(Run, CanBeNested) { ExpectWholeTrace(OutputOf({UnderRun({}, Traced(GcProgram({})))})); }

TEST_F(Run, RefusesAnInterfaceThatWasNotTested) {
  const Outcome outcome = RunCommand({UnderRun({"--stats", "--trace", trace_}, GcProgram({"blocking"})),
                                      {{"DOTNET_GCPath", Library("probe_gc")}, {"TEST_GC_IS_NEWER", "1"}}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(Collections(outcome.out), 3);
  EXPECT_EQ(CountLines(outcome.err, "gcevents"), 1);
  EXPECT_THAT(outcome.err, HasSubstr("untraced: its GC interface"));
  EXPECT_FALSE(fs::exists(trace_));
}

TEST_F(Run, FallsBackToTheBuiltInGcWhereThereIsNoStandaloneOne) {
  Words command = GcProgram({"wait", "libraries"});
  const fs::path dotnet =
      fs::canonical(Lines(OutputOf({{"sh", "-c", "command -v \"$0\"", command[0]}})).at(0));
  for (const char* part : {"dotnet", "host", "shared/Microsoft.NETCore.App"}) {
    fs::create_directories((folder_ / part).parent_path());
    fs::copy(dotnet.parent_path() / part, folder_ / part, fs::copy_options::recursive);
  }
  for (const auto& runtime : fs::directory_iterator(folder_ / "shared/Microsoft.NETCore.App")) {
    fs::remove(runtime.path() / "libclrgcexp.so");
  }
  command[0] = folder_ / "dotnet";

  const TempDir sockets;
  const Outcome outcome = RunCommand({Traced(command), {{"TMPDIR", sockets.path()}}, {}, "hello\n"});
  EXPECT_TRUE(fs::is_empty(sockets.path())) << "the restarted runtime could not take over its socket";
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(ValueOf("read", outcome.out), "hello");
  EXPECT_EQ(ValueOf("libraries", outcome.out), "[]");
  ExpectUntraced(outcome, "no standalone GC");
}

TEST_F(Run, SaysSoWhenTheCommandIsNotDotnet) {
  const Outcome outcome =
      RunCommand({UnderRun({"--stats", "--trace", trace_}, {"sh", "-c", "echo hi; exit 5"})});
  EXPECT_EQ(outcome.status, 5);
  EXPECT_EQ(outcome.out, "hi\n");
  ExpectUntraced(outcome, "nothing was traced");
}

TEST_F(Run, NamesAndSumsUpTheTraceOfANativeProgram) {
  const Words native{"sh", "-c", R"("$0" leak; exit 4)", Program("gcevents-workload")};
  const auto expect_summary = [](const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 4);
    EXPECT_EQ(CountLines(outcome.err, "gcevents:"), 1) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("a native program recorded its own events"));
    EXPECT_THAT(outcome.err, testing::ContainsRegex("all +" + ValueOf("collections", outcome.out) + " "));
  };
  expect_summary(RunCommand({UnderRun({"--stats"}, native)}));
  for (int time = 0; time < 2; ++time) {
    expect_summary(RunCommand({UnderRun({"--stats", "--trace", folder_ / "{pid}"}, native)}));
    const Outcome outcome = RunCommand({UnderRun({"--stats", "--trace", trace_}, native)});
    expect_summary(outcome);
    EXPECT_THAT(outcome.err, HasSubstr(trace_.string()));
  }
  EXPECT_THAT(RunCommand({UnderRun({}, native)}).err, HasSubstr("the bridge was not used"));
  // What an earlier run left is not this one's.
  EXPECT_THAT(Lines(RunCommand({UnderRun({"--stats", "--trace", trace_}, {"true"})}).err),
              testing::ElementsAre(HasSubstr("nothing was traced")));
}

TEST_F(Run, PassesOnTheStatusAndCleansUpWhenNobodyHearsItsMessages) {
  // The second has a pipe whose reader has left.
  for (const char* script : {R"("$@" 2>/dev/full)", R"(exec 2> >(true); wait $!; "$@")"}) {
    const Words command = Join({"bash", "-c", script, "bash"}, Traced({"sh", "-c", "exit 5"}));
    EXPECT_EQ(RunCommand({command, {{"TMPDIR", folder_.path()}}}).status, 5) << script;
    EXPECT_TRUE(fs::is_empty(folder_.path())) << script;
  }
}

TEST_F(Run, ReportsACommandThatDoesNotExist) {
  const Outcome outcome = RunCommand({Traced({folder_ / "missing"})});
  EXPECT_EQ(outcome.status, 2);
  ExpectUntraced(outcome, "missing");
}

// The tools.

TEST_F(Run, DotnetTraceStillReachesTheRuntimeAndOurTraceOutlivesIt) {
  // A shell tells the pid that the program will have.
  const fs::path pid_file = folder_ / "pid";
  const Words program = GcProgram({"blocking", Gate("attached"), "ephemeral=1", Gate("left"), "blocking"});
  Process run({Traced(Join({"sh", "-c", R"(echo $$ >"$0"; exec "$@")", pid_file}, program))});
  ASSERT_TRUE(IsAt(run, "attached"));
  const fs::path theirs = folder_ / "theirs.nettrace";
  Process tool({{DotnetTool("dotnet-trace"), "collect", "-p", Lines(ReadFile(pid_file)).at(0), "--profile",
                 "gc-verbose", "-o", theirs}});
  ASSERT_TRUE(WaitUntil([&] { return fs::exists(theirs); }));
  Open("attached");
  ASSERT_TRUE(IsAt(run, "left"));
  tool.Signal(SIGINT);
  tool.Wait();
  Open("left");

  ExpectWholeTrace(run.Wait().out);
  EventCounts counts = JudgeCount(theirs);
  EXPECT_EQ(counts.by_name["GC/Start"], 1);
  EXPECT_GT(counts.by_name["ProcessInfo"], 0) << "only the runtime fires this";
}

TEST_F(Run, CountersAreWhereItSaysTheyAre) {
  const fs::path log = folder_ / "log";
  const Words program = GcProgram({"busy=" + (folder_ / "stop").string()});
  Process run({Join({"sh", "-c", R"(exec "$@" 2>"$0")", log}, UnderRun({}, program))});
  ASSERT_TRUE(run.WaitForOutput("busy"));
  const std::string hint = Lines(ReadFile(log)).at(0);
  const std::string monitor = "dotnet-counters monitor";
  const fs::path table = folder_ / "counters.csv";
  Process tool(
      {{"sh", "-c", R"(exec "$0" collect -o "$1")" + hint.substr(hint.find(monitor) + monitor.size()),
        DotnetTool("dotnet-counters"), table}});
  ASSERT_TRUE(tool.WaitForOutput("Starting a counter session"));
  // It writes its file in large pieces.
  EXPECT_TRUE(
      WaitUntil([&] { return fs::exists(table) && ReadFile(table).find("p95") != std::string::npos; }));
  Open("stop");
  EXPECT_EQ(run.Wait().status, 0);
}

const Words kEveryKind{"ephemeral=2", "background", "blocking", "loh"};

Words UnderRecord(const std::string& tracer, const fs::path& output) {
  return Join({Program("gcevents"), "record", "--with", tracer, "--keywords", "GC", "--level", "4", "-o",
               output, "--"},
              UnderRun({}, GcProgram(kEveryKind)));
}

#if GCEVENTS_WITH_USDT
TEST_F(Run, PerfSeesEveryCollection) {
  REQUIRE_TOOL("perf");
  const Outcome outcome = RunCommand({UnderRecord("perf", folder_ / "perf.data")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::string events = OutputOf({{"perf", "script", "-F", "event", "-i", folder_ / "perf.data"}});
  EXPECT_EQ(CountLines(events, "GCStart"), Collections(outcome.out));
}
#endif

#if GCEVENTS_WITH_LTTNG
TEST_F(Run, LttngSeesEveryCollection) {
  REQUIRE_TOOL("lttng-sessiond");
  REQUIRE_TOOL("babeltrace2");
  const std::string output = OutputOf({UnderRecord("lttng", folder_ / "lttng"), {{"DOTNET_gcServer", "1"}}});
  EXPECT_EQ(CountLines(OutputOf({{"babeltrace2", folder_ / "lttng"}}), "GCStart"), Collections(output));
}

TEST_F(Run, TheGcsSwitchesFollowLttngAsItComesAndGoes) {
  REQUIRE_TOOL("lttng-sessiond");
  const LttngDaemon daemon;
  Process run({UnderRun({}, GcProgram({"blocking", Gate("attached"), "handles", "blocking=5", Gate("left")})),
               Merge(daemon.environment(), {{"DOTNET_GCPath", Library("probe_gc")}})});
  ASSERT_TRUE(IsAt(run, "attached"));
  const LttngSession session(daemon, {"DotNETRuntime:GCStart_V2"});
  // No collection is needed for it to notice.
  ASSERT_TRUE(run.WaitForOutput("switch 1: keywords 0x1, level 4"));
  session.Enable("DotNETRuntime:SetGCHandle");
  ASSERT_TRUE(run.WaitForOutput("switch 2: keywords 0x3, level 4"));
  Open("attached");
  ASSERT_TRUE(IsAt(run, "left"));
  const LttngTrace trace = session.Stop();
  EXPECT_TRUE(run.WaitForOutput("keywords 0, level 0"));
  Open("left");

  EXPECT_EQ(run.Wait().status, 0);
  EXPECT_EQ(CountLines(trace.text, "GCStart_V2"), 6);
  EXPECT_GE(CountLines(trace.text, "SetGCHandle"), 5);
}
#endif

}  // namespace
}  // namespace gcevents::test
