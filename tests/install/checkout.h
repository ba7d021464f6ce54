#pragma once

#include "tests/support/files.h"

namespace gcevents::test {

// Copies the project as it stands, committed or not, without its builds and its history.
inline void CopySources(const std::filesystem::path& to) {
  namespace fs = std::filesystem;
  fs::create_directories(to);
  for (const fs::path& entry : fs::directory_iterator(SourceDir())) {
    const bool is_build =
        entry.filename().string().starts_with("build") || fs::exists(entry / "CMakeCache.txt");
    if (!is_build && entry.filename() != ".git")
      fs::copy(entry, to / entry.filename(), fs::copy_options::recursive);
  }
}

}  // namespace gcevents::test
