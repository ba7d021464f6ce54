// Rows of named figures. Each figure is described once, and shown as text, JSON or CSV from that.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "tools/analysis/output.h"

namespace gcevents::analysis {

// JSON and CSV show these in bytes and nanoseconds; text in MB (of 10^6 bytes, as PerfView), ms and s.
struct Size {
  std::int64_t bytes;
};
struct Duration {
  std::int64_t ns;
};
struct Instant {
  std::int64_t ns;
};
using Words = std::vector<std::string>;

// The first alternative stands for a figure that was not recorded, or that does not apply.
using Value =
    std::variant<std::monostate, bool, std::int64_t, double, Size, Duration, Instant, std::string, Words>;

template <class As, class T>
Value Figure(const T& number) {
  if constexpr (requires { number.has_value(); }) {
    return number ? Figure<As>(*number) : Value();
  } else if constexpr (requires { number.count(); }) {
    return As{number.count()};
  } else if constexpr (std::is_arithmetic_v<As>) {
    return static_cast<As>(number);
  } else {
    return As{static_cast<std::int64_t>(number)};
  }
}

struct Cell {
  const char* key;      // In JSON and CSV.
  const char* heading;  // In text. Null leaves the cell out.
  Value value;
};

// All rows of one table have the same cells.
using Row = std::vector<Cell>;

void WriteJsonValue(JsonWriter& json, const Value& value);
void WriteJsonMembers(JsonWriter& json, const Row& row);  // Into an object that is open.
void WriteJsonTable(JsonWriter& json, std::span<const Row> rows);

void WriteCsvHeader(Output& out, const Row& row);
void WriteCsvRow(Output& out, const Row& row);

// A line for each cell: its heading, then its value with its unit.
void WriteTextList(Output& out, const Row& row, std::size_t indent);

// Aligned columns. They widen to suit each row that Fit is shown.
class TextTable {
 public:
  explicit TextTable(std::size_t indent) : indent_(indent) {}

  void Fit(const Row& row);
  void WriteHeadings(Output& out, const Row& row) const { Write(out, row, true); }
  void WriteRow(Output& out, const Row& row) const { Write(out, row, false); }

 private:
  void Write(Output& out, const Row& row, bool as_headings) const;

  std::size_t indent_;
  std::vector<std::size_t> widths_;
};

void WriteTextTable(Output& out, std::span<const Row> rows, std::size_t indent);

}  // namespace gcevents::analysis
