// What the tests and the benchmark of probes share.
#pragma once

#include <string>
#include <vector>

#include "tests/support/process.h"

namespace gcevents::test {

// Why this process cannot define uprobes; empty if it can. Needs perf.
std::string WhyNoUprobes();

// `gcevents record` with `options`, for probes.man unless they name another manifest.
std::vector<std::string> RecordCommand(const std::vector<std::string>& options,
                                       const std::vector<std::string>& command);

// Each sample of a perf.data file as "provider:event fields", without the group's prefix or the address.
std::vector<std::string> PerfSamples(const std::filesystem::path& trace);

}  // namespace gcevents::test

#define REQUIRE_UPROBES() \
  REQUIRE_TOOL("perf");   \
  if (const std::string reason = ::gcevents::test::WhyNoUprobes(); !reason.empty()) GTEST_SKIP() << reason
