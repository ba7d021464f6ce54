// Unix domain sockets that never block, raise no SIGPIPE, and are passed on by neither exec nor fork.
#pragma once

#include <gcevents/schema.h>
#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>

namespace gcevents::gc {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point kNever = Clock::time_point::max();

// Owns a file descriptor. A forked child finds it closed, so that it cannot keep a client waiting for
// the end of the parent's stream.
class Descriptor {
 public:
  // `open` returns the descriptor, or -1 with errno set, for which this throws std::system_error.
  explicit Descriptor(const std::function<int()>& open);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  bool IsOurs() const;  // False once the program has closed it, and perhaps reused the number.
  void Close();

 private:
  int number_;
  struct stat file_{};
};

// Once raised, it ends every wait that names it.
class StopSignal {
 public:
  StopSignal();
  bool Raise() const;  // False if the program has closed its descriptor: then no wait ends.
  bool WaitFor(std::chrono::milliseconds time) const;  // True if it is raised.
  int descriptor() const { return descriptor_.get(); }

 private:
  Descriptor descriptor_;
};

// Failures throw std::system_error.
class Socket {
 public:
  // Only the owner may open the new file. It takes the place of a socket that nobody listens on.
  static std::shared_ptr<Socket> Listen(const std::filesystem::path& path);
  static std::shared_ptr<Socket> Connect(const std::filesystem::path& path);
  explicit Socket(const std::function<int()>& open) : descriptor_(open) {}

  std::shared_ptr<Socket> Accept() const;
  // Whether the other end belongs to this process's user, or to root.
  bool IsPeerTrusted() const;

  // False if `stop` or `deadline` comes first. A closed connection counts as readable.
  bool WaitUntilReadable(const StopSignal& stop, Clock::time_point deadline = kNever) const;
  void WaitUntilShutDown(const StopSignal& stop) const;  // By either end.
  bool HasInput() const;

  // False if the connection ends, or `stop` or `deadline` comes, before `buffer` is full.
  bool ReceiveAll(std::span<std::byte> buffer, const StopSignal& stop, Clock::time_point deadline) const;
  // Returns how many bytes the other end had room for within `patience`.
  std::size_t SendSome(Bytes bytes, std::chrono::milliseconds patience) const;
  // For a connection's first message, which always has room.
  void SendMessage(Bytes message) const;
  void ShutDown() const;

 private:
  Descriptor descriptor_;
};

}  // namespace gcevents::gc
