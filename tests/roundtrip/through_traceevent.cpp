#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "tests/dotnet/judge.h"
#include "tests/roundtrip/readers.h"
#include "tests/roundtrip/samples.h"
#include "tests/support/process.h"

namespace gcevents::roundtrip {
namespace {

using manifest::Field;
using nlohmann::json;

std::vector<unsigned char> Unsigned(const std::string& bytes) { return {bytes.begin(), bytes.end()}; }

// As the judge prints it.
json Expected(const Field& field, const Value& value) {
  switch (field.type) {
    case FieldType::kFloat:
    case FieldType::kDouble:
      return value.real;
    case FieldType::kBoolean:
      return value.bits != 0;
    case FieldType::kFileTime: {
      constexpr std::uint64_t kSecondsFrom1601To1970 = 11'644'473'600;
      const auto seconds = static_cast<std::time_t>(value.bits / 10'000'000 - kSecondsFrom1601To1970);
      return fmt::format("{:%FT%T}Z", fmt::gmtime(seconds));
    }
    case FieldType::kSystemTime: {
      SystemTime t;
      std::memcpy(&t, value.bytes.data(), sizeof t);
      return {{"Year", t.year},
              {"Month", t.month},
              {"DayOfWeek", t.day_of_week},
              {"Day", t.day},
              {"Hour", t.hour},
              {"Minute", t.minute},
              {"Second", t.second},
              {"Milliseconds", t.milliseconds}};
    }
    case FieldType::kGuid:
      return GuidText(value);
    case FieldType::kSid:
    case FieldType::kBinary:
    case FieldType::kCountedBinary:
      return Unsigned(value.bytes);
    default:
      if (IsText(field.type)) return value.bytes;
      return IsSigned(field.type) ? json(SignExtended(field.type, value.bits)) : json(value.bits);
  }
}

// The trace's metadata has to describe a fixed array as a struct with the members "0", "1" and so on.
json Rolled(const json& read) {
  if (!read.is_object() || (!read.empty() && !read.contains("0"))) return read;
  json array = json::array();
  for (std::size_t i = 0; i < read.size(); ++i) array.push_back(read.at(std::to_string(i)));
  return array;
}

// And some strings as arrays: of UTF-16 characters, or else of their bytes.
bool HasSameCodeUnits(const Field& field, const Value& value, const json& read) {
  if (!IsText(field.type) || !read.is_array()) return false;
  if (field.type == FieldType::kUtf16) {
    std::string text;
    for (const json& character : read) text += character.get<std::string>();
    return text == value.bytes;
  }
  return read == Unsigned(ElementBytes(field, value).substr(field.length ? 0 : 2));
}

// The built-in parsers give most integers a signed type, whatever the manifest says.
bool HasSameBits(const Field& field, const Value& value, const json& read) {
  const bool is_number = IsInteger(field.type) || field.type == FieldType::kPointer;
  if (!is_number || !read.is_number_integer()) return false;
  return read.get<std::int64_t>() == SignExtended(field.type, value.bits) ||
         read.get<std::uint64_t>() == value.bits;
}

// The built-in parsers' names for fields, where they are not the manifest's.
const std::multimap<std::string, std::string>& BuiltInNames() {
  static const std::multimap<std::string, std::string> names{
      {"Bytes", "Promoted"},
      {"FreeListAfter", "FreeListSpaceAfter"},
      {"FreeListBefore", "FreeListSpaceBefore"},
      {"FreeObjAfter", "FreeObjSpaceAfter"},
      {"FreeObjBefore", "FreeObjSpaceBefore"},

      {"Name", "TypeName"},
      {"NewAllocation", "Budget"},
      {"ReferencingFieldID", "ReferencingField"},
      {"Value", "Target"},
  };
  return names;
}

// One decoder's reading of one event.
class Reading {
 public:
  explicit Reading(bool is_built_in) : is_built_in_(is_built_in) {}

  FieldNames right;
  std::map<std::string, std::string> wrong;  // With what was expected and read.

  void CompareFields(std::span<const Field> fields, const std::vector<Value>& values, const json& read,
                     const std::string& path) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      const json* found = Find(read, field.name);
      if (found == nullptr || found->is_null()) continue;
      const std::string name = path + field.name;
      const json elements = Rolled(*found);
      if (!field.count) {
        CompareOne(field, values[i], *found, name);
      } else if (!elements.is_array() || elements.size() != values[i].parts.size()) {
        wrong[name] = fmt::format("{} elements were read as {}", values[i].parts.size(), found->dump());
        continue;
      } else {
        for (std::size_t j = 0; j < elements.size(); ++j)
          CompareOne(field, values[i].parts[j], elements[j], name);
      }
      // A decoder may fold a count into its array, whose size then shows it.
      for (const Extent extent : {field.count, field.length}) {
        if (extent.source == Extent::kField) right.insert(path + fields[extent.value].name);
      }
    }
  }

 private:
  const json* Find(const json& fields, const std::string& name) const {
    if (fields.contains(name)) return &fields[name];
    if (!is_built_in_) return nullptr;
    for (auto [alias, end] = BuiltInNames().equal_range(name); alias != end; ++alias) {
      if (fields.contains(alias->second)) return &fields[alias->second];
    }
    return nullptr;
  }

  void CompareOne(const Field& field, const Value& value, const json& read, const std::string& name) {
    if (field.type == FieldType::kStruct) {
      const bool is_bare = !read.is_object() && field.members.size() == 1;  // Such as a list of times.
      CompareFields(field.members, value.parts, is_bare ? json{{field.members[0].name, read}} : read,
                    name + ".");
      return;
    }
    const json expected = Expected(field, value);
    if (Rolled(read).dump() == expected.dump() || HasSameCodeUnits(field, value, Rolled(read)) ||
        (is_built_in_ && HasSameBits(field, value, read))) {
      right.insert(name);
    } else {
      wrong[name] = fmt::format("{} was read as {}", expected.dump(), read.dump());
    }
  }

  bool is_built_in_;
};

void AddNames(std::span<const Field> fields, const std::string& path, FieldNames& names) {
  for (const Field& field : fields) {
    if (field.members.empty()) names.insert(path + field.name);
    AddNames(field.members, path + field.name + ".", names);
  }
}

bool IsNewest(const Firing& firing) {
  return firing.event == &firing.provider->events.back() || firing.event[1].id != firing.event->id;
}

json Record(const Subject& subject, const manifest::Manifest& manifest) {
  const test::TempDir folder;
  const std::string trace = folder / "all.nettrace";
  test::OutputOf({{test::Program(subject.program)},
                  {{"GCEVENTS_TRACE", trace}, {"GCEVENTS_PROVIDERS", EveryProvider(manifest)}}});
  return test::Judge({"readings", trace, subject.manifest});
}

}  // namespace

Subject RealSubject(const std::filesystem::path& manifest) {
  std::string program = "fire_real_" + manifest.stem().string();
  std::ranges::replace_if(program, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return {manifest, program};
}

TraceEventReport ThroughTraceEvent(const Subject& subject) {
  const manifest::Manifest manifest = manifest::Parse(manifest::Source::Read(subject.manifest));
  const std::vector<Firing> firings = Firings(manifest);
  const json events = Record(subject, manifest);
  TraceEventReport report;
  if (events.size() != firings.size()) {
    report.faults.push_back(fmt::format("{} events were fired, and {} read", firings.size(), events.size()));
    return report;
  }

  FieldNames all, decoded, built_in, misread;
  for (std::size_t i = 0; i < firings.size(); ++i) {
    const Firing& firing = firings[i];
    const json& event = events[i];
    const std::string path = firing.tracer_name() + " ";
    AddNames(firing.fields(), path, all);
    const json header{{"provider", firing.provider->name},
                      {"id", firing.event->id},
                      {"version", firing.event->version},
                      {"level", firing.event->level},
                      {"keywords", firing.event->keywords},
                      {"payload", fmt::format("{:02x}", fmt::join(Unsigned(WireBytes(firing)), ""))}};
    for (const auto& [key, value] : header.items()) {
      if (event.at(key) == value) continue;
      report.faults.push_back(fmt::format("{}has {} {}, not {}", path, key, event[key].dump(), value.dump()));
    }

    for (const std::string decoder : {"built-in", "metadata", "manifest"}) {
      if (decoder == "metadata" && !IsNewest(firing)) continue;  // It keeps one description for each id.
      const json fields = event.value(decoder, json());
      const bool is_built_in = decoder == "built-in";
      Reading reading(is_built_in);
      if (fields.is_object()) reading.CompareFields(firing.fields(), firing.values, fields, path);
      if (fields.is_string() && !is_built_in) reading.wrong[path] = fields;
      (is_built_in ? built_in : decoded).merge(reading.right);
      for (const auto& [name, fault] : reading.wrong) {
        if (is_built_in) {
          misread.insert(name);
        } else {
          report.faults.push_back(fmt::format("{}, from the {}: {}", name, decoder, fault));
        }
      }
    }
  }
  for (const std::string& name : all) {
    if (built_in.contains(name) && !misread.contains(name)) continue;
    report.not_built_in.insert(name);
    if (!decoded.contains(name)) report.bytes_only.insert(name);
  }
  return report;
}

}  // namespace gcevents::roundtrip
