#include "backends/eventpipe/environment.h"

#include <algorithm>
#include <charconv>
#include <system_error>

#include "backends/eventpipe/os.h"
#include "backends/eventpipe/registry.h"
#include "backends/eventpipe/session_state.h"

namespace gcevents {
namespace eventpipe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTraceVariable = "GCEVENTS_TRACE";
constexpr const char* kProvidersVariable = "GCEVENTS_PROVIDERS";
constexpr const char* kPidMarker = "{pid}";

// Never destroyed: it is needed after the static destructors.
std::atomic<const std::shared_ptr<SessionState>*> the_session;
std::atomic<bool> is_held;

// Takes what comes before `separator` from `text`, and returns it without surrounding space.
std::string_view TakeUpTo(char separator, std::string_view& text) {
  std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  part.remove_prefix(std::min(part.find_first_not_of(" \t"), part.size()));
  return part.substr(0, part.find_last_not_of(" \t") + 1);
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

template <class Number>
bool ParseNumber(std::string_view text, int base, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size();
}

// These two leave the default where the text is empty.
bool ParseKeywords(const std::string& text, std::uint64_t& keywords) {
  return text.empty() || text == "*" ||
         ParseNumber(text.substr(text.starts_with("0x") ? 2 : 0), 16, keywords);
}

bool ParseLevel(const std::string& text, std::uint8_t& level) {
  constexpr std::array kNames{"logalways", "critical", "error", "warning", "informational", "verbose"};
  const auto name = std::find(kNames.begin(), kNames.end(), text);
  if (name == kNames.end()) return text.empty() || ParseNumber(text, 10, level);
  level = static_cast<std::uint8_t>(name - kNames.begin());
  return true;
}

// Name[:Keywords[:Level[:Arguments]]],...
std::vector<Subscription> ParseProviders(std::string_view list) {
  std::vector<Subscription> subscriptions;
  while (!list.empty()) {
    const std::string_view entry = TakeUpTo(',', list);
    if (entry.empty()) continue;
    std::string_view rest = entry;
    Subscription subscription{std::string(TakeUpTo(':', rest))};
    if (!subscription.provider.empty() &&
        ParseKeywords(Lowercase(TakeUpTo(':', rest)), subscription.keywords) &&
        ParseLevel(Lowercase(TakeUpTo(':', rest)), subscription.level)) {
      subscription.arguments = rest;
      subscriptions.push_back(std::move(subscription));
    } else {
      os::Warn(std::string(kProvidersVariable) + ": ignoring \"" + std::string(entry) +
               "\", which is not Name:0xKeywords:Level");
    }
  }
  return subscriptions;
}

fs::path ExpandPid(const fs::path& pattern) {
  const fs::path marker = kPidMarker;
  const fs::path pid = std::to_string(os::ProcessId());
  fs::path::string_type text = pattern.native();
  for (std::size_t at = 0; (at = text.find(marker.native(), at)) != text.npos;) {
    text.replace(at, marker.native().size(), pid.native());
  }
  return text;
}

// gc.nettrace becomes gc.{pid}.nettrace.
fs::path WithPid(fs::path pattern) {
  const fs::path extension = pattern.extension();
  return pattern.replace_extension(kPidMarker) += extension;
}

std::shared_ptr<SessionState> Start(const fs::path& pattern, const SessionOptions& options) {
  const fs::path path = ExpandPid(pattern);
  const bool is_stream = IsStream(fs::absolute(path));
  // A child may start after this process has ended, when no lock protects the trace any longer.
  if (path == pattern) os::ReplaceVariable(kTraceVariable, is_stream ? "" : WithPid(fs::absolute(pattern)));
  try {
    return SessionState::Start(path, options);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::device_or_resource_busy || is_stream) throw;
    return SessionState::Start(ExpandPid(WithPid(pattern)), options);
  }
}

void StartOrWarn() noexcept {
  try {
    const fs::path pattern = os::Variable(kTraceVariable);
    if (pattern.empty()) return;
    const auto session = Start(pattern, {ParseProviders(ToUtf8(os::Variable(kProvidersVariable)))});
    Registry::Get().KeepUntilExit(*session);
    the_session = new std::shared_ptr(session);
  } catch (const std::exception& error) {
    os::Warn(std::string(kTraceVariable) + ": " + error.what());
  }
}

}  // namespace

void StartSessionFromEnvironment() noexcept {
  if (is_held) return;
  [[maybe_unused]] static const bool once = (StartOrWarn(), true);
}

void ReportUnknownProviders() {
  const std::shared_ptr<SessionState>* session = the_session;
  if (session == nullptr || (*session)->is_inherited()) return;
  const std::set<std::string> known = Registry::Get().ProviderNamesSeen();
  std::string choices;
  for (const std::string& name : known) choices += (choices.empty() ? "" : ", ") + name;
  for (const Subscription& subscription : (*session)->options().subscriptions) {
    if (subscription.provider == "*" || known.contains(subscription.provider)) continue;
    os::Warn(std::string(kProvidersVariable) + ": no provider is named \"" + subscription.provider +
             "\"; this program has " + choices);
  }
}

}  // namespace eventpipe

void HoldEnvironmentSession() noexcept { eventpipe::is_held = true; }

void ReleaseEnvironmentSession() noexcept {
  eventpipe::is_held = false;
  eventpipe::StartSessionFromEnvironment();
}

}  // namespace gcevents
