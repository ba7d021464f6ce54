#include "generator/usdt.h"

#include <fmt/format.h>

namespace gcevents::model {
namespace {

std::string_view Meaning(const manifest::Field& field) {
  switch (UsdtValueOf(field).kind) {
    case UsdtValue::kText:
      return "text at ";
    case UsdtValue::kAddress:
      return "bytes at ";
    case UsdtValue::kBits:
      return field.type == FieldType::kPointer ? "" : "bits in ";
    default:
      return "";
  }
}

}  // namespace

UsdtValue UsdtValueOf(const manifest::Field& field) {
  const std::size_t size = FixedSize(field.type);
  if (!field.count && IsText(field.type)) return {UsdtValue::kText};
  if (field.count || size == 0 || size > 8) return {UsdtValue::kAddress};
  if (IsSigned(field.type)) return {UsdtValue::kNumber, 8, true};  // perf shows narrow ones as unsigned.
  const bool is_bits = field.type == FieldType::kFloat || field.type == FieldType::kDouble ||
                       field.type == FieldType::kPointer;
  return {is_bits ? UsdtValue::kBits : UsdtValue::kNumber, size};
}

UsdtSite UsdtSiteOf(std::span<const Field> fields) {
  const std::size_t in_registers = UsdtFieldsInRegisters(fields.size());
  std::string arguments = "\"";
  std::string operands = "[values] \"r\"(values)";
  for (std::size_t i = 0; i < std::min(fields.size(), kUsdtMaxArguments - 1); ++i) {
    const UsdtValue value = UsdtValueOf(*fields[i].declared);
    if (i == in_registers) arguments += " 8@%[values]";
    arguments += fmt::format("{}{}{}@", i == 0 ? "" : " ", value.is_signed ? "-" : "", value.size);
    if (i < in_registers) {
      arguments += fmt::format("%[v{}]", i);
      operands += fmt::format(", [v{0}] \"r\"(values[{0}])", i);
    } else {
      arguments += fmt::format("\" GCEVENTS_USDT_AT({}) \"", 8 * i);
    }
  }
  return {arguments + '"', operands};
}

std::string UsdtSymbol(const Model& model, const Provider& provider) {
  std::string symbol = fmt::format("gcevents.{}.{}", model.space, provider.space);
  std::ranges::replace(symbol, ':', '.');
  return symbol;
}

std::string UsdtReference(const manifest::Field& field, std::size_t index, std::size_t field_count) {
  const bool in_register = index < UsdtFieldsInRegisters(field_count);
  const std::size_t argument = in_register ? index + 1 : index + 2;
  return fmt::format("{}{} / {}", Meaning(field),
                     argument <= kUsdtMaxArguments ? fmt::format("`arg{}`", argument) : "none",
                     in_register ? fmt::format("`arg{}`", index)
                                 : fmt::format("`*({}int64*)(arg{} + {})`", IsSigned(field.type) ? "" : "u",
                                               kUsdtRegisters - 1, 8 * index));
}

}  // namespace gcevents::model
