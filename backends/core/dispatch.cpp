// Routes providers and fired events to the backends that are built in.
#include <gcevents/event.h>
#include <gcevents/usdt.h>

#include <cerrno>
#include <cstdio>
#include <exception>

#include "backends/core/backends.h"
#include "backends/core/scratch.h"

namespace gcevents {
namespace {

std::atomic<std::uint64_t> dropped_events;

// The backends that take a payload as bytes share one copy of it.
void WriteEncoded(const Event& event, Audience listeners, const Payload& payload) noexcept {
  const Scratch scratch(payload.max_size);
  if (!scratch) return Drop(event, listeners);
  const Bytes bytes = payload.EncodeTo(scratch.data());
  if constexpr (GCEVENTS_WITH_ETW) {
    if (listeners & audience::kEtw) etw::Write(event, bytes);
  }
  if (listeners & audience::kListener) listener::Write(event, bytes);
}

// Out of line, so that the usual path needs no stack frame.
GCEVENTS_NOINLINE void WriteToAll(const Event& event, Audience to, Audience listeners,
                                  const Payload& payload) noexcept {
  GCEVENTS_USDT_KEEP_FRAME();
  if constexpr (GCEVENTS_WITH_EVENTPIPE) {
    if (listeners & audience::kEventPipe) eventpipe::Write(event, payload);
  }
  if (listeners & ~(audience::kEventPipe | audience::kUsdt)) {
    const int callers_errno = errno;
    if constexpr (GCEVENTS_WITH_LTTNG) {
      if (listeners & audience::kLttng) lttng::Write(event, payload, to != audience::kEveryone);
    }
    if (const Audience of_bytes = listeners & (audience::kEtw | audience::kListener)) {
      WriteEncoded(event, of_bytes, payload);
    }
    errno = callers_errno;
  }
  // Last, as a tail call: after a probe's trap, the processor mispredicts every return.
  if constexpr (GCEVENTS_WITH_USDT) {
    if (listeners & audience::kUsdt) usdt::Write(event, payload);
  }
}

// Acquire, to see what a backend wrote into the event before it set its bit.
Audience ListenersAmong(const Event& event, Audience to) noexcept {
  return event.audience.load(std::memory_order_acquire) & to;
}

}  // namespace

void Dispatch(const Event& event, Audience to, const Payload& payload) noexcept {
  const Audience listeners = ListenersAmong(event, to);
  if constexpr (GCEVENTS_WITH_EVENTPIPE) {
    if (listeners == audience::kEventPipe) return eventpipe::Write(event, payload);
  }
  WriteToAll(event, to, listeners, payload);
}

void Drop(const Event& event, Audience to) noexcept {
  const Audience listeners = ListenersAmong(event, to);
  if (listeners != 0) dropped_events.fetch_add(1, std::memory_order_relaxed);
  if constexpr (GCEVENTS_WITH_EVENTPIPE) {
    if (listeners & audience::kEventPipe) eventpipe::CountLost(event);
  }
}

std::uint64_t DroppedEvents() noexcept { return dropped_events.load(std::memory_order_relaxed); }

Provider::Provider(const ProviderInfo& info, std::span<Event> events) noexcept
    : info_(info), events_(events) {
  for (std::size_t i = 0; i < events.size(); ++i) {
    events[i].info = &info.events[i];
    events[i].provider = this;
  }
  try {
    listener::Register(*this);
    if constexpr (GCEVENTS_WITH_EVENTPIPE) eventpipe::Register(*this);
    if constexpr (GCEVENTS_WITH_LTTNG) lttng::Register(*this);
    if constexpr (GCEVENTS_WITH_ETW) etw::Register(*this);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gcevents: cannot register %s: %s\n", info.name, error.what());
  }
}

Provider::~Provider() {
  if constexpr (GCEVENTS_WITH_ETW) etw::Unregister(*this);
  if constexpr (GCEVENTS_WITH_LTTNG) lttng::Unregister(*this);
  if constexpr (GCEVENTS_WITH_EVENTPIPE) eventpipe::Unregister(*this);
  listener::Unregister(*this);
}

}  // namespace gcevents
