#pragma once

#include "tools/analysis/output.h"
#include "tools/genaware/holders.h"

namespace gcevents::genaware {

struct Report {
  std::uint64_t collection;
  gc::Generation condemned;
  bool is_assumed;  // That generation.
  Findings findings;
};

void WriteText(analysis::Output& out, const Report& report);
void WriteJson(analysis::Output& out, const Report& report);

}  // namespace gcevents::genaware
