// What takes minutes or downloads: other runtimes, other ways to start a program, and the soak.
#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>

#include "gc/clr/names.h"
#include "tests/bridge/support.h"
#include "tests/dotnet/judge.h"
#include "tests/support/docs.h"
#include "tests/support/lttng.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

// Returns its `dotnet`. It stays in the build tree.
std::string InstallRuntime(const std::string& version) {
  const fs::path prefix = BuildDir() / "dotnet" / ("runtime-" + version);
  const fs::path dotnet = prefix / "lib/dotnet/dotnet";
  if (!fs::exists(dotnet)) {
    OutputOf({{"micromamba", "create", "--yes", "--no-deps", "--prefix", prefix, "--override-channels",
               "--channel", "conda-forge", "dotnet-runtime=" + version}});
  }
  return dotnet;
}

TEST(OtherRuntimes, Dotnet9PassesTheSameTests) {
  REQUIRE_TOOL("dotnet");
  REQUIRE_TOOL("micromamba");
  const std::string dotnet = InstallRuntime("9.0.4");
  ASSERT_EQ(ValueOf("runtime", OutputOf({{dotnet, GcProgram({})[1]}})), "9.0.4");
  const Outcome outcome = RunCommand({{Program("bridge_test")}, {{kDotnetVariable, dotnet}}});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
}

TEST(OtherRuntimes, TheirOwnTracesGiveTraceEventsFigures) {
  REQUIRE_TOOL("dotnet");
  REQUIRE_TOOL("micromamba");
  for (const char* version : {"8.0.15", "9.0.4"}) {
    const Outcome outcome = RunCommand({{Program("analysis_test"), "--gtest_filter=AgainstTraceEvent.*"},
                                        {{kDotnetVariable, InstallRuntime(version)}}});
    EXPECT_EQ(outcome.status, 0) << version << outcome.out;
  }
}

TEST(OtherRuntimes, Dotnet8RunsUntraced) {
  REQUIRE_TOOL("dotnet");
  REQUIRE_TOOL("micromamba");
  const Outcome outcome =
      RunCommand({UnderRun({}, {InstallRuntime("8.0.15"), GcProgram({})[1], "libraries"})});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(ValueOf("runtime", outcome.out), "8.0.15");
  EXPECT_EQ(ValueOf("libraries", outcome.out), "[]");
  EXPECT_THAT(Lines(outcome.err), ElementsAre(HasSubstr("started no .NET 9 or 10 program")));
}

// A new console project around the GC program's sources.
class Project : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_TOOL("dotnet");
    for (const auto& entry : fs::directory_iterator(SourceDir() / "tests/dotnet/gcprogram")) {
      if (entry.path().extension() == ".cs") fs::copy(entry.path(), folder_.path());
    }
    WriteFile(folder_ / "app.csproj", R"(<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
        <OutputType>Exe</OutputType> <TargetFramework>net10.0</TargetFramework> <Nullable>enable</Nullable>
        <ImplicitUsings>enable</ImplicitUsings> <AllowUnsafeBlocks>true</AllowUnsafeBlocks>
        </PropertyGroup></Project>)");
  }

  std::string Publish(const Words& flags) const {
    OutputOf(
        {Join({"dotnet", "publish", "--disable-build-servers", "-o", "out"}, flags), {}, folder_.path()});
    return folder_ / "out/app";
  }

  Outcome RunTraced(const Words& command) const {
    return RunCommand({UnderRun({"--trace", trace_}, Join(command, {"blocking=3"})), {}, folder_.path()});
  }

  void ExpectTraced(const Words& command) const {
    const Outcome outcome = RunTraced(command);
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(Lines(outcome.err), ElementsAre(HasSubstr(ValueOf("pid", outcome.out))));
    EXPECT_EQ(JudgeCount(trace_).by_name["GC/Start"], Collections(outcome.out));
    EXPECT_FALSE(fs::exists(trace_.string() + ".old"));
  }

  TempDir folder_;
  const fs::path trace_ = folder_ / "gc.nettrace";
};

TEST_F(Project, DotnetRunTracesTheProgramAndNotTheSdk) {
  ExpectTraced({"dotnet", "run", "--disable-build-servers", "--"});
}

TEST_F(Project, Apphost) { ExpectTraced({Publish({})}); }

TEST_F(Project, SelfContained) { ExpectTraced({Publish({"--self-contained"})}); }

TEST_F(Project, SingleFileRunsUntracedUntilItIsGivenAGc) {
  const std::string app = Publish({"--self-contained", "-p:PublishSingleFile=true"});
  const Outcome outcome = RunTraced({app});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(Collections(outcome.out), 4);
  EXPECT_THAT(Lines(outcome.err), ElementsAre(HasSubstr("no standalone GC")));

  for (const auto& entry : fs::recursive_directory_iterator(folder_ / "bin")) {
    if (entry.path().filename() == "libclrgcexp.so") fs::copy(entry.path(), folder_ / "out");
  }
  ExpectTraced({app});
}

#if GCEVENTS_WITH_LTTNG && GCEVENTS_WITH_USDT
TEST_F(Project, TheManualsCommandsWorkAsTyped) {
  REQUIRE_TOOL("lttng-sessiond");
  REQUIRE_TOOL("perf");
  const fs::path folder = fs::path(Publish({})).parent_path();
  fs::create_directory_symlink(BuildDir(), folder / "build");
  const std::vector<std::string> blocks = CodeBlocks("dotnet.md", "sh");
  ASSERT_FALSE(blocks.empty());
  for (const std::string& block : blocks) {
    const Outcome outcome = RunCommand(AsTyped(block, folder));
    EXPECT_EQ(outcome.status, 0) << block << outcome.err;
    EXPECT_THAT(outcome.err, testing::Not(testing::ContainsRegex("untraced|started no|is empty"))) << block;
  }
}
#endif

#if GCEVENTS_WITH_LTTNG
std::ptrdiff_t OpenFiles(const std::string& pid) {
  return std::distance(fs::directory_iterator(fs::path("/proc") / pid / "fd"), {});
}

// GCEVENTS_SOAK_SECONDS sets its length.
TEST(Soak, TracersComeAndGo) {
  REQUIRE_TOOL("dotnet");
  REQUIRE_TOOL("lttng-sessiond");
  REQUIRE_TOOL("bpftrace");
  const char* seconds = std::getenv("GCEVENTS_SOAK_SECONDS");
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::seconds(seconds != nullptr ? std::stoi(seconds) : 600);

  const TempDir folder;
  const LttngDaemon daemon;
  const fs::path whole = folder / "whole.nettrace";
  Process program(
      {GcProgram({"busy=" + (folder / "stop").string()}),
       Merge(daemon.environment(), {{"DOTNET_GCPath", Bridge()},
                                    {"DOTNET_gcServer", "1"},
                                    {"DOTNET_GCgen0size", "400000"},
                                    {"GCEVENTS_TRACE", whole},
                                    {"GCEVENTS_PROVIDERS", "Microsoft-Windows-DotNETRuntime:0x1:4"}})});
  ASSERT_TRUE(program.WaitForOutput("busy"));
  const std::string pid = std::to_string(program.pid());
  const std::string port = clr::SocketOf(program.pid()).string() + ",connect";
  const std::vector<fs::path> traces{folder / "runtimes.nettrace", folder / "ours.nettrace"};
  const Words collect{
      DotnetTool("dotnet-trace"), "collect", "--profile", "gc-verbose", "--duration", "00:00:03"};

  int rounds = 0;
  std::ptrdiff_t first_open_files = 0;
  for (; std::chrono::steady_clock::now() < end; ++rounds) {
    SCOPED_TRACE("round " + std::to_string(rounds));
    Process runtimes({Join(collect, {"-p", pid, "-o", traces[0]})});
    const LttngSession lttng(daemon, {rounds % 2 == 0 ? "DotNETRuntime*" : "DotNETRuntime:GCStart_V2"});
    Process ours({Join(collect, {"--diagnostic-port", port, "-o", traces[1]})});
    {
      // It is killed, as a tool may be.
      Process counters(
          {{DotnetTool("dotnet-counters"), "collect", "--diagnostic-port", port, "-o", folder / "c.csv"}});
      ASSERT_EQ(runtimes.Wait().status, 0);
    }
    ASSERT_EQ(ours.Wait().status, 0);
    if (GCEVENTS_WITH_USDT) {  // Often nobody else wants this keyword.
      const std::string probe = "usdt:" + Bridge() + ":DotNETRuntime:SetGCHandle { exit(); }";
      ASSERT_EQ(RunCommand({{"bpftrace", "-p", pid, "-e", probe}}).status, 0);
    }
    const LttngTrace trace = lttng.Stop();
    ASSERT_GT(CountLines(trace.text, "GCStart_V2"), 0);
    ASSERT_EQ(trace.discarded, 0);
    fs::remove_all(lttng.output());
    for (EventCounts& counts : JudgeCounts(traces)) {
      ASSERT_GT(counts.by_name["GC/Start"], 0);
      ASSERT_GT(counts.by_name["GC/AllocationTick"], 0);
      ASSERT_EQ(counts.lost, 0);
    }
    if (rounds == 0) first_open_files = OpenFiles(pid);
  }
  // A leak would grow with the rounds. Tracers that have just left may still hold a few.
  EXPECT_TRUE(WaitUntil([&] { return OpenFiles(pid) < first_open_files + 8; }));

  WriteFile(folder / "stop", "");
  const Outcome outcome = program.Wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EventCounts counts = JudgeCount(whole);
  EXPECT_EQ(counts.by_name["GC/Start"], Collections(outcome.out));
  EXPECT_EQ(counts.by_name["GC/Stop"], Collections(outcome.out));
  EXPECT_EQ(counts.lost, 0);
  std::printf("%d rounds of tracers, %s collections\n", rounds, ValueOf("collections", outcome.out).c_str());
}
#endif

}  // namespace
}  // namespace gcevents::test
