#include "gc/clr/program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gcevents/gc/diagnostics.h>
#include <gcevents/session.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "gc/clr/names.h"

namespace gcevents::clr {
namespace {

namespace fs = std::filesystem;

constexpr const char* kExecutable = "/proc/self/exe";

// Comes before the providers register. A process that turns out not to be traced must not touch the file.
[[gnu::constructor(101)]] void HoldTrace() { HoldEnvironmentSession(); }

std::vector<std::string> CommandLine() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

bool IsInSdk(const fs::path& file) {
  for (fs::path folder = weakly_canonical(file); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() == "sdk" && is_regular_file(folder.parent_path() / "dotnet")) return true;
  }
  return false;
}

// `dotnet`, an apphost or a single-file program, as opposed to a native program that embeds the runtime.
bool IsDotnetHost() {
  const fs::path executable = fs::read_symlink(kExecutable);
  return executable.filename() == "dotnet" || fs::exists(executable.string() + ".dll") ||
         dlsym(dlopen(nullptr, RTLD_LAZY), "DotNetRuntimeInfo") != nullptr;
}

// Returns whether it was the environment that named the bridge.
bool RemoveBridgeFromEnvironment() {
  bool was_named = false;
  for (const char* variable : {kGcPathVariable, "COMPlus_GCPath", "DOTNET_GCName", "COMPlus_GCName"}) {
    const char* value = std::getenv(variable);
    if (value == nullptr || !IsBridge(value)) continue;
    was_named = true;
    unsetenv(variable);
  }
  if (const char* path = std::getenv(kRealGcVariable)) setenv(kGcPathVariable, path, 1);
  unsetenv(kRealGcVariable);
  return was_named;
}

// The runtime has opened its diagnostics socket by now, and after a restart would find the name taken.
void RemoveRuntimeSockets() {
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    sockaddr_un address{};
    socklen_t size = sizeof address - 1;
    const bool is_named = getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
                          address.sun_family == AF_UNIX && address.sun_path[0] != '\0';
    const bool is_inherited = (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) == 0;
    if (is_named && !is_inherited) unlink(address.sun_path);
  }
}

// Only the first program under `gcevents run` speaks to the user, as the others' output may be read by
// their parent. A program cannot mark its children as such: .NET has copied the environment by now.
enum class Role : std::uint8_t { kByHand, kFirstUnderRun, kLaterUnderRun };

Role ClaimRole() {
  const char* folder = std::getenv(kRunFolderVariable);
  if (folder == nullptr) return Role::kByHand;
  std::error_code run_has_ended;
  return fs::create_directory(fs::path(folder) / "first", run_has_ended) ? Role::kFirstUnderRun
                                                                         : Role::kLaterUnderRun;
}

void ReportToRun(const char* ending, const std::string& content) {
  if (const char* folder = std::getenv(kRunFolderVariable)) {
    std::ofstream(fs::path(folder) / (std::to_string(getpid()) + ending)) << content;
  }
}

// The first program keeps the name that was asked for, also once it has ended.
fs::path TraceFor(Role role) {
  const char* asked = std::getenv(kTraceVariable);
  fs::path trace = asked != nullptr ? asked : "";
  if (role != Role::kLaterUnderRun || trace.empty() ||
      trace.native().find(kPidPattern) != std::string::npos) {
    return trace;
  }
  if (is_other(trace)) return {};  // A pipe has room for one.
  return WithPid(trace);
}

// Empty if the session did not start. Where another process records to the file, it takes a name with the
// process id. So what has the name that was asked for may be the trace of another run.
fs::path TraceInUse(const fs::path& pattern) {
  for (const fs::path& name : {ExpandPid(pattern, getpid()), ExpandPid(WithPid(pattern), getpid())}) {
    std::error_code ignored;
    for (const auto& open_file : fs::directory_iterator("/proc/self/fd", ignored)) {
      if (equivalent(open_file, name, ignored)) return name;
    }
  }
  return {};
}

}  // namespace

bool IsSdkTool() {
  const fs::path executable = fs::read_symlink(kExecutable);
  if (executable.filename() != "dotnet") return IsInSdk(executable);
  // dotnet [exec] [--option value]... (program.dll | command of the SDK)
  const std::vector<std::string> words = CommandLine();
  std::size_t i = 1;
  while (i < words.size() && (words[i] == "exec" || words[i].starts_with("--"))) {
    i += words[i] == "exec" ? 1 : 2;
  }
  const std::string extension = i < words.size() ? fs::path(words[i]).extension().string() : "";
  const bool is_program =
      strcasecmp(extension.c_str(), ".dll") == 0 || strcasecmp(extension.c_str(), ".exe") == 0;
  return !is_program || IsInSdk(words[i]);
}

void BeginTracing() {
  const Role role = ClaimRole();
  const fs::path trace = TraceFor(role);
  if (std::getenv(kTraceVariable) != nullptr) setenv(kTraceVariable, trace.c_str(), 1);
  ReleaseEnvironmentSession();
  ReportToRun(kTracedEnding, TraceInUse(trace));

  const fs::path socket = gc::OpenDiagnostics({.path = SocketOf(getpid())});
  if (role == Role::kFirstUnderRun && !socket.empty()) {
    std::fprintf(stderr, "gcevents: GC counters: dotnet-counters monitor --diagnostic-port '%s,connect'\n",
                 socket.c_str());
  }
}

void Refuse(const std::string& reason) {
  std::string message = std::string("gcevents: ") + program_invocation_short_name +
                        " runs on its own GC, untraced: " + reason + "\n";
  if (ClaimRole() != Role::kLaterUnderRun) std::fputs(std::exchange(message, "").c_str(), stderr);
  ReportToRun(kRefusedEnding, message);
}

void RestartWithoutBridge(const std::string& reason) {
  if (!IsDotnetHost() || !RemoveBridgeFromEnvironment()) throw std::runtime_error(reason);
  Refuse(reason);
  RemoveRuntimeSockets();
  std::vector<std::string> words = CommandLine();
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  execv(fs::read_symlink(kExecutable).c_str(), arguments.data());
  throw std::system_error(errno, std::generic_category(), "cannot restart");
}

}  // namespace gcevents::clr
