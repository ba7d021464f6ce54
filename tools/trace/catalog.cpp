#include "tools/trace/catalog.h"

namespace gcevents::trace {

void Catalog::Add(const manifest::Manifest& manifest) {
  for (const manifest::Provider& provider : manifest.providers) {
    for (const manifest::Keyword& keyword : provider.keywords) {
      keywords_.push_back({provider.name, keyword.name, keyword.mask});
    }

    std::vector<Map> new_maps;
    for (const manifest::Map& map : provider.maps) {
      std::vector<MapEntry> entries;
      entries.reserve(map.entries.size());
      for (const auto& entry : map.entries) entries.push_back({entry.value, storage_.KeepText(entry.label)});
      new_maps.push_back({storage_.KeepText(map.name), map.is_flags, storage_.Keep(std::move(entries))});
    }
    const std::span<const Map> maps = storage_.Keep(std::move(new_maps));
    for (const Map& map : maps) {
      std::vector<MapEntry> entries(map.entries.begin(), map.entries.end());
      const Map earlier = FindMap(map.name);
      entries.insert(entries.end(), earlier.entries.begin(), earlier.entries.end());
      maps_[map.name] = {map.name, map.is_flags, storage_.Keep(std::move(entries))};
    }

    std::vector<std::span<const Field>> layouts;
    layouts.reserve(provider.templates.size());
    for (const auto& layout : provider.templates)
      layouts.emplace_back(storage_.Keep(Convert(layout.fields, maps)));

    for (const manifest::Event& event : provider.events) {
      events_[{provider.name, event.id, event.version}] = {
          .symbol = storage_.KeepText(event.symbol),
          .id = event.id,
          .version = event.version,
          .channel = event.channel,
          .level = event.level,
          .opcode = event.opcode,
          .task = event.task,
          .keywords = event.keywords,
          .channel_keywords = event.channel_keywords,
          .fields = event.layout ? layouts[*event.layout] : std::span<const Field>(),
      };
    }
  }
}

std::vector<Field> Catalog::Convert(std::span<const manifest::Field> fields, std::span<const Map> maps) {
  std::vector<Field> converted;
  for (const manifest::Field& field : fields) {
    Field& to = converted.emplace_back();
    if (field.type == FieldType::kStruct) to = storage_.Struct("", Convert(field.members, maps));
    to.name = storage_.KeepText(field.name);
    to.type = field.type;
    to.is_hex = field.is_hex;
    to.count = field.count;
    to.length = field.length;
    to.map = field.map ? &maps[*field.map] : nullptr;
  }
  return converted;
}

Map Catalog::FindMap(const char* name) const {
  const auto found = maps_.find(name);
  return found != maps_.end() ? found->second : Map{name, false, {}};
}

const EventInfo* Catalog::Find(const std::string& provider, std::uint32_t id, std::uint32_t version) const {
  auto found = events_.upper_bound({provider, id, version});
  if (found == events_.begin()) return nullptr;
  --found;
  return std::get<0>(found->first) == provider && found->second.id == id ? &found->second : nullptr;
}

}  // namespace gcevents::trace
