// Files and folders for tests and benchmarks.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gcevents::test {

std::string ReadFile(const std::filesystem::path& path);  // Throws if it cannot.
void WriteFile(const std::filesystem::path& path, const std::string& content);
std::vector<std::string> Lines(const std::string& text);

std::filesystem::path SourceDir();
std::filesystem::path BuildDir();
std::string Program(const std::string& name);  // One of ours, in the build tree.

bool IsSanitized();  // Whether that tree is built with a sanitizer.

// The folder of other projects' manifests that GCEVENTS_REAL_MANIFESTS names, if it does.
std::optional<std::filesystem::path> RealManifestsDir();

// A new folder, removed with this object.
class TempDir {
 public:
  explicit TempDir(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace gcevents::test
