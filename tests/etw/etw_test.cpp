// The ETW backend over the stand-in for Windows.
#include <etw/events.h>
#include <gc_events/events.h>
#include <gmock/gmock.h>
#include <windows.h>

#include <atomic>
#include <cstring>
#include <random>
#include <thread>

#include "tests/etw/stand_in.h"

namespace gcevents::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr Guid kGuid{0x0b8f3a52, 0x6c1e, 0x4d7a, {0xb0, 0xf4, 0x92, 0xa7, 0xc3, 0x5e, 0x1d, 0x68}};
constexpr std::uint64_t kA = 0x1;
constexpr std::uint64_t kB = 0x1'0000'0000;
constexpr std::uint64_t kFirstChannel = std::uint64_t{1} << 63;
enum : int { kAlways = 1, kWarningA, kInfoB, kVerboseAB, kDescribed = 0x105 };

void FireEach() {
  etw::FireAlways();
  etw::FireWarningA();
  etw::FireInfoB();
  etw::FireVerboseAB();
  etw::FireDescribed({});
}

std::vector<int> TakeIds(EtwSession& session) {
  std::vector<int> ids;
  for (const EtwEvent& event : session.TakeEvents()) {
    if (event.id != kManifestEventId) ids.push_back(event.id);
  }
  return ids;
}

// What one session gets, having checked that nothing else reached Windows.
std::vector<int> IdsFor(const EtwSession::Options& options) {
  EtwSession session(kGuid, options);
  const std::size_t writes = EtwWrites();
  FireEach();
  std::vector<int> ids = TakeIds(session);
  EXPECT_EQ(EtwWrites() - writes, ids.size());
  return ids;
}

// Puts chunks together, checking their envelopes.
std::vector<std::string> TakeManifests(EtwSession& session) {
  std::vector<std::string> manifests;
  std::string text;
  int chunks = 0;
  for (const EtwEvent& event : session.TakeEvents()) {
    if (event.id != kManifestEventId) continue;
    EXPECT_EQ(std::tuple(event.version, event.level, event.opcode, event.task, event.keywords),
              std::tuple(1, 0, 0xFE, 0xFFFE, 0x00FF'FFFF'FFFF'FFFFU));
    EXPECT_EQ(event.payload.substr(0, 4), std::string("\x01\x01\x00\x5B", 4));
    std::array<std::uint16_t, 2> count_and_index{};
    std::memcpy(count_and_index.data(), event.payload.data() + 4, 4);
    EXPECT_EQ(count_and_index[1], chunks);
    text += event.payload.substr(8);
    if (++chunks < count_and_index[0]) continue;
    manifests.push_back(std::exchange(text, ""));
    chunks = 0;
  }
  return manifests;
}

TEST(Etw, NothingIsEnabledWithoutASession) {
  {
    const EtwSession came_and_went(kGuid, {});
  }
  const std::size_t writes = EtwWrites();
  FireEach();
  EXPECT_EQ(EtwWrites(), writes);
  EXPECT_FALSE(etw::IsEnabledAlways());
}

TEST(Etw, TheDescriptorIsTheManifests) {
  EtwSession session(kGuid, {});
  etw::FireDescribed(std::as_bytes(std::span("ab", 2)));
  const EtwEvent event = session.TakeEvents().back();
  EXPECT_EQ(std::tuple(event.id, event.version, event.channel, event.level, event.opcode, event.task),
            std::tuple(kDescribed, 3, 17, 2, 42, 777));
  EXPECT_EQ(event.keywords, kB | kFirstChannel);
  EXPECT_EQ(event.payload, std::string("\x02\0\0\0ab", 6));
}

TEST(Etw, LevelAndKeywordsFollowEtwsRules) {
  EXPECT_THAT(IdsFor({}), ElementsAre(kAlways, kWarningA, kInfoB, kVerboseAB, kDescribed));
  EXPECT_THAT(IdsFor({.level = 3}), ElementsAre(kAlways, kWarningA, kDescribed));
  EXPECT_THAT(IdsFor({.level = 5, .any = kA}), ElementsAre(kAlways, kWarningA, kVerboseAB));
  EXPECT_THAT(IdsFor({.level = 5, .any = kA, .all = kA | kB}), ElementsAre(kAlways, kVerboseAB));
  EXPECT_THAT(IdsFor({.level = 4, .all = kB}), ElementsAre(kAlways, kInfoB, kDescribed));
  EXPECT_THAT(IdsFor({.any = kFirstChannel}), ElementsAre(kAlways, kDescribed));
}

TEST(Etw, EachOfSeveralSessionsGetsWhatItWouldAlone) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  const std::array<std::uint64_t, 5> masks{0, kA, kB, kA | kB, kFirstChannel};
  const auto pick = [&] {
    return EtwSession::Options{static_cast<std::uint8_t>(random() % 6), masks[random() % 5],
                               masks[random() % 4]};
  };
  for (int round = 0; round < 200; ++round) {
    const EtwSession::Options first = pick();
    const EtwSession::Options second = pick();
    const std::vector<int> first_alone = IdsFor(first);
    const std::vector<int> second_alone = IdsFor(second);
    auto leaver = std::make_unique<EtwSession>(kGuid, first);
    EtwSession stayer(kGuid, second);
    FireEach();
    ASSERT_EQ(TakeIds(*leaver), first_alone);
    ASSERT_EQ(TakeIds(stayer), second_alone);
    leaver.reset();
    FireEach();
    ASSERT_EQ(TakeIds(stayer), second_alone);
  }
}

TEST(Etw, TheLargestPayloadFitsAndALargerOneIsDropped) {
  EtwSession session(kGuid, {});
  const std::vector<std::byte> bytes(kMaxPayloadBytes - 3);
  const std::uint64_t dropped = DroppedEvents();
  etw::FireDescribed(std::span(bytes).subspan(1));
  etw::FireDescribed(bytes);
  EXPECT_EQ(session.TakeEvents().back().payload.size(), kMaxPayloadBytes);
  EXPECT_EQ(DroppedEvents() - dropped, 1U);
}

TEST(Etw, PublishesItsOwnManifestOnEnableAndOnCaptureState) {
  EtwSession session(kGuid, {.level = 4, .any = kB});
  const std::vector<std::string> first = TakeManifests(session);
  ASSERT_EQ(first.size(), 1U);
  EXPECT_THAT(first[0], HasSubstr(R"(<provider name="Etw-Test")"));
  EXPECT_THAT(first[0], HasSubstr(R"(<event value="261")"));
  EXPECT_THAT(first[0], HasSubstr("Größe &lt;%1"));
  EXPECT_THAT(first[0], Not(HasSubstr("Other")));
  EXPECT_THAT(first[0], Not(HasSubstr("gce:description")));

  session.CaptureState();
  EXPECT_EQ(TakeManifests(session), first);
  FireEach();
  EXPECT_THAT(TakeIds(session), ElementsAre(kAlways, kInfoB, kDescribed));
}

TEST(Etw, ALongManifestFitsTheSmallestBuffers) {
  EtwSession session(gc_events::DotNETRuntime::provider().info().guid, {.buffer_bytes = 4096});
  EXPECT_THAT(TakeManifests(session), ElementsAre(testing::EndsWith("</instrumentationManifest>")));
  EXPECT_EQ(session.lost, 0U);
}

TEST(Etw, ADllJoinsAnEarlierSessionAndUnregistersAsItUnloads) {
  EtwSession session(kGuid, {.level = 4, .any = kB});
  session.TakeEvents();
  for (int round = 0; round < 3; ++round) {
    const HMODULE module = LoadLibraryA("etw_module.dll");
    ASSERT_NE(module, nullptr);
    EXPECT_EQ(EtwRegistrations(kGuid), 2U);
    EXPECT_EQ(TakeManifests(session).size(), 1U);
    reinterpret_cast<void (*)()>(GetProcAddress(module, "FireInfo"))();
    EXPECT_THAT(TakeIds(session), ElementsAre(kInfoB));
    FreeLibrary(module);
    EXPECT_EQ(EtwRegistrations(kGuid), 1U);
    EXPECT_EQ(TakeManifests(session).size(), 1U);
  }
}

TEST(Etw, SessionsComeAndGoWhileAnotherThreadFires) {
  EtwSession steady(kGuid, {.level = 3, .any = kA});
  std::atomic<bool> is_done = false;
  std::thread controller([&] {
    while (!is_done) const EtwSession passing(kGuid, {.level = 5, .any = kB});
  });
  for (int i = 0; i < 5000; ++i) etw::FireWarningA();
  is_done = true;
  controller.join();
  EXPECT_EQ(TakeIds(steady), std::vector<int>(5000, kWarningA));
}

}  // namespace
}  // namespace gcevents::test
