// The Windows build, under Wine.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <set>

#include "tests/dotnet/judge.h"
#include "tests/roundtrip/samples.h"
#include "tests/support/require.h"
#include "tests/wine/wine.h"

namespace gcevents::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;

constexpr int kManifestEventId = 0xFFFE;

// One run of a program, with an ETW session and an EventPipe session that want every event.
struct TracedRun {
  explicit TracedRun(const std::string& program) {
    out = OutputOf(UnderWine(program, {},
                             {{"ETW_STAND_IN_LOG", WindowsPath(log)},
                              {"GCEVENTS_TRACE", WindowsPath(trace)},
                              {"GCEVENTS_PROVIDERS", roundtrip::EveryProvider(manifest)}}));
  }

  // What TraceEvent makes of the calls to ETW, less the manifests.
  json EtwEvents() const {
    json events = json::array();
    for (const json& event : Judge({"etw", log, trace})) {
      if (event["id"] != kManifestEventId) events.push_back(event);
    }
    return events;
  }

  // The same of the EventPipe file, less the backend's own records.
  json EventPipeEvents() const {
    json events = json::array();
    const json judged = JudgeEvents(trace);
    for (const json& event : judged["events"]) {
      if (event["provider"] != "GCEvents-EventPipe") events.push_back(event);
    }
    return events;
  }

  const manifest::Manifest manifest =
      manifest::Parse(manifest::Source::Read(SourceDir() / "manifest/gc-events.man"));
  const TempDir folder;
  const std::filesystem::path log = folder / "etw.log";
  const std::filesystem::path trace = folder / "größe 1.nettrace";
  std::string out;
};

// The stand-in's line for an event, less the thread.
std::string Logged(const roundtrip::Firing& firing) {
  const manifest::Event& event = *firing.event;
  const std::string payload = roundtrip::WireBytes(firing);
  return fmt::format("write {} {} {} {} {} {} {} {} {:02x}", manifest::ToString(firing.provider->guid),
                     event.id, event.version, event.channel, event.level, event.opcode, event.task,
                     event.keywords | event.channel_keywords,
                     fmt::join(std::vector<unsigned char>(payload.begin(), payload.end()), ""));
}

void ExpectTheSameEvents(const json& etw, const json& eventpipe) {
  ASSERT_EQ(etw.size(), eventpipe.size());
  for (std::size_t i = 0; i < etw.size(); ++i) {
    for (const char* key : {"provider", "id", "version", "payload"}) {
      ASSERT_EQ(etw[i][key], eventpipe[i][key]) << etw[i];
    }
  }
}

TEST(Windows, ItsOwnTestsPass) {
  REQUIRE_WINE();
  std::vector<std::string> programs;
  for (const auto& entry : std::filesystem::directory_iterator(WindowsPrograms())) {
    const std::string name = entry.path().filename();
    if (!name.ends_with("_test.exe") && !name.ends_with("_tests.exe")) continue;
    programs.push_back(name);
    const Outcome outcome = RunCommand(UnderWine(name, {"--gtest_brief=1"}));
    EXPECT_EQ(outcome.status, 0) << name << '\n' << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, testing::HasSubstr("[  PASSED  ]")) << name;
  }
  EXPECT_THAT(programs, testing::Contains("etw_test.exe"));
}

TEST(Windows, EveryEventReachesEtwAndEventPipeAsTheManifestSays) {
  REQUIRE_WINE();
  REQUIRE_TOOL("dotnet");
  const TracedRun run("etw_fire_all.exe");
  const std::vector<roundtrip::Firing> firings = roundtrip::Firings(run.manifest);

  std::vector<std::string> writes;
  std::map<std::string, std::vector<std::string>> other_calls;  // By GUID.
  for (std::string line : Lines(ReadFile(run.log))) {
    const std::size_t call_end = line.find(' ');
    if (!line.starts_with("write")) {
      other_calls[line.substr(call_end + 1)].push_back(line.substr(0, call_end));
    } else if (std::stoi(line.substr(line.find(' ', call_end + 1))) != kManifestEventId) {
      const std::size_t thread = line.rfind(' ', line.rfind(' ') - 1);
      writes.push_back(line.erase(thread, line.rfind(' ') - thread));
    }
  }
  for (const auto& provider : run.manifest.providers) {
    EXPECT_THAT(other_calls[manifest::ToString(provider.guid)], ElementsAre("register", "unregister"));
  }
  ASSERT_EQ(writes.size(), firings.size());
  for (std::size_t i = 0; i < firings.size(); ++i) ASSERT_EQ(writes[i], Logged(firings[i]));

  const json decoded = run.EtwEvents();
  const json from_file = run.EventPipeEvents();
  ASSERT_NO_FATAL_FAILURE(ExpectTheSameEvents(decoded, from_file));
  std::size_t built_in = 0;
  std::size_t in_band = 0;
  for (std::size_t i = 0; i < firings.size(); ++i) {
    const auto fields = firings[i].fields();
    const json& read = decoded[i]["fields"];
    if (firings[i].provider->name ==
        "GCEvents") {  // TraceEvent knows it only from the manifest in the trace.
      for (std::size_t j = 0; j < fields.size() && !fields[j].count; ++j, ++in_band) {
        const roundtrip::Value& value = firings[i].values[j];
        EXPECT_EQ(read.at(fields[j].name), IsText(fields[j].type) ? json(value.bytes) : json(value.bits));
      }
    } else if (from_file[i]["parser"] != "dynamic") {  // The round-trip tests check that reading of the file.
      for (const manifest::Field& field : fields) {
        built_in += read.count(field.name);
        EXPECT_EQ(read.value(field.name, json()), from_file[i]["fields"].value(field.name, json()))
            << decoded[i];
      }
    }
  }
  EXPECT_GT(built_in, firings.size());
  EXPECT_GT(in_band, 0U);
}

TEST(Windows, TraceEventSeesTheCollectorsCollections) {
  REQUIRE_WINE();
  REQUIRE_TOOL("dotnet");
  const TracedRun run("etw_collect.exe");
  const json stats = JudgeGcStats(run.trace);
  EXPECT_GT(std::stoi(run.out), 1);
  EXPECT_EQ(stats["total"]["Count"], std::stoi(run.out));
  EXPECT_EQ(stats["EventsLost"], 0);
  // Types and segments are announced to each backend in its own way, so only collections compare.
  const auto collections = [](json events) {
    const std::set<std::string> names{"GC/Start", "GC/Stop", "GC/HeapStats", "GC/PerHeapHistory"};
    std::erase_if(events.get_ref<json::array_t&>(),
                  [&](const json& event) { return !names.contains(event["name"]); });
    return events;
  };
  ExpectTheSameEvents(collections(run.EtwEvents()), collections(run.EventPipeEvents()));
}

// The order of elements and the required attributes are those of Microsoft's WPRControlProfiles.xsd.
TEST(WprProfile, HasTheSchemasShapeAndTheDefaultKeywords) {
  pugi::xml_document xml;
  ASSERT_TRUE(xml.load_file((BuildDir() / "generated/gc_events.generated/gc_events/events.wprp").c_str()));
  const pugi::xml_node profiles = xml.select_node("/WindowsPerformanceRecorder[@Version]/Profiles").node();
  std::vector<std::string> kinds;
  std::set<std::string> ids;
  for (const pugi::xml_node node : profiles) {
    if (kinds.empty() || kinds.back() != node.name()) kinds.emplace_back(node.name());
    EXPECT_TRUE(ids.insert(node.attribute("Id").value()).second);
  }
  EXPECT_THAT(kinds,
              ElementsAre("SystemCollector", "EventCollector", "SystemProvider", "EventProvider", "Profile"));
  for (const auto& reference : profiles.select_nodes("Profile//@Value")) {
    EXPECT_THAT(ids, testing::Contains(reference.attribute().value()));
  }

  const auto manifest = manifest::Parse(manifest::Source::Read(SourceDir() / "manifest/gc-events.man"));
  for (const auto& [detail, level] : {std::pair("Light", 4), {"Verbose", 5}}) {
    for (const char* mode : {"File", "Memory"}) {
      const std::string profile = fmt::format(
          "../Profile[@Id='gc_events.{0}.{1}' and @Name='gc_events' and @Description and @DetailLevel='{0}' "
          "and @LoggingMode='{1}']/Collectors/EventCollectorId/EventProviders/EventProviderId/@Value",
          detail, mode);
      for (const auto& provider : manifest.providers) {
        const std::string query =
            fmt::format("EventProvider[@Name='{}' and @Level={} and @Id={}]/Keywords/Keyword",
                        manifest::ToString(provider.guid), level, profile);
        EXPECT_EQ(profiles.select_node(query.c_str()).node().attribute("Value").as_ullong(),
                  provider.default_keywords)
            << query;
      }
    }
  }
}

}  // namespace
}  // namespace gcevents::test
