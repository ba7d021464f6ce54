// Runs other programs for tests and benchmarks.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace gcevents::test {

struct Command {
  std::vector<std::string> arguments;                // The program is looked up on PATH.
  std::map<std::string, std::string> environment{};  // On top of ours.
  std::filesystem::path directory{};
  std::string input{};
};

struct Outcome {
  int status = 0;  // The exit code, or 128 plus the signal.
  std::string out;
  std::string err;
};

// A child in its own process group, which is killed with this object if it still runs.
class Process {
 public:
  explicit Process(const Command& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  int pid() const { return pid_; }
  void Signal(int number) const;
  // Waits until `text` is on its standard output or error. False if it exits or time runs out first.
  bool WaitForOutput(const std::string& text, std::chrono::seconds limit = std::chrono::seconds(60)) const;
  // Throws if time runs out.
  Outcome Wait(std::chrono::seconds limit = std::chrono::seconds(280));

 private:
  bool HasExited() const;

  TempDir streams_;
  std::string name_;
  int pid_ = 0;
};

inline Outcome RunCommand(const Command& command) { return Process(command).Wait(); }

// Returns standard output. Throws, with all of the output, unless the status is 0.
std::string OutputOf(const Command& command);

bool IsOnPath(const std::string& program);

}  // namespace gcevents::test
