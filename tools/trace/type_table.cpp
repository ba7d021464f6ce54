#include "tools/trace/type_table.h"

#include <fmt/core.h>
#include <gcevents/gc/binding.h>

#include <algorithm>

#include "tools/trace/text.h"

namespace gcevents::trace {
namespace {

// Our writer frames each trace with these two events.
constexpr std::string_view kFramingProvider = "GCEvents-EventPipe";
constexpr std::uint32_t kTraceStartId = 1;
constexpr std::uint32_t kTraceEndId = 2;

// Whether one list of fields starts with the other.
bool Agree(std::span<const Field> known, std::span<const WireField> described) {
  const auto [known_end, described_end] = std::ranges::mismatch(
      known, described, [](const Field& a, const WireField& b) { return a.name == b.name; });
  return known_end == known.end() || described_end == described.end();
}

}  // namespace

void TypeTable::Define(std::uint64_t id, Cursor record, bool is_v6) {
  Entry*& entry = by_record_[std::string(AsChars(record.rest()))];
  if (entry == nullptr)
    entry = Add(storage_.Keep(is_v6 ? ParseMetadataV6(record) : ParseMetadataV4(record)), {});
  (id < small_ids_.size() ? small_ids_[id] : large_ids_[id]) = entry;
}

void TypeTable::ForgetIds() {
  std::ranges::fill(small_ids_, nullptr);
  large_ids_.clear();
}

TypeTable::Entry* TypeTable::Variant(const Entry& type, const Overrides& overrides) {
  Entry*& entry = variants_[{type.index, overrides}];
  if (entry == nullptr) entry = Add(*type.metadata, overrides);
  return entry;
}

TypeTable::Entry* TypeTable::Add(const Metadata& metadata, const Overrides& overrides) {
  Entry& entry = entries_.emplace_back();
  entry.index = entries_.size() - 1;
  entry.provider = metadata.provider;
  entry.metadata = &metadata;

  const std::uint32_t version = overrides.version ? *overrides.version : metadata.version;
  const EventInfo* known = catalog_.Find(metadata.provider, metadata.id, version);
  if (known != nullptr && known->version == version) {
    entry.origin = EventType::Origin::kManifest;
    entry.info = *known;
    return &entry;
  }

  std::string symbol = metadata.name;
  std::vector<Field> fields = ToFields(metadata.fields, storage_);
  if (NeedsTranscoding(metadata.fields)) entry.role = Role::kTranscoded;
  if (known != nullptr && entry.role == Role::kPlain && Agree(known->fields, metadata.fields)) {
    // The manifest's fields are the better ones, for their enums. The trace may describe the new ones.
    entry.origin = EventType::Origin::kOlderVersion;
    entry.older_version = known;
    entry.info = *known;
    fields.resize(std::max(fields.size(), known->fields.size()));
    std::ranges::copy(known->fields, fields.begin());
    if (symbol.empty()) symbol = fmt::format("{}_V{}", gc::FamilyOf(*known), version);
  } else {
    entry.origin = symbol.empty() && fields.empty() ? EventType::Origin::kUnknown : EventType::Origin::kTrace;
    entry.info.id = static_cast<std::uint16_t>(metadata.id);
    entry.info.level = overrides.level.value_or(metadata.level);
    entry.info.opcode = overrides.opcode.value_or(metadata.opcode);
    entry.info.keywords = overrides.keywords.value_or(metadata.keywords);
    if (symbol.empty()) symbol = fmt::format("Event({})", metadata.id);
  }
  entry.info.symbol = storage_.KeepText(std::move(symbol));
  entry.info.version = static_cast<std::uint8_t>(version);
  entry.info.fields = storage_.Keep(std::move(fields));

  if (metadata.provider == kFramingProvider && metadata.id == kTraceStartId) entry.role = Role::kTraceStart;
  if (metadata.provider == kFramingProvider && metadata.id == kTraceEndId) entry.role = Role::kTraceEnd;
  return &entry;
}

}  // namespace gcevents::trace
