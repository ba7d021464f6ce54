#include "tools/analysis/payload.h"

#include <fmt/chrono.h>
#include <gcevents/walk.h>

#include "generator/manifest.h"
#include "tools/trace/cursor.h"
#include "tools/trace/text.h"

namespace gcevents::analysis {
namespace {

std::string FileTimeToString(std::uint64_t ticks) {
  constexpr std::uint64_t kTicksPerSecond = 10'000'000;
  constexpr std::time_t kSecondsFrom1601To1970 = 11'644'473'600;
  const std::time_t seconds = static_cast<std::time_t>(ticks / kTicksPerSecond) - kSecondsFrom1601To1970;
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:07}Z", fmt::gmtime(seconds), ticks % kTicksPerSecond);
}

std::string SidToString(trace::Cursor sid) {
  const auto revision = sid.Read<std::uint8_t>();
  sid.Take(1);  // The number of parts.
  std::uint64_t authority = 0;
  for (const std::byte byte : sid.Take(6)) authority = authority << 8 | std::to_integer<std::uint64_t>(byte);
  std::string text = fmt::format("S-{}-{}", revision, authority);
  while (!sid.empty()) text += fmt::format("-{}", sid.Read<std::uint32_t>());
  return text;
}

// A value that is neither a number nor text.
std::string Spell(FieldType type, Bytes value) {
  switch (type) {
    case FieldType::kGuid:
      return manifest::ToString(trace::Cursor(value).Read<Guid>());
    case FieldType::kFileTime:
      return FileTimeToString(ReadUnsigned(value));
    case FieldType::kSystemTime:
      return ToString(trace::Cursor(value).Read<SystemTime>());
    case FieldType::kSid:
      return SidToString(trace::Cursor(value));
    default:
      return ToHex(value);
  }
}

// Text is JSON made easier on the eye: bare words, `=` and spaces, and hexadecimal where that suits.
class TextStyle {
 public:
  explicit TextStyle(std::string& out) : out_(out) {}

  void Key(std::string_view key) {
    Word(key);
    out_ += '=';
    needs_space_ = false;
  }
  void Begin(char bracket) {
    Raw() += bracket;
    needs_space_ = false;
  }
  void End(char bracket) {
    out_ += bracket;
    needs_space_ = true;
  }
  void Word(std::string_view word) { trace::AppendEscaped(Raw(), word); }
  void String(std::string_view text) { JsonWriter(Raw()).String(text); }
  void Hex(std::uint64_t number) { Raw() += fmt::format("{:#x}", number); }
  void Number(std::floating_point auto number) { Raw() += fmt::to_string(number); }
  std::string& Raw() {
    if (needs_space_) out_ += ' ';
    needs_space_ = true;
    return out_;
  }

 private:
  std::string& out_;
  bool needs_space_ = true;
};

class JsonStyle {
 public:
  explicit JsonStyle(JsonWriter& json) : json_(json) {}

  void Key(std::string_view key) { json_.Key(key); }
  void Begin(char bracket) { bracket == '[' ? json_.BeginArray() : json_.BeginObject(); }
  void End(char bracket) { bracket == ']' ? json_.EndArray() : json_.EndObject(); }
  void Word(std::string_view word) { json_.String(word); }
  void String(std::string_view text) { json_.String(text); }
  void Hex(std::uint64_t number) { json_.Integer(number); }
  void Number(std::floating_point auto number) { json_.Number(number); }
  std::string& Raw() { return json_.Raw(); }

 private:
  JsonWriter& json_;
};

template <class Style>
class Printer {
 public:
  Printer(Style style, EnumNames& names) : style_(style), names_(names) {}

  std::optional<std::size_t> Print(const trace::Event& event, std::size_t pointer_size) {
    const auto decoded = Walk(event.type->info.fields, event.payload, *this, pointer_size);
    while (!closers_.empty()) Close();
    return decoded;
  }

  void BeginArray(const Field& field, std::size_t /*count*/) { Open(field, '[', ']'); }
  void EndArray(const Field& /*field*/) { Close(); }
  void BeginStruct(const Field& field) { Open(field, '{', '}'); }
  void EndStruct(const Field& /*field*/) { Close(); }

  void Value(const Field& field, Bytes value) {
    Key(field);
    if (IsInteger(field.type)) return Integer(field, value);
    if (IsText(field.type)) return style_.String(trace::TextOf(field, value));
    switch (field.type) {
      case FieldType::kPointer:
        return style_.Hex(ReadUnsigned(value));
      case FieldType::kFloat:
        return style_.Number(trace::Cursor(value).Read<float>());
      case FieldType::kDouble:
        return style_.Number(trace::Cursor(value).Read<double>());
      case FieldType::kBoolean:
        style_.Raw() += ReadUnsigned(value) != 0 ? "true" : "false";
        return;
      default:
        return style_.Word(Spell(field.type, value));
    }
  }

 private:
  void Integer(const Field& field, Bytes value) {
    const std::uint64_t number = ReadUnsigned(value);
    if (field.map != nullptr) {
      if (const auto name = names_.Find(*field.map, number)) return style_.Word(*name);
    }
    if (IsSigned(field.type)) return AppendInteger(style_.Raw(), ReadSigned(value));
    field.is_hex ? style_.Hex(number) : AppendInteger(style_.Raw(), number);
  }

  void Key(const Field& field) {
    if (!closers_.ends_with(']')) style_.Key(field.name);
  }

  void Open(const Field& field, char opener, char closer) {
    Key(field);
    style_.Begin(opener);
    closers_ += closer;
  }

  void Close() {
    style_.End(closers_.back());
    closers_.pop_back();
  }

  Style style_;
  EnumNames& names_;
  std::string closers_;  // Of the open arrays and structs.
};

}  // namespace

Bytes PayloadPrinter::Text(const trace::Event& event, std::string& out) {
  return Undecoded(event, Printer(TextStyle(out), names_).Print(event, pointer_size_));
}

Bytes PayloadPrinter::Json(const trace::Event& event, JsonWriter& json) {
  return Undecoded(event, Printer(JsonStyle(json), names_).Print(event, pointer_size_));
}

Bytes PayloadPrinter::Undecoded(const trace::Event& event, std::optional<std::size_t> decoded) {
  using Origin = trace::EventType::Origin;
  const trace::EventType& type = *event.type;
  // The reader has its own notes on newer versions and unknown events.
  const bool should_fit = type.origin == Origin::kManifest || type.origin == Origin::kTrace;
  if (!decoded) {
    too_short_.insert(trace::Escaped(type.info.symbol));
  } else if (*decoded < event.payload.size() && should_fit) {
    too_long_.insert(trace::Escaped(type.info.symbol));
  }
  return event.payload.subspan(decoded.value_or(0));
}

std::vector<std::string> PayloadPrinter::Notes() const {
  std::vector<std::string> notes;
  if (!too_short_.empty()) {
    notes.push_back(fmt::format("some events end before their fields do: {}", fmt::join(too_short_, ", ")));
  }
  if (!too_long_.empty()) {
    notes.push_back(
        fmt::format("some events go on after their known fields: {}", fmt::join(too_long_, ", ")));
  }
  return notes;
}

std::string ToHex(Bytes bytes) {
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const std::byte byte : bytes) {
    for (const std::byte digit : {byte >> 4, byte & std::byte{15}}) {
      hex += "0123456789abcdef"[std::to_integer<int>(digit)];
    }
  }
  return hex;
}

std::string ToString(const SystemTime& time) {
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", time.year, time.month, time.day, time.hour,
                     time.minute, time.second, time.milliseconds);
}

}  // namespace gcevents::analysis
