// Says in words why a GC did what it did. The numbers stay in the manifest: phrases go by its names,
// and a name without a phrase stands for itself.
#pragma once

#include <gcevents/gc/record.h>

#include "tools/analysis/enum_names.h"
#include "tools/analysis/table.h"
#include "tools/trace/catalog.h"

namespace gcevents::analysis {

// What a GC's histories give as its grounds, over one heap or all of them.
struct Grounds {
  static Grounds Of(const gc::GcRecord& gc);
  static Grounds Of(const gc::HeapHistory& heap);

  std::optional<std::uint32_t> reason;  // A heap has none of its own.
  std::uint64_t generations = 0;
  std::uint64_t conditions = 0;
  std::uint64_t compaction = 0;
  std::uint64_t expansion = 0;

  auto operator<=>(const Grounds&) const = default;
};

class GcWords {
 public:
  // Both must outlive it.
  GcWords(const trace::Catalog& catalog, EnumNames& names);

  std::string Reason(std::uint64_t reason) const { return names_.Name(reasons_, reason); }
  std::string RootKind(std::uint64_t kind) const { return names_.Name(root_kinds_, kind); }
  std::string PauseMode(std::uint64_t mode) const { return names_.Name(pause_modes_, mode); }
  Words Mechanisms(std::uint64_t flags) const { return names_.Flags(mechanisms_, flags); }
  std::span<const MapEntry> root_kinds() const { return root_kinds_.entries; }

  Words WhyCondemned(const Grounds& grounds) const;
  Words WhyCompacted(const Grounds& grounds) const;
  Words HowExpanded(const Grounds& grounds) const;

 private:
  EnumNames& names_;
  Map reasons_, root_kinds_, pause_modes_, mechanisms_, generations_, conditions_, compaction_, expansion_;
};

}  // namespace gcevents::analysis
