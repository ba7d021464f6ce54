#include "generator/read_provider.h"

#include <algorithm>
#include <limits>
#include <set>
#include <sstream>

#include "generator/identifiers.h"
#include "generator/read_fields.h"

namespace gcevents::manifest {
namespace {

constexpr std::size_t kMaxChannels = 16;  // Each takes one of the sixteen keyword bits that ETW reserves.

struct Channel {
  std::string name;
  std::uint8_t value = 0;
  std::uint64_t keyword = 0;
};

struct Task {
  std::uint16_t value = 0;
  Declarations<std::uint8_t> opcodes{"opcode"};
};

template <class Number>
Number ReadNumber(const Element& element, std::string_view attribute) {
  return static_cast<Number>(element.Number(attribute, std::numeric_limits<Number>::max()).value_or(0));
}

std::string NameOf(const Element& element) { return element.Canonical(element.Require("name")); }

Guid ReadGuid(const Element& element) {
  std::string_view text = element.Require("guid");
  if (text.empty()) return {};
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto part = [&](std::size_t start, std::size_t digits) {
    return ParseNumber("0x" + lower.substr(std::min(start, lower.size()), digits)).value_or(0);
  };
  Guid guid{static_cast<std::uint32_t>(part(0, 8)),
            static_cast<std::uint16_t>(part(9, 4)),
            static_cast<std::uint16_t>(part(14, 4)),
            {}};
  for (std::size_t i = 0; i < 8; ++i)
    guid.data4[i] = static_cast<std::uint8_t>(part((i < 2 ? 19 : 20) + 2 * i, 2));
  if (ToString(guid) != lower) {
    element.Error("guid", Quoted(text) + " is no GUID; write {xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx}",
                  "bad-guid");
  }
  return guid;
}

class ProviderReader {
 public:
  ProviderReader(const Element& element, const StringTable& strings) : element_(element), strings_(strings) {}

  Provider Read() && {
    element_.Allow({"name", "guid", "symbol", "message", "resourceFileName", "messageFileName",
                    "parameterFileName", "helpLink", "source", "warnOnApplicationCompatibilityError",
                    "controlGuid", "namespace", "gce:description", "gce:defaultKeywords"},
                   {"channels", "levels", "tasks", "opcodes", "keywords", "maps", "templates", "events",
                    "filters", "namedQueries", "traits"});
    provider_.name = element_.Require("name");
    provider_.guid = ReadGuid(element_);
    provider_.description = Description(element_);
    provider_.offset = element_.offset();
    ReadChannels();
    ReadLevels();
    ReadOpcodes(element_, opcodes_);
    ReadTasks();
    ReadKeywords();
    ReadMaps();
    ReadTemplates();
    ReadEvents();
    if (element_.Find("gce:defaultKeywords"))
      provider_.default_keywords = Mask(element_, "gce:defaultKeywords");
    return std::move(provider_);
  }

 private:
  std::string Message(const Element& element) const {
    const std::string_view message = element.Find("message").value_or("");
    const std::optional<std::string_view> id = StringIdOf(message);
    if (!id) return std::string(message);
    const std::string_view* text = strings_.Resolve(element, "message", *id, "add it to the <stringTable>");
    return std::string(text != nullptr ? *text : "");
  }

  std::string Description(const Element& element) const {
    const std::string message = Message(element);
    return std::string(element.Find("gce:description").value_or(message));
  }

  // Numbered as Microsoft's message compiler numbers them.
  void ReadChannels() {
    const std::vector<Element> elements = element_.Items("channels", {"channel", "importChannel"});
    std::set<std::uint64_t> taken;
    for (const Element& element : elements)
      taken.insert(ParseNumber(element.Find("value").value_or("")).value_or(0));
    std::uint8_t next = 16;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Element& element = elements[i];
      if (i == kMaxChannels) {
        element.Error("", fmt::format("more than {} channels; remove some", kMaxChannels),
                      "too-many-channels");
        break;
      }
      element.Allow({"name", "chid", "type", "symbol", "access", "isolation", "enabled", "value", "message"},
                    {"logging", "publishing"});
      Message(element);
      const std::string name(element.Require("name"));
      Channel channel{name, 0, std::uint64_t{1} << (63 - i)};
      if (element.Find("value")) {
        channel.value = ReadNumber<std::uint8_t>(element, "value");
      } else if (element.name() == "importChannel" && channels_.Find(name)) {
        channel.value = channels_.Find(name)->value;
      } else {
        while (taken.contains(next)) ++next;
        channel.value = next++;
      }
      channels_.Add(element, "name", name, channel);
      channel_ids_.Add(element, "chid", std::string(element.Find("chid").value_or("")), channel);
    }
  }

  // The first that has this name or chid, which is the one with the higher keyword.
  const Channel* ChannelOf(const Element& event) const {
    const std::string_view name = event.Find("channel").value_or("");
    if (name.empty()) return nullptr;
    const Channel* by_id = channel_ids_.Find(name);
    const Channel* by_name = channels_.Find(name);
    if (by_id != nullptr && (by_name == nullptr || by_id->keyword > by_name->keyword)) return by_id;
    return channels_.Resolve(event, "channel", name, "declare it", &channel_ids_);
  }

  void ReadLevels() {
    for (const Element& element : element_.Items("levels", {"level"})) {
      element.Allow({"name", "value", "symbol", "message"});
      Message(element);
      levels_.Add(element, "name", NameOf(element), ReadNumber<std::uint8_t>(element, "value"));
    }
  }

  void ReadOpcodes(const Element& holder, Declarations<std::uint8_t>& opcodes) const {
    for (const Element& element : holder.Items("opcodes", {"opcode"})) {
      element.Allow({"name", "value", "mofValue", "symbol", "message"});
      Message(element);
      opcodes.Add(element, "name", NameOf(element), ReadNumber<std::uint8_t>(element, "value"));
    }
  }

  void ReadTasks() {
    for (const Element& element : element_.Items("tasks", {"task"})) {
      element.Allow({"name", "value", "symbol", "eventGUID", "message"}, {"opcodes"});
      Message(element);
      Task task{ReadNumber<std::uint16_t>(element, "value")};
      ReadOpcodes(element, task.opcodes);
      tasks_.Add(element, "name", NameOf(element), std::move(task));
    }
  }

  void ReadKeywords() {
    for (const Element& element : element_.Items("keywords", {"keyword"})) {
      element.Allow({"name", "mask", "symbol", "message", "gce:description"});
      Keyword keyword{NameOf(element), ReadNumber<std::uint64_t>(element, "mask"), Description(element),
                      element.offset()};
      keywords_.Add(element, "name", keyword.name, keyword.mask);
      listed_keywords_.insert(keyword.name);
      provider_.keywords.push_back(std::move(keyword));
    }
  }

  std::uint64_t Mask(const Element& element, std::string_view attribute) {
    std::uint64_t mask = 0;
    std::istringstream words{std::string(element.Find(attribute).value_or(""))};
    for (std::string word; words >> word;) {
      const std::string name = element.Canonical(word);
      if (name.find_first_of(",;|") != std::string::npos && !keywords_.Find(name)) {
        element.Error(attribute,
                      fmt::format("unknown keyword {}; separate keywords with spaces", Quoted(name)),
                      "unknown-keyword");
        continue;
      }
      const std::uint64_t* bits = keywords_.Resolve(element, attribute, name);
      if (bits == nullptr) continue;
      mask |= *bits;
      if (listed_keywords_.insert(name).second)
        provider_.keywords.push_back({name, *bits, "", element.offset()});
    }
    return mask;
  }

  void ReadMaps() {
    for (const Element& element : element_.Items("maps", {"valueMap", "bitMap"})) {
      element.Allow({"name", "symbol"}, {"map"});
      Map map{NameOf(element), element.name() == "bitMap", {}, element.offset()};
      for (const Element& entry : element.Children({"map"})) {
        entry.Allow({"value", "message", "symbol"});
        const auto value = ReadNumber<std::uint32_t>(entry, "value");
        const std::string symbol(entry.Find("symbol").value_or(""));
        if (symbol.empty()) entry.Require("message");
        const std::string message = Message(entry);
        const std::string label = !message.empty()  ? message
                                  : !symbol.empty() ? symbol
                                                    : std::to_string(value);
        map.entries.push_back({value, label, symbol, entry.offset()});
      }
      maps_.Add(element, "name", map.name, provider_.maps.size());
      provider_.maps.push_back(std::move(map));
    }
  }

  void ReadTemplates() {
    for (const Element& element : element_.Items("templates", {"template"})) {
      element.Allow({"tid", "name", "tags"}, {"data", "struct", "UserData"});
      Template layout{element.Canonical(element.Require("tid")), ReadFields(element, maps_),
                      element.offset()};
      templates_.Add(element, "tid", layout.id, provider_.templates.size());
      provider_.templates.push_back(std::move(layout));
    }
  }

  Event ReadEvent(const Element& element) {
    element.Allow({"value", "version", "symbol", "name", "level", "keywords", "task", "opcode", "channel",
                   "template", "message", "notLogged", "suppressProjection", "attributes", "gce:description",
                   "gce:firedBy", "gce:relayout"});
    Event event;
    event.id = ReadNumber<std::uint16_t>(element, "value");
    if (element.Find("version")) event.version = ReadNumber<std::uint8_t>(element, "version");
    event.keywords = Mask(element, "keywords");
    if (const std::uint8_t* level = levels_.Resolve(element, "level")) event.level = *level;
    if (const std::size_t* layout = templates_.Resolve(element, "template")) event.layout = *layout;
    if (const Channel* channel = ChannelOf(element)) {
      event.channel_name = channel->name;
      event.channel = channel->value;
      event.channel_keywords = channel->keyword;
    }
    ReadTaskAndOpcode(element, event);
    event.description = Description(element);
    event.fired_by = element.Find("gce:firedBy").value_or("");
    static const Declarations<bool> booleans("boolean",
                                             {{"true", true}, {"1", true}, {"false", false}, {"0", false}});
    if (const auto text = element.Find("gce:relayout")) {
      const bool* value = booleans.Resolve(element, "gce:relayout", *text, "write true or false");
      event.is_relayout = value != nullptr && *value;
    }
    event.offset = element.offset();
    return event;
  }

  void ReadTaskAndOpcode(const Element& element, Event& event) const {
    event.task_name = element.Canonical(element.Find("task").value_or(""));
    event.opcode_name = element.Canonical(element.Find("opcode").value_or(""));
    const Task* task = tasks_.Resolve(element, "task");
    if (task != nullptr) event.task = task->value;
    if (event.opcode_name.empty() || (task == nullptr && !event.task_name.empty())) return;
    const std::uint8_t* opcode = task != nullptr ? task->opcodes.Find(event.opcode_name) : nullptr;
    if (opcode == nullptr) {
      opcode =
          opcodes_.Resolve(element, "opcode", event.opcode_name, "declare it in the provider or the task",
                           task != nullptr ? &task->opcodes : nullptr);
    }
    if (opcode != nullptr) event.opcode = *opcode;
  }

  void ReadEvents() {
    const std::vector<Element> elements = element_.Items("events", {"event"});
    Declarations<bool> ids("event");
    Declarations<bool> symbols("symbol");
    NameScope identifiers;
    for (const Element& element : elements) {
      Event event = ReadEvent(element);
      // Values that were out of range have been reported, and would all look like 0.
      if (ParseNumber(element.Find("value").value_or("")) == event.id &&
          ParseNumber(element.Find("version").value_or("0")) == event.version) {
        ids.Add(element, "value", fmt::format("id {}, version {}", event.id, event.version), true);
      }
      if (const std::string symbol(element.Find("symbol").value_or("")); !symbol.empty()) {
        symbols.Add(element, "symbol", symbol, true);
        event.symbol = identifiers.Claim(ToWord(symbol));
      }
      provider_.events.push_back(std::move(event));
    }
    // After the written symbols, so that none of those has to give way.
    for (std::size_t i = 0; i < elements.size(); ++i) {
      Event& event = provider_.events[i];
      if (!event.symbol.empty()) continue;
      const std::string_view name = elements[i].Find("name").value_or("");
      std::string symbol = name.empty() ? fmt::format("Event{}", event.id) : ToWord(name);
      if (event.version != 0) symbol += fmt::format("_V{}", event.version);
      event.symbol = identifiers.Claim(symbol);
    }
    std::ranges::stable_sort(provider_.events, {},
                             [](const Event& event) { return std::pair(event.id, event.version); });
  }

  const Element& element_;
  const StringTable& strings_;
  Provider provider_;

  Declarations<Channel> channels_{"channel",
                                  {{"TraceClassic", {"TraceClassic", 0}},
                                   {"System", {"System", 8}},
                                   {"Application", {"Application", 9}},
                                   {"Security", {"Security", 10}},
                                   {"TraceLogging", {"TraceLogging", 11}},
                                   {"ProviderMetadata", {"ProviderMetadata", 12}}}};
  Declarations<Channel> channel_ids_{"channel id"};
  Declarations<std::uint8_t> levels_{"level",
                                     {{"win:LogAlways", 0},
                                      {"win:Always", 0},  // As PerfView spells it.
                                      {"win:Critical", 1},
                                      {"win:Error", 2},
                                      {"win:Warning", 3},
                                      {"win:Informational", 4},
                                      {"win:Verbose", 5}}};
  Declarations<Task> tasks_{"task", {{"win:None", Task{}}}};
  Declarations<std::uint8_t> opcodes_{"opcode",
                                      {{"win:Info", 0},
                                       {"win:Start", 1},
                                       {"win:Stop", 2},
                                       {"win:DC_Start", 3},
                                       {"win:DC_Stop", 4},
                                       {"win:Extension", 5},
                                       {"win:Reply", 6},
                                       {"win:Resume", 7},
                                       {"win:Suspend", 8},
                                       {"win:Send", 9},
                                       {"win:Receive", 240}}};
  Declarations<std::uint64_t> keywords_{"keyword",
                                        {{"win:AnyKeyword", 0},
                                         {"win:ResponseTime", 1ULL << 48},
                                         {"win:WDIContext", 1ULL << 49},
                                         {"win:WDIDiag", 1ULL << 50},
                                         {"win:SQM", 1ULL << 51},
                                         {"win:AuditFailure", 1ULL << 52},
                                         {"win:AuditSuccess", 1ULL << 53},
                                         {"win:CorrelationHint", 1ULL << 54},
                                         {"win:EventlogClassic", 1ULL << 55}}};
  std::set<std::string> listed_keywords_;
  Declarations<std::size_t> maps_{"map"};
  Declarations<std::size_t> templates_{"template"};
};

}  // namespace

Provider ReadProvider(const Element& element, const StringTable& strings) {
  return ProviderReader(element, strings).Read();
}

}  // namespace gcevents::manifest
