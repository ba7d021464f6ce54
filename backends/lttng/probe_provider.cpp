#include "backends/lttng/probe_provider.h"

#include <lttng/tracepoint.h>

#include <algorithm>
#include <cfloat>
#include <set>

namespace gcevents::lttng {
namespace {

constexpr unsigned short kByteAligned = 8;  // In bits. Then a record has no padding on any processor.
constexpr std::size_t kMaxName = 200;       // LTTng cuts names at 255, and we may add to them.

int LogLevel(std::uint8_t level) {
  constexpr std::array kLevels = {LTTNG_UST_TRACEPOINT_LOGLEVEL_EMERG,  // win:LogAlways passes any filter.
                                  LTTNG_UST_TRACEPOINT_LOGLEVEL_CRIT, LTTNG_UST_TRACEPOINT_LOGLEVEL_ERR,
                                  LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING, LTTNG_UST_TRACEPOINT_LOGLEVEL_INFO};
  return level < kLevels.size() ? kLevels[level] : LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG;
}

bool ContinuesCharacter(char c) { return (c & 0xC0) == 0x80; }

// The session daemon pastes names and labels into a trace's metadata, where a wrong character would
// make the whole trace unreadable.
std::string FieldName(std::string name, std::set<std::string>& taken) {
  std::erase_if(name, ContinuesCharacter);
  name.resize(std::min(name.size(), kMaxName));
  for (char& c : name) {
    const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
    if (!is_letter && (c < '0' || c > '9')) c = '_';
  }
  std::string unique = name;
  for (int suffix = 2; !taken.insert(unique).second; ++suffix) unique = name + '_' + std::to_string(suffix);
  return unique;
}

std::string Label(std::string label) {
  std::size_t size = std::min(label.size(), kMaxName);
  while (size > 0 && ContinuesCharacter(label[size])) --size;
  label.resize(size);
  std::ranges::replace_if(label, [](char c) { return (c & 0xE0) == 0; }, ' ');
  return label;
}

// lttng-ust's structures say how large they are, so that they can grow.
template <class Struct>
Struct Sized() {
  Struct value{};
  value.struct_size = sizeof value;
  return value;
}

template <class Type>
Type Sized(enum lttng_ust_type kind) {
  auto type = Sized<Type>();
  type.parent.type = kind;
  return type;
}

}  // namespace

ProbeProvider::ProbeProvider(const ProviderInfo& info) : description_(Sized<lttng_ust_probe_desc>()) {
  std::vector<const lttng_ust_event_desc*> events;
  events.reserve(info.events.size());
  for (const EventInfo& event : info.events) events.push_back(DescribeEvent(event));
  description_.provider_name = info.tracer_name;
  description_.event_desc = Keep(events);
  description_.nr_events = static_cast<unsigned>(events.size());
  description_.major = LTTNG_UST_PROVIDER_MAJOR;
  description_.minor = LTTNG_UST_PROVIDER_MINOR;
}

template <class Value>
Value* ProbeProvider::Keep(const Value& value) {
  return std::pmr::polymorphic_allocator<>(&memory_).new_object<Value>(value);
}

template <class Value>
Value* ProbeProvider::Keep(const std::vector<Value>& values) {
  Value* kept = std::pmr::polymorphic_allocator<Value>(&memory_).allocate(values.size());
  std::ranges::copy(values, kept);
  return kept;
}

const char* ProbeProvider::KeepText(const std::string& text) {
  return Keep(std::vector(text.c_str(), text.c_str() + text.size() + 1));
}

const lttng_ust_event_desc* ProbeProvider::DescribeEvent(const EventInfo& event) {
  const EventClass& event_class = classes_.emplace_back(EventClass{Columns(event.fields)});
  std::vector<const lttng_ust_event_field*> fields;
  std::set<std::string> names;
  const auto add_field = [&](const std::string& name, const lttng_ust_type_common* type, bool can_filter) {
    auto field = Sized<lttng_ust_event_field>();
    field.name = KeepText(FieldName(name, names));
    field.type = type;
    field.nofilter = !can_filter;
    fields.push_back(Keep(field));
  };
  for (const Column& column : event_class.columns.list()) {
    if (column.kind == Column::kSequence) {  // As LTTng's own macros name it.
      add_field('_' + column.name + "_length", DescribeInteger({"", Column::kInteger, sizeof(std::uint32_t)}),
                false);
    }
    add_field(column.name, DescribeType(column), true);
  }

  auto tracepoint_class = Sized<lttng_ust_tracepoint_class>();
  tracepoint_class.fields = Keep(fields);
  tracepoint_class.nr_fields = fields.size();
  tracepoint_class.probe_callback = event_class.probe_function();
  tracepoint_class.signature = kSignature;
  tracepoint_class.probe_desc = &description_;

  auto described = Sized<lttng_ust_event_desc>();
  described.event_name = event.symbol;
  described.probe_desc = &description_;
  described.tp_class = Keep(tracepoint_class);
  described.loglevel = Keep<const int*>(Keep(LogLevel(event.level)));
  return Keep(described);
}

const lttng_ust_type_common* ProbeProvider::DescribeType(const Column& column) {
  if (column.kind == Column::kFloat) {
    auto type = Sized<struct lttng_ust_type_float>(lttng_ust_type_float);
    type.mant_dig = column.size == sizeof(float) ? FLT_MANT_DIG : DBL_MANT_DIG;
    type.exp_dig = column.size * 8U - type.mant_dig;
    type.alignment = kByteAligned;
    return &Keep(type)->parent;
  }
  if (column.kind == Column::kString) {
    auto type = Sized<struct lttng_ust_type_string>(lttng_ust_type_string);
    type.encoding = lttng_ust_string_encoding_UTF8;
    return &Keep(type)->parent;
  }
  if (column.kind == Column::kSequence) {  // With no length_name, its length is the field before it.
    auto type = Sized<struct lttng_ust_type_sequence>(lttng_ust_type_sequence);
    type.elem_type = DescribeInteger(column);
    return &Keep(type)->parent;
  }
  return column.map != nullptr ? DescribeEnum(column) : DescribeInteger(column);
}

const lttng_ust_type_common* ProbeProvider::DescribeInteger(const Column& column) {
  auto type = Sized<struct lttng_ust_type_integer>(lttng_ust_type_integer);
  type.size = column.size * 8U;
  type.alignment = kByteAligned;
  type.signedness = column.is_signed;
  type.base = column.is_hex || (column.map != nullptr && column.map->is_flags) ? 16 : 10;
  return &Keep(type)->parent;
}

const lttng_ust_type_common* ProbeProvider::DescribeEnum(const Column& column) {
  const unsigned unused_bits = 64 - column.size * 8U;
  std::vector<const lttng_ust_enum_entry*> entries;
  for (const MapEntry& named : column.map->entries) {
    const std::uint64_t at_top = named.value << unused_bits;
    if (at_top >> unused_bits != named.value) continue;  // This field is too narrow for it.
    auto entry = Sized<lttng_ust_enum_entry>();
    entry.start.value = column.is_signed
                            ? static_cast<std::uint64_t>(static_cast<std::int64_t>(at_top) >> unused_bits)
                            : named.value;
    entry.start.signedness = column.is_signed;
    entry.end = entry.start;
    entry.string = KeepText(Label(named.name));
    entries.push_back(Keep(entry));
  }
  if (entries.empty()) return DescribeInteger(column);

  auto labels = Sized<lttng_ust_enum_desc>();
  labels.name = KeepText(Label(column.map->name));
  labels.entries = Keep(entries);
  labels.nr_entries = static_cast<unsigned>(entries.size());
  labels.probe_desc = &description_;
  auto type = Sized<struct lttng_ust_type_enum>(lttng_ust_type_enum);
  type.desc = Keep(labels);
  type.container_type = DescribeInteger(column);
  return &Keep(type)->parent;
}

}  // namespace gcevents::lttng
