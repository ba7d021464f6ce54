#include "tools/command.h"

#include <sstream>

#include "tools/embedded_manifest.h"

namespace gcevents::tools {

const manifest::Manifest& BuiltInManifest() {
  static const manifest::Manifest parsed =
      manifest::Parse({std::string(kManifest[0].first), kManifest[0].second});
  return parsed;
}

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists) {
  std::vector<std::string> words;
  for (const std::string& list : lists) {
    std::istringstream stream(list);
    for (std::string word; std::getline(stream, word, ',');) words.push_back(word);
  }
  return words;
}

}  // namespace gcevents::tools
