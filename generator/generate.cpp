#include "generator/generate.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "generator/context.h"
#include "generator/identifiers.h"
#include "generator/renderer.h"

namespace gcevents::generator {
namespace {

namespace fs = std::filesystem;

// Each makes the file of its own name, less ".j2".
const std::vector<std::string> kOutputs = {"core/events.h.j2", "core/events.cpp.j2", "core/events.md.j2",
                                           "etw/etw_manifests.h.j2", "etw/events.wprp.j2"};

bool Holds(const fs::path& path, const std::string& text) {
  std::string present(text.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  return file.read(present.data(), std::ssize(present)) && file.peek() == EOF && present == text;
}

// By renaming, so that a compiler never sees half of a file.
void Replace(const fs::path& path, const std::string& text) {
  const fs::path draft = fmt::format("{}.{}.tmp", path.string(), getpid());
  std::ofstream file(draft, std::ios::binary);
  if (!file.write(text.data(), std::ssize(text)).flush()) {
    const std::error_code error(errno, std::generic_category());
    unlink(draft.c_str());
    throw std::system_error(error, "cannot write " + path.string());
  }
  fs::rename(draft, path);
}

fs::path FolderOf(std::string space) {
  for (std::size_t at = 0; (at = space.find("::", at)) != std::string::npos;) space.replace(at, 2, "/");
  return space;
}

}  // namespace

void Generate(const fs::path& manifest, const fs::path& folder, std::string space) {
  Renderer renderer(kOutputs);
  if (space.empty()) space = manifest::ToCppName(manifest.stem().string());
  const manifest::Manifest parsed = manifest::Parse(manifest::Source::Read(manifest));
  const std::vector<std::string> texts = renderer.Render(model::TemplateContext(model::Build(parsed, space)));

  const fs::path destination = folder / FolderOf(space);
  fs::create_directories(destination);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const fs::path path = destination / fs::path(kOutputs[i]).stem();
    if (!Holds(path, texts[i])) Replace(path, texts[i]);
  }
}

}  // namespace gcevents::generator
