#include "tests/usdt/support.h"

#include <unistd.h>

#include <algorithm>

namespace gcevents::test {

std::string WhyNoUprobes() {
  if (geteuid() != 0) return "needs root, to define uprobes";
  RunCommand({{"perf", "probe", "--list"}});  // Mounts tracefs.
  for (const char* folder : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    if (access((std::string(folder) + "/uprobe_events").c_str(), W_OK) == 0) return "";
  }
  return "needs a kernel that offers uprobe_events in tracefs";
}

std::vector<std::string> RecordCommand(const std::vector<std::string>& options,
                                       const std::vector<std::string>& command) {
  std::vector<std::string> words{Program("gcevents"), "record"};
  if (std::ranges::count(options, "--manifest") == 0) {
    words.insert(words.end(), {"--manifest", SourceDir() / "tests/usdt/probes.man"});
  }
  words.insert(words.end(), options.begin(), options.end());
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

std::vector<std::string> PerfSamples(const std::filesystem::path& trace) {
  std::vector<std::string> samples;
  // Such as "  gcevents_92aacc_Probe_Test:Tick: (56069d71996e) Number=1".
  for (std::string line :
       Lines(OutputOf({{"perf", "script", "-f", "-F", "trace:event,trace", "-i", trace}}))) {
    line.erase(0, line.find_first_not_of(' '));
    if (line.starts_with("gcevents_")) line.erase(0, std::string_view("gcevents_92aacc_").size());
    const std::size_t address = line.find(": (");
    if (address == std::string::npos) continue;
    samples.push_back(line.erase(address, line.find(')', address) + 1 - address));
  }
  return samples;
}

}  // namespace gcevents::test
