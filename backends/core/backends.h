// What core asks of each backend. A backend that is left out at configure time has its GCEVENTS_WITH_
// macro at 0, and none of these functions.
//
// Register and Unregister run in a module's static constructors and destructors, so perhaps under the
// loader's lock. The provider's tables and events are gone once Unregister returns, but other threads
// may fire until then, and also afterwards while the process exits.
//
// Write runs on any thread, perhaps in a signal handler, when the backend's bit of Event::audience was
// set a moment ago.
#pragma once

#include <gcevents/event.h>

namespace gcevents {

namespace eventpipe {
void Register(const Provider& provider);
void Unregister(const Provider& provider);
void Write(const Event& event, const Payload& payload) noexcept;
void CountLost(const Event& event) noexcept;
}  // namespace eventpipe

namespace lttng {
void Register(const Provider& provider);
void Unregister(const Provider& provider);
// With `superseded`, a newer version of the event went out just before. Sessions that take that version
// are passed over.
void Write(const Event& event, const Payload& payload, bool superseded) noexcept;
}  // namespace lttng

namespace usdt {
void Write(const Event& event, const Payload& payload) noexcept;
}  // namespace usdt

namespace etw {
void Register(const Provider& provider);
void Unregister(const Provider& provider);
void Write(const Event& event, Bytes payload) noexcept;
}  // namespace etw

namespace listener {
void Register(const Provider& provider);
void Unregister(const Provider& provider);
void Write(const Event& event, Bytes payload) noexcept;
}  // namespace listener

}  // namespace gcevents
