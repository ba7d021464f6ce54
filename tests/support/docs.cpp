#include "tests/support/docs.h"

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

}  // namespace gcevents::test
