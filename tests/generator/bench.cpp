// What a manifest costs the build: checking, generating, including and compiling.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "tests/generator/manifests.h"
#include "tests/support/ratios.h"

namespace gcevents::test {
namespace {

using bench::Goal;

void AddCommand(const std::string& name, const Command& command) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [command](benchmark::State& state) {
                                 while (state.KeepRunning()) OutputOf(command);
                               })
      ->Unit(benchmark::kMillisecond)
      ->UseRealTime();
}

double BestSeconds(const Command& command, int runs) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    OutputOf(command);
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

void MeasureCompiling(const std::filesystem::path& manifest) {
  const TempDir folder;
  Generate(manifest, folder);
  const double events = std::stod(OutputOf({{Program("gcevents"), "check", manifest}}).substr(6));
  const auto including = [&](const std::string& headers) {
    WriteFile(folder / "use.cpp", headers);
    return BestSeconds(CompileCommand("g++", folder, folder / "use.cpp"), 3);
  };
  const double standard = including("#include <array>\n#include <atomic>\n#include <bit>\n#include <span>\n");
  bench::PrintRatio("What the header adds to a translation unit, against half a second",
                    including("#include <my/events.h>\n") - standard, 0.5, "s", {Goal::kAtMost, 1});

  const double seconds = BestSeconds(CompileCommand("g++", folder, folder / "my/events.cpp",
                                                    {"-O2", "-fPIC", "-c", "-o", folder / "events.o"}),
                                     1);
  std::istringstream sizes(Lines(OutputOf({{"size", folder / "events.o"}})).at(1));
  double code = 0;
  double data = 0;
  sizes >> code >> data;
  fmt::print(
      "Compiling events.cpp: {:.1f} s; for each event {:.1f} ms, {:.0f} bytes of code and {:.0f} of data\n",
      seconds, 1000 * seconds / events, code / events, data / events);
}

void Measure(int argc, char** argv) {
  const TempDir folder;
  const auto add_both = [&](const std::string& name, const std::filesystem::path& manifest) {
    AddCommand("check " + name, {{Program("gcevents"), "check", manifest}});
    AddCommand("generate " + name, {{Program("gcevents"), "generate", manifest, "--out", folder.path()}});
  };
  for (const int events : {10, 400, 4000}) {
    const std::filesystem::path manifest = folder / fmt::format("m{}.man", events);
    WriteFile(manifest, ManifestOfSize(events));
    add_both(std::to_string(events), manifest);
  }
  const std::filesystem::path large =
      RealManifestsDir() ? *RealManifestsDir() / "ClrEtwAll.man" : folder / "m400.man";
  add_both("large", large);
  AddCommand("import jinja2", {{PYTHON, "-c", "import jinja2"}});

  bench::RunBenchmarks(argc, argv);
  bench::CompareBenchmarks("generate on " + large.filename().string() + ", against importing Jinja2",
                           "generate large", "import jinja2", {Goal::kAtMost, 3.3});
  bench::CompareBenchmarks("check, 4,000 events against 400", "check 4000", "check 400", {Goal::kAtMost, 11});
  bench::CompareBenchmarks("generate, 4,000 events against 400", "generate 4000", "generate 400",
                           {Goal::kAtMost, 11});
  MeasureCompiling(large);
}

}  // namespace
}  // namespace gcevents::test

int main(int argc, char** argv) { gcevents::test::Measure(argc, argv); }
