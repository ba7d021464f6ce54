#include "generator/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "generator/identifiers.h"

namespace gcevents::model {
namespace {

using manifest::NameScope;
using manifest::ToCppName;

// Names that generated code uses in every namespace.
NameScope NamespaceScope() {
  return {"std",   "gcevents", "wire",  "detail", "latest", "keywords", "provider", "kProviderName",
          "Facts", "facts",    "event", "events", "to",     "Extent",   "FieldType"};
}

class ProviderBuilder {
 public:
  ProviderBuilder(const manifest::Provider& declared, const std::string& outer_space, std::string space)
      : declared_(declared), qualifier_(fmt::format("::{}::{}::", outer_space, space)) {
    provider_.declared = &declared;
    provider_.space = std::move(space);
  }

  Provider Build() && {
    for (const manifest::Template& layout : declared_.templates) NoteFieldNames(layout.fields);
    for (const manifest::Event& event : declared_.events) {
      names_.TryClaim("Fire" + event.symbol);
      names_.TryClaim("IsEnabled" + event.symbol);
    }
    NameScope keywords;
    for (const manifest::Keyword& keyword : declared_.keywords) {
      provider_.keywords.push_back(keywords.Claim(ToCppName(keyword.name)));
    }
    for (const manifest::Map& map : declared_.maps) AddEnum(map);
    for (const manifest::Event& event : declared_.events) AddEvent(event);
    for (Family& family : provider_.families) std::ranges::reverse(family.events);
    return std::move(provider_);
  }

 private:
  void NoteFieldNames(const std::vector<manifest::Field>& fields) {
    for (const manifest::Field& field : fields) {
      field_names_.insert(ToCppName(field.name));
      NoteFieldNames(field.members);
    }
  }

  // In full where a field, or one of the functions and tables beside its uses, could hide the type.
  std::string Spell(const std::string& type) const {
    const bool may_be_hidden = field_names_.contains(type) || type.starts_with("Write") ||
                               type.starts_with("Fire") || type.starts_with("IsEnabled") ||
                               type.starts_with('k') ||
                               std::isdigit(type.back()) != 0;  // As a renamed parameter does.
    return may_be_hidden ? qualifier_ + type : type;
  }

  void AddEnum(const manifest::Map& map) {
    std::string name = ToCppName(map.name);
    if (map.is_flags && (name == "a" || name == "b")) name += '_';  // The operands of its operators.
    Enum result{&map, names_.Claim(name), {}};
    NameScope enumerators;
    for (const manifest::MapEntry& entry : map.entries) {
      result.enumerators.push_back(enumerators.Claim(ToCppName(entry.name())));
    }
    provider_.enums.push_back(std::move(result));
  }

  void AddEvent(const manifest::Event& event) {
    // Named after its oldest version, so that adding one cannot rename it.
    if (provider_.events.empty() || provider_.events.back().declared->id != event.id) {
      const std::string stem = event.Stem();
      const bool stem_is_free = !OtherEventHasSymbol(stem, event.id) && family_names_.TryClaim(stem);
      provider_.families.push_back({stem_is_free ? stem : family_names_.Claim(event.symbol), {}});
    }
    provider_.families.back().events.push_back(provider_.events.size());
    const auto [layout, is_new] = layouts_.emplace(event.layout, provider_.layouts.size());
    if (is_new) {
      const std::string id = event.layout ? declared_.templates[*event.layout].id : "Nothing";
      NameScope variables{"event", "events", "to", "out", "item", "element"};
      provider_.layouts.push_back({layout_names_.Claim(manifest::ToWord(id)),
                                   BuildFields(declared_.FieldsOf(event), event, variables)});
    }
    provider_.events.push_back({&event, layout->second});
  }

  bool OtherEventHasSymbol(const std::string& symbol, std::uint16_t id) {
    if (ids_by_symbol_.empty()) {
      for (const manifest::Event& event : declared_.events) ids_by_symbol_.emplace(event.symbol, event.id);
    }
    const auto found = ids_by_symbol_.find(symbol);
    return found != ids_by_symbol_.end() && found->second != id;
  }

  std::vector<Field> BuildFields(std::span<const manifest::Field> declared, const manifest::Event& event,
                                 NameScope& variables) {
    std::vector<Field> fields;
    NameScope members;
    for (const manifest::Field& source : declared) {
      Field& field = fields.emplace_back();
      field.declared = &source;
      field.member = members.Claim(ToCppName(source.name));
      const bool may_hide_a_function = field.member.starts_with("IsEnabled");
      field.variable = variables.Claim(may_hide_a_function ? "is" + field.member.substr(2) : field.member);
      if (source.type == FieldType::kStruct) {
        field.members = BuildFields(source.members, event, variables);
        field.element_type = Spell(StructFor(field, event));
      } else if (source.map && !source.is_extent) {
        field.element_type = Spell(provider_.enums[*source.map].name);
      } else {
        field.element_type = CppType(source.type);
      }
      field.type = field.element_type;
      if (source.count) {
        const bool is_pointer = source.type == FieldType::kPointer;
        field.type =
            is_pointer ? "std::span<const void* const>" : fmt::format("std::span<const {}>", field.type);
      }
    }
    return fields;
  }

  // Versions of an event share a struct while its members stay the same, so that facts keep their type.
  std::string StructFor(const Field& field, const manifest::Event& event) {
    const std::string name = provider_.families.back().name + field.member;
    std::string signature = name;
    for (const Field& member : field.members) {
      if (!member.declared->is_extent) signature += fmt::format(";{} {}", member.type, member.member);
    }
    std::string& known = structs_[signature];
    if (known.empty()) {
      known = ToCppName(name);
      if (!names_.TryClaim(known)) known = names_.Claim(ToCppName(event.symbol + field.member));
      provider_.structs.push_back({known, field.members});
    }
    return known;
  }

  const manifest::Provider& declared_;
  std::string qualifier_;
  Provider provider_;
  NameScope names_ = NamespaceScope();
  NameScope family_names_;
  NameScope layout_names_;
  std::set<std::string> field_names_;
  std::map<std::string, std::uint16_t> ids_by_symbol_;
  std::map<std::optional<std::size_t>, std::size_t> layouts_;  // By template.
  std::map<std::string, std::string> structs_;                 // By signature.
};

void CheckNamespace(const std::string& space) {
  for (std::size_t start = 0; start <= space.size();) {
    const std::size_t end = std::min(space.find("::", start), space.size());
    const std::string part = space.substr(start, end - start);
    if (part != ToCppName(part) || part == "std" || part == "gcevents") {
      throw std::invalid_argument(
          fmt::format("'{}' cannot be the namespace; use one such as my_events", space));
    }
    start = end + 2;
  }
}

void ClaimShortNames(Provider& provider, NameScope& names, NameScope& latest_names) {
  const auto offer = [](const std::string& name, NameScope& scope, std::vector<std::string>& taken) {
    if (scope.TryClaim(name)) taken.push_back(name);
  };
  for (const Enum& type : provider.enums) offer(type.name, names, provider.short_names);
  for (const Struct& type : provider.structs) offer(type.name, names, provider.short_names);
  for (const char* prefix : {"IsEnabled", "Fire"}) {
    for (const Event& event : provider.events)
      offer(prefix + event.declared->symbol, names, provider.short_names);
    for (const Family& family : provider.families) {
      offer(prefix + family.name, latest_names, provider.short_latest_names);
    }
  }
}

}  // namespace

Model Build(const manifest::Manifest& manifest, const std::string& space) {
  CheckNamespace(space);
  Model model{&manifest, space, {}};
  NameScope names = NamespaceScope();
  for (const manifest::Provider& provider : manifest.providers) {
    model.providers.push_back(
        ProviderBuilder(provider, space, names.Claim(ToCppName(provider.tracer_name))).Build());
  }
  NameScope latest_names;
  for (Provider& provider : model.providers) ClaimShortNames(provider, names, latest_names);
  return model;
}

std::string_view CppType(FieldType type) {
  switch (type) {
    case FieldType::kInt8:
      return "std::int8_t";
    case FieldType::kUInt8:
      return "std::uint8_t";
    case FieldType::kInt16:
      return "std::int16_t";
    case FieldType::kUInt16:
      return "std::uint16_t";
    case FieldType::kInt32:
      return "std::int32_t";
    case FieldType::kUInt32:
      return "std::uint32_t";
    case FieldType::kInt64:
      return "std::int64_t";
    case FieldType::kUInt64:
    case FieldType::kFileTime:
      return "std::uint64_t";
    case FieldType::kFloat:
      return "float";
    case FieldType::kDouble:
      return "double";
    case FieldType::kBoolean:
      return "bool";
    case FieldType::kPointer:
      return "const void*";
    case FieldType::kGuid:
      return "gcevents::Guid";
    case FieldType::kSystemTime:
      return "gcevents::SystemTime";
    default:
      return IsText(type) ? "gcevents::Text" : "gcevents::Bytes";
  }
}

}  // namespace gcevents::model
