#include "tools/analysis/gc_analysis.h"

#include "tools/analysis/payload.h"
#include "tools/trace/text.h"

namespace gcevents::analysis {
namespace {

using std::int64_t;

// Events wait for their turn long enough to leave the cache. What follows one in its block is read soon.
[[gnu::always_inline]] inline void PrefetchAfter(Bytes payload) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(payload.data()) + 1024;
  __builtin_prefetch(reinterpret_cast<const void*>(ahead));
  __builtin_prefetch(reinterpret_cast<const void*>(ahead + 64));
}

std::optional<int64_t> Mean(const gc::Distribution& figures) {
  if (figures.count() == 0) return std::nullopt;
  return *figures.sum() / static_cast<int64_t>(figures.count());
}

Row GenerationRow(std::string name, const gc::GenerationSummary& gcs) {
  return {
      {"generation", "Gen", std::move(name)},
      {"count", "GCs", Figure<int64_t>(gcs.count)},
      {"induced", "Induced", Figure<int64_t>(gcs.induced)},
      {"pause_total_ns", "Paused ms", Figure<Duration>(gcs.pause_ns.sum())},
      {"pause_mean_ns", "Mean", Figure<Duration>(Mean(gcs.pause_ns))},
      {"pause_min_ns", nullptr, Figure<Duration>(gcs.pause_ns.min())},
      {"pause_p50_ns", "p50", Figure<Duration>(gcs.pause_ns.Percentile(50))},
      {"pause_p90_ns", nullptr, Figure<Duration>(gcs.pause_ns.Percentile(90))},
      {"pause_p95_ns", "p95", Figure<Duration>(gcs.pause_ns.Percentile(95))},
      {"pause_p99_ns", "p99", Figure<Duration>(gcs.pause_ns.Percentile(99))},
      {"pause_max_ns", "Max", Figure<Duration>(gcs.pause_ns.max())},
      {"suspension_max_ns", nullptr, Figure<Duration>(gcs.suspension_ns.max())},
      {"between_mean_ns", nullptr, Figure<Duration>(Mean(gcs.between_ns))},
      {"between_min_ns", nullptr, Figure<Duration>(gcs.between_ns.min())},
      {"between_p95_ns", nullptr, Figure<Duration>(gcs.between_ns.Percentile(95))},
      {"between_max_ns", nullptr, Figure<Duration>(gcs.between_ns.max())},
      {"allocated_bytes", "Allocated MB", Figure<Size>(gcs.allocated.sum())},
      {"allocated_bytes_per_second_max", nullptr, Figure<double>(gcs.max_allocated_per_second)},
      {"promoted_bytes", "Promoted MB", Figure<Size>(gcs.promoted.sum())},
      {"after_mean_bytes", nullptr, Figure<Size>(Mean(gcs.size_after))},
      {"peak_mean_bytes", nullptr, Figure<Size>(Mean(gcs.size_peak))},
      {"peak_max_bytes", "Peak MB", Figure<Size>(gcs.size_peak.max())},
  };
}

}  // namespace

GcAnalysis::GcAnalysis(const trace::Reader& reader, std::optional<std::uint64_t> process)
    : reader_(reader),
      process_(process),
      was_process_chosen_(process.has_value()),
      words_(reader.catalog(), names_),
      model_([this](const gc::GcRecord& gc) { AddGc(gc); }),
      allocation_(names_) {}

GcAnalysis::Role GcAnalysis::Bind(const gc::EventView& event) {
  const std::string_view family = gc::FamilyOf(*event.info);
  Role role;
  role.is_gc_event = gc::GcModel::IsEssential(*event.info);
  role.is_non_gc = family.starts_with("NonGC");
  if (family == "GCAllocationTick") role.tick.emplace(event);
  if (family == "GCCreateSegment" || family == "NonGCCreateSegment") {
    role.is_gc_event = true;
    role.segment_address = {event, "Address"};
    role.segment_size = {event, "Size"};
    role.segment_type = {event, "Type"};
  }
  return role;
}

void GcAnalysis::Add(std::span<const trace::Event> events) {
  for (const trace::Event& event : events) {
    PrefetchAfter(event.payload);
    const gc::EventView view = ForModel(event, reader_.header());
    last_event_ = view.time;
    const Role& role = roles_.Find(view, Bind);
    if (role.is_gc_event && !process_) process_ = event.process;
    if (process_ && event.process != *process_) {
      if (role.is_gc_event) other_processes_.insert(event.process);
      continue;
    }
    has_gc_events_ |= role.is_gc_event && !role.is_non_gc;
    model_.Add(view);
    if (role.tick) allocation_.Add(*role.tick, event.payload);
    if (role.segment_address) AddSegment(role, event.payload);
  }
}

// .NET says no more of its NonGC heap than that it has these read-only segments.
void GcAnalysis::AddSegment(const Role& role, Bytes payload) {
  if (const auto type = role.segment_type.Number(payload)) {
    const Map* types = role.segment_type.field().map;
    if (types == nullptr || names_.Find(*types, *type) != "ReadOnlyHeap") return;
  }
  const auto address = role.segment_address.Number(payload);
  const auto size = role.segment_size.Number(payload);
  if (address && size) non_gc_segments_[*address] = static_cast<int64_t>(*size);
}

void GcAnalysis::AddGc(const gc::GcRecord& gc) {
  summary_.Add(gc);
  if (gc.uncounted_pause) {
    if (gc.uncounted_pause->count() > uncounted_pauses_.max()) most_uncounted_gc_ = gc.number;
    uncounted_pauses_.Add(gc.uncounted_pause->count());
  }
  roots_.Add(gc);
  ++grounds_[Grounds::Of(gc)].at(gc.generation);
  WriteGc(gc);
}

std::vector<std::string> GcAnalysis::Finish() {
  model_.Finish();
  WriteSummary();
  return Notes();
}

std::vector<std::string> GcAnalysis::Notes() const {
  std::vector<std::string> notes = names_.Notes();
  if (!other_processes_.empty() && !(was_process_chosen_ && has_gc_events_)) {
    notes.push_back(fmt::format("this is process {}; --process chooses another with GC events: {}", *process_,
                                fmt::join(other_processes_, ", ")));
  } else if (!has_gc_events_) {
    for (const auto& keyword : reader_.catalog().keywords()) {
      if (keyword.name != "GCKeyword") continue;
      notes.push_back(
          fmt::format("the trace has no GC events; if a GC ran, record the keyword {0} at level 4, or at 5 "
                      "for allocation too: "
                      "GCEVENTS_PROVIDERS={1}:{2:#x}:5, or dotnet-trace collect --providers {1}:{2:#x}:5",
                      keyword.name, keyword.provider, keyword.mask));
      break;
    }
  }
  if (uncounted_pauses_.count() > 0) {
    notes.push_back(
        fmt::format("{} done wholly within the first pause; PerfView's pause figures, and so ours, leave out "
                    "those {:.3f} ms "
                    "(GC {} has the most: {:.3f} ms)",
                    trace::SoManyWere(uncounted_pauses_.count(), "background GC"),
                    static_cast<double>(*uncounted_pauses_.sum()) / 1e6, most_uncounted_gc_,
                    static_cast<double>(*uncounted_pauses_.max()) / 1e6));
  }
  if (model_.partial_gcs() > 0) {
    notes.push_back(trace::SoManyWere(model_.partial_gcs(), "GC") + " left out for lack of some events");
  }
  return notes;
}

Row GcAnalysis::Overview() const {
  std::uint64_t event_count = 0;
  std::uint64_t unknown_count = 0;
  for (const trace::EventType* type : reader_.Types()) {
    event_count += type->count;
    if (type->origin == trace::EventType::Origin::kUnknown) unknown_count += type->count;
  }
  std::optional<int64_t> segment_bytes;
  for (const auto& segment : non_gc_segments_)
    segment_bytes = gc::WrappingAdd(segment_bytes.value_or(0), segment.second);
  const auto& damage = reader_.damage();
  return {
      {"process", "Process", Figure<int64_t>(process_.value_or(reader_.header().process))},
      {"started", "Trace started", ToString(reader_.header().start_utc)},
      {"length_ns", "Trace length", Figure<Instant>(last_event_)},
      {"event_count", "Events", Figure<int64_t>(event_count)},
      {"events_unknown", nullptr, Figure<int64_t>(unknown_count)},
      {"events_lost", "Events lost", Figure<int64_t>(reader_.events_lost())},
      {"ended_early", nullptr, reader_.ended_early()},
      {"damage_offset", nullptr, damage ? Figure<int64_t>(damage->offset) : Value()},
      {"has_gc_events", nullptr, has_gc_events_},
      {"gc_count", has_gc_events_ ? "GCs" : nullptr, Figure<int64_t>(gc_count())},
      {"gcs_left_out", nullptr, Figure<int64_t>(model_.partial_gcs())},
      {"pause_total_ns", "Paused", Figure<Duration>(summary_.all().pause_ns.sum())},
      {"uncounted_pause_ns", uncounted_pauses_.count() > 0 ? "Paused besides (see the note)" : nullptr,
       Figure<Duration>(uncounted_pauses_.sum())},
      {"percent_paused", "Paused, % from first GC to last", Figure<double>(summary_.percent_paused())},
      {"tick_allocated_bytes", "Allocated, by ticks", Figure<Size>(allocation_.bytes())},
      {"non_gc_bytes", "NonGC objects", Figure<Size>(model_.heap().non_gc_size)},
      {"non_gc_segment_bytes", "NonGC segments", Figure<Size>(segment_bytes)},
  };
}

std::vector<SummaryTable> GcAnalysis::Tables(std::size_t type_limit) const {
  std::vector<Row> generations;
  if (has_gc_events_) {
    for (std::size_t i = 0; i < gc::kCondemnedCount; ++i) {
      generations.push_back(GenerationRow(kGenerationNames[i], summary_.generation(i)));
    }
    generations.push_back(GenerationRow("all", summary_.all()));
  }
  return {
      {"condemned", "Why generations were condemned", GroundsRows(&GcWords::WhyCondemned, "Because")},
      {"compacted", "Why heaps were compacted", GroundsRows(&GcWords::WhyCompacted, "Because")},
      {"expanded", "How heaps were expanded", GroundsRows(&GcWords::HowExpanded, "How")},
      {"roots", "Marking by kind of root", roots_.Rows(words_)},
      {"types", "Allocation by type, estimated from ticks", allocation_.TypeRows(type_limit)},
      {"object_heaps", "Allocation by object heap",
       allocation_.KindRows(reader_.catalog().FindMap("GCAllocationKindMap"))},
      {"gc_heaps", "Allocation by GC heap", allocation_.HeapRows()},
      {"generations", "GCs by condemned generation", std::move(generations)},
  };
}

void GcAnalysis::WriteJsonSummary(JsonWriter& json, std::size_t type_limit) const {
  WriteJsonMembers(json, Overview());
  for (const SummaryTable& table : Tables(type_limit)) WriteJsonTable(json.Key(table.key), table.rows);
  Words notes = Notes();
  Append(notes, reader_.Notes());
  WriteJsonValue(json.Key("notes"), notes);
}

std::vector<Row> GcAnalysis::GroundsRows(Words (GcWords::*explain)(const Grounds&) const,
                                         const char* heading) const {
  std::map<std::string, Counts> by_phrase;
  for (const auto& [grounds, counts] : grounds_) {
    for (const std::string& phrase : (words_.*explain)(grounds)) {
      for (std::size_t i = 0; i < counts.size(); ++i) by_phrase[phrase][i] += counts[i];
    }
  }
  std::vector<std::pair<std::string, Counts>> phrases(by_phrase.begin(), by_phrase.end());
  std::ranges::stable_sort(phrases, std::greater(), [](const auto& phrase) {
    return phrase.second[gc::kGen0] + phrase.second[gc::kGen1] + phrase.second[gc::kGen2];
  });
  std::vector<Row> rows;
  rows.reserve(phrases.size());
  for (const auto& [phrase, counts] : phrases) {
    rows.push_back({{"gen0", "Gen0", counts[gc::kGen0]},
                    {"gen1", "Gen1", counts[gc::kGen1]},
                    {"gen2", "Gen2", counts[gc::kGen2]},
                    {"words", heading, phrase}});
  }
  return rows;
}

}  // namespace gcevents::analysis
