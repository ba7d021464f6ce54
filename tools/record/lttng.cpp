// Each recording has a session daemon of its own, which only the command and its children can find. So
// it records no other program, and touches nobody's sessions.
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <pugixml.hpp>
#include <system_error>
#include <thread>

#include "tools/process.h"
#include "tools/record/recording.h"

namespace gcevents::tools {
namespace {

namespace fs = std::filesystem;

// A new folder that only this user can enter.
class PrivateFolder {
 public:
  // Not under TMPDIR, which may be too long for the address of a socket.
  PrivateFolder() : path_("/tmp/gcevents-lttng-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
  }
  ~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class Daemon {
 public:
  Daemon() : process_(AsOwner({"lttng-sessiond", "--no-kernel"})) {
    while (RunHelper(AsOwner({"lttng", "--no-sessiond", "list"})).status != 0) {
      if (process_.HasExited())
        throw std::runtime_error("lttng-sessiond did not start:\n" + process_.Wait().err);
      if (SignalShield::Pending()) throw std::runtime_error("interrupted while waiting for lttng-sessiond");
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  ~Daemon() {
    process_.Signal(SIGTERM);  // It ends its consumer daemon, and lets go of programs that outlive us.
    process_.Wait();
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  const std::string& home() const { return home_.path(); }

  std::string Lttng(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"lttng", "--no-sessiond"});
    return OutputOf(AsOwner(std::move(arguments)));
  }

 private:
  Invocation AsOwner(std::vector<std::string> arguments) const {
    // A daemon that runs as root ignores LTTNG_HOME and serves the whole machine. So root's runs as nobody,
    // but keeps the right to use root's files: its home stays closed to others who run as nobody.
    if (getuid() == 0) {
      arguments.insert(arguments.begin(), {"--reuid=65534", "--regid=65534", "--clear-groups",
                                           "--inh-caps=+dac_override", "--ambient-caps=+dac_override"});
    }
    arguments.insert(arguments.begin(), {"setpriv", "--pdeathsig=TERM"});
    return {std::move(arguments), {{"LTTNG_HOME", home()}}};
  }

  PrivateFolder home_;
  Helper process_;
};

// The trace's folder. What root's daemon writes there belongs to nobody until the recording is over.
class Output {
 public:
  explicit Output(const fs::path& path) : path_(absolute(path)) {
    if (exists(path_) && !(is_directory(path_) && fs::is_empty(path_))) {
      throw std::runtime_error(path.string() +
                               " exists, and LTTng would write over it: remove it or name "
                               "another folder");
    }
    create_directories(path_);
  }
  ~Output() {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(path_, error); !error && entry != end(entry);
         entry.increment(error)) {
      if (getuid() == 0 && lchown(entry->path().c_str(), 0, getgid()) != 0) break;
    }
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace

Recorded RecordWithLttng(const Recording& recording) {
  for (const auto& [program, package] :
       {std::pair("lttng", "lttng-tools"), {"lttng-sessiond", "lttng-tools"}, {"setpriv", "util-linux"}}) {
    if (!FindProgram(program)) {
      throw std::runtime_error(fmt::format("{} is not on PATH: install {}", program, package));
    }
  }
  std::vector<std::string> names;
  names.reserve(recording.events.size());
  for (const SelectedEvent& event : recording.events) names.push_back(event.name());

  const Output output(recording.output);
  const Daemon daemon;
  daemon.Lttng({"create", "gcevents", "--output", output.path()});
  // A thread that finds its buffer full waits, so nothing is lost.
  daemon.Lttng({"enable-channel", "--userspace", "--blocking-timeout=inf", "--subbuf-size=1M",
                "--num-subbuf=8", "events"});
  daemon.Lttng({"add-context", "--userspace", "--type=vpid", "--type=vtid", "--type=procname"});
  constexpr std::size_t kNamesPerCommand = 200;  // One argument holds at most 128 KB.
  for (std::size_t i = 0; i < names.size(); i += kNamesPerCommand) {
    const auto some = std::span(names).subspan(i, std::min(kNamesPerCommand, names.size() - i));
    daemon.Lttng({"enable-event", "--userspace", "--channel=events", fmt::to_string(fmt::join(some, ","))});
  }
  daemon.Lttng({"start"});

  Recorded recorded;
  recorded.status = RunInForeground({recording.command,
                                     {{"LTTNG_HOME", daemon.home()},
                                      {"LTTNG_UST_ALLOW_BLOCKING", "1"},
                                      // After the default 3 s, a program on a busy machine runs untraced.
                                      {"LTTNG_UST_REGISTER_TIMEOUT", "60000"}}});
  daemon.Lttng({"stop"});
  pugi::xml_document listing;
  listing.load_string(daemon.Lttng({"--mi=xml", "list", "gcevents"}).c_str());
  const pugi::xml_node discarded = listing.select_node("//discarded_events").node();
  if (!discarded) throw std::runtime_error("lttng did not say how many events it discarded");
  recorded.lost = discarded.text().as_ullong();
  daemon.Lttng({"destroy"});
  recorded.is_empty = !exists(output.path() / "ust" / "uid");
  return recorded;
}

}  // namespace gcevents::tools
