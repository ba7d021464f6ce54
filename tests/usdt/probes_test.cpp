// The probes, as perf, bpftrace and readelf see them without our help.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/require.h"
#include "tests/support/wait.h"
#include "tests/usdt/support.h"

namespace gcevents::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

constexpr const char* kSix =
    "sdt_Probe_Test:Six arg1=-5 arg2=65535 arg3=1 arg4=18446744073709551614 arg5=-9000000000 arg6=4000000000";
// Five fields, the address of all, and four more; 1.5 is 0x3FF8 << 48.
constexpr const char* kWide =
    "sdt_Probe_Test:Wide arg1=11 arg2=[0-9]+ arg3=2 arg4=[0-9]+ arg5=43981 arg6=[0-9]+ "
    "arg7=4609434218613702656 arg8=[0-9]+ arg9=[0-9]+ arg10=-77";

// Follows docs/perf.md. `perf probe` refuses a name that any group on the machine has, those of
// `gcevents record` included, so tests take turns.
class PerfProbes {
 public:
  explicit PerfProbes(const std::filesystem::path& module)
      : lock_(open("/tmp/gcevents-test-probes.lock", O_CREAT | O_RDONLY | O_CLOEXEC, 0644)) {
    flock(lock_, LOCK_EX);
    Remove();  // Those of a run that was killed.
    OutputOf(Perf({"buildid-cache", "--add", module}));
    for (const char* event : {"Bare", "Six", "Wide", "Tick"}) {
      OutputOf(Perf({"probe", std::string("sdt_Probe_Test:") + event}));
    }
  }
  ~PerfProbes() {
    Remove();
    close(lock_);
  }
  PerfProbes(const PerfProbes&) = delete;
  PerfProbes& operator=(const PerfProbes&) = delete;

  Command Record(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"record", "--no-bpf-event", "-N", "-o", trace()});
    return Perf(std::move(arguments));
  }
  std::filesystem::path trace() const { return home_ / "perf.data"; }

 private:
  Command Perf(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "perf");
    return {std::move(arguments), {{"HOME", home_.path()}}};  // For a build-id cache of its own.
  }
  void Remove() const { RunCommand(Perf({"probe", "--del", "sdt_Probe_Test:*"})); }

  TempDir home_;
  int lock_;
};

TEST(Probes, EachEventHasOneSiteWithASemaphore) {
  REQUIRE_TOOL("readelf");
  std::vector<std::string> names;
  for (const std::string& line : Lines(OutputOf({{"readelf", "--notes", Program("usdt_program")}}))) {
    if (line.starts_with("    Name: ")) names.push_back(line.substr(10));
    EXPECT_THAT(line, testing::Not(HasSubstr("Semaphore: 0x0000000000000000")));
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("Bare", "Six", "Wide", "Tick", "Tick_V1"));
}

TEST(Probes, PerfShowsTheArgumentsInEveryKindOfModule) {
  REQUIRE_UPROBES();
  const std::pair<std::string, std::string> kinds[] = {
      {Program("usdt_program"), Program("usdt_program")},
      {Program("usdt_fixed_program"), Program("usdt_fixed_program")},
      {Program("usdt_library_program"), BuildDir() / "lib/libusdt_library.so"}};
  for (const auto& [program, module] : kinds) {
    const PerfProbes probes(module);
    OutputOf(probes.Record({"-e", "sdt_Probe_Test:*", program, "shapes"}));
    EXPECT_THAT(PerfSamples(probes.trace()), ElementsAre("sdt_Probe_Test:Bare", kSix, MatchesRegex(kWide)))
        << program;
  }
}

TEST(Probes, PerfShowsTheCallerAndGetsAnOlderVersionThatItAsksFor) {
  REQUIRE_UPROBES();
  const PerfProbes probes(Program("usdt_program"));
  OutputOf(probes.Record({"-g", "-e", "sdt_Probe_Test:*", Program("usdt_program"), "shapes"}));
  const auto frames = Lines(OutputOf({{"perf", "script", "-F", "ip,sym", "-i", probes.trace()}}));
  EXPECT_THAT(frames, Contains(HasSubstr("FireShapes")).Times(3));

  OutputOf(probes.Record({"-e", "sdt_Probe_Test:Tick", Program("usdt_program"), "ticks", "2"}));
  EXPECT_THAT(PerfSamples(probes.trace()),
              ElementsAre("sdt_Probe_Test:Tick arg1=0", "sdt_Probe_Test:Tick arg1=1"));
}

TEST(Probes, PerfAttachesToARunningProcessAndLeavesItDisabled) {
  REQUIRE_UPROBES();
  // A copy, as a tracer of the original would raise this process's semaphores too.
  const TempDir folder;
  std::filesystem::copy(Program("usdt_program"), folder / "program");
  const PerfProbes probes(folder / "program");
  Process program({{folder / "program", "attach"}});
  ASSERT_TRUE(program.WaitForOutput("waiting"));
  Process perf(probes.Record({"-m", "1", "-e", "sdt_Probe_Test:Six", "-p", std::to_string(program.pid())}));
  // With so small a buffer, perf writes samples as they come.
  ASSERT_TRUE(WaitUntil([&] {
    return exists(probes.trace()) &&
           ReadFile(probes.trace()).find(std::string("\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x00\xE6", 10)) !=
               std::string::npos;
  }));
  perf.Signal(SIGINT);
  perf.Wait();
  EXPECT_EQ(program.Wait().status, 0);
  EXPECT_THAT(PerfSamples(probes.trace()), testing::AllOf(Contains(kSix), testing::Each(kSix)));
}

TEST(Probes, BpftraceReachesEveryField) {
  REQUIRE_UPROBES();
  REQUIRE_TOOL("bpftrace");
  const TempDir folder;  // bpftrace sees every process that runs the file.
  std::filesystem::copy(Program("usdt_program"), folder / "program");
  // The expressions are those of the event reference.
  const std::string script = R"(
    usdt:./program:Probe_Test:Six {
      printf("six %ld %lu %lu %lu %ld %lu\n", arg0, arg1, arg2, arg3, arg4, arg5);
    }
    usdt:./program:Probe_Test:Wide {
      printf("wide %lu %s %lu %lx\n", arg0, str(arg1), arg2, arg4);
      printf("second pair %lu %lu\n", *(uint8*)(arg3 + 5), *(uint32*)(arg3 + 6));
      printf("rest %lx %s %x %ld\n", *(uint64*)(arg5 + 40), str(*(uint64*)(arg5 + 48)),
             *(uint32*)*(uint64*)(arg5 + 56), *(int64*)(arg5 + 64));
    })";
  const auto lines =
      Lines(OutputOf({{"bpftrace", "-e", script, "-c", "./program shapes"}, {}, folder.path()}));
  EXPECT_THAT(lines, testing::IsSupersetOf({"six -5 65535 1 18446744073709551614 -9000000000 4000000000",
                                            "wide 11 größe𝄞 2 abcd", "second pair 2 200",
                                            "rest 3ff8000000000000 note 12345678 -77"}));
  const std::string reference = ReadFile(BuildDir() / "tests/usdt/usdt_events.generated/probes/events.md");
  EXPECT_THAT(reference, HasSubstr("Note` | text at `arg8` / `*(uint64*)(arg5 + 48)`"));
  EXPECT_THAT(reference, HasSubstr("Last` | `arg10` / `*(int64*)(arg5 + 64)`"));
}

}  // namespace
}  // namespace gcevents::test
