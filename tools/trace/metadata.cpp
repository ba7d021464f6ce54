#include "tools/trace/metadata.h"

#include <algorithm>
#include <optional>

#include "tools/trace/text.h"

namespace gcevents::trace {
namespace {

enum TypeCode : std::uint32_t {
  kObject = 1,
  kBoolean32 = 3,
  kUtf16Unit = 4,
  kSByte = 5,  // The integers and floats follow in FieldType's order.
  kDouble = 14,
  kDecimal = 15,
  kDateTime = 16,
  kGuid = 17,
  kString = 18,
  kArray = 19,
  kVarInt = 20,
  kVarUInt = 21,
  kFixedArray = 22,
  kUtf8Unit = 23,
  kRelLoc = 24,
  kDataLoc = 25,
  kBoolean8 = 26,
};

// The three generations of field descriptions.
enum class Dialect { kV4, kV5, kV6 };

constexpr int kMaxDepth = 32;

// The record is sound, but its fields cannot be read.
struct UnknownLayout {};

bool IsArray(std::uint32_t code) {
  return code == kArray || code == kFixedArray || code == kRelLoc || code == kDataLoc;
}
bool IsTextUnit(std::uint32_t code) { return code == kUtf8Unit || code == kUtf16Unit; }

// What one value of a type with no parts looks like to Walk.
std::optional<Field> Scalar(std::uint32_t code) {
  if (code >= kSByte && code <= kDouble) return Field{.type = static_cast<FieldType>(code - kSByte)};
  switch (code) {
    case kBoolean32:
    case kBoolean8:
      return Field{.type = FieldType::kBoolean};
    case kUtf16Unit:
      return Field{.type = FieldType::kUtf16, .length = {Extent::kFixed, 1}};
    case kUtf8Unit:
      return Field{.type = FieldType::kUtf8, .length = {Extent::kFixed, 1}};
    case kDecimal:
      return Field{.type = FieldType::kBinary, .length = {Extent::kFixed, 16}};
    case kDateTime:  // As .NET writes it and TraceEvent reads it, though the format says SYSTEMTIME.
      return Field{.type = FieldType::kFileTime};
    case kGuid:
      return Field{.type = FieldType::kGuid};
    case kString:
      return Field{.type = FieldType::kUtf16};
    case kVarInt:
      return Field{.type = FieldType::kInt64};
    case kVarUInt:
      return Field{.type = FieldType::kUInt64};
    default:
      return std::nullopt;
  }
}

bool TakesBytes(const WireField& field) {
  if (field.code == kObject) return std::ranges::any_of(field.parts, TakesBytes);
  return field.code != kFixedArray || field.count != 0;
}

std::vector<WireField> ParseFields(Cursor& in, Dialect dialect, int depth);

WireField ParseType(Cursor& in, Dialect dialect, int depth) {
  if (depth > kMaxDepth) throw UnknownLayout{};
  WireField type{.name = {},
                 .code = dialect == Dialect::kV6 ? in.Read<std::uint8_t>() : in.Read<std::uint32_t>()};
  if (type.code == kObject) {
    type.parts = ParseFields(in, dialect, depth + 1);
  } else if (IsArray(type.code) && dialect != Dialect::kV4) {
    type.parts.push_back(ParseType(in, dialect, depth + 1));
    if (type.code == kFixedArray) type.count = in.Read<std::uint16_t>();
    if (!TakesBytes(type.parts[0])) throw UnknownLayout{};  // Two bytes would stand for 65,535 values.
  } else if (!Scalar(type.code)) {
    throw UnknownLayout{};
  }
  return type;
}

std::vector<WireField> ParseFields(Cursor& in, Dialect dialect, int depth) {
  const std::uint32_t count = dialect == Dialect::kV6 ? in.Read<std::uint16_t>() : in.Read<std::uint32_t>();
  if (count > kMaxFields) throw UnknownLayout{};
  std::vector<WireField> fields;
  while (fields.size() < count) {
    if (dialect == Dialect::kV4) {
      fields.push_back(ParseType(in, dialect, depth));
      fields.back().name = FromUtf16(in.TerminatedUtf16());
      continue;
    }
    const bool is_v6 = dialect == Dialect::kV6;
    Cursor field = in.TakeRecord(is_v6 ? in.Read<std::uint16_t>() : in.Read<std::uint32_t>() - 4);
    std::string name = is_v6 ? FromUtf8(field.CountedUtf8()) : FromUtf16(field.TerminatedUtf16());
    fields.push_back(ParseType(field, dialect, depth));
    fields.back().name = std::move(name);
  }
  return fields;
}

Field ToField(const WireField& wire, Storage& storage) {
  if (wire.code == kObject) return storage.Struct("", ToFields(wire.parts, storage));
  if (!IsArray(wire.code)) return *Scalar(wire.code);

  const Extent extent =
      wire.code == kFixedArray ? Extent{Extent::kFixed, wire.count} : Extent{Extent::kPrefix};
  Field field = ToField(wire.parts[0], storage);
  if (IsTextUnit(wire.parts[0].code)) {
    if (wire.code == kFixedArray) return {.type = field.type, .length = extent};
    return {.type = IsUtf16(field.type) ? FieldType::kCountedUtf16 : FieldType::kCountedUtf8};
  }
  if (field.count) {  // A field has one count, so an array of arrays needs a struct between them.
    field.name = "Values";
    field = storage.Struct("", {field});
  }
  field.count = extent;
  return field;
}

class Transcoder {
 public:
  explicit Transcoder(Bytes payload) : payload_(payload) {}

  std::vector<std::byte> Run(std::span<const WireField> fields) {
    Cursor in(payload_);
    std::size_t whole = 0;
    try {
      for (const WireField& field : fields) {
        Value(field, in);
        whole = out_.size();
      }
      if (!has_locations_) Append(in.rest());  // Otherwise the rest is what they point to.
    } catch (const Damage&) {
      out_.resize(whole);
    }
    return std::move(out_);
  }

 private:
  void Value(const WireField& field, Cursor& in) {
    switch (field.code) {
      case kObject:
        for (const WireField& member : field.parts) Value(member, in);
        return;
      case kFixedArray:
        for (std::size_t i = 0; i < field.count; ++i) Value(field.parts[0], in);
        return;
      case kArray: {
        const auto count = in.Read<std::uint16_t>();
        return Array(field.parts[0], in, [&](std::size_t done) { return done < count; });
      }
      case kRelLoc:
      case kDataLoc: {
        has_locations_ = true;
        const std::uint64_t position = in.Read<std::uint16_t>();
        const auto size = in.Read<std::uint16_t>();
        Cursor whole(payload_);
        whole.Take(position + (field.code == kRelLoc ? in.offset() : 0));
        Cursor elements = whole.TakeRecord(size);
        return Array(field.parts[0], elements, [&](std::size_t) { return !elements.empty(); });
      }
      case kVarInt: {
        const std::uint64_t zigzag = in.VarUInt();
        return Put((zigzag >> 1) ^ (0 - (zigzag & 1)));
      }
      case kVarUInt:
        return Put(in.VarUInt());
      case kBoolean8:
        return Put(std::uint32_t{in.Read<std::uint8_t>()});
      case kString:
        Append(in.TerminatedUtf16());
        return Put(char16_t{});
      default: {
        const Field scalar = *Scalar(field.code);
        const std::size_t unit = IsUtf16(scalar.type) ? 2 : 1;
        Append(in.Take(scalar.length ? scalar.length.value * unit : FixedSize(scalar.type)));
      }
    }
  }

  template <class More>
  void Array(const WireField& element, Cursor& in, More more) {
    const std::size_t prefix_at = out_.size();
    Put(std::uint16_t{});
    std::size_t count = 0;
    for (; more(count); ++count) Value(element, in);
    if (element.code == kUtf16Unit) count *= 2;  // Counted text gives its size in bytes.
    if (count > UINT16_MAX) throw Damage(0, "too long");
    std::memcpy(&out_[prefix_at], &count, 2);
  }

  template <class T>
  void Put(T value) {
    Append(std::as_bytes(std::span(&value, 1)));
  }

  void Append(Bytes bytes) {
    // No value grows more than eightfold, unless many locations point to the same bytes.
    if (out_.size() > 16 * payload_.size()) throw Damage(0, "too long");
    out_.insert(out_.end(), bytes.begin(), bytes.end());
  }

  Bytes payload_;
  std::vector<std::byte> out_;
  bool has_locations_ = false;
};

}  // namespace

Metadata ParseMetadataV4(Cursor record) {
  constexpr std::uint8_t kOpcodeTag = 1;
  constexpr std::uint8_t kFieldsTag = 2;

  Metadata metadata;
  metadata.provider = FromUtf16(record.TerminatedUtf16());
  metadata.id = record.Read<std::uint32_t>();
  metadata.name = FromUtf16(record.TerminatedUtf16());
  metadata.keywords = record.Read<std::uint64_t>();
  metadata.version = record.Read<std::uint32_t>();
  metadata.level = static_cast<std::uint8_t>(record.Read<std::uint32_t>());
  // Like TraceEvent, we give up on the fields and not on the trace if the rest makes no sense.
  try {
    if (!record.empty()) metadata.fields = ParseFields(record, Dialect::kV4, 0);
    while (!record.empty()) {
      const auto size = record.Read<std::uint32_t>();
      const auto kind = record.Read<std::uint8_t>();
      Cursor tag = record.TakeRecord(size);
      if (kind == kOpcodeTag) metadata.opcode = tag.Read<std::uint8_t>();
      if (kind == kFieldsTag) metadata.fields = ParseFields(tag, Dialect::kV5, 0);
    }
  } catch (const UnknownLayout&) {
    metadata.fields.clear();
  } catch (const Damage&) {
    metadata.fields.clear();
  }
  return metadata;
}

Metadata ParseMetadataV6(Cursor record) {
  enum : std::uint8_t {
    kOpcode = 1,
    kKeywords = 3,
    kMessage,
    kDescription,
    kPair,
    kProviderGuid,
    kLevel,
    kVersion
  };

  Metadata metadata;
  metadata.provider = FromUtf8(record.CountedUtf8());
  metadata.id = static_cast<std::uint32_t>(record.VarUInt());
  metadata.name = FromUtf8(record.CountedUtf8());

  Cursor fields = record;
  for (auto left = record.Read<std::uint16_t>(); left > 0; --left) record.Take(record.Read<std::uint16_t>());
  try {
    metadata.fields = ParseFields(fields, Dialect::kV6, 0);
  } catch (const UnknownLayout&) {
    metadata.fields.clear();
  }
  // `dotnet-trace collect-linux` describes each string of this provider as one unit, but writes a count
  // first.
  if (metadata.provider == "Universal.System") {
    for (WireField& field : metadata.fields) {
      if (field.code == kUtf8Unit) field = {.name = field.name, .code = kArray, .parts = {field}};
    }
  }

  for (Cursor options = record.TakeRecord(record.Read<std::uint16_t>()); !options.empty();) {
    switch (options.Read<std::uint8_t>()) {
      case kOpcode:
        metadata.opcode = options.Read<std::uint8_t>();
        break;
      case kKeywords:
        metadata.keywords = options.Read<std::uint64_t>();
        break;
      case kPair:
        options.CountedUtf8();
        [[fallthrough]];
      case kMessage:
      case kDescription:
        options.CountedUtf8();
        break;
      case kProviderGuid:
        options.Read<Guid>();
        break;
      case kLevel:
        metadata.level = options.Read<std::uint8_t>();
        break;
      case kVersion:
        metadata.version = options.Read<std::uint8_t>();
        break;
      default:  // Of a later minor version, and of unknown size.
        return metadata;
    }
  }
  return metadata;
}

std::vector<Field> ToFields(std::span<const WireField> fields, Storage& storage) {
  std::vector<Field> converted;
  for (const WireField& field : fields) {
    converted.emplace_back(ToField(field, storage)).name = storage.KeepText(field.name);
  }
  return converted;
}

bool NeedsTranscoding(std::span<const WireField> fields) {
  return std::ranges::any_of(fields, [](const WireField& field) {
    const std::uint32_t code = field.code;
    return code == kVarInt || code == kVarUInt || code == kRelLoc || code == kDataLoc || code == kBoolean8 ||
           (code == kArray && field.parts[0].code == kUtf16Unit) || NeedsTranscoding(field.parts);
  });
}

std::vector<std::byte> Transcode(std::span<const WireField> fields, Bytes payload) {
  return Transcoder(payload).Run(fields);
}

}  // namespace gcevents::trace
