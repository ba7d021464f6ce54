// What the EventPipe backend needs from the operating system, files aside.
#pragma once

#include <gcevents/schema.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

namespace gcevents::eventpipe::os {

// These four are safe in a signal handler.
std::uint32_t ProcessId() noexcept;
std::uint64_t ThreadId() noexcept;
// Sleeps while `word` holds `value`, for at most `limit`. May return early.
void WaitWhile(std::atomic<std::uint32_t>& word, std::uint32_t value,
               std::chrono::milliseconds limit) noexcept;
void WakeOne(std::atomic<std::uint32_t>& word) noexcept;

// Whether the cycle counter runs at a constant rate, and agrees between processors.
bool CycleCounterIsReliable();
SystemTime UtcNow();

// Starts a detached thread that takes no signals.
void StartThread(std::function<void()> body);

// One line on standard error. A closed pipe or a file size limit there raises no signal.
void Warn(const std::string& message) noexcept;

// Empty if unset, and in a program that runs with more rights than its caller.
std::filesystem::path Variable(const char* name);
void ReplaceVariable(const char* name, const std::filesystem::path& value);

// Has `handler` run at exit, after the program's static destructors. There is room for one.
void AtExit(void (*handler)());
void AtFork(void (*before)(), void (*in_parent)(), void (*in_child)());

// A pointer for each thread, with a function that receives it when the thread ends.
class ThreadKey {
 public:
  explicit ThreadKey(void (*at_thread_exit)(void*)) noexcept;
  void* Get() const noexcept;
  void Set(void* value) const noexcept;

 private:
  unsigned key_ = 0;
  bool is_valid_ = false;
};

}  // namespace gcevents::eventpipe::os
