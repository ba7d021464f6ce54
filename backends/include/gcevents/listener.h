// Receives a process's own events as they are fired. The GC counters are built on this.
#pragma once

#include <gcevents/event.h>

#include <functional>

namespace gcevents {

class GCEVENTS_API Listener {
 public:
  // Asked once for each event of each provider, present or future. Must not fire.
  using Filter = std::function<bool(const ProviderInfo&, const EventInfo&)>;
  // Runs on the firing thread, perhaps while the world is stopped, so keep it short. Calls to all
  // listeners are serialized. It must not throw, or create or destroy a listener. Events that it fires
  // itself, or that a signal handler fires while it runs, reach the other backends only.
  using Handler = std::function<void(const ProviderInfo&, const EventInfo&, Bytes payload)>;

  Listener(Filter filter, Handler handler);
  ~Listener();  // No call is running once this returns.
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // Runs `action` while no handler runs, to read what handlers write. Unlike a mutex of one's own, this is
  // safe across fork. The rules for a handler hold for `action`, and no handler may call this.
  static void BetweenCalls(const std::function<void()>& action);
};

}  // namespace gcevents
