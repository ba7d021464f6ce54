// The views behind `gcevents stats` and `gcevents report`. `reader` and `out` must outlive them.
#pragma once

#include <memory>
#include <optional>

#include "tools/analysis/output.h"
#include "tools/analysis/view.h"

namespace gcevents::analysis {

struct StatsOptions {
  std::optional<std::uint32_t> process;
  std::optional<std::uint32_t> gc;  // The one GC to list, with its history.
  bool summary_only = false;
  bool with_history = false;  // In text; JSON always has it.
  std::uint32_t type_limit = 20;
  std::string table = "gcs";  // The one that CSV shows.
};

// Each lists GCs as they end, and so has the summary last.
std::unique_ptr<View> TextStats(const trace::Reader& reader, StatsOptions options, Output& out);
std::unique_ptr<View> JsonStats(const trace::Reader& reader, StatsOptions options, Output& out);
// Throws std::invalid_argument if there is no such table.
std::unique_ptr<View> CsvStats(const trace::Reader& reader, StatsOptions options, Output& out);

// One HTML page that needs nothing else.
std::unique_ptr<View> HtmlReport(const trace::Reader& reader, const std::string& title,
                                 std::optional<std::uint64_t> process, Output& out);

}  // namespace gcevents::analysis
