// The run-time state behind the generated fire functions. Programs need this header only to ask what
// is enabled or what was dropped.
#pragma once

#include <gcevents/export.h>
#include <gcevents/schema.h>

#include <atomic>
#include <bit>

namespace gcevents {

static_assert(std::endian::native == std::endian::little, "payloads are written in native byte order");

// A set of backends, as bits of Event::audience.
using Audience = std::uint64_t;

namespace audience {
inline constexpr Audience kLttng = 0xFFFF'FFFF;            // The tracepoint's state; lttng-ust writes it.
inline constexpr Audience kUsdt = Audience{0xFFFF} << 32;  // The probe's semaphore; the kernel writes it.
inline constexpr Audience kEventPipe = Audience{1} << 48;
inline constexpr Audience kEtw = Audience{1} << 49;
inline constexpr Audience kListener = Audience{1} << 50;
inline constexpr Audience kByName = kLttng | kUsdt;  // These subscribe to one version of an event.
inline constexpr Audience kEveryone = ~Audience{0};
}  // namespace audience

// One version of one event, in one module. Generated code owns it, and all of it starts as zero.
//
// Its first 56 bytes double as a struct lttng_ust_tracepoint, whose `state` and the padding behind it
// make up `audience`. So a single load tells whether any backend listens.
struct Event {
  std::array<std::byte, 24> tracepoint_head{};
  std::atomic<Audience> audience{};  // Change it with fetch_or and fetch_and only.
  std::array<std::byte, 24> tracepoint_tail{};

  // Set when the provider registers, before any backend sees the event.
  const EventInfo* info = nullptr;
  const class Provider* provider = nullptr;

  // Each backend's own.
  std::atomic<std::uint64_t> eventpipe_sessions{};
  std::uint32_t eventpipe_id = 0;
  std::atomic<std::uint64_t> etw_handle{};
  const void* lttng_class = nullptr;

#if defined(GCEVENTS_COMPILE_OUT)
  static constexpr Audience Listeners() noexcept { return 0; }
#else
  Audience Listeners() const noexcept { return audience.load(std::memory_order_relaxed); }
#endif
};

// How a payload's null-terminated strings are written.
enum class Strings : std::uint8_t {
  kAsDeclared,
  kAllUtf8,  // The payload may then be half as large again as its `max_size`.
};

// A payload that has been checked but not yet written, so that a backend can put it straight into its
// own buffer. Valid during the call that it is passed to.
struct Payload {
  std::size_t max_size;  // At most kMaxPayloadBytes.
  std::size_t (*encode)(const void* arguments, std::byte* out, Strings strings) noexcept;
  const void* arguments;

  Bytes EncodeTo(std::byte* out, Strings strings = Strings::kAsDeclared) const noexcept {
    return {out, encode(arguments, out, strings)};
  }
};

// Hands an event to those of its listeners that are in `to`. Any thread, and safe in a signal handler.
GCEVENTS_API void Dispatch(const Event& event, Audience to, const Payload& payload) noexcept;

// Counts an event that cannot be encoded. EventPipe sessions that wanted it record it as lost.
GCEVENTS_API void Drop(const Event& event, Audience to) noexcept;

// How many events this process has dropped because they were too large or their arguments did not fit.
GCEVENTS_API std::uint64_t DroppedEvents() noexcept;

// Makes a provider's events known to every backend while it lives. Generated code holds one for each
// provider, built before and destroyed after the module's other statics. Several modules may hold
// providers of the same name.
class GCEVENTS_API Provider {
 public:
  // `events` parallels `info.events`.
  Provider(const ProviderInfo& info, std::span<Event> events) noexcept;
  ~Provider();
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;

  const ProviderInfo& info() const noexcept { return info_; }
  std::span<Event> events() const noexcept { return events_; }

 private:
  const ProviderInfo& info_;
  std::span<Event> events_;
};

}  // namespace gcevents
