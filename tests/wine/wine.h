// Runs the programs of the Windows build.
#pragma once

#include "tests/support/process.h"

namespace gcevents::test {

inline std::filesystem::path WindowsPrograms() { return BuildDir() / "windows/bin"; }

// Wine's own files stay in the build tree. Its server ends by itself, a few seconds after its last program.
Command UnderWine(const std::string& program, const std::vector<std::string>& arguments = {},
                  std::map<std::string, std::string> environment = {});

// How a Windows program names one of our files.
inline std::string WindowsPath(const std::filesystem::path& path) { return "Z:" + path.string(); }

}  // namespace gcevents::test

#define REQUIRE_WINE()  \
  REQUIRE_TOOL("wine"); \
  REQUIRE_TOOL("x86_64-w64-mingw32-g++")
