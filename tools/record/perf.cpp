// perf attaches to this process, and the command inherits its events. Were the command perf's own child,
// Ctrl-C would end the recording at once and lose what the command fires on its way out.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <sstream>
#include <system_error>

#include "tools/process.h"
#include "tools/record/recording.h"
#include "tools/record/uprobes.h"

namespace gcevents::tools {
namespace {

// The kernel cannot make a thread wait for perf, so buffers are large: seconds of events at full speed.
std::size_t DefaultBufferKilobytes() {
  const auto cpus = static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
  const auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::size_t total = std::min(std::max(std::size_t{256} << 20, cpus * (16 << 20)), memory / 16);
  int paranoia = 0;
  std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> paranoia;
  if (rlimit locked{}; geteuid() != 0 && paranoia >= 0 && getrlimit(RLIMIT_MEMLOCK, &locked) == 0) {
    // Each buffer has a page more, for which this user's other recordings may have left no other room.
    const std::size_t headers = cpus * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    total = std::min<std::size_t>(total, std::max<rlim_t>(locked.rlim_cur, headers) - headers);
  }
  return std::max<std::size_t>(std::bit_floor(total / cpus / 1024), 512);  // Every user may lock that much.
}

// A running `perf record`, with a socket for its --control protocol.
class PerfRecord {
 public:
  explicit PerfRecord(std::vector<std::string> arguments) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "socketpair");
    }
    control_ = ends[0];
    fcntl(control_, F_SETFD, FD_CLOEXEC);
    arguments.push_back(fmt::format("--control=fd:{0},{0}", ends[1]));
    perf_.emplace(Invocation{std::move(arguments)});
    close(ends[1]);
  }
  ~PerfRecord() { close(control_); }
  PerfRecord(const PerfRecord&) = delete;
  PerfRecord& operator=(const PerfRecord&) = delete;

  void WaitUntilRecording() {
    if (Ask("ping\n")) return;
    throw std::runtime_error(
        "perf did not start. It needs root, CAP_PERFMON or kernel.perf_event_paranoid=-1, "
        "read access to tracefs, and an output that it can write. It said:\n" +
        perf_->Wait().err);
  }

  void Stop() {
    Ask("stop\n");
    const HelperResult result = perf_->Wait();
    if (result.status != 0)
      throw std::runtime_error("perf failed, so the trace is not whole:\n" + result.err);
  }

 private:
  // False if perf has ended.
  bool Ask(std::string_view request) const {
    std::array<char, 16> answer{};
    return send(control_, request.data(), request.size(), MSG_NOSIGNAL) > 0 &&
           recv(control_, answer.data(), answer.size(), 0) > 0;
  }

  int control_ = -1;
  std::optional<Helper> perf_;
};

// Adds up lines such as "4242 PERF_RECORD_LOST lost 12". It reads every sample, so it is slow.
std::uint64_t SumOfLossRecords(const std::filesystem::path& trace) {
  std::istringstream words(
      OutputOf({{"perf", "script", "--show-lost-events", "--fields=tid", "--force", "--input", trace}}));
  std::uint64_t sum = 0;
  for (std::string word; words >> word;) {
    if (std::uint64_t count = 0; word == "lost" && words >> count) sum += count;
  }
  return sum;
}

// Reads lines such as "SAMPLE events: 12". The first section counts records, of which one may stand for many
// lost events. The section of each event has its losses, but only with a recent perf and kernel.
void CountEvents(const std::filesystem::path& trace, Recorded& recorded) {
  std::istringstream words(OutputOf({{"perf", "report", "--stats", "--force", "--input", trace}}));
  std::uint64_t samples = 0, loss_records = 0;
  int section = 0;
  for (std::string previous, word; words >> word; previous = word) {
    if (word == "stats:") ++section;
    if (std::uint64_t count = 0; word == "events:" && words >> count) {
      if (previous == "SAMPLE") samples += count;
      if (previous == "LOST") loss_records += count;
      if (previous == "LOST_SAMPLES" && section > 1) recorded.lost += count;
    }
  }
  if (recorded.lost == 0 && loss_records != 0) recorded.lost = SumOfLossRecords(trace);
  recorded.is_empty = samples == 0;
}

}  // namespace

Recorded RecordWithPerf(const Recording& recording) {
  if (!FindProgram("perf")) {
    throw std::runtime_error("perf is not on PATH: install linux-perf (Debian) or linux-tools (Ubuntu)");
  }
  std::vector<std::string> words = recording.command;
  words.insert(words.end(), recording.more_modules.begin(), recording.more_modules.end());
  Uprobes uprobes;
  for (const auto& module : ModulesOf(words)) uprobes.Define(module, recording.events);
  if (uprobes.Patterns().empty()) {
    throw std::runtime_error(
        std::string("the command and its libraries have no probe for the selected events: name the "
                    "file that has them with --probes, or their manifest with --manifest. ") +
        kAdviceForDotnet);
  }

  const std::size_t buffer =
      recording.buffer_kilobytes ? recording.buffer_kilobytes : DefaultBufferKilobytes();
  // An absolute path, as "-" would be perf's standard output.
  const std::filesystem::path output = absolute(recording.output);
  std::vector<std::string> arguments{"perf",
                                     "record",
                                     "--no-buildid-cache",
                                     "--no-bpf-event",
                                     fmt::format("--pid={}", getpid()),
                                     fmt::format("--mmap-pages={}K", buffer),
                                     "--output=" + output.string()};
  if (recording.with_stacks) arguments.emplace_back("-g");
  for (const std::string& pattern : uprobes.Patterns()) arguments.push_back("--event=" + pattern);

  Recorded recorded;
  PerfRecord perf(arguments);
  perf.WaitUntilRecording();
  uprobes.KeepArmed();
  recorded.status = RunInForeground({recording.command});
  perf.Stop();
  CountEvents(output, recorded);
  return recorded;
}

}  // namespace gcevents::tools
