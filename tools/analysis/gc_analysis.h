// All that `gcevents stats` and `gcevents report` learn from a trace. It hands each GC on as it ends,
// and keeps only totals.
#pragma once

#include <gcevents/gc/model.h>
#include <gcevents/gc/summary.h>

#include "tools/analysis/allocation.h"
#include "tools/analysis/gc_rows.h"
#include "tools/analysis/view.h"

namespace gcevents::analysis {

struct SummaryTable {
  const char* key;
  const char* title;
  std::vector<Row> rows;
};

class GcAnalysis : public View {
 public:
  // Of a trace of several processes it takes `process`, or else the first with a GC event.
  GcAnalysis(const trace::Reader& reader, std::optional<std::uint64_t> process);

  void Add(std::span<const trace::Event> events) final;
  std::vector<std::string> Finish() final;

 protected:
  // In the order that they started.
  virtual void WriteGc(const gc::GcRecord& gc) = 0;
  virtual void WriteSummary() = 0;

  // For WriteSummary.
  Row Overview() const;
  std::vector<SummaryTable> Tables(std::size_t type_limit) const;
  // Both of those, and all notes, into an object that is open.
  void WriteJsonSummary(JsonWriter& json, std::size_t type_limit) const;
  virtual std::vector<std::string> Notes() const;

  const trace::Reader& reader() const { return reader_; }
  const GcWords& words() const { return words_; }
  std::uint64_t gc_count() const { return summary_.all().count; }

 private:
  struct Role {
    bool is_gc_event = false;
    bool is_non_gc = false;  // These have a keyword of their own.
    std::optional<AllocationTotals::Binding> tick;
    gc::BoundField segment_address, segment_size, segment_type;  // Of a segment that may be NonGC.
  };
  using Counts = std::array<std::int64_t, gc::kCondemnedCount>;

  static Role Bind(const gc::EventView& event);
  void AddSegment(const Role& role, Bytes payload);
  void AddGc(const gc::GcRecord& gc);
  std::vector<Row> GroundsRows(Words (GcWords::*explain)(const Grounds&) const, const char* heading) const;

  const trace::Reader& reader_;
  std::optional<std::uint64_t> process_;
  const bool was_process_chosen_;
  std::set<std::uint64_t> other_processes_;
  EnumNames names_;
  GcWords words_;
  gc::BindingCache<Role> roles_;
  gc::GcModel model_;
  gc::GcSummary summary_;
  gc::Distribution uncounted_pauses_;
  std::uint32_t most_uncounted_gc_ = 0;
  RootTotals roots_;
  AllocationTotals allocation_;
  std::map<Grounds, Counts> grounds_;
  std::map<std::uint64_t, std::int64_t> non_gc_segments_;  // Sizes by address.
  gc::Nanoseconds last_event_{};
  bool has_gc_events_ = false;
};

}  // namespace gcevents::analysis
