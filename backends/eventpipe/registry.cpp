#include "backends/eventpipe/registry.h"

#include <algorithm>
#include <utility>

#include "backends/core/backends.h"
#include "backends/eventpipe/catalog.h"
#include "backends/eventpipe/environment.h"
#include "backends/eventpipe/fire.h"
#include "backends/eventpipe/metadata.h"
#include "backends/eventpipe/os.h"
#include "backends/eventpipe/session_state.h"

namespace gcevents::eventpipe {
namespace {

using Change = SessionObserver::Change;

bool Admits(const Subscription& subscription, const EventInfo& event) {
  return (subscription.level == 0 || event.level <= subscription.level) &&
         (event.keywords == 0 || (event.keywords & subscription.keywords) != 0);
}

// Names match as in .NET: exactly, or by "*".
bool Wants(const SessionOptions& options, const ProviderInfo& provider, const EventInfo& event) {
  if (options.subscriptions.empty()) {
    return provider.default_keywords != 0 && Admits({{}, provider.default_keywords}, event);
  }
  return std::any_of(options.subscriptions.begin(), options.subscriptions.end(),
                     [&](const Subscription& each) {
                       return Admits(each, event) && (each.provider == provider.name || each.provider == "*");
                     });
}

void EnableEvent(Event& event, std::uint64_t session_bit) {
  if (event.eventpipe_id == 0) {
    event.eventpipe_id = Catalog::Get().Add(DescribeEvent(event.provider->info().name, *event.info));
  }
  event.eventpipe_sessions.fetch_or(session_bit);
  event.audience.fetch_or(audience::kEventPipe);
}

void DisableEvents(const Provider& provider, std::uint64_t session_bits) noexcept {
  for (Event& event : provider.events()) {
    if ((event.eventpipe_sessions.load(std::memory_order_relaxed) & session_bits) == 0) continue;
    event.eventpipe_sessions &= ~session_bits;
    if (event.eventpipe_sessions == 0) event.audience.fetch_and(~audience::kEventPipe);
  }
}

}  // namespace

void Register(const Provider& provider) {
  StartSessionFromEnvironment();
  Registry::Get().AddProvider(provider);
}

void Unregister(const Provider& provider) { Registry::Get().RemoveProvider(provider); }

Registry& Registry::Get() {
  static auto* const registry = new Registry;
  return *registry;
}

Registry::Registry() {
  os::AtExit([] { Get().EndAllAtExit(); });
  // Not `changes_`: an observer may be waiting for the thread that forks.
  static constexpr auto kUnlock = [] {
    Catalog::Get().mutex().unlock();
    Get().mutex_.unlock();
  };
  os::AtFork(
      [] {
        Get().mutex_.lock();
        Catalog::Get().mutex().lock();
      },
      kUnlock,
      [] {
        Get().ResetInForkedChild();
        kUnlock();
      });
}

void Registry::AddProvider(const Provider& provider) {
  const std::lock_guard lock(mutex_);
  providers_.insert(&provider);
  provider_names_seen_.insert(provider.info().name);
  for (const auto& [id, entry] : sessions_) ApplyTo(provider, entry);
}

void Registry::RemoveProvider(const Provider& provider) {
  const std::lock_guard lock(mutex_);
  providers_.erase(&provider);
  DisableEvents(provider, ~kept_until_exit_);
}

std::set<std::string> Registry::ProviderNamesSeen() {
  const std::lock_guard lock(mutex_);
  return provider_names_seen_;
}

void Registry::Add(std::shared_ptr<SessionState> session) {
  const std::lock_guard lock(mutex_);
  Entry& entry = sessions_[session->id()];
  entry.is_paused = session->options().paused;
  entry.session = std::move(session);
  for (const Provider* provider : providers_) ApplyTo(*provider, entry);
}

void Registry::Announce(SessionId id) {
  const auto changing = LockChanges();
  std::unique_lock lock(mutex_);
  Entry& entry = sessions_.at(id);
  entry.is_announced = true;
  Notify(std::move(lock), entry, Change::kStarted);
}

void Registry::KeepUntilExit(const SessionState& session) {
  const std::lock_guard lock(mutex_);
  if (!session.has_ended()) kept_until_exit_ = session.bit();
}

void Registry::SetPaused(SessionId id, bool is_paused) {
  const auto changing = LockChanges();
  std::unique_lock lock(mutex_);
  Entry* entry = Find(id);
  if (entry == nullptr || entry->session->has_ended()) return;
  if (std::exchange(entry->is_paused, is_paused) == is_paused) return;
  for (const Provider* provider : providers_) ApplyTo(*provider, *entry);
  Notify(std::move(lock), *entry, is_paused ? Change::kPaused : Change::kResumed);
}

void Registry::Disable(SessionId id, const std::optional<std::string>& failure) noexcept {
  const std::lock_guard lock(mutex_);
  const Entry* entry = Find(id);
  if (entry == nullptr || entry->session->has_ended()) return;
  for (const Provider* provider : providers_) DisableEvents(*provider, entry->session->bit());
  kept_until_exit_ &= ~entry->session->bit();
  entry->session->End(failure);
}

void Registry::End(SessionId id) {
  const auto changing = LockChanges();
  Disable(id, std::nullopt);
  std::unique_lock lock(mutex_);
  Entry* entry = Find(id);
  if (entry != nullptr && std::exchange(entry->is_announced, false)) {
    Notify(std::move(lock), *entry, Change::kEnded);
  }
}

void Registry::Remove(SessionId id) {
  const std::lock_guard lock(mutex_);
  sessions_.erase(id);
}

void Registry::AddObserver(const SessionObserver* owner, SessionObserver::Callback callback) {
  const auto changing = LockChanges();
  std::unique_lock lock(mutex_);
  const auto sessions = sessions_;
  lock.unlock();
  const auto observer = std::make_shared<SessionObserver::Callback>(std::move(callback));
  for (const auto& [id, entry] : sessions) {
    if (entry.is_announced) (*observer)(id, entry.CurrentOptions(), Change::kStarted);
  }
  lock.lock();
  observers_.emplace_back(owner, observer);
}

void Registry::RemoveObserver(const SessionObserver* owner) {
  const auto changing = LockChanges();
  std::unique_lock lock(mutex_);
  const auto destroyed_after_unlocking = observers_;
  std::erase_if(observers_, [&](const auto& entry) { return entry.first == owner; });
  lock.unlock();
}

SessionOptions Registry::Entry::CurrentOptions() const {
  SessionOptions options = session->options();
  options.paused = is_paused;
  return options;
}

Registry::Entry* Registry::Find(SessionId id) {
  const auto found = sessions_.find(id);
  return found != sessions_.end() ? &found->second : nullptr;
}

void Registry::ApplyTo(const Provider& provider, const Entry& entry) {
  const SessionState& session = *entry.session;
  if (session.has_ended()) return;  // Its bit may be another's by now.
  if (entry.is_paused) return DisableEvents(provider, session.bit());
  for (Event& event : provider.events()) {
    if (Wants(session.options(), provider.info(), *event.info)) EnableEvent(event, session.bit());
  }
}

void Registry::Notify(std::unique_lock<std::mutex> lock, const Entry& entry, Change change) {
  const SessionId id = entry.session->id();
  const SessionOptions options = entry.CurrentOptions();
  const auto observers = observers_;
  lock.unlock();
  for (const auto& [owner, observer] : observers) (*observer)(id, options, change);
}

// Does not wait for `changes_`: an observer may be waiting for the thread that exits.
void Registry::EndAllAtExit() {
  std::unique_lock lock(mutex_);
  for (auto& [id, entry] : sessions_) entry.is_announced = false;
  const auto sessions = sessions_;
  lock.unlock();
  for (const auto& [id, entry] : sessions) {
    if (entry.session->is_inherited()) return;
    Disable(id, std::nullopt);
  }
  for (const auto& [id, entry] : sessions) entry.session->AwaitResult();
  ReportUnknownProviders();
}

// The child has no writer threads, so it starts with no sessions.
void Registry::ResetInForkedChild() {
  new (&changes_) std::recursive_mutex;  // Its holder, if any, is gone.
  for (const Provider* provider : providers_) DisableEvents(*provider, ~std::uint64_t{0});
  for (const auto& [id, entry] : sessions_) entry.session->EndInForkedChild();
  sessions_.clear();
  kept_until_exit_ = 0;
  CloseStreamsInForkedChild();
  Channel::ResetAllInForkedChild();
}

}  // namespace gcevents::eventpipe
