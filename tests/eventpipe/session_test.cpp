// The session API, as far as it shows without a reader. Runs on Windows too.
#include <gcevents/session.h>
#include <gmock/gmock.h>
#include <piped/events.h>

#include <list>
#include <random>

#include "tests/eventpipe/sinks.h"
#include "tests/support/files.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Change = SessionObserver::Change;

constexpr std::uint64_t kMark = 0x2165'6D20'646E'6946;
constexpr const char* kMarkBytes = "Find me!";
constexpr char kEndTag = 1;

void FireTicks(std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) piped::FireTick(i);
}

// How many of each kind is a power of ten, so that a total tells which were recorded.
void FireEachKind() {
  piped::FirePlain();
  FireTicks(10);
  for (int i = 0; i < 100; ++i) piped::FireDetail(0);
  for (int i = 0; i < 1000; ++i) piped::FireCostly(0);
}

TEST(Session, RecordsExactlyItsKeywordsAndLevel) {
  const std::vector<std::pair<std::vector<Subscription>, std::uint64_t>> cases{
      {{}, 111},
      {{{"Piped"}}, 1111},
      {{{"*"}}, 1111},
      {{{"piped"}}, 0},
      {{{"Piped", piped::Piped::keywords::Details}}, 101},
      {{{"Piped", 0}}, 1},
      {{{"Piped", ~0ULL, 4}}, 1011},
      {{{"Piped", ~0ULL, 3}}, 0},
      {{{"Piped", ~0ULL, 0}}, 1111},
      {{{"Piped", piped::Piped::keywords::Usual}, {"Piped", piped::Piped::keywords::Costly}}, 1011},
  };
  std::vector<Pipe> pipes(cases.size());
  std::vector<std::unique_ptr<Session>> sessions(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    sessions[i] = std::make_unique<Session>(pipes[i].MakeSink(), SessionOptions{cases[i].first});
  }
  // Each sees one more round than the one that stopped before it.
  for (std::size_t round = 1; round <= cases.size(); ++round) {
    const std::size_t i = round * 7 % cases.size();
    FireEachKind();
    EXPECT_EQ(sessions[i]->Stop().events_written, round * cases[i].second) << "case " << i;
  }
  EXPECT_FALSE(piped::IsEnabledPlain());
}

TEST(Session, PausesAndResumes) {
  Pipe pipe;
  Session session(pipe.MakeSink(), {.paused = true});
  EXPECT_FALSE(piped::IsEnabledTick());
  FireTicks(1);
  session.Resume();
  FireTicks(10);
  session.Pause();
  FireTicks(100);
  session.Resume();
  FireTicks(1000);
  EXPECT_EQ(session.Stop().events_written, 1010U);
  session.Resume();
  EXPECT_FALSE(piped::IsEnabledTick());
  EXPECT_EQ(session.Stop().events_written, 1010U);
  EXPECT_FALSE(pipe.has_sink);
}

TEST(Session, DeliversWithoutBeingStopped) {
  const TempDir dir;
  const fs::path path = dir / u8"späť a.nettrace";
  Session session(path);
  EXPECT_EQ(ReadFile(path).back(), kEndTag);
  piped::FireTick(kMark);
  EXPECT_TRUE(WaitUntil([&] { return ReadFile(path).find(kMarkBytes) != std::string::npos; }));
}

TEST(Session, KeepsAnEarlierFileAndLeavesALiveOneAlone) {
  const TempDir dir;
  WriteFile(dir / "t", "earlier");
  Session session(dir / "t");
  try {
    const Session second(dir / "t");
    ADD_FAILURE() << "two sessions share a file";
  } catch (const std::system_error& error) {
    EXPECT_EQ(error.code(), std::errc::device_or_resource_busy);
  }
  piped::FireTick(kMark);
  EXPECT_EQ(session.Stop().error, "");
  EXPECT_EQ(ReadFile(dir / "t.old"), "earlier");
  EXPECT_THAT(ReadFile(dir / "t"), HasSubstr(kMarkBytes));
  EXPECT_EQ(std::distance(fs::directory_iterator(dir.path()), {}), 2);
}

TEST(Session, RefusesWhatItCannotStart) {
  const TempDir dir;
  EXPECT_THROW(Session(dir / "missing" / "t"), std::system_error);
  EXPECT_THROW(Session{dir.path()}, std::system_error);
  EXPECT_THROW(Session(nullptr, {}), std::system_error);
  std::array<Pipe, 64> pipes;
  std::list<Session> sessions;
  for (Pipe& pipe : pipes) sessions.emplace_back(pipe.MakeSink(), SessionOptions{});
  EXPECT_THROW(Session(dir / "t"), std::system_error);
  EXPECT_TRUE(fs::is_empty(dir.path()));
  FireTicks(3);
  for (Session& session : sessions) EXPECT_EQ(session.Stop().events_written, 3U);
}

TEST(Session, LosesNothingToASlowReader) {
  Pipe pipe;
  pipe.on_write = [] { std::this_thread::sleep_for(std::chrono::microseconds(200)); };
  Session session(pipe.MakeSink(), kSmallAndPatient);
  {
    std::array<std::jthread, 8> threads;
    for (auto& thread : threads) thread = std::jthread(FireTicks, 30'000);
  }
  const SessionResult result = session.Stop();
  EXPECT_EQ(result.events_written, 240'000U);
  EXPECT_EQ(result.events_lost, 0U);
}

TEST(Session, AStalledReaderCostsOnlyItsOwnEvents) {
  Pipe stalled;
  Pipe healthy;
  stalled.is_stalled = true;
  Session first(stalled.MakeSink(), kSmallAndImpatient);
  Session second(healthy.MakeSink(), kSmallAndPatient);
  FireTicks(100'000);
  const SessionResult result = first.Stop();
  EXPECT_THAT(result.error, HasSubstr("stopped taking"));
  EXPECT_EQ(result.events_lost, 100'000U);
  EXPECT_EQ(second.Stop().events_written, 100'000U);
}

TEST(Session, EndsWhenItsReaderGoes) {
  Pipe pipe;
  Session session(pipe.MakeSink(), kSmallAndPatient);
  pipe.is_closed = true;
  FireTicks(100'000);
  EXPECT_TRUE(WaitUntil([&] { return session.has_ended() && !pipe.has_sink; }));
  EXPECT_FALSE(piped::IsEnabledTick());
  EXPECT_NE(session.Stop().error, "");
}

TEST(Session, AWriterThatFiresDoesNotWaitForItself) {
  Pipe pipe;
  std::atomic<bool> has_fired = false;
  pipe.is_stalled = true;
  pipe.on_write = [&] {
    if (!has_fired) FireTicks(100'000);
    has_fired = true;
  };
  Session session(pipe.MakeSink(), kSmallAndPatient);
  pipe.is_stalled = false;
  ASSERT_TRUE(WaitUntil([&] { return has_fired.load(); }));
  const SessionResult result = session.Stop();
  EXPECT_GT(result.events_lost, 0U);
  EXPECT_EQ(result.events_written + result.events_lost, 100'000U);
}

TEST(Session, StartsAndStopsUnderFire) {
  std::array<std::jthread, 3> threads;
  for (auto& thread : threads) {
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::jthread(FireTicks, 100).join();
        FireTicks(3000);
      }
    });
  }
  // Slots pass between sessions that want the ticks and sessions that must never see one.
  std::mt19937 random(1);
  for (int i = 0; i < 60; ++i) {
    std::array<Pipe, 2> pipes;
    Session busy(pipes[0].MakeSink(), kSmallAndPatient);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 1000));
    EXPECT_EQ(busy.Stop().error, "");
    Session quiet(pipes[1].MakeSink(), {{{"Piped", piped::Piped::keywords::Details}}});
    piped::FireDetail(0);
    EXPECT_EQ(quiet.Stop().events_written, 1U);
  }
}

TEST(SessionObserver, SeesEachChangeOnceItIsInEffect) {
  std::array<Pipe, 2> pipes;
  Session earlier(pipes[0].MakeSink(), {{{"Other", 1, 4, "key=value"}}});
  std::mutex mutex;
  std::vector<std::tuple<SessionId, Change, bool>> seen;
  const SessionObserver observer([&](SessionId id, const SessionOptions& options, Change change) {
    EXPECT_EQ(options.subscriptions.empty(), id != earlier.id());
    const std::lock_guard lock(mutex);
    seen.emplace_back(id, change, piped::IsEnabledTick());
    piped::FireTick(0);
  });
  Session session(pipes[1].MakeSink(), {});
  session.Pause();
  session.Pause();
  session.Resume();
  EXPECT_EQ(session.Stop().events_written, 2U);
  earlier.Stop();
  EXPECT_THAT(seen, ElementsAre(std::tuple(earlier.id(), Change::kStarted, false),
                                std::tuple(session.id(), Change::kStarted, true),
                                std::tuple(session.id(), Change::kPaused, false),
                                std::tuple(session.id(), Change::kResumed, true),
                                std::tuple(session.id(), Change::kEnded, false),
                                std::tuple(earlier.id(), Change::kEnded, false)));
}

TEST(SessionObserver, HearsOfASessionThatFails) {
  std::atomic<int> ends = 0;
  const SessionObserver observer(
      [&](SessionId, const SessionOptions&, Change change) { ends += change == Change::kEnded ? 1 : 0; });
  Pipe pipe;
  pipe.is_closed = true;
  Session session(pipe.MakeSink(), {});
  EXPECT_TRUE(WaitUntil([&] { return ends == 1; }));
  session.Stop();
  EXPECT_EQ(ends, 1);
}

TEST(ExclusiveDelivery, ReachesOneSessionFromOneThread) {
  std::array<Pipe, 2> pipes;
  Session chosen(pipes[0].MakeSink(), {});
  Session other(pipes[1].MakeSink(), {});
  FireTicks(1);
  {
    const ExclusiveDelivery delivery(chosen.id());
    FireTicks(10'000);
    std::jthread(FireTicks, 10).join();
    EXPECT_TRUE(delivery.is_whole());
    piped::FireSay(std::string(kMaxPayloadBytes, 'x'));
    EXPECT_FALSE(delivery.is_whole());
  }
  FireTicks(100);
  EXPECT_EQ(chosen.Stop().events_written, 10'111U);
  EXPECT_EQ(chosen.Stop().events_lost, 1U);
  EXPECT_EQ(other.Stop().events_written, 111U);
  EXPECT_EQ(other.Stop().events_lost, 0U);
  EXPECT_FALSE(ExclusiveDelivery(chosen.id()).is_whole());
}

TEST(ExclusiveDelivery, FailsASessionWithoutAnEndTag) {
  const TempDir dir;
  Session session(dir / "t");
  ExclusiveDelivery delivery(session.id());
  delivery.FailSession("the snapshot has a hole");
  piped::FireTick(kMark);
  EXPECT_FALSE(delivery.is_whole());
  EXPECT_EQ(session.Stop().error, "the snapshot has a hole");
  EXPECT_NE(ReadFile(dir / "t").back(), kEndTag);
  EXPECT_THAT(ReadFile(dir / "t"), Not(HasSubstr(kMarkBytes)));
}

}  // namespace
}  // namespace gcevents::test
