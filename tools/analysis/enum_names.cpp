#include "tools/analysis/enum_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/trace/text.h"

namespace gcevents::analysis {
namespace {

constexpr std::size_t kMaxValuesInNote = 8;

}  // namespace

std::optional<std::string> EnumNames::Find(const Map& map, std::uint64_t value) {
  const auto exact = std::ranges::find(map.entries, value, &MapEntry::value);
  if (exact != map.entries.end()) return exact->name;
  if (!map.is_flags) {
    Remember(map, value);
    return std::nullopt;
  }
  const std::vector<std::string> flags = Flags(map, value);
  if (flags.empty() || flags[0].starts_with("0x")) return std::nullopt;
  return fmt::to_string(fmt::join(flags, "|"));
}

std::vector<std::string> EnumNames::Flags(const Map& map, std::uint64_t value) {
  std::vector<std::string> flags;
  for (const MapEntry& entry : map.entries) {
    if (entry.value == 0 || (value & entry.value) != entry.value) continue;
    flags.emplace_back(entry.name);
    value &= ~entry.value;
  }
  if (value != 0) {
    flags.push_back(fmt::format("{:#x}", value));
    Remember(map, value);
  }
  return flags;
}

void EnumNames::Remember(const Map& map, std::uint64_t value) {
  std::set<std::string>& values = unknown_[map.name];
  if (values.size() >= kMaxValuesInNote) return;
  values.insert(map.is_flags ? fmt::format("{:#x}", value) : std::to_string(value));
}

std::vector<std::string> EnumNames::Notes() const {
  std::vector<std::string> notes;
  notes.reserve(unknown_.size());
  for (const auto& [map, values] : unknown_) {
    notes.push_back(fmt::format("unknown values of {} are shown as numbers: {}{}", trace::Escaped(map),
                                fmt::join(values, ", "), values.size() < kMaxValuesInNote ? "" : ", ..."));
  }
  return notes;
}

}  // namespace gcevents::analysis
