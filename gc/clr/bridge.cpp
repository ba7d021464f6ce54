// The library that .NET loads as its GC. It loads the real one, and comes between the two only where
// events are concerned.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <optional>
#include <string>

#include "gc/clr/interface.h"
#include "gc/clr/program.h"
#include "gc/clr/real_gc.h"
#include "gc/clr/sink.h"
#include "gc/clr/switches.h"

namespace gcevents::clr {
namespace {

constexpr auto kFailed = static_cast<std::int32_t>(0x8000'4005);  // E_FAIL

// What the runtime's first call leaves for its second.
struct Handshake {
  VersionInfo* answer = nullptr;  // A global of the runtime's.
  VersionInfo runtime_version{};
  std::filesystem::path runtime_folder;
  std::optional<RealGc> gc;
} handshake;

// None of these has a destructor, as the GC runs on while the process exits.
ForeignObject runtime;
ForeignObject heap;
Sink sink;

bool IsTested(const RealGc& gc) {
  const InterfaceVersion version{handshake.runtime_version.major, handshake.runtime_version.minor,
                                 gc.version.major, gc.version.minor};
  return std::find(kTestedVersions.begin(), kTestedVersions.end(), version) != kTestedVersions.end();
}

std::string ToString(const VersionInfo& version) {
  return std::to_string(version.major) + "." + std::to_string(version.minor);
}

void Suspend(void* /*runtime*/, std::uint32_t reason) noexcept {
  RefreshSwitches();
  ReportSuspendBegin(reason, heap.Call(heap_method::kGetGcCount));
  runtime.Call(runtime_method::kSuspend, reason);
  ReportSuspendEnd();
}

void Restart(void* /*runtime*/, bool finished) noexcept {
  ReportRestartBegin();
  runtime.Call(runtime_method::kRestart, finished);
  ReportRestartEnd();
}

// The GC shows the runtime its switches, and the runtime corrects them if they are not as it wants. So it
// must be shown its own last wish, or we would not learn of the next.
void UpdateEventStatus(void* /*runtime*/, std::uint32_t, std::uint32_t, std::uint32_t,
                       std::uint32_t) noexcept {
  const Switch public_side = RuntimeWish(Side::kPublic);
  const Switch private_side = RuntimeWish(Side::kPrivate);
  runtime.Call(runtime_method::kUpdateEventStatus, public_side.level, public_side.keywords,
               private_side.level, private_side.keywords);
}

// The GC has made no thread and fired no event yet.
void Interpose(void* runtime_object, void* heap_object) {
  runtime = ForeignObject(runtime_object);
  heap = ForeignObject(heap_object);
  sink.ForwardTo(runtime.Call(runtime_method::kEventSink));
  runtime.Replace(runtime_method::kEventSink, [](void*) { return &sink; });
  runtime.Replace(runtime_method::kSuspend, Suspend);
  runtime.Replace(runtime_method::kRestart, Restart);
  runtime.Replace(runtime_method::kUpdateEventStatus, UpdateEventStatus);
  TakeOverSwitches(heap);
}

void Load(const std::filesystem::path& file) {
  try {
    handshake.gc.reset();
    handshake.gc = LoadGc(file, handshake.runtime_version);
    *handshake.answer = handshake.gc->version;
  } catch (const std::runtime_error& error) {
    // Once the runtime has loaded us, it cannot be sent back to its built-in GC.
    RestartWithoutBridge(std::string("there is no standalone GC to load (") + error.what() + ")");
  }
}

std::int32_t Initialize(void* runtime_object, void** heap_object, void** handle_manager,
                        void* dac_variables) {
  if (!handshake.gc) return kFailed;
  if (IsTested(*handshake.gc)) Load(GcFromSettings(handshake.runtime_folder, ForeignObject(runtime_object)));
  return handshake.gc->initialize(runtime_object, heap_object, handle_manager, dac_variables);
}

void Attach(const RealGc& gc, void* runtime_object, void* heap_object) {
  if (IsSdkTool()) return;
  if (IsTested(gc)) {
    Interpose(runtime_object, heap_object);
    BeginTracing();
  } else {
    Refuse("its GC interface (runtime " + ToString(handshake.runtime_version) + ", " +
           gc.file.filename().string() + " " + ToString(gc.version) +
           ") is not that of .NET 9 or 10, the only ones tested");
  }
}

void Report(const std::exception& error) { std::fprintf(stderr, "gcevents: %s\n", error.what()); }

}  // namespace

extern "C" [[gnu::visibility("default")]] void GC_VersionInfo(VersionInfo* info) noexcept {
  try {
    handshake = {info, *info, FolderOf(__builtin_return_address(0)), std::nullopt};
    Load(GcFromEnvironment(handshake.runtime_folder));
  } catch (const std::exception& error) {
    Report(error);
  }
}

extern "C" [[gnu::visibility("default")]] std::int32_t GC_Initialize(void* runtime_object, void** heap_object,
                                                                     void** handle_manager,
                                                                     void* dac_variables) noexcept {
  std::int32_t result = kFailed;
  try {
    result = Initialize(runtime_object, heap_object, handle_manager, dac_variables);
    if (result == 0) Attach(*handshake.gc, runtime_object, *heap_object);
  } catch (const std::exception& error) {
    Report(error);
  }
  return result;
}

}  // namespace gcevents::clr
