// How an event's fields become the arguments of its USDT probe.
//
// Each field is one 64-bit word. Up to six fields are the arguments, in order. bpftrace reads no more than
// six, so in a wider event the sixth argument is the address of all the words, and the other fields follow.
#pragma once

#include <algorithm>

#include "generator/model.h"

namespace gcevents::model {

inline constexpr std::size_t kUsdtRegisters = 6;
inline constexpr std::size_t kUsdtMaxArguments = 128;  // The kernel's limit, which perf inherits.

constexpr std::size_t UsdtFieldsInRegisters(std::size_t fields) {
  return fields <= kUsdtRegisters ? fields : kUsdtRegisters - 1;
}

constexpr std::size_t UsdtArgumentCount(std::size_t fields) {
  return fields <= kUsdtRegisters ? fields : std::min(fields + 1, kUsdtMaxArguments);
}

struct UsdtValue {
  enum Kind {
    kNumber,
    kBits,     // Of a floating-point number or a pointer.
    kText,     // The address of null-terminated UTF-8.
    kAddress,  // Of the field's bytes in the payload.
  } kind;
  std::size_t size = 8;
  bool is_signed = false;
};

// backends/usdt fills the words in to match.
UsdtValue UsdtValueOf(const manifest::Field& field);

// The last arguments of GCEVENTS_USDT_PROBE, as C++.
struct UsdtSite {
  std::string arguments;
  std::string operands;
};
UsdtSite UsdtSiteOf(std::span<const Field> fields);

// The name of a provider's events in assembly, which is as unique as their name in C++.
std::string UsdtSymbol(const Model& model, const Provider& provider);

// Where perf and bpftrace find an event's field, as Markdown.
std::string UsdtReference(const manifest::Field& field, std::size_t index, std::size_t field_count);

}  // namespace gcevents::model
