#include <fmt/core.h>
#include <gc_events/events.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <system_error>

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

std::optional<std::string> Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

// A program that a signal ends leaves it behind.
void RemoveSocketOfEnded(int pid) {
  std::error_code ignored;
  if (kill(pid, 0) != 0 && errno == ESRCH) fs::remove(clr::SocketOf(pid), ignored);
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
    AskForTrace(folder);
    const int status = RunInForeground(invocation_);

    Conclude(folder.Reports(clr::kTracedEnding), folder.Reports(clr::kRefusedEnding));
    return status;
  }

 private:
  // On standard error, as standard output is the program's.
  void Conclude(const std::map<int, std::string>& traced, const std::map<int, std::string>& refused) const {
    if (traced.empty() && refused.empty()) {
      fmt::print(stderr,
                 "gcevents: nothing was traced: {} started no .NET 9 or 10 program (.NET 8 and native AOT "
                 "programs cannot load the bridge)\n",
                 invocation_.arguments[0]);
    }
    std::set<std::string> shown;
    for (const auto& [pid, message] : refused) {
      if (shown.insert(message).second) fmt::print(stderr, "{}", message);
    }
    for (const auto& [pid, trace] : traced) {
      RemoveSocketOfEnded(pid);
      if (!fs::is_regular_file(trace)) {
        if (with_stats_) fmt::print(stderr, "gcevents: process {} left no trace file to sum up\n", pid);
        continue;
      }
      if (traced.size() > 1 || (trace_ && trace != fs::absolute(*trace_))) {
        fmt::print(stderr, "gcevents: process {}{}\n", pid, trace_ ? ": " + trace : "");
      }
      if (with_stats_) {
        const HelperResult stats = RunHelper({{"/proc/self/exe", "stats", "--summary", trace}});
        fmt::print(stderr, "{}{}", stats.out, stats.err);
      }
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

  void AskForTrace(const RunFolder& folder) {
    if (!trace_) trace_ = Variable(clr::kTraceVariable);
    if (trace_) {
      if (trace_->empty() || fs::is_directory(*trace_))
        throw std::invalid_argument("the trace needs a file name");
      // The program may start in another folder.
      invocation_.environment[clr::kTraceVariable] = fs::absolute(*trace_);
    } else if (with_stats_) {
      // Without the verbose events, a trace that nobody asked for stays small.
      invocation_.environment[clr::kTraceVariable] = folder.path() / "{pid}.nettrace";
      invocation_.environment["GCEVENTS_PROVIDERS"] =
          fmt::format("{}:{:#x}:4", gc_events::DotNETRuntime::kProviderName,
                      gc_events::DotNETRuntime::keywords::GCKeyword);
    }
  }

  std::optional<std::string> trace_;
  bool with_stats_ = false;
  Invocation invocation_;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace gcevents::tools
