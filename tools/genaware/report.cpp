#include "tools/genaware/report.h"

#include <array>

#include "tools/analysis/table.h"
#include "tools/trace/text.h"

namespace gcevents::genaware {
namespace {

using analysis::Figure;
using analysis::JsonWriter;
using analysis::Row;

constexpr std::array kGenerationNames{"gen0", "gen1", "gen2", "LOH", "POH", "NonGC"};
constexpr std::array kKindNames{"old object", "dead old object", "root"};
constexpr std::size_t kSharesInText = 4;

Row RowOf(const Holder& holder, const Findings& findings) {
  const double total = std::max(1.0, static_cast<double>(findings.promoted.bytes));
  return {{"bytes", "Bytes", Figure<std::int64_t>(holder.held.bytes)},
          {"percent", "%", 100 * static_cast<double>(holder.held.bytes) / total},
          {"objects", "Objects", Figure<std::int64_t>(holder.held.objects)},
          {"holders", "Holders", Figure<std::int64_t>(holder.count)},
          {"kind", "Kind", std::string(kKindNames[static_cast<std::size_t>(holder.kind)])},
          {"name", "Held by", holder.name}};
}

// Where in a path the steps that were left out belong.
bool FollowsGap(const Holder& holder, std::size_t step) {
  return holder.steps_left_out != 0 && step + kMostSteps / 2 == holder.path.size();
}

std::string PathText(const Holder& holder) {
  std::string text = holder.kind == Holder::Kind::kDeadObject ? "(no root)" : "";
  for (std::size_t i = 0; i < holder.path.size(); ++i) {
    const Step& step = holder.path[i];
    if (FollowsGap(holder, i)) text += fmt::format(" -> ({} more)", holder.steps_left_out);
    text += (text.empty() ? "" : " -> ") + trace::Escaped(step.name);
    if (step.objects > 1) text += fmt::format(" x{}", step.objects);
    if (step.generation) text += fmt::format(" [{}]", kGenerationNames[*step.generation]);
  }
  return text;
}

void WriteShares(analysis::Output& out, const char* title, const std::vector<Share>& shares) {
  if (shares.empty()) return;
  out.Print("      {}:", title);
  for (std::size_t i = 0; i < std::min(shares.size(), kSharesInText); ++i) {
    out.Print("{} {} ({} bytes)", i == 0 ? "" : ",", trace::Escaped(shares[i].name), shares[i].amount.bytes);
  }
  if (shares.size() > kSharesInText) out.Print(" and {} more", shares.size() - kSharesInText);
  out.EndLine();
}

void WriteShares(JsonWriter& json, const std::vector<Share>& shares) {
  json.BeginArray();
  for (const Share& share : shares) {
    json.BeginObject();
    json.Key("name").String(share.name);
    json.Key("bytes").Integer(share.amount.bytes);
    json.Key("objects").Integer(share.amount.objects);
    json.EndObject();
  }
  json.EndArray();
}

void WritePath(JsonWriter& json, const Holder& holder) {
  json.BeginArray();
  for (std::size_t i = 0; i < holder.path.size(); ++i) {
    const Step& step = holder.path[i];
    json.BeginObject();
    json.Key("name").String(step.name);
    if (step.generation) {
      json.Key("generation").String(kGenerationNames[*step.generation]);
      json.Key("objects").Integer(step.objects);
    }
    if (FollowsGap(holder, i)) json.Key("steps_left_out_before").Integer(holder.steps_left_out);
    json.EndObject();
  }
  json.EndArray();
}

}  // namespace

void WriteText(analysis::Output& out, const Report& report) {
  const Findings& findings = report.findings;
  out.Print("GC {} ({}{}) promoted {} bytes in {} objects.\n", report.collection,
            kGenerationNames[report.condemned], report.is_assumed ? " assumed" : "", findings.promoted.bytes,
            findings.promoted.objects);
  if (findings.holders.empty()) return;
  analysis::TextTable table(0);
  for (const Holder& holder : findings.holders) table.Fit(RowOf(holder, findings));
  out.EndLine();
  table.WriteHeadings(out, RowOf(findings.holders.front(), findings));
  for (const Holder& holder : findings.holders) {
    table.WriteRow(out, RowOf(holder, findings));
    out.Print("      path: {}\n", PathText(holder));
    WriteShares(out, "holds", holder.types);
    WriteShares(out, "also held by", holder.sharers);
  }
  if (findings.holders_left_out != 0) out.Print("\n{} more; --top shows them.\n", findings.holders_left_out);
}

void WriteJson(analysis::Output& out, const Report& report) {
  const Findings& findings = report.findings;
  JsonWriter json(out.text());
  json.BeginObject();
  json.Key("gc").Integer(report.collection);
  json.Key("generation").Integer(int{report.condemned});
  json.Key("promoted_bytes").Integer(findings.promoted.bytes);
  json.Key("promoted_objects").Integer(findings.promoted.objects);
  json.Key("generation_is_assumed").Raw() += report.is_assumed ? "true" : "false";
  json.Key("rows_left_out").Integer(findings.holders_left_out);
  json.Key("rows").BeginArray();
  for (const Holder& holder : findings.holders) {
    json.NewLine(out);
    json.BeginObject();
    analysis::WriteJsonMembers(json, RowOf(holder, findings));
    if (holder.kind != Holder::Kind::kRoot) json.Key("address").String(fmt::format("{:#x}", holder.address));
    WritePath(json.Key("path"), holder);
    WriteShares(json.Key("holds"), holder.types);
    WriteShares(json.Key("also_held_by"), holder.sharers);
    json.EndObject();
  }
  json.EndArray();
  json.EndObject();
  out.EndLine();
}

}  // namespace gcevents::genaware
