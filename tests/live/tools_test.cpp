// The real dotnet-trace and dotnet-counters, as docs/live-diagnostics.md shows them.
#include <gc_events/events.h>
#include <gcevents/gc/diagnostics.h>
#include <gcevents/gc/heap.h>
#include <gmock/gmock.h>

#include <csignal>

#include "tests/dotnet/judge.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Tools : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("dotnet"); }

  // With a TMPDIR of their own, the tools and the workload find only each other.
  Command In(std::vector<std::string> arguments) const {
    return {std::move(arguments), {{"TMPDIR", dir_.path()}}, dir_.path()};
  }

  bool HasSocketOf(int pid) const {
    return std::ranges::any_of(std::filesystem::directory_iterator(dir_.path()), [&](const auto& entry) {
      return entry.path().filename().string().starts_with("dotnet-diagnostic-" + std::to_string(pid) + "-");
    });
  }

  // The sum of a counter's values in a CSV file.
  int Sum(const std::string& file, const std::string& counter) const {
    int sum = 0;
    for (const std::string& line : Lines(ReadFile(dir_ / file))) {
      if (line.find(counter) != std::string::npos) sum += std::stoi(line.substr(line.rfind(',') + 1));
    }
    return sum;
  }

  const TempDir dir_{"/tmp"};
  const std::string trace_ = DotnetTool("dotnet-trace"), counters_ = DotnetTool("dotnet-counters");
  const std::string workload_ = Program("gcevents-workload");
};

TEST_F(Tools, SeveralAttachAtOnceByPid) {
  Process workload(In({workload_, "cache", "--seconds", "280", "--threads", "1"}));
  const std::string pid = std::to_string(workload.pid());
  ASSERT_TRUE(WaitUntil([&] { return HasSocketOf(workload.pid()); }));
  EXPECT_THAT(OutputOf(In({trace_, "ps"})), ContainsRegex(" " + pid + " +gcevents-w"));

  const auto record = [&](const std::string& file, const std::vector<std::string>& more) {
    Command command = In({trace_, "collect", "-p", pid, "--duration", "00:00:02", "-o", file});
    command.arguments.insert(command.arguments.end(), more.begin(), more.end());
    return command;
  };
  const auto count = [&](const std::string& interval) {
    return In({counters_, "collect", "-p", pid, "--refresh-interval", interval, "--duration", "00:00:05",
               "-o", interval + ".csv"});
  };
  std::array<Process, 5> tools = {Process(record("default.nettrace", {})),
                                  Process(record("verbose.nettrace", {"--profile", "gc-verbose"})),
                                  Process(record("collect.nettrace", {"--profile", "gc-collect"})),
                                  Process(count("1")), Process(count("2"))};
  for (Process& tool : tools) {
    const Outcome outcome = tool.Wait();
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  }
  const int workload_pid = workload.pid();
  workload.Signal(SIGINT);
  EXPECT_EQ(workload.Wait().status, 0);
  EXPECT_FALSE(HasSocketOf(workload_pid));

  auto traces =
      JudgeCounts({dir_ / "default.nettrace", dir_ / "verbose.nettrace", dir_ / "collect.nettrace"});
  for (EventCounts& trace : traces) {
    EXPECT_GT(trace.by_name["GC/Start"], 0);
    EXPECT_EQ(trace.lost, 0);
  }
  EXPECT_EQ(traces[0].by_name["GC/AllocationTick"], 0);
  EXPECT_GT(traces[1].by_name["GC/AllocationTick"], 0);

  for (const std::string interval : {"1", "2"}) {
    const std::string csv = ReadFile(dir_ / (interval + ".csv"));
    const std::string window = " in the last " + interval + " s)";
    for (const std::string& counter :
         {"gc.pause.time (ms" + window + "[gen=0;stat=p95]",
          "gc.time_between (ms" + window + "[gen=any;stat=mean]",
          "gc.allocation.rate (MB/s" + window + "[heap=poh]", "gc.pause.percent (%" + window,
          std::string("gc.heap.size (MB after the last GC)[gen=loh]"), std::string("gc.nongc.size (KB")}) {
      EXPECT_THAT(csv, HasSubstr(counter));
    }
    EXPECT_THAT(csv, Not(HasSubstr(interval == "1" ? "last 2 s" : "last 1 s")));
  }
}

TEST_F(Tools, LaunchModeRecordsFromTheFirstGcToTheLast) {
  const std::string output = OutputOf(
      In({trace_, "collect", "--show-child-io", "-o", "launch.nettrace", "--", workload_, "gcbench"}));
  EventCounts counts = JudgeCount(dir_ / "launch.nettrace");
  EXPECT_THAT(output, HasSubstr("collections: " + std::to_string(counts.by_name["GC/Start"]) + "\n"));
  EXPECT_EQ(counts.lost, 0);
}

// This process is the one watched, so that it collects only when told to.
class Watched : public Tools {
 protected:
  Watched() { gc::OpenDiagnostics({dir_ / "socket"}); }
  ~Watched() override { gc::CloseDiagnostics(); }

  const std::string port_ = dir_ / "socket,connect";
  gc::Heap heap_{{.diagnostics = false}};
};

TEST_F(Watched, CollectWritesPausesOnlyForIntervalsThatHaveThem) {
  Process tool(In({counters_, "collect", "--diagnostic-port", port_, "--counters", "GCEvents", "--duration",
                   "00:00:05", "-o", "gc.csv"}));
  ASSERT_TRUE(WaitUntil([] { return gc_events::latest::IsEnabledGCStart(); }));
  heap_.Collect(gc::kGen1);
  ASSERT_EQ(tool.Wait().status, 0);

  const std::vector<std::string> lines = Lines(ReadFile(dir_ / "gc.csv"));
  EXPECT_THAT(lines, Contains(HasSubstr("gc.pause.percent")).Times(testing::Gt(1)));
  EXPECT_THAT(lines, Contains(HasSubstr("gc.pause.time")).Times(4));
  EXPECT_EQ(Sum("gc.csv", "gc.collections"), 1);
}

TEST_F(Watched, MonitorTakesAPauseOffTheScreenWhenItsIntervalIsOver) {
  REQUIRE_TOOL("tmux");
  const auto tmux = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"tmux", "-f", "/dev/null", "-S", dir_ / "tmux"});
    return RunCommand(In(arguments)).out;
  };
  tmux({"new-session", "-d", "-x", "100", "-y", "80", counters_, "monitor", "--diagnostic-port", port_});
  const auto screen_has = [&](const std::string& pattern) {
    std::this_thread::sleep_for(100ms);
    return testing::Value(tmux({"capture-pane", "-p"}), ContainsRegex(pattern));
  };
  EXPECT_TRUE(WaitUntil([&] {
    heap_.Collect();
    return screen_has(
        "gc.pause.time .ms in the last 1 s.*\n +2 +p95 +[0-9].*gc.time_between.*gc.time_since_last");
  }));
  EXPECT_TRUE(WaitUntil([&] { return screen_has("gc.pause.percent [^\n]* 0 *\n +gc.time_since_last"); }));
  tmux({"kill-server"});
}

}  // namespace
}  // namespace gcevents::test
