// Fires probes.man's events.
//   shapes      one of each shape, with the values that the tests know
//   ticks N     N ticks, through latest::
//   forks N     as a daemon of one thread, N ticks, each after a child has come and gone
//   attach      waits for a tracer, and repeats `shapes` until it leaves
//   interrupt   tick 1; waits for SIGINT or SIGTERM; tick 2; exit status 7
#include <probes/events.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

extern "C" GCEVENTS_NOINLINE void FireShapes() {
  probes::FireBare();
  probes::FireSix(-5, 65535, true, 0xFFFF'FFFF'FFFF'FFFE, -9'000'000'000, 4'000'000'000);
  const std::array<probes::WidePairs, 2> pairs{{{1, 100}, {2, 200}}};
  probes::FireWide(11, u"größe𝄞", pairs, reinterpret_cast<void*>(0xABCD), 1.5, "note",
                   {0x12345678, 1, 2, {3, 4, 5, 6, 7, 8, 9, 10}}, -77);
  std::fflush(stdout);  // A tail call would take this function off the stack.
}

namespace {

void Tick(std::uint32_t number) {
  const struct {
    std::uint32_t Number, Twice;
  } facts{number, 2 * number};
  probes::latest::FireTick(facts);
}

// On one CPU, the kernel switches straight from parent to child.
void TickBetweenForks(std::uint64_t count) {
  cpu_set_t here{};
  CPU_SET(sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);
  if (fork() != 0) return;  // Leaves LTTng's threads behind.
  for (std::uint32_t i = 0; i < count; ++i) {
    if (fork() == 0) _exit(0);
    wait(nullptr);
    Tick(i);
  }
  _exit(0);
}

void Say(const char* word) {
  std::puts(word);
  std::fflush(stdout);
}

}  // namespace

// Visible, as one build of this file is a shared library.
__attribute__((visibility("default"))) int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "shapes") {
    FireShapes();
  } else if (mode == "ticks") {
    const auto count = std::stoul(argv[2]);
    for (std::uint32_t i = 0; i < count; ++i) Tick(i);
  } else if (mode == "forks") {
    TickBetweenForks(std::stoul(argv[2]));
  } else if (mode == "attach") {
    Say(probes::IsEnabledSix() ? "enabled" : "waiting");
    while (!probes::IsEnabledSix()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    while (probes::IsEnabledSix()) {
      FireShapes();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  } else if (mode == "interrupt") {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    Tick(1);
    Say("waiting");
    int number = 0;
    sigwait(&signals, &number);
    Tick(2);
    return 7;
  }
  return 0;
}
