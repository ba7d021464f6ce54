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

// Mark time and bytes by kind of root, summed over heaps and over the GCs that it is shown. A heap may
// make several passes over one kind, as .NET does for dependent handles. PerfView keeps only the last,
// and gives the time of the others to the kind that follows. So does this, but it also shows the others.
class RootTotals {
 public:
  void Add(const gc::GcRecord& gc);
  // One for each kind in the manifest, and for each other that was seen.
  std::vector<Row> Rows(const GcWords& words) const;

 private:
  struct Total {
    std::int64_t ns = 0;
    std::int64_t bytes = 0;
    std::optional<std::int64_t> earlier_ns, earlier_bytes;
    std::uint64_t last_heap_serial = 0;
  };

  std::map<std::uint64_t, std::optional<Total>> kinds_;
  std::uint64_t heap_serial_ = 0;  // Counts each heap of each GC.
};

}  // namespace gcevents::analysis
