// The event definitions that a reader knows before it opens a trace.
#pragma once

#include <gcevents/schema.h>

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "generator/manifest.h"
#include "tools/trace/storage.h"

namespace gcevents::trace {

class Catalog {
 public:
  struct Keyword {
    std::string provider;
    std::string name;
    std::uint64_t mask;
  };

  Catalog() = default;
  explicit Catalog(const manifest::Manifest& manifest) { Add(manifest); }

  // Copies what it needs. Of two definitions of one version of an event, the later holds.
  void Add(const manifest::Manifest& manifest);

  // That version, or else the newest before it, or null.
  const EventInfo* Find(const std::string& provider, std::uint32_t id, std::uint32_t version) const;
  // The entries of all maps of that name, the latest first. None if there is no such map.
  Map FindMap(const char* name) const;
  const std::vector<Keyword>& keywords() const { return keywords_; }

 private:
  std::vector<Field> Convert(std::span<const manifest::Field> fields, std::span<const Map> maps);

  Storage storage_;
  std::map<std::tuple<std::string, std::uint32_t, std::uint32_t>, EventInfo> events_;
  std::vector<Keyword> keywords_;
  std::map<std::string, Map, std::less<>> maps_;
};

}  // namespace gcevents::trace
