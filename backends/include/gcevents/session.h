// EventPipe sessions: record a process's events as a nettrace stream.
#pragma once

#include <gcevents/export.h>
#include <gcevents/schema.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace gcevents {

// An event is recorded when its level is at most `level` (or that is 0), and it has no keywords or one
// of `keywords`.
struct Subscription {
  std::string provider;  // Case matters. "*" is every provider.
  std::uint64_t keywords = ~std::uint64_t{0};
  std::uint8_t level = 5;
  std::string arguments{};  // "key=value;..." from a diagnostics client, for SessionObserver.
};

struct SessionOptions {
  std::vector<Subscription> subscriptions{};  // Empty: each provider's default keywords, at level 5.
  bool paused = false;
  // The most that waits for the writer, beside the 64 KB that each firing thread is filling.
  std::size_t buffer_bytes = std::size_t{64} << 20;
  // A thread whose buffer is full waits while the writer makes progress. After this long without any,
  // events are dropped and counted until the writer moves again.
  std::chrono::milliseconds stall_limit{5000};
};

struct SessionResult {
  std::uint64_t events_written = 0;
  std::uint64_t events_lost = 0;
  std::string error;  // Why the session ended early; empty if it did not.
};

// Where a session writes when that is not a file. Used by one thread at a time, and destroyed when the
// session ends, which is how a reader learns of the end.
class Sink {
 public:
  virtual ~Sink() = default;
  // Takes some of `bytes` and returns how many: 0 if the reader took nothing for about 100 ms. Throws
  // std::system_error once the reader is gone.
  virtual std::size_t Write(Bytes bytes) = 0;
};

using SessionId = std::uint64_t;  // Never 0, and never reused.

// All methods are safe from any thread.
class GCEVENTS_API Session {
 public:
  // Both throw std::system_error if the session cannot start.
  explicit Session(const std::filesystem::path& file, const SessionOptions& options = {});
  Session(std::unique_ptr<Sink> sink, const SessionOptions& options);
  ~Session();  // Stops.
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  SessionId id() const noexcept;
  bool has_ended() const noexcept;  // Stopped, or failed by itself.

  void Pause();
  void Resume();
  // Writes what was fired so far and the closing record. Later calls return the same result.
  SessionResult Stop();

 private:
  std::shared_ptr<class SessionState> state_;
};

// For a host that learns only later whether its process is the one to trace. Called before any provider
// registers, Hold keeps the session of GCEVENTS_TRACE from starting until Release.
GCEVENTS_API void HoldEnvironmentSession() noexcept;
GCEVENTS_API void ReleaseEnvironmentSession() noexcept;

// Tells the parts of a runtime that answer sessions (counters, heap snapshots) who is recording.
class GCEVENTS_API SessionObserver {
 public:
  enum class Change { kStarted, kPaused, kResumed, kEnded };
  // Runs on the thread that made the change, once it is in effect; for sessions that are already open,
  // in the constructor. It may fire events. It must not throw, start, stop, pause or resume a session, or
  // wait for a thread that does.
  using Callback = std::function<void(SessionId, const SessionOptions&, Change)>;

  explicit SessionObserver(Callback callback);
  ~SessionObserver();  // No call is running once this returns.
  SessionObserver(const SessionObserver&) = delete;
  SessionObserver& operator=(const SessionObserver&) = delete;
};

// While it lives, what this thread fires reaches no EventPipe session but `session`. Other backends
// are not affected.
class GCEVENTS_API ExclusiveDelivery {
 public:
  explicit ExclusiveDelivery(SessionId session) noexcept;
  ~ExclusiveDelivery();
  ExclusiveDelivery(const ExclusiveDelivery&) = delete;
  ExclusiveDelivery& operator=(const ExclusiveDelivery&) = delete;

  // False once the session has lost one of this scope's events, or has ended.
  bool is_whole() const noexcept;
  // Ends the session without its end tag, so that no reader takes the trace for whole. Does not wait.
  void FailSession(const std::string& reason) noexcept;

  struct Scope {
    SessionId session;
    Scope* outer = nullptr;
    bool has_lost = false;
  };

 private:
  Scope scope_;
};

}  // namespace gcevents
