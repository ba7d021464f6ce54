#include "tools/analysis/gc_analysis.h"
#include "tools/analysis/report_page.h"
#include "tools/analysis/stats.h"

namespace gcevents::analysis {
namespace {

constexpr std::string_view kDataMark = "DATA_GOES_HERE";
const std::string_view kReportPage = kEmbedded[0].second;
constexpr std::size_t kTypeLimit = 15;

// What report.html draws from, for each GC.
constexpr std::string_view kColumns[] = {
    "number",          "pause_start_ns",   "generation",         "kind",
    "reason",          "pause_ns",         "before_bytes",       "after_bytes",
    "promoted_bytes",  "gen0_after_bytes", "gen1_after_bytes",   "gen2_after_bytes",
    "loh_after_bytes", "poh_after_bytes",  "uncounted_pause_ns",
};

// The page is report.html around one block of JSON.
class Report final : public GcAnalysis {
 public:
  Report(const trace::Reader& reader, const std::string& title, std::optional<std::uint64_t> process,
         Output& page)
      : GcAnalysis(reader, process),
        page_(page),
        data_([this](std::string_view json) { Embed(json); }),
        json_(data_.text()) {
    page_.text() += kReportPage.substr(0, kReportPage.find(kDataMark));
    json_.BeginObject();
    json_.Key("title").String(title);
    json_.Key("columns").BeginArray();
    const Row sample = GcRow({}, words());
    for (const std::string_view key : kColumns) {
      cells_.push_back(static_cast<std::size_t>(std::ranges::find(sample, key, &Cell::key) - sample.begin()));
      json_.String(key);
    }
    for (const char* key : {"end_ns", "allocated_bytes", "why"}) json_.String(key);
    json_.EndArray();
    json_.Key("gcs").BeginArray();
  }

 private:
  void WriteGc(const gc::GcRecord& gc) override {
    const Row row = GcRow(gc, words());
    json_.NewLine(data_);
    json_.BeginArray();
    for (const std::size_t cell : cells_) WriteJsonValue(json_, row.at(cell).value);
    json_.Integer(gc.heap_stats_time.count());
    // Around a background GC, heap histories put allocation at the wrong times, and even below zero.
    WriteJsonValue(json_, Figure<Size>(gc.ticked ? gc.ticked : gc::Total(gc.allocated)));
    json_.Integer(whys_.try_emplace(Grounds::Of(gc), whys_.size()).first->second);
    json_.EndArray();
  }

  void WriteSummary() override {
    json_.EndArray();
    json_.Key("whys").BeginObject();
    for (const auto& [grounds, index] : whys_) {
      WriteJsonValue(json_.Key(std::to_string(index)), words().WhyCondemned(grounds));
    }
    json_.EndObject();
    WriteJsonSummary(json_, kTypeLimit);
    json_.EndObject();
    data_.Flush();
    page_.text() += kReportPage.substr(kReportPage.find(kDataMark) + kDataMark.size());
  }

  // Without a "<", nothing in the data can end the element that holds it.
  void Embed(std::string_view json) {
    for (std::size_t at = 0; (at = json.find('<')) != json.npos; json.remove_prefix(at + 1)) {
      page_.text().append(json.substr(0, at)) += "\\u003c";
    }
    page_.text() += json;
    page_.Flush();
  }

  Output& page_;
  Output data_;
  JsonWriter json_;
  std::vector<std::size_t> cells_;       // Where each of kColumns is in a GcRow.
  std::map<Grounds, std::size_t> whys_;  // Many GCs share their words.
};

}  // namespace

std::unique_ptr<View> HtmlReport(const trace::Reader& reader, const std::string& title,
                                 std::optional<std::uint64_t> process, Output& out) {
  return std::make_unique<Report>(reader, title, process, out);
}

}  // namespace gcevents::analysis
