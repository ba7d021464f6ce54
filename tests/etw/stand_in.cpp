#include "tests/etw/stand_in.h"

#include <gcevents/event.h>
#include <windows.h>

// These need windows.h.
#include <evntprov.h>
#include <evntrace.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace gcevents::test {
namespace {

constexpr std::size_t kEventHeaderBytes = 80;
constexpr std::size_t kBufferHeaderBytes = 72;

struct Registration {
  Guid guid;
  PENABLECALLBACK callback;
  void* context;
};

std::recursive_mutex mutex;  // Callbacks write events.
std::map<REGHANDLE, Registration> registrations;
std::set<EtwSession*> sessions;
REGHANDLE last_handle = 0;
std::size_t writes = 0;
std::FILE* log_file = nullptr;

// A controller's zeros stand for everything.
EtwSession::Options Effective(EtwSession::Options options) {
  if (options.level == 0) options.level = 0xFF;
  if (options.any == 0) options.any = ~std::uint64_t{0};
  return options;
}

// Tells a provider what its sessions want between them. Returns without a call if there are none.
bool NotifyEnabled(const Registration& registration) {
  EtwSession::Options combined{.all = ~std::uint64_t{0}};
  if (log_file != nullptr) combined = Effective({});
  for (const EtwSession* session : sessions) {
    if (session->provider != registration.guid) continue;
    const EtwSession::Options options = Effective(session->options);
    combined = {std::max(combined.level, options.level), combined.any | options.any,
                combined.all & options.all};
  }
  if (combined.level == 0) return false;
  const GUID source{};
  registration.callback(&source, EVENT_CONTROL_CODE_ENABLE_PROVIDER, combined.level, combined.any,
                        combined.all, nullptr, registration.context);
  return true;
}

void Notify(const Guid& provider, ULONG control) {
  const std::lock_guard lock(mutex);
  for (const auto& [handle, registration] : registrations) {
    if (registration.guid != provider) continue;
    if (control != EVENT_CONTROL_CODE_CAPTURE_STATE && NotifyEnabled(registration)) continue;
    const GUID source{};
    // No level or keyword that comes with these controls may change what is enabled.
    registration.callback(&source, control, 1, 0x4000'0000'0000, 0, nullptr, registration.context);
  }
}

void Log(const char* call, const Guid& guid, const std::string& rest = "") {
  if (log_file == nullptr) return;
  std::fprintf(log_file, "%s %08x-%04x-%04x-", call, guid.data1, guid.data2, guid.data3);
  for (std::size_t i = 0; i < 8; ++i) std::fprintf(log_file, i == 2 ? "-%02x" : "%02x", guid.data4[i]);
  std::fprintf(log_file, "%s\n", rest.c_str());
  std::fflush(log_file);
}

std::string Describe(const EtwEvent& event) {
  std::string text;
  for (const std::uint64_t number :
       std::initializer_list<std::uint64_t>{event.id, event.version, event.channel, event.level, event.opcode,
                                            event.task, event.keywords, GetCurrentThreadId()}) {
    text += ' ' + std::to_string(number);
  }
  text += ' ';
  for (const char byte : event.payload) {
    text += {"0123456789abcdef"[(byte >> 4) & 15], "0123456789abcdef"[byte & 15]};
  }
  return text;
}

ULONG WINAPI Register(LPCGUID guid, PENABLECALLBACK callback, PVOID context, PREGHANDLE handle) {
  const std::lock_guard lock(mutex);
  const Registration registration{std::bit_cast<Guid>(*guid), callback, context};
  Log("register", registration.guid);
  NotifyEnabled(registration);  // Before the provider has its handle, as Windows may.
  registrations[*handle = ++last_handle] = registration;
  return ERROR_SUCCESS;
}

ULONG WINAPI Unregister(REGHANDLE handle) {
  const std::lock_guard lock(mutex);
  if (!registrations.contains(handle)) return ERROR_INVALID_HANDLE;
  Log("unregister", registrations[handle].guid);
  registrations.erase(handle);
  return ERROR_SUCCESS;
}

ULONG WINAPI WriteTransfer(REGHANDLE handle, PCEVENT_DESCRIPTOR descriptor, LPCGUID /*activity*/,
                           LPCGUID /*related_activity*/, ULONG count, PEVENT_DATA_DESCRIPTOR data) {
  const std::lock_guard lock(mutex);
  ++writes;
  if (!registrations.contains(handle)) return ERROR_INVALID_HANDLE;
  if (count > MAX_EVENT_DATA_DESCRIPTORS) return ERROR_INVALID_PARAMETER;
  EtwEvent event{descriptor->Id,     descriptor->Version, descriptor->Channel, descriptor->Level,
                 descriptor->Opcode, descriptor->Task,    descriptor->Keyword, ""};
  for (const EVENT_DATA_DESCRIPTOR& part : std::span(data, count)) {
    event.payload.append(reinterpret_cast<const char*>(part.Ptr), part.Size);
  }
  const std::size_t size = kEventHeaderBytes + event.payload.size();
  if (size > 0xFFFF) return ERROR_ARITHMETIC_OVERFLOW;

  const Guid& guid = registrations[handle].guid;
  if (log_file != nullptr) Log("write", guid, Describe(event));
  ULONG result = ERROR_SUCCESS;
  for (EtwSession* session : sessions) {
    const auto [level, any, all, buffer_bytes] = Effective(session->options);
    if (session->provider != guid || event.level > level) continue;
    if (event.keywords != 0 && ((event.keywords & any) == 0 || (event.keywords & all) != all)) continue;
    if (kBufferHeaderBytes + size <= buffer_bytes) {
      session->events.push_back(event);
    } else {
      ++session->lost;
      result = ERROR_MORE_DATA;
    }
  }
  return result;
}

ULONG WINAPI WriteNothing(REGHANDLE, PCEVENT_DESCRIPTOR, LPCGUID, LPCGUID, ULONG, PEVENT_DATA_DESCRIPTOR) {
  return ERROR_SUCCESS;
}

// Points the run-time library's import of `name` at `function`.
template <class Function>
void Replace(const char* name, Function* function) {
  HMODULE module = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, reinterpret_cast<LPCSTR>(&DroppedEvents),
                     &module);
  char* const base = reinterpret_cast<char*>(module);
  const auto* headers =
      reinterpret_cast<IMAGE_NT_HEADERS*>(base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const DWORD imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (auto* library = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR*>(base + imports); library->Name; ++library) {
    const auto* names = reinterpret_cast<ULONG_PTR*>(base + library->OriginalFirstThunk);
    auto* slots = reinterpret_cast<Function**>(base + library->FirstThunk);
    for (std::size_t i = 0; names[i] != 0; ++i) {
      // A name comes after a two-byte hint.
      if (IMAGE_SNAP_BY_ORDINAL(names[i]) || std::strcmp(base + names[i] + 2, name) != 0) continue;
      void* const slot = static_cast<void*>(&slots[i]);
      DWORD protection = 0;
      VirtualProtect(slot, sizeof slot, PAGE_READWRITE, &protection);
      slots[i] = function;
      VirtualProtect(slot, sizeof slot, protection, &protection);
      return;
    }
  }
  std::fprintf(stderr, "the run-time library does not import %s\n", name);
  std::abort();
}

// DLLs start before the program's own statics, and so before its providers register.
const bool is_installed = [] {
  if (const char* path = std::getenv("ETW_STAND_IN_LOG")) log_file = std::fopen(path, "wb");
  Replace<decltype(EventRegister)>("EventRegister", Register);
  Replace<decltype(EventUnregister)>("EventUnregister", Unregister);
  Replace<decltype(EventWriteTransfer)>("EventWriteTransfer", WriteTransfer);
  return true;
}();

}  // namespace

EtwSession::EtwSession(const Guid& provider, const Options& options) : provider(provider), options(options) {
  const std::lock_guard lock(mutex);
  sessions.insert(this);
  Notify(provider, EVENT_CONTROL_CODE_ENABLE_PROVIDER);
}

EtwSession::~EtwSession() {
  const std::lock_guard lock(mutex);
  sessions.erase(this);
  Notify(provider, EVENT_CONTROL_CODE_DISABLE_PROVIDER);
}

void EtwSession::CaptureState() const { Notify(provider, EVENT_CONTROL_CODE_CAPTURE_STATE); }

std::vector<EtwEvent> EtwSession::TakeEvents() {
  const std::lock_guard lock(mutex);
  return std::exchange(events, {});
}

std::size_t EtwRegistrations(const Guid& provider) {
  const std::lock_guard lock(mutex);
  return static_cast<std::size_t>(
      std::ranges::count(registrations, provider, [](const auto& entry) { return entry.second.guid; }));
}

std::size_t EtwWrites() {
  const std::lock_guard lock(mutex);
  return writes;
}

void MuteEtw() { Replace<decltype(EventWriteTransfer)>("EventWriteTransfer", WriteNothing); }

}  // namespace gcevents::test
