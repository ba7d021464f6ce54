// The ETW backend. Windows keeps the sessions and filters for each of them; the enable callback tells
// us only what they want between them, which is enough to skip the events that none wants.
#include <windows.h>

// These need windows.h.
#include <evntprov.h>
#include <evntrace.h>

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>

#include "backends/core/backends.h"

namespace gcevents::etw {
namespace {

// What all sessions want between them: the highest level, any of their `any`, and what their `all` share.
struct Filter {
  UCHAR level;
  ULONGLONG any;
  ULONGLONG all;

  bool Admits(const EventInfo& event) const {
    const std::uint64_t keywords = event.keywords | event.channel_keywords;
    const bool level_passes = level == 0 || event.level <= level;
    return level_passes &&
           (keywords == 0 || ((any == 0 || (keywords & any) != 0) && (keywords & all) == all));
  }
};

// The in-band manifest, as EventSource writes it and TraceEvent reads it.
constexpr EVENT_DESCRIPTOR kManifestEvent{0xFFFE, 1, 0, 0, 0xFE, 0xFFFE, 0x00FF'FFFF'FFFF'FFFF};

struct ManifestEnvelope {
  std::uint8_t format = 1;
  std::uint8_t major_version = 1;
  std::uint8_t minor_version = 0;
  std::uint8_t magic = 0x5B;
  std::uint16_t chunk_count = 0;
  std::uint16_t chunk_index = 0;
};

// One provider of one module. It takes no lock: the callback runs on a thread of ETW's, which may have
// been ended by the time an exiting process unregisters.
class Registration {
 public:
  explicit Registration(const Provider& provider) : provider_(provider) {
    const GUID guid = std::bit_cast<GUID>(provider.info().guid);
    REGHANDLE handle = 0;
    if (const ULONG error = EventRegister(&guid, OnControl, this, &handle); error != ERROR_SUCCESS) {
      throw std::system_error(static_cast<int>(error), std::system_category(), "EventRegister");
    }
    for (Event& event : provider.events()) event.etw_handle.store(handle, std::memory_order_relaxed);
    handle_ = handle;
    PublishIfOwed();  // A session that was there first has called back already, when we had no handle.
  }

  ~Registration() {
    // A circular buffer may have lost the first copy, and nobody can ask for another after this.
    if (is_enabled_) Publish();
    EventUnregister(handle_);  // Waits for a running callback.
    Subscribe(nullptr);
  }

  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

 private:
  static void NTAPI OnControl(LPCGUID /*source*/, ULONG control, UCHAR level, ULONGLONG any, ULONGLONG all,
                              PEVENT_FILTER_DESCRIPTOR /*filter_data*/, PVOID context) noexcept {
    auto& self = *static_cast<Registration*>(context);
    if (control == EVENT_CONTROL_CODE_ENABLE_PROVIDER || control == EVENT_CONTROL_CODE_CAPTURE_STATE) {
      self.owes_manifest_ = true;
      self.PublishIfOwed();  // First, for readers that decode as they go.
    }
    // When one of several sessions leaves, the control is "enable", with what the others want.
    const Filter filter{level, any, all};
    if (control == EVENT_CONTROL_CODE_ENABLE_PROVIDER) self.Subscribe(&filter);
    if (control == EVENT_CONTROL_CODE_DISABLE_PROVIDER) self.Subscribe(nullptr);
  }

  void Subscribe(const Filter* filter) noexcept {
    is_enabled_ = filter != nullptr;
    for (Event& event : provider_.events()) {
      if (filter != nullptr && filter->Admits(*event.info)) {
        event.audience.fetch_or(audience::kEtw);
      } else {
        event.audience.fetch_and(~audience::kEtw);
      }
    }
  }

  void PublishIfOwed() noexcept {
    if (handle_ != 0 && owes_manifest_.exchange(false)) Publish();
  }

  // Each piece is a chunk. The generator keeps them small enough for a session's smallest buffers.
  void Publish() const noexcept {
    const auto pieces = provider_.info().etw_manifest;
    ManifestEnvelope envelope{.chunk_count = static_cast<std::uint16_t>(pieces.size())};
    for (const char* piece : pieces) {
      std::array<EVENT_DATA_DESCRIPTOR, 2> data;
      EventDataDescCreate(&data[0], &envelope, sizeof envelope);
      EventDataDescCreate(&data[1], piece, static_cast<ULONG>(std::strlen(piece)));
      EventWriteTransfer(handle_, &kManifestEvent, nullptr, nullptr, 2, data.data());
      ++envelope.chunk_index;
    }
  }

  const Provider& provider_;
  std::atomic<REGHANDLE> handle_ = 0;
  std::atomic<bool> owes_manifest_ = false;
  std::atomic<bool> is_enabled_ = false;
};

struct Registry {
  std::mutex mutex;
  std::map<const Provider*, std::unique_ptr<Registration>> registrations;
};

// Never destroyed: modules unregister while the process exits.
Registry& TheRegistry() {
  static auto& registry = *new Registry;
  return registry;
}

}  // namespace

void Register(const Provider& provider) {
  auto registration = std::make_unique<Registration>(provider);
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().registrations[&provider] = std::move(registration);
}

void Unregister(const Provider& provider) {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().registrations.erase(&provider);
}

void Write(const Event& event, Bytes payload) noexcept {
  const EventInfo& info = *event.info;
  const EVENT_DESCRIPTOR descriptor{info.id,
                                    info.version,
                                    info.channel,
                                    info.level,
                                    info.opcode,
                                    info.task,
                                    info.keywords | info.channel_keywords};
  EVENT_DATA_DESCRIPTOR data;
  EventDataDescCreate(&data, payload.data(), static_cast<ULONG>(payload.size()));
  // A session without room counts the event as lost by itself.
  EventWriteTransfer(event.etw_handle.load(std::memory_order_relaxed), &descriptor, nullptr, nullptr,
                     payload.empty() ? 0 : 1, payload.empty() ? nullptr : &data);
}

}  // namespace gcevents::etw
