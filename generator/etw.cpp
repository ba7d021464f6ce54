#include "generator/etw.h"

#include <pugixml.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "generator/escape.h"
#include "generator/xml.h"

namespace gcevents::model {
namespace {

using manifest::LocalName;

// With its headers, a chunk fits a buffer of 4 KB, which is the least that a session can have.
constexpr std::size_t kChunkBytes = 3584;

template <class Visit>
void ForEachElement(pugi::xml_node node, const Visit& visit) {
  visit(node);
  for (const pugi::xml_node child : node.children()) {
    if (child.type() == pugi::node_element) ForEachElement(child, visit);
  }
}

void Set(pugi::xml_node node, const char* name, const std::string& value) {
  node.remove_attribute(name);
  node.append_attribute(name) = value.c_str();
}

// Binds at `to` the prefixes that are bound at `from`.
void CopyPrefixes(pugi::xml_node from, pugi::xml_node to) {
  for (pugi::xml_node scope = from; scope; scope = scope.parent()) {
    for (const pugi::xml_attribute attribute : scope.attributes()) {
      const std::string_view name = attribute.name();
      if (name.starts_with("xmlns:") && !to.attribute(attribute.name())) to.append_copy(attribute);
    }
  }
}

// Drops our own attributes, and the space around values. TraceEvent takes an empty value for a name.
void Tidy(pugi::xml_node node) {
  for (pugi::xml_attribute next = node.first_attribute(); next;) {
    pugi::xml_attribute attribute = std::exchange(next, next.next_attribute());
    const std::string_view key = attribute.name();
    if (key.starts_with("xmlns")) continue;
    const std::string_view value = manifest::Trim(attribute.value());
    if (value.empty() || LocalName(key) != key) {
      node.remove_attribute(attribute);
    } else if (value != attribute.value()) {
      attribute = std::string(value).c_str();
    }
  }
}

// Of the ways to say one thing, TraceEvent knows one. Given another it loses fields, or hangs.
void Respell(pugi::xml_node node) {
  const std::string_view name = node.name();
  if (name == "event" || name == "task" || name == "opcode") {
    const auto number = manifest::ParseNumber(node.attribute("value").value());
    if (number) node.attribute("value") = std::to_string(*number).c_str();
  } else if (name == "map" && node.attribute("symbol") && !node.attribute("message")) {
    Set(node, "message", node.attribute("symbol").value());
  } else if (name == "data" && node.attribute("inType")) {
    const std::string type(LocalName(node.attribute("inType").value()));
    const bool is_hex = type.starts_with("HexInt");
    if (is_hex && !node.attribute("outType")) Set(node, "outType", "win:" + type);
    node.attribute("inType") = (is_hex ? "win:U" + type.substr(3) : "win:" + type).c_str();
  }
}

std::set<std::string_view> StringIdsIn(pugi::xml_node provider) {
  std::set<std::string_view> ids;
  ForEachElement(provider, [&](pugi::xml_node node) {
    if (const auto id = manifest::StringIdOf(node.attribute("message").value())) ids.insert(*id);
  });
  return ids;
}

class Extractor {
 public:
  explicit Extractor(std::string_view text) {
    whole_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
    ForEachElement(whole_.document_element(), [&](pugi::xml_node node) {
      const std::string_view name = LocalName(node.name());
      if (name == "provider" || name == "event") {
        elements_[static_cast<std::size_t>(node.offset_debug()) - 1] = node;
      }
      if (name == "string") strings_.emplace(node.attribute("id").value(), node.attribute("value").value());
    });
  }

  std::string ManifestOf(const manifest::Provider& declared) const {
    const pugi::xml_node original = elements_.at(declared.offset);
    pugi::xml_document xml;
    pugi::xml_node root = xml.append_child("instrumentationManifest");
    root.append_attribute("xmlns") = "http://schemas.microsoft.com/win/2004/08/events";
    CopyPrefixes(original.parent(), root);
    pugi::xml_node provider =
        root.append_child("instrumentation").append_child("events").append_child("provider");
    CopyInOrder(declared, provider);
    const std::string_view tag = original.name();
    const std::string_view prefix = tag.substr(0, tag.size() - LocalName(tag).size());
    ForEachElement(provider, [&](pugi::xml_node node) {
      if (!prefix.empty() && std::string_view(node.name()).starts_with(prefix)) {
        node.set_name(std::string(LocalName(node.name())).c_str());
      }
      Tidy(node);
      Respell(node);
    });

    pugi::xml_node resources = root.append_child("localization").append_child("resources");
    resources.append_attribute("culture") = "en-US";
    pugi::xml_node table = resources.append_child("stringTable");
    for (const std::string_view id : StringIdsIn(provider)) {
      const auto found = strings_.find(id);
      if (found == strings_.end()) continue;
      pugi::xml_node entry = table.append_child("string");
      entry.append_attribute("id") = found->first.data();
      entry.append_attribute("value") = found->second;
    }

    struct : pugi::xml_writer {
      void write(const void* data, std::size_t size) override {
        text.append(static_cast<const char*>(data), size);
      }
      std::string text;
    } writer;
    xml.save(writer, "", pugi::format_raw | pugi::format_no_declaration, pugi::encoding_utf8);
    return writer.text;
  }

 private:
  // TraceEvent reads in one pass, so it misses what is declared after its use. And it decodes all versions
  // of an event as the first that it meets, which had better be the one that latest:: fires.
  void CopyInOrder(const manifest::Provider& declared, pugi::xml_node provider) const {
    const pugi::xml_node original = elements_.at(declared.offset);
    for (const pugi::xml_attribute attribute : original.attributes()) provider.append_copy(attribute);
    pugi::xml_node events = provider.append_child("events");
    for (const pugi::xml_node list : original.children()) {
      const std::string_view name = LocalName(list.name());
      if (name == "maps") {
        provider.prepend_copy(list);
      } else if (name == "events") {
        CopyPrefixes(list, events);
      } else {
        provider.insert_copy_before(list, events);
      }
    }
    for (const manifest::Event& event : declared.events) {
      Set(events.prepend_copy(elements_.at(event.offset)), "symbol", event.symbol);
    }
  }

  pugi::xml_document whole_;
  std::map<std::size_t, pugi::xml_node> elements_;   // Providers and events, by offset.
  std::map<std::string_view, const char*> strings_;  // The first of each id, whatever its culture.
};

}  // namespace

std::vector<std::string> EtwManifests(const manifest::Manifest& manifest) {
  const Extractor extractor(manifest.source.text());
  std::vector<std::string> manifests;
  manifests.reserve(manifest.providers.size());
  for (const manifest::Provider& provider : manifest.providers) {
    manifests.push_back(extractor.ManifestOf(provider));
  }
  return manifests;
}

std::vector<std::string> EtwChunks(std::string_view text) {
  std::vector<std::string> chunks;
  for (std::size_t at = 0; at < text.size(); at += kChunkBytes) {
    chunks.push_back(StringLiteral(text.substr(at, kChunkBytes)));
  }
  return chunks;
}

std::uint64_t WprKeywords(const manifest::Manifest& manifest, const manifest::Provider& provider) {
  const auto has_default = [](const manifest::Provider& each) { return each.default_keywords != 0; };
  return std::ranges::any_of(manifest.providers, has_default) ? provider.default_keywords : ~std::uint64_t{0};
}

}  // namespace gcevents::model
