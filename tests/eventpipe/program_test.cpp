// GCEVENTS_TRACE, and what can befall a traced program. TraceEvent reads what is left.
#include <gtest/gtest.h>

#include <csignal>
#include <random>

#include "tests/dotnet/judge.h"
#include "tests/support/docs.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using Counts = std::map<std::string, std::int64_t>;

class TracedProgram : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("dotnet"); }

  Command Shell(const std::string& script) const {
    return {{"bash", "-c", script},
            {{"GCEVENTS_TRACE", "t.nettrace"}, {"PROGRAM", Program("eventpipe_program")}},
            dir_.path()};
  }

  // Returns standard error.
  std::string Succeed(const std::string& script) const {
    const Outcome outcome = RunCommand(Shell("set -o pipefail; " + script));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }

  // Of a trace that was closed and lost nothing.
  Counts Whole(const fs::path& name = "t.nettrace") const {
    EventCounts counts = JudgeCount(dir_ / name);
    EXPECT_EQ(counts.lost, 0);
    EXPECT_EQ(counts.by_name.erase("TraceStart") + counts.by_name.erase("TraceEnd"), 2U);
    return counts.by_name;
  }

  void ExpectEndedEarly(const std::string& message, const std::string& reason) const {
    EXPECT_EQ(Lines(message).size(), 1U) << message;
    EXPECT_NE(message.find(reason), std::string::npos) << message;
    EventCounts counts = JudgeCount(dir_ / "t.nettrace");
    EXPECT_GT(counts.by_name["Tick"], 0);
    EXPECT_EQ(counts.by_name["TraceEnd"], 0);
  }

  std::vector<fs::path> FilesStartingWith(const std::string& prefix) const {
    std::vector<fs::path> files;
    for (const fs::path& path : fs::directory_iterator(dir_.path())) {
      if (path.filename().string().starts_with(prefix)) files.push_back(path);
    }
    return files;
  }

  TempDir dir_;
};

const Counts kDefaultKinds{{"Tick", 1}, {"Detail", 1}};

TEST_F(TracedProgram, RecordsTheDefaultKeywordsAndKeepsTheLastTrace) {
  EXPECT_EQ(Succeed("$PROGRAM kinds; GCEVENTS_PROVIDERS=Piped:0x4:4 $PROGRAM kinds"), "");
  EXPECT_EQ(Whole("t.nettrace.old"), kDefaultKinds);
  EXPECT_EQ(Whole(), (Counts{{"Costly", 1}}));
}

TEST_F(TracedProgram, ExpandsThePid) {
  const std::string pid = OutputOf(Shell("printf $$; GCEVENTS_TRACE='ž {pid}-{pid}' exec $PROGRAM kinds"));
  EXPECT_EQ(Whole("ž " + pid + "-" + pid), kDefaultKinds);
}

TEST_F(TracedProgram, NamesEachProviderThatItCannotUse) {
  const auto lines = Lines(
      Succeed("GCEVENTS_PROVIDERS='Piped:0xZ, piped,Piped:6:Informational,Piped:1:256,' $PROGRAM kinds"));
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(lines[0],
            "gcevents: GCEVENTS_PROVIDERS: ignoring \"Piped:0xZ\", which is not Name:0xKeywords:Level");
  EXPECT_NE(lines[1].find("Piped:1:256"), std::string::npos);
  EXPECT_EQ(lines[2], "gcevents: GCEVENTS_PROVIDERS: no provider is named \"piped\"; this program has Piped");
  EXPECT_EQ(Whole(), (Counts{{"Costly", 1}}));
}

TEST_F(TracedProgram, RunsOnWhenThePathCannotBeWritten) {
  for (const std::string path : {"missing/t.nettrace", ".", "/dev/full"}) {
    const std::string message = Succeed("GCEVENTS_TRACE=" + path + " $PROGRAM until-ended");
    EXPECT_EQ(Lines(message).size(), 1U) << message;
    EXPECT_NE(message.find("cannot write"), std::string::npos) << message;
  }
  if (IsSanitized()) return;  // ThreadSanitizer writes a file of its own as it starts.
  EXPECT_EQ(Lines(Succeed("(ulimit -f 0; $PROGRAM until-ended) 2>&1 | cat >&2")).size(), 1U);
  EXPECT_TRUE(fs::is_empty(dir_.path()));
}

TEST_F(TracedProgram, RunsOnPastAFileSizeLimit) {
  ExpectEndedEarly(Succeed("ulimit -f 1000; $PROGRAM until-ended"), "File too large");
}

TEST_F(TracedProgram, RunsOnWhenTheDiskIsFull) {
  const std::string on_small_disk =
      "mkdir -p disk; unshare -rm sh -ec 'mount -t tmpfs -o size=100k none disk; ";
  if (RunCommand(Shell(on_small_disk + "'")).status != 0)
    GTEST_SKIP() << "needs to mount a tmpfs in a namespace";
  ExpectEndedEarly(Succeed(on_small_disk + "cd disk; $PROGRAM until-ended; cp t.nettrace ..'"),
                   "No space left");
}

TEST_F(TracedProgram, WritesToPipesAndStandardOutput) {
  EXPECT_EQ(
      Succeed("export GCEVENTS_TRACE=/dev/stdout; $PROGRAM kinds | cat > piped && $PROGRAM kinds > sent"),
      "");
  EXPECT_EQ(Succeed("mkfifo t.nettrace; $PROGRAM kinds & sleep 0.1; cat t.nettrace > late; wait $!"), "");
  for (const char* name : {"piped", "sent", "late"}) EXPECT_EQ(Whole(name), kDefaultKinds);
}

TEST_F(TracedProgram, RunsOnWhenItsPipeCloses) {
  const std::string program = "GCEVENTS_TRACE=/dev/stdout $PROGRAM until-ended ";
  const std::string message = Succeed(program + "| head -c 100000 > /dev/null");
  EXPECT_EQ(message, "gcevents: cannot write /dev/stdout: Broken pipe; the trace ends here\n");
  EXPECT_EQ(Succeed(program + "2>&1 | head -c 100000 > /dev/null"), "");
}

TEST_F(TracedProgram, ClosesTheTraceAfterStaticDestructorsWhileThreadsFire) {
  EXPECT_EQ(Succeed("$PROGRAM exit"), "");
  EXPECT_EQ(Whole()["Detail"], 2);
}

TEST_F(TracedProgram, LeavesAReadableTraceWheneverItIsKilled) {
  std::mt19937 random(1);
  for (int batch = 0; batch < 4; ++batch) {
    std::vector<fs::path> traces;
    for (int i = 0; i < 25; ++i) {
      const fs::path trace = dir_ / std::to_string(i);
      Process program({{Program("eventpipe_program"), "endless"}, {{"GCEVENTS_TRACE", trace}}});
      // Some die as the trace appears, and the others while it grows.
      ASSERT_TRUE(WaitUntil([&] { return fs::exists(trace) && (i < 5 || fs::file_size(trace) > 10'000); }));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
      program.Signal(SIGKILL);
      ASSERT_EQ(program.Wait().status, 128 + SIGKILL);
      traces.push_back(trace);
    }
    for (EventCounts& counts : JudgeCounts(traces)) {
      EXPECT_EQ(counts.by_name["TraceStart"], 1);
      EXPECT_EQ(counts.by_name["TraceEnd"], 0);
      EXPECT_EQ(counts.lost, 0);
      EXPECT_NEAR(static_cast<double>(counts.by_name["Tick"]),
                  100.0 * static_cast<double>(counts.by_name["Bulk"]), 100);
    }
    for (const fs::path& trace : traces) fs::remove(trace);
  }
}

TEST_F(TracedProgram, WritesItsEventsWhileItIdles) {
  Process program(Shell("exec $PROGRAM idle"));
  ASSERT_TRUE(program.WaitForOutput("idle"));
  // Reading the file while it changes is as good as killing the program.
  EXPECT_TRUE(WaitUntil([&] { return JudgeCount(dir_ / "t.nettrace").by_name["Tick"] == 1; }));
}

TEST_F(TracedProgram, ForkedChildrenStayOutOfTheTrace) {
  REQUIRE_FORK();
  EXPECT_EQ(Succeed("ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=atexit_sleep_ms=0:report_thread_leaks=0 "
                    "$PROGRAM fork"),
            "");
  Counts counts = Whole();
  EXPECT_EQ(counts["Tick"], 2);
  EXPECT_EQ(counts["Detail"], 0);
  EXPECT_EQ(FilesStartingWith("t.").size(), 1U);
}

TEST_F(TracedProgram, AForkedChildMayStartASession) {
  REQUIRE_FORK();
  EXPECT_EQ(Succeed("$PROGRAM session-after-fork"), "");
  EXPECT_EQ(Whole("parent.nettrace"), (Counts{{"Tick", 1}}));
  EXPECT_EQ(Whole("child.nettrace"), (Counts{{"Tick", 10}}));
}

TEST_F(TracedProgram, ChildProgramsGetTracesOfTheirOwn) {
  Process parent(Shell("$PROGRAM children; touch go; while [ ! -e done ]; do sleep 0.01; done"));
  EXPECT_EQ(parent.Wait().err, "");
  EXPECT_EQ(Whole(), (Counts{{"Tick", 20}}));
  const auto traces = FilesStartingWith("t.");
  EXPECT_EQ(traces.size(), 3U);
  for (const fs::path& trace : traces) {
    EXPECT_EQ(trace.extension(), ".nettrace");
    if (trace.filename() == "t.nettrace") continue;
    EXPECT_EQ(Whole(trace), kDefaultKinds);
  }
}

TEST_F(TracedProgram, ProgramsThatRaceForANameEachGetAFile) {
  const Process programs(
      Shell("touch t.nettrace; for i in 1 2 3 4 5 6; do $PROGRAM idle & done | "
            "{ head -6 > /dev/null; echo started; }; wait"));
  ASSERT_TRUE(programs.WaitForOutput("started"));
  EXPECT_EQ(FilesStartingWith("t.").size(), 7U);
  EXPECT_EQ(ReadFile(dir_ / "t.nettrace.old"), "");
}

TEST_F(TracedProgram, ModulesShareTheTraceAndMayBeUnloaded) {
  EXPECT_EQ(Succeed("$PROGRAM unload"), "");
  EXPECT_EQ(Whole(), (Counts{{"Tick", 102}, {"GC/MarkWithType", 100}}));
}

TEST_F(TracedProgram, ShortLivedThreadsLeaveNothingBehind) {
  const long growth_kb = std::stol(OutputOf(Shell("$PROGRAM threads")));
  EXPECT_EQ(Whole(), (Counts{{"Tick", 10'000}, {"Detail", 10'000}}));
  // A page left by each thread would be 36 MB. A writer that lags can hold 8 MB.
  EXPECT_TRUE(IsSanitized() || growth_kb < 12'000) << growth_kb;
}

TEST_F(TracedProgram, MayCloseAllDescriptors) {
  EXPECT_EQ(Succeed("$PROGRAM close"), "");
  EXPECT_EQ(ReadFile(dir_ / "own"), "");
  EXPECT_EQ(Whole(), (Counts{{"Tick", 100'010}}));
}

TEST_F(TracedProgram, KeepsItsSignals) { EXPECT_EQ(Succeed("$PROGRAM block-signal"), ""); }

TEST_F(TracedProgram, TheManualsExampleRuns) {
  EXPECT_EQ(OutputOf({.arguments{Program("eventpipe_example")}, .directory = dir_.path()}),
            "1 written, 0 lost\n");
  EXPECT_EQ(Whole("marks.nettrace"), (Counts{{"GC/MarkWithType", 1}}));
}

TEST_F(TracedProgram, TheManualsCommandsRun) {
  if (!fs::exists(Program("gcevents-workload")) || !fs::exists(Program("gcevents"))) {
    GTEST_SKIP() << "needs the gcevents and gcevents-workload programs";
  }
  OutputOf(AsTyped(CodeBlocks("eventpipe.md", "sh").at(0), dir_.path()));
  const auto traces = FilesStartingWith("gc.");
  EXPECT_EQ(traces.size(), 2U);
  for (const fs::path& trace : traces) EXPECT_GT(Whole(trace)["GC/Start"], 0);
}

}  // namespace
}  // namespace gcevents::test
