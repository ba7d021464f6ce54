#include "tests/roundtrip/samples.h"

#include <utf8/cpp17.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

namespace gcevents::roundtrip {
namespace {

using manifest::Field;

enum class TextKind { kAscii, kUtf8, kEmpty, kNull, kUtf16 };

struct Round {
  std::size_t count;  // Of each array whose count is a field.
  TextKind text;
  bool sets_top_bit;
  bool uses_enumerators;
};

// Empty text comes first. After a longer string in the same field, babeltrace2 2.0.4 prints that again.
constexpr std::array<Round, 5> kRounds{{{0, TextKind::kEmpty, false, true},
                                        {2, TextKind::kNull, true, true},
                                        {5, TextKind::kAscii, false, true},
                                        {1, TextKind::kUtf8, true, false},
                                        {4, TextKind::kUtf16, true, false}}};

std::string LittleEndian(std::uint64_t value, std::size_t size) {
  std::string bytes;
  for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

class Sampler {
 public:
  Sampler(const manifest::Provider& provider, const manifest::Event& event, std::size_t round)
      : provider_(provider),
        index_(round),
        round_(kRounds[round]),
        random_((event.id * 256 + event.version) * kRounds.size() + round) {}

  std::vector<Value> Fields(std::span<const Field> fields, const std::vector<Value>* outer = nullptr) {
    std::vector<Value> values;
    std::size_t extents = 0;
    const auto size = [&](Extent extent) -> std::optional<std::size_t> {
      if (!extent) return std::nullopt;
      if (extent.source == Extent::kFixed) return extent.value;
      return (extent.source == Extent::kField ? values : *outer)[extent.value].bits;
    };
    for (const Field& field : fields) {
      Value value;
      if (field.is_extent) {
        // Long arrays differ in length, so that a count taken from the wrong field shows.
        value.bits = round_.count + (round_.count > 1 ? extents++ % 3 : 0);
      } else if (const auto count = size(field.count)) {
        for (std::size_t i = 0; i < *count; ++i)
          value.parts.push_back(One(field, size(field.length), values));
      } else {
        value = One(field, size(field.length), values);
      }
      values.push_back(std::move(value));
    }
    return values;
  }

 private:
  Value One(const Field& field, std::optional<std::size_t> length, const std::vector<Value>& siblings) {
    ++serial_;
    Value value;
    switch (field.type) {
      case FieldType::kStruct:
        value.parts = Fields(field.members, &siblings);
        break;
      case FieldType::kBoolean:
        value.bits = (++booleans_ >> (index_ % 4) & 1) ^ (index_ / 4);  // Each has its own pattern.
        break;
      case FieldType::kFloat:
      case FieldType::kDouble:  // Exact in the six digits that babeltrace2 prints.
        value.real = static_cast<double>(serial_ + 100 * index_) + 0.25;
        if (round_.sets_top_bit) value.real = -value.real;
        break;
      case FieldType::kFileTime:  // Whole seconds, in about 2022.
        value.bits = (13'300'000'000 + random_() % 10'000'000) * 10'000'000;
        break;
      case FieldType::kSystemTime:
        for (const std::uint64_t part :
             std::initializer_list<std::uint64_t>{2000 + serial_, 1 + index_, 3, 14, 15, 16, 17, 189}) {
          value.bytes += LittleEndian(part, 2);
        }
        break;
      case FieldType::kGuid:
        value.bytes = RandomBytes(16);
        break;
      case FieldType::kSid:
        value.bytes =
            std::string{1, static_cast<char>(round_.count), 0, 0, 0, 0, 0, 5} + RandomBytes(4 * round_.count);
        break;
      case FieldType::kBinary:
      case FieldType::kCountedBinary:
        value.bytes = RandomBytes(length.value_or(round_.count));
        break;
      default:
        if (IsText(field.type)) return Text(IsUtf16(field.type), length);
        value.bits = Integer(field);
    }
    return value;
  }

  std::uint64_t Integer(const Field& field) {
    std::size_t width = 8 * FixedSize(field.type);
    if (field.map) {
      width = std::min<std::size_t>(width, 32);  // All that an enum holds.
      const auto& entries = provider_.maps[*field.map].entries;
      if (round_.uses_enumerators && !entries.empty()) {
        const std::uint64_t named = entries[(serial_ + index_) % entries.size()].value;
        if (named >> width == 0) return named;
      }
    }
    // The low bits tell neighbours apart even in one byte.
    const std::uint64_t top = std::uint64_t{1} << (width - 1);
    const std::uint64_t bits = random_() << 7 | (serial_ + 20 * index_) % 128;
    return (bits & (top - 1)) | (round_.sets_top_bit ? top : 0);
  }

  Value Text(bool is_utf16, std::optional<std::size_t> length) const {
    Value value;
    value.is_wide = round_.text == TextKind::kUtf16;
    const bool is_ascii = round_.text != TextKind::kUtf8 && !value.is_wide;
    if (length) {  // Exactly that many code units.
      std::size_t units = 0;
      if (!is_ascii && *length >= 2) {
        value.bytes = "é";
        units = is_utf16 ? 1 : 2;
      }
      for (; units < *length; ++units) value.bytes += static_cast<char>('a' + (serial_ + units) % 26);
    } else if (round_.text != TextKind::kEmpty && round_.text != TextKind::kNull) {
      value.bytes = (is_ascii ? "text \"a\\b\", {c} " : "größe 型 🦀 ") + std::to_string(serial_);
    }
    value.is_null = round_.text == TextKind::kNull && value.bytes.empty();
    return value;
  }

  std::string RandomBytes(std::size_t size) {
    std::string bytes(size, 0);
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }

  const manifest::Provider& provider_;
  std::size_t index_;
  Round round_;
  std::mt19937_64 random_;  // The standard fixes its sequence.
  std::uint64_t serial_ = 0;
  std::uint64_t booleans_ = 0;
};

std::string Concatenated(std::span<const Field> fields, const std::vector<Value>& values) {
  std::string bytes;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const Value& element : Elements(fields[i], values[i])) bytes += ElementBytes(fields[i], element);
  }
  return bytes;
}

}  // namespace

std::vector<Firing> Firings(const manifest::Manifest& manifest) {
  std::vector<Firing> firings;
  for (const manifest::Provider& provider : manifest.providers) {
    for (const manifest::Event& event : provider.events) {
      for (std::size_t round = 0; round < kRounds.size(); ++round) {
        firings.push_back(
            {&provider, &event, Sampler(provider, event, round).Fields(provider.FieldsOf(event))});
      }
    }
  }
  return firings;
}

std::string EveryProvider(const manifest::Manifest& manifest) {
  std::string list;
  for (const auto& provider : manifest.providers) list += "," + provider.name + ":0xFFFFFFFFFFFFFFFF:0";
  return list.substr(1);
}

std::string WireBytes(const Firing& firing) { return Concatenated(firing.fields(), firing.values); }

std::string ElementBytes(const Field& field, const Value& value) {
  std::string bytes = value.bytes;
  if (IsUtf16(field.type)) {
    bytes.clear();
    for (const char16_t unit : utf8::utf8to16(value.bytes)) bytes += LittleEndian(unit, 2);
  }
  switch (field.type) {
    case FieldType::kStruct:
      return Concatenated(field.members, value.parts);
    case FieldType::kFloat:
      return LittleEndian(std::bit_cast<std::uint32_t>(static_cast<float>(value.real)), 4);
    case FieldType::kDouble:
      return LittleEndian(std::bit_cast<std::uint64_t>(value.real), 8);
    case FieldType::kUtf8:
    case FieldType::kUtf16:
      return field.length ? bytes : bytes + LittleEndian(0, IsUtf16(field.type) ? 2 : 1);
    case FieldType::kCountedUtf8:
    case FieldType::kCountedUtf16:
    case FieldType::kCountedBinary:
      return LittleEndian(bytes.size(), 2) + bytes;
    case FieldType::kGuid:
    case FieldType::kSystemTime:
    case FieldType::kSid:
    case FieldType::kBinary:
      return bytes;
    default:
      return LittleEndian(value.bits, FixedSize(field.type));
  }
}

std::string GuidText(const Value& value) {
  Guid guid;
  std::memcpy(&guid, value.bytes.data(), sizeof guid);
  return manifest::ToString(guid);
}

std::int64_t SignExtended(FieldType type, std::uint64_t bits) {
  const std::size_t unused = 64 - 8 * FixedSize(type);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

}  // namespace gcevents::roundtrip
