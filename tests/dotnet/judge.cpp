#include "tests/dotnet/judge.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace gcevents::test {
namespace {

using nlohmann::json;

std::vector<std::string> DotnetCommand(const std::string& name, const std::vector<std::string>& arguments) {
  std::vector<std::string> words{"dotnet", BuildDir() / "dotnet" / name / (name + ".dll")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace

std::vector<std::string> JudgeCommand(const std::vector<std::string>& arguments) {
  return DotnetCommand("judge", arguments);
}

std::vector<std::string> GcProgramCommand(const std::vector<std::string>& scenarios) {
  return DotnetCommand("gcprogram", scenarios);
}

std::string DotnetTool(const std::string& name) { return BuildDir() / "dotnet" / "tools" / name; }

json Judge(const std::vector<std::string>& arguments) {
  json lines = json::array();
  for (const std::string& line : Lines(OutputOf({JudgeCommand(arguments)})))
    lines.push_back(json::parse(line));
  return lines;
}

json JudgeEvents(const std::filesystem::path& trace) {
  json lines = Judge({"events", trace});
  json result = std::move(lines.back());
  lines.erase(lines.size() - 1);
  result["events"] = std::move(lines);
  return result;
}

json JudgeGcStats(const std::filesystem::path& trace) { return Judge({"gcstats", trace}).at(0); }

std::vector<EventCounts> JudgeCounts(const std::vector<std::filesystem::path>& traces) {
  std::vector<std::string> arguments{"count"};
  arguments.insert(arguments.end(), traces.begin(), traces.end());
  std::vector<EventCounts> results;
  for (const json& line : Judge(arguments)) {
    EventCounts& counts = results.emplace_back();
    line.at("events").get_to(counts.by_name);
    line.at("EventsLost").get_to(counts.lost);
    for (const auto& entry : counts.by_name) counts.total += entry.second;
  }
  return results;
}

}  // namespace gcevents::test
