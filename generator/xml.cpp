#include "generator/xml.h"

#include <fmt/core.h>
#include <utf8/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace gcevents::manifest {
namespace {

constexpr int kMaxDepth = 64;
constexpr std::ptrdiff_t kMaxTags = 2'000'000;
constexpr std::size_t kMaxAttributes = 256;
constexpr std::size_t kMaxValueBytes = 65'536;

constexpr std::string_view kEventsNamespace = "http://schemas.microsoft.com/win/2004/08/events";
constexpr std::string_view kWinNamespace = "http://manifests.microsoft.com/win/2004/08/windows/events";
constexpr std::string_view kXsNamespace = "http://www.w3.org/2001/XMLSchema";
constexpr std::string_view kOurNamespace = "urn:gcevents";

bool IsAmong(std::string_view name, Element::Names names) {
  return std::ranges::find(names, name) != names.end();
}

// Empty if its prefix is not bound at `node`.
std::string_view NamespaceOf(std::string_view qualified_name, pugi::xml_node node) {
  std::string declaration = "xmlns";
  if (const std::size_t colon = qualified_name.find(':'); colon != std::string_view::npos) {
    declaration.append(":").append(qualified_name.substr(0, colon));
  }
  for (pugi::xml_node scope = node; scope; scope = scope.parent()) {
    if (const pugi::xml_attribute binding = scope.attribute(declaration.c_str())) return binding.value();
  }
  return {};
}

// `reference` is what stands between '&' and ';'.
bool IsValidReference(std::string_view reference) {
  if (!reference.starts_with('#')) return IsAmong(reference, {"amp", "lt", "gt", "quot", "apos"});
  const std::string digits(reference.substr(1));
  const std::uint64_t point = ParseNumber(digits.starts_with('x') ? "0" + digits : digits).value_or(0);
  return point >= ' ' ? point <= 0x10FFFF : point == '\t' || point == '\n' || point == '\r';
}

}  // namespace

std::string_view LocalName(std::string_view name) { return name.substr(name.find(':') + 1); }

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\n\r") + 1);
}

std::optional<std::string_view> StringIdOf(std::string_view message) {
  constexpr std::string_view kOpening = "$(string.";
  if (!message.starts_with(kOpening) || !message.ends_with(')')) return std::nullopt;
  return message.substr(kOpening.size(), message.size() - kOpening.size() - 1);
}

std::optional<std::uint64_t> ParseNumber(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const char* end = text.data() + text.size();
  std::uint64_t value = 0;
  const auto result = std::from_chars(text.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

Document::Document(Errors& errors) : errors_(errors), buffer_(errors.source().text()) {
  for (const Diagnostic& fault : errors.source().faults())
    errors.Add(fault.offset, fault.message, fault.rule);
  if (std::ranges::count(buffer_, '<') > kMaxTags) {
    errors.Add(0, fmt::format("the file has over {} tags; split it by provider", kMaxTags), "file-too-large");
  }
  if (Trim(buffer_).empty() && errors.source().faults().empty()) {
    errors.Add(0, "the file is empty; a manifest starts with <instrumentationManifest>", "not-a-manifest");
  }
  errors.ThrowIfAny();

  const pugi::xml_parse_result result =
      xml_.load_buffer_inplace(buffer_.data(), buffer_.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) {
    errors.Add(static_cast<std::size_t>(result.offset),
               fmt::format("malformed XML ({}); check the tags and quotes up to here", result.description()),
               "malformed-xml");
    errors.ThrowIfAny();
  }
  CheckElement(xml_.document_element(), 1);
  if (const pugi::xml_node second = xml_.document_element().next_sibling();
      second.type() == pugi::node_element) {
    errors.Add(OffsetOf(second.name()) - 1, "a second root element; move its content into the first",
               "malformed-xml");
  }
}

// What pugixml lets pass, and the limits.
void Document::CheckElement(pugi::xml_node element, int depth) {
  const auto refuse = [&](std::string message, std::string rule) {
    errors_.Add(OffsetOf(element.name()) - 1, std::move(message), std::move(rule));
    errors_.ThrowIfAny();
  };
  if (depth > kMaxDepth) {
    refuse(fmt::format("elements nest over {} deep; flatten them", kMaxDepth), "nesting-too-deep");
  }
  if (const std::string_view tag = element.name();
      LocalName(tag) != tag && NamespaceOf(tag, element).empty()) {
    errors_.Add(
        OffsetOf(element.name()),
        fmt::format("the prefix of {} is not declared; bind it with xmlns, or remove it", Quoted(tag)),
        "malformed-xml");
  }
  std::size_t count = 0;
  for (const pugi::xml_attribute attribute : element.attributes()) {
    if (++count > kMaxAttributes) {
      refuse(fmt::format("over {} attributes; remove some", kMaxAttributes), "too-many-attributes");
    }
    if (element.attribute(attribute.name()) != attribute) {
      errors_.Add(OffsetOf(attribute.name()), Quoted(attribute.name()) + " is given twice; remove one",
                  "malformed-xml");
    }
    CheckValue(attribute);
  }
  for (const pugi::xml_node child : element.children()) {
    if (child.type() == pugi::node_element) CheckElement(child, depth + 1);
  }
}

void Document::CheckValue(pugi::xml_attribute attribute) {
  const std::string_view text = errors_.source().text();
  const std::size_t start = OffsetOf(attribute.value());
  const std::string_view written = text.substr(start, text.find(text[start - 1], start) - start);
  const std::string_view value = attribute.value();
  if (written.size() > kMaxValueBytes) {
    errors_.Add(start, fmt::format("this value is over {} bytes; shorten it", kMaxValueBytes),
                "value-too-long");
    errors_.ThrowIfAny();
  }
  if (value.empty() && std::string_view(attribute.name()).starts_with("xmlns:")) {
    errors_.Add(start, "a prefix cannot be bound to nothing; name a namespace, or remove this",
                "malformed-xml");
  }
  const auto holds = [&](std::string_view part) { return value.find(part) != std::string_view::npos; };
  if (!utf8::is_valid(value.begin(), value.end()) || holds("\xEF\xBF\xBE") || holds("\xEF\xBF\xBF")) {
    errors_.Add(start, "this value refers to something that is no character; remove it", "malformed-xml");
    errors_.ThrowIfAny();
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (written[i] == '<') {
      errors_.Add(start + i, "'<' in a value; write &lt; or close the quote before it", "malformed-xml");
    } else if (written[i] == '&') {
      const std::string_view rest = written.substr(i + 1, 16);
      if (rest.find(';') != std::string_view::npos && IsValidReference(rest.substr(0, rest.find(';'))))
        continue;
      errors_.Add(start + i, "this '&' starts no valid reference; write &amp;", "malformed-xml");
    }
  }
}

std::string_view Element::name() const { return LocalName(node_.name()); }
std::size_t Element::offset() const { return document_->OffsetOf(node_.name()) - 1; }
const Source& Element::source() const { return document_->errors_.source(); }

bool Element::IsForeign() const {
  const std::string_view space = NamespaceOf(node_.name(), node_);
  const pugi::xml_node root = document_->xml_.document_element();
  // Under <assembly>, the outer elements and the string table are in its namespace.
  return !space.empty() && space != kEventsNamespace && space != NamespaceOf(root.name(), root);
}

std::string Element::Canonical(std::string_view qualified_name) const {
  const std::string_view local = LocalName(qualified_name);
  if (local.size() == qualified_name.size() || qualified_name.starts_with("win:")) {
    return std::string(qualified_name);
  }
  const std::string_view space = NamespaceOf(qualified_name, node_);
  if (space == kWinNamespace) return "win:" + std::string(local);
  if (space == kXsNamespace) return "xs:" + std::string(local);
  return space == kOurNamespace ? "gce:" + std::string(local) : std::string(qualified_name);
}

void Element::Allow(Names attributes, Names children) const {
  Errors& errors = document_->errors_;
  for (const pugi::xml_attribute attribute : node_.attributes()) {
    if (std::string_view(attribute.name()).starts_with("xmlns")) continue;
    const std::string spelled = Canonical(attribute.name());
    // A prefix that is bound to nothing is more likely a slip for ours.
    const bool is_foreign = spelled.find(':') != std::string::npos && !spelled.starts_with("gce:") &&
                            (spelled.starts_with("xml:") || !NamespaceOf(attribute.name(), node_).empty());
    if (is_foreign || IsAmong(spelled, attributes)) continue;
    errors.Add(document_->OffsetOf(attribute.name()),
               fmt::format("<{}> has no attribute {}; {}", name(), Quoted(attribute.name()),
                           Suggest(spelled, attributes, "remove it")),
               "unknown-attribute");
  }
  for (const pugi::xml_node node : node_.children()) {
    // Text between elements means nothing, so a field that lost its '<' would vanish.
    if (node.type() == pugi::node_pcdata && std::strstr(node.value(), "/>") != nullptr) {
      errors.Add(document_->OffsetOf(node.value()) + std::strspn(node.value(), " \t\n"),
                 "this is part of a tag, outside any; add the missing '<', or remove an early '>'",
                 "stray-text");
    }
    const Element child(*document_, node);
    if (node.type() != pugi::node_element || IsAmong(child.name(), children) || child.IsForeign()) continue;
    errors.Add(child.offset(),
               fmt::format("<{}> cannot hold {}; {}", name(), Quoted(child.name()),
                           Suggest(child.name(), children, "move or remove it")),
               "unknown-element");
  }
}

std::vector<Element> Element::Children(Names names) const {
  std::vector<Element> children;
  for (const pugi::xml_node node : node_.children()) {
    const Element child(*document_, node);
    if (IsAmong(child.name(), names) && !child.IsForeign()) children.push_back(child);
  }
  return children;
}

std::vector<Element> Element::Items(std::string_view list, Names names) const {
  std::vector<Element> items;
  for (const Element& holder : Children({list})) {
    holder.Allow({}, names);
    for (const Element& item : holder.Children(names)) items.push_back(item);
  }
  return items;
}

pugi::xml_attribute Element::Attribute(std::string_view name) const {
  const bool is_ours = name.starts_with("gce:");
  for (const pugi::xml_attribute attribute : node_.attributes()) {
    if (is_ours ? Canonical(attribute.name()) == name : attribute.name() == name) return attribute;
  }
  return {};
}

std::optional<std::string_view> Element::Find(std::string_view attribute) const {
  if (const pugi::xml_attribute found = Attribute(attribute)) return Trim(found.value());
  return std::nullopt;
}

std::string_view Element::Require(std::string_view attribute) const {
  const std::string_view value = Find(attribute).value_or("");
  if (value.empty()) {
    Error(attribute, fmt::format("<{}> needs '{}'; give it a value", name(), attribute), "missing-attribute");
  }
  return value;
}

std::optional<std::uint64_t> Element::Number(std::string_view attribute, std::uint64_t max) const {
  const std::string_view text = Require(attribute);
  const std::optional<std::uint64_t> number = ParseNumber(text);
  if (text.empty() || (number && *number <= max)) return number;
  const bool is_hex = text.starts_with("0x") && text.size() > 2;
  const bool is_numeral = number || text.find_first_not_of(is_hex ? "0123456789abcdefABCDEF" : "-0123456789",
                                                           is_hex ? 2 : 0) == std::string_view::npos;
  Error(attribute,
        fmt::format("{} {} is {}; use 0 to {}, in decimal or after 0x", attribute, Quoted(text),
                    is_numeral ? "out of range" : "not a number", max),
        is_numeral ? "out-of-range" : "bad-number");
  return std::nullopt;
}

void Element::Error(std::string_view attribute, std::string message, std::string rule) const {
  const pugi::xml_attribute found = Attribute(attribute);
  document_->errors_.Add(found ? document_->OffsetOf(found.value()) : offset(), std::move(message),
                         std::move(rule));
}

}  // namespace gcevents::manifest
