// What the bridge's tests and benchmarks share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace gcevents::test {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

Words Join(Words first, const Words& second);
Environment Merge(Environment first, Environment second);

std::string Library(const std::string& name);  // One of ours, in the build tree.
inline std::string Bridge() { return Library("gcevents-clr"); }

Words GcProgram(const Words& scenarios);
Words UnderRun(const Words& flags, const Words& command);  // gcevents run FLAGS -- COMMAND

// Has the runtime's own EventPipe record from start to exit.
Environment RuntimeTrace(const std::filesystem::path& file, const std::string& providers);

// The rest of the first line that starts with `name` and a colon. Throws if there is none.
std::string ValueOf(const std::string& name, const std::string& output);
inline std::int64_t Collections(const std::string& output) {
  return std::stoll(ValueOf("collections", output));
}

std::int64_t CountLines(const std::string& text, const std::string& containing);

}  // namespace gcevents::test
