// What differs between two payloads: their fields, and the enum values that they can carry.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "generator/manifest.h"

namespace gcevents::manifest {

// Pairs each item of `before` that has no partner yet with the first free item of `after` that has its key.
template <typename T, typename Key>
void PairBy(std::span<const T> before, std::span<const T> after, std::map<const T*, const T*>& partners,
            Key key) {
  std::set<const T*> taken;
  for (const auto& pair : partners) taken.insert(pair.second);
  std::multimap<decltype(key(before[0], 0)), const T*> free;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (!taken.contains(&after[i])) free.emplace(key(after[i], i), &after[i]);
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    const auto wanted = key(before[i], i);
    const auto match = free.lower_bound(wanted);
    if (partners.contains(&before[i]) || match == free.end() || match->first != wanted) continue;
    partners[&before[i]] = match->second;
    free.erase(match);
  }
}

// An event's fields, or a struct's.
struct Layout {
  std::span<const Field> fields;
  std::size_t offset = 0;
  const Layout* outer = nullptr;
};

struct FieldChange {
  enum Kind { kAppended, kInserted, kRemoved, kRenamed, kReordered, kRetyped, kMapAdded, kMapRemoved };
  Kind kind;
  std::string text;  // Such as "field Depth is removed".
  std::size_t old_offset;
  std::size_t new_offset;
};

struct LayoutDiff {
  std::vector<FieldChange> changes;
  // The maps that a field had and has, as indices into each Provider::maps. No pair comes twice.
  std::vector<std::pair<std::size_t, std::size_t>> maps;
};

LayoutDiff DiffLayouts(const Layout& before, const Layout& after);

// Whether latest::, given the facts for `newest`, can fire the fields that `older` shares with it.
bool CanFill(const Provider& provider, const Event& newest, const Event& older);

struct MapDiff {
  using Pair = std::pair<const MapEntry*, const MapEntry*>;
  std::vector<const MapEntry*> added;
  std::vector<const MapEntry*> aliases;  // New names for a value, or a set of flags, that was there.
  std::vector<const MapEntry*> removed;
  std::vector<Pair> renumbered;
  std::vector<Pair> renamed;
};

MapDiff DiffMaps(const Map& before, const Map& after);

}  // namespace gcevents::manifest
