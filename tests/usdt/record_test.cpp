// `gcevents record`, judged by perf and babeltrace2.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/require.h"
#include "tests/usdt/support.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::StartsWith;

std::vector<std::string> Prefixed(std::vector<std::string> prefix, const std::vector<std::string>& words) {
  prefix.insert(prefix.end(), words.begin(), words.end());
  return prefix;
}

// Each event as "provider:event: { fields }".
std::vector<std::string> LttngEvents(const fs::path& trace) {
  std::vector<std::string> events;
  for (const std::string& line : Lines(OutputOf({{"babeltrace2", trace}}))) {
    const std::size_t name = line.find("Probe_Test:");
    events.push_back(line.substr(name, line.find(' ', name) + 1 - name) +
                     line.substr(line.rfind("}, {") + 3));
  }
  return events;
}

// What both tracers must do. The parameter is the tracer.
class Record : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (is_perf()) {
      REQUIRE_UPROBES();
      return;
    }
    if (!GCEVENTS_WITH_LTTNG) GTEST_SKIP() << "needs the LTTng backend";
    REQUIRE_TOOL("lttng");
    REQUIRE_TOOL("babeltrace2");
  }

  static bool is_perf() { return GetParam() == "perf"; }

  std::vector<std::string> Line(const std::vector<std::string>& options,
                                const std::vector<std::string>& command) const {
    return RecordCommand(Prefixed({"--with", GetParam(), "-o", trace_}, options), command);
  }

  std::vector<std::string> Events() const { return is_perf() ? PerfSamples(trace_) : LttngEvents(trace_); }

  static std::string Tick(int number) {
    const std::string once = std::to_string(number);
    const std::string twice = std::to_string(2 * number);
    return is_perf() ? "Probe_Test:Tick_V1 Number=" + once + " Twice=" + twice
                     : "Probe_Test:Tick_V1: { Number = " + once + ", Twice = " + twice + " }";
  }

  // `said` is the output of kSayWhereItIsTraced.
  void ExpectNothingLeft(const std::string& said) const {
    if (is_perf()) {
      const std::string names = OutputOf({{"perf", "evlist", "-f", "-i", trace_}});
      EXPECT_THAT(OutputOf({{"perf", "probe", "--list"}}), Not(HasSubstr(names.substr(0, names.find(':')))));
    } else {
      EXPECT_THAT(said, StartsWith("/tmp/gcevents-lttng-"));
      EXPECT_FALSE(fs::exists(Lines(said).at(0)));
    }
  }

  static inline const std::vector<std::string> kSayWhereItIsTraced{"sh", "-c",
                                                                   R"(echo "$LTTNG_HOME"; exec "$@")", "sh"};
  TempDir folder_;
  fs::path trace_ = folder_ / "a trace ü";
};

INSTANTIATE_TEST_SUITE_P(With, Record, testing::Values("perf", "lttng"),
                         [](const auto& tracer) { return tracer.param; });

TEST_P(Record, SelectsByKeywordAndLevelAndFindsALibraryBehindAWrapper) {
  const std::string script = R"("$0" shapes && "$0" ticks 1)";
  OutputOf({Line({"--keywords", "shapes", "--level", "4"},
                 {"sh", "-c", script, Program("usdt_library_program")})});
  EXPECT_THAT(Events(), ElementsAre(StartsWith("Probe_Test:Bare"), StartsWith("Probe_Test:Six")));
}

TEST_P(Record, LosesNothingAndRecordsOneVersion) {
  const Outcome outcome = RunCommand({Line({}, {Program("usdt_program"), "ticks", "200000"})});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("events lost: 0\n"));
  const std::vector<std::string> events = Events();
  ASSERT_EQ(events.size(), 200'000U);
  EXPECT_EQ(events.back(), Tick(199'999));
}

TEST_P(Record, KeepsWhatFollowsAnInterruptAndCleansUp) {
  Process record({Line({}, Prefixed(kSayWhereItIsTraced, {Program("usdt_program"), "interrupt"}))});
  ASSERT_TRUE(record.WaitForOutput("waiting"));
  // It records no other process, and another recording neither sees nor disturbs it.
  OutputOf({RecordCommand({"--with", GetParam(), "-o", folder_ / "other"},
                          {Program("usdt_program"), "ticks", "9"})});
  kill(-record.pid(), SIGINT);  // The whole group, as Ctrl-C does.
  const Outcome outcome = record.Wait();
  EXPECT_EQ(outcome.status, 7) << outcome.err;
  EXPECT_THAT(Events(), ElementsAre(Tick(1), Tick(2)));
  ExpectNothingLeft(outcome.out);
}

TEST_P(Record, PassesOnInputAndTermination) {
  const std::string script = R"(cat; exec "$0" interrupt)";
  Process record({Line({}, {"sh", "-c", script, Program("usdt_program")}), {}, {}, "typed\n"});
  ASSERT_TRUE(record.WaitForOutput("waiting"));
  record.Signal(SIGTERM);
  const Outcome outcome = record.Wait();
  EXPECT_EQ(outcome.status, 7) << outcome.err;
  EXPECT_EQ(outcome.out, "typed\nwaiting\n");
}

TEST_P(Record, SaysHowToReachADotnetProgram) {
  EXPECT_THAT(RunCommand({Line({}, {"true"})}).err, HasSubstr("`gcevents run --`"));
}

TEST_P(Record, SaysWhatToInstall) {
  const Outcome outcome = RunCommand({Line({}, {Program("usdt_program")}), {{"PATH", folder_.path()}}});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr(is_perf() ? "install linux-perf" : "install lttng-tools"));
}

TEST_P(Record, WorksForAnotherUserWhereTheTracerAllows) {
  if (getuid() != 0) GTEST_SKIP() << "needs root, to become another user";
  // That user may be unable to reach the build tree.
  const fs::path copies = folder_ / "with space";
  fs::create_directory(copies);
  for (const fs::path& file : {fs::path(Program("gcevents")), fs::path(Program("usdt_program")),
                               BuildDir() / "lib/libgcevents.so.0", SourceDir() / "tests/usdt/probes.man"}) {
    fs::copy(file, copies);
  }
  fs::permissions(folder_.path(), fs::perms::all);
  const auto run = [&](const std::vector<std::string>& rights) {
    auto words = Line({"--manifest", copies / "probes.man"}, {copies / "usdt_program", "ticks", "1"});
    words[0] = copies / "gcevents";
    if (is_perf()) {  // A second recording at once must fit in what is left of the memory that a user may
                      // lock.
      words =
          RecordCommand({"--with=perf", "--manifest", copies / "probes.man", "-o", folder_ / "outer"}, words);
      words[0] = copies / "gcevents";
    }
    words =
        Prefixed(Prefixed({"setpriv", "--reuid=65533", "--regid=65533", "--clear-groups"}, rights), words);
    return RunCommand({words, {{"LD_LIBRARY_PATH", copies}, {"HOME", folder_.path()}}, folder_.path()});
  };
  Outcome outcome = run({});
  if (is_perf()) {
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("CAP_PERFMON"));
    outcome = run({"--inh-caps=+dac_override,+perfmon", "--ambient-caps=+dac_override,+perfmon"});
  }
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(Events(), ElementsAre(Tick(0)));
}

TEST(RecordWithPerf, GoesOnRecordingAProcessWhoseChildrenExit) {
  REQUIRE_UPROBES();
  const TempDir folder;
  // A copy, which no other tracer keeps armed. `cat` waits for the daemon.
  fs::copy(Program("usdt_program"), folder / "program");
  const std::string script = R"(for round in $(seq 40); do "$0" forks 5 | cat; done)";
  for (const fs::path& preload : {fs::path(), BuildDir() / "lib/libold_kernel.so"}) {
    OutputOf({RecordCommand({"--with=perf", "-o", folder / "out"}, {"sh", "-c", script, folder / "program"}),
              {{"LD_PRELOAD", preload}}});
    EXPECT_EQ(PerfSamples(folder / "out").size(), 200U) << preload;
  }
}

TEST(RecordWithPerf, NamesFieldsAndShowsTextAndStacks) {
  REQUIRE_UPROBES();
  const TempDir folder;
  OutputOf({RecordCommand({"--with=perf", "-g", "-o", folder / "out"}, {Program("usdt_program"), "shapes"})});
  EXPECT_THAT(PerfSamples(folder / "out"),
              testing::Contains(MatchesRegex(
                  "Probe_Test:Wide First=11 Name=\"größe𝄞\" Count=2 Pairs=0x[0-9a-f]+ Where=0xabcd "
                  "Ratio=0x3ff8000000000000 Note=\"note\" Id=0x[0-9a-f]+ Last=-77")));
  EXPECT_THAT(OutputOf({{"perf", "script", "-i", folder / "out"}}), HasSubstr(" FireShapes+"));
}

TEST(RecordWithPerf, ReportsWhatPerfLost) {
  REQUIRE_UPROBES();
  const TempDir folder;
  // The command stops perf, its sibling, while it fires.
  const std::string script = R"(perf=$(cut -d' ' -f1 /proc/$PPID/task/$PPID/children)
                                kill -STOP $perf; "$0" ticks 5000; kill -CONT $perf)";
  const Outcome outcome = RunCommand({RecordCommand({"--with=perf", "--buffer-kb=64", "-o", folder / "out"},
                                                    {"sh", "-c", script, Program("usdt_program")})});
  const std::size_t kept = PerfSamples(folder / "out").size();
  const std::size_t lost = std::stoul(outcome.err.substr(outcome.err.find("events lost: ") + 13));
  EXPECT_LT(kept, 5000U);
  EXPECT_GE(kept + lost, 5000U);
  EXPECT_LE(kept + lost, 5020U);  // perf's own records, such as of a process's exit, count too.
}

TEST(RecordWithPerf, ReportsLossesThatAnOlderKernelDoesNotCountByEvent) {
  REQUIRE_UPROBES();
  const TempDir folder;
  WriteFile(folder / "perf", R"(#!/bin/sh
    PATH=${PATH#*:}
    [ "$1" = report ] || exec perf "$@"
    perf "$@" | grep -v LOST_SAMPLES)");
  fs::permissions(folder / "perf", fs::perms::owner_all);
  // The kernel tells of a loss with the next event that has room in that CPU's buffer.
  const std::string script = R"sh(perf=$(cut -d' ' -f1 /proc/$PPID/task/$PPID/children)
      taskset -pc "$(cut -d' ' -f39 /proc/$$/stat)" $$
      kill -STOP $perf; "$0" ticks 5000; size=$(stat -c%s "$1"); kill -CONT $perf
      while [ "$(stat -c%s "$1")" -lt $((size + 30000)) ]; do sleep 0.01; done
      for i in 1 2 3 4 5; do sleep 0.1; "$0" ticks 1; done)sh";
  const Outcome outcome =
      RunCommand({RecordCommand({"--with=perf", "--buffer-kb=64", "-o", folder / "out"},
                                {"sh", "-c", script, Program("usdt_program"), folder / "out"}),
                  {{"PATH", folder.path().string() + ":" + std::getenv("PATH")}}});
  const std::size_t lost = std::stoul(outcome.err.substr(outcome.err.find("events lost: ") + 13));
  EXPECT_GE(PerfSamples(folder / "out").size() + lost, 5000U);
  EXPECT_GT(lost, 0U);
}

TEST(RecordWithPerf, FindsProbesThatItIsPointedTo) {
  REQUIRE_UPROBES();
  const TempDir folder;
  const std::vector<std::string> command{"sh", "-c", "'" + Program("usdt_program") + "' ticks 1"};
  const Outcome blind = RunCommand({RecordCommand({"--with=perf", "-o", folder / "out"}, command)});
  EXPECT_THAT(blind.err, HasSubstr("--probes"));
  OutputOf({RecordCommand({"--with=perf", "--probes", Program("usdt_program"), "--probes",
                           Program("usdt_fixed_program"), "-o", folder / "out"},
                          command)});
  EXPECT_THAT(PerfSamples(folder / "out"), ElementsAre("Probe_Test:Tick_V1 Number=0 Twice=0"));
}

TEST(RecordUsage, RefusesBeforeRunningTheCommand) {
  const TempDir folder;
  WriteFile(folder / "kept", "kept");
  const auto complaint = [&](const std::vector<std::string>& options, const std::string& program = "echo") {
    const Outcome outcome = RunCommand({RecordCommand(Prefixed({"-o", folder.path()}, options), {program})});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    return outcome.err;
  };
  EXPECT_THAT(complaint({"--with=perf", "--keywords=Shapes,Tocks"}), HasSubstr("\"Tocks\""));
  EXPECT_THAT(complaint({"--with=perf", "--keywords=0x"}), HasSubstr("ShapesKeyword, TicksKeyword"));
  EXPECT_THAT(complaint({"--with=perf", "--level=2"}), HasSubstr("no event"));
  EXPECT_THAT(complaint({"--with=perf"}, "./absent"), HasSubstr("no such program"));
  EXPECT_THAT(complaint({"--with=lttng", "-g"}), HasSubstr("--with perf"));
  EXPECT_THAT(complaint({"--with=lttng"}), HasSubstr(IsOnPath("lttng") ? "would write over it" : "install"));
  EXPECT_EQ(ReadFile(folder / "kept"), "kept");
}

}  // namespace
}  // namespace gcevents::test
