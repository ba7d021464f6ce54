#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "tests/support/wait.h"

namespace gcevents::test {

Process::Process(const Command& command) : name_(command.arguments.at(0)) {
  WriteFile(streams_ / "in", command.input);
  std::vector<std::string> words{"env"};
  for (const auto& [name, value] : command.environment) words.emplace_back(name).append("=").append(value);
  if (command.environment.empty()) words.clear();
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, (streams_ / "in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, (streams_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, 2, (streams_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  if (!command.directory.empty()) posix_spawn_file_actions_addchdir_np(&files, command.directory.c_str());

  // A shell that started the tests in the background leaves SIGINT ignored.
  sigset_t all_signals;
  sigfillset(&all_signals);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawnp(&pid_, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + name_);
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::Signal(int number) const {
  if (pid_ != 0) kill(pid_, number);
}

bool Process::HasExited() const {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

bool Process::WaitForOutput(const std::string& text, std::chrono::seconds limit) const {
  const auto has_text = [&] {
    return (ReadFile(streams_ / "out") + ReadFile(streams_ / "err")).find(text) != std::string::npos;
  };
  return WaitUntil([&] { return has_text() || HasExited(); }, limit) && has_text();
}

Outcome Process::Wait(std::chrono::seconds limit) {
  if (pid_ == 0) throw std::logic_error(name_ + " has been waited for");
  if (!WaitUntil([&] { return HasExited(); }, limit)) {
    throw std::runtime_error(name_ + " is still running:\n" + ReadFile(streams_ / "err"));
  }
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), ReadFile(streams_ / "out"),
          ReadFile(streams_ / "err")};
}

std::string OutputOf(const Command& command) {
  const Outcome outcome = RunCommand(command);
  if (outcome.status == 0) return outcome.out;
  std::string line;
  for (const std::string& word : command.arguments) line += word + ' ';
  throw std::runtime_error(line + "ended with " + std::to_string(outcome.status) + ":\n" + outcome.out +
                           outcome.err);
}

bool IsOnPath(const std::string& program) {
  return RunCommand({{"sh", "-c", "command -v \"$0\"", program}}).status == 0;
}

}  // namespace gcevents::test
