#include "tools/analysis/filter.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <cstdlib>
#include <set>
#include <stdexcept>

namespace gcevents::analysis {
namespace {

bool Glob(const std::string& pattern, std::string_view text) {
  return fnmatch(pattern.c_str(), std::string(text).c_str(), FNM_CASEFOLD) == 0;
}

bool Matches(const std::string& pattern, const trace::EventType& type) {
  const std::size_t colon = pattern.rfind(':');
  if (colon != std::string::npos) {
    const std::string provider = pattern.substr(0, colon);
    if (!Glob(provider, type.provider) && !Glob(provider, trace::ShortName(type.provider))) return false;
  }
  const std::string symbol = pattern.substr(colon + 1);
  return Glob(symbol, type.info.symbol) || Glob(symbol, gc::FamilyOf(type.info));
}

}  // namespace

Filter::Filter(FilterOptions options, const trace::Reader& reader)
    : options_(std::move(options)), reader_(reader) {
  if (options_.to_seconds && options_.from_seconds > options_.to_seconds)
    throw std::invalid_argument("--from is after --to");
  for (const std::string& word : options_.keywords) AddKeyword(word);
}

void Filter::AddKeyword(const std::string& word) {
  char* end = nullptr;
  const std::uint64_t mask = std::strtoull(word.c_str(), &end, 0);
  if (!word.empty() && *end == '\0') return keywords_.push_back({"", word, mask});

  const std::size_t count_before = keywords_.size();
  std::set<std::string_view> names;
  for (const auto& keyword : reader_.catalog().keywords()) {
    if (Glob(word, keyword.name) || Glob(word + "Keyword", keyword.name)) keywords_.push_back(keyword);
    names.insert(keyword.name);
  }
  if (keywords_.size() > count_before) return;
  throw std::invalid_argument(
      fmt::format("no keyword is named '{}'; give a mask, or one of {}", word, fmt::join(names, ", ")));
}

bool Filter::Admits(const trace::EventType& type) const {
  const auto names_it = [&](const std::string& pattern) { return Matches(pattern, type); };
  const auto covers_it = [&](const trace::Catalog::Keyword& keyword) {
    return (keyword.provider.empty() || keyword.provider == type.provider) &&
           (keyword.mask & type.info.keywords) != 0;
  };
  return (options_.events.empty() || std::ranges::any_of(options_.events, names_it)) &&
         (keywords_.empty() || std::ranges::any_of(keywords_, covers_it));
}

std::vector<std::string> Filter::Notes() const {
  const std::vector<const trace::EventType*> types = reader_.Types();
  std::vector<std::string> notes;
  for (const std::string& pattern : options_.events) {
    if (std::ranges::none_of(types, [&](const auto* type) { return Matches(pattern, *type); })) {
      notes.push_back(fmt::format("no event in the trace is named '{}'", pattern));
    }
  }
  return notes;
}

}  // namespace gcevents::analysis
