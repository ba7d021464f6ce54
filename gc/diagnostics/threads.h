#pragma once

#include <pthread.h>

#include <csignal>
#include <future>
#include <list>
#include <mutex>

namespace gcevents::gc {

// Threads that come and go in the background of someone else's program: they take none of its signals,
// and an exception ends only the thread. The destructor waits for them all. Any thread.
class BackgroundThreads {
 public:
  // Throws std::system_error if there is no thread to be had.
  template <class Function>
  void Start(const char* name, Function function) {
    const std::lock_guard lock(mutex_);
    ForgetFinished();
    const BlockedSignals inherited;
    threads_.push_back(std::async(std::launch::async, [name, function = std::move(function)]() mutable {
      pthread_setname_np(pthread_self(), name);
      Function(std::move(function))();  // What it holds goes now, and not with the future.
    }));
  }

  std::size_t running() {
    const std::lock_guard lock(mutex_);
    ForgetFinished();
    return threads_.size();
  }

  // False if some still run at `deadline`.
  bool WaitUntil(std::chrono::steady_clock::time_point deadline) {
    while (running() != 0) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    return true;
  }

 private:
  struct BlockedSignals {
    BlockedSignals() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before;
  };

  void ForgetFinished() {
    threads_.remove_if([](const std::future<void>& thread) {
      return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
  }

  std::mutex mutex_;
  std::list<std::future<void>> threads_;
};

}  // namespace gcevents::gc
