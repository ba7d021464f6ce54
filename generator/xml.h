// A manifest as XML: elements that know their place in the source and report their own faults.
#pragma once

#include <pugixml.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "generator/errors.h"

namespace gcevents::manifest {

class Document;

// In an attribute's name, "gce:" stands for whichever prefix is bound to our namespace.
class Element {
 public:
  using Names = std::initializer_list<std::string_view>;

  Element(Document& document, pugi::xml_node node) : document_(&document), node_(node) {}

  std::string_view name() const;  // Without its prefix.
  std::size_t offset() const;

  // Reports attributes and children that are not listed. Those of foreign namespaces pass.
  void Allow(Names attributes, Names children = {}) const;
  // Those of the event schema's namespace.
  std::vector<Element> Children(Names names) const;
  // The children called `name` of the children called `list`.
  std::vector<Element> Items(std::string_view list, Names names) const;

  // Without the space around it.
  std::optional<std::string_view> Find(std::string_view attribute) const;
  // These report a missing or bad value, and then return an empty one.
  std::string_view Require(std::string_view attribute) const;
  std::optional<std::uint64_t> Number(std::string_view attribute, std::uint64_t max) const;

  // A qualified name, with "win:" and "xs:" for whichever prefixes are bound to those namespaces.
  std::string Canonical(std::string_view qualified_name) const;

  // At the attribute's value if it is there, or else at the element.
  void Error(std::string_view attribute, std::string message, std::string rule) const;
  const Source& source() const;

 private:
  pugi::xml_attribute Attribute(std::string_view name) const;
  bool IsForeign() const;

  Document* document_;
  pugi::xml_node node_;
};

class Document {
 public:
  // Throws InvalidManifest if the XML is malformed or past a limit.
  explicit Document(Errors& errors);

  Element root() { return {*this, xml_.document_element()}; }

 private:
  friend class Element;

  std::size_t OffsetOf(const char* in_buffer) const {
    return static_cast<std::size_t>(in_buffer - buffer_.data());
  }
  void CheckElement(pugi::xml_node element, int depth);
  void CheckValue(pugi::xml_attribute attribute);

  Errors& errors_;
  std::string buffer_;  // Parsed in place, so that each name and value points at its own offset.
  pugi::xml_document xml_;
};

// Without its prefix.
std::string_view LocalName(std::string_view name);

// Without the space around it.
std::string_view Trim(std::string_view text);

// The id in "$(string.id)", if `message` is such a reference.
std::optional<std::string_view> StringIdOf(std::string_view message);

// Decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> ParseNumber(std::string_view text);

}  // namespace gcevents::manifest
