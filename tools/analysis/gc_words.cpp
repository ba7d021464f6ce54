#include "tools/analysis/gc_words.h"

#include <algorithm>

namespace gcevents::analysis {
namespace {

struct Phrase {
  std::string_view name;
  std::string_view words;  // Empty if the name adds nothing to the others.
};

constexpr Phrase kReasons[] = {
    {"AllocSmall", "small objects used up gen0's budget"},
    {"Induced", "the program asked for a GC"},
    {"LowMemory", "the system was low on memory"},
    {"Empty", "no reason was given"},
    {"AllocLarge", "large or pinned objects used up their budget"},
    {"OutOfSpaceSmallObjectHeap", "the small object heap was out of space"},
    {"OutOfSpaceLargeObjectHeap", "the large object heap was out of space"},
    {"InducedNoForce", "the program asked for a GC that need not block"},
    {"Stress", "GC stress testing is on"},
    {"InducedLowMemory", "the system was low on memory, and asked for a blocking GC"},
    {"InducedCompacting", "the program asked for a compacting GC"},
    {"LowMemoryHost", "the host was low on memory"},
    {"ProvisionalModeFullGC", "gen2 grew in provisional mode"},
    {"LowMemoryHostBlocking", "the host was low on memory, and asked for a blocking GC"},
    {"BackgroundTuningSmall", "background tuning found gen2 due"},
    {"BackgroundTuningLarge", "background tuning found the large object heap due"},
    {"BackgroundStepping", "background tuning stepped towards its memory goal"},
    {"InducedAggressive", "the program asked for an aggressive GC"},
};

constexpr Phrase kGenerations[] = {
    {"InitialGen1", "gen1 was requested"},
    {"InitialGen2", "gen2 was requested"},
    {"FinalGen1", ""},
    {"FinalGen2", ""},
    {"BudgetGen1", "the budget check chose gen1"},
    {"BudgetGen2", "the budget check chose gen2"},
    {"TimeGen1", "gen1 had not been collected for a long time"},
    {"TimeGen2", "gen2 had not been collected for a long time"},
};

constexpr Phrase kConditions[] = {
    {"InducedFullGC", "a full blocking GC was induced"},
    {"ExpandFullGC", "the heap had to expand in a full GC"},
    {"HighMemory", "memory load was high"},
    {"VeryHighMemory", "memory load was very high"},
    {"LowEphemeral", "space for gen0 and gen1 was low"},
    {"LowCardEfficiency", "most marked cards held no reference to gen0"},
    {"EphemeralHighFragmentation", "gen0 or gen1 was fragmented"},
    {"Gen2HighFragmentation", "gen2 was fragmented"},
    {"Gen2FragmentedLowEphemeral", "gen2 was fragmented while space for gen0 and gen1 was low"},
    {"Gen2FragmentedHighMemory", "gen2 was fragmented under high memory load"},
    {"Gen2FragmentedVeryHighMemory", "gen2 was fragmented under very high memory load"},
    {"MaxGen1", "gen1 was due, and gen2 had used up its budget"},
    {"BeforeOutOfMemory", "it was the last try before running out of memory"},
    {"Gen2TooSmall", "gen2 was too small for a background GC"},
    {"InducedNoForce", "the GC was induced, but the collector chose the generation"},
    {"BeforeBackgroundGC", "a background GC was about to start"},
    {"AlmostMaxAllocation", "gen2 had nearly used up its budget under high memory load"},
    {"AvoidUnproductive", "gen1 stood in for a full GC that would have freed little"},
    {"ProvisionalInducedFullGC", "provisional mode called for a full GC"},
    {"ProvisionalAllocLarge", "large objects used up their budget in provisional mode"},
    {"ProvisionalGen1", "provisional mode held it to gen1"},
    {"LimitBeforeOutOfMemory", "it was the last try before reaching the heap's hard limit"},
    {"LimitLargeFragmentation", "the large object heap was fragmented near the hard limit"},
    {"LimitLargeReclaim", "the large object heap had much to free near the hard limit"},
    {"ServoInitial", "background tuning made its first GC"},
    {"ServoBlocking", "background tuning called for a blocking GC"},
    {"ServoBackground", "background tuning called for a background GC"},
    {"ServoPostpone", "background tuning put off a gen1 GC"},
    {"StressMix", "mixed GC stress testing is on"},
    {"Stress", "GC stress testing chose the generation"},
    {"Aggressive", "the GC was to free all that it could"},
};

constexpr Phrase kCompaction[] = {
    {"LowEphemeral", "space for gen0 and gen1 was low"},
    {"HighFragmentation", "the condemned generations were fragmented"},
    {"NoGaps", "there was no room for the gaps between generations"},
    {"LargeHeapForced", "the program asked to compact the large object heap"},
    {"LastGC", "it was the last try before running out of memory"},
    {"InducedCompacting", "the program asked for compaction"},
    {"FragmentedGen0", "gen0 was fragmented"},
    {"HighMemoryLoad", "memory load was high"},
    {"HighMemoryFragmentation", "gen2 was fragmented under high memory load"},
    {"VeryHighMemoryFragmentation", "gen2 was fragmented under very high memory load"},
    {"NoGCMode", "a no-GC region needed the room"},
    {"AggressiveCompacting", "the GC was to free all that it could"},
    {"Compacted", ""},
};

constexpr Phrase kExpansion[] = {
    {"ReuseNormal", "it reused the end of a segment"},
    {"ReuseBestFit", "it reused a segment's gaps by best fit"},
    {"NewSegmentWithPromotion", "it took a new segment, and promoted gen0 and gen1 in place"},
    {"NewSegment", "it took a new segment"},
    {"NoMemory", "there was no memory for a new segment"},
    {"NextFullGC", "it was put off until the next full GC"},
    {"Expanded", ""},
};

void AddPhrases(Words& to, const Words& names, std::span<const Phrase> phrases) {
  for (const std::string& name : names) {
    const auto found = std::ranges::find(phrases, name, &Phrase::name);
    const std::string_view words = found == phrases.end() ? std::string_view(name) : found->words;
    if (!words.empty()) to.emplace_back(words);
  }
}

}  // namespace

Grounds Grounds::Of(const gc::HeapHistory& heap) {
  return {std::nullopt, heap.condemn_reasons0, heap.condemn_reasons1, heap.compact_mechanisms,
          heap.expand_mechanisms};
}

Grounds Grounds::Of(const gc::GcRecord& gc) {
  Grounds all{.reason = gc.reason};
  if (gc.global) {
    all.generations = gc.global->condemn_reasons0.value_or(0);
    all.conditions = gc.global->condemn_reasons1.value_or(0);
  }
  for (const gc::HeapHistory& heap : gc.heaps) {
    all.generations |= heap.condemn_reasons0;
    all.conditions |= heap.condemn_reasons1;
    all.compaction |= heap.compact_mechanisms;
    all.expansion |= heap.expand_mechanisms;
  }
  return all;
}

GcWords::GcWords(const trace::Catalog& catalog, EnumNames& names)
    : names_(names),
      reasons_(catalog.FindMap("GCReasonMap")),
      root_kinds_(catalog.FindMap("GCRootKindMap")),
      pause_modes_(catalog.FindMap("GCPauseModeMap")),
      mechanisms_(catalog.FindMap("GCGlobalMechanismsMap")),
      generations_(catalog.FindMap("GCCondemnGenerationsMap")),
      conditions_(catalog.FindMap("GCCondemnConditionsMap")),
      compaction_(catalog.FindMap("GCCompactMechanismsMap")),
      expansion_(catalog.FindMap("GCExpandMechanismsMap")) {}

Words GcWords::WhyCondemned(const Grounds& grounds) const {
  Words words;
  if (grounds.reason) {
    const std::optional<std::string> name = names_.Find(reasons_, *grounds.reason);
    AddPhrases(words, {name ? *name : fmt::format("reason {}", *grounds.reason)}, kReasons);
  }
  AddPhrases(words, names_.Flags(generations_, grounds.generations), kGenerations);
  AddPhrases(words, names_.Flags(conditions_, grounds.conditions), kConditions);
  return words;
}

Words GcWords::WhyCompacted(const Grounds& grounds) const {
  Words words;
  AddPhrases(words, names_.Flags(compaction_, grounds.compaction), kCompaction);
  return words;
}

Words GcWords::HowExpanded(const Grounds& grounds) const {
  Words words;
  AddPhrases(words, names_.Flags(expansion_, grounds.expansion), kExpansion);
  return words;
}

}  // namespace gcevents::analysis
