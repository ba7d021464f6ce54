// Writes a program that makes each of a manifest's Firings(), in order, and fails if any was dropped.
#include <fmt/format.h>
#include <fmt/os.h>
#include <utf8/cpp17.h>

#include <algorithm>
#include <cstring>

#include "generator/escape.h"
#include "generator/model.h"
#include "tests/roundtrip/samples.h"

namespace gcevents::roundtrip {
namespace {

constexpr const char* kOpening = R"(// Generated for the round-trip tests.
#include <{}/events.h>

#include <array>
#include <bit>

namespace sample {{
[[maybe_unused]] static gcevents::Bytes Bytes(const char* data, std::size_t size) {{
  return std::as_bytes(std::span(data, size));
}}
}}  // namespace sample
)";

std::string ByteList(const std::string& bytes) {
  return fmt::format("{}", fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ", "));
}

std::string TextLiteral(const Value& value) {
  if (value.is_null) return "nullptr";
  if (!value.is_wide) return model::StringLiteral(value.bytes);
  std::string literal = "u\"";
  for (const char32_t point : utf8::utf8to32(value.bytes))
    literal += fmt::format("\\U{:08x}", std::uint32_t{point});
  return literal + '"';
}

class ArgumentWriter {
 public:
  explicit ArgumentWriter(const model::Provider& provider) : provider_(provider) {}

  // A count or length is no argument, and no member.
  std::string List(const std::vector<model::Field>& fields, const std::vector<Value>& values,
                   bool designated) const {
    std::vector<std::string> items;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].declared->is_extent) continue;
      items.push_back((designated ? "." + fields[i].member + " = " : "") + Whole(fields[i], values[i]));
    }
    return fmt::format("{}", fmt::join(items, ", "));
  }

 private:
  std::string Whole(const model::Field& field, const Value& value) const {
    if (!field.declared->count) return One(field, value);
    if (value.parts.empty()) return "{}";
    std::vector<std::string> elements;
    elements.reserve(value.parts.size());
    for (const Value& element : value.parts) elements.push_back(One(field, element));
    return fmt::format("std::array<{}, {}>{{{{{}}}}}", field.element_type, elements.size(),
                       fmt::join(elements, ", "));
  }

  std::string One(const model::Field& field, const Value& value) const {
    const std::string& type = field.element_type;
    switch (field.declared->type) {
      case FieldType::kStruct:
        return type + "{" + List(field.members, value.parts, true) + "}";
      case FieldType::kFloat:
      case FieldType::kDouble:
        return fmt::format("{}({})", type, value.real);
      case FieldType::kPointer:
        return fmt::format("reinterpret_cast<const void*>({:#x}ULL)", value.bits);
      case FieldType::kGuid:
      case FieldType::kSystemTime:
        return fmt::format("std::bit_cast<{}>(std::array<unsigned char, 16>{{{}}})", type,
                           ByteList(value.bytes));
      case FieldType::kSid:
      case FieldType::kBinary:
      case FieldType::kCountedBinary: {
        std::string literal;
        for (const char byte : value.bytes)
          literal += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
        return fmt::format("::sample::Bytes(\"{}\", {})", literal, value.bytes.size());
      }
      default:
        return IsText(field.declared->type) ? TextLiteral(value) : Integer(field, value.bits);
    }
  }

  std::string Integer(const model::Field& field, std::uint64_t bits) const {
    if (field.declared->map) {
      const model::Enum& type = provider_.enums[*field.declared->map];
      for (std::size_t i = 0; i < type.enumerators.size(); ++i) {
        if (type.declared->entries[i].value == bits) return field.element_type + "::" + type.enumerators[i];
      }
    }
    return fmt::format("static_cast<{}>({:#x}ULL)", field.element_type, bits);
  }

  const model::Provider& provider_;
};

void Write(const char* manifest_path, const std::string& space, const char* output) {
  const manifest::Manifest manifest = manifest::Parse(manifest::Source::Read(manifest_path));
  const model::Model model = model::Build(manifest, space);
  const std::vector<Firing> firings = Firings(manifest);

  auto file = fmt::output_file(output);
  file.print(fmt::runtime(kOpening), space);
  std::string calls;
  auto firing = firings.begin();
  for (const model::Provider& provider : model.providers) {
    // Inside the provider's namespace, where the model's spellings hold.
    file.print("\nnamespace {}::{} {{\n", space, provider.space);
    for (const model::Event& event : provider.events) {
      const std::string& symbol = event.declared->symbol;
      file.print("static void RoundTrip{}() {{\n", symbol);
      for (; firing != firings.end() && firing->event == event.declared; ++firing) {
        file.print(
            "  Fire{}({});\n", symbol,
            ArgumentWriter(provider).List(provider.layouts[event.layout].fields, firing->values, false));
      }
      file.print("}}\n");
      calls += fmt::format("  {}::{}::RoundTrip{}();\n", space, provider.space, symbol);
    }
    file.print("}}\n");
  }
  file.print("\nint main() {{\n{}  return gcevents::DroppedEvents() == 0 ? 0 : 1;\n}}\n", calls);
}

}  // namespace
}  // namespace gcevents::roundtrip

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: write_firing_program MANIFEST NAMESPACE OUTPUT");
    gcevents::roundtrip::Write(argv[1], argv[2], argv[3]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
