#pragma once

#include <string>
#include <vector>

namespace gcevents::generator {

// A Python process that renders the built-in templates. Python takes longer to start than a manifest
// takes to read, so make this first.
class Renderer {
 public:
  // Throws std::runtime_error if Python does not start.
  explicit Renderer(const std::vector<std::string>& templates);
  ~Renderer();
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;

  // One text for each template. Call it once. Throws std::runtime_error.
  std::vector<std::string> Render(const std::string& context_json);

 private:
  std::size_t template_count_;
  std::string python_;
  int socket_ = -1;  // Its standard input and output.
  int pid_ = 0;
};

}  // namespace gcevents::generator
