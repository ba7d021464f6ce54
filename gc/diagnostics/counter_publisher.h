// Gives the GC counters to each session that asks for them as dotnet-counters does.
#pragma once

#include <gcevents/session.h>
#include <unistd.h>

#include <map>

#include "gc/diagnostics/threads.h"

namespace gcevents::gc {

// Each such session gets a thread, and counters, of its own: its windows are not another's, and a stalled
// client delays nobody else.
class CounterPublisher {
 public:
  // False if a thread still runs at `deadline`, in which case this object must stay.
  bool Close(std::chrono::steady_clock::time_point deadline);

 private:
  void OnChange(SessionId session, const SessionOptions& options, SessionObserver::Change change);

  const pid_t pid_ = getpid();
  BackgroundThreads threads_;
  std::mutex mutex_;
  std::map<SessionId, std::promise<void>> running_;  // Dropping a promise ends its thread.
  SessionObserver observer_{std::bind_front(&CounterPublisher::OnChange, this)};
};

}  // namespace gcevents::gc
