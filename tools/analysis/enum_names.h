// Names for enum values. A value that the manifest lacks is no error: it shows as its number, and is
// remembered for a note.
#pragma once

#include <gcevents/schema.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace gcevents::analysis {

class EnumNames {
 public:
  // "Induced", or for flags "Compaction|Promotion|0x40". Empty if no part of the value has a name.
  std::optional<std::string> Find(const Map& map, std::uint64_t value);
  // The same, or else the number.
  std::string Name(const Map& map, std::uint64_t value) {
    std::optional<std::string> name = Find(map, value);
    return name ? std::move(*name) : std::to_string(value);
  }
  // The name of each flag that is set, and then any other bits in hexadecimal.
  std::vector<std::string> Flags(const Map& map, std::uint64_t value);

  // One for each map that lacked a value.
  std::vector<std::string> Notes() const;

 private:
  void Remember(const Map& map, std::uint64_t value);

  std::map<std::string, std::set<std::string>, std::less<>> unknown_;  // The first few, by map.
};

}  // namespace gcevents::analysis
