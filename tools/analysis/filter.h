// Which events `gcevents dump` shows.
#pragma once

#include <optional>

#include "tools/analysis/view.h"

namespace gcevents::analysis {

// An event must pass each kind of test that is given, and one of each list.
struct FilterOptions {
  std::vector<std::string> events;     // [Provider:]Symbol, with or without its version, and with `*`.
  std::vector<std::string> keywords;   // Names, with or without "Keyword", or masks.
  std::optional<double> from_seconds;  // Since the start of the trace.
  std::optional<double> to_seconds;
};

class Filter {
 public:
  // Throws std::invalid_argument for a keyword that no manifest has.
  Filter(FilterOptions options, const trace::Reader& reader);

  bool Admits(const trace::Event& event) {
    const std::size_t index = event.type->index;
    if (index >= verdicts_.size()) verdicts_.resize(index + 1);
    if (!verdicts_[index]) verdicts_[index] = Admits(*event.type);
    const auto time = SinceStart(event, reader_.header());
    return *verdicts_[index] && Overlaps(time, time);
  }

  bool Overlaps(std::chrono::nanoseconds start, std::chrono::nanoseconds end) const {
    using Seconds = std::chrono::duration<double>;
    const bool is_early = options_.from_seconds && Seconds(end).count() < *options_.from_seconds;
    const bool is_late = options_.to_seconds && Seconds(start).count() > *options_.to_seconds;
    return !is_early && !is_late;
  }

  // Of names that matched nothing. For when the trace is read.
  std::vector<std::string> Notes() const;

 private:
  void AddKeyword(const std::string& word);
  bool Admits(const trace::EventType& type) const;

  FilterOptions options_;
  const trace::Reader& reader_;
  std::vector<trace::Catalog::Keyword> keywords_;  // With no provider, one holds for all.
  std::vector<std::optional<bool>> verdicts_;      // By type.
};

}  // namespace gcevents::analysis
