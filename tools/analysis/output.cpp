#include "tools/analysis/output.h"

#include <cmath>

#include "tools/trace/text.h"

namespace gcevents::analysis {
namespace {

std::uint64_t PowerOfTen(int exponent) { return exponent == 0 ? 1 : 10 * PowerOfTen(exponent - 1); }

}  // namespace

void AppendFixed(std::string& out, std::int64_t value, int scale, int decimals) {
  const std::uint64_t step = PowerOfTen(scale - decimals);
  const std::uint64_t one = PowerOfTen(decimals);
  const auto bits = static_cast<std::uint64_t>(value);
  const std::uint64_t steps = ((value < 0 ? 0 - bits : bits) + step / 2) / step;
  if (value < 0) out += '-';
  AppendInteger(out, steps / one);
  const std::size_t point = out.size();
  AppendInteger(out, one + steps % one);  // The leading 1 holds the place of the point.
  out[point] = '.';
}

void JsonWriter::String(std::string_view utf8) {
  Raw() += '"';
  trace::AppendEscaped(out_, utf8);
  out_ += '"';
}

template <std::floating_point Float>
void JsonWriter::Number(Float value) {
  if (std::isnan(value)) return String("NaN");
  if (std::isinf(value)) return String(value > 0 ? "Infinity" : "-Infinity");
  Raw() += fmt::to_string(value);
}

template void JsonWriter::Number(float);
template void JsonWriter::Number(double);

}  // namespace gcevents::analysis
