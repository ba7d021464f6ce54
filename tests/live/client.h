// A diagnostics client that shares no code with the server, and can misbehave.
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace gcevents::test {

template <class Number>
std::string Encode(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline std::string EncodeAscii(const std::string& text) {
  std::string bytes = Encode(static_cast<std::uint32_t>(text.size() + 1));
  for (const char letter : text + '\0') bytes += Encode(static_cast<char16_t>(letter));
  return bytes;
}

inline std::string Request(char set, char id, const std::string& payload = "") {
  return std::string("DOTNET_IPC_V1") + '\0' + Encode(static_cast<std::uint16_t>(20 + payload.size())) + set +
         id + Encode<std::uint16_t>(0) + payload;
}

// The payload of CollectTracing2, for one provider at level 5 and a buffer of 1 MB.
inline std::string CollectPayload(const std::string& provider, std::uint64_t keywords,
                                  const std::string& arguments = "") {
  return Encode(1U) + Encode(1U) + '\0' + Encode(1U) + Encode(keywords) + Encode(5U) + EncodeAscii(provider) +
         EncodeAscii(arguments);
}

inline sockaddr_un AddressOf(const std::filesystem::path& path) {
  sockaddr_un address{AF_UNIX, {}};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

class Client {
 public:
  struct Reply {
    bool is_ok;
    std::uint64_t number;  // The payload's first bytes: a session, a pid or an error.
  };

  explicit Client(int descriptor) : descriptor_(descriptor) {}
  explicit Client(const std::filesystem::path& path)
      : Client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_un address = AddressOf(path);
    if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      close(descriptor_);
      throw std::runtime_error("cannot connect to " + path.string());
    }
  }
  ~Client() { close(descriptor_); }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  int descriptor() const { return descriptor_; }
  void Send(const std::string& bytes) const { send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  void FinishSending() const { shutdown(descriptor_, SHUT_WR); }

  // Less than `size` only if the connection ends.
  std::string Read(std::size_t size = SIZE_MAX) const {
    std::string bytes, chunk(65'536, '\0');
    while (bytes.size() < size) {
      pollfd input{descriptor_, POLLIN, 0};
      if (poll(&input, 1, 60'000) == 0) throw std::runtime_error("the server neither answers nor hangs up");
      const ssize_t received =
          recv(descriptor_, chunk.data(), std::min(chunk.size(), size - bytes.size()), 0);
      if (received <= 0) break;
      bytes.append(chunk, 0, static_cast<std::size_t>(received));
    }
    return bytes;
  }

  Reply Ask(const std::string& request) const {
    Send(request);
    const std::string header = Read(20);
    if (header.size() < 20) throw std::runtime_error("the server hung up");
    std::uint16_t size = 0;
    std::memcpy(&size, &header[14], sizeof size);
    Reply reply{header[17] == 0, 0};
    Read(size - 20U).copy(reinterpret_cast<char*>(&reply.number), sizeof reply.number);
    return reply;
  }

  // Returns the session's id. Its stream follows.
  std::uint64_t Collect(const std::string& provider, std::uint64_t keywords,
                        const std::string& arguments = "") const {
    const Reply reply = Ask(Request(2, 3, CollectPayload(provider, keywords, arguments)));
    if (!reply.is_ok) throw std::runtime_error("the server refused a session");
    return reply.number;
  }

 private:
  int descriptor_;
};

inline bool StopSession(const std::filesystem::path& socket, std::uint64_t session) {
  return Client(socket).Ask(Request(2, 1, Encode(session))).is_ok;
}

}  // namespace gcevents::test
