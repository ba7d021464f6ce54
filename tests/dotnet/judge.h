// Runs the .NET programs that tests use: the judge (TraceEvent), the GC program and the dotnet tools.
// Link test_judge, and start each test with REQUIRE_TOOL("dotnet").
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace gcevents::test {

// Names the `dotnet` that runs the GC program, where that is not the one on PATH.
inline constexpr const char* kDotnetVariable = "GCEVENTS_TEST_DOTNET";

// Command lines. The GC program's scenarios are the files of gcprogram/.
std::vector<std::string> JudgeCommand(const std::vector<std::string>& arguments);
std::vector<std::string> GcProgramCommand(const std::vector<std::string>& scenarios);  // dotnet_gcprogram
std::string DotnetTool(const std::string& name);  // Such as "dotnet-trace"; needs dotnet_tools.

// The functions below throw, with TraceEvent's exception, if it cannot read a trace. Events have
// TraceEvent's names, such as "GC/Start".

// An array of the lines that any subcommand prints.
nlohmann::json Judge(const std::vector<std::string>& arguments);

// {"EventsLost", "events": [{"provider", "id", "version", "name", "level", "keywords", "timestamp",
// "process", "thread", "payload", "parser", "fields"}]}. The parser is "clr", "clr-private", "dynamic"
// or "none". The built-in parsers' arrays are in fields["Values"].
nlohmann::json JudgeEvents(const std::filesystem::path& trace);

// {"EventsLost", "RuntimeVersion", "total", "generations": [...], "gcs": [...]}: see judge/GcStats.cs.
nlohmann::json JudgeGcStats(const std::filesystem::path& trace);

struct EventCounts {
  std::map<std::string, std::int64_t> by_name;
  std::int64_t total = 0;
  std::int64_t lost = 0;
};

// Starts .NET once for all of the traces.
std::vector<EventCounts> JudgeCounts(const std::vector<std::filesystem::path>& traces);
inline EventCounts JudgeCount(const std::filesystem::path& trace) { return JudgeCounts({trace}).at(0); }

}  // namespace gcevents::test
