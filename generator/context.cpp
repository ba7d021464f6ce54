#include "generator/context.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "generator/escape.h"
#include "generator/etw.h"
#include "generator/usdt.h"

namespace gcevents::model {
namespace {

using Json = nlohmann::json;
using Fields = std::span<const Field>;

template <class Range, class Function>
Json Each(const Range& range, Function to_json) {
  Json list = Json::array();
  for (const auto& element : range) list.push_back(to_json(element));
  return list;
}

template <class Function>
Json EachIndex(std::size_t count, Function to_json) {
  Json list = Json::array();
  for (std::size_t i = 0; i < count; ++i) list.push_back(to_json(i));
  return list;
}

template <class Function>
Json EachParameter(Fields fields, Function to_json) {
  Json list = Json::array();
  for (const Field& field : fields) {
    if (!field.declared->is_extent) list.push_back(to_json(field));
  }
  return list;
}

// Words for the parameters, as a list that stands alone ("all") and as one that follows others ("more").
template <class Function>
Json CommaList(Fields fields, Function to_word) {
  std::string more;
  for (const Field& field : fields) {
    if (!field.declared->is_extent) more.append(", ").append(to_word(field));
  }
  return {{"all", more.substr(more.empty() ? 0 : 2)}, {"more", more}};
}

std::string Hex(std::uint64_t value) { return fmt::format("{:#x}", value); }

// As in FieldType's enumerators and Encoder's methods.
std::string_view TypeName(FieldType type) {
  constexpr std::array kNames = {
      "Int8",  "UInt8",  "Int16",   "UInt16",      "Int32",        "UInt32",        "Int64",      "UInt64",
      "Float", "Double", "Boolean", "Pointer",     "Guid",         "FileTime",      "SystemTime", "Sid",
      "Utf8",  "Utf16",  "Binary",  "CountedUtf8", "CountedUtf16", "CountedBinary", "Struct"};
  static_assert(kNames.size() == static_cast<std::size_t>(FieldType::kStruct) + 1);
  return kNames[static_cast<std::size_t>(type)];
}

// A field among its siblings and, in a struct, the struct's.
struct PlacedField {
  const Field& field;
  Fields siblings;
  Fields outer;

  const Field* Holder(Extent extent) const {
    if (extent.source == Extent::kField) return &siblings[extent.value];
    return extent.source == Extent::kOuterField ? &outer[extent.value] : nullptr;
  }
  std::string Argument(Extent extent) const {
    return Holder(extent) != nullptr ? Holder(extent)->variable : fmt::format("{}U", extent.value);
  }
  std::string Shown(Extent extent) const {
    return Holder(extent) != nullptr ? MarkdownText(Holder(extent)->declared->name)
                                     : std::to_string(extent.value);
  }
};

// The size of one value, if it lies in memory as it does in a payload; otherwise 0.
std::size_t PlainSize(const Field& field) {
  const manifest::Field& declared = *field.declared;
  if (declared.type != FieldType::kStruct) {
    const std::size_t size = FixedSize(declared.type);
    const bool is_resized =
        declared.type == FieldType::kBoolean || (declared.map && size != sizeof(std::uint32_t));
    return is_resized ? 0 : size;
  }
  // With each member at a multiple of its size, and the end too, a compiler adds no padding.
  std::size_t total = 0, widest = 1;
  for (const Field& member : field.members) {
    const std::size_t size = member.declared->count || member.declared->is_extent ? 0 : PlainSize(member);
    if (size == 0 || total % size != 0) return 0;
    total += size;
    widest = std::max(widest, size);
  }
  return total % widest == 0 ? total : 0;
}

// The calls on wire::Encoder that describe `fields`. `owner` is what their values are members of.
Json EncoderSteps(Fields fields, Fields outer, const std::string& owner) {
  return Each(fields, [&](const Field& field) {
    const manifest::Field& declared = *field.declared;
    const PlacedField place{field, fields, outer};
    Json step = {{"loop", nullptr}, {"call", nullptr}, {"members", nullptr}};
    std::string value = owner.empty() ? field.variable : owner + "." + field.member;
    if (declared.count && PlainSize(field) != 0) {
      step["call"] = fmt::format("out.PutArray({}, {})", value, place.Argument(declared.count));
      return step;
    }
    if (declared.count) {
      const char* each = owner.empty() ? "item" : "element";
      step["loop"] =
          fmt::format("const auto& {} : out.Each({}, {})", each, value, place.Argument(declared.count));
      value = each;
    }
    const std::string_view number = CppType(declared.type);
    if (declared.is_extent) {
      step["call"] = fmt::format("auto {} = out.PutCount({}{{}})", field.variable, number);
    } else if (declared.type == FieldType::kStruct) {
      step["members"] = EncoderSteps(field.members, fields, value);
    } else if (declared.map && FixedSize(declared.type) != sizeof(std::uint32_t)) {
      step["call"] = fmt::format("out.Put(wire::As<{}>({}))", number, value);
    } else if (FixedSize(declared.type) != 0) {
      step["call"] = fmt::format("out.Put({})", value);
    } else {
      if (declared.length) value += ", " + place.Argument(declared.length);
      step["call"] = fmt::format("out.Put{}({})", TypeName(declared.type), value);
    }
    return step;
  });
}

std::string ExtentInitializer(Extent extent) {
  constexpr std::array kSources = {"kNone", "kFixed", "kField", "kOuterField"};
  return fmt::format("{{Extent::{}, {}}}", kSources[extent.source], extent.value);
}

// Adds the table of gcevents::Field called `name`, after those of its structs.
void AddFieldTable(const Provider& provider, const std::string& name, Fields fields, Json& tables) {
  if (fields.empty()) return;
  Json rows = EachIndex(fields.size(), [&](std::size_t i) {
    const manifest::Field& field = *fields[i].declared;
    std::string row =
        fmt::format(".name = {}, .type = FieldType::k{}", StringLiteral(field.name), TypeName(field.type));
    if (field.is_hex) row += ", .is_hex = true";
    if (field.count) row += ", .count = " + ExtentInitializer(field.count);
    if (field.length) row += ", .length = " + ExtentInitializer(field.length);
    if (field.map) row += fmt::format(", .map = &kMapOf{}", provider.enums[*field.map].name);
    if (!field.members.empty()) {
      const std::string members = fmt::format("kMembers{}Of{}", i, name.substr(1));
      AddFieldTable(provider, members, fields[i].members, tables);
      row += fmt::format(", .first_member = {}, .member_count = {}", members, field.members.size());
    }
    return row;
  });
  tables.push_back({{"name", name}, {"rows", std::move(rows)}});
}

// One row of the reference for each field, and for each member of a struct.
void AddReferenceRows(const Provider& provider, Fields fields, Fields outer, const std::string& prefix,
                      Json& rows) {
  for (const Field& field : fields) {
    const manifest::Field& declared = *field.declared;
    const PlacedField place{field, fields, outer};
    const std::string name = prefix + MarkdownText(declared.name);
    std::string type = declared.in_type;
    if (declared.map) type += fmt::format(" as `{}`", provider.enums[*declared.map].name);
    if (declared.length) type += ", length " + place.Shown(declared.length);
    if (declared.count) type += ", count " + place.Shown(declared.count);
    const std::string parameter =
        declared.is_extent ? "derived" : fmt::format("`{} {}`", field.type, field.member);
    const auto index = static_cast<std::size_t>(&field - fields.data());
    const std::string probe = outer.empty() ? UsdtReference(declared, index, fields.size()) : "";
    rows.push_back({name, type, parameter, probe, MarkdownText(declared.description)});
    AddReferenceRows(provider, field.members, fields, name + ".", rows);
  }
}

// What a fire function gives its writer.
std::string PassedOn(const Field& field) {
  return field.variable + (IsText(field.declared->type) && !field.declared->count ? ".Forwarded()" : "");
}

std::string TableOf(const Layout& layout) { return "kFieldsOf" + layout.name; }

Json LayoutContext(const Provider& provider, const Layout& layout) {
  Json tables = Json::array();
  AddFieldTable(provider, TableOf(layout), layout.fields, tables);
  Json reference = Json::array();
  AddReferenceRows(provider, layout.fields, {}, "", reference);
  const UsdtSite site = UsdtSiteOf(layout.fields);
  return {
      {"writer", "Write" + layout.name},
      {"parameters", CommaList(layout.fields, [](const Field& f) { return f.type + " " + f.variable; })},
      {"arguments", CommaList(layout.fields, PassedOn)},
      {"needs", EachParameter(layout.fields, [](const Field& f) { return Json::array({f.member, f.type}); })},
      {"steps", EncoderSteps(layout.fields, {}, "")},
      {"usdt", {{"arguments", site.arguments}, {"operands", site.operands}}},
      {"tables", std::move(tables)},
      {"reference", std::move(reference)}};
}

Json EventContext(const Provider& provider, const Event& event) {
  const manifest::Event& declared = *event.declared;
  const Layout& layout = provider.layouts[event.layout];
  std::vector<std::string> keywords;
  for (std::size_t i = 0; i < provider.keywords.size(); ++i) {
    const std::uint64_t mask = provider.declared->keywords[i].mask;
    if (mask != 0 && (declared.keywords & mask) == mask) keywords.push_back(provider.keywords[i]);
  }
  return {{"symbol", declared.symbol},
          {"id", declared.id},
          {"version", declared.version},
          {"channel", declared.channel},
          {"level", declared.level},
          {"opcode", declared.opcode},
          {"task", declared.task},
          {"keywords", Hex(declared.keywords)},
          {"channel_keywords", Hex(declared.channel_keywords)},
          {"keyword_names", keywords.empty() ? "" : fmt::format(" (`{}`)", fmt::join(keywords, "`, `"))},
          {"layout", event.layout},
          {"table", layout.fields.empty() ? "{}" : TableOf(layout)},
          {"comment", CommentLines(declared.description)},
          {"description", MarkdownText(declared.description)},
          {"fired_by", MarkdownText(declared.fired_by)}};
}

// What latest:: passes for `field`, given the newest version's field of that name.
std::string FactArgument(const Provider& provider, const Field& field, const Field* newest) {
  std::string fact = "facts." + field.member;
  if (newest == nullptr || newest->type == field.type) return fact;
  const auto map_of = [&](const Field& f) {
    return f.declared->map && !f.declared->count ? &provider.declared->maps[*f.declared->map] : nullptr;
  };
  const manifest::Map* older = map_of(field);
  if (older == nullptr || map_of(*newest) == nullptr || !map_of(*newest)->Extends(*older)) return fact;
  std::string values;
  for (const manifest::MapEntry& entry : older->entries) values += fmt::format(", {}", entry.value);
  return fmt::format("gcevents::AsOlder{}<{}{}>({})", older->is_flags ? "Flags" : "Enum", field.type, values,
                     fact);
}

Json FamilyContext(const Provider& provider, const Family& family) {
  const auto fields_of = [&](std::size_t event) {
    return Fields(provider.layouts[provider.events[event].layout].fields);
  };
  const auto in_newest = [newest = fields_of(family.events[0])](const Field& field) -> const Field* {
    const auto found = std::ranges::find(newest, field.member, &Field::member);
    return found == newest.end() || found->declared->is_extent ? nullptr : &*found;
  };
  std::vector<std::string> states;
  Json versions = Each(family.events, [&](std::size_t event) {
    states.push_back(
        fmt::format("detail::events[detail::kIndexOf{}]", provider.events[event].declared->symbol));
    Json further_facts = Json::array();  // Those that the newest version does without.
    Json arguments = CommaList(fields_of(event), [&](const Field& field) {
      if (in_newest(field) == nullptr) further_facts.push_back(field.member);
      return FactArgument(provider, field, in_newest(field));
    });
    return Json{
        {"event", event}, {"arguments", std::move(arguments)}, {"further_facts", std::move(further_facts)}};
  });
  return {{"name", family.name},
          {"states", fmt::to_string(fmt::join(states, ", "))},
          {"versions", std::move(versions)}};
}

Json EnumContext(const Enum& type) {
  return {{"name", type.name},
          {"literal", StringLiteral(type.declared->name)},
          {"is_flags", type.declared->is_flags},
          {"entries", EachIndex(type.enumerators.size(), [&](std::size_t i) {
             const manifest::MapEntry& entry = type.declared->entries[i];
             return Json{{"name", type.enumerators[i]},
                         {"value", type.declared->is_flags ? Hex(entry.value) : std::to_string(entry.value)},
                         {"literal", StringLiteral(entry.label)},
                         {"label", MarkdownText(entry.label)}};
           })}};
}

Json StructContext(const Struct& type) {
  return {{"name", type.name}, {"members", EachParameter(type.members, [](const Field& field) {
                                  return Json{{"type", field.type},
                                              {"name", field.member},
                                              {"comment", CommentLines(field.declared->description)}};
                                })}};
}

Json ProviderContext(const Provider& provider) {
  const manifest::Provider& declared = *provider.declared;
  const Guid& guid = declared.guid;
  return {
      {"space", provider.space},
      {"tracer_name", declared.tracer_name},
      {"literal", StringLiteral(declared.name)},
      {"title", MarkdownText(declared.name)},
      {"comment", CommentLines(declared.description)},
      {"description", MarkdownText(declared.description)},
      {"guid", manifest::ToString(guid)},
      {"guid_initializer", fmt::format("{{{:#x}, {:#x}, {:#x}, {{{:#x}}}}}", guid.data1, guid.data2,
                                       guid.data3, fmt::join(guid.data4, ", "))},
      {"default_keywords", Hex(declared.default_keywords)},
      {"keywords", EachIndex(provider.keywords.size(),
                             [&](std::size_t i) {
                               const manifest::Keyword& keyword = declared.keywords[i];
                               return Json{{"name", provider.keywords[i]},
                                           {"mask", Hex(keyword.mask)},
                                           {"is_default", (keyword.mask & declared.default_keywords) != 0},
                                           {"description", MarkdownText(keyword.description)}};
                             })},
      {"enums", Each(provider.enums, EnumContext)},
      {"structs", Each(provider.structs, StructContext)},
      {"layouts",
       Each(provider.layouts, [&](const Layout& layout) { return LayoutContext(provider, layout); })},
      {"events", Each(provider.events, [&](const Event& event) { return EventContext(provider, event); })},
      {"families",
       Each(provider.families, [&](const Family& family) { return FamilyContext(provider, family); })},
      {"short_names", provider.short_names},
      {"short_latest_names", provider.short_latest_names}};
}

}  // namespace

std::string TemplateContext(const Model& model) {
  std::string flat_space = model.space;  // For places that allow no colon.
  for (std::size_t at = 0; (at = flat_space.find("::", at)) != std::string::npos;) {
    flat_space.replace(at, 2, "_");
  }
  Json providers = Each(model.providers, ProviderContext);
  const std::vector<std::string> etw_manifests = EtwManifests(*model.declared);
  for (std::size_t i = 0; i < providers.size(); ++i) {
    const Provider& provider = model.providers[i];
    const std::uint64_t wpr_keywords = WprKeywords(*model.declared, *provider.declared);
    providers[i]["etw_manifest"] = EtwChunks(etw_manifests[i]);
    providers[i]["wpr_keywords"] = wpr_keywords != 0 ? Hex(wpr_keywords) : "";
    providers[i]["usdt_symbol"] = UsdtSymbol(model, provider);
  }
  return Json{{"space", model.space}, {"flat_space", flat_space}, {"providers", std::move(providers)}}.dump();
}

}  // namespace gcevents::model
