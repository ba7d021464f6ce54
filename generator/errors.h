// Collects what is wrong with a manifest, so that one run reports all of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/source.h"

namespace gcevents::manifest {

class Errors {
 public:
  explicit Errors(const Source& source) : source_(source) {}

  const Source& source() const { return source_; }

  // Throws InvalidManifest at the thousandth, when nobody would read more.
  void Add(std::size_t offset, std::string message, std::string rule);
  // Throws InvalidManifest.
  void ThrowIfAny();

 private:
  const Source& source_;
  std::vector<Diagnostic> diagnostics_;
};

// "did you mean 'X'?" if one of `names` is near `name`, or else `otherwise`.
std::string Suggest(std::string_view name, const std::vector<std::string_view>& names, std::string otherwise);

// In quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

}  // namespace gcevents::manifest
