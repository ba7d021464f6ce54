#pragma once

#include <gcevents/gc/heap_diagnostics.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>
#include <utility>

#include "tests/dotnet/judge.h"
#include "tests/support/process.h"

namespace gcevents::test {

using Counts = std::map<std::string, std::int64_t>;
using Environment = std::map<std::string, std::string>;

inline std::filesystem::path GenAwareFile(const TempDir& dir, int pid, const std::string& extension) {
  return dir / ("gcgenaware." + std::to_string(pid) + extension);
}

// Has heaps that are made meanwhile read these GCEVENTS_GENAWARE_* settings, and write to `dir`.
class GenAwareScope {
 public:
  GenAwareScope(const TempDir& dir, Environment settings) : settings_(std::move(settings)) {
    for (const auto& [name, value] : settings_) setenv((kPrefix + name).c_str(), value.c_str(), 1);
    std::filesystem::current_path(dir.path());
  }
  ~GenAwareScope() {
    for (const auto& [name, value] : settings_) unsetenv((kPrefix + name).c_str());
    std::filesystem::current_path(folder_);
  }

 private:
  static constexpr const char* kPrefix = "GCEVENTS_GENAWARE_";
  const Environment settings_;
  const std::filesystem::path folder_ = std::filesystem::current_path();
};

// What `dotnet-gcdump report` prints. A type's size is that of one object.
struct GcDumpReport {
  explicit GcDumpReport(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {DotnetTool("dotnet-gcdump"), "report"});
    for (std::string line : Lines(OutputOf({arguments}))) {
      std::erase(line, ',');
      std::istringstream words(line.substr(0, line.find("  [Module(")));
      std::int64_t size = 0, count = 0;
      std::string name;
      if (line.ends_with("GC Heap bytes")) words >> total_bytes;
      if (!std::getline(words >> size >> count >> std::ws, name)) continue;
      objects[name] += count;
      sizes[name] = size;
    }
  }

  std::int64_t total_bytes = 0;
  Counts objects, sizes;
};

}  // namespace gcevents::test
