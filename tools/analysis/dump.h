// The views behind `gcevents dump`. `reader` and `out` must outlive them.
#pragma once

#include <memory>

#include "tools/analysis/filter.h"
#include "tools/analysis/output.h"
#include "tools/analysis/view.h"

namespace gcevents::analysis {

// A line for each event.
std::unique_ptr<View> TextDump(const trace::Reader& reader, FilterOptions filter, Output& out);
std::unique_ptr<View> JsonLinesDump(const trace::Reader& reader, FilterOptions filter, Output& out);

// A timeline in the Trace Event Format, which Perfetto opens: events, suspensions, GCs and heap sizes.
std::unique_ptr<View> PerfettoDump(const trace::Reader& reader, FilterOptions filter, Output& out);

}  // namespace gcevents::analysis
