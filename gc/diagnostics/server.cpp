#include "gc/diagnostics/server.h"

#include <unistd.h>

#include <random>
#include <utility>

#include "gc/diagnostics/process.h"
#include "gc/diagnostics/snapshot_requests.h"

namespace gcevents::gc {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxThreads = 128;
constexpr auto kRetryDelay = 50ms;

ipc::ProcessIdentity NewIdentity() {
  std::random_device random;
  return {static_cast<std::uint64_t>(getpid()), {random(), random(), random(), random()}};
}

// The stream follows the reply on one connection, and the reply waits for the session's start.
class ClientSink : public Sink {
 public:
  ClientSink(std::shared_ptr<Socket> connection, std::future<void> replied)
      : connection_(std::move(connection)), replied_(std::move(replied)) {}

  ~ClientSink() override {
    // A session that failed to start still owes its client the error.
    if (has_written_) connection_->ShutDown();
  }

  std::size_t Write(Bytes bytes) override {
    if (!has_written_ && replied_.wait_for(kPatience) != std::future_status::ready) return 0;
    has_written_ = true;
    return connection_->SendSome(bytes, kPatience);
  }

 private:
  static constexpr auto kPatience = 100ms;

  std::shared_ptr<Socket> connection_;
  std::future<void> replied_;
  bool has_written_ = false;
};

}  // namespace

Server::Server(const DiagnosticsOptions& options) : options_(options), identity_(NewIdentity()) {}

void Server::Open(const Port& new_port) {
  const Connection listener = new_port.listens ? Socket::Listen(new_port.path) : nullptr;
  const std::lock_guard lock(mutex_);
  const Port& port = ports_.emplace_back(new_port);
  threads_.Start("gcevents-port", [this, listener, &port] {
    if (listener) return AcceptClients(*listener, port);
    CallTool(port);
  });
  if (port.suspends) holding_.push_back(&port);
}

std::vector<std::filesystem::path> Server::WaitUntilResumed() {
  std::unique_lock lock(mutex_);
  released_.wait_for(lock, options_.resume_limit, [&] { return holding_.empty(); });
  std::vector<std::filesystem::path> paths;
  for (const Port* port : std::exchange(holding_, {})) paths.push_back(port->path);
  return paths;
}

bool Server::Close(Clock::time_point deadline) {
  for (const Port& port : ports_) {
    if (port.listens) unlink(port.path.c_str());
  }
  return closing_.Raise() && threads_.WaitUntil(deadline);
}

void Server::AcceptClients(const Socket& listener, const Port& port) {
  while (listener.WaitUntilReadable(closing_)) {
    try {
      if (Connection connection = listener.Accept(); connection->IsPeerTrusted()) {
        StartServing(std::move(connection), port);
      }
    } catch (const std::system_error& error) {
      // The program has closed descriptors that it did not open.
      if (error.code() == std::errc::bad_file_descriptor || error.code() == std::errc::not_a_socket) return;
      closing_.WaitFor(kRetryDelay);  // Out of descriptors or threads, for now.
    }
  }
}

// Keeps one connection open to the tool, and makes another whenever the tool has used it.
void Server::CallTool(const Port& port) {
  bool has_answered = false;
  for (auto delay = 0ms; !closing_.WaitFor(delay);) {
    delay = std::clamp(delay * 2, 10ms, 10 * kRetryDelay);
    try {
      Connection connection = Socket::Connect(port.path);
      if (!connection->IsPeerTrusted()) continue;
      has_answered = true;
      connection->SendMessage(ipc::Advertisement(identity_));
      if (connection->WaitUntilReadable(closing_) && connection->HasInput()) {
        StartServing(std::move(connection), port);
        delay = 0ms;
      }
    } catch (const std::system_error& error) {
      const bool is_gone = error.code() == std::errc::connection_refused ||
                           error.code() == std::errc::no_such_file_or_directory;
      if (has_answered && is_gone) Release(port);
    }
  }
}

void Server::StartServing(Connection connection, const Port& port) {
  if (threads_.running() >= kMaxThreads) return connection->SendMessage(ipc::ErrorReply(ipc::Error::kFailed));
  threads_.Start("gcevents-client",
                 [this, connection = std::move(connection), &port] { Serve(connection, port); });
}

void Server::Serve(const Connection& connection, const Port& port) {
  try {
    ipc::Request request = Receive(*connection);
    if (auto* const collect = std::get_if<ipc::CollectTracing>(&request)) {
      Record(connection, std::move(collect->options));
    } else if (const auto* const stop = std::get_if<ipc::StopTracing>(&request)) {
      StopRecording(*connection, stop->session);
    } else if (const auto* const info = std::get_if<ipc::ProcessInfo>(&request)) {
      connection->SendMessage(ipc::ProcessInfoReply(*info, identity_, process::CommandLine()));
    } else {
      Release(port);
      connection->SendMessage(ipc::ResumeReply());
    }
  } catch (const ipc::Refusal& refusal) {
    connection->SendMessage(ipc::ErrorReply(refusal.error));
  }
}

ipc::Request Server::Receive(const Socket& connection) const {
  const Clock::time_point deadline = Clock::now() + options_.stall_limit;
  const auto fill = [&](std::span<std::byte> buffer) {
    if (!connection.ReceiveAll(buffer, closing_, deadline)) throw ipc::Refusal{ipc::Error::kBadEncoding};
  };
  std::array<std::byte, ipc::kHeaderBytes> header_bytes{};
  fill(header_bytes);
  const ipc::Header header = ipc::ParseHeader(header_bytes);
  ipc::Message payload(header.payload_bytes);
  fill(payload);
  return ipc::ParseRequest(header, payload);
}

// Runs for as long as the session does.
void Server::Record(const Connection& connection, SessionOptions options) {
  options.stall_limit = options_.stall_limit;
  std::shared_ptr<Session> session;
  std::promise<void> replied;
  try {
    const auto starting = HoldCollectionsIfSnapshot(options);
    session =
        std::make_shared<Session>(std::make_unique<ClientSink>(connection, replied.get_future()), options);
  } catch (const std::system_error&) {
    throw ipc::Refusal{ipc::Error::kFailed};
  }
  {
    const std::lock_guard lock(mutex_);
    sessions_[session->id()] = session;
  }
  try {
    connection->SendMessage(ipc::SessionReply(session->id()));
  } catch (const std::system_error&) {
    connection->ShutDown();  // The client has left already.
  }
  replied.set_value();
  connection->WaitUntilShutDown(closing_);
  session->Stop();
  const std::lock_guard lock(mutex_);
  sessions_.erase(session->id());
}

void Server::StopRecording(const Socket& connection, SessionId id) {
  std::shared_ptr<Session> session;
  {
    const std::lock_guard lock(mutex_);
    const auto found = sessions_.find(id);
    // Not the program's own sessions, but one that has just ended is no cause for an error either.
    if (found != sessions_.end()) session = found->second;
  }
  // First, because a client may read no more of the stream until it has the reply.
  connection.SendMessage(ipc::SessionReply(id));
  if (session) session->Stop();
}

void Server::Release(const Port& port) {
  const std::lock_guard lock(mutex_);
  std::erase(holding_, &port);
  released_.notify_all();
}

}  // namespace gcevents::gc
