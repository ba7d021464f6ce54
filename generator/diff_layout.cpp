#include "generator/diff_layout.h"

#include <fmt/format.h>

#include <algorithm>

namespace gcevents::manifest {
namespace {

const Field* ExtentField(Extent extent, const Layout& layout) {
  if (extent.source == Extent::kField) return &layout.fields[extent.value];
  if (extent.source == Extent::kOuterField) return &layout.outer->fields[extent.value];
  return nullptr;
}

// Such as "win:UInt32[Count]".
std::string TypeOf(const Field& field, const Layout& layout) {
  const auto spell = [&](Extent extent) {
    const Field* source = ExtentField(extent, layout);
    return source ? source->name : std::to_string(extent.value);
  };
  std::string type = field.in_type;
  if (field.count) type += "[" + spell(field.count) + "]";
  if (field.length) type += " of length " + spell(field.length);
  return type;
}

// In generated code, as elements of a span or members of a struct.
bool HaveSameCppType(const Field& a, const Field& b) {
  return a.name == b.name && (a.type == b.type || (IsText(a.type) && IsText(b.type)) || (a.map && b.map)) &&
         a.map == b.map && bool{a.count} == bool{b.count} &&
         std::ranges::equal(a.members, b.members, HaveSameCppType);
}

class LayoutComparison {
 public:
  LayoutDiff result;

  // `path` is empty for an event's own fields, and such as "Values." inside a struct.
  void Compare(const Layout& before, const Layout& after, const std::string& path) {
    // A field that keeps its place and type under a name that is new has been renamed.
    std::map<const Field*, const Field*> partners;
    PairBy(before.fields, after.fields, partners, [](const Field& f, std::size_t) { return f.name; });
    PairBy(before.fields, after.fields, partners,
           [](const Field& f, std::size_t index) { return std::pair(index, f.type); });
    partners_.insert(partners.begin(), partners.end());

    std::set<const Field*> kept;
    const Field* furthest = nullptr;
    for (const Field& field : before.fields) {
      const auto partner = partners.find(&field);
      if (partner == partners.end()) {
        Add(FieldChange::kRemoved, field.offset, after.offset, "field {}{} is removed", path, field.name);
        continue;
      }
      const Field& now = *partner->second;
      kept.insert(&now);
      if (furthest != nullptr && &now < furthest) {
        Add(FieldChange::kReordered, field.offset, now.offset, "field {}{} now comes before {}", path,
            now.name, furthest->name);
      } else {
        furthest = &now;
      }
      CompareField(field, before, now, after, path);
    }

    for (const Field& field : after.fields) {
      if (kept.contains(&field)) continue;
      const bool is_last = path.empty() && (furthest == nullptr || &field > furthest);
      Add(is_last ? FieldChange::kAppended : FieldChange::kInserted, before.offset, field.offset,
          "field {}{} is {}", path, field.name, is_last ? "appended" : "inserted");
    }
  }

 private:
  void CompareField(const Field& was, const Layout& before, const Field& now, const Layout& after,
                    const std::string& path) {
    const std::string name = path + was.name;
    if (was.name != now.name) {
      Add(FieldChange::kRenamed, was.offset, now.offset, "field {} is renamed {}", name, now.name);
    }

    const auto same = [&](Extent a, Extent b) {
      const auto source = partners_.find(ExtentField(a, before));
      return source == partners_.end() ? a == b : source->second == ExtentField(b, after);
    };
    if (was.type != now.type || !same(was.count, now.count) || !same(was.length, now.length)) {
      Add(FieldChange::kRetyped, was.offset, now.offset, "field {} changes from {} to {}", name,
          TypeOf(was, before), TypeOf(now, after));
    }
    if (was.type == FieldType::kStruct && now.type == FieldType::kStruct) {
      Compare({was.members, was.offset, &before}, {now.members, now.offset, &after}, name + ".");
    }

    if (was.map && now.map) {
      result.maps.emplace_back(*was.map, *now.map);
    } else if (was.map) {
      Add(FieldChange::kMapRemoved, was.offset, now.offset, "field {} loses its map", name);
    } else if (now.map) {
      Add(FieldChange::kMapAdded, was.offset, now.offset, "field {} gains a map", name);
    }
  }

  template <typename... Arguments>
  void Add(FieldChange::Kind kind, std::size_t old_offset, std::size_t new_offset,
           fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    result.changes.push_back(
        {kind, fmt::format(text, std::forward<Arguments>(arguments)...), old_offset, new_offset});
  }

  std::map<const Field*, const Field*> partners_;  // At every depth so far.
};

}  // namespace

LayoutDiff DiffLayouts(const Layout& before, const Layout& after) {
  LayoutComparison comparison;
  comparison.Compare(before, after, "");
  auto& maps = comparison.result.maps;
  std::ranges::sort(maps);
  maps.erase(std::unique(maps.begin(), maps.end()), maps.end());
  return std::move(comparison.result);
}

bool CanFill(const Provider& provider, const Event& newest, const Event& older) {
  const std::span<const Field> facts = provider.FieldsOf(newest);
  return std::ranges::all_of(provider.FieldsOf(older), [&](const Field& field) {
    const auto fact = std::ranges::find(facts, field.name, &Field::name);
    if (fact == facts.end() || fact->is_extent || field.is_extent || HaveSameCppType(field, *fact))
      return true;
    // Only a single integer or enum is converted.
    if (field.count || fact->count || !IsInteger(field.type) || !IsInteger(fact->type)) return false;
    return !field.map || (fact->map && provider.maps[*fact->map].Extends(provider.maps[*field.map]));
  });
}

MapDiff DiffMaps(const Map& before, const Map& after) {
  std::map<const MapEntry*, const MapEntry*> partners;
  const auto pair_by = [&](auto key) { PairBy<MapEntry>(before.entries, after.entries, partners, key); };
  pair_by([](const MapEntry& e, std::size_t) { return std::pair(e.value, e.name()); });
  pair_by([](const MapEntry& e, std::size_t) { return std::pair(e.value, e.label); });
  pair_by([](const MapEntry& e, std::size_t) { return e.name(); });
  pair_by([](const MapEntry& e, std::size_t) { return e.label; });
  pair_by([](const MapEntry& e, std::size_t) { return e.value; });

  MapDiff diff;
  std::set<const MapEntry*> kept;
  std::set<std::uint64_t> values;
  std::uint64_t flags = 0;
  for (const MapEntry& was : before.entries) {
    values.insert(was.value);
    flags |= was.value;
    const auto partner = partners.find(&was);
    if (partner == partners.end()) {
      diff.removed.push_back(&was);
      continue;
    }
    const MapEntry& now = *partner->second;
    kept.insert(&now);
    if (was.value != now.value) {
      diff.renumbered.emplace_back(&was, &now);
    } else if (was.name() != now.name() && was.label != now.label) {
      diff.renamed.emplace_back(&was, &now);
    }
  }
  for (const MapEntry& entry : after.entries) {
    if (kept.contains(&entry)) continue;
    const bool is_known = before.is_flags ? (entry.value & ~flags) == 0 : values.contains(entry.value);
    (is_known ? diff.aliases : diff.added).push_back(&entry);
  }
  return diff;
}

}  // namespace gcevents::manifest
