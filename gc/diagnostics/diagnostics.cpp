// The process's one diagnostics server: where it listens, and when it ends.
#include <gcevents/gc/diagnostics.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <sstream>

#include "gc/diagnostics/counter_publisher.h"
#include "gc/diagnostics/process.h"
#include "gc/diagnostics/server.h"

namespace gcevents::gc {
namespace {

using process::Environment;

bool Switch(const char* name, bool otherwise) {
  const std::string value = Environment(name);
  if (value == "0" || value == "1") return value == "1";
  if (!value.empty())
    std::fprintf(stderr, "gcevents: ignoring %s=%s: it must be 0 or 1\n", name, value.c_str());
  return otherwise;
}

// Whoever has closed .NET's own socket does not want another in its place.
bool IsAllowed() {
  constexpr std::array kSwitches{"GCEVENTS_DIAGNOSTICS", "DOTNET_EnableDiagnostics",
                                 "DOTNET_EnableDiagnostics_IPC", "COMPlus_EnableDiagnostics"};
  return std::ranges::all_of(kSwitches, [](const char* name) { return Switch(name, true); });
}

// The tools accept any number after the pid, and take the newest socket. A random one cannot clash with
// what a killed process left, or with the same pid in a container that shares the folder.
std::filesystem::path DefaultPath() {
  const std::string folder = Environment("TMPDIR");
  return std::filesystem::path(folder.empty() ? "/tmp" : folder) /
         ("dotnet-diagnostic-" + std::to_string(getpid()) + "-" + std::to_string(std::random_device()()) +
          "-socket");
}

// PATH[,TAG...][;PATH...]
std::vector<Port> ParsePorts(const std::string& list) {
  std::vector<Port> ports;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ';');) {
    std::istringstream words(entry);
    std::string word;
    if (!std::getline(words, word, ',') || word.empty()) continue;
    Port& port = ports.emplace_back(Port{word});
    while (std::getline(words, word, ',')) {
      if (word == "listen" || word == "connect") {
        port.listens = word == "listen";
      } else if (word == "suspend" || word == "nosuspend") {
        port.suspends = word == "suspend";
      } else if (!word.empty()) {
        std::fprintf(stderr, "gcevents: ignoring the unknown tag '%s' in DOTNET_DiagnosticPorts\n",
                     word.c_str());
      }
    }
  }
  return ports;
}

class Diagnostics {
 public:
  explicit Diagnostics(const DiagnosticsOptions& options)
      : stall_limit_(options.stall_limit), server_(options) {
    if (!options.path.empty()) {
      path_ = Open({options.path, /*listens=*/true, /*suspends=*/false});
      return;
    }
    path_ = Open({DefaultPath(), /*listens=*/true, Switch("DOTNET_DefaultDiagnosticPortSuspend", false)});
    for (const Port& port : ParsePorts(Environment("DOTNET_DiagnosticPorts"))) Open(port);
  }

  const std::filesystem::path& path() const { return path_; }

  void WaitUntilResumed() {
    for (const std::filesystem::path& path : server_.WaitUntilResumed()) {
      std::fprintf(stderr, "gcevents: no tool on %s resumed the program, which now runs on\n", path.c_str());
    }
  }

  // A session takes up to the stall limit to give up on its client.
  bool Close() {
    const Clock::time_point deadline = Clock::now() + 2 * stall_limit_ + std::chrono::seconds(1);
    return server_.Close(deadline) && counters_.Close(deadline);
  }

 private:
  std::filesystem::path Open(Port port) {
    try {
      port.path = std::filesystem::absolute(port.path);  // The program may change its folder.
      server_.Open(port);
      return port.path;
    } catch (const std::system_error& error) {
      std::fprintf(stderr, "gcevents: cannot open the diagnostics socket %s: %s\n", port.path.c_str(),
                   error.what());
      return {};
    }
  }

  std::chrono::milliseconds stall_limit_;
  CounterPublisher counters_;
  Server server_;
  std::filesystem::path path_;
};

// A forked child has none of the parent's threads. It forgets this, and frees nothing.
struct State {
  std::mutex mutex;
  std::shared_ptr<Diagnostics> open;
};
State* state;

State& TheState() {
  [[maybe_unused]] static const bool is_set_up = [] {
    state = new State;
    pthread_atfork(nullptr, nullptr, [] { state = new State; });
    return std::atexit(CloseDiagnostics) == 0;  // Also runs if this module is unloaded.
  }();
  return *state;
}

}  // namespace

std::filesystem::path OpenDiagnostics(const DiagnosticsOptions& options) {
  try {
    std::unique_lock lock(TheState().mutex);
    if (!TheState().open) {
      if (!IsAllowed()) return {};
      TheState().open = std::make_shared<Diagnostics>(options);
    }
    const std::shared_ptr<Diagnostics> diagnostics = TheState().open;
    lock.unlock();
    diagnostics->WaitUntilResumed();
    return diagnostics->path();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gcevents: cannot open the diagnostics socket: %s\n", error.what());
    return {};
  }
}

void CloseDiagnostics() {
  const std::lock_guard lock(TheState().mutex);
  const std::shared_ptr<Diagnostics> closing = std::move(TheState().open);
  // Rather than hold up the program any longer, leave a slow client's thread what it needs.
  if (closing && !closing->Close()) new std::shared_ptr(closing);
}

}  // namespace gcevents::gc
