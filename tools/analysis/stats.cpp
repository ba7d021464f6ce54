#include "tools/analysis/stats.h"

#include "tools/analysis/gc_analysis.h"

namespace gcevents::analysis {
namespace {

class Stats : public GcAnalysis {
 public:
  Stats(const trace::Reader& reader, StatsOptions options, Output& out)
      : GcAnalysis(reader, options.process), options_(std::move(options)), out_(out) {}

 protected:
  virtual void List(const gc::GcRecord& gc) = 0;

  std::vector<std::string> Notes() const override {
    std::vector<std::string> notes = GcAnalysis::Notes();
    if (options_.gc && listed_ == 0) notes.push_back(fmt::format("the trace has no GC {}", *options_.gc));
    return notes;
  }

  std::vector<Row> RootRows(const gc::GcRecord& gc) const {
    RootTotals roots;
    roots.Add(gc);
    return roots.Rows(words());
  }

  const StatsOptions options_;
  Output& out_;
  std::uint64_t listed_ = 0;

 private:
  void WriteGc(const gc::GcRecord& gc) final {
    if (options_.gc ? gc.number != options_.gc : options_.summary_only) return;
    List(gc);
    ++listed_;
  }
};

class Text final : public Stats {
 public:
  using Stats::Stats;

 private:
  void List(const gc::GcRecord& gc) override {
    const Row row = GcRow(gc, words());
    const bool with_history = options_.with_history || options_.gc;
    if (listed_ == 0) FitTypicalRows(row);
    if (listed_ == 0 || with_history) table_.WriteHeadings(out_, row);
    table_.WriteRow(out_, row);
    if (with_history) WriteHistory(gc);
  }

  // Rows leave before later ones are known. A value that is wider still only pushes its own row along.
  void FitTypicalRows(Row row) {
    for (Cell& cell : row) {
      const std::string_view key = cell.key;
      if (key == "number") cell.value = std::int64_t{999'999};
      if (key == "pause_start_ns") cell.value = Instant{9'999'000'000'000};
      if (key == "kind") cell.value = std::string("background");
      if (key == "reason") cell.value = std::string("InducedCompacting");
    }
    table_.Fit(row);
  }

  void WriteHistory(const gc::GcRecord& gc) {
    WriteTextList(out_, HistoryRow(gc, words()), 4);
    for (const gc::HeapHistory& heap : gc.heaps) {
      out_.Print("\n    Heap {}\n", heap.heap);
      WriteTextList(out_, HeapRow(heap, words()), 6);
      WriteTextTable(out_, GenerationRows(gc, heap), 6);
    }
    out_.EndLine();
    if (gc.marks.empty()) {
      WriteTextList(out_, {{"", "Marking by kind of root", {}}}, 4);
    } else {
      WriteTextTable(out_, RootRows(gc), 4);
    }
    out_.EndLine();
  }

  void WriteSummary() override {
    if (options_.gc) return;
    if (listed_ > 0 && !options_.with_history) out_.EndLine();
    WriteTextList(out_, Overview(), 0);
    for (const SummaryTable& table : Tables(options_.type_limit)) {
      if (!HasFigures(table)) continue;
      out_.Print("\n{}\n", table.title);
      WriteTextTable(out_, table.rows, 2);
    }
    if (gc_count() > 0) out_.Print("\n\"-\" is not recorded, or does not apply. --gc N explains one GC.\n");
  }

  static bool HasFigures(const SummaryTable& table) {
    return std::ranges::any_of(
        table.rows, [](const Row& row) { return !std::holds_alternative<std::monostate>(row.at(1).value); });
  }

  TextTable table_{0};
};

class Json final : public Stats {
 public:
  Json(const trace::Reader& reader, StatsOptions options, Output& out)
      : Stats(reader, std::move(options), out),
        json_(out.text()),
        has_list_(options_.gc || !options_.summary_only) {
    json_.BeginObject();
    if (has_list_) json_.Key("gcs").BeginArray();
  }

 private:
  void List(const gc::GcRecord& gc) override {
    json_.NewLine(out_);
    json_.BeginObject();
    WriteJsonMembers(json_, GcRow(gc, words()));
    WriteJsonMembers(json_, HistoryRow(gc, words()));
    WriteJsonTable(json_.Key("roots"), RootRows(gc));
    json_.Key("heaps").BeginArray();
    for (const gc::HeapHistory& heap : gc.heaps) {
      json_.BeginObject();
      WriteJsonMembers(json_, HeapRow(heap, words()));
      WriteJsonTable(json_.Key("generations"), GenerationRows(gc, heap));
      json_.EndObject();
    }
    json_.EndArray();
    json_.EndObject();
  }

  void WriteSummary() override {
    if (has_list_) json_.EndArray();
    json_.NewLine(out_);
    WriteJsonSummary(json_, options_.type_limit);
    json_.EndObject();
    out_.EndLine();
  }

  JsonWriter json_;
  bool has_list_;
};

class Csv final : public Stats {
 public:
  Csv(const trace::Reader& reader, StatsOptions options, Output& out)
      : Stats(reader, std::move(options), out) {
    std::vector<std::string_view> keys{"gcs"};
    for (const SummaryTable& table : Tables(0)) keys.emplace_back(table.key);
    if (std::ranges::find(keys, options_.table) == keys.end()) {
      throw std::invalid_argument(fmt::format("--table must be one of {}", fmt::join(keys, ", ")));
    }
    if (options_.table == "gcs") WriteCsvHeader(out_, WholeRow({}));
  }

 private:
  Row WholeRow(const gc::GcRecord& gc) const {
    Row row = GcRow(gc, words());
    std::ranges::move(HistoryRow(gc, words()), std::back_inserter(row));
    return row;
  }

  void List(const gc::GcRecord& gc) override {
    if (options_.table == "gcs") WriteCsvRow(out_, WholeRow(gc));
  }

  void WriteSummary() override {
    for (const SummaryTable& table : Tables(options_.type_limit)) {
      if (table.key != options_.table || table.rows.empty()) continue;
      WriteCsvHeader(out_, table.rows[0]);
      for (const Row& row : table.rows) WriteCsvRow(out_, row);
    }
  }
};

}  // namespace

std::unique_ptr<View> TextStats(const trace::Reader& reader, StatsOptions options, Output& out) {
  return std::make_unique<Text>(reader, std::move(options), out);
}

std::unique_ptr<View> JsonStats(const trace::Reader& reader, StatsOptions options, Output& out) {
  return std::make_unique<Json>(reader, std::move(options), out);
}

std::unique_ptr<View> CsvStats(const trace::Reader& reader, StatsOptions options, Output& out) {
  if (options.summary_only && options.table == "gcs") options.table = "generations";
  return std::make_unique<Csv>(reader, std::move(options), out);
}

}  // namespace gcevents::analysis
