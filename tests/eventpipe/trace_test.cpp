// What TraceEvent makes of this process's sessions.
#include <gcevents/session.h>
#include <gtest/gtest.h>
#include <piped/events.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <random>

#include "backends/eventpipe/clock.h"
#include "tests/dotnet/judge.h"
#include "tests/eventpipe/sinks.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

using nlohmann::json;

class Trace : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("dotnet"); }

  // Those between the opening and the closing record.
  json Events() const {
    json events = JudgeEvents(path_).at("events");
    EXPECT_EQ(events.front()["name"], "TraceStart");
    EXPECT_EQ(events.back()["name"], "TraceEnd");
    EXPECT_EQ(events.back()["fields"]["EventsWritten"], events.size() - 2);
    events.erase(0);
    events.erase(events.size() - 1);
    return events;
  }

  TempDir dir_;
  std::filesystem::path path_ = dir_ / "t.nettrace";
};

std::uint64_t Now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

TEST_F(Trace, DescribesFieldsAsFarAsTheFormatCan) {
  {
    const Session session(path_);
    const std::array<std::uint16_t, 2> pair{7, 8};
    piped::FireKinds(-3, 2.5, true, reinterpret_cast<void*>(0x1234), {1, 2, 3, {4, 5, 6, 7, 8, 9, 10, 11}},
                     "žluť", {-9, "here"}, pair, 0.5F);
    const std::array<piped::ListsPeople, 2> people{{{"Ann", 30}, {"", 4}}};
    const std::array<std::uint32_t, 3> hidden{};
    piped::FireLists(people, std::array{std::byte{1}, std::byte{2}}, "word", hidden, 5);
    piped::FireBulk(std::vector<piped::BulkNodes>(4079, {1, 2}));
    piped::FireRestart();
    const std::array cells{-1, 2};
    const std::array<piped::NestsRows, 2> rows{{{cells, true}, {{}, false}}};
    piped::FireNests({2001, 2, 6, 3, 4, 5, 6, 7}, rows, std::array<Text, 2>{"a", "bc"}, "ok", {9, "no"});
  }
  const json events = Events();
  ASSERT_EQ(events.size(), 5U);
  EXPECT_EQ(events[0]["fields"], json::parse(R"({"Tiny": -3, "Real": 2.5, "Flag": true, "Where": 4660,
      "Id": "00000001-0002-0003-0405-060708090a0b", "Name": "žluť", "Point": {"X": -9, "Label": "here"},
      "Pair": {"0": 7, "1": 8}, "Last": 0.5})"));
  EXPECT_EQ(events[1]["fields"],
            json::parse(R"({"People": [{"Name": "Ann", "Age": 30}, {"Name": "", "Age": 4}],
      "Blob": [1, 2], "Word": "word", "Total": 3})"));
  EXPECT_EQ(events[2]["fields"]["Nodes"], json(std::vector<json>(4079, {{"Address", 1}, {"Size", 2}})));
  EXPECT_EQ(events[4]["fields"], json::parse(R"({"Day": {"Year": 2001, "Month": 2, "DayOfWeek": 6, "Day": 3,
      "Hour": 4, "Minute": 5, "Second": 6, "Milliseconds": 7}, "Names": ["a", "bc"], "Half": {"Shown": 9},
      "Rows": [{"Cells": [-1, 2], "Flag": true}, {"Cells": [], "Flag": false}], "Code": {"0": "o", "1": "k"}})"));
  EXPECT_EQ(events[3]["name"], "Restart");
  EXPECT_EQ(events[3]["provider"], "Piped");
  EXPECT_EQ(events[3]["keywords"], piped::Piped::keywords::Usual);
  EXPECT_EQ(events[3]["level"], 4);
  EXPECT_EQ(events[3]["process"], getpid());
  EXPECT_EQ(events[3]["thread"], gettid());
  EXPECT_EQ(std::filesystem::status(path_).permissions(), std::filesystem::perms{0600});
}

TEST_F(Trace, CarriesPayloadsOfEverySize) {
  std::mt19937 random(1);
  std::vector<std::string> texts;
  {
    const Session session(path_, kSmallAndPatient);
    for (std::size_t i = 0; i < 400; ++i) {
      const std::size_t longest = kMaxPayloadBytes / 2 - 1;
      std::string& text = texts.emplace_back(i % 20 != 0   ? random() % 70
                                             : i % 40 != 0 ? longest
                                                           : random() % longest,
                                             ' ');
      for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
      piped::FireSay(text);
    }
  }
  std::vector<std::string> read;
  for (const json& event : Events()) read.push_back(event["fields"]["Text"]);
  EXPECT_TRUE(read == texts);
}

TEST_F(Trace, TimestampsAreThoseOfTheMonotonicClock) {
  {
    const Session session(path_);
    for (int i = 0; i < 300; ++i) {
      piped::FireTick(Now());
      std::this_thread::sleep_for(std::chrono::microseconds(i * 7));
      piped::FireTick(Now());
    }
  }
  // Each fire lies between its own reading of the clock and the next one.
  constexpr std::uint64_t kSlack = 2000;
  const json events = Events();
  for (std::size_t i = 0; i + 1 < events.size(); ++i) {
    const std::uint64_t time = events[i]["timestamp"];
    ASSERT_GE(time + kSlack, events[i]["fields"]["Number"]);
    ASSERT_LE(time - kSlack, events[i + 1]["fields"]["Number"]);
  }
}

TEST_F(Trace, EventsOfThreadsThatTakeTurnsAreInOrder) {
  constexpr std::uint64_t kTurns = 10'000;
  {
    const Session session(path_, kSmallAndPatient);
    std::atomic<std::uint64_t> turn = 0;
    const auto play = [&](std::uint64_t first) {
      for (std::uint64_t mine = first; mine < kTurns; mine += 2) {
        for (int spins = 0; turn.load(std::memory_order_acquire) != mine; ++spins) {
          if (spins > 10'000) std::this_thread::sleep_for(std::chrono::microseconds(1));
        }
        piped::FireTick(mine);
        turn.store(mine + 1, std::memory_order_release);
      }
    };
    const std::jthread other(play, 1);
    play(0);
  }
  const json events = Events();
  ASSERT_EQ(events.size(), kTurns);
  for (std::size_t i = 0; i < kTurns; ++i) {
    ASSERT_EQ(events[i]["fields"]["Number"], i);
    ASSERT_EQ(events[i]["thread"] == gettid(), i % 2 == 0);
  }
}

TEST_F(Trace, EveryLostEventIsCounted) {
  Pipe pipe;
  pipe.is_stalled = true;
  Session session(pipe.MakeSink(), {.buffer_bytes = 128 * 1024, .stall_limit = std::chrono::seconds(1)});
  const std::string too_long(kMaxPayloadBytes, 'x');
  piped::FireSay(too_long);  // Before the thread's first event.
  for (int i = 0; i < 50'000; ++i) piped::FireTick(0);
  std::jthread([] { piped::FireTick(0); }).join();  // A thread that never gets one through.
  pipe.is_stalled = false;
  ASSERT_TRUE(WaitUntil([&] { return pipe.bytes().size() > 50'000; }));
  for (int i = 0; i < 50'000; ++i) piped::FireDetail(0);
  piped::FireSay(too_long);  // After its last.
  const SessionResult result = session.Stop();
  WriteFile(path_, pipe.bytes());

  EventCounts counts = JudgeCount(path_);
  EXPECT_GT(counts.lost, 40'000);
  EXPECT_GT(counts.by_name["Detail"], 0);
  EXPECT_EQ(counts.by_name["Tick"] + counts.by_name["Detail"] + counts.lost, 100'003);
  EXPECT_EQ(result.events_lost, static_cast<std::uint64_t>(counts.lost));
}

TEST_F(Trace, ASignalHandlerMayInterruptAFire) {
  Session session(path_);
  static std::atomic<int> signals;
  const auto earlier = std::signal(SIGUSR1, [](int) {
    piped::FireDetail(0);
    ++signals;
  });
  // The first signal is raised in the middle of a fire. The others come when they come.
  const auto encode = [](const void*, std::byte* out, Strings) noexcept {
    std::raise(SIGUSR1);
    std::memset(out, 0, sizeof(std::uint64_t));
    return sizeof(std::uint64_t);
  };
  Dispatch(piped::Piped::provider().events()[0], audience::kEventPipe,
           {sizeof(std::uint64_t), encode, nullptr});
  std::int64_t ticks = 1;
  {
    const std::jthread pest([target = pthread_self()](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        pthread_kill(target, SIGUSR1);
        std::this_thread::sleep_for(std::chrono::microseconds(10));
      }
    });
    for (; signals < 300 && ticks < 3'000'000; ++ticks) piped::FireTick(0);
  }
  std::signal(SIGUSR1, SIG_IGN);  // Discards one that is pending.
  std::signal(SIGUSR1, earlier);
  session.Stop();
  EventCounts counts = JudgeCount(path_);
  EXPECT_EQ(counts.by_name["Tick"], ticks);
  EXPECT_EQ(counts.by_name["Detail"] + counts.lost, signals);
  EXPECT_GT(counts.by_name["Detail"], 0);
}

TEST(Interval, MapsTicksOntoItsOwnSpanOfTime) {
  const eventpipe::Interval interval({1000, 50}, {3000, 150});
  EXPECT_EQ(interval.TimeOf(2000), 100U);
  EXPECT_EQ(interval.TimeOf(10), 50U);
  EXPECT_EQ(interval.TimeOf(4000), 150U);
  EXPECT_FALSE(interval.EndsBefore(3000));
  EXPECT_TRUE(interval.EndsBefore(3001));
}

TEST(Interval, SurvivesACounterThatStartsAgain) {
  const eventpipe::Interval interval({9000, 50}, {100, 150});
  EXPECT_FALSE(interval.EndsBefore(9500));
  EXPECT_FALSE(interval.EndsBefore(20));
  EXPECT_TRUE(interval.EndsBefore(101));
  EXPECT_EQ(interval.TimeOf(9500), 50U);
}

}  // namespace
}  // namespace gcevents::test
