#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "backends/eventpipe/os.h"
#include "backends/eventpipe/signals_linux.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace gcevents::eventpipe::os {
namespace {

std::atomic<void (*)()> exit_handler;

// The loader runs this after the destructors of every module that uses this library. A handler given
// to atexit would run before those of the statics that are older than itself.
__attribute__((destructor)) void RunExitHandler() {
  if (const auto handler = exit_handler.load()) handler();
}

}  // namespace

std::uint32_t ProcessId() noexcept { return static_cast<std::uint32_t>(getpid()); }
std::uint64_t ThreadId() noexcept { return static_cast<std::uint64_t>(syscall(SYS_gettid)); }

void WaitWhile(std::atomic<std::uint32_t>& word, std::uint32_t value,
               std::chrono::milliseconds limit) noexcept {
  const timespec timeout{static_cast<time_t>(limit.count() / 1000),
                         static_cast<long>(limit.count() % 1000 * 1'000'000)};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &timeout);
}

void WakeOne(std::atomic<std::uint32_t>& word) noexcept { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

bool CycleCounterIsReliable() {
#if defined(__x86_64__)
  constexpr unsigned kPowerManagementLeaf = 0x8000'0007;
  constexpr unsigned kInvariantCounter = 1U << 8;
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid(kPowerManagementLeaf, &unused, &unused, &unused, &features);
  // The kernel keeps time by the counter only while it finds the processors in step.
  std::string kernels_choice;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> kernels_choice;
  return (features & kInvariantCounter) != 0 && kernels_choice == "tsc";
#else
  return false;
#endif
}

SystemTime UtcNow() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm utc{};
  gmtime_r(&now.tv_sec, &utc);
  const auto narrow = [](long number) { return static_cast<std::uint16_t>(number); };
  return {narrow(utc.tm_year + 1900), narrow(utc.tm_mon + 1),
          narrow(utc.tm_wday),        narrow(utc.tm_mday),
          narrow(utc.tm_hour),        narrow(utc.tm_min),
          narrow(utc.tm_sec),         narrow(now.tv_nsec / 1'000'000)};
}

void StartThread(std::function<void()> body) {
  const BlockedSignals inherited;
  std::thread([body = std::move(body)] {
    pthread_setname_np(pthread_self(), "gcevents-writer");
    body();
  }).detach();
}

void Warn(const std::string& message) noexcept {
  const BlockedSignals blocked;
  dprintf(STDERR_FILENO, "gcevents: %s\n", message.c_str());  // Another thread may hold stderr's lock.
}

std::filesystem::path Variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// Unlike adding a variable, this only swaps a pointer, so other threads may read the environment.
void ReplaceVariable(const char* name, const std::filesystem::path& value) { setenv(name, value.c_str(), 1); }

void AtExit(void (*handler)()) { exit_handler = handler; }

void AtFork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

ThreadKey::ThreadKey(void (*at_thread_exit)(void*)) noexcept
    : is_valid_(pthread_key_create(&key_, at_thread_exit) == 0) {}

void* ThreadKey::Get() const noexcept { return is_valid_ ? pthread_getspecific(key_) : nullptr; }

// glibc allocates nothing for a process's first 32 keys, which makes this safe in a signal handler.
void ThreadKey::Set(void* value) const noexcept {
  if (is_valid_) pthread_setspecific(key_, value);
}

}  // namespace gcevents::eventpipe::os
