#include "tools/analysis/dump.h"

#include "tools/analysis/dump_view.h"
#include "tools/trace/text.h"

namespace gcevents::analysis {
namespace {

class Text final : public DumpView {
 public:
  using DumpView::DumpView;

 private:
  void Print(const trace::Event& event) override {
    std::string& line = out_.text();
    AppendFixed(line, SinceStart(event, reader_.header()).count(), 9, 9);
    line += " [";
    if (event.process != reader_.header().process) out_.Print("{}/", event.process);
    AppendInteger(line, event.thread);
    line += "] ";
    trace::AppendEscaped(line, trace::ShortName(event.type->provider));
    line += ':';
    trace::AppendEscaped(line, event.type->info.symbol);
    const Bytes undecoded = payloads_.Text(event, line);
    if (!undecoded.empty()) out_.Print(" (undecoded: {})", ToHex(undecoded));
    out_.EndLine();
  }
};

class JsonLines final : public DumpView {
 public:
  using DumpView::DumpView;

 private:
  void Print(const trace::Event& event) override {
    JsonWriter json(out_.text());
    json.BeginObject();
    json.Key("provider").String(event.type->provider);
    json.Key("event").String(event.type->info.symbol);
    json.Key("id").Integer(event.type->info.id);
    json.Key("version").Integer(event.type->info.version);
    json.Key("timestamp_ns").Integer(event.timestamp_ns);
    json.Key("process").Integer(event.process);
    json.Key("thread").Integer(event.thread);
    json.Key("fields").BeginObject();
    const Bytes undecoded = payloads_.Json(event, json);
    json.EndObject();
    if (!undecoded.empty()) json.Key("undecoded").String(ToHex(undecoded));
    json.EndObject();
    out_.EndLine();
  }
};

}  // namespace

std::unique_ptr<View> TextDump(const trace::Reader& reader, FilterOptions filter, Output& out) {
  return std::make_unique<Text>(reader, std::move(filter), out);
}

std::unique_ptr<View> JsonLinesDump(const trace::Reader& reader, FilterOptions filter, Output& out) {
  return std::make_unique<JsonLines>(reader, std::move(filter), out);
}

}  // namespace gcevents::analysis
