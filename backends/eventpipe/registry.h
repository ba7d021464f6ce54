// The process's providers, sessions and observers, and which session records which event.
#pragma once

#include <gcevents/event.h>
#include <gcevents/session.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace gcevents::eventpipe {

class Registry {
 public:
  static Registry& Get();  // Never destroyed: threads may fire while the process exits.

  void AddProvider(const Provider& provider);
  // The provider's events stay enabled for the session that lasts until exit.
  void RemoveProvider(const Provider& provider);
  std::set<std::string> ProviderNamesSeen();

  // Held across each change of a session and the calls to observers about it, so that they see changes
  // one at a time and in order. Recursive, since an observer may load a module or call exit.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> LockChanges() { return std::unique_lock(changes_); }

  void Add(std::shared_ptr<SessionState> session);
  void Announce(SessionId id);
  void KeepUntilExit(const SessionState& session);
  void SetPaused(SessionId id, bool is_paused);
  // Ends a session, without waiting for its writer or for observers. With `failure`, its trace gets no
  // end tag.
  void Disable(SessionId id, const std::optional<std::string>& failure) noexcept;
  void End(SessionId id);  // Disables it, and tells the observers unless they know.
  void Remove(SessionId id);

  void AddObserver(const SessionObserver* owner, SessionObserver::Callback callback);
  void RemoveObserver(const SessionObserver* owner);

 private:
  struct Entry {
    std::shared_ptr<SessionState> session;
    bool is_paused = false;
    bool is_announced = false;  // Observers take it to be open.

    SessionOptions CurrentOptions() const;
  };

  Registry();
  Entry* Find(SessionId id);
  static void ApplyTo(const Provider& provider, const Entry& entry);
  void Notify(std::unique_lock<std::mutex> lock, const Entry& entry, SessionObserver::Change change);
  void EndAllAtExit();
  void ResetInForkedChild();

  // Taken before `mutex_`. A writer takes it only after it has let go of the firing threads.
  std::recursive_mutex changes_;
  std::mutex mutex_;  // For all of the following. Never held while other code runs.
  std::set<const Provider*> providers_;
  std::set<std::string> provider_names_seen_;
  std::map<SessionId, Entry> sessions_;  // Until their writers finish.
  // Called oldest first, so that one may listen for what a later one fires.
  std::vector<std::pair<const SessionObserver*, std::shared_ptr<SessionObserver::Callback>>> observers_;
  std::uint64_t kept_until_exit_ = 0;  // As a session's bit.
};

}  // namespace gcevents::eventpipe
