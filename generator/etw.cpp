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

// With its headers, a chunk fits a buffer of 4 KB, which is the least that a session can have.
constexpr std::size_t kChunkBytes = 3584;

std::string_view LocalName(pugi::xml_node node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

template <class Visit>
void ForEachElement(pugi::xml_node node, const Visit& visit) {
  visit(node);
  for (const pugi::xml_node child : node.children()) {
    if (child.type() == pugi::node_element) ForEachElement(child, visit);
  }
}

class Extractor {
 public:
  explicit Extractor(std::string_view text) {
    whole_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
    ForEachElement(whole_.document_element(), [&](pugi::xml_node node) {
      const std::string_view name = LocalName(node);
      if (name == "provider") providers_[static_cast<std::size_t>(node.offset_debug()) - 1] = node;
      if (name == "string") strings_.emplace(node.attribute("id").value(), node.attribute("value").value());
    });
  }

  std::string ManifestOf(const manifest::Provider& declared) const {
    const pugi::xml_node original = providers_.at(declared.offset);
    pugi::xml_document xml;
    pugi::xml_node root = xml.append_child("instrumentationManifest");
    root.append_attribute("xmlns") = "http://schemas.microsoft.com/win/2004/08/events";
    for (pugi::xml_node scope = original.parent(); scope; scope = scope.parent()) {
      for (const pugi::xml_attribute attribute : scope.attributes()) {
        const std::string_view name = attribute.name();
        if (name.starts_with("xmlns:") && !root.attribute(attribute.name())) root.append_copy(attribute);
      }
    }
    pugi::xml_node provider =
        root.append_child("instrumentation").append_child("events").append_copy(original);
    std::set<std::string_view> string_ids;
    ForEachElement(provider, [&](pugi::xml_node node) { Simplify(node, string_ids); });
    // TraceEvent reads in one pass, so it misses what is declared after its use.
    provider.prepend_move(provider.child("maps"));
    provider.append_move(provider.child("events"));

    pugi::xml_node resources = root.append_child("localization").append_child("resources");
    resources.append_attribute("culture") = "en-US";
    pugi::xml_node table = resources.append_child("stringTable");
    for (const std::string_view id : string_ids) {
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
  // Drops what is not in ETW's schema, and spells the rest as TraceEvent needs it.
  static void Simplify(pugi::xml_node node, std::set<std::string_view>& string_ids) {
    const std::string_view name = node.name();
    for (pugi::xml_attribute next = node.first_attribute(); next;) {
      pugi::xml_attribute attribute = std::exchange(next, next.next_attribute());
      const std::string_view key = attribute.name();
      const std::string_view value = attribute.value();
      constexpr std::string_view kReference = "$(string.";
      if (key.find(':') != std::string_view::npos && !key.starts_with("xmlns:")) {
        node.remove_attribute(attribute);
      } else if (value.starts_with(kReference) && value.ends_with(')')) {
        string_ids.insert(value.substr(kReference.size(), value.size() - kReference.size() - 1));
      } else if (key == "value" && (name == "event" || name == "task" || name == "opcode")) {
        if (const auto number = manifest::ParseNumber(value)) attribute = std::to_string(*number).c_str();
      }
    }
  }

  pugi::xml_document whole_;
  std::map<std::size_t, pugi::xml_node> providers_;  // By offset.
  std::map<std::string_view, const char*> strings_;  // The first of each id, whatever its culture.
};

}  // namespace

std::vector<std::vector<std::string>> EtwManifests(const manifest::Manifest& manifest) {
  const Extractor extractor(manifest.source.text());
  std::vector<std::vector<std::string>> manifests;
  for (const manifest::Provider& provider : manifest.providers) {
    const std::string text = extractor.ManifestOf(provider);
    std::vector<std::string>& chunks = manifests.emplace_back();
    for (std::size_t at = 0; at < text.size(); at += kChunkBytes) {
      chunks.push_back(StringLiteral(std::string_view(text).substr(at, kChunkBytes)));
    }
  }
  return manifests;
}

std::uint64_t WprKeywords(const manifest::Manifest& manifest, const manifest::Provider& provider) {
  const auto has_default = [](const manifest::Provider& each) { return each.default_keywords != 0; };
  return std::ranges::any_of(manifest.providers, has_default) ? provider.default_keywords : ~std::uint64_t{0};
}

}  // namespace gcevents::model
