#include <gcevents/gc/model.h>

#include <map>

#include "tools/analysis/dump.h"
#include "tools/analysis/dump_view.h"
#include "tools/analysis/gc_rows.h"

namespace gcevents::analysis {
namespace {

using gc::Nanoseconds;

// The format has no tracks but threads, so GCs go on two with ids that no system gives out.
constexpr std::uint64_t kBlockingTrack = 0x7FFF'FF00;
constexpr std::uint64_t kBackgroundTrack = kBlockingTrack + 1;

class Perfetto final : public DumpView {
 public:
  Perfetto(const trace::Reader& reader, FilterOptions filter, Output& out)
      : DumpView(reader, std::move(filter), out), json_(out.text()), words_(reader.catalog(), names_) {
    json_.BeginObject();
    json_.Key("traceEvents").BeginArray();
  }

  void Add(std::span<const trace::Event> events) override {
    DumpView::Add(events);
    for (const trace::Event& event : events) {
      const gc::EventView view = ForModel(event, reader_.header());
      const Role& role = roles_.Find(view, Bind);
      if (role.is_gc_event || models_.contains(event.process)) ModelOf(event.process).Add(view);
      if (role.begins_suspension) BeginSuspension(event, role.reason);
      if (role.ends_suspension) EndSuspension(event);
    }
  }

  std::vector<std::string> Finish() override {
    for (auto& process : models_) process.second.Finish();
    json_.EndArray();
    json_.EndObject();
    out_.EndLine();
    return DumpView::Finish();
  }

 private:
  struct Role {
    bool is_gc_event;
    bool begins_suspension;
    bool ends_suspension;
    gc::BoundField reason;
  };

  struct Suspension {
    Nanoseconds start;
    std::string name;
  };

  static Role Bind(const gc::EventView& event) {
    const std::string_view family = gc::FamilyOf(*event.info);
    return {gc::GcModel::IsEssential(*event.info),
            family == "GCSuspendEEBegin",
            family == "GCRestartEEEnd",
            {event, "Reason"}};
  }

  void Print(const trace::Event& event) override {
    Open("i", event.type->info.symbol, event.process, event.thread, SinceStart(event, reader_.header()));
    json_.Key("cat").String(trace::ShortName(event.type->provider));
    json_.Key("s").String("t");  // It belongs to its thread.
    json_.Key("args").BeginObject();
    payloads_.Json(event, json_);
    Close();
  }

  void BeginSuspension(const trace::Event& event, const gc::BoundField& reason) {
    const auto number = reason.Number(event.payload);
    const bool has_name = number && reason.field().map != nullptr;
    suspensions_[{event.process, event.thread}] = {
        SinceStart(event, reader_.header()),
        "Pause: " + (has_name ? names_.Name(*reason.field().map, *number) : "?")};
  }

  void EndSuspension(const trace::Event& event) {
    const auto node = suspensions_.extract({event.process, event.thread});
    if (!node) return;
    const auto& [start, name] = node.mapped();
    if (OpenSlice(name, event.process, event.thread, start, SinceStart(event, reader_.header()) - start))
      Close();
  }

  gc::GcModel& ModelOf(std::uint64_t process) {
    if (const auto found = models_.find(process); found != models_.end()) return found->second;
    NameTrack(process, kBlockingTrack, "Blocking GCs");
    NameTrack(process, kBackgroundTrack, "Background GCs");
    return models_.try_emplace(process, [this, process](const gc::GcRecord& gc) { PrintGc(process, gc); })
        .first->second;
  }

  void NameTrack(std::uint64_t process, std::uint64_t track, std::string_view name) {
    Open("M", "thread_name", process, track, {});
    json_.Key("args").BeginObject();
    json_.Key("name").String(name);
    Close();
  }

  void PrintGc(std::uint64_t process, const gc::GcRecord& gc) {
    const std::uint64_t track = gc.kind == gc::GcKind::kBackground ? kBackgroundTrack : kBlockingTrack;
    if (!OpenSlice(fmt::format("Gen{} GC", gc.generation), process, track, gc.start, gc.duration)) return;
    WriteJsonMembers(json_, GcRow(gc, words_));
    Close();

    Open("C", "Heap bytes", process, kBlockingTrack, gc.heap_stats_time);
    json_.Key("args").BeginObject();
    for (std::size_t generation = 0; generation < gc::kGcGenerations; ++generation) {
      if (const auto size = gc.size_after[generation]) json_.Key(kGenerationNames[generation]).Integer(*size);
    }
    Close();
  }

  // Leaves the slice's arguments open, unless it is outside the times to show.
  bool OpenSlice(std::string_view name, std::uint64_t process, std::uint64_t thread, Nanoseconds start,
                 Nanoseconds duration) {
    if (!filter_.Overlaps(start, start + duration)) return false;
    Open("X", name, process, thread, start);
    AppendFixed(json_.Key("dur").Raw(), duration.count(), 3, 3);
    json_.Key("args").BeginObject();
    return true;
  }

  void Open(std::string_view phase, std::string_view name, std::uint64_t process, std::uint64_t thread,
            Nanoseconds time) {
    json_.NewLine(out_);
    json_.BeginObject();
    json_.Key("ph").String(phase);
    json_.Key("name").String(name);
    json_.Key("pid").Integer(process);
    json_.Key("tid").Integer(thread);
    const auto start_ns = static_cast<std::int64_t>(reader_.header().start_ns);
    AppendFixed(json_.Key("ts").Raw(), gc::WrappingAdd(start_ns, time.count()), 3, 3);  // Microseconds.
  }

  void Close() {
    json_.EndObject();  // The arguments.
    json_.EndObject();
  }

  JsonWriter json_;
  GcWords words_;
  gc::BindingCache<Role> roles_;
  std::map<std::uint64_t, gc::GcModel> models_;                                // By process.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Suspension> suspensions_;  // By process and thread.
};

}  // namespace

std::unique_ptr<View> PerfettoDump(const trace::Reader& reader, FilterOptions filter, Output& out) {
  return std::make_unique<Perfetto>(reader, std::move(filter), out);
}

}  // namespace gcevents::analysis
