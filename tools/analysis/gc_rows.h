// The figures of one GC.
#pragma once

#include <gcevents/gc/record.h>

#include <map>

#include "tools/analysis/gc_words.h"
#include "tools/analysis/table.h"

namespace gcevents::analysis {

inline constexpr std::array<const char*, gc::kGcGenerations> kGenerationNames{"gen0", "gen1", "gen2", "loh",
                                                                              "poh"};

Row GcRow(const gc::GcRecord& gc, const GcWords& words);
// Why it happened, and its global history.
Row HistoryRow(const gc::GcRecord& gc, const GcWords& words);
Row HeapRow(const gc::HeapHistory& heap, const GcWords& words);
std::vector<Row> GenerationRows(const gc::GcRecord& gc, const gc::HeapHistory& heap);

// Mark time and bytes by kind of root, summed over heaps and over the GCs that it is shown.
class RootTotals {
 public:
  void Add(const gc::GcRecord& gc);
  bool empty() const { return kinds_.empty(); }
  // One for each kind in the manifest, and for each other that was seen.
  std::vector<Row> Rows(const GcWords& words) const;

 private:
  struct Total {
    std::int64_t ns = 0;
    std::int64_t bytes = 0;
  };

  std::map<std::uint64_t, std::optional<Total>> kinds_;
};

}  // namespace gcevents::analysis
