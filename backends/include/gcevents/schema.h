// What a manifest says about its events, as constant data. Generated code fills these tables in;
// backends and trace readers work from them and know no particular event.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace gcevents {

// Holds for every backend. It leaves ETW room for its headers within 64 KB.
inline constexpr std::size_t kMaxPayloadBytes = 65'280;
// Of one event, or of one struct.
inline constexpr std::size_t kMaxFields = 256;

using Bytes = std::span<const std::byte>;

struct Guid {
  std::uint32_t data1;
  std::uint16_t data2;
  std::uint16_t data3;
  std::array<std::uint8_t, 8> data4;

  bool operator==(const Guid&) const = default;
};

// Windows's SYSTEMTIME.
struct SystemTime {
  std::uint16_t year, month, day_of_week, day, hour, minute, second, milliseconds;
};

// A payload is its fields in order: little-endian, with no padding.
enum class FieldType : std::uint8_t {
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kUInt32,
  kInt64,
  kUInt64,
  kFloat,
  kDouble,
  kBoolean,  // Four bytes.
  kPointer,  // As wide as the traced program's.
  kGuid,
  kFileTime,  // 100 ns ticks since 1601.
  kSystemTime,
  kSid,          // Eight bytes, and four more for each count in its second byte.
  kUtf8,         // win:AnsiString. Ends in a null, unless the field has a length.
  kUtf16,        // win:UnicodeString. Likewise.
  kBinary,       // Always has a length.
  kCountedUtf8,  // The counted types start with their size in bytes, as a u16.
  kCountedUtf16,
  kCountedBinary,
  kStruct,
};

// The size of one value, or 0 where it varies.
constexpr std::size_t FixedSize(FieldType type, std::size_t pointer_size = sizeof(void*)) {
  switch (type) {
    case FieldType::kInt8:
    case FieldType::kUInt8:
      return 1;
    case FieldType::kInt16:
    case FieldType::kUInt16:
      return 2;
    case FieldType::kInt32:
    case FieldType::kUInt32:
    case FieldType::kFloat:
    case FieldType::kBoolean:
      return 4;
    case FieldType::kInt64:
    case FieldType::kUInt64:
    case FieldType::kDouble:
    case FieldType::kFileTime:
      return 8;
    case FieldType::kPointer:
      return pointer_size;
    case FieldType::kGuid:
    case FieldType::kSystemTime:
      return 16;
    default:
      return 0;
  }
}

constexpr bool IsInteger(FieldType type) { return type <= FieldType::kUInt64; }
constexpr bool IsSigned(FieldType type) {
  return type == FieldType::kInt8 || type == FieldType::kInt16 || type == FieldType::kInt32 ||
         type == FieldType::kInt64;
}
constexpr bool IsUtf8(FieldType type) { return type == FieldType::kUtf8 || type == FieldType::kCountedUtf8; }
constexpr bool IsUtf16(FieldType type) {
  return type == FieldType::kUtf16 || type == FieldType::kCountedUtf16;
}
constexpr bool IsText(FieldType type) { return IsUtf8(type) || IsUtf16(type); }

// Where an array's count, or the length of a string or binary value, comes from.
struct Extent {
  enum Source : std::uint8_t {
    kNone,
    kFixed,       // `value` is the number itself.
    kField,       // `value` is the index of an earlier field of the same event or struct.
    kOuterField,  // The same, in the event or struct that holds this struct.
    kPrefix,      // A u16 directly before the elements, as nettrace describes arrays. Counts only.
  };
  Source source = kNone;
  std::uint16_t value = 0;

  explicit constexpr operator bool() const { return source != kNone; }
  bool operator==(const Extent&) const = default;
};

struct MapEntry {
  std::uint64_t value;
  const char* name;
};

struct Map {
  const char* name;
  bool is_flags;
  std::span<const MapEntry> entries;
};

struct Field {
  const char* name = "";  // As the manifest spells it, which need not be an identifier.
  FieldType type{};
  bool is_hex = false;  // Best shown in hexadecimal.
  Extent count{};       // Set for arrays.
  Extent length{};      // In code units for strings, in bytes for binary values.
  const Map* map = nullptr;
  const Field* first_member = nullptr;  // Of a struct.
  std::size_t member_count = 0;

  constexpr std::span<const Field> members() const { return {first_member, member_count}; }
};

// One version of one event.
struct EventInfo {
  const char* symbol;
  std::uint16_t id;
  std::uint8_t version;
  std::uint8_t channel;
  std::uint8_t level;
  std::uint8_t opcode;
  std::uint16_t task;
  std::uint64_t keywords;          // As the manifest lists them.
  std::uint64_t channel_keywords;  // The high bit that ETW adds for the event's channel.
  std::span<const Field> fields;
  void (*usdt_probe)(const std::uint64_t* values) noexcept = nullptr;  // See usdt.h.
};

struct ProviderInfo {
  const char* name;
  const char* tracer_name;  // As LTTng and USDT spell it.
  Guid guid;
  // What a session that names no provider records. With 0 it leaves this provider out.
  std::uint64_t default_keywords;
  std::span<const EventInfo> events;  // By id, then version.
  // A manifest of this provider alone, for ETW to publish. In pieces, as MSVC limits a literal's length.
  std::span<const char* const> etw_manifest{};
};

}  // namespace gcevents
