// The walk-through in docs/adding-an-event-version.md: a new version of an event is only a manifest edit.
#include <nlohmann/json.hpp>

#include "tests/dotnet/judge.h"
#include "tests/support/lttng.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;

std::string Without(std::string manifest, const std::string& symbol) {
  const std::size_t begin = manifest.find("<event symbol=\"" + symbol + "\"");
  return manifest.erase(begin, manifest.find("/>", begin) + 2 - begin);
}

struct Ticks {
  std::vector<std::string> allocated;  // Addresses, as the program prints them.
  std::vector<nlohmann::json> eventpipe;
  std::vector<std::string> lttng;
};

Ticks BuildAndTrace(const fs::path& build) {
  OutputOf({{CMAKE_PROGRAM, "--build", build, "--parallel", "2"}});
  const TempDir folder;
  const LttngDaemon daemon;
  const LttngSession session(daemon, {"DotNETRuntime:GCAllocationTick*"});
  Command command{{build / "allocate"}, daemon.environment()};
  command.environment["GCEVENTS_TRACE"] = folder / "t.nettrace";
  Ticks ticks{Lines(OutputOf(command)), {}, Lines(session.Stop().text)};
  const nlohmann::json trace = JudgeEvents(folder / "t.nettrace");
  for (const nlohmann::json& event : trace["events"]) {
    if (event["name"] == "GC/AllocationTick") ticks.eventpipe.push_back(event);
  }
  return ticks;
}

TEST(ManifestEdit, AloneAddsTheAddressToAllocationTicks) {
  for (const char* tool : {"dotnet", "lttng-sessiond", "babeltrace2"}) {
    REQUIRE_TOOL(tool);
  }
  const TempDir folder;
  const fs::path copy = folder / "gcevents", build = folder / "build",
                 manifest = copy / "manifest/gc-events.man";
  fs::create_directory(copy);
  for (const char* part :
       {"CMakeLists.txt", "backends", "cmake", "gc", "generated", "generator", "manifest", "tools"}) {
    fs::copy(SourceDir() / part, copy / part, fs::copy_options::recursive);
  }
  const std::string up_to_v3 = Without(ReadFile(manifest), "GCAllocationTick_V4");
  WriteFile(manifest, Without(up_to_v3, "GCAllocationTick_V3"));
  OutputOf({{CMAKE_PROGRAM, "-S", SourceDir() / "tests/collector/edit", "-B", build,
             "-DPROJECT_COPY=" + copy.string(), std::string("-DCMAKE_CXX_COMPILER=") + CXX_PROGRAM,
             std::string("-DGCEVENTS_GENERATOR=") + GENERATOR_PROGRAM}});

  for (const int version : {2, 3}) {
    if (version == 3) WriteFile(manifest, up_to_v3);
    const Ticks ticks = BuildAndTrace(build);
    ASSERT_EQ(ticks.allocated.size(), 5U);
    ASSERT_EQ(ticks.eventpipe.size(), 5U);
    ASSERT_EQ(ticks.lttng.size(), 5U);
    for (std::size_t i = 0; i < 5; ++i) {
      const std::string& line = ticks.lttng[i];
      EXPECT_EQ(ticks.eventpipe[i]["version"], version);
      EXPECT_EQ(ticks.eventpipe[i]["fields"]["TypeName"], "Buffer");
      EXPECT_NE(line.find("GCAllocationTick_V" + std::to_string(version)), std::string::npos) << line;
      const std::string label = " Address = ";
      const std::size_t address = line.find(label);
      ASSERT_EQ(address != std::string::npos, version == 3) << line;
      if (version == 2) continue;
      EXPECT_EQ(ticks.eventpipe[i]["fields"]["Address"].dump(), ticks.allocated[i]);
      EXPECT_EQ(std::to_string(std::stoull(line.substr(address + label.size()), nullptr, 0)),
                ticks.allocated[i]);
    }
  }
}

}  // namespace
}  // namespace gcevents::test
