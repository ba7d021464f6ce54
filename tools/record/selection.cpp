#include "tools/record/selection.h"

#include <fmt/format.h>
#include <strings.h>

#include <charconv>
#include <set>

namespace gcevents::tools {
namespace {

bool SameIgnoringCase(const std::string& a, const std::string& b) {
  return strcasecmp(a.c_str(), b.c_str()) == 0;
}

// What `word` stands for in this provider; 0 for nothing.
std::uint64_t MaskOf(const std::string& word, const manifest::Provider& provider) {
  std::uint64_t mask = 0;
  for (const manifest::Keyword& keyword : provider.keywords) {
    if (SameIgnoringCase(keyword.name, word) || SameIgnoringCase(keyword.name, word + "Keyword")) {
      mask |= keyword.mask;
    }
  }
  if (mask != 0) return mask;
  if (word == "all") return ~std::uint64_t{0};
  const char* end = word.data() + word.size();
  return word.starts_with("0x") && std::from_chars(word.data() + 2, end, mask, 16).ptr == end ? mask : 0;
}

void CheckKnown(const std::string& word, const manifest::Manifest& manifest) {
  std::set<std::string> names;
  for (const manifest::Provider& provider : manifest.providers) {
    if (MaskOf(word, provider) != 0) return;
    for (const manifest::Keyword& keyword : provider.keywords) names.insert(keyword.name);
  }
  throw std::invalid_argument(fmt::format("unknown keyword \"{}\"; use \"all\", a mask, or one of: {}", word,
                                          fmt::join(names, ", ")));
}

}  // namespace

std::vector<SelectedEvent> SelectEvents(const manifest::Manifest& manifest,
                                        const std::vector<std::string>& keywords, unsigned level) {
  for (const std::string& word : keywords) CheckKnown(word, manifest);
  std::vector<SelectedEvent> selected;
  for (const manifest::Provider& provider : manifest.providers) {
    std::uint64_t mask = keywords.empty() ? provider.default_keywords : 0;
    for (const std::string& word : keywords) mask |= MaskOf(word, provider);
    if (mask == 0) continue;
    for (const manifest::Event& event : provider.events) {
      const bool level_passes = level == 0 || event.level <= level;
      if (level_passes && (event.keywords == 0 || (event.keywords & mask) != 0)) {
        selected.push_back({&provider, &event});
      }
    }
  }
  if (selected.empty()) throw std::invalid_argument("no event in the manifest has those keywords and level");
  return selected;
}

}  // namespace gcevents::tools
