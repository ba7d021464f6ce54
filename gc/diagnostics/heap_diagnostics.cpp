#include <gcevents/gc/heap_diagnostics.h>

#include <cstdio>
#include <utility>

#include "gc/diagnostics/gcdump.h"
#include "gc/diagnostics/genaware_settings.h"
#include "gc/diagnostics/process.h"

#if GCEVENTS_WITH_EVENTPIPE
#include "gc/diagnostics/genaware_trace.h"
#include "gc/diagnostics/snapshot_requests.h"
#endif

namespace gcevents::gc {
namespace {

#if !GCEVENTS_WITH_EVENTPIPE
// No session can ask for a snapshot, or record one.
struct SnapshotRequests {
  explicit SnapshotRequests(const std::function<void()>& /*collect*/) {}
  void StopListening() {}
  bool IsSnapshotDue() const { return false; }
  bool CollectionStarting() { return false; }
  void HeapMarked(const WalkableHeap& /*heap*/) {}
};

struct GenAwareTrace {
  explicit GenAwareTrace(const std::filesystem::path& /*path*/) {
    throw std::runtime_error("this build lacks EventPipe, so it needs GCEVENTS_GENAWARE_TRACE=0");
  }
  void Write(const MarkSummary& /*summary*/, const WalkableHeap& /*heap*/) {}
};
#endif

void WarnIfFails(const char* consequence, const std::function<void()>& action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gcevents: %s; %s\n", error.what(), consequence);
  }
}

// Waits for the first collection that matches the settings.
class GenAware {
 public:
  explicit GenAware(const GenAwareSettings& settings) : settings_(settings) {
    if (settings.writes_trace) trace_.emplace(PathOf(".nettrace"));
  }

  void HeapMarked(const MarkSummary& summary, const WalkableHeap& heap) noexcept {
    if (!settings_.Match(summary) || std::exchange(has_matched_, true)) return;
    // The trace's marker comes last, so that whoever waits for it finds both files.
    if (settings_.writes_dump) {
      WarnIfFails("there is no generational-aware dump", [&] { WriteGcDump(PathOf(".gcdump"), heap); });
    }
    if (!trace_) return;
    WarnIfFails("the generational-aware trace is not complete", [&] {
      // A forked child needs a session, and a file, of its own.
      if (process::Id() != process_) trace_.emplace(PathOf(".nettrace"));
      trace_->Write(summary, heap);
    });
  }

 private:
  std::filesystem::path PathOf(const char* extension) const {
    return folder_ / ("gcgenaware." + std::to_string(process::Id()) + extension);
  }

  const GenAwareSettings settings_;
  const std::filesystem::path folder_ = std::filesystem::current_path();  // The program may leave it.
  const std::uint32_t process_ = process::Id();
  std::optional<GenAwareTrace> trace_;
  bool has_matched_ = false;
};

}  // namespace

struct HeapDiagnostics::Parts {
  std::optional<GenAware> genaware;
  std::optional<SnapshotRequests> requests;
};

HeapDiagnostics::HeapDiagnostics(std::function<void()> collect) : parts_(std::make_unique<Parts>()) {
  WarnIfFails("generational-aware analysis is off", [&] {
    if (const auto settings = GenAwareSettings::FromEnvironment()) parts_->genaware.emplace(*settings);
  });
  parts_->requests.emplace(std::move(collect));
}

HeapDiagnostics::~HeapDiagnostics() { StopListening(); }

void HeapDiagnostics::StopListening() { parts_->requests->StopListening(); }
bool HeapDiagnostics::IsSnapshotDue() const { return parts_->requests->IsSnapshotDue(); }
bool HeapDiagnostics::CollectionStarting() noexcept { return parts_->requests->CollectionStarting(); }

void HeapDiagnostics::HeapMarked(const MarkSummary& summary, const WalkableHeap& heap) noexcept {
  parts_->requests->HeapMarked(heap);
  if (parts_->genaware) parts_->genaware->HeapMarked(summary, heap);
}

}  // namespace gcevents::gc
