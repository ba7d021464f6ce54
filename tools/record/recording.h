// What `gcevents record` asks of a tracer.
#pragma once

#include <filesystem>
#include <optional>

#include "tools/record/selection.h"

namespace gcevents::tools {

struct Recording {
  std::vector<SelectedEvent> events;
  std::vector<std::string> command;
  std::filesystem::path output;

  // perf only.
  std::vector<std::string> more_modules;  // Files with probes that the command's words do not lead to.
  bool with_stacks = false;
  std::uint32_t buffer_kilobytes = 0;  // For each CPU. 0 chooses.
};

inline constexpr const char* kAdviceForDotnet = "Put `gcevents run --` before a .NET program.";

struct Recorded {
  int status = 0;          // The command's.
  std::uint64_t lost = 0;  // By the tracer's own count.
  bool is_empty = false;
};

// Each sets its tracer up, runs the command and leaves nothing behind but the output. Hold a SignalShield
// around them. They throw std::runtime_error, saying what to install or grant, if the tracer cannot work.
Recorded RecordWithPerf(const Recording& recording);
Recorded RecordWithLttng(const Recording& recording);

}  // namespace gcevents::tools
