// The rules for what is inside one provider.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "generator/diff.h"
#include "generator/diff_layout.h"

namespace gcevents::manifest {
namespace {

using Events = std::vector<const Event*>;
using MapPair = std::pair<std::size_t, std::size_t>;

constexpr const char* kById = "EventPipe and ETW consumers, which know an event by its id and version";
constexpr const char* kByName = "LTTng and perf subscriptions, which know an event by its name";

// "A, B and C", cut short if there are many.
template <typename Items, typename Spell>
std::string List(const Items& items, Spell spell) {
  constexpr std::size_t kMost = 12;
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i == kMost) return fmt::format("{} and {} more", text, items.size() - i);
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += spell(items[i]);
  }
  return text;
}

std::string Symbols(const Events& events) {
  return List(events, [](const Event* event) { return event->symbol; });
}

// "Stop" of "Stop2".
std::string Letters(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

// Whether some keyword mask that admits `before` keeps `after` out. An event with no keywords passes all.
bool LosesKeywords(std::uint64_t before, std::uint64_t after) {
  return after != 0 && (before == 0 || (before & ~after) != 0);
}

bool IsRecordedByDefault(const Event& event, std::uint64_t default_keywords) {
  return default_keywords != 0 && (event.keywords == 0 || (event.keywords & default_keywords) != 0);
}

// One provider, indexed.
struct Side {
  explicit Side(const Provider& of) : provider(of) {
    for (const Event& event : of.events) {
      families[event.id].push_back(&event);
      by_symbol[event.symbol] = &event;
    }
  }

  const Events& Family(std::uint16_t id) const {
    static const Events kNone;
    const auto family = families.find(id);
    return family == families.end() ? kNone : family->second;
  }

  const Event* Find(std::uint16_t id, std::uint8_t version) const {
    const Events& family = Family(id);
    const auto match = std::ranges::find(family, version, &Event::version);
    return match == family.end() ? nullptr : *match;
  }

  const Event* Find(std::string_view symbol) const {
    const auto match = by_symbol.find(symbol);
    return match == by_symbol.end() ? nullptr : match->second;
  }

  Layout LayoutOf(const Event& event) const {
    return {provider.FieldsOf(event), event.layout ? provider.templates[*event.layout].offset : event.offset};
  }

  const Provider& provider;
  std::map<std::uint16_t, Events> families;  // Oldest version first.
  std::map<std::string_view, const Event*> by_symbol;
};

class ProviderComparison {
 public:
  ProviderComparison(const Provider& shipped, const Provider& edited, std::vector<Finding>& findings)
      : old_(shipped), new_(edited), findings_(findings) {}

  void Run() {
    CompareIdentity();
    CompareKeywords();
    for (const auto& family : old_.families) CompareFamily(family.second);
    for (const Event& event : new_.provider.events) {
      if (!accounted_for_.contains(&event)) CheckAddition(event);
    }
    CompareDefaults();
    // A template or map that many events share is reported once.
    for (const auto& group : by_templates_) CompareFields(group.second);
    for (auto& [maps, events] : by_maps_) {
      std::ranges::sort(events);
      CompareMaps(old_.provider.maps[maps.first], new_.provider.maps[maps.second], events);
    }
  }

 private:
  struct Place {
    std::size_t old_offset;
    std::size_t new_offset;
    Events events{};
  };

  void Report(const Place& place, std::string rule, std::string change, std::string effect,
              std::string remedy = "") {
    std::vector<std::string> symbols;
    symbols.reserve(place.events.size());
    for (const Event* event : place.events) symbols.push_back(event->symbol);
    findings_.push_back({std::move(rule), std::move(change), std::move(effect), std::move(remedy),
                         old_.provider.name, std::move(symbols), place.old_offset, place.new_offset});
  }

  Place AtProvider(Events events = {}) const {
    return {old_.provider.offset, new_.provider.offset, std::move(events)};
  }

  // "GCEnd_V2", for each family among these shipped events.
  std::string NextVersions(const Events& events) const {
    std::map<std::uint16_t, const Event*> newest;
    for (const Event* event : events) newest[event->id] = old_.Family(event->id).back();
    return List(std::vector<std::pair<std::uint16_t, const Event*>>(newest.begin(), newest.end()),
                [](const auto& e) { return fmt::format("{}_V{}", e.second->Stem(), e.second->version + 1); });
  }

  void CompareIdentity() {
    const Provider& was = old_.provider;
    const Provider& now = new_.provider;
    if (was.name != now.name) {
      Report(AtProvider(), "provider-renamed", fmt::format("provider {} is renamed {}", was.name, now.name),
             "EventPipe, LTTng and perf sessions, which ask for it by name", "restore the name");
    } else if (was.tracer_name != now.tracer_name) {
      Report(AtProvider(), "provider-renamed",
             fmt::format("tracers now call {} {}, as another provider has taken {}", was.name,
                         now.tracer_name, was.tracer_name),
             kByName, "declare the other provider after this one");
    }
    if (was.guid != now.guid) {
      Report(AtProvider(), "provider-guid-changed", fmt::format("provider {} has a new GUID", was.name),
             "ETW sessions and parsers, which know it by GUID", "restore {" + ToString(was.guid) + "}");
    }
  }

  void CompareKeywords() {
    std::map<std::string_view, const Keyword*> added;
    for (const Keyword& keyword : new_.provider.keywords) added[keyword.name] = &keyword;
    std::vector<const Keyword*> missing;
    for (const Keyword& was : old_.provider.keywords) {
      const auto match = added.extract(was.name);
      if (match.empty()) {
        missing.push_back(&was);
      } else if (const Keyword& now = *match.mapped(); was.mask != now.mask) {
        moved_bits_[was.mask] = now.mask;
        Report({was.offset, now.offset}, "keyword-bit-changed",
               fmt::format("keyword {} moves from {:#x} to {:#x}", was.name, was.mask, now.mask),
               "EventPipe and ETW sessions, which ask for it by its bit",
               fmt::format("restore {:#x}", was.mask));
      }
    }
    // Events that lose a keyword are reported themselves.
    for (const Keyword* was : missing) {
      const auto heir = std::ranges::find(added, was->mask, [](const auto& e) { return e.second->mask; });
      if (heir == added.end()) {
        Report({was->offset, new_.provider.offset}, "keyword-removed",
               fmt::format("keyword {} is removed", was->name), "sessions may still ask for its bit");
        continue;
      }
      Report({was->offset, heir->second->offset}, "keyword-renamed",
             fmt::format("keyword {} is renamed {}", was->name, heir->first),
             "sessions ask for its bit, which is the same");
      added.erase(heir);
    }
    for (const auto& [name, keyword] : added) {
      Report({old_.provider.offset, keyword->offset}, "keyword-added", fmt::format("keyword {} is new", name),
             fmt::format("EventPipe and ETW sessions can ask for {:#x}", keyword->mask));
    }
  }

  // So that a keyword that moves is one finding, and not one more for each of its events.
  std::uint64_t WithMovedBits(std::uint64_t mask) const {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    for (const auto& [was, now] : moved_bits_) {
      if ((mask & was) != was) continue;
      from |= was;
      to |= now;
    }
    return (mask & ~from) | to;
  }

  void CompareFamily(const Events& shipped) {
    const Events& present = new_.Family(shipped[0]->id);
    Events removed;
    for (const Event* was : shipped) {
      const Event* same_name = new_.Find(was->symbol);
      const Event* same_number = new_.Find(was->id, was->version);
      const bool is_renamed = same_number != nullptr && IsRenamed(*was, *same_number);
      // Its name may have passed to a different event.
      const bool has_moved = same_name != nullptr && same_name != same_number &&
                             (!is_renamed || HasSameFields(*was, *same_name));
      if (has_moved) {
        accounted_for_.insert(same_name);
        Report({was->offset, same_name->offset, {was}}, "event-renumbered",
               fmt::format("{} moves from id {} version {} to id {} version {}", was->symbol, was->id,
                           was->version, same_name->id, same_name->version),
               kById,
               was->id == same_name->id ? "restore its version, and add " + NextVersions({was}) + " beside it"
                                        : "restore its id and version");
      } else if (same_name != nullptr || is_renamed) {
        CompareVersion(*was, *same_number);
      } else {
        removed.push_back(was);
      }
    }
    if (removed.empty()) return;
    const bool is_whole = removed.size() == shipped.size() && !HasStem(present, *removed[0]);
    Report({removed[0]->offset, present.empty() ? new_.provider.offset : present[0]->offset, removed},
           is_whole ? "event-removed" : "version-removed",
           fmt::format("{} {} removed", Symbols(removed), removed.size() == 1 ? "is" : "are"),
           "subscriptions by name, and readers that decode older traces with this manifest",
           "keep what has shipped declared, even if nothing fires it");
  }

  static bool HasStem(const Events& family, const Event& event) {
    return std::ranges::any_of(family, [&](const Event* e) { return e->Stem() == event.Stem(); });
  }

  bool HasSameFields(const Event& was, const Event& now) const {
    return DiffLayouts(old_.LayoutOf(was), new_.LayoutOf(now)).changes.empty();
  }

  // `now` has the id and version of `was`, but may be some other event.
  bool IsRenamed(const Event& was, const Event& now) const {
    return old_.Find(now.symbol) == nullptr && (was.Stem() == now.Stem() || HasSameFields(was, now));
  }

  void CompareVersion(const Event& was, const Event& now) {
    accounted_for_.insert(&now);
    if (was.symbol != now.symbol) {
      Report({was.offset, now.offset, {&was}}, "event-renamed",
             fmt::format("{} is renamed {}", was.symbol, now.symbol), kByName,
             "restore the symbol, and give a different event a new id");
    }
    CompareHeaders(was, now);
    by_templates_[{was.layout, now.layout}].push_back(&was);
  }

  // `now` is the same version as `was`, or the one that is fired in its place.
  void CompareHeaders(const Event& was, const Event& now) {
    const Place place{was.offset, now.offset, {&now}};
    const auto change = [&](const char* what, const auto& from, const auto& to) {
      return was.version == now.version
                 ? fmt::format("{} changes its {} from {} to {}", now.symbol, what, from, to)
                 : fmt::format("{} has {} {}, where {} has {}", now.symbol, what, to, was.symbol, from);
    };

    if (now.level > was.level) {
      Report(place, "event-level-changed", change("level", was.level, now.level),
             fmt::format("sessions below level {}, which lose it", now.level), "keep the level that shipped");
    } else if (now.level < was.level) {
      Report(place, "event-level-widened", change("level", was.level, now.level), "more sessions get it");
    }

    const std::uint64_t keywords = WithMovedBits(was.keywords);
    // To ETW, a channel is one more keyword.
    if (now.keywords == 0 && now.channel_keywords != 0 && (keywords != 0 || was.channel_keywords == 0)) {
      Report(place, "event-keywords-changed",
             fmt::format("{} has no keyword but its channel's, {:#x}", now.symbol, now.channel_keywords),
             "ETW sessions that do not ask for that bit, which lose it",
             keywords == 0 ? "leave it without a channel" : "keep the keywords that shipped");
    } else if (keywords != now.keywords) {
      const std::string text =
          change("keywords", fmt::format("{:#x}", was.keywords), fmt::format("{:#x}", now.keywords));
      if (LosesKeywords(keywords, now.keywords)) {
        Report(place, "event-keywords-changed", text,
               fmt::format("sessions that ask for none of {:#x}, which lose it", now.keywords),
               keywords == 0 ? "leave it without keywords"
                             : "keep the keywords that shipped; adding more is safe");
      } else {
        Report(place, "event-keywords-widened", text, "more sessions get it");
      }
    }

    const auto channel_numbers = [](const Event& e) {
      return fmt::format("{}/{:#x}", e.channel, e.channel_keywords);
    };
    if (!was.channel_name.empty() && was.channel_name != now.channel_name) {
      Report(place, "event-channel-changed",
             change("channel", was.channel_name, now.channel_name.empty() ? "none" : now.channel_name),
             "readers of that Windows event log, which lose it", "keep the channel that shipped");
    } else if (!was.channel_name.empty() && channel_numbers(was) != channel_numbers(now)) {
      Report(place, "event-channel-changed",
             change("channel number/keyword", channel_numbers(was), channel_numbers(now)),
             "ETW sessions and parsers, which know a channel by those",
             "keep the channels' values and order, and add new ones last");
    }
    const auto operation = [](const Event& e) {
      return fmt::format("{}/{} ({}/{})", e.task_name.empty() ? "win:None" : e.task_name,
                         e.opcode_name.empty() ? "win:Info" : e.opcode_name, e.task, e.opcode);
    };
    if (operation(was) != operation(now)) {
      Report(place, "event-opcode-changed", change("task/opcode", operation(was), operation(now)),
             "PerfView, WPA and TraceEvent code, which name an event after its task and opcode",
             "keep the task and opcode that shipped");
    }
  }

  void CheckAddition(const Event& event) {
    const Events& shipped = old_.Family(event.id);
    if (shipped.empty()) {
      Report({old_.provider.offset, event.offset, {&event}}, "event-added", event.symbol + " is new",
             fmt::format("EventPipe and ETW sessions with its level and keywords now get it, as do LTTng and "
                         "perf subscriptions that match {}:{}",
                         new_.provider.tracer_name, event.symbol));
      return;
    }

    const Event& newest = *shipped.back();
    const Events& present = new_.Family(event.id);
    const bool family_lives = std::ranges::any_of(
        shipped, [&](const Event* was) { return accounted_for_.contains(new_.Find(was->id, was->version)); });
    // Any fields append to none, so then only its name can show that it is the same event.
    const bool is_stranger = old_.provider.FieldsOf(newest).empty() && !event.is_relayout &&
                             !event.symbol.starts_with(Letters(newest.Stem()));
    if ((!family_lives || is_stranger) && !HasStem(shipped, event)) {
      Report(
          {newest.offset, event.offset, {&event}}, "id-reused",
          fmt::format("{} takes id {}, which was {}'s", event.symbol, event.id, newest.symbol),
          fmt::format("parsers of {}, which take it for that event", newest.symbol),
          fmt::format("give {} an id that has never been used{}", event.symbol,
                      family_lives ? fmt::format(", or call it {}_V{}", newest.Stem(), event.version) : ""));
      return;
    }
    if (event.version > newest.version) CompareHeaders(newest, event);

    // It must append to the version before it, which need not have shipped, nor still be there.
    const Side* side = &new_;
    const Event* previous = nullptr;
    for (const Side* candidate : {&old_, &new_}) {
      for (const Event* other : candidate->Family(event.id)) {
        if (other->version >= event.version || (previous && other->version < previous->version)) continue;
        side = candidate;
        previous = other;
      }
    }
    const Place place{newest.offset, event.offset, {&event}};
    const std::string fault = previous ? WhyNotAppended(*side, *previous, event) : "";
    if (!fault.empty() && !event.is_relayout) {
      Report(place, "version-not-appended",
             fmt::format("{} does more than append to {}: {}", event.symbol, previous->symbol, fault),
             fmt::format("parsers of {}, which read a newer version as theirs with more at the end",
                         previous->symbol),
             "only add fields at the end, or say that this is meant with gce:relayout=\"true\"");
      return;
    }

    const std::string effect = EffectOfVersion(newest, *present.back());
    if (fault.empty()) {
      Report(place, "version-added", event.symbol + " is a new version", effect);
    } else {
      Report(place, "version-relayout",
             fmt::format("{} has a new layout, as declared: {}", event.symbol, fault),
             "parsers must learn it; " + effect);
    }
  }

  // latest:: fired `was`, and now fires `now`.
  std::string EffectOfVersion(const Event& was, const Event& now) const {
    if (now.version <= was.version) return "latest:: goes on firing " + now.symbol;
    const Event* kept = new_.Find(was.id, was.version);
    const bool falls_back = kept != nullptr && CanFill(new_.provider, now, *kept);
    return fmt::format(
        "EventPipe and ETW get {0} in place of {1}, so code that matches the old name must follow; "
        "LTTng and perf subscriptions to {1} {2}",
        now.symbol, was.symbol,
        falls_back ? "still get it while the facts cover its fields" : "must follow too");
  }

  // Empty if `event` only appends fields, or enum values, to `previous`.
  std::string WhyNotAppended(const Side& side, const Event& previous, const Event& event) {
    const LayoutDiff diff = DiffLayouts(side.LayoutOf(previous), new_.LayoutOf(event));
    std::vector<std::string> faults;
    for (const FieldChange& change : diff.changes) {
      if (change.kind != FieldChange::kAppended && change.kind != FieldChange::kMapAdded) {
        faults.push_back(change.text);
      }
    }
    for (const MapPair& maps : diff.maps) {
      const Map* was = &side.provider.maps[maps.first];
      const Map* now = &new_.provider.maps[maps.second];
      const auto [entry, is_new] = renumbers_.try_emplace({was, now});
      if (is_new) entry->second = was->is_flags != now->is_flags || !DiffMaps(*was, *now).renumbered.empty();
      if (entry->second)
        faults.push_back(fmt::format("{} numbers its values unlike {}", now->name, was->name));
    }
    return List(faults, std::identity());
  }

  void CompareDefaults() {
    const std::uint64_t before = old_.provider.default_keywords;
    const std::uint64_t after = new_.provider.default_keywords;
    Events lost;
    for (const Event& was : old_.provider.events) {
      const Event* now = new_.Find(was.id, was.version);
      if (now != nullptr && IsRecordedByDefault(was, before) && !IsRecordedByDefault(*now, after) &&
          !LosesKeywords(WithMovedBits(was.keywords), now->keywords)) {
        lost.push_back(&was);
      }
    }
    if (lost.empty()) return;
    Report(AtProvider(lost), "default-keywords-changed",
           "gce:defaultKeywords now leaves out " + Symbols(lost), "sessions that name no provider",
           "keep the default keywords that shipped");
  }

  // `events` have shipped with one template, and now have one template.
  void CompareFields(const Events& events) {
    const Event& now = *new_.Find(events[0]->id, events[0]->version);
    const LayoutDiff diff = DiffLayouts(old_.LayoutOf(*events[0]), new_.LayoutOf(now));
    for (const MapPair& maps : diff.maps) {
      by_maps_[maps].insert(by_maps_[maps].end(), events.begin(), events.end());
    }

    constexpr const char* kByOffset = "EventPipe and ETW parsers, which read fields by position";
    constexpr const char* kByField = "LTTng filters, and scripts that read the field by name";
    const std::string next = NextVersions(events);
    for (const FieldChange& change : diff.changes) {
      const auto report = [&](const char* rule, const std::string& effect, const std::string& remedy = "") {
        Report({change.old_offset, change.new_offset, events}, rule,
               fmt::format("in {}, {}", Symbols(events), change.text), effect, remedy);
      };
      const std::string append =
          fmt::format("restore the shipped fields, and add {} with the new one last", next);
      const std::string relayout =
          fmt::format("restore the field, or make the change in a new {} with gce:relayout", next);
      switch (change.kind) {
        case FieldChange::kAppended:
          report("field-added", "parsers that expect it, as they cannot tell older traces from newer",
                 append);
          break;
        case FieldChange::kInserted:
          report("field-added", kByOffset, append);
          break;
        case FieldChange::kRemoved:
          report("field-removed", fmt::format("{}; {}", kByOffset, kByField), relayout);
          break;
        case FieldChange::kRenamed:
          report("field-renamed", kByField, "restore the name");
          break;
        case FieldChange::kReordered:
          report("field-reordered", kByOffset, relayout);
          break;
        case FieldChange::kRetyped:
          report("field-retyped", "parsers that expect the old type", relayout);
          break;
        case FieldChange::kMapRemoved:
          report("field-map-removed", "scripts that match the names of its values", "restore the map");
          break;
        case FieldChange::kMapAdded:
          report("field-map-added", "its bytes are the same, and readers now show names for its values");
          break;
      }
    }
  }

  // `events` have shipped with `was`, and now have `now`.
  void CompareMaps(const Map& was, const Map& now, const Events& events) {
    const std::string carriers = Symbols(events);
    if (was.is_flags != now.is_flags) {
      Report({was.offset, now.offset, events}, "field-retyped",
             fmt::format("{}, carried by {}, becomes a {}", was.name, carriers,
                         now.is_flags ? "bitMap" : "valueMap"),
             "parsers that expect the old kind of value", "restore the kind of map");
      return;
    }

    const auto number = [&](const MapEntry* e) {
      return now.is_flags ? fmt::format("{:#x}", e->value) : std::to_string(e->value);
    };
    const auto spell = [&](const MapEntry* e) { return fmt::format("{} ({})", e->name(), number(e)); };
    const MapDiff diff = DiffMaps(was, now);
    if (!diff.added.empty()) {
      Report({was.offset, diff.added[0]->offset, events}, "enum-value-added",
             fmt::format("{} gains {}, which shipped {} can now carry", now.name, List(diff.added, spell),
                         carriers),
             "parsers that index a table with the value, or reject one that they do not know",
             fmt::format("leave the map as it shipped, and add {} with a longer copy of it",
                         NextVersions(events)));
    }
    if (!diff.aliases.empty()) {
      Report({was.offset, diff.aliases[0]->offset, events}, "enum-alias-added",
             fmt::format("{} gains {}", now.name, List(diff.aliases, spell)),
             "its events carry no number that they could not before");
    }
    if (!diff.removed.empty()) {
      Report({diff.removed[0]->offset, now.offset, events}, "enum-value-removed",
             fmt::format("{}, carried by {}, loses {}", was.name, carriers, List(diff.removed, spell)),
             "scripts that match the name, and readers that decode older traces with this manifest",
             "keep the value, even if nothing fires it");
    }
    if (!diff.renumbered.empty()) {
      const auto move = [&](const MapDiff::Pair& e) { return spell(e.first) + " to " + number(e.second); };
      Report({diff.renumbered[0].first->offset, diff.renumbered[0].second->offset, events},
             "enum-value-renumbered",
             fmt::format("{}, carried by {}, moves {}", was.name, carriers, List(diff.renumbered, move)),
             "every parser that knows the old numbers", "restore the numbers");
    }
    if (!diff.renamed.empty()) {
      const auto rename = [&](const MapDiff::Pair& e) { return spell(e.first) + " as " + e.second->name(); };
      Report({diff.renamed[0].first->offset, diff.renamed[0].second->offset, events}, "enum-value-renamed",
             fmt::format("{} renames {}", was.name, List(diff.renamed, rename)),
             "the numbers are the same, and LTTng and dump show the new name");
    }
  }

  const Side old_;
  const Side new_;
  std::vector<Finding>& findings_;
  std::map<std::uint64_t, std::uint64_t> moved_bits_;
  std::set<const Event*> accounted_for_;  // Edited events that stand for a shipped one.
  std::map<std::pair<std::optional<std::size_t>, std::optional<std::size_t>>, Events> by_templates_;
  std::map<MapPair, Events> by_maps_;
  std::map<std::pair<const Map*, const Map*>, bool> renumbers_;
};

}  // namespace

void DiffProvider(const Provider& shipped, const Provider& edited, std::vector<Finding>& findings) {
  ProviderComparison(shipped, edited, findings).Run();
}

}  // namespace gcevents::manifest
