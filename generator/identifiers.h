// Turns a manifest's names into ones that C++ and the tracers accept.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>

namespace gcevents::manifest {

// Letters, digits and underscores, and short enough for LTTng: any other character becomes '_'. Fit to
// follow a prefix such as "Fire".
std::string ToWord(std::string_view name);

// A word that does not start with a digit.
std::string ToIdentifier(std::string_view name);

// An identifier that is no keyword or common macro, and not reserved for the implementation.
std::string ToCppName(std::string_view name);

// Keeps the names in one scope apart.
class NameScope {
 public:
  NameScope(std::initializer_list<const char*> reserved = {});

  // `name`, with _2, _3, ... behind it if it is taken.
  std::string Claim(const std::string& name);
  // False if it is taken.
  bool TryClaim(const std::string& name) { return last_suffix_.emplace(name, 1).second; }

 private:
  std::unordered_map<std::string, int> last_suffix_;
};

}  // namespace gcevents::manifest
