#include "gc/diagnostics/ipc.h"

#include <utf8/cpp17.h>

#include <algorithm>
#include <cstring>

namespace gcevents::gc::ipc {
namespace {

constexpr auto kMagic = std::to_array("DOTNET_IPC_V1");
constexpr auto kAdvertisementMagic = std::to_array("ADVR_V1");

// The command set is the high byte.
enum Command : std::uint16_t {
  kStopTracing = 0x0201,
  kCollectTracing = 0x0202,
  kCollectTracing2 = 0x0203,
  kCollectTracing3 = 0x0204,
  kCollectTracing4 = 0x0205,
  kProcessInfo = 0x0400,
  kResumeRuntime = 0x0401,
  kProcessInfo2 = 0x0404,
  kProcessInfo3 = 0x0408,
  kReplyOk = 0xFF00,
  kReplyError = 0xFFFF,
};

constexpr std::uint32_t kNettraceFormat = 1;
constexpr std::uint32_t kMaxBufferMegabytes = 1024;
constexpr std::size_t kMaxCommandLineBytes = 16'384;  // A message's size must fit in 16 bits.

#if defined(__x86_64__)
constexpr std::string_view kArchitecture = "x64";
#elif defined(__aarch64__)
constexpr std::string_view kArchitecture = "arm64";
#else
constexpr std::string_view kArchitecture = "Unknown";
#endif

class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  template <class Value>
  Value Read() {
    if (rest_.size() < sizeof(Value)) throw Refusal{Error::kBadEncoding};
    Value value;
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_ = rest_.subspan(sizeof value);
    return value;
  }

  // A count of UTF-16 units, which includes the terminator unless it is 0.
  std::string ReadString() {
    std::u16string text;
    for (auto units = Read<std::uint32_t>(); units > 0; --units) text += Read<char16_t>();
    if (text.empty()) return {};
    if (text.back() != 0) throw Refusal{Error::kBadEncoding};
    text.pop_back();
    try {
      return utf8::utf16to8(text);
    } catch (const utf8::exception&) {
      throw Refusal{Error::kBadEncoding};
    }
  }

 private:
  Bytes rest_;
};

class Writer {
 public:
  template <class Value>
  Writer& Write(const Value& value) {
    return Append(std::as_bytes(std::span(&value, 1)));
  }

  Writer& WriteString(std::string_view text) {
    const std::u16string units = utf8::utf8to16(utf8::replace_invalid(text)) + u'\0';
    return Write(static_cast<std::uint32_t>(units.size())).Append(std::as_bytes(std::span(units)));
  }

  const Message& bytes() const { return bytes_; }

  Message AsReply(Command command = kReplyOk) const {
    Writer reply;
    reply.Write(kMagic).Write(static_cast<std::uint16_t>(kHeaderBytes + bytes_.size()));
    reply.Write(static_cast<std::uint8_t>(command >> 8)).Write(static_cast<std::uint8_t>(command));
    return reply.Write(std::uint16_t{0}).Append(bytes_).bytes();
  }

 private:
  Writer& Append(Bytes bytes) {
    std::ranges::copy(bytes, std::back_inserter(bytes_));
    return *this;
  }

  Message bytes_;
};

CollectTracing ParseCollectTracing(std::uint16_t command, Reader reader) {
  const auto megabytes = reader.Read<std::uint32_t>();
  const auto format = reader.Read<std::uint32_t>();
  // Whether to add a rundown and stacks. Both describe managed code, of which there is none.
  if (command == kCollectTracing2 || command == kCollectTracing3) reader.Read<std::uint8_t>();
  if (command == kCollectTracing4) reader.Read<std::uint64_t>();
  if (command >= kCollectTracing3) reader.Read<std::uint8_t>();

  SessionOptions options;
  options.buffer_bytes = std::size_t{std::min(megabytes, kMaxBufferMegabytes)} << 20;
  for (auto count = reader.Read<std::uint32_t>(); count > 0; --count) {
    Subscription& subscription = options.subscriptions.emplace_back();
    subscription.keywords = reader.Read<std::uint64_t>();
    subscription.level =
        static_cast<std::uint8_t>(std::min<std::uint32_t>(reader.Read<std::uint32_t>(), 255));
    subscription.provider = reader.ReadString();
    subscription.arguments = reader.ReadString();
    if (subscription.provider.empty()) throw Refusal{Error::kInvalidArgument};
  }
  if (format != kNettraceFormat) throw Refusal{Error::kNotSupported};
  if (megabytes == 0 || options.subscriptions.empty()) throw Refusal{Error::kInvalidArgument};
  return {std::move(options)};
}

}  // namespace

Header ParseHeader(std::span<const std::byte, kHeaderBytes> bytes) {
  Reader reader(bytes);
  if (reader.Read<std::array<char, kMagic.size()>>() != kMagic) throw Refusal{Error::kUnknownMagic};
  const auto size = reader.Read<std::uint16_t>();
  if (size < kHeaderBytes) throw Refusal{Error::kBadEncoding};
  const auto set = reader.Read<std::uint8_t>();
  return {static_cast<std::uint16_t>(set << 8 | reader.Read<std::uint8_t>()), size - kHeaderBytes};
}

Request ParseRequest(const Header& header, Bytes payload) {
  switch (header.command) {
    case kStopTracing:
      return StopTracing{Reader(payload).Read<std::uint64_t>()};
    case kCollectTracing:
    case kCollectTracing2:
    case kCollectTracing3:
    case kCollectTracing4:
      return ParseCollectTracing(header.command, Reader(payload));
    case kResumeRuntime:
      return ResumeRuntime{};
    case kProcessInfo:
      return ProcessInfo{1};
    case kProcessInfo2:
      return ProcessInfo{2};
    case kProcessInfo3:
      return ProcessInfo{3};
    default:
      throw Refusal{Error::kUnknownCommand};
  }
}

std::optional<std::string> FindArgument(std::string_view arguments, std::string_view key) {
  const std::string prefix = std::string(key) + '=';
  std::string pair;
  bool is_quoted = false;
  for (const char letter : arguments) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter != ';' || is_quoted) {
      pair += letter;
    } else if (pair.starts_with(prefix)) {
      break;
    } else {
      pair.clear();
    }
  }
  return pair.starts_with(prefix) ? std::optional(pair.substr(prefix.size())) : std::nullopt;
}

Message ErrorReply(Error error) { return Writer().Write(error).AsReply(kReplyError); }

Message SessionReply(std::uint64_t session) { return Writer().Write(session).AsReply(); }

Message ResumeReply() { return Writer().Write(std::uint32_t{0}).AsReply(); }

Message ProcessInfoReply(const ProcessInfo& request, const ProcessIdentity& process,
                         std::string_view command_line) {
  Writer writer;
  if (request.version == 3) writer.Write(std::uint32_t{1});  // The layout that ends in a runtime identifier.
  writer.Write(process.pid).Write(process.cookie).WriteString(command_line.substr(0, kMaxCommandLineBytes));
  writer.WriteString("Linux").WriteString(kArchitecture);
  if (request.version >= 2) writer.WriteString(/*entry assembly*/ "").WriteString(GCEVENTS_VERSION);
  if (request.version == 3) writer.WriteString(std::string("linux-").append(kArchitecture));
  return writer.AsReply();
}

Message Advertisement(const ProcessIdentity& process) {
  return Writer()
      .Write(kAdvertisementMagic)
      .Write(process.cookie)
      .Write(process.pid)
      .Write(std::uint16_t{0})
      .bytes();
}

}  // namespace gcevents::gc::ipc
