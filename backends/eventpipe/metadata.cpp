#include "backends/eventpipe/metadata.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <vector>

namespace gcevents::eventpipe {
namespace {

enum class TypeCode : std::uint32_t {
  kStruct = 1,
  kBoolean = 3,
  kChar = 4,
  kInt8 = 5,  // The other integers, float and double follow in the order of FieldType.
  kUInt8 = 6,
  kUInt16 = 8,
  kUInt32 = 10,
  kUInt64 = 12,
  kFileTime = 16,
  kGuid = 17,
  kString = 18,
  kArray = 19,  // Its count is a u16 before the elements.
};

enum class Tag : std::uint8_t { kOpcode = 1, kFieldsWithArrays = 2 };

// The format has no arrays of fixed length. Up to this length they pass as structs.
constexpr std::size_t kMaxUnrolledElements = 256;
// Bounds an event's description, which nested arrays could otherwise blow up.
constexpr std::size_t kMaxDescribedValues = 1024;

// A field as the format sees it.
struct Shape {
  TypeCode code;
  std::vector<Shape> parts{};  // A struct's members, or an array's element.
  std::string name{};
  bool is_whole = true;  // If not, only its first members are described, and nothing can follow it.

  std::size_t CountValues() const {
    std::size_t count = 1;
    for (const Shape& part : parts) count += part.CountValues();
    return count;
  }

  bool HasArray() const {
    return code == TypeCode::kArray || std::any_of(parts.begin(), parts.end(), std::mem_fn(&Shape::HasArray));
  }
};

Shape Indescribable() { return {.code = TypeCode::kStruct, .is_whole = false}; }

Shape CountedArray(Shape element) {
  if (!element.is_whole) return Indescribable();
  return {TypeCode::kArray, {std::move(element)}};
}

Shape FixedArray(const Shape& element, std::size_t count) {
  if (!element.is_whole || count > kMaxUnrolledElements ||
      count * element.CountValues() > kMaxDescribedValues) {
    return Indescribable();
  }
  Shape array{TypeCode::kStruct};
  for (std::size_t i = 0; i < count; ++i) array.parts.emplace_back(element).name = std::to_string(i);
  return array;
}

Shape SystemTimeShape() {
  Shape time{TypeCode::kStruct};
  for (const char* name : {"Year", "Month", "DayOfWeek", "Day", "Hour", "Minute", "Second", "Milliseconds"}) {
    time.parts.push_back({.code = TypeCode::kUInt16, .name = name});
  }
  return time;
}

Shape CodeUnit(const Field& field) {
  return {field.type == FieldType::kUtf16 ? TypeCode::kChar : TypeCode::kUInt8};
}

Shape StructShape(std::span<const Field> fields);

// Of one value, or one element of an array.
Shape ValueShape(const Field& field) {
  switch (field.type) {
    case FieldType::kBoolean:
      return {TypeCode::kBoolean};
    case FieldType::kPointer:
      return {sizeof(void*) == 8 ? TypeCode::kUInt64 : TypeCode::kUInt32};
    case FieldType::kGuid:
      return {TypeCode::kGuid};
    case FieldType::kFileTime:
      return {TypeCode::kFileTime};
    case FieldType::kSystemTime:
      return SystemTimeShape();
    case FieldType::kSid:
      return Indescribable();
    case FieldType::kUtf8:
    case FieldType::kUtf16:
    case FieldType::kBinary:
      if (field.length.source == Extent::kFixed) return FixedArray(CodeUnit(field), field.length.value);
      return field.type == FieldType::kUtf16 && !field.length ? Shape{TypeCode::kString} : Indescribable();
    case FieldType::kCountedUtf8:
    case FieldType::kCountedUtf16:  // Its prefix counts bytes, not characters.
    case FieldType::kCountedBinary:
      return CountedArray({TypeCode::kUInt8});
    case FieldType::kStruct:
      return StructShape(field.members());
    default:
      return {TypeCode{static_cast<std::uint32_t>(TypeCode::kInt8) + static_cast<std::uint32_t>(field.type)}};
  }
}

Shape FieldShape(const Field& field) {
  switch (field.count.source) {
    case Extent::kNone:
      return ValueShape(field);
    case Extent::kFixed:
      return FixedArray(ValueShape(field), field.count.value);
    case Extent::kPrefix:
      return CountedArray(ValueShape(field));
    default:
      return Indescribable();
  }
}

// A u16 field and the array, string or binary value after it that it measures, as one array.
Shape PairShape(std::span<const Field> fields, std::size_t first) {
  if (first + 1 == fields.size() || fields[first].type != FieldType::kUInt16 || fields[first].count) {
    return Indescribable();
  }
  const Extent by_first{Extent::kField, static_cast<std::uint16_t>(first)};
  const Field& second = fields[first + 1];
  if (second.count == by_first) return CountedArray(ValueShape(second));
  return !second.count && second.length == by_first ? CountedArray(CodeUnit(second)) : Indescribable();
}

Shape StructShape(std::span<const Field> fields) {
  Shape shape{TypeCode::kStruct};
  std::size_t values = 0;
  for (std::size_t i = 0; i < fields.size() && shape.is_whole; ++i) {
    Shape member = PairShape(fields, i);
    if (member.is_whole) {
      ++i;
    } else {
      member = FieldShape(fields[i]);
    }
    values += member.CountValues();
    if (values > kMaxDescribedValues) member = Indescribable();
    member.name = fields[i].name;
    shape.is_whole = member.is_whole;
    if (member.is_whole || !member.parts.empty()) shape.parts.push_back(std::move(member));
  }
  return shape;
}

template <class Number>
void Put(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void PutText(std::string& out, std::string_view utf8) {
  const std::filesystem::path converter(std::u8string(utf8.begin(), utf8.end()));
  for (const char16_t unit : converter.u16string()) Put(out, unit);
  Put(out, u'\0');
}

// The original layout, which has no arrays: each field's type, then its name.
void PutPlainFields(std::string& out, const std::vector<Shape>& fields) {
  Put(out, static_cast<std::uint32_t>(fields.size()));
  for (const Shape& field : fields) {
    Put(out, field.code);
    if (field.code == TypeCode::kStruct) PutPlainFields(out, field.parts);
    PutText(out, field.name);
  }
}

// The later layout: each field's size, its name, then its type.
void PutFieldsWithArrays(std::string& out, const std::vector<Shape>& fields) {
  Put(out, static_cast<std::uint32_t>(fields.size()));
  for (const Shape& field : fields) {
    std::string body;
    PutText(body, field.name);
    const Shape* type = &field;
    for (; type->code == TypeCode::kArray; type = &type->parts.front()) Put(body, type->code);
    Put(body, type->code);
    if (type->code == TypeCode::kStruct) PutFieldsWithArrays(body, type->parts);
    Put(out, static_cast<std::uint32_t>(sizeof(std::uint32_t) + body.size()));
    out += body;
  }
}

void PutTag(std::string& out, Tag tag, const std::string& content) {
  Put(out, static_cast<std::uint32_t>(content.size()));
  Put(out, tag);
  out += content;
}

// TraceEvent appends an opcode to the event's name, and lets it override those of its built-in parsers.
// So the trace states an opcode only where TraceEvent would otherwise guess one from the name.
bool SuggestsOpcode(std::string name) {
  for (char& letter : name) letter = static_cast<char>(letter | ('a' ^ 'A'));
  return name.ends_with("start") || name.ends_with("stop");
}

}  // namespace

std::string DescribeEvent(std::string_view provider, const EventInfo& event) {
  std::string out;
  PutText(out, provider);
  Put<std::uint32_t>(out, event.id);
  PutText(out, event.symbol);
  Put(out, event.keywords);
  Put<std::uint32_t>(out, event.version);
  Put<std::uint32_t>(out, event.level);

  const Shape payload = StructShape(event.fields);
  const bool has_array = payload.HasArray();
  PutPlainFields(out, has_array ? std::vector<Shape>() : payload.parts);
  if (SuggestsOpcode(event.symbol)) PutTag(out, Tag::kOpcode, {static_cast<char>(event.opcode)});
  if (has_array) {
    std::string fields;
    PutFieldsWithArrays(fields, payload.parts);
    PutTag(out, Tag::kFieldsWithArrays, fields);
  }
  return out;
}

}  // namespace gcevents::eventpipe
