#include "generator/diff.h"

#include <fmt/format.h>

#include <algorithm>

#include "generator/diff_layout.h"

namespace gcevents::manifest {

std::vector<Finding> Diff(const Manifest& shipped, const Manifest& edited) {
  std::map<const Provider*, const Provider*> partners;
  const auto pair_by = [&](auto key) {
    PairBy<Provider>(shipped.providers, edited.providers, partners, key);
  };
  pair_by([](const Provider& provider, std::size_t) { return provider.name; });
  pair_by([](const Provider& provider, std::size_t) { return ToString(provider.guid); });

  std::vector<Finding> findings;
  std::set<const Provider*> kept;
  for (const Provider& was : shipped.providers) {
    if (const auto partner = partners.find(&was); partner != partners.end()) {
      kept.insert(partner->second);
      DiffProvider(was, *partner->second, findings);
    } else {
      findings.push_back({"provider-removed",
                          fmt::format("provider {} is removed", was.name),
                          "every session that records it",
                          "keep it declared, even if nothing fires its events",
                          was.name,
                          {},
                          was.offset,
                          0});
    }
  }
  for (const Provider& now : edited.providers) {
    if (kept.contains(&now)) continue;
    findings.push_back({"provider-added",
                        fmt::format("provider {} is new", now.name),
                        fmt::format("EventPipe and ETW sessions can ask for it, and LTTng and perf for {}:*",
                                    now.tracer_name),
                        "",
                        now.name,
                        {},
                        0,
                        now.offset});
  }
  std::ranges::stable_sort(findings, {},
                           [](const Finding& f) { return std::pair(!f.is_breaking(), f.new_offset); });
  return findings;
}

std::string FormatFindings(std::span<const Finding> findings, const Source& shipped, const Source& edited) {
  if (findings.empty()) return "No changes.\n";
  std::string text;
  std::size_t breaking = 0;
  for (const Finding& f : findings) {
    if (f.is_breaking()) {
      ++breaking;
      text += edited.Format({f.new_offset, f.change + "; " + f.remedy, f.rule});
      text +=
          fmt::format("{}: note: compared with this, it breaks {}\n", shipped.Where(f.old_offset), f.effect);
    } else {
      text += edited.Format({f.new_offset, f.change + "; " + f.effect, f.rule}, "safe");
      text += fmt::format("{}: note: compared with this\n", shipped.Where(f.old_offset));
    }
  }
  return text + fmt::format("{} breaking, {} safe.\n", breaking, findings.size() - breaking);
}

void CheckAgainstBaseline(const Manifest& baseline, const Manifest& edited) {
  std::vector<Finding> findings = Diff(baseline, edited);
  std::erase_if(findings, [](const Finding& finding) { return !finding.is_breaking(); });
  if (!findings.empty()) throw InvalidManifest(FormatFindings(findings, baseline.source, edited.source));
}

}  // namespace gcevents::manifest
