// The diagnostics socket, against clients that are slow, broken or gone.
#include <fcntl.h>
#include <gc_events/events.h>
#include <gcevents/gc/diagnostics.h>
#include <gcevents/gc/heap.h>
#include <gcevents/session.h>
#include <sys/stat.h>

#include <fstream>
#include <future>
#include <list>
#include <random>

#include "tests/dotnet/judge.h"
#include "tests/live/client.h"
#include "tests/support/fork.h"
#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
namespace clr = gc_events::DotNETRuntime;

constexpr std::uint64_t kBadEncoding = 0x8013'1384, kUnknownCommand = 0x8013'1385,
                        kUnknownMagic = 0x8013'1386;

void FireEvents(int count) {
  for (int i = 0; i < count; ++i) clr::FireGCEnd_V1(static_cast<std::uint32_t>(i), 0, 0);
}

class Socket : public testing::Test {
 protected:
  Socket() { setenv("TMPDIR", dir_.path().c_str(), 1); }
  ~Socket() override {
    gc::CloseDiagnostics();
    for (const char* name : {"TMPDIR", "GCEVENTS_DIAGNOSTICS", "DOTNET_DiagnosticPorts"}) unsetenv(name);
  }

  void Open(std::chrono::milliseconds stall_limit = 60s) {
    path_ = gc::OpenDiagnostics({.stall_limit = stall_limit});
    ASSERT_TRUE(fs::is_socket(path_));
  }

  bool Answers() const {
    return Client(path_).Ask(Request(4, 0)).number == static_cast<std::uint64_t>(getpid());
  }
  static std::uint64_t Collect(const Client& client) {
    return client.Collect(clr::kProviderName, clr::keywords::GCKeyword);
  }

  EventCounts Count(const std::string& stream) const {
    WriteFile(dir_ / "stream.nettrace", stream);
    return JudgeCount(dir_ / "stream.nettrace");
  }

  const TempDir dir_{"/tmp"};  // A socket's path must be short.
  fs::path path_;
};

TEST_F(Socket, OpensOnceForItsOwnerAlone) {
  const mode_t mask = umask(0);
  Open();
  umask(mask);
  EXPECT_EQ(gc::OpenDiagnostics(), path_);
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_TRUE(Answers());
  gc::CloseDiagnostics();
  EXPECT_TRUE(fs::is_empty(dir_.path()));
}

TEST_F(Socket, TurnsAwayAnotherUserWhateverTheFileAllows) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root, to become another user";
  Open();
  fs::permissions(dir_.path(), fs::perms::all);
  fs::permissions(path_, fs::perms::all);
  EXPECT_TRUE(HoldsInChild([&] {
    if (setuid(65534) != 0) return false;
    const Client client(path_);
    client.Send(Request(4, 0));
    return client.Read().empty();
  }));
}

TEST_F(Socket, RefusesBadRequestsAndCarriesOn) {
  Open(1s);
  const auto error = [&](const std::string& request) {
    const Client client(path_);
    client.Send(request);
    client.FinishSending();
    const Client::Reply reply = client.Ask("");
    return reply.is_ok ? 0 : reply.number;
  };
  EXPECT_EQ(error("GET / HTTP/1.1\r\nHost: x\r\n\r\n"), kUnknownMagic);
  EXPECT_EQ(error(std::string(100'000, 'x')), kUnknownMagic);
  EXPECT_EQ(error(Request(2, 99)), kUnknownCommand);
  EXPECT_EQ(error(Request(4, 0).replace(14, 2, Encode<std::uint16_t>(3))), kBadEncoding);
  EXPECT_EQ(error(Request(4, 0).replace(14, 2, Encode<std::uint16_t>(65'535))), kBadEncoding);
  const std::string payload = CollectPayload("Provider", 1);
  for (std::size_t size = 0; size < payload.size(); ++size) {
    EXPECT_EQ(error(Request(2, 3, payload.substr(0, size))), kBadEncoding) << size;
  }
  EXPECT_EQ(error(Request(2, 3, std::string(payload).replace(9, 4, Encode(~0U)))),
            kBadEncoding);  // Providers.
  EXPECT_NE(error(Request(2, 3, std::string(payload).replace(9, 4, Encode(0U)))), 0U);

  std::mt19937 random(3);
  for (int i = 0; i < 300; ++i) {
    std::string request = Request(2, 3, payload);
    for (int j = 0; j < 3; ++j) request[14 + random() % (request.size() - 14)] = static_cast<char>(random());
    error(request);  // Throws unless there is a reply.
  }
  EXPECT_TRUE(Answers());
}

TEST_F(Socket, AHalfSentRequestKeepsNobodyWaitingAndTimesOut) {
  Open(1s);
  const Client silent(path_), half(path_);
  half.Send(Request(4, 0).substr(0, 10));
  EXPECT_TRUE(Answers());
  EXPECT_EQ(half.Ask("").number, kBadEncoding);
  EXPECT_EQ(silent.Ask("").number, kBadEncoding);
}

TEST_F(Socket, RefusesSessionsPastTheLimitUntilSomeEnd) {
  Open();
  std::list<Client> clients;
  const std::string request = Request(2, 3, CollectPayload("Provider", 1));
  while (clients.emplace_back(path_).Ask(request).is_ok) ASSERT_LT(clients.size(), 200U);
  EXPECT_GT(clients.size(), 8U);
  clients.clear();
  EXPECT_TRUE(WaitUntil([&] { return Client(path_).Ask(request).is_ok; }));
}

TEST_F(Socket, AClientCannotStopTheProgramsOwnSession) {
  Open();
  const Session own(dir_ / "own.nettrace");
  StopSession(path_, own.id());
  EXPECT_FALSE(own.has_ended());
}

TEST_F(Socket, AStalledClientLosesEventsThatAreAllCounted) {
  REQUIRE_TOOL("dotnet");
  constexpr int kFired = 400'000;
  Open(500ms);
  const Client stalled(path_);
  const std::uint64_t session = Collect(stalled);
  FireEvents(kFired);
  auto stream = std::async(std::launch::async, [&] { return stalled.Read(); });
  ASSERT_TRUE(StopSession(path_, session));

  EventCounts counts = Count(stream.get());
  EXPECT_GT(counts.by_name["GC/Stop"], 0);
  EXPECT_GT(counts.lost, 0);
  EXPECT_EQ(counts.by_name["GC/Stop"] + counts.lost, kFired);
}

TEST_F(Socket, AClientThatDiesCostsTheOthersNothing) {
  REQUIRE_TOOL("dotnet");
  constexpr int kFired = 400'000;
  Open();
  const Client healthy(path_);
  const std::uint64_t session = Collect(healthy);
  auto stream = std::async(std::launch::async, [&] { return healthy.Read(); });
  auto dying = std::make_unique<Client>(path_);
  Collect(*dying);
  auto firing = std::async(std::launch::async, FireEvents, kFired);
  dying->Read(10'000);
  dying.reset();
  firing.get();
  ASSERT_TRUE(StopSession(path_, session));

  EventCounts counts = Count(stream.get());
  EXPECT_EQ(counts.by_name["GC/Stop"], kFired);
  EXPECT_EQ(counts.lost, 0);
  EXPECT_TRUE(WaitUntil([] { return !clr::IsEnabledGCEnd_V1(); }));
}

TEST_F(Socket, AStalledClientDoesNotPreventExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    Open(200ms);
    const Client stalled(path_);
    Collect(stalled);
    FireEvents(400'000);
    fs::remove_all(dir_.path());
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(Socket, AForkedChildLeavesTheParentsSocketAloneAndMayOpenItsOwn) {
  REQUIRE_FORK();
  REQUIRE_TOOL("dotnet");
  Open();
  const Client client(path_);
  const std::uint64_t session = Collect(client);
  FireEvents(10);
  const auto fire_and_exit = [] {
    FireEvents(1000);
    std::exit(0);
    return false;
  };
  const auto open_another = [&, parents = path_] {
    Open();
    const bool works = path_ != parents && Answers();
    gc::CloseDiagnostics();
    return works;
  };
  EXPECT_TRUE(HoldsInChild(fire_and_exit));
  EXPECT_TRUE(HoldsInChild(open_another));
  EXPECT_EQ(std::distance(fs::directory_iterator(dir_.path()), {}), 1);
  FireEvents(10);
  ASSERT_TRUE(StopSession(path_, session));
  EXPECT_EQ(Count(client.Read()).by_name["GC/Stop"], 20);
}

TEST_F(Socket, TakesTheNumberOfNoClosedStandardStream) {
  REQUIRE_FORK();
  EXPECT_TRUE(HoldsInChild([&] {
    close(STDOUT_FILENO);
    Open();
    return fcntl(STDOUT_FILENO, F_GETFD) < 0 && Answers();
  }));
}

TEST_F(Socket, LeavesAloneTheFilesOfAProgramThatHasClosedItsDescriptors) {
  REQUIRE_FORK();
  const fs::path file = dir_ / "data";
  EXPECT_TRUE(HoldsInChild([&] {
    Open();
    const int own = open(file.c_str(), O_WRONLY | O_CREAT, 0600);
    std::vector<int> replaced;
    for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
      const bool is_ours = entry.is_socket() || fs::read_symlink(entry) == "anon_inode:[eventfd]";
      if (is_ours) replaced.push_back(std::stoi(entry.path().filename()));
    }
    for (const int number : replaced) dup2(own, number);
    alarm(50);  // Sooner than the wait for threads that cannot be woken would end.
    gc::CloseDiagnostics();
    return replaced.size() >= 2 && fs::is_empty(file);
  }));
}

TEST_F(Socket, AnUnusableFolderGetsOneLine) {
  const fs::path too_long = dir_ / std::string(120, 'x');
  fs::create_directory(too_long);
  for (const fs::path& folder : {too_long, dir_ / "absent"}) {
    setenv("TMPDIR", folder.c_str(), 1);
    testing::internal::CaptureStderr();
    EXPECT_EQ(gc::OpenDiagnostics(), "");
    EXPECT_EQ(gc::OpenDiagnostics(), "");
    const std::vector<std::string> lines = Lines(testing::internal::GetCapturedStderr());
    ASSERT_EQ(lines.size(), 1U);
    EXPECT_NE(lines[0].find(folder), std::string::npos);
    gc::CloseDiagnostics();
  }
}

TEST_F(Socket, AGivenPathReplacesOnlyAKilledProcesssSocket) {
  path_ = dir_ / "é socket";
  HoldsInChild([&] { return gc::OpenDiagnostics({path_}) == path_ && raise(SIGKILL) == 0; });
  ASSERT_TRUE(fs::is_socket(path_));
  EXPECT_EQ(gc::OpenDiagnostics({path_}), path_);
  EXPECT_TRUE(HoldsInChild([&] { return gc::OpenDiagnostics({path_}).empty(); }));
  EXPECT_TRUE(Answers());
  gc::CloseDiagnostics();

  WriteFile(path_, "precious");
  EXPECT_EQ(gc::OpenDiagnostics({path_}), "");
  gc::CloseDiagnostics();
  EXPECT_EQ(ReadFile(path_), "precious");
}

TEST_F(Socket, TheCollectorOpensItUnlessToldNotTo) {
  const auto opens = [&](const gc::HeapOptions& options) {
    const gc::Heap heap(options);
    const bool is_open = !fs::is_empty(dir_.path());
    gc::CloseDiagnostics();
    return is_open;
  };
  EXPECT_TRUE(opens({}));
  EXPECT_FALSE(opens({.diagnostics = false}));
  for (const char* name : {"GCEVENTS_DIAGNOSTICS", "DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC",
                           "COMPlus_EnableDiagnostics"}) {
    setenv(name, "0", 1);
    EXPECT_FALSE(opens({})) << name;
    unsetenv(name);
  }
}

// Plays the tool that launched this process.
class Launch : public Socket {
 protected:
  Launch() {
    const sockaddr_un address = AddressOf(dir_ / "tool");
    EXPECT_EQ(bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    listen(listener_, 8);
    setenv("DOTNET_DiagnosticPorts", (dir_ / "tool,suspend,connect").c_str(), 1);
  }
  ~Launch() override { close(listener_); }

  static std::future<fs::path> Start(std::chrono::milliseconds limit) {
    return std::async(std::launch::async, [=] { return gc::OpenDiagnostics({.resume_limit = limit}); });
  }

  std::unique_ptr<Client> Accept() const {
    auto client = std::make_unique<Client>(accept(listener_, nullptr, nullptr));
    EXPECT_TRUE(client->Read(34).starts_with("ADVR_V1"));
    return client;
  }

  int listener_ = socket(AF_UNIX, SOCK_STREAM, 0);
};

TEST_F(Launch, HoldsTheProgramUntilResumed) {
  auto opening = Start(1h);
  const auto recording = Accept();
  Collect(*recording);
  EXPECT_EQ(opening.wait_for(50ms), std::future_status::timeout);
  EXPECT_TRUE(Accept()->Ask(Request(4, 1)).is_ok);
  EXPECT_TRUE(fs::is_socket(opening.get()));
  EXPECT_TRUE(clr::IsEnabledGCEnd_V1());
}

TEST_F(Launch, RunsOnIfTheToolDies) {
  auto opening = Start(1h);
  Accept();
  close(std::exchange(listener_, -1));
  EXPECT_TRUE(fs::is_socket(opening.get()));
}

TEST_F(Launch, RunsOnIfTheToolNeverAnswers) { EXPECT_TRUE(fs::is_socket(Start(100ms).get())); }

}  // namespace
}  // namespace gcevents::test
