// Does what its first argument names, under GCEVENTS_TRACE. Fails if it sees that tracing did it harm.
#include <dlfcn.h>
#include <fcntl.h>
#include <gcevents/session.h>
#include <piped/events.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>

namespace {

using namespace std::chrono_literals;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(1);
}

void FireTicks(std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) piped::FireTick(i);
}

[[noreturn]] void FireForever() {
  const std::vector<piped::BulkNodes> nodes(4000);
  while (true) {
    FireTicks(100);
    piped::FireBulk(nodes);
  }
}

void Say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

bool fires_at_exit = false;

struct FiresWhenDestroyed {
  ~FiresWhenDestroyed() {
    if (fires_at_exit) piped::FireDetail(0);
  }
} static_object;

void Kinds() {
  piped::FireTick(0);
  piped::FireDetail(0);
  piped::FireCostly(0);
}

void Exit() {
  fires_at_exit = true;
  std::atexit([] { piped::FireDetail(0); });
  for (int i = 0; i < 3; ++i) {
    std::thread([] {
      while (true) FireTicks(1000);
    }).detach();
  }
  std::this_thread::sleep_for(2ms);
  std::exit(0);
}

void Endless() {
  piped::FireDetail(0);
  Say("firing");
  FireForever();
}

void Idle() {
  piped::FireTick(0);
  Say("idle");
  while (true) pause();
}

void UntilTheSessionEnds() {
  while (piped::IsEnabledTick()) FireTicks(1000);
}

void Fork() {
  FireTicks(1);
  const std::jthread busy([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(50us)) piped::FirePlain();
  });
  for (int i = 0; i < 20; ++i) {
    if (fork() == 0) {
      Require(!piped::IsEnabledTick(), "a forked child has no session");
      piped::FireDetail(0);
      std::exit(0);
    }
    int status = -1;
    Require(wait(&status) > 0 && status == 0, "the child ends well");
  }
  FireTicks(1);
}

void SessionAfterFork() {
  gcevents::Session parents("parent.nettrace");
  FireTicks(1);
  if (fork() == 0) {
    Require(parents.has_ended() && !parents.Stop().error.empty(), "the parent's session is not the child's");
    gcevents::Session own("child.nettrace");
    FireTicks(10);
    Require(own.Stop().events_written == 10, "the child records");
    std::_Exit(0);
  }
  int status = -1;
  Require(wait(&status) > 0 && status == 0, "the child ends well");
}

// One child is given the variable as this process got it. The other starts after this process has ended.
void Children() {
  FireTicks(10);
  Require(std::system("GCEVENTS_TRACE=t.nettrace $PROGRAM kinds") == 0, "the first child runs");
  Require(std::system("(while [ ! -e go ]; do sleep 0.01; done; $PROGRAM kinds; touch done) &") == 0,
          "the second child is started");
  FireTicks(10);
}

void Unload() {
  FireTicks(1);
  for (int i = 0; i < 20; ++i) {
    void* module = dlopen(MODULE_PATH, RTLD_NOW);
    Require(module != nullptr, "the module loads");
    for (const char* name : {"FireTicks", "FireMarks"}) {
      reinterpret_cast<void (*)(std::uint64_t)>(dlsym(module, name))(5);
    }
    dlclose(module);
    Require(dlopen(MODULE_PATH, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the module unloads");
  }
  FireTicks(1);
}

// Prints how much the peak of memory grew, in KB, over the last nine tenths.
void Threads() {
  pthread_key_t key{};
  pthread_key_create(&key, [](void*) { piped::FireDetail(0); });
  rusage early{};
  for (int i = 0; i < 10'000; ++i) {
    std::jthread([&] {
      pthread_setspecific(key, &key);
      piped::FireTick(0);
    }).join();
    if (i == 1000) getrusage(RUSAGE_SELF, &early);
  }
  rusage late{};
  getrusage(RUSAGE_SELF, &late);
  std::printf("%ld\n", late.ru_maxrss - early.ru_maxrss);
}

void CloseDescriptors() {
  FireTicks(10);
  for (int number = 3; number < 600; ++number) close(number);
  for (int number = 3; number < 600; ++number)
    Require(open("own", O_WRONLY | O_CREAT, 0600) >= 0, "files open");
  FireTicks(100'000);
}

// A writer that took this signal would die of it, and the process too.
void BlockSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM);
  FireTicks(200'000);
  int number = 0;
  Require(sigwait(&signals, &number) == 0, "the signal waits");
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"kinds", Kinds},
      {"exit", Exit},
      {"endless", Endless},
      {"idle", Idle},
      {"until-ended", UntilTheSessionEnds},
      {"fork", Fork},
      {"session-after-fork", SessionAfterFork},
      {"children", Children},
      {"unload", Unload},
      {"threads", Threads},
      {"close", CloseDescriptors},
      {"block-signal", BlockSignal},
  };
  Require(argc == 2 && scenarios.contains(argv[1]), "a scenario is named");
  scenarios.at(argv[1])();
}
