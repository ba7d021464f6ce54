#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "backends/eventpipe/writer.h"

namespace gcevents {

// A session, shared by its handle, the registry and its writer thread.
class SessionState {
 public:
  // Each starts a session, or throws std::system_error.
  static std::shared_ptr<SessionState> Start(const std::filesystem::path& file,
                                             const SessionOptions& options);
  static std::shared_ptr<SessionState> Start(std::unique_ptr<Sink> sink, const SessionOptions& options);

  SessionState(SessionId id, SessionOptions options);

  SessionId id() const noexcept { return id_; }
  const SessionOptions& options() const noexcept { return options_; }
  std::uint64_t bit() const noexcept { return std::uint64_t{1} << channel_.slot(); }
  bool has_ended() const noexcept { return has_ended_; }
  bool is_inherited() const noexcept;  // From the parent of this process.

  // Takes no more events, and has the writer finish: with `failure`, without an end tag. Only the first
  // call counts. For the registry, under its mutex.
  void End(const std::optional<std::string>& failure) noexcept;
  void EndInForkedChild() noexcept;

  // After End. Gives up on a writer whose output blocks.
  SessionResult AwaitResult();

 private:
  static std::shared_ptr<SessionState> Launch(const SessionOptions& options,
                                              const std::function<void(SessionState&)>& open_output);
  void WriteToTheEnd() noexcept;
  SessionResult Finish() noexcept;

  const SessionId id_;
  const SessionOptions options_;
  const std::uint32_t process_id_;
  eventpipe::Channel& channel_;
  std::optional<eventpipe::Writer> writer_;
  std::unique_ptr<eventpipe::Output> output_;
  std::atomic<eventpipe::Output*> output_to_close_in_child_{};
  bool reports_failure_ = false;  // On standard error. A sink's owner learns of it from the sink.

  std::atomic<bool> has_ended_{};
  std::optional<std::string> failure_;  // Set before the channel closes.

  std::mutex result_mutex_;
  std::condition_variable has_result_;
  std::optional<SessionResult> result_;
};

}  // namespace gcevents
