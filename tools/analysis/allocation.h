// Allocation by type and by heap. A GCAllocationTick stands for all that was allocated since the last
// one and names only the latest object, so the figures by type are estimates, as PerfView's are.
#pragma once

#include <gcevents/gc/binding.h>
#include <gcevents/gc/record.h>

#include <map>
#include <unordered_map>

#include "tools/analysis/enum_names.h"
#include "tools/analysis/table.h"

namespace gcevents::analysis {

class AllocationTotals {
 public:
  // Reads one version of GCAllocationTick.
  class Binding {
   public:
    explicit Binding(const gc::EventView& event);

   private:
    friend AllocationTotals;

    gc::BoundField amount_, kind_, type_id_, type_name_;
    gc::BoundField heap_;  // From the end of the name.
  };

  explicit AllocationTotals(EnumNames& names) : names_(names) {}

  void Add(const Binding& binding, Bytes payload);

  std::optional<std::int64_t> bytes() const;
  // The `limit` that allocated most.
  std::vector<Row> TypeRows(std::size_t limit) const;
  // Small, large and pinned objects.
  std::vector<Row> KindRows(const Map& kinds) const;
  // The heaps of a server GC.
  std::vector<Row> HeapRows() const;

 private:
  struct Total {
    void Add(const Total& more) {
      bytes = gc::WrappingAdd(bytes, more.bytes);
      ticks += more.ticks;
    }

    std::int64_t bytes = 0;
    std::int64_t ticks = 0;
  };

  // What one tick had for its type. Most ticks repeat an earlier one's, and so need no decoding.
  struct Recent {
    const Binding* binding = nullptr;
    std::uint64_t type_id = 0;
    std::size_t name_offset = 0;
    std::string name_bytes;  // With the terminator.
    Total* total = nullptr;  // Null if the tick has neither name nor id, as the bridge's have not.
  };

  const Recent* FindType(const Binding& binding, Bytes payload);
  Row MakeRow(Cell name, const std::optional<Total>& total) const;

  EnumNames& names_;
  Total all_;
  std::unordered_map<std::string, Total> types_;
  std::map<std::uint64_t, Total> kinds_;
  std::map<std::uint64_t, Total> heaps_;
  std::vector<Recent> recent_ = std::vector<Recent>(4096);
};

}  // namespace gcevents::analysis
