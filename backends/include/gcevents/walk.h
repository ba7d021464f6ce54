// Takes a payload apart by its field descriptions. Everything that reads payloads goes through here.
// It allocates nothing, and trusts the descriptions but not the bytes.
#pragma once

#include <gcevents/schema.h>

#include <algorithm>
#include <cstring>
#include <optional>

namespace gcevents {

// The little-endian integer in up to eight bytes.
inline std::uint64_t ReadUnsigned(Bytes bytes) noexcept {
  const auto load = [&](auto value) -> std::uint64_t {
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  };
  if (bytes.size() >= 8) return load(std::uint64_t{});
  if (bytes.size() == 4) return load(std::uint32_t{});
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) value |= std::to_integer<std::uint64_t>(bytes[i]) << (8 * i);
  return value;
}

inline std::int64_t ReadSigned(Bytes bytes) noexcept {
  const std::size_t unused_bits = 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(ReadUnsigned(bytes) << unused_bits) >> unused_bits;
}

// Derive from this and hide what you need.
struct PayloadVisitor {
  // One value, or one element of an array. Text comes without its size prefix, terminator or padding,
  // and may be unaligned.
  void Value(const Field& /*field*/, Bytes /*value*/) {}
  void BeginArray(const Field& /*field*/, std::size_t /*count*/) {}
  void EndArray(const Field& /*field*/) {}
  void BeginStruct(const Field& /*field*/) {}
  void EndStruct(const Field& /*field*/) {}
};

namespace detail {

template <class Visitor>
class Walker {
 public:
  Walker(Bytes payload, std::size_t pointer_size, Visitor& visitor)
      : rest_(payload), pointer_size_(pointer_size), visitor_(visitor) {}

  std::size_t unread() const { return rest_.size(); }

  bool Fields(std::span<const Field> fields, const std::uint16_t* outer_numbers) {
    std::array<std::uint16_t, kMaxFields> numbers;  // Of the integer fields read so far.
    const auto resolve = [&](Extent extent) -> std::size_t {
      if (extent.source == Extent::kField) return numbers[extent.value];
      return extent.source == Extent::kOuterField ? outer_numbers[extent.value] : extent.value;
    };
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      const std::size_t length = resolve(field.length);
      if (!field.count) {
        const Bytes before = rest_;
        if (!Element(field, length, numbers.data())) return false;
        if (IsInteger(field.type)) {  // Capped: a payload holds no more elements than that.
          const std::uint64_t number = ReadUnsigned(before.first(before.size() - rest_.size()));
          numbers[i] = static_cast<std::uint16_t>(std::min<std::uint64_t>(number, UINT16_MAX));
        }
        continue;
      }
      const auto count = field.count.source == Extent::kPrefix ? TakePrefix() : resolve(field.count);
      if (!count) return false;
      visitor_.BeginArray(field, *count);
      for (std::size_t element = 0; element < *count; ++element) {
        if (!Element(field, length, numbers.data())) return false;
      }
      visitor_.EndArray(field);
    }
    return true;
  }

 private:
  bool Element(const Field& field, std::size_t length, const std::uint16_t* numbers) {
    if (steps_left_-- == 0) return false;
    if (field.type == FieldType::kStruct) {
      visitor_.BeginStruct(field);
      if (!Fields(field.members(), numbers)) return false;
      visitor_.EndStruct(field);
      return true;
    }
    const std::optional<Bytes> value = TakeValue(field, length);
    if (value) visitor_.Value(field, *value);
    return value.has_value();
  }

  std::optional<Bytes> TakeValue(const Field& field, std::size_t length) {
    if (const std::size_t size = FixedSize(field.type, pointer_size_)) return Take(size);
    switch (field.type) {
      case FieldType::kUtf8:
      case FieldType::kUtf16: {
        const std::size_t unit = IsUtf16(field.type) ? 2 : 1;
        const auto text = Take(field.length ? length * unit : UpToNull(rest_, unit).size() + unit);
        if (!text) return std::nullopt;
        return field.length ? UpToNull(*text, unit) : text->first(text->size() - unit);
      }
      case FieldType::kBinary:
        return Take(length);
      case FieldType::kSid:
        return rest_.size() < 2 ? std::nullopt : Take(8 + 4 * std::to_integer<std::size_t>(rest_[1]));
      default: {
        const auto size = TakePrefix();
        return size ? Take(*size) : std::nullopt;
      }
    }
  }

  static Bytes UpToNull(Bytes text, std::size_t unit) {
    // Skip words with no null unit in them: only a null borrows from its top bit when 1 is subtracted.
    const std::uint64_t ones = unit == 1 ? 0x0101'0101'0101'0101 : 0x0001'0001'0001'0001;
    std::size_t size = 0;
    for (; size + 8 <= text.size(); size += 8) {
      const std::uint64_t word = ReadUnsigned(text.subspan(size, 8));
      if (((word - ones) & ~word & ones << (8 * unit - 1)) != 0) break;
    }
    while (size + unit <= text.size() && (text[size] | text[size + unit - 1]) != std::byte{}) size += unit;
    return text.first(size);
  }

  std::optional<Bytes> Take(std::size_t size) {
    if (size > rest_.size()) return std::nullopt;
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::optional<std::size_t> TakePrefix() {
    const auto prefix = Take(2);
    return prefix ? std::optional(static_cast<std::size_t>(ReadUnsigned(*prefix))) : std::nullopt;
  }

  Bytes rest_;
  std::size_t pointer_size_;
  Visitor& visitor_;
  std::size_t steps_left_ = std::size_t{1} << 20;  // Nested arrays of empty values use up no bytes.
};

}  // namespace detail

// Shows `visitor` each value in order. Returns the number of bytes that the fields took, or nothing if
// the payload ended first; arrays and structs that were open then are not closed.
template <class Visitor>
std::optional<std::size_t> Walk(std::span<const Field> fields, Bytes payload, Visitor& visitor,
                                std::size_t pointer_size = sizeof(void*)) {
  detail::Walker walker(payload, pointer_size, visitor);
  if (!walker.Fields(fields, nullptr)) return std::nullopt;
  return payload.size() - walker.unread();
}

}  // namespace gcevents
