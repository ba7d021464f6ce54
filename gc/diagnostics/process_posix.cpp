#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "backends/eventpipe/signals_linux.h"
#include "gc/diagnostics/process.h"

namespace gcevents::gc::process {

std::uint32_t Id() { return static_cast<std::uint32_t>(getpid()); }

std::string CommandLine() {
  std::ifstream file("/proc/self/cmdline");
  std::string line;
  for (std::string argument; std::getline(file, argument, '\0');)
    line += (line.empty() ? "" : " ") + argument;
  return line;
}

std::string Environment(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::future<void> RunInBackground(std::function<void()> work) {
  const eventpipe::os::BlockedSignals inherited;
  return std::async(std::launch::async, std::move(work));
}

}  // namespace gcevents::gc::process
