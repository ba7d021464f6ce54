#include <windows.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "backends/eventpipe/os.h"

namespace gcevents::eventpipe::os {
namespace {

std::wstring Widen(const char* ascii) { return std::filesystem::path(ascii).native(); }

}  // namespace

std::uint32_t ProcessId() noexcept { return GetCurrentProcessId(); }
std::uint64_t ThreadId() noexcept { return GetCurrentThreadId(); }

void WaitWhile(std::atomic<std::uint32_t>& word, std::uint32_t value,
               std::chrono::milliseconds limit) noexcept {
  const DWORD callers_error = GetLastError();
  WaitOnAddress(&word, &value, sizeof value, static_cast<DWORD>(limit.count()));
  SetLastError(callers_error);
}

void WakeOne(std::atomic<std::uint32_t>& word) noexcept { WakeByAddressSingle(&word); }

bool CycleCounterIsReliable() { return false; }  // Windows does not say.

SystemTime UtcNow() {
  SYSTEMTIME now;
  GetSystemTime(&now);
  return std::bit_cast<SystemTime>(now);
}

void StartThread(std::function<void()> body) { std::thread(std::move(body)).detach(); }

void Warn(const std::string& message) noexcept { std::fprintf(stderr, "gcevents: %s\n", message.c_str()); }

std::filesystem::path Variable(const char* name) {
  const wchar_t* value = _wgetenv(Widen(name).c_str());
  return value != nullptr ? value : L"";
}

void ReplaceVariable(const char* name, const std::filesystem::path& value) {
  _wputenv_s(Widen(name).c_str(), value.c_str());
}

void AtExit(void (*handler)()) {
  // Our threads and handlers outlive a FreeLibrary.
  static const char in_this_library = 0;
  HMODULE library = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &in_this_library,
                     &library);

  // A DLL's own atexit handlers run after Windows has killed the writer threads. Those in the table of
  // the C run-time library run before.
#if defined(_UCRT)
  _crt_atexit(handler);
#else
  const FARPROC process_atexit = GetProcAddress(GetModuleHandleA("msvcrt.dll"), "atexit");
  reinterpret_cast<int (*)(void (*)())>(reinterpret_cast<void (*)()>(process_atexit))(handler);
#endif
}

void AtFork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

ThreadKey::ThreadKey(void (*at_thread_exit)(void*)) noexcept
    : key_(FlsAlloc(at_thread_exit)), is_valid_(key_ != FLS_OUT_OF_INDEXES) {}

void* ThreadKey::Get() const noexcept {
  const DWORD callers_error = GetLastError();
  void* value = is_valid_ ? FlsGetValue(key_) : nullptr;
  SetLastError(callers_error);
  return value;
}

void ThreadKey::Set(void* value) const noexcept {
  if (is_valid_) FlsSetValue(key_, value);
}

}  // namespace gcevents::eventpipe::os
