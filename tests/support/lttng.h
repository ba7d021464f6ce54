// LTTng for tests and benchmarks, private to its owner: it neither sees nor disturbs other daemons.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace gcevents::test {

// A session daemon with a home of its own. Needs lttng-sessiond, lttng and setpriv.
class LttngDaemon {
 public:
  LttngDaemon();  // Returns once it takes commands.

  // What a program needs to be traced by this daemon. lttng-ust reads it as it is loaded.
  std::map<std::string, std::string> environment() const;
  // Runs the `lttng` command against this daemon, as OutputOf does.
  std::string Lttng(const std::vector<std::string>& arguments) const;
  // A command as the user who owns the daemon, in its home.
  Command AsOwner(const std::vector<std::string>& arguments) const;
  // Ends it and its consumer daemon as a crash would.
  void Kill() { process_.reset(); }

  const std::filesystem::path& home() const { return home_.path(); }

 private:
  TempDir home_;
  std::optional<Process> process_;
};

struct LttngTrace {
  std::string text;  // From babeltrace2, one line for each event.
  std::uint64_t discarded = 0;
};

// A started session with one channel.
class LttngSession {
 public:
  struct Options {
    std::vector<std::string> contexts{};  // Such as "vtid".
    // For `lttng enable-channel`. By default a full buffer blocks the program, so nothing is lost.
    std::vector<std::string> channel{"--blocking-timeout=inf", "--subbuf-size=1M", "--num-subbuf=4"};
    std::vector<std::string> create{};  // For `lttng create`, such as "--snapshot" or "--no-output".
  };

  // `events` are names or patterns, such as "DotNETRuntime:GC*". The daemon must outlive the session.
  LttngSession(const LttngDaemon& daemon, const std::vector<std::string>& events)
      : LttngSession(daemon, events, Options()) {}
  LttngSession(const LttngDaemon& daemon, const std::vector<std::string>& events, const Options& options);

  // `flags` go to `lttng enable-event`, such as "--filter=Depth == 2" or "--loglevel=INFO".
  void Enable(const std::string& event, const std::vector<std::string>& flags = {}) const;
  void Disable(const std::string& event) const;

  // Ends the session, and returns how many events the tracer discarded.
  std::uint64_t Destroy() const;
  // The same, and reads the trace. `flags` go to babeltrace2.
  LttngTrace Stop(const std::vector<std::string>& flags = {}) const;

  const std::string& name() const { return name_; }
  std::filesystem::path output() const { return daemon_.home() / name_; }

 private:
  void Run(std::vector<std::string> arguments, const std::vector<std::string>& flags = {}) const;

  const LttngDaemon& daemon_;
  std::string name_;
};

}  // namespace gcevents::test
