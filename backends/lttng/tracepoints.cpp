// Registers events as lttng-ust tracepoints, and does for them what its macros' probe functions do.
#include <dlfcn.h>
#include <gcevents/walk.h>
#include <lttng/tracepoint.h>
#include <lttng/urcu/urcu-ust.h>
#include <lttng/ust-fork.h>
#include <lttng/ust-ringbuffer-context.h>
#include <pthread.h>

#include <map>
#include <mutex>
#include <stdexcept>

#include "backends/core/backends.h"
#include "backends/core/scratch.h"
#include "backends/lttng/probe_provider.h"

namespace gcevents::lttng {
namespace {

static_assert(offsetof(lttng_ust_tracepoint, state) == offsetof(Event, audience) &&
                  offsetof(lttng_ust_tracepoint, probes) == offsetof(Event, tracepoint_tail) &&
                  sizeof(lttng_ust_tracepoint) <= offsetof(Event, info),
              "this backend needs a 64-bit target: configure with -DGCEVENTS_WITH_LTTNG=OFF");

lttng_ust_tracepoint& TracepointOf(const Event& event) {
  return *reinterpret_cast<lttng_ust_tracepoint*>(const_cast<Event*>(&event));
}

template <class Value>
Value Load(const Value& shared) {
  return __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
}

class Registration {
 public:
  explicit Registration(const Provider& provider) : events_(provider.events()), probes_(provider.info()) {
    for (Event& event : events_) {
      event.lttng_class = &probes_.class_of(tracepoints_.size());
      // Member by member: a USDT semaphore, which may be up already, lies in its padding.
      lttng_ust_tracepoint& tracepoint = TracepointOf(event);
      tracepoint.struct_size = sizeof tracepoint;
      tracepoint.provider_name = provider.info().tracer_name;
      tracepoint.event_name = event.info->symbol;
      tracepoint.signature = kSignature;
      tracepoints_.push_back(&tracepoint);
    }
    registered_ = lttng_ust_probe_register(&probes_.description());
    if (registered_ == nullptr) throw std::runtime_error("lttng-ust refused it; LTTNG_UST_DEBUG=1 shows why");
    lttng_ust_tracepoint_module_register(tracepoints_.data(), static_cast<int>(tracepoints_.size()));
  }

  ~Registration() {
    lttng_ust_tracepoint_module_unregister(tracepoints_.data());
    // That leaves the tracepoints as they were, and other threads may still be firing.
    for (Event& event : events_) {
      event.audience.fetch_and(~audience::kLttng);
      __atomic_store_n(&TracepointOf(event).probes, nullptr, __ATOMIC_RELEASE);
    }
    lttng_ust_urcu_synchronize_rcu();
    lttng_ust_probe_unregister(registered_);
  }

  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

 private:
  std::span<Event> events_;
  ProbeProvider probes_;
  std::vector<lttng_ust_tracepoint*> tracepoints_;
  lttng_ust_registered_probe* registered_ = nullptr;
};

// Never destroyed: modules unregister while the process exits.
struct Registry {
  std::mutex mutex;
  std::map<const Provider*, Registration> providers;
  sigset_t signals_before_fork{};
};

Registry& registry = *new Registry;

// A child that lttng-ust does not know of records under its parent's ids. At exit it can hang on a thread
// that was firing, or crash on cancelling threads that it does not have, even with nothing recording.
void BeforeFork() {
  registry.mutex.lock();
  lttng_ust_before_fork(&registry.signals_before_fork);
}

template <void (*kResume)(sigset_t*)>
void AfterFork() {
  sigset_t signals = registry.signals_before_fork;
  registry.mutex.unlock();
  kResume(&signals);
}

__attribute__((constructor)) void FollowForks() {
  if (dlopen("liblttng-ust-fork.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr) return;  // That does it already.
  pthread_atfork(BeforeFork, AfterFork<lttng_ust_after_fork_parent>, AfterFork<lttng_ust_after_fork_child>);
}

// The channel that a subscription records into; null for a trigger's.
lttng_ust_channel_buffer* ChannelOf(const lttng_ust_event_common& subscription) {
  if (subscription.type != LTTNG_UST_EVENT_TYPE_RECORDER) return nullptr;
  return static_cast<const lttng_ust_event_recorder*>(subscription.child)->chan;
}

// Calls `visit` for each session or trigger that takes the event now. The caller holds the RCU read lock.
template <class Visit>
void ForEachSubscription(const Event& event, Visit visit) {
  const lttng_ust_tracepoint_probe* probe = Load(TracepointOf(event).probes);
  for (; probe != nullptr && probe->func != nullptr; ++probe) {
    if (probe->func != static_cast<const EventClass*>(event.lttng_class)->probe_function()) continue;
    const auto& subscription = *static_cast<const lttng_ust_event_common*>(probe->data);
    const lttng_ust_channel_buffer* channel = ChannelOf(subscription);
    const bool is_open = channel == nullptr ||
                         (Load(channel->parent->session->active) != 0 && Load(channel->parent->enabled) != 0);
    if (is_open && Load(subscription.enabled) != 0) visit(subscription);
  }
}

bool TakesNewerVersion(const Event& event, const lttng_ust_session* session) {
  bool takes = false;
  const std::span<const Event> events = event.provider->events();
  for (const Event& newer : events.subspan(static_cast<std::size_t>(&event - events.data()) + 1)) {
    if (newer.info->id != event.info->id) break;
    ForEachSubscription(newer, [&](const lttng_ust_event_common& subscription) {
      const lttng_ust_channel_buffer* channel = ChannelOf(subscription);
      takes |= channel != nullptr && channel->parent->session == session;
    });
  }
  return takes;
}

// The columns' values as lttng-ust's filters and captures read them: in one word each, or two for a sequence.
void FillFilterStack(const Columns& columns, Bytes record, std::byte* stack) {
  const auto push = [&stack](auto word) {
    std::memcpy(stack, static_cast<const void*>(&word), 8);
    stack += 8;
  };
  for (const Column& column : columns.list()) {
    std::size_t size = column.size;
    if (column.kind == Column::kString) {
      push(record.data());
      size = std::strlen(reinterpret_cast<const char*>(record.data())) + 1;
    } else if (column.kind == Column::kSequence) {
      const std::uint64_t count = ReadUnsigned(record.first(4));
      push(count);
      push(record.data() + 4);
      size = 4 + count * column.size;
    } else if (column.kind == Column::kFloat && size == sizeof(float)) {
      push(double{std::bit_cast<float>(static_cast<std::uint32_t>(ReadUnsigned(record.first(size))))});
    } else if (column.is_signed) {
      push(ReadSigned(record.first(size)));
    } else {
      push(ReadUnsigned(record.first(size)));
    }
    record = record.subspan(size);
  }
}

// Runs the filter, and a trigger's notification. True if the record is to be written.
GCEVENTS_NOINLINE bool Evaluate(const lttng_ust_event_common& subscription, const Columns& columns,
                                Bytes record, lttng_ust_probe_ctx& context) {
  const Scratch scratch(columns.list().size() * 16);
  if (!scratch) return false;
  FillFilterStack(columns, record, scratch.data());
  const auto* stack = reinterpret_cast<const char*>(scratch.data());
  if (Load(subscription.eval_filter) != 0 &&
      subscription.run_filter(&subscription, stack, &context, nullptr) != LTTNG_UST_EVENT_FILTER_ACCEPT) {
    return false;
  }
  if (subscription.type == LTTNG_UST_EVENT_TYPE_RECORDER) return true;
  const auto* trigger = static_cast<const lttng_ust_event_notifier*>(subscription.child);
  lttng_ust_notification_ctx notification{sizeof notification, Load(trigger->eval_capture)};
  trigger->notification_send(trigger, stack, &context, &notification);
  return false;
}

void WriteRecord(const Event& event, const Columns& columns, Bytes record, bool superseded) {
  lttng_ust_probe_ctx context{sizeof context, __builtin_return_address(0)};
  ForEachSubscription(event, [&](const lttng_ust_event_common& subscription) {
    lttng_ust_channel_buffer* channel = ChannelOf(subscription);
    if (superseded && channel != nullptr && TakesNewerVersion(event, channel->parent->session)) return;
    const bool needs_values = channel == nullptr || Load(subscription.eval_filter) != 0;
    if (needs_values && !Evaluate(subscription, columns, record, context)) return;
    lttng_ust_ring_buffer_ctx slot;
    lttng_ust_ring_buffer_ctx_init(&slot, subscription.child, record.size(), 1, &context);
    if (channel->ops->event_reserve(&slot) < 0) return;  // LTTng counts it as discarded.
    channel->ops->event_write(&slot, record.data(), record.size(), 1);
    channel->ops->event_commit(&slot);
  });
}

GCEVENTS_NOINLINE void ConvertAndWrite(const Event& event, const Columns& columns, Bytes payload,
                                       bool superseded) {
  const Scratch size_memory(columns.list().size() * sizeof(std::uint32_t));
  if (!size_memory) return Drop(event, audience::kLttng);
  const std::span sizes(reinterpret_cast<std::uint32_t*>(size_memory.data()), columns.list().size());
  const Scratch record(columns.Measure(payload, sizes));
  if (!record) return Drop(event, audience::kLttng);
  columns.Convert(payload, sizes, record.data());
  WriteRecord(event, columns, record.bytes(), superseded);
}

}  // namespace

void Register(const Provider& provider) {
  if (provider.events().empty()) return;
  const std::scoped_lock lock(registry.mutex);
  registry.providers.try_emplace(&provider, provider);
}

void Unregister(const Provider& provider) {
  const std::scoped_lock lock(registry.mutex);
  registry.providers.erase(&provider);
}

void Write(const Event& event, const Payload& payload, bool superseded) noexcept {
  const Scratch scratch(payload.max_size * 3 / 2);
  if (!scratch) return Drop(event, audience::kLttng);
  lttng_ust_urcu_read_lock();
  // The event's class lives for as long as it has probes.
  if (Load(TracepointOf(event).probes) != nullptr) {
    const Columns& columns = static_cast<const EventClass*>(event.lttng_class)->columns;
    if (columns.is_payload()) {
      WriteRecord(event, columns, payload.EncodeTo(scratch.data(), Strings::kAllUtf8), superseded);
    } else {
      ConvertAndWrite(event, columns, payload.EncodeTo(scratch.data()), superseded);
    }
  }
  lttng_ust_urcu_read_unlock();
}

}  // namespace gcevents::lttng
