#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace gcevents::eventpipe::os {

// Blocks this thread's signals while it lives, and discards those that its failed writes raised.
class BlockedSignals {
 public:
  BlockedSignals() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &callers_mask_);
    sigpending(&callers_pending_);
  }

  ~BlockedSignals() {
    for (const int number : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&callers_pending_, number) != 0) continue;
      sigset_t raised;
      sigemptyset(&raised);
      sigaddset(&raised, number);
      const timespec no_wait{};
      sigtimedwait(&raised, nullptr, &no_wait);
    }
    pthread_sigmask(SIG_SETMASK, &callers_mask_, nullptr);
  }

  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t callers_mask_;
  sigset_t callers_pending_;
};

}  // namespace gcevents::eventpipe::os
