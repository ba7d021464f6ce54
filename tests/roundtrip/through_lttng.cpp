#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "tests/roundtrip/babeltrace.h"
#include "tests/roundtrip/readers.h"
#include "tests/roundtrip/samples.h"
#include "tests/support/lttng.h"

namespace gcevents::roundtrip {
namespace {

using manifest::Field;
using Values = std::vector<const Value*>;

CtfValue Scalar(std::string text) { return {"", std::move(text), {}, {}}; }

// Little-endian numbers of `size` bytes each.
void AppendNumbers(const std::string& bytes, std::size_t size, bool is_signed, CtfValue& sequence) {
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], size);
    const auto unused = 64 - 8 * size;
    sequence.parts.push_back(Scalar(is_signed
                                        ? std::to_string(static_cast<std::int64_t>(bits << unused) >> unused)
                                        : std::to_string(bits)));
  }
}

// The fields that docs/lttng.md promises.
class Flattener {
 public:
  explicit Flattener(const manifest::Provider& provider) : provider_(provider) {}

  std::vector<CtfValue> fields;

  // `records` holds the values of `declared` once, or once for each element of an array of structs.
  void Add(std::span<const Field> declared, const std::vector<const std::vector<Value>*>& records,
           const std::string& prefix, bool is_repeated) {
    for (std::size_t i = 0; i < declared.size(); ++i) {
      const Field& field = declared[i];
      Values values;
      for (const std::vector<Value>* record : records) {
        for (const Value& element : Elements(field, (*record)[i])) values.push_back(&element);
      }
      if (field.type != FieldType::kStruct) {
        AddColumn(field, values, prefix + field.name, is_repeated || field.count);
        continue;
      }
      std::vector<const std::vector<Value>*> members;
      for (const Value* value : values) members.push_back(&value->parts);
      Add(field.members, members, prefix + field.name + "_", is_repeated || field.count);
    }
  }

 private:
  void AddColumn(const Field& field, const Values& values, const std::string& name, bool is_repeated) {
    const bool is_text = IsText(field.type) || field.type == FieldType::kGuid;
    const bool is_bytes = !is_text && FixedSize(field.type) == 0;
    CtfValue column{name, "", {}, {}};
    CtfValue lengths{name + "_lengths", "", {}, {}};
    for (const Value* value : values) {
      const std::string bytes = field.type == FieldType::kGuid ? GuidText(*value) : value->bytes;
      lengths.parts.push_back(Scalar(std::to_string(bytes.size())));
      if (is_text) {
        column.text += is_repeated ? bytes + "\n" : bytes;
      } else if (is_bytes || field.type == FieldType::kSystemTime) {
        AppendNumbers(bytes, is_bytes ? 1 : 2, false, column);
      } else if (is_repeated) {  // Floats too, as their bits.
        AppendNumbers(ElementBytes(field, *value), FixedSize(field.type), IsSigned(field.type), column);
      } else if (field.type == FieldType::kFloat || field.type == FieldType::kDouble) {
        column.text = fmt::format("{:g}", value->real);
      } else {
        column.text = IsSigned(field.type) ? std::to_string(SignExtended(field.type, value->bits))
                                           : std::to_string(value->bits);
        if (field.map) AddLabels(provider_.maps[*field.map], value->bits, column);
      }
    }
    if (is_repeated && (is_text || is_bytes)) fields.push_back(std::move(lengths));
    fields.push_back(std::move(column));
  }

  static void AddLabels(const manifest::Map& map, std::uint64_t value, CtfValue& column) {
    for (const manifest::MapEntry& entry : map.entries) {
      if (entry.value == value) column.labels.push_back(entry.label);
    }
  }

  const manifest::Provider& provider_;
};

// In decimal, whichever way babeltrace2 was told to show it. It shows a negative number in hexadecimal
// as its bits, and so `expected` may be the same number with a sign.
bool IsSameNumber(const std::string& expected, const std::string& printed) {
  if (!printed.starts_with("0x")) return false;
  const std::uint64_t bits = std::stoull(printed, nullptr, 16);
  if (!expected.starts_with('-')) return expected == std::to_string(bits);
  const auto unused = std::countl_zero(bits);
  return expected == std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

bool IsSame(const CtfValue& expected, const CtfValue& read) {
  return (expected.text == read.text || IsSameNumber(expected.text, read.text)) &&
         expected.labels == read.labels && std::ranges::equal(expected.parts, read.parts, IsSame);
}

// A name that is no identifier is made one, and one that is taken gains a number.
bool IsSameName(std::string expected, std::string read) {
  for (std::string* name : {&expected, &read})
    std::erase_if(*name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return read.starts_with(expected) &&
         read.find_first_not_of("0123456789", expected.size()) == std::string::npos;
}

std::string Show(const CtfValue& value) {
  std::vector<std::string> parts;
  parts.reserve(value.parts.size());
  for (const CtfValue& part : value.parts) parts.push_back(part.text);
  return fmt::format("{} = '{}' ({}) [{}]", value.name, value.text, fmt::join(value.labels, ","),
                     fmt::join(parts, ", "));
}

// LTTng puts a field of its own before each sequence.
std::vector<CtfValue> WithoutSequenceLengths(std::vector<CtfValue> fields) {
  for (std::size_t i = 1; i < fields.size(); ++i) {
    if (fields[i - 1].name == "_" + fields[i].name + "_length") fields[i - 1].name.clear();
  }
  std::erase_if(fields, [](const CtfValue& field) { return field.name.empty(); });
  return fields;
}

}  // namespace

std::vector<std::string> ThroughLttng(const Subject& subject) {
  const manifest::Manifest manifest = manifest::Parse(manifest::Source::Read(subject.manifest));
  const std::vector<Firing> firings = Firings(manifest);
  const test::LttngDaemon daemon;
  std::vector<std::string> patterns;
  patterns.reserve(manifest.providers.size());
  for (const manifest::Provider& provider : manifest.providers)
    patterns.push_back(provider.tracer_name + ":*");
  const test::LttngSession session(daemon, patterns);
  test::OutputOf({{test::Program(subject.program)}, daemon.environment()});
  const std::vector<CtfEvent> events = ParseBabeltrace(session.Stop().text);
  if (events.size() != firings.size()) {
    return {fmt::format("{} events were fired, and {} read", firings.size(), events.size())};
  }

  std::vector<std::string> faults;
  for (std::size_t i = 0; i < firings.size(); ++i) {
    const Firing& firing = firings[i];
    Flattener expected(*firing.provider);
    expected.Add(firing.fields(), {&firing.values}, "", false);
    const std::vector<CtfValue> read = WithoutSequenceLengths(events[i].fields);
    if (events[i].name != firing.tracer_name() || read.size() != expected.fields.size()) {
      faults.push_back(fmt::format("{} with {} fields was read as {} with {}", firing.tracer_name(),
                                   expected.fields.size(), events[i].name, read.size()));
      continue;
    }
    for (std::size_t j = 0; j < read.size(); ++j) {
      if (IsSameName(expected.fields[j].name, read[j].name) && IsSame(expected.fields[j], read[j])) continue;
      faults.push_back(
          fmt::format("{}: {} was read as {}", events[i].name, Show(expected.fields[j]), Show(read[j])));
    }
  }
  return faults;
}

}  // namespace gcevents::roundtrip
