#include "tests/bridge/support.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "tests/dotnet/judge.h"

namespace gcevents::test {

Words Join(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Environment Merge(Environment first, Environment second) {
  first.merge(second);
  return first;
}

std::string Library(const std::string& name) { return BuildDir() / "lib" / ("lib" + name + ".so"); }

Words GcProgram(const Words& scenarios) {
  Words command = GcProgramCommand(scenarios);
  if (const char* dotnet = std::getenv(kDotnetVariable)) command[0] = dotnet;
  return command;
}

Words UnderRun(const Words& flags, const Words& command) {
  return Join(Join({Program("gcevents"), "run"}, flags), Join({"--"}, command));
}

Environment RuntimeTrace(const std::filesystem::path& file, const std::string& providers) {
  return {{"DOTNET_EnableEventPipe", "1"},
          {"DOTNET_EventPipeOutputPath", file},
          {"DOTNET_EventPipeConfig", providers},
          {"DOTNET_EventPipeRundown", "0"}};
}

std::string ValueOf(const std::string& name, const std::string& output) {
  for (const std::string& line : Lines(output)) {
    if (line.starts_with(name + ": ")) return line.substr(name.size() + 2);
  }
  throw std::runtime_error("no \"" + name + "\" in:\n" + output);
}

std::int64_t CountLines(const std::string& text, const std::string& containing) {
  const std::vector<std::string> lines = Lines(text);
  return std::count_if(lines.begin(), lines.end(),
                       [&](const std::string& line) { return line.find(containing) != std::string::npos; });
}

}  // namespace gcevents::test
