#include "gc/diagnostics/socket.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "backends/eventpipe/descriptors_linux.h"

namespace gcevents::gc {
namespace {

[[noreturn]] void Throw(int error) { throw std::system_error(error, std::generic_category()); }

int Checked(int result) {
  if (result < 0) Throw(errno);
  return result;
}

struct OpenDescriptors {
  std::mutex mutex;
  std::set<Descriptor*> all;
};

// Never destroyed: sessions may end after this module's statics have.
OpenDescriptors& TheOpenDescriptors() {
  static OpenDescriptors* const open = [] {
    pthread_atfork([] { TheOpenDescriptors().mutex.lock(); }, [] { TheOpenDescriptors().mutex.unlock(); },
                   [] {
                     for (Descriptor* descriptor : TheOpenDescriptors().all) descriptor->Close();
                     TheOpenDescriptors().all.clear();
                     TheOpenDescriptors().mutex.unlock();
                   });
    return new OpenDescriptors;
  }();
  return *open;
}

// Whether `events`, an error or a hang-up happens on `descriptor` before `deadline`, with `stop` not
// readable. A descriptor of -1 is never ready.
bool Poll(int descriptor, short events, int stop, Clock::time_point deadline) {
  std::array<pollfd, 2> watched = {{{descriptor, events, 0}, {stop, POLLIN, 0}}};
  int ready = 0;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const int timeout =
        deadline == kNever ? -1 : static_cast<int>(std::clamp<std::int64_t>(left, 0, INT32_MAX));
    ready = poll(watched.data(), watched.size(), timeout);
  } while (ready < 0 && errno == EINTR);
  return Checked(ready) > 0 && watched[1].revents == 0;
}

class Address {
 public:
  explicit Address(const std::filesystem::path& path) {
    if (path.native().size() >= sizeof address_.sun_path) Throw(ENAMETOOLONG);
    address_.sun_family = AF_UNIX;
    std::ranges::copy(path.native(), address_.sun_path);
  }

  int Bind(int descriptor) const { return bind(descriptor, get(), sizeof address_); }
  int Connect(int descriptor) const { return connect(descriptor, get(), sizeof address_); }

 private:
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_un address_{};
};

int NewSocket() { return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }

// A killed process leaves its socket behind.
bool IsAbandonedSocket(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_socket(std::filesystem::symlink_status(path, ignored))) return false;
  const Descriptor probe(NewSocket);
  return Address(path).Connect(probe.get()) < 0 && errno == ECONNREFUSED;
}

}  // namespace

Descriptor::Descriptor(const std::function<int()>& open) {
  const std::lock_guard lock(TheOpenDescriptors().mutex);
  // From 64 on, the kernel must grow the table of descriptors, which would delay every program's start.
  number_ = eventpipe::os::MoveUp(Checked(open()), {50, 3});
  fstat(number_, &file_);
  TheOpenDescriptors().all.insert(this);
}

Descriptor::~Descriptor() {
  if (number_ < 0) return;  // Closed by a fork.
  const std::lock_guard lock(TheOpenDescriptors().mutex);
  TheOpenDescriptors().all.erase(this);
  Close();
}

bool Descriptor::IsOurs() const { return eventpipe::os::LeadsTo(number_, file_); }

void Descriptor::Close() {
  if (IsOurs()) close(number_);
  number_ = -1;
}

StopSignal::StopSignal() : descriptor_([] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }) {}

bool StopSignal::Raise() const { return descriptor_.IsOurs() && eventfd_write(descriptor_.get(), 1) == 0; }

bool StopSignal::WaitFor(std::chrono::milliseconds time) const {
  return Poll(descriptor_.get(), POLLIN, -1, Clock::now() + time);
}

std::shared_ptr<Socket> Socket::Listen(const std::filesystem::path& path) {
  const Address address(path);
  auto socket = std::make_shared<Socket>(NewSocket);
  const int descriptor = socket->descriptor_.get();
  // The file gets this mode as it is made, so there is no moment at which others could connect.
  Checked(fchmod(descriptor, S_IRUSR | S_IWUSR));
  if (IsAbandonedSocket(path)) unlink(path.c_str());
  Checked(address.Bind(descriptor));
  Checked(listen(descriptor, SOMAXCONN));
  return socket;
}

std::shared_ptr<Socket> Socket::Connect(const std::filesystem::path& path) {
  auto socket = std::make_shared<Socket>(NewSocket);
  Checked(Address(path).Connect(socket->descriptor_.get()));
  return socket;
}

std::shared_ptr<Socket> Socket::Accept() const {
  return std::make_shared<Socket>(
      [&] { return accept4(descriptor_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
}

bool Socket::IsPeerTrusted() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  Checked(getsockopt(descriptor_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size));
  return peer.uid == geteuid() || peer.uid == 0;
}

bool Socket::WaitUntilReadable(const StopSignal& stop, Clock::time_point deadline) const {
  return Poll(descriptor_.get(), POLLIN, stop.descriptor(), deadline);
}

void Socket::WaitUntilShutDown(const StopSignal& stop) const {
  Poll(descriptor_.get(), 0, stop.descriptor(), kNever);
}

bool Socket::HasInput() const {
  std::byte first{};
  return recv(descriptor_.get(), &first, 1, MSG_PEEK) == 1;
}

bool Socket::ReceiveAll(std::span<std::byte> buffer, const StopSignal& stop,
                        Clock::time_point deadline) const {
  while (!buffer.empty()) {
    if (!WaitUntilReadable(stop, deadline)) return false;
    const ssize_t received = recv(descriptor_.get(), buffer.data(), buffer.size(), 0);
    if (received <= 0) return false;
    buffer = buffer.subspan(static_cast<std::size_t>(received));
  }
  return true;
}

std::size_t Socket::SendSome(Bytes bytes, std::chrono::milliseconds patience) const {
  const auto send_now = [&]() -> std::size_t {
    const ssize_t sent = send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) Throw(errno);
    return sent < 0 ? 0 : static_cast<std::size_t>(sent);
  };
  if (const std::size_t sent = send_now()) return sent;
  // A socket polls as writable only once it is three quarters empty, so try again whatever this says.
  Poll(descriptor_.get(), POLLOUT, -1, Clock::now() + patience);
  return send_now();
}

void Socket::SendMessage(Bytes message) const {
  if (SendSome(message, {}) != message.size()) Throw(ENOBUFS);
}

void Socket::ShutDown() const { shutdown(descriptor_.get(), SHUT_RDWR); }

}  // namespace gcevents::gc
