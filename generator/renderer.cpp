#include "generator/renderer.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "generator/embedded_script.h"
#include "generator/embedded_templates.h"

namespace gcevents::generator {
namespace {

std::runtime_error Failure(const std::string& python, std::string_view what) {
  return std::runtime_error(fmt::format(
      "{} {}; rendering needs Python 3.10 or later with Jinja2 (Debian: python3-jinja2), and GCEVENTS_PYTHON "
      "can name one",
      python, what));
}

// A failure shows in the child's exit status.
void Send(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

}  // namespace

Renderer::Renderer(const std::vector<std::string>& templates) : template_count_(templates.size()) {
  const char* chosen = std::getenv("GCEVENTS_PYTHON");
  python_ = chosen != nullptr ? chosen : GCEVENTS_DEFAULT_PYTHON;
  std::vector<std::string> words{python_, "-c", std::string(kRenderScript[0].second)};
  words.insert(words.end(), templates.begin(), templates.end());
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot connect to " + python_);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
  const int error = posix_spawnp(&pid_, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  socket_ = ends[0];
  if (error != 0) {
    close(socket_);
    throw Failure(python_, fmt::format("did not start ({})", std::strerror(error)));
  }
}

Renderer::~Renderer() {
  if (pid_ != 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(socket_);
}

std::vector<std::string> Renderer::Render(const std::string& context_json) {
  for (const auto& [name, text] : kTemplates) Send(socket_, fmt::format("{0}{2}{1}{2}", name, text, '\0'));
  Send(socket_, context_json);
  shutdown(socket_, SHUT_WR);

  std::string output;
  std::string block(std::size_t{256} << 10, '\0');
  for (ssize_t size = 0; (size = read(socket_, block.data(), block.size())) > 0;) {
    output.append(block, 0, static_cast<std::size_t>(size));
  }
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);

  std::vector<std::string> texts;
  for (std::size_t start = 0, end = 0; (end = output.find('\0', start)) != std::string::npos;
       start = end + 1) {
    texts.emplace_back(output, start, end - start);
  }
  if (status != 0 || texts.size() != template_count_) throw Failure(python_, "failed");
  return texts;
}

}  // namespace gcevents::generator
