// A manifest once it is known to be valid: every reference resolved, and nothing of XML left.
// Each `offset` is where the element starts in Source::text.
#pragma once

#include <gcevents/schema.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "generator/source.h"

namespace gcevents::manifest {

struct Keyword {
  std::string name;
  std::uint64_t mask = 0;
  std::string description;
  std::size_t offset = 0;
};

struct MapEntry {
  std::uint64_t value = 0;
  std::string label;   // Its message: what tools show.
  std::string symbol;  // Empty unless the manifest gives one.
  std::size_t offset = 0;

  // What it is known by: its symbol if it has one, since then its message is only a description.
  const std::string& name() const { return symbol.empty() ? label : symbol; }
};

struct Map {
  std::string name;
  bool is_flags = false;
  std::vector<MapEntry> entries;
  std::size_t offset = 0;

  // Whether each value of `older` means the same here.
  bool Extends(const Map& older) const;
};

struct Field {
  std::string name;
  std::string in_type;  // "win:UInt32", or "struct".
  FieldType type{};
  bool is_hex = false;
  Extent count;
  Extent length;
  bool is_extent = false;          // A later field's count or length, and so no parameter.
  std::optional<std::size_t> map;  // Into Provider::maps.
  std::vector<Field> members;
  std::string description;
  std::size_t offset = 0;
};

struct Template {
  std::string id;
  std::vector<Field> fields;
  std::size_t offset = 0;
};

struct Event {
  std::string symbol;  // An identifier, unique in its provider. Derived if the manifest gives none.
  std::uint16_t id = 0;
  std::uint8_t version = 0;
  std::uint8_t channel = 0;
  std::uint8_t level = 0;
  std::uint8_t opcode = 0;
  std::uint16_t task = 0;
  std::uint64_t keywords = 0;
  std::uint64_t channel_keywords = 0;
  std::string channel_name;
  std::string task_name;
  std::string opcode_name;
  std::optional<std::size_t> layout;  // Into Provider::templates.
  std::string description;            // gce:description, or else its message.
  std::string fired_by;               // gce:firedBy: free text for the event reference.
  bool is_relayout = false;           // gce:relayout: it is meant to do more than append to the last version.
  std::size_t offset = 0;

  // The symbol without its "_V2".
  std::string Stem() const;
};

struct Provider {
  std::string name;
  std::string tracer_name;  // As LTTng and USDT spell it. Unique in the manifest.
  Guid guid{};
  std::uint64_t default_keywords = ~std::uint64_t{0};  // gce:defaultKeywords
  std::string description;
  std::vector<Keyword> keywords;  // Its own, then the built-in ones that its events use.
  std::vector<Map> maps;
  std::vector<Template> templates;
  std::vector<Event> events;  // By id, then version.
  std::size_t offset = 0;

  std::span<const Field> FieldsOf(const Event& event) const {
    return event.layout ? std::span(templates[*event.layout].fields) : std::span<const Field>();
  }
};

struct Manifest {
  Source source;
  std::vector<Provider> providers;
};

// The manifest is at fault. what() is every diagnostic, formatted and in file order.
class InvalidManifest : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws InvalidManifest.
Manifest Parse(Source source);

// "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", in lower case.
std::string ToString(const Guid& guid);

}  // namespace gcevents::manifest
