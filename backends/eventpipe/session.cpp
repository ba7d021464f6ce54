#include <gcevents/session.h>

#include "backends/eventpipe/fire.h"
#include "backends/eventpipe/os.h"
#include "backends/eventpipe/registry.h"
#include "backends/eventpipe/session_state.h"

namespace gcevents {

using namespace std::chrono_literals;
using eventpipe::Registry;
namespace os = eventpipe::os;

std::shared_ptr<SessionState> SessionState::Start(const std::filesystem::path& file,
                                                  const SessionOptions& options) {
  return Launch(options, [path = std::filesystem::absolute(file)](SessionState& session) {
    session.reports_failure_ = true;
    if (eventpipe::IsStream(path)) {
      session.output_ = eventpipe::OpenStream(path);
    } else {
      session.output_ = eventpipe::CreateTraceFile(path, session.writer_->preamble());
      session.writer_->SkipPreamble();
    }
  });
}

std::shared_ptr<SessionState> SessionState::Start(std::unique_ptr<Sink> sink, const SessionOptions& options) {
  return Launch(options,
                [&](SessionState& session) { session.output_ = eventpipe::WrapSink(std::move(sink)); });
}

std::shared_ptr<SessionState> SessionState::Launch(const SessionOptions& options,
                                                   const std::function<void(SessionState&)>& open_output) {
  Registry& registry = Registry::Get();
  const auto changing = registry.LockChanges();
  static SessionId last_id = 0;
  if (last_id == 0) eventpipe::Clock::Choose();
  auto session = std::make_shared<SessionState>(++last_id, options);
  try {
    session->writer_.emplace(session->channel_, options.stall_limit);
    open_output(*session);
    session->output_to_close_in_child_ = session->output_.get();
    registry.Add(session);
    os::StartThread([session] { session->WriteToTheEnd(); });
  } catch (...) {
    session->Finish();
    registry.Remove(session->id_);
    throw;
  }
  registry.Announce(session->id_);
  return session;
}

SessionState::SessionState(SessionId id, SessionOptions options)
    : id_(id),
      options_(std::move(options)),
      process_id_(os::ProcessId()),
      channel_(eventpipe::Channel::Open(id, options_)) {}

bool SessionState::is_inherited() const noexcept { return process_id_ != os::ProcessId(); }

void SessionState::End(const std::optional<std::string>& failure) noexcept {
  failure_ = failure;
  has_ended_ = true;
  channel_.Close();
}

void SessionState::EndInForkedChild() noexcept {
  has_ended_ = true;
  if (eventpipe::Output* output = output_to_close_in_child_) output->CloseInForkedChild();
}

SessionResult SessionState::AwaitResult() {
  if (is_inherited()) return {.error = "the session belongs to the parent process"};
  // The writer gives up by itself on a reader that stalls. This is for a write that never returns.
  const auto patience = std::max<std::chrono::milliseconds>(options_.stall_limit, 5s);
  std::unique_lock lock(result_mutex_);
  eventpipe::StallTimer timer;
  for (std::uint64_t heartbeat = 0; !result_; has_result_.wait_for(lock, 100ms)) {
    if (heartbeat != writer_->heartbeat()) timer = {};
    heartbeat = writer_->heartbeat();
    if (!timer.HasReached(patience)) continue;
    result_ = {writer_->events_written(), channel_.lost(), "a write to the trace did not return"};
    if (reports_failure_) os::Warn(result_->error);
    break;
  }
  return *result_;
}

void SessionState::WriteToTheEnd() noexcept {
  eventpipe::NeverWaitOnThisThread();
  std::string error;
  try {
    writer_->Run(*output_);
    if (failure_) {
      error = failure_->empty() ? "the session failed" : *failure_;
      output_->RemoveEndTag();
    } else {
      writer_->EndCleanly(*output_);
    }
  } catch (const std::exception& exception) {
    error = exception.what();
  }
  SessionResult result = Finish();
  result.error = error;
  if (reports_failure_ && !error.empty()) os::Warn(error + "; the trace ends here");
  {
    const std::lock_guard lock(result_mutex_);
    if (!result_) result_ = std::move(result);
  }
  has_result_.notify_all();
  Registry::Get().End(id_);
  Registry::Get().Remove(id_);
}

// Gives back all that the session holds.
SessionResult SessionState::Finish() noexcept {
  Registry::Get().Disable(id_, std::nullopt);
  channel_.Close();
  SessionResult result = writer_ ? writer_->Finish() : SessionResult{};
  channel_.Free();
  output_to_close_in_child_ = nullptr;
  output_.reset();
  return result;
}

Session::Session(const std::filesystem::path& file, const SessionOptions& options)
    : state_(SessionState::Start(file, options)) {}

Session::Session(std::unique_ptr<Sink> sink, const SessionOptions& options)
    : state_(SessionState::Start(std::move(sink), options)) {}

Session::~Session() { Stop(); }

SessionId Session::id() const noexcept { return state_->id(); }
bool Session::has_ended() const noexcept { return state_->has_ended(); }
void Session::Pause() { Registry::Get().SetPaused(state_->id(), true); }
void Session::Resume() { Registry::Get().SetPaused(state_->id(), false); }

SessionResult Session::Stop() {
  Registry::Get().End(id());
  return state_->AwaitResult();
}

SessionObserver::SessionObserver(Callback callback) {
  Registry::Get().AddObserver(this, std::move(callback));
}
SessionObserver::~SessionObserver() { Registry::Get().RemoveObserver(this); }

}  // namespace gcevents
