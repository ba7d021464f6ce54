// Lets dotnet-trace, dotnet-counters and dotnet-gcdump attach to this process. See docs/live-diagnostics.md.
#pragma once

#include <chrono>
#include <filesystem>

namespace gcevents::gc {

struct DiagnosticsOptions {
  // Empty: where the tools look for this process, and also the ports that DOTNET_DiagnosticPorts names.
  // Otherwise only here, for `--diagnostic-port PATH,connect`. That suits a process that also holds .NET.
  std::filesystem::path path{};
  // How long a client may make no progress before its request is refused, or its events are dropped.
  std::chrono::milliseconds stall_limit{5000};
  // How long a port that is marked `suspend` may hold up the program.
  std::chrono::milliseconds resume_limit{30'000};
};

// Opens the socket unless it is open, and returns its path. Returns once any tool that launched the
// program is recording. The socket is removed at exit; a forked child has none until it calls this.
//
// The path is empty if GCEVENTS_DIAGNOSTICS=0 or DOTNET_EnableDiagnostics=0 forbids the socket, if the
// build has none (it needs Linux and EventPipe), or if opening it failed, which gets one line on standard
// error. Any thread.
std::filesystem::path OpenDiagnostics(const DiagnosticsOptions& options = {});

// Ends the clients' sessions and removes the socket.
void CloseDiagnostics();

}  // namespace gcevents::gc
