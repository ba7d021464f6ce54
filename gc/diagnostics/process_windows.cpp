#include <windows.h>

#include <cstdlib>

#include "gc/diagnostics/process.h"

namespace gcevents::gc::process {

std::uint32_t Id() { return GetCurrentProcessId(); }

std::string CommandLine() { return GetCommandLineA(); }

std::string Environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::future<void> RunInBackground(std::function<void()> work) {
  return std::async(std::launch::async, std::move(work));
}

}  // namespace gcevents::gc::process
