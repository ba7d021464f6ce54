#include "tests/support/lttng.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <stdexcept>
#include <system_error>

#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

// Root's daemon ignores LTTNG_HOME and serves the whole machine, so root runs its daemon as this user.
// Programs of any user reach that daemon through LTTNG_HOME.
constexpr uid_t kNobody = 65534;

std::vector<std::string> Joined(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string NewSessionName() {
  static std::atomic<int> count;
  return "session" + std::to_string(++count);
}

}  // namespace

LttngDaemon::LttngDaemon() {
  if (getuid() == 0 && chown(home().c_str(), kNobody, kNobody) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot give away " + home().string());
  }
  process_.emplace(AsOwner({"lttng-sessiond", "--no-kernel"}));
  if (!WaitUntil([&] { return RunCommand(AsOwner({"lttng", "--no-sessiond", "list"})).status == 0; })) {
    process_->Signal(SIGKILL);
    throw std::runtime_error("lttng-sessiond did not start:\n" + process_->Wait().err);
  }
}

std::map<std::string, std::string> LttngDaemon::environment() const {
  return {{"LTTNG_HOME", home()},
          {"LTTNG_UST_ALLOW_BLOCKING", "1"},
          {"LTTNG_UST_REGISTER_TIMEOUT", "60000"}};  // A busy machine can outlast the default 3 s.
}

std::string LttngDaemon::Lttng(const std::vector<std::string>& arguments) const {
  return OutputOf(AsOwner(Joined({"lttng", "--no-sessiond"}, arguments)));
}

Command LttngDaemon::AsOwner(const std::vector<std::string>& arguments) const {
  // The daemon dies with the thread that started it, so that a crashed test leaves none behind.
  std::vector<std::string> prefix{"setpriv", "--pdeathsig=TERM"};
  if (getuid() == 0) {
    const std::string id = std::to_string(kNobody);
    prefix = Joined(prefix, {"--reuid=" + id, "--regid=" + id, "--clear-groups"});
  }
  return {Joined(prefix, arguments), {{"LTTNG_HOME", home()}, {"HOME", home()}}, home()};
}

LttngSession::LttngSession(const LttngDaemon& daemon, const std::vector<std::string>& events,
                           const Options& options)
    : daemon_(daemon), name_(NewSessionName()) {
  const bool has_output = std::ranges::count(options.create, "--no-output") == 0;
  daemon_.Lttng(Joined(has_output ? std::vector<std::string>{"create", name_, "--output", output()}
                                  : std::vector<std::string>{"create", name_},
                       options.create));
  Run({"enable-channel", "events"}, options.channel);
  for (const std::string& context : options.contexts) Run({"add-context", "--type", context});
  for (const std::string& event : events) Enable(event);
  daemon_.Lttng({"start", name_});
}

void LttngSession::Enable(const std::string& event, const std::vector<std::string>& flags) const {
  Run({"enable-event", "--channel=events", event}, flags);
}

void LttngSession::Disable(const std::string& event) const {
  Run({"disable-event", "--channel=events", event});
}

std::uint64_t LttngSession::Destroy() const {
  daemon_.Lttng({"stop", name_});
  const std::string listing = daemon_.Lttng({"--mi=xml", "list", name_});
  daemon_.Lttng({"destroy", name_});
  const std::string tag = "<discarded_events>";
  const std::size_t position = listing.find(tag);
  if (position == std::string::npos) throw std::runtime_error("no count of discarded events:\n" + listing);
  return std::stoull(listing.substr(position + tag.size()));
}

LttngTrace LttngSession::Stop(const std::vector<std::string>& flags) const {
  const std::uint64_t discarded = Destroy();
  // babeltrace2 refuses the empty folder of a session that no program joined.
  if (!std::filesystem::exists(output() / "ust" / "uid")) return {"", discarded};
  return {OutputOf({Joined({"babeltrace2", output()}, flags)}), discarded};
}

void LttngSession::Run(std::vector<std::string> arguments, const std::vector<std::string>& flags) const {
  daemon_.Lttng(Joined(Joined(std::move(arguments), {"--userspace", "--session", name_}), flags));
}

}  // namespace gcevents::test
