#include "generator/read_fields.h"

namespace gcevents::manifest {
namespace {

const Declarations<FieldType>& InTypes() {
  using enum FieldType;
  static const Declarations<FieldType> types("type", {{"win:Int8", kInt8},
                                                      {"win:UInt8", kUInt8},
                                                      {"win:Int16", kInt16},
                                                      {"win:UInt16", kUInt16},
                                                      {"win:Int32", kInt32},
                                                      {"win:UInt32", kUInt32},
                                                      {"win:HexInt32", kUInt32},
                                                      {"win:Int64", kInt64},
                                                      {"win:UInt64", kUInt64},
                                                      {"win:HexInt64", kUInt64},
                                                      {"win:Float", kFloat},
                                                      {"win:Double", kDouble},
                                                      {"win:Boolean", kBoolean},
                                                      {"win:Pointer", kPointer},
                                                      {"win:GUID", kGuid},
                                                      {"win:FILETIME", kFileTime},
                                                      {"win:SYSTEMTIME", kSystemTime},
                                                      {"win:SID", kSid},
                                                      {"win:AnsiString", kUtf8},
                                                      {"win:UnicodeString", kUtf16},
                                                      {"win:Binary", kBinary},
                                                      {"win:CountedAnsiString", kCountedUtf8},
                                                      {"win:CountedUnicodeString", kCountedUtf16},
                                                      {"win:CountedBinary", kCountedBinary}});
  return types;
}

// The fields of a template or struct, as far as they have been read.
struct Scope {
  Scope* outer = nullptr;
  std::vector<Field> fields{};
  Declarations<std::size_t> names{"field"};
};

Extent ReadExtent(const Element& element, std::string_view attribute, Scope& scope) {
  const auto text = element.Find(attribute);
  if (!text) return {};
  Scope* holder = &scope;
  if (!scope.names.Find(*text)) {
    if (scope.outer != nullptr && scope.outer->names.Find(*text)) {
      holder = scope.outer;
    } else if (text->empty() || text->find_first_of("-0123456789") == 0) {
      return {Extent::kFixed,
              static_cast<std::uint16_t>(element.Number(attribute, kMaxPayloadBytes).value_or(1))};
    }
  }
  const std::size_t* index =
      holder->names.Resolve(element, attribute, *text, "name an integer field that comes before this one");
  if (index == nullptr) return {Extent::kFixed, 1};
  Field& number = holder->fields[*index];
  if (!IsInteger(number.type) || number.count) {
    element.Error(attribute, fmt::format("{} is not one integer; name a field that is", Quoted(*text)),
                  "bad-" + std::string(attribute));
  }
  number.is_extent = true;
  return {holder == &scope ? Extent::kField : Extent::kOuterField, static_cast<std::uint16_t>(*index)};
}

void ReadLength(const Element& element, bool is_ipv6, Scope& scope, Field& field) {
  if (field.type == FieldType::kUtf8 || field.type == FieldType::kUtf16) {
    field.length = ReadExtent(element, "length", scope);
    if (field.length == Extent{Extent::kFixed, 0}) field.length = {};  // ETW reads that as null-terminated.
  } else if (field.type == FieldType::kBinary) {
    field.length = ReadExtent(element, "length", scope);
    if (!field.length && is_ipv6) field.length = {Extent::kFixed, 16};
    if (!field.length) {
      element.Error("inType", "no reader could tell where this win:Binary ends; give it a 'length'",
                    "missing-length");
    }
  } else if (const auto length = element.Find("length");
             length && field.type != FieldType::kSid && ParseNumber(*length) != FixedSize(field.type)) {
    element.Error("length", field.in_type + " has a size of its own; for an array, use 'count'",
                  "bad-length");
  }
}

void ReadData(const Element& element, const Declarations<std::size_t>& maps, Scope& scope, Field& field) {
  element.Allow({"name", "inType", "outType", "map", "length", "count", "tags", "gce:description"});
  field.in_type = element.Canonical(element.Require("inType"));
  if (const std::size_t* map = maps.Resolve(element, "map")) field.map = *map;
  const FieldType* type = field.in_type.empty() ? nullptr
                                                : InTypes().Resolve(element, "inType", field.in_type,
                                                                    "use one such as win:UInt32");
  if (type == nullptr) return;
  field.type = *type;

  // An outType only says how to show the value, and real manifests mix up its two prefixes.
  const std::string_view out_type = element.Find("outType").value_or("");
  for (const char* hex :
       {":HexInt8", ":HexInt16", ":HexInt32", ":HexInt64", ":HResult", ":NTSTATUS", ":CodePointer"}) {
    field.is_hex |= IsInteger(field.type) && (out_type.ends_with(hex) || field.in_type.ends_with(hex));
  }
  field.is_hex |= field.type == FieldType::kPointer;
  ReadLength(element, out_type.ends_with(":IPv6"), scope, field);
  if (field.map && !IsInteger(field.type)) {
    element.Error("map", field.in_type + " cannot have a map; use an integer type", "bad-map");
  }
}

std::vector<Field> ReadScope(const Element& holder, const Declarations<std::size_t>& maps, Scope* outer) {
  Scope scope{outer};
  for (const Element& element :
       outer != nullptr ? holder.Children({"data"}) : holder.Children({"data", "struct"})) {
    if (scope.fields.size() == kMaxFields) {
      element.Error("", fmt::format("more than {} fields; split the event", kMaxFields), "too-many-fields");
      break;
    }
    Field field;
    field.name = element.Require("name");
    field.description = element.Find("gce:description").value_or("");
    field.offset = element.offset();
    field.count = ReadExtent(element, "count", scope);
    if (element.name() == "struct") {
      element.Allow({"name", "count", "length", "tags", "gce:description"}, {"data"});
      field.in_type = "struct";
      field.type = FieldType::kStruct;
      field.members = ReadScope(element, maps, &scope);
      if (field.members.empty())
        element.Error("", "an empty struct; add a <data> or remove it", "empty-struct");
    } else {
      ReadData(element, maps, scope, field);
    }
    scope.names.Add(element, "name", field.name, scope.fields.size());
    scope.fields.push_back(std::move(field));
  }
  return std::move(scope.fields);
}

// What even an empty value takes: its null, its size or its header.
std::uint64_t Overhead(const Field& field) {
  using enum FieldType;
  switch (field.type) {
    case kUtf8:
      return field.length ? 0 : 1;
    case kUtf16:
      return field.length ? 0 : 2;
    case kCountedUtf8:
    case kCountedUtf16:
    case kCountedBinary:
      return 2;
    case kSid:
      return 8;
    default:
      return 0;
  }
}

std::uint64_t SmallestSize(const std::vector<Field>& fields) {
  const auto fixed = [](Extent extent) -> std::uint64_t {
    return extent.source == Extent::kFixed ? extent.value : 0;
  };
  std::uint64_t total = 0;
  for (const Field& field : fields) {
    const std::uint64_t each = FixedSize(field.type) + Overhead(field) + SmallestSize(field.members) +
                               fixed(field.length) * (IsUtf16(field.type) ? 2 : 1);
    total += each * (field.count ? fixed(field.count) : 1);
  }
  return total;
}

}  // namespace

std::vector<Field> ReadFields(const Element& layout, const Declarations<std::size_t>& maps) {
  std::vector<Field> fields = ReadScope(layout, maps, nullptr);
  if (const std::uint64_t size = SmallestSize(fields); size > kMaxPayloadBytes) {
    layout.Error("tid",
                 fmt::format("these fields take at least {} bytes, and a payload holds {}; make them smaller",
                             size, kMaxPayloadBytes),
                 "payload-too-large");
  }
  return fields;
}

}  // namespace gcevents::manifest
