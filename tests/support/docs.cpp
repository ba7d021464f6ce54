#include "tests/support/docs.h"

#include <cstdlib>

#include "tests/support/files.h"

namespace gcevents::test {

std::vector<std::string> CodeBlocks(const std::string& page, const std::string& language) {
  std::vector<std::string> blocks;
  bool is_inside = false;
  for (const std::string& line : Lines(ReadFile(SourceDir() / "docs" / page))) {
    if (line.starts_with("```")) {
      is_inside = line == "```" + language;
      if (is_inside) blocks.emplace_back();
    } else if (is_inside) {
      blocks.back() += line + '\n';
    }
  }
  return blocks;
}

Command AsTyped(const std::string& script, const std::filesystem::path& folder) {
  const std::string ours = (BuildDir() / "bin").string() + ":" + (BuildDir() / "dotnet" / "tools").string();
  return {{"sh", "-ec", script}, {{"PATH", ours + ":" + std::getenv("PATH")}}, folder};
}

}  // namespace gcevents::test
