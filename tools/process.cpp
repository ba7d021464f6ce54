#include "tools/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace gcevents::tools {
namespace {

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

// Those that we were not told to ignore, as by nohup.
sigset_t EndingSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kEndingSignals) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  return signals;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

pid_t Spawn(const Invocation& invocation, const posix_spawn_file_actions_t* files, short flags) {
  std::vector<std::string> arguments = invocation.arguments;
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!invocation.environment.contains(text.substr(0, text.find('=')))) environment.push_back(text);
  }
  for (const auto& [name, value] : invocation.environment) {
    environment.emplace_back(name).append("=").append(value);
  }

  std::signal(SIGCHLD, SIG_DFL);  // An inherited SIG_IGN would discard the exit status.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags | POSIX_SPAWN_SETSIGMASK));
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments.at(0).c_str(), files, &attributes,
                                 Pointers(arguments).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);
  return pid;
}

bool HasExited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int Reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

SignalShield::SignalShield() {
  sigset_t signals = EndingSignals();
  sigaddset(&signals, SIGCHLD);  // For RunInForeground to wait on.
  sigprocmask(SIG_BLOCK, &signals, &previous_);
}

SignalShield::~SignalShield() {
  sigset_t ours = EndingSignals();
  for (const int number : kEndingSignals) {
    if (sigismember(&previous_, number) == 1) sigdelset(&ours, number);  // An outer shield's.
  }
  const timespec no_wait{};
  while (sigtimedwait(&ours, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &previous_, nullptr);
}

std::optional<int> SignalShield::Pending() {
  sigset_t pending;
  sigpending(&pending);
  for (const int number : kEndingSignals) {
    if (sigismember(&pending, number) == 1) return number;
  }
  return std::nullopt;
}

int RunInForeground(const Invocation& invocation) {
  const SignalShield shield;
  if (const auto number = SignalShield::Pending()) return 128 + *number;
  const pid_t pid = Spawn(invocation, nullptr, 0);
  sigset_t signals = EndingSignals();
  sigaddset(&signals, SIGCHLD);
  while (!HasExited(pid)) {
    siginfo_t info{};
    const int number = sigwaitinfo(&signals, &info);
    // The terminal sends Ctrl-C and Ctrl-\ to the whole group, so the command has those already.
    const bool is_from_keyboard = info.si_code == SI_KERNEL && number != SIGHUP;
    if (number > 0 && number != SIGCHLD && !is_from_keyboard) kill(pid, number);
  }
  return Reap(pid);
}

void Remark(const std::string& text) {
  std::signal(SIGPIPE, SIG_IGN);
  std::fputs(text.c_str(), stderr);
}

Helper::Capture::Capture() : descriptor_(memfd_create("output", MFD_CLOEXEC)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
}

Helper::Capture::~Capture() { close(descriptor_); }

std::string Helper::Capture::Text() const {
  std::string text;
  std::array<char, 65536> block;
  while (true) {
    const ssize_t size = pread(descriptor_, block.data(), block.size(), static_cast<off_t>(text.size()));
    if (size <= 0) return text;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
}

Helper::Helper(const Invocation& invocation) {
  struct Files : posix_spawn_file_actions_t {
    Files() : posix_spawn_file_actions_t() { posix_spawn_file_actions_init(this); }
    ~Files() { posix_spawn_file_actions_destroy(this); }
  } files;
  posix_spawn_file_actions_adddup2(&files, out_.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, err_.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_ = Spawn(invocation, &files, POSIX_SPAWN_SETPGROUP);
}

Helper::~Helper() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  Reap(pid_);
}

bool Helper::HasExited() const { return pid_ == 0 || tools::HasExited(pid_); }

void Helper::Signal(int number) const {
  if (pid_ != 0) kill(pid_, number);
}

HelperResult Helper::Wait() {
  const int status = Reap(std::exchange(pid_, 0));
  return {status, out_.Text(), err_.Text()};
}

std::string OutputOf(const Invocation& invocation) {
  HelperResult result = RunHelper(invocation);
  if (result.status == 0) return std::move(result.out);
  std::string complaint = result.err.empty() ? result.out : result.err;
  complaint.erase(complaint.find_last_not_of('\n') + 1);
  throw std::runtime_error(invocation.arguments[0] + " ended with status " + std::to_string(result.status) +
                           ":\n" + complaint);
}

std::optional<std::string> FindProgram(const std::string& program) {
  const auto can_run = [](const std::filesystem::path& file) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
  };
  if (program.find('/') != std::string::npos) return can_run(program) ? std::optional(program) : std::nullopt;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path file = std::filesystem::path(folder.empty() ? "." : folder) / program;
    if (can_run(file)) return file.string();
  }
  return std::nullopt;
}

}  // namespace gcevents::tools
