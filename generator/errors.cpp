#include "generator/errors.h"

#include <algorithm>
#include <cctype>

#include "generator/manifest.h"

namespace gcevents::manifest {
namespace {

constexpr std::size_t kMaxErrors = 1000;
constexpr std::size_t kMaxShownName = 80;
constexpr std::size_t kMaxSuggestionsTried = 2000;  // Keeps a huge, broken manifest quick to refuse.

// A change of case counts 1, and any other edit 2.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = 2 * j;
  for (const char from : a) {
    std::size_t diagonal = row[0];
    row[0] += 2;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const char to = b[j - 1];
      const std::size_t replaced = diagonal + (from == to ? 0 : lower(from) == lower(to) ? 1 : 2);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 2, row[j - 1] + 2});
    }
  }
  return row.back();
}

std::string DidYouMean(std::string_view name) { return "did you mean " + Quoted(name) + "?"; }

}  // namespace

void Errors::Add(std::size_t offset, std::string message, std::string rule) {
  diagnostics_.push_back({offset, std::move(message), std::move(rule)});
  if (diagnostics_.size() < kMaxErrors) return;
  diagnostics_.push_back({source_.text().size(), "there may be more; fix these first", "too-many-errors"});
  ThrowIfAny();
}

void Errors::ThrowIfAny() {
  if (diagnostics_.empty()) return;
  std::ranges::stable_sort(diagnostics_, {}, &Diagnostic::offset);
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics_) text += source_.Format(diagnostic);
  throw InvalidManifest(text);
}

std::string Suggest(std::string_view name, const std::vector<std::string_view>& names,
                    std::string otherwise) {
  if (name.size() > kMaxShownName) return otherwise;
  std::size_t best = std::max<std::size_t>(name.size(), 4) + 1;  // At most half of it may change.
  std::size_t tried = 0;
  for (const std::string_view candidate : names) {
    // A missing "win:" is no misspelling, however short the name.
    if (candidate.starts_with("win:") && candidate.substr(4) == name) return DidYouMean(candidate);
    const auto [shorter, longer] = std::minmax({name.size(), candidate.size()});
    if (2 * (longer - shorter) >= best) continue;
    if (++tried > kMaxSuggestionsTried) break;
    if (const std::size_t distance = EditDistance(name, candidate); distance < best) {
      best = distance;
      otherwise = DidYouMean(candidate);
    }
  }
  return otherwise;
}

std::string Quoted(std::string_view text) {
  std::size_t shown = std::min(text.size(), kMaxShownName);
  while (shown < text.size() && (text[shown] & 0xC0) == 0x80) ++shown;
  return std::string("'").append(text.substr(0, shown)).append(shown < text.size() ? "...'" : "'");
}

}  // namespace gcevents::manifest
