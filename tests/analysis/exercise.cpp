#include "tests/analysis/exercise.h"

#include <nlohmann/json.hpp>

#include "tests/analysis/trace_builder.h"
#include "tests/support/files.h"
#include "tools/analysis/dump.h"
#include "tools/analysis/stats.h"

namespace gcevents::test {
namespace {

using std::uint16_t, std::uint64_t;

void RequireJson(const std::string& text) {
  if (!nlohmann::json::accept(text)) throw std::logic_error("this is not JSON: " + text);
}

// Types that only the trace describes. Version 4 lacks most of the codes.
void AddDescribedEvents(TraceBuilder& trace, int version, uint64_t ticks) {
  const Described point{"Point", 1, {{"X", 9}, {"Y", 14}}};
  trace.Add(
      {trace.Define({"Sample",
                     1,
                     0,
                     "Old",
                     {{"Yes", 3}, {"Letter", 4}, {"Text", 18}, point, {"Id", 17}, {"When", 16}}}),
       ticks,
       Raw(1, u'é') + Utf16(u"a\"\n😀") +
           Raw(-5, 0.25, Guid{1, 2, 3, {4, 5, 6, 7, 8, 9, 10, 11}}, uint64_t{132'223'104'000'000'001})});
  trace.Add({trace.Define({"Sample", 2, 3, "Lists", {{"Numbers", 19, {{"", 12}}}, {"Points", 19, {point}}}}),
             ticks + 1, Raw(uint16_t{2}, UINT64_MAX, uint64_t{7}, uint16_t{1}, 8, 1.5)});
  if (version < 6) return;
  const std::vector<Described> fields{
      {"Signed", 20},           {"Unsigned", 21},           {"Yes", 26},
      {"Name", 19, {{"", 23}}}, {"Pair", 22, {{"", 7}}, 2}, {"Near", 24, {{"", 8}}},
      {"Far", 25, {{"", 23}}}};
  const std::string head = VarUInt(5) + VarUInt(UINT64_MAX) + '\1' + Raw(uint16_t{3}) + "aé" +
                           Raw(std::int16_t{-1}, std::int16_t{2});
  const auto far = static_cast<uint16_t>(head.size() + 12);
  trace.Add({trace.Define({"Sample", 3, 0, "New", fields}), ticks + 2,
             head + Raw(uint16_t{4}, uint16_t{4}, far, uint16_t{2}, uint16_t{10}, uint16_t{11}) + "hi"});
}

}  // namespace

trace::Reader ReaderOf(std::string_view bytes) {
  static const trace::Catalog catalog(OurManifest());
  trace::File file(fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "r"),
                   [](std::FILE* open) { return std::fclose(open); });
  return {std::move(file), catalog};
}

void Exercise(std::string_view bytes, std::size_t choice) {
  enum View { kTextDump, kJsonLines, kPerfetto, kText, kJson, kCsv, kReport, kViewCount };
  const auto view = static_cast<View>(choice % kViewCount);
  std::string text;
  analysis::Output out([&text](std::string_view more) { text += more; });
  analysis::StatsOptions stats;
  stats.with_history = true;
  try {
    trace::Reader reader = ReaderOf(bytes);
    if (view == kTextDump) ReadAll(reader, *TextDump(reader, {}, out));
    if (view == kJsonLines) ReadAll(reader, *JsonLinesDump(reader, {}, out));
    if (view == kPerfetto) ReadAll(reader, *PerfettoDump(reader, {}, out));
    if (view == kText) ReadAll(reader, *TextStats(reader, stats, out));
    if (view == kJson) ReadAll(reader, *JsonStats(reader, stats, out));
    if (view == kCsv) ReadAll(reader, *CsvStats(reader, stats, out));
    if (view == kReport) ReadAll(reader, *HtmlReport(reader, "", {}, out));
  } catch (const trace::Damage&) {
    return;  // It does not start as a trace.
  }
  out.Flush();
  if (view == kJsonLines) std::ranges::for_each(Lines(text), RequireJson);
  if (view == kPerfetto || view == kJson) RequireJson(text);
  if (view == kReport) {
    const std::size_t data = text.find("{\"title\"");
    RequireJson(text.substr(data, text.find('<', data) - data));
  }
}

std::vector<std::string> SampleTraces() {
  std::vector<std::string> traces;
  for (const TraceSpec spec :
       {TraceSpec{4}, TraceSpec{6}, TraceSpec{4, 4, 10'000'000, false}, TraceSpec{6, 8, 3'000'000, false}}) {
    TraceBuilder trace(spec);
    trace.Fire("GCAllocationTick_V4", 50, {{"AllocationAmount64", 100'000U}, {"TypeName", u"Node"}});
    trace.FireGc(1, 100, 500);
    trace.SequencePoint({{1, 2}});
    AddDescribedEvents(trace, spec.version, 2000);
    trace.FireGc(2, 2000, 300, {{"Depth", 2U}}, 2);
    if (spec.version >= 6) {
      // A label list with a span id, a pair and a version; a block of a later minor version; a thread's end.
      trace.Block(
          8, Raw(1, 1) + '\4' + Raw(uint64_t{9}) + '\5' + CountedUtf8("k") + CountedUtf8("v") + "\212\1");
      trace.Add({.type = trace.DefineOurs("GCEnd"),
                 .ticks = 4000,
                 .payload = trace.Payload("GCEnd_V1", {{"Count", 9U}}),
                 .labels = 1});
      trace.Block(200, "later");
      trace.Block(7, VarUInt(102) + VarUInt(6));
      trace.SequencePoint({}, 3);
    }
    traces.push_back(trace.Finish());
  }
  return traces;
}

}  // namespace gcevents::test
