// Fires the sample events in the way that its argument names.
#include <dlfcn.h>
#include <sample/events.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/wait.h"

namespace {

void Shapes() {
  const std::int32_t first[] = {1, -2};
  const std::int32_t second[] = {3, 4};
  const sample::TableRow rows[] = {{"ett", first, 1.0F}, {u"tv\u00E5", second, -2.0F}};
  const gcevents::Guid id{0x01020304, 0x0506, 0x0708, {9, 10, 11, 12, 13, 14, 15, 16}};
  sample::FireTable(rows, id, sample::Access::Write, 0.5F, -7);
  sample::FireTable({}, {}, sample::Access::Read, 1.5F, 7);
  sample::FireStep_V2(5, sample::Color::Sea_green_);
  sample::FireSay("wide", "narrow");
  sample::FireBlob(std::vector(60'000, std::byte{0xAB}));
  sample::FirePing();
}

void Texts() {
  sample::FireSay(std::string("a\0b\xFF", 4), u"\u00E9");
  sample::FireSay(std::u16string((gcevents::kMaxPayloadBytes - 4) / 2, u'\u540D'), "x");
}

void Latest() {
  struct Few {
    int Number;
    sample::Color Color;
  };
  struct All : Few {
    int Obsolete;
  };
  sample::latest::FireStep(Few{1, sample::Color::Red});
  sample::latest::FireStep(All{{2, sample::Color::Red}, 3});
}

void Paint() {
  struct Facts {
    sample::Color Color;
  };
  sample::latest::FirePaint(Facts{sample::Color::Ultraviolet});
  sample::latest::FirePaint(Facts{sample::Color::Red});
  std::printf("dropped: %d\n", static_cast<int>(gcevents::DroppedEvents()));
}

void WaitForTracer() {
  std::printf("enabled: %d\n", sample::latest::IsEnabledStep());
  std::fflush(stdout);
  gcevents::test::WaitUntil([] { return sample::latest::IsEnabledStep(); });
}

std::atomic<bool> is_terminated;

void Repeat() {
  std::signal(SIGTERM, [](int) { is_terminated = true; });
  WaitForTracer();
  std::puts("firing");
  std::fflush(stdout);
  for (std::uint32_t number = 0; !is_terminated; ++number) {
    sample::FireStep_V1(number);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  for (int i = 0; i < 200'000; ++i) sample::FireSay("wide", "narrow");
}

void Modules() {
  for (std::uint32_t round = 0; round < 2; ++round) {
    void* module = dlopen(MODULE_PATH, RTLD_NOW);
    if (module == nullptr) std::abort();
    reinterpret_cast<void (*)(std::uint32_t)>(dlsym(module, "FireFromModule"))(10 + round);
    sample::FireStep_V1(20 + round);
    dlclose(module);
    sample::FireStep_V1(30 + round);
  }
}

// The child's threads take over the stacks of those that lttng-ust had in the parent.
void ThreadsInChild() {
  if (fork() == 0) {
    std::vector<std::jthread> threads(10);
    for (std::jthread& thread : threads) thread = std::jthread([] { sample::FirePing(); });
    threads.clear();
    std::exit(0);
  }
  int status = 0;
  if (wait(&status) < 0 || status != 0) std::abort();
}

// Forks and exits while other threads are in the middle of firing.
void Forks() {
  for (int i = 0; i < 2; ++i) {
    std::thread([] {
      for (;;) sample::FireSay("wide", "narrow");
    }).detach();
  }
  for (int i = 0; i < 10; ++i) {
    if (fork() == 0) {
      sample::FireStep_V1(static_cast<std::uint32_t>(getpid()));
      std::exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) std::abort();
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"shapes", Shapes}, {"texts", Texts},     {"latest", Latest}, {"paint", Paint},
      {"repeat", Repeat}, {"modules", Modules}, {"forks", Forks},   {"threads-in-child", ThreadsInChild}};
  scenarios.at(argv[1])();
}
