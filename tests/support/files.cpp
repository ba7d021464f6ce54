#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>

namespace gcevents::test {

namespace fs = std::filesystem;

std::string ReadFile(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

void WriteFile(const fs::path& path, const std::string& content) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

std::vector<std::string> Lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

fs::path SourceDir() { return GCEVENTS_SOURCE_DIR; }
fs::path BuildDir() { return GCEVENTS_BUILD_DIR; }
std::string Program(const std::string& name) { return (BuildDir() / "bin" / name).string(); }

bool IsSanitized() { return GCEVENTS_IS_SANITIZED != 0; }

std::optional<fs::path> RealManifestsDir() {
  if (fs::is_directory(GCEVENTS_REAL_MANIFESTS)) return GCEVENTS_REAL_MANIFESTS;
  return std::nullopt;
}

TempDir::TempDir(const fs::path& parent) {
  std::random_device random;
  do {
    path_ = parent / ("gcevents-" + std::to_string(random()));
  } while (!fs::create_directory(path_));
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace gcevents::test
