// A manifest's C++ names and types. It points into the manifest, which must outlive it.
#pragma once

#include "generator/manifest.h"

namespace gcevents::model {

struct Field {
  const manifest::Field* declared = nullptr;
  std::string member;    // Its name in facts, or in a generated struct.
  std::string variable;  // Its name as a parameter or a local.
  // As spelled inside the provider's namespace. They differ for arrays.
  std::string element_type;
  std::string type;
  std::vector<Field> members;
};

struct Enum {
  const manifest::Map* declared = nullptr;
  std::string name;
  std::vector<std::string> enumerators;  // Parallel to the map's entries.
};

struct Struct {
  std::string name;
  std::vector<Field> members;
};

// A list of fields, with one encoder for all the events that have it.
struct Layout {
  std::string name;
  std::vector<Field> fields;
};

struct Event {
  const manifest::Event* declared = nullptr;
  std::size_t layout = 0;  // Into Provider::layouts.
};

// All versions of one event.
struct Family {
  std::string name;
  std::vector<std::size_t> events;  // Into Provider::events, newest first.
};

struct Provider {
  const manifest::Provider* declared = nullptr;
  std::string space;                  // Its namespace, inside the manifest's.
  std::vector<std::string> keywords;  // Parallel to the declared ones, as are `enums` and `events`.
  std::vector<Enum> enums;
  std::vector<Struct> structs;
  std::vector<Layout> layouts;
  std::vector<Event> events;
  std::vector<Family> families;
  // What the manifest's own namespace takes from this one: all that no earlier provider has named.
  std::vector<std::string> short_names;
  std::vector<std::string> short_latest_names;
};

struct Model {
  const manifest::Manifest* declared = nullptr;
  std::string space;  // May be nested: "a::b".
  std::vector<Provider> providers;
};

// Throws std::invalid_argument if `space` cannot be a namespace.
Model Build(const manifest::Manifest& manifest, const std::string& space);

// The C++ type of one value of a field that has no map and is no struct.
std::string_view CppType(FieldType type);

}  // namespace gcevents::model
