#include <gmock/gmock.h>

#include "tests/roundtrip/readers.h"
#include "tests/support/require.h"

namespace gcevents::roundtrip {
namespace {

// One test, since two builds must not run in one tree at once.
TEST(RoundTrip, EveryRealManifest) {
  REQUIRE_REAL_MANIFESTS();
  REQUIRE_TOOL("dotnet");
  REQUIRE_TOOL("lttng-sessiond");
  REQUIRE_TOOL("babeltrace2");
  const test::Outcome build = test::Process({{CMAKE_COMMAND, "--build", test::BuildDir(), "--parallel", "2",
                                              "--target", "real_firing_programs"}})
                                  .Wait(std::chrono::minutes(50));
  ASSERT_EQ(build.status, 0) << build.out << build.err;

  for (const auto& file : std::filesystem::directory_iterator(*test::RealManifestsDir())) {
    if (file.path().extension() != ".man") continue;
    SCOPED_TRACE(file.path());
    if constexpr (ROUND_TRIP_EVENTPIPE) {
      const TraceEventReport report = ThroughTraceEvent(RealSubject(file));
      EXPECT_THAT(report.faults, testing::IsEmpty());
      std::cout << file.path().filename() << ": TraceEvent returns " << report.bytes_only.size()
                << " fields only as bytes\n";
    }
    if constexpr (ROUND_TRIP_LTTNG) {
      EXPECT_THAT(ThroughLttng(RealSubject(file)), testing::IsEmpty());
    }
  }
}

}  // namespace
}  // namespace gcevents::roundtrip
