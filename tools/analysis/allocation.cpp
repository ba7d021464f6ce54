#include "tools/analysis/allocation.h"

#include <algorithm>

#include "tools/trace/text.h"

namespace gcevents::analysis {

AllocationTotals::Binding::Binding(const gc::EventView& event)
    : amount_(event, "AllocationAmount64"), kind_(event, "AllocationKind"), type_id_(event, "TypeID") {
  if (!amount_) amount_ = {event, "AllocationAmount"};
  const gc::BoundField name(event, "TypeName");
  if (!name || name.field().type != FieldType::kUtf16 || name.field().length) return;
  type_name_ = name;
  // Fields that count one another cannot be read apart from those before them.
  const std::span<const Field> all = event.info->fields;
  const auto later = all.subspan(static_cast<std::size_t>(&name.field() - all.data()) + 1);
  const auto first_extent = std::ranges::find_if(later, [](const Field& field) {
    return field.count || field.length || field.type == FieldType::kStruct;
  });
  heap_ = {{later.begin(), first_extent}, "HeapIndex", event.pointer_size};
}

void AllocationTotals::Add(const Binding& binding, Bytes payload) {
  const auto amount = binding.amount_.Number(payload);
  const auto kind = binding.kind_.Number(payload);
  if (!amount || !kind) return;
  const Total tick{static_cast<std::int64_t>(*amount), 1};
  all_.Add(tick);
  kinds_[*kind].Add(tick);
  const Recent* type = FindType(binding, payload);
  if (type == nullptr) return;
  if (type->total != nullptr) type->total->Add(tick);
  if (const auto heap = binding.heap_.Number(payload.subspan(type->name_offset + type->name_bytes.size()))) {
    heaps_[*heap].Add(tick);
  }
}

const AllocationTotals::Recent* AllocationTotals::FindType(const Binding& binding, Bytes payload) {
  const std::uint64_t id = binding.type_id_.Number(payload).value_or(0);
  Recent& recent = recent_[(id * 0x9E37'79B9'7F4A'7C15 >> 32) % 4096];
  if (recent.binding == &binding && recent.type_id == id && recent.name_offset <= payload.size() &&
      trace::AsChars(payload).substr(recent.name_offset).starts_with(recent.name_bytes)) {
    return &recent;
  }
  const std::optional<Bytes> name = binding.type_name_.Value(payload);
  if (!name) return nullptr;
  const auto offset = static_cast<std::size_t>(name->data() - payload.data());
  recent.binding = &binding;
  recent.type_id = id;
  recent.name_offset = offset;
  recent.name_bytes = trace::AsChars(payload.subspan(offset, name->size() + sizeof(char16_t)));
  recent.total = nullptr;
  if (!name->empty()) {
    recent.total = &types_[trace::FromUtf16(*name)];
  } else if (id != 0) {
    recent.total = &types_[fmt::format("(type {:#x})", id)];
  }
  return &recent;
}

std::optional<std::int64_t> AllocationTotals::bytes() const {
  return all_.ticks > 0 ? std::optional(all_.bytes) : std::nullopt;
}

Row AllocationTotals::MakeRow(Cell name, const std::optional<Total>& total) const {
  const bool has_share = total && all_.bytes > 0;
  return {
      {"allocated_bytes", "MB", total ? Size{total->bytes} : Value()},
      {"percent", "%",
       has_share ? 100 * static_cast<double>(total->bytes) / static_cast<double>(all_.bytes) : Value()},
      {"ticks", "Ticks", total ? total->ticks : Value()},
      std::move(name),
  };
}

std::vector<Row> AllocationTotals::TypeRows(std::size_t limit) const {
  std::vector<std::pair<std::string_view, Total>> types(types_.begin(), types_.end());
  std::ranges::sort(types, [](const auto& a, const auto& b) {
    return std::pair(b.second.bytes, a.first) < std::pair(a.second.bytes, b.first);
  });
  std::vector<Row> rows;
  for (const auto& [name, total] : std::span(types).first(std::min(limit, types.size()))) {
    rows.push_back(MakeRow({"type", "Type", std::string(name)}, total));
  }
  return rows;
}

std::vector<Row> AllocationTotals::KindRows(const Map& kinds) const {
  auto totals = kinds_;
  for (const MapEntry& known : kinds.entries) totals.try_emplace(known.value);
  std::vector<Row> rows;
  rows.reserve(totals.size());
  for (const auto& [kind, total] : totals) {
    const Cell name{"heap", "Object heap", names_.Name(kinds, kind)};
    rows.push_back(MakeRow(name, bytes() ? std::optional(total) : std::nullopt));
  }
  return rows;
}

std::vector<Row> AllocationTotals::HeapRows() const {
  std::vector<Row> rows;
  rows.reserve(heaps_.size());
  for (const auto& [heap, total] : heaps_)
    rows.push_back(MakeRow({"heap", "GC heap", Figure<std::int64_t>(heap)}, total));
  return rows;
}

}  // namespace gcevents::analysis
