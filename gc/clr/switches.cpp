#include "gc/clr/switches.h"

#include <gc_events/events.h>
#include <gcevents/session.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "gc/clr/interface.h"

namespace gcevents::clr {
namespace {

// LTTng and perf give no notice when they attach. Each collection looks for them, and in between, for the
// sake of allocation and handle events, a thread does.
constexpr std::chrono::milliseconds kLookInterval{100};

struct SideState {
  std::atomic<Switch> runtime_wish;
  Switch position;  // Guarded by `mutex`.
};

// None of these has a destructor, as the GC runs on while the process exits.
const ForeignObject* the_heap = nullptr;
std::mutex mutex;
std::array<SideState, 2> sides;

SideState& StateOf(Side side) { return sides[static_cast<std::size_t>(side)]; }

Switch AddListeners(Switch wish, const Provider& provider) {
  for (const Event& event : provider.events()) {
    if (event.Listeners() == 0) continue;
    // Of an event's keywords, the GC looks at the lowest.
    const std::uint64_t keywords = event.info->keywords;
    wish.keywords |= static_cast<std::uint32_t>(keywords & -keywords);
    wish.level = std::max<std::uint32_t>({wish.level, event.info->level, Switch::kInformation});
  }
  return wish;
}

void Refresh(Side side) {
  const bool is_public = side == Side::kPublic;
  const std::scoped_lock lock(mutex);
  SideState& state = StateOf(side);
  const Switch wanted =
      AddListeners(state.runtime_wish, is_public ? gc_events::DotNETRuntime::provider()
                                                 : gc_events::DotNETRuntimePrivate::provider());
  if (wanted == state.position) return;
  state.position = wanted;
  the_heap->Call(is_public ? heap_method::kControlEvents : heap_method::kControlPrivateEvents,
                 wanted.keywords, wanted.level);
}

template <Side kSide>
void OnControl(void* /*heap*/, std::uint32_t keywords, std::uint32_t level) noexcept {
  StateOf(kSide).runtime_wish = Switch{keywords, level};
  Refresh(kSide);
}

[[noreturn]] void KeepLooking() {
  pthread_setname_np(pthread_self(), "gcevents-clr");
  while (true) {
    std::this_thread::sleep_for(kLookInterval);
    RefreshSwitches();
  }
}

}  // namespace

void TakeOverSwitches(ForeignObject& heap) {
  the_heap = &heap;
  heap.Replace(heap_method::kControlEvents, OnControl<Side::kPublic>);
  heap.Replace(heap_method::kControlPrivateEvents, OnControl<Side::kPrivate>);
  [[maybe_unused]] static const auto* const kObserver =
      new SessionObserver([](auto&&...) { RefreshSwitches(); });
  std::thread(KeepLooking).detach();
}

Switch RuntimeWish(Side side) noexcept { return StateOf(side).runtime_wish.load(std::memory_order_relaxed); }

void RefreshSwitches() noexcept {
  Refresh(Side::kPublic);
  Refresh(Side::kPrivate);
}

}  // namespace gcevents::clr
