#include <fmt/core.h>
#include <gc_events/events.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <system_error>
#include <vector>

#include "gc/clr/names.h"
#include "tools/bridge_path.h"
#include "tools/command.h"
#include "tools/process.h"

namespace gcevents::tools {
namespace {

namespace fs = std::filesystem;

// Where the programs that load the bridge make themselves known.
class RunFolder {
 public:
  RunFolder() {
    std::string name = fs::absolute(clr::TempFolder() / "gcevents-run-XXXXXX");
    if (mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + name);
    }
    path_ = name;
  }
  ~RunFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;

  const fs::path& path() const { return path_; }

  // What each has written, by process id.
  std::map<int, std::string> Reports(const char* ending) const {
    std::map<int, std::string> reports;
    std::error_code ignored;  // Something may have cleaned up during a long run.
    for (const auto& entry : fs::directory_iterator(path_, ignored)) {
      if (entry.path().extension() != ending) continue;
      std::ifstream file(entry.path());
      std::getline(file, reports[std::stoi(entry.path().stem())], '\0');
    }
    return reports;
  }

 private:
  fs::path path_;
};

// A native program with fire functions follows GCEVENTS_TRACE by itself, and tells nobody. So its trace is
// known by being new.
class NewTraces {
 public:
  explicit NewTraces(fs::path pattern) : pattern_(std::move(pattern)), old_(Named(pattern_)) {
    old_.merge(Named(clr::WithPid(pattern_)));
  }

  // A second name counts only if the first was taken, as it may otherwise be that of another run.
  std::vector<fs::path> Find() const {
    std::vector<fs::path> traces;
    for (const fs::path& pattern : {pattern_, clr::WithPid(pattern_)}) {
      for (const auto& file : Named(pattern)) {
        if (!old_.contains(file)) traces.push_back(file.first);
      }
      if (!traces.empty()) break;
    }
    return traces;
  }

 private:
  using Files = std::set<std::pair<fs::path, ino_t>>;

  static Files Named(const fs::path& pattern) {
    const std::size_t pid_at = pattern.native().find(clr::kPidPattern);
    Files files;
    std::error_code ignored;
    for (const fs::path& name : fs::directory_iterator(pattern.parent_path(), ignored)) {
      const long pid = pid_at < name.native().size() ? std::strtol(name.c_str() + pid_at, nullptr, 10) : 0;
      struct stat status{};
      if (name == clr::ExpandPid(pattern, pid) && stat(name.c_str(), &status) == 0) {
        files.emplace(name, status.st_ino);
      }
    }
    return files;
  }

  fs::path pattern_;
  Files old_;
};

std::optional<std::string> Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

// A program that a signal ends leaves it behind.
void RemoveSocketOfEnded(int pid) {
  std::error_code ignored;
  if (kill(pid, 0) != 0 && errno == ESRCH) fs::remove(clr::SocketOf(pid), ignored);
}

void PrintSummary(const fs::path& trace) {
  const HelperResult stats = RunHelper({{"/proc/self/exe", "stats", "--summary", trace}});
  Remark(stats.out + stats.err);
}

class RunCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Option("--trace", trace_, "Record the GC's events to this .nettrace file; {pid} expands");
    arguments.Flag("--stats", with_stats_, "Print the GC summary on standard error at exit");
    arguments.CommandLine(invocation_.arguments, "A .NET 9 or 10 program, or a command that starts one");
    arguments.Examples(
        {"gcevents run --stats -- dotnet app.dll", "gcevents run --trace gc.nettrace -- dotnet run"});
  }

  int Run() override {
    const SignalShield shield;
    const RunFolder folder;
    invocation_.environment[clr::kRunFolderVariable] = folder.path();
    AskForBridge();
    std::optional<NewTraces> native_traces;
    if (const auto pattern = AskForTrace(folder); pattern && !is_other(*pattern))
      native_traces.emplace(*pattern);
    const int status = RunInForeground(invocation_);

    // On standard error, as standard output is the program's.
    const auto traced = folder.Reports(clr::kTracedEnding), refused = folder.Reports(clr::kRefusedEnding);
    if (traced.empty() && refused.empty()) {
      ConcludeWithoutBridge(native_traces);
    } else {
      Conclude(traced, refused);
    }
    return status;
  }

 private:
  void ConcludeWithoutBridge(const std::optional<NewTraces>& native_traces) const {
    const std::string& command = invocation_.arguments[0];
    const std::vector<fs::path> traces = native_traces ? native_traces->Find() : std::vector<fs::path>();
    if (traces.empty()) {
      // Without a file to look for, there is no telling what a native program gave to its tracers.
      Remark(
          fmt::format("gcevents: {}: {} started no .NET 9 or 10 program that loaded the bridge (.NET 8 and "
                      "native AOT programs cannot, nor can one whose environment was cleared, as by sudo)\n",
                      native_traces ? "nothing was traced" : "the bridge was not used", command));
    }
    for (const fs::path& trace : traces) {
      Remark(fmt::format("gcevents: {} needed no bridge: a native program recorded its own events{}\n",
                         command, trace_ ? " to " + trace.string() : ""));
      if (with_stats_) PrintSummary(trace);
    }
  }

  void Conclude(const std::map<int, std::string>& traced, const std::map<int, std::string>& refused) const {
    std::set<std::string> shown;
    for (const auto& [pid, message] : refused) {
      if (shown.insert(message).second) Remark(message);
    }
    for (const auto& [pid, trace] : traced) {
      RemoveSocketOfEnded(pid);
      if (!fs::is_regular_file(trace)) {
        if (with_stats_) Remark(fmt::format("gcevents: process {} left no trace file to sum up\n", pid));
        continue;
      }
      if (traced.size() > 1 || (trace_ && trace != fs::absolute(*trace_))) {
        Remark(fmt::format("gcevents: process {}{}\n", pid, trace_ ? ": " + trace : ""));
      }
      if (with_stats_) PrintSummary(trace);
    }
  }

  void AskForBridge() {
    const std::optional<fs::path> bridge = BridgePath();
    if (!bridge)
      throw std::runtime_error("the .NET bridge, libgcevents-clr.so, is not installed with this program");
    const std::optional<std::string> own_gc = Variable(clr::kGcPathVariable);
    if (own_gc && !clr::IsBridge(*own_gc)) {
      invocation_.environment[clr::kRealGcVariable] = *own_gc;
    }
    invocation_.environment[clr::kGcPathVariable] = *bridge;
  }

  // Returns the name that the programs get, if they get one.
  std::optional<fs::path> AskForTrace(const RunFolder& folder) {
    if (!trace_) trace_ = Variable(clr::kTraceVariable);
    if (trace_) {
      if (trace_->empty() || fs::is_directory(*trace_))
        throw std::invalid_argument("the trace needs a file name");
      // The program may start in another folder.
      return invocation_.environment[clr::kTraceVariable] = fs::absolute(*trace_);
    }
    if (!with_stats_) return std::nullopt;
    // Without the verbose events, a trace that nobody asked for stays small.
    invocation_.environment["GCEVENTS_PROVIDERS"] = fmt::format(
        "{}:{:#x}:4", gc_events::DotNETRuntime::kProviderName, gc_events::DotNETRuntime::keywords::GCKeyword);
    return invocation_.environment[clr::kTraceVariable] = folder.path() / "{pid}.nettrace";
  }

  std::optional<std::string> trace_;
  bool with_stats_ = false;
  Invocation invocation_;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace gcevents::tools
