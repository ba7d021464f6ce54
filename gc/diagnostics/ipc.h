// The messages of .NET's diagnostics IPC protocol, as dotnet/diagnostics describes them in
// documentation/design-docs/ipc-protocol.md. No I/O here.
#pragma once

#include <gcevents/session.h>

#include <optional>
#include <variant>

namespace gcevents::gc::ipc {

using Message = std::vector<std::byte>;
inline constexpr std::size_t kHeaderBytes = 20;

// HRESULTs.
enum class Error : std::uint32_t {
  kBadEncoding = 0x8013'1384,
  kUnknownCommand = 0x8013'1385,  // The only one that makes tools fall back to an older command.
  kUnknownMagic = 0x8013'1386,
  kNotSupported = 0x8013'1515,
  kFailed = 0x8000'4005,
  kInvalidArgument = 0x8007'0057,
};

struct Refusal {
  Error error;
};

struct Header {
  std::uint16_t command;
  std::size_t payload_bytes;
};

struct CollectTracing {
  SessionOptions options;
};
struct StopTracing {
  std::uint64_t session;
};
struct ResumeRuntime {};
struct ProcessInfo {
  int version;  // From 1 to 3.
};
using Request = std::variant<CollectTracing, StopTracing, ResumeRuntime, ProcessInfo>;

// Both throw Refusal.
Header ParseHeader(std::span<const std::byte, kHeaderBytes> bytes);
Request ParseRequest(const Header& header, Bytes payload);

// The value of `key` in a subscription's arguments: `key=value;...`, with quotes around any ; or =.
std::optional<std::string> FindArgument(std::string_view arguments, std::string_view key);

struct ProcessIdentity {
  std::uint64_t pid;
  std::array<std::uint32_t, 4> cookie;  // Tells apart processes of one pid.
};

Message ErrorReply(Error error);
Message SessionReply(std::uint64_t session);
Message ResumeReply();
Message ProcessInfoReply(const ProcessInfo& request, const ProcessIdentity& process,
                         std::string_view command_line);
// What a process says first when it is the one that connects.
Message Advertisement(const ProcessIdentity& process);

}  // namespace gcevents::gc::ipc
