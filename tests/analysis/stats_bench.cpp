// `gcevents stats` against TraceEvent, on 1 GB that .NET wrote. An argument gives another trace, or
// another size in MB.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "tests/dotnet/judge.h"
#include "tests/support/process.h"
#include "tests/support/ratios.h"

namespace gcevents::test {
namespace {

struct Cost {
  double seconds = 1e9;
  double peak_mb = 0;
  std::string out;
};

// Keeps the best time.
void Measure(std::vector<std::string> command, Cost& cost) {
  command.insert(command.begin(), {"time", "-f", "%M"});
  const auto start = std::chrono::steady_clock::now();
  Outcome outcome = RunCommand({command});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  cost = {std::min(cost.seconds, elapsed.count()), std::stod(Lines(outcome.err).back()) / 1000,
          std::move(outcome.out)};
}

void Record(const std::string& trace, std::uint64_t megabytes) {
  OutputOf({GcProgramCommand({"fill=" + std::to_string(megabytes * 1'000'000)}),
            {{"DOTNET_EnableEventPipe", "1"},
             {"DOTNET_EventPipeOutputStreaming", "1"},
             {"DOTNET_EventPipeOutputPath", trace},
             {"DOTNET_EventPipeConfig", "Microsoft-Windows-DotNETRuntime:0x1:5"},
             {"DOTNET_GCgen0size", "4000000"}}});
}

void Compare(const std::string& trace) {
  Cost ours;
  Cost theirs;
  for (int round = 0; round < 3; ++round) {
    Measure({Program("gcevents"), "stats", trace}, ours);
    Measure(JudgeCommand({"summary", trace}), theirs);
  }
  const auto stats = nlohmann::json::parse(
      OutputOf({{Program("gcevents"), "stats", trace, "--summary", "--format", "json"}}));
  if (stats["gc_count"] != nlohmann::json::parse(theirs.out)["total"]["Count"])
    throw std::runtime_error("the counts of GCs differ");
  fmt::print("{} MB, {} events, {} GCs. Peak memory: gcevents {:.0f} MB, TraceEvent {:.0f} MB.\n",
             std::filesystem::file_size(trace) / 1'000'000, stats["event_count"].dump(),
             stats["gc_count"].dump(), ours.peak_mb, theirs.peak_mb);
  bench::PrintRatio("TraceEvent / gcevents stats", theirs.seconds, ours.seconds, "s",
                    {bench::Goal::kAtLeast, 5});
}

}  // namespace
}  // namespace gcevents::test

int main(int argc, char** argv) {
  using namespace gcevents::test;
  if (!IsOnPath("dotnet") || !IsOnPath("time")) {
    fmt::print("skipped: needs dotnet and GNU time\n");
    return 0;
  }
  const TempDir folder(BuildDir());
  const bool is_given = argc > 1 && std::filesystem::exists(argv[1]);
  const std::string trace = is_given ? argv[1] : (folder / "large.nettrace").string();
  if (!is_given) Record(trace, argc > 1 ? std::stoull(argv[1]) : 1000);
  Compare(trace);
}
