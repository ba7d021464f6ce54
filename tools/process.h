// Runs other programs. Programs are looked up on PATH, and no shell sees the arguments.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gcevents::tools {

struct Invocation {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment{};  // On top of ours.
};

// Holds back SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 while it lives, so that set-up and
// clean-up are not cut short. RunInForeground passes them on; any that are left are forgotten. For a program
// with one thread.
class SignalShield {
 public:
  SignalShield();
  ~SignalShield();
  SignalShield(const SignalShield&) = delete;
  SignalShield& operator=(const SignalShield&) = delete;

  // A signal that is being held back, if there is one.
  static std::optional<int> Pending();

 private:
  sigset_t previous_{};
};

// Runs the user's command on our standard streams and terminal, and passes on to it the signals above.
// Returns its exit code, or 128 plus the signal that ended it. Throws std::system_error if it cannot start.
int RunInForeground(const Invocation& invocation);

// Writes to standard error once that command has ended. A failure must not take the place of its status, or
// cut the clean-up short, so it is ignored.
void Remark(const std::string& text);

struct HelperResult {
  int status = 0;  // As RunInForeground's.
  std::string out;
  std::string err;
};

// A program that works for us. It has its own process group, so Ctrl-C does not reach it, and no input.
// Its output is kept. If it still runs when this object is destroyed, its group is killed.
class Helper {
 public:
  explicit Helper(const Invocation& invocation);  // Throws std::system_error if it cannot start.
  ~Helper();
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;

  bool HasExited() const;
  void Signal(int number) const;
  HelperResult Wait();  // Once.

 private:
  class Capture {
   public:
    Capture();
    ~Capture();
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;

    int descriptor() const { return descriptor_; }
    std::string Text() const;

   private:
    int descriptor_;
  };

  Capture out_;
  Capture err_;
  pid_t pid_ = 0;
};

inline HelperResult RunHelper(const Invocation& invocation) { return Helper(invocation).Wait(); }

// Returns a helper's standard output. Throws std::runtime_error, with its complaint, unless it succeeds.
std::string OutputOf(const Invocation& invocation);

// The file that running `program` would execute.
std::optional<std::string> FindProgram(const std::string& program);

}  // namespace gcevents::tools
