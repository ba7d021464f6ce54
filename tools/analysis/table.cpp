#include "tools/analysis/table.h"

#include <algorithm>
#include <cstring>

#include "tools/trace/text.h"

namespace gcevents::analysis {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

std::string Join(const Words& words) { return fmt::to_string(fmt::join(words, "; ")); }

void AppendText(std::string& out, const Value& value) {
  std::visit(Overloaded{
                 [&](std::monostate) { out += '-'; },
                 [&](bool is_so) { out += is_so ? "yes" : "no"; },
                 [&](std::int64_t count) { AppendInteger(out, count); },
                 [&](double number) { out += fmt::format("{:.1f}", number); },
                 [&](Size size) { AppendFixed(out, size.bytes, 6, 3); },
                 [&](Duration duration) { AppendFixed(out, duration.ns, 6, 3); },
                 [&](Instant instant) { AppendFixed(out, instant.ns, 9, 6); },
                 [&](const std::string& text) { trace::AppendEscaped(out, text); },
                 [&](const Words& words) { trace::AppendEscaped(out, words.empty() ? "none" : Join(words)); },
             },
             value);
}

void AppendTextWithUnit(std::string& out, const Value& value) {
  const Size* size = std::get_if<Size>(&value);
  if (std::holds_alternative<std::monostate>(value)) {
    out += "not recorded";
  } else if (size != nullptr && size->bytes >= 0 && size->bytes < 10'000) {
    out += fmt::format("{} bytes", size->bytes);
  } else {
    AppendText(out, value);
    if (size != nullptr) out += " MB";
    if (std::holds_alternative<Duration>(value)) out += " ms";
    if (std::holds_alternative<Instant>(value)) out += " s";
  }
}

bool IsText(const Value& value) {
  return std::holds_alternative<std::string>(value) || std::holds_alternative<Words>(value);
}

void AppendCsvText(std::string& out, std::string_view text) {
  out += '"';
  // A spreadsheet would take text that starts so for a formula.
  if (text.find_first_of("=+-@\t\r") == 0) out += '\'';
  for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
  out += '"';
}

}  // namespace

void WriteJsonValue(JsonWriter& json, const Value& value) {
  std::visit(Overloaded{
                 [&](std::monostate) { json.Raw() += "null"; },
                 [&](bool is_so) { json.Raw() += is_so ? "true" : "false"; },
                 [&](std::int64_t count) { json.Integer(count); },
                 [&](double number) { json.Number(number); },
                 [&](Size size) { json.Integer(size.bytes); },
                 [&](Duration duration) { json.Integer(duration.ns); },
                 [&](Instant instant) { json.Integer(instant.ns); },
                 [&](const std::string& text) { json.String(text); },
                 [&](const Words& words) {
                   json.BeginArray();
                   for (const std::string& text : words) json.String(text);
                   json.EndArray();
                 },
             },
             value);
}

void WriteJsonMembers(JsonWriter& json, const Row& row) {
  for (const Cell& cell : row) WriteJsonValue(json.Key(cell.key), cell.value);
}

void WriteJsonTable(JsonWriter& json, std::span<const Row> rows) {
  json.BeginArray();
  for (const Row& row : rows) {
    json.BeginObject();
    WriteJsonMembers(json, row);
    json.EndObject();
  }
  json.EndArray();
}

void WriteCsvHeader(Output& out, const Row& row) {
  for (const Cell& cell : row) out.Print("{}{}", &cell == row.data() ? "" : ",", cell.key);
  out.EndLine();
}

void WriteCsvRow(Output& out, const Row& row) {
  for (const Cell& cell : row) {
    if (&cell != row.data()) out.text() += ',';
    if (const auto* text = std::get_if<std::string>(&cell.value)) {
      AppendCsvText(out.text(), *text);
    } else if (const auto* words = std::get_if<Words>(&cell.value)) {
      AppendCsvText(out.text(), Join(*words));
    } else if (!std::holds_alternative<std::monostate>(cell.value)) {
      JsonWriter number(out.text());
      WriteJsonValue(number, cell.value);
    }
  }
  out.EndLine();
}

void WriteTextList(Output& out, const Row& row, std::size_t indent) {
  std::size_t width = 0;
  for (const Cell& cell : row) width = std::max(width, cell.heading ? std::strlen(cell.heading) : 0);
  for (const Cell& cell : row) {
    if (cell.heading == nullptr) continue;
    out.Print("{:{}}{:{}}  ", "", indent, cell.heading, width);
    AppendTextWithUnit(out.text(), cell.value);
    out.EndLine();
  }
}

void TextTable::Fit(const Row& row) {
  widths_.resize(row.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i].heading == nullptr) continue;
    std::string text;
    AppendText(text, row[i].value);
    widths_[i] = std::max({widths_[i], text.size(), std::strlen(row[i].heading)});
  }
}

void TextTable::Write(Output& out, const Row& row, bool as_headings) const {
  std::string& line = out.text();
  std::size_t spaces = indent_;  // Owed before the next cell, so that no line ends in any.
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i].heading == nullptr) continue;
    const std::size_t start = line.size();
    as_headings ? void(line += row[i].heading) : AppendText(line, row[i].value);
    const std::size_t slack = widths_[i] - std::min(widths_[i], line.size() - start);
    const bool goes_left = IsText(row[i].value);
    line.insert(start, spaces + (goes_left ? 0 : slack), ' ');
    spaces = 2 + (goes_left ? slack : 0);
  }
  out.EndLine();
}

void WriteTextTable(Output& out, std::span<const Row> rows, std::size_t indent) {
  if (rows.empty()) return;
  TextTable table(indent);
  for (const Row& row : rows) table.Fit(row);
  table.WriteHeadings(out, rows[0]);
  for (const Row& row : rows) table.WriteRow(out, row);
}

}  // namespace gcevents::analysis
