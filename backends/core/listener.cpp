#include <gcevents/listener.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "backends/core/backends.h"

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace gcevents {
namespace {

struct Subscriber {
  Listener::Filter filter;
  Listener::Handler handler;
  std::vector<const Event*> wanted{};  // Few, and searched on a cold cache: a tree would be slower.

  bool Wants(const Event& event) const { return std::ranges::find(wanted, &event) != wanted.end(); }
};

struct Registry {
  std::mutex mutex;
  std::set<const Provider*> providers;
  std::map<const Listener*, Subscriber> subscribers;

  void Subscribe(Subscriber& subscriber, const Provider& provider) {
    for (Event& event : provider.events()) {
      if (!subscriber.filter(provider.info(), *event.info)) continue;
      subscriber.wanted.push_back(&event);
      event.audience.fetch_or(audience::kListener);
    }
  }

  void DisableUnwanted(const Provider& provider) {
    for (Event& event : provider.events()) {
      bool wanted = false;
      for (const auto& [listener, subscriber] : subscribers) wanted |= subscriber.Wants(event);
      if (!wanted) event.audience.fetch_and(~audience::kListener);
    }
  }
};

// Never destroyed: threads may fire while the process exits.
Registry& TheRegistry();

// Whether this thread holds the registry's mutex, or is about to. Initial-exec, because a signal
// handler reads it and other models may allocate on first use.
#if defined(__ELF__)
__attribute__((tls_model("initial-exec")))
#endif
thread_local bool inside_registry = false;

struct Lock {
  static void Acquire() {
    inside_registry = true;
    TheRegistry().mutex.lock();
  }
  static void Release() {
    TheRegistry().mutex.unlock();
    inside_registry = false;
  }

  Lock() { Acquire(); }
  ~Lock() { Release(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
};

Registry& TheRegistry() {
  static Registry* const registry = [] {
#if !defined(_WIN32)
    pthread_atfork(Lock::Acquire, Lock::Release, Lock::Release);
#endif
    return new Registry;
  }();
  return *registry;
}

}  // namespace

Listener::Listener(Filter filter, Handler handler) {
  const Lock lock;
  Registry& registry = TheRegistry();
  Subscriber& subscriber = registry.subscribers[this] = {std::move(filter), std::move(handler)};
  for (const Provider* provider : registry.providers) registry.Subscribe(subscriber, *provider);
}

Listener::~Listener() {
  const Lock lock;
  Registry& registry = TheRegistry();
  registry.subscribers.erase(this);
  for (const Provider* provider : registry.providers) registry.DisableUnwanted(*provider);
}

void Listener::BetweenCalls(const std::function<void()>& action) {
  const Lock lock;
  action();
}

void listener::Register(const Provider& provider) {
  const Lock lock;
  Registry& registry = TheRegistry();
  registry.providers.insert(&provider);
  for (auto& [listener, subscriber] : registry.subscribers) registry.Subscribe(subscriber, provider);
}

void listener::Unregister(const Provider& provider) {
  if (inside_registry) return;  // A handler called exit().
  const Lock lock;
  Registry& registry = TheRegistry();
  registry.providers.erase(&provider);
  for (auto& [listener, subscriber] : registry.subscribers) {
    for (const Event& event : provider.events()) std::erase(subscriber.wanted, &event);
  }
  registry.DisableUnwanted(provider);
}

void listener::Write(const Event& event, Bytes payload) noexcept {
  if (inside_registry) return;
  const Lock lock;
  for (const auto& [listener, subscriber] : TheRegistry().subscribers) {
    if (subscriber.Wants(event)) subscriber.handler(event.provider->info(), *event.info, payload);
  }
}

}  // namespace gcevents
