// What recording costs the firing thread, beside the least that any tracer must do.
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <gc_events/events.h>
#include <gcevents/session.h>
#include <piped/events.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <cstring>
#include <list>
#include <thread>

#include "tests/support/files.h"
#include "tests/support/ratios.h"

namespace gcevents::bench {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using test::TempDir;

constexpr auto kKind = gc_events::GCRootKindMap::Handle;
constexpr std::size_t kMarkSize = 18;
constexpr const char* kTmpfs = "/dev/shm";
const SessionOptions kEverything{{{"*"}}};

struct Mark {
  std::uint32_t HeapNum;
  std::uint16_t ClrInstanceID;
  gc_events::GCRootKindMap Type;
  std::uint64_t Bytes;
};

double Nanoseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

std::uint64_t ReadCounter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
#endif
}

double Percentile(std::vector<double> values, double percent) {
  std::sort(values.begin(), values.end());
  return values[static_cast<std::size_t>(static_cast<double>(values.size() - 1) * percent / 100)];
}

void RequireAll(Session& session, std::uint64_t fired) {
  const SessionResult result = session.Stop();
  if (result.events_written != fired) throw std::runtime_error("events are missing: " + result.error);
}

// The main goal: firing without a pause, so that a writer that cannot keep up shows.

void Floor(benchmark::State& state) {
  std::array<std::array<std::uint64_t, 6>, 1024> ring;
  for (std::uint64_t i = 0; state.KeepRunning(); ++i) {
    ring[i % ring.size()] = {ReadCounter(), i, i, i, i, i};
    benchmark::DoNotOptimize(ring);
  }
}
BENCHMARK(Floor);

#if defined(__x86_64__)
// What the clock alone costs while several threads fire, and their timestamps must be in order.
void FencedCounter(benchmark::State& state) {
  while (state.KeepRunning()) {
    __builtin_ia32_lfence();
    benchmark::DoNotOptimize(ReadCounter());
  }
}
BENCHMARK(FencedCounter);
#endif

void FireToFile(benchmark::State& state) {
  const TempDir dir;
  Session session(dir / "t.nettrace", kEverything);
  std::uint64_t fired = 0;
  while (state.KeepRunning()) gc_events::FireGCMarkWithType(1, 2, kKind, fired++);
  RequireAll(session, fired);
}
BENCHMARK(FireToFile);

// From the first fire until the session has stopped.
void MeasureThroughput() {
  constexpr std::uint64_t kEvents = 20'000'000;
  std::vector<double> rates;
  std::vector<double> cpu_times;
  for (int run = 0; run < 3; ++run) {
    const TempDir dir(kTmpfs);
    Session session(dir / "t.nettrace", kEverything);
    const double start = Nanoseconds(CLOCK_MONOTONIC);
    const double cpu_start = Nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (std::uint64_t i = 0; i < kEvents; ++i) gc_events::FireGCMarkWithType(1, 2, kKind, i);
    RequireAll(session, kEvents);
    rates.push_back(kEvents * 1e3 / (Nanoseconds(CLOCK_MONOTONIC) - start));
    cpu_times.push_back((Nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / kEvents);
  }
  PrintRatio("EventPipe to tmpfs, none lost / 20 million a second", Percentile(rates, 50), 20, "M/s",
             {Goal::kAtLeast, 1});
  std::printf("CPU time of the firing thread and the writer together: %.1f ns an event\n",
              Percentile(cpu_times, 50));
}

// How old the newest event that a kill would lose can be.
void MeasureDelay() {
  const TempDir dir;
  const Session session(dir / "t.nettrace", kEverything);
  double longest = 0;
  for (int i = 0; i < 20; ++i) {
    const auto size = fs::file_size(dir / "t.nettrace");
    const double start = Nanoseconds(CLOCK_MONOTONIC);
    piped::FirePlain();
    while (fs::file_size(dir / "t.nettrace") == size) std::this_thread::sleep_for(200us);
    longest = std::max(longest, Nanoseconds(CLOCK_MONOTONIC) - start);
    std::this_thread::sleep_for(200us);
  }
  PrintRatio("EventPipe, longest delay of an event / 200 ms", longest / 1e6, 200, "ms", {Goal::kAtMost, 1});
}

// The other paths: bursts that fit in the buffer, timed by the firing threads' own CPU clocks.

class SocketSink : public Sink {
 public:
  SocketSink() {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends_.data()) != 0) throw std::runtime_error("no socket");
    reader_ = std::thread([this] {
      for (std::vector<char> buffer(1 << 18); read(ends_[1], buffer.data(), buffer.size()) > 0;) {
      }
    });
  }
  ~SocketSink() override {
    close(ends_[0]);
    reader_.join();
    close(ends_[1]);
  }

  std::size_t Write(Bytes bytes) override {
    return static_cast<std::size_t>(std::max<ssize_t>(write(ends_[0], bytes.data(), bytes.size()), 0));
  }

 private:
  std::array<int, 2> ends_{};
  std::thread reader_;
};

using Repeat = std::function<void(std::uint64_t count)>;

template <class Fire>
Repeat Repeatedly(const Fire& fire) {
  return [fire](std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) fire(i);
  };
}

struct Path {
  std::string name;
  std::size_t payload_size;
  Repeat fire;
  std::size_t threads = 1;
  std::size_t sessions = 1;
  bool to_socket = false;
};

constexpr std::size_t kBurstBytes = 8 << 20;
constexpr int kBursts = 7;
constexpr int kPasses = 7;  // Over all paths, so that a slow second on a shared machine spoils none of them.

// A read of the cycle counter, and a copy of the payload for each session, into as much memory as a
// burst takes.
Repeat Baseline(const Path& path, std::span<std::byte> memory) {
  return [&path, memory, payload = std::vector<std::byte>(path.payload_size + 1),
          next = std::size_t{0}](std::uint64_t count) mutable {
    const std::size_t size = path.payload_size;
    const std::size_t copies = path.sessions;
    std::size_t at = next;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t ticks = ReadCounter();
      for (std::size_t copy = 0; copy < copies; ++copy, at += sizeof ticks + size) {
        if (at + sizeof ticks + size > memory.size()) at = 0;
        std::memcpy(&memory[at], &ticks, sizeof ticks);
        std::memcpy(&memory[at] + sizeof ticks, payload.data(), size);
      }
      benchmark::ClobberMemory();
    }
    next = at;
  };
}

struct Timings {
  std::vector<double> burst_means;
  std::vector<double> single_calls;  // Each includes a read of the monotonic clock.

  void TimeBurst(const Repeat& repeat, std::uint64_t count) {
    const double start = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    repeat(count);
    burst_means.push_back((Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start) / static_cast<double>(count));
  }

  void TimeEach(const Repeat& repeat, std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) {
      const auto start = std::chrono::steady_clock::now();
      repeat(1);
      single_calls.push_back(static_cast<double>((std::chrono::steady_clock::now() - start).count()));
    }
  }

  void Add(const Timings& other) {
    burst_means.insert(burst_means.end(), other.burst_means.begin(), other.burst_means.end());
    single_calls.insert(single_calls.end(), other.single_calls.begin(), other.single_calls.end());
  }

  void PrintPercentiles(const char* label) const {
    std::printf("  %s p50 %.0f, p99 %.0f, p99.9 %.0f ns", label, Percentile(single_calls, 50),
                Percentile(single_calls, 99), Percentile(single_calls, 99.9));
  }
};

struct Result {
  Timings ours;
  Timings floor;
};

void Measure(const Path& path, Result& result) {
  const TempDir dir(kTmpfs);
  std::list<Session> sessions;
  while (sessions.size() < path.sessions) {
    if (path.to_socket) {
      sessions.emplace_back(std::make_unique<SocketSink>(), kEverything);
    } else {
      sessions.emplace_back(dir / std::to_string(sessions.size()), kEverything);
    }
  }
  const std::size_t bytes = kBurstBytes / path.threads;
  const std::uint64_t count = bytes / (path.payload_size + 16) / path.sessions;
  const std::uint64_t singles = std::min<std::uint64_t>(count, 20'000 / path.threads);
  std::vector<Timings> ours(path.threads);
  std::vector<Timings> floors(path.threads);
  std::barrier in_step(static_cast<std::ptrdiff_t>(path.threads), []() noexcept { usleep(10'000); });
  std::vector<std::jthread> threads(path.threads);
  for (std::size_t i = 0; i < path.threads; ++i) {
    threads[i] = std::jthread([&, i] {
      std::vector<std::byte> memory(bytes);
      const Repeat baseline = Baseline(path, memory);
      for (int burst = 0; burst < kBursts; ++burst) {
        in_step.arrive_and_wait();
        floors[i].TimeBurst(baseline, count);
        floors[i].TimeEach(baseline, singles);
        ours[i].TimeBurst(path.fire, count);
        in_step.arrive_and_wait();
        ours[i].TimeEach(path.fire, singles);
      }
    });
  }
  threads.clear();
  for (Session& session : sessions) RequireAll(session, (count + singles) * kBursts * path.threads);
  for (std::size_t i = 0; i < path.threads; ++i) {
    result.ours.Add(ours[i]);
    result.floor.Add(floors[i]);
  }
}

void Print(const Path& path, const Result& result) {
  PrintRatio("EventPipe, " + path.name + " / clock and copy", Median(result.ours.burst_means),
             Median(result.floor.burst_means), "ns", {Goal::kAtMost, 2});
  std::printf("  in the fastest tenth of bursts: %.2fx.",
              Percentile(result.ours.burst_means, 10) / Percentile(result.floor.burst_means, 10));
  result.ours.PrintPercentiles("One call with its timer:");
  result.floor.PrintPercentiles("baseline:");
  std::puts("");
}

template <class Unit>
Path TextPath(const std::string& name, const Unit* piece, std::size_t repeats) {
  std::basic_string<Unit> text;
  for (std::size_t i = 0; i < repeats; ++i) text += piece;
  const std::size_t size = Text(text).ToUtf16(nullptr) + sizeof(char16_t);
  return {name, size, Repeatedly([text](std::uint64_t) { piped::FireSay(text); })};
}

void MeasurePaths() {
  const Repeat marks = Repeatedly([](std::uint64_t i) { gc_events::FireGCMarkWithType(1, 2, kKind, i); });
  const Repeat latest =
      Repeatedly([](std::uint64_t i) { gc_events::latest::FireGCMarkWithType(Mark{1, 2, kKind, i}); });
  const Repeat scalars = Repeatedly([](std::uint64_t i) {
    const auto n = static_cast<std::uint32_t>(i);
    piped::FireScalars(i, n, n, i, n, n, i, n, n, i, n, n, i, n, n);
  });
  const std::vector<piped::BulkNodes> nodes(3750);
  void* module = dlopen(MODULE_PATH, RTLD_NOW);
  if (module == nullptr) throw std::runtime_error(dlerror());
  const std::vector<Path> paths{
      {"GCMarkWithType", kMarkSize, marks},
      {"through latest::", kMarkSize, latest},
      {"from a shared library", kMarkSize,
       reinterpret_cast<void (*)(std::uint64_t)>(dlsym(module, "FireMarks"))},
      {.name = "2 threads", .payload_size = kMarkSize, .fire = marks, .threads = 2},
      {.name = "64 threads", .payload_size = kMarkSize, .fire = marks, .threads = 64},
      {.name = "4 sessions", .payload_size = kMarkSize, .fire = marks, .sessions = 4},
      {.name = "to a socket", .payload_size = kMarkSize, .fire = marks, .to_socket = true},
      {"no payload", 0, Repeatedly([](std::uint64_t) { piped::FirePlain(); })},
      {"15 scalars", 80, scalars},
      TextPath("short ASCII string", "System.String", 1),
      TextPath("long ASCII string", "System.Collections.Generic.List`1", 30),
      TextPath("short non-ASCII string", "Žluťoučký.Kůň", 1),
      TextPath("long non-ASCII string", "Příliš.Žluťoučký.Kůň.名前空間.Список", 30),
      TextPath("short non-ASCII string, given as UTF-16", u"Žluťoučký.Kůň", 1),
      TextPath("long non-ASCII string, given as UTF-16", u"Příliš.Žluťoučký.Kůň.名前空間.Список", 30),
      {"60 KB of structs", 2 + nodes.size() * sizeof nodes[0],
       Repeatedly([&](std::uint64_t) { piped::FireBulk(nodes); })},
  };
  std::vector<Result> results(paths.size());
  for (int pass = 0; pass < kPasses; ++pass) {
    for (std::size_t i = 0; i < paths.size(); ++i) Measure(paths[i], results[i]);
  }
  for (std::size_t i = 0; i < paths.size(); ++i) Print(paths[i], results[i]);
}

}  // namespace
}  // namespace gcevents::bench

int main(int argc, char** argv) {
  using namespace gcevents::bench;
  RunBenchmarks(argc, argv);
  CompareBenchmarks("EventPipe to a file / cycle counter and 48-byte store", "FireToFile", "Floor",
                    {Goal::kAtMost, 1.75});
  MeasureThroughput();
  MeasureDelay();
  MeasurePaths();
}
