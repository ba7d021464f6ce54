#pragma once

#include <fmt/core.h>

#include <map>

#include "generator/xml.h"

namespace gcevents::manifest {

// The declared names of one kind (keywords, templates, ...), and the messages for names that are
// declared twice or not at all.
template <class Value>
class Declarations {
 public:
  struct Entry {
    Value value;
    std::optional<std::size_t> offset{};  // None if it is built in.
  };

  explicit Declarations(std::string kind, std::initializer_list<std::pair<const char*, Value>> built_in = {})
      : kind_(std::move(kind)) {
    for (const auto& [name, value] : built_in) entries_.emplace(name, Entry{value});
  }

  // A declaration replaces a built-in one.
  void Add(const Element& element, std::string_view attribute, const std::string& name, Value value) {
    if (name.empty()) return;
    Entry& entry = entries_[name];
    if (entry.offset) {
      element.Error(attribute,
                    fmt::format("{} {} is already declared on line {}; change or remove one", kind_,
                                Quoted(name), element.source().PositionOf(*entry.offset).line),
                    "duplicate-" + Rule());
    } else {
      entry = {std::move(value), element.offset()};
    }
  }

  const Value* Find(std::string_view name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : &found->second.value;
  }

  // Like Find, but reports a miss as the fault of `attribute`. Names in `nearby` may be suggested too.
  const Value* Resolve(const Element& element, std::string_view attribute, std::string_view name,
                       const char* remedy = "declare it", const Declarations* nearby = nullptr) const {
    if (const Value* value = Find(name)) return value;
    std::vector<std::string_view> names;
    names.reserve(entries_.size());
    for (const auto& [known, entry] : entries_) names.push_back(known);
    if (nearby != nullptr) {
      for (const auto& [known, entry] : nearby->entries_) names.push_back(known);
    }
    element.Error(attribute,
                  fmt::format("unknown {} {}; {}", kind_, Quoted(name), Suggest(name, names, remedy)),
                  "unknown-" + Rule());
    return nullptr;
  }

  // What `attribute` names, if it is there and known.
  const Value* Resolve(const Element& element, std::string_view attribute) const {
    const auto name = element.Find(attribute);
    return name && !name->empty() ? Resolve(element, attribute, element.Canonical(*name)) : nullptr;
  }

 private:
  std::string Rule() const { return kind_.substr(0, kind_.find(' ')); }

  std::string kind_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace gcevents::manifest
