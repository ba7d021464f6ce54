// Answers diagnostics requests. Each port and each connection has a thread of its own, so that no client
// can keep another waiting.
#pragma once

#include <gcevents/gc/diagnostics.h>

#include <condition_variable>
#include <map>

#include "gc/diagnostics/ipc.h"
#include "gc/diagnostics/socket.h"
#include "gc/diagnostics/threads.h"

namespace gcevents::gc {

struct Port {
  std::filesystem::path path;
  bool listens = false;  // Otherwise the tool does, and this process connects.
  bool suspends = true;  // The program waits until a client of this port resumes it.
};

class Server {
 public:
  explicit Server(const DiagnosticsOptions& options);

  void Open(const Port& port);  // Throws std::system_error.
  // Returns the paths of the ports that still hold the program when the time is up.
  std::vector<std::filesystem::path> WaitUntilResumed();
  // Removes the sockets and ends the sessions. False if a thread still runs at `deadline`, in which case
  // this object must stay.
  bool Close(Clock::time_point deadline);

 private:
  using Connection = std::shared_ptr<Socket>;

  void AcceptClients(const Socket& listener, const Port& port);
  void CallTool(const Port& port);
  void StartServing(Connection connection, const Port& port);
  void Serve(const Connection& connection, const Port& port);
  ipc::Request Receive(const Socket& connection) const;
  void Record(const Connection& connection, SessionOptions options);
  void StopRecording(const Socket& connection, SessionId id);
  void Release(const Port& port);

  const DiagnosticsOptions options_;
  const ipc::ProcessIdentity identity_;
  const StopSignal closing_;

  std::mutex mutex_;
  std::condition_variable released_;
  std::list<Port> ports_;  // Threads refer to these.
  std::vector<const Port*> holding_;
  std::map<SessionId, std::shared_ptr<Session>> sessions_;

  BackgroundThreads threads_;
};

}  // namespace gcevents::gc
