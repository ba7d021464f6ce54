#include "generator/manifest.h"

#include <algorithm>
#include <set>

#include "generator/identifiers.h"
#include "generator/read_provider.h"

namespace gcevents::manifest {
namespace {

// The first culture's, as Microsoft's message compiler takes it.
StringTable ReadStrings(const Element& root) {
  StringTable strings("string");
  for (const Element& localization : root.Children({"localization"})) {
    const std::vector<Element> cultures = localization.Children({"resources"});
    if (cultures.empty()) continue;
    for (const Element& element : cultures.front().Items("stringTable", {"string"})) {
      element.Allow({"id", "value", "stringType"});
      const std::string id(element.Require("id"));
      const std::string_view value = element.Find("value").value_or("");
      const std::string_view* known = strings.Find(id);
      if (known == nullptr || *known != value) strings.Add(element, "id", id, value);
    }
  }
  return strings;
}

std::vector<Element> FindProviders(const Element& root) {
  const bool is_assembly = root.name() == "assembly";  // Holds much that is none of our business.
  if (!is_assembly && root.name() != "instrumentationManifest") {
    root.Error("",
               fmt::format("the root is {}; an event manifest starts with <instrumentationManifest>",
                           Quoted(root.name())),
               "not-a-manifest");
    return {};
  }
  if (!is_assembly) root.Allow({}, {"instrumentation", "localization", "metadata"});
  std::vector<Element> providers;
  for (const Element& instrumentation : root.Children({"instrumentation"})) {
    instrumentation.Allow({}, {"events", "counters"});
    for (const Element& item : instrumentation.Items("events", {"provider", "messageTable", "cmi"})) {
      if (item.name() == "provider") providers.push_back(item);
    }
  }
  if (providers.empty()) {
    root.Error("", "there is no provider; add <instrumentation><events><provider>", "no-provider");
  }
  return providers;
}

std::string TracerName(std::string_view name) {
  constexpr std::string_view kPrefix = "Microsoft-Windows-";
  if (name.starts_with(kPrefix)) name.remove_prefix(kPrefix.size());
  return ToIdentifier(name);
}

}  // namespace

Manifest Parse(Source source) {
  Manifest manifest{std::move(source), {}};
  Errors errors(manifest.source);
  Document document(errors);
  const StringTable strings = ReadStrings(document.root());
  Declarations<bool> names("provider");
  Declarations<bool> guids("guid");
  NameScope tracer_names;
  for (const Element& element : FindProviders(document.root())) {
    Provider provider = ReadProvider(element, strings);
    provider.tracer_name = tracer_names.Claim(TracerName(provider.name));
    names.Add(element, "name", provider.name, true);
    if (provider.guid != Guid{}) guids.Add(element, "guid", ToString(provider.guid), true);
    manifest.providers.push_back(std::move(provider));
  }
  errors.ThrowIfAny();
  return manifest;
}

bool Map::Extends(const Map& older) const {
  std::set<std::pair<std::uint64_t, std::string_view>> meanings;
  for (const MapEntry& entry : entries) {
    meanings.emplace(entry.value, entry.name());
    meanings.emplace(entry.value, entry.label);
  }
  return is_flags == older.is_flags && std::ranges::all_of(older.entries, [&](const MapEntry& entry) {
           return meanings.contains({entry.value, entry.name()}) ||
                  meanings.contains({entry.value, entry.label});
         });
}

std::string Event::Stem() const {
  const std::size_t digits = symbol.find_last_not_of("0123456789") + 1;
  const std::string_view before = std::string_view(symbol).substr(0, digits);
  const bool has_version = digits < symbol.size() && (before.ends_with("_V") || before.ends_with("_v"));
  return has_version ? symbol.substr(0, digits - 2) : symbol;
}

std::string ToString(const Guid& guid) {
  std::string text = fmt::format("{:08x}-{:04x}-{:04x}-", guid.data1, guid.data2, guid.data3);
  for (std::size_t i = 0; i < guid.data4.size(); ++i) {
    text += fmt::format("{}{:02x}", i == 2 ? "-" : "", guid.data4[i]);
  }
  return text;
}

}  // namespace gcevents::manifest
