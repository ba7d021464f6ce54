// Says whether the consumers of one manifest's events survive a change to another.
// docs/versioning.md lists the rules.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "generator/manifest.h"

namespace gcevents::manifest {

struct Finding {
  std::string rule;
  std::string change;
  std::string effect;  // Who breaks; or, for a safe change, what consumers will now see.
  std::string remedy;  // Empty for a safe change.
  std::string provider;
  std::vector<std::string> events;  // The symbols concerned.
  // Into each source. Where a file lacks the thing, this is the element that holds it in the other.
  std::size_t old_offset = 0;
  std::size_t new_offset = 0;

  bool is_breaking() const { return !remedy.empty(); }
};

// Breaking findings first, each kind in the order of `edited`.
std::vector<Finding> Diff(const Manifest& shipped, const Manifest& edited);

// Appends the findings for one provider, in no particular order.
void DiffProvider(const Provider& shipped, const Provider& edited, std::vector<Finding>& findings);

// Diagnostics that cite both files, then a line of totals.
std::string FormatFindings(std::span<const Finding> findings, const Source& shipped, const Source& edited);

// Throws InvalidManifest, with the breaking findings, if there are any.
void CheckAgainstBaseline(const Manifest& baseline, const Manifest& edited);

}  // namespace gcevents::manifest
