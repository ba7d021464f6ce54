#include "gc/diagnostics/genaware_trace.h"

#include <gc_events/events.h>

#include <optional>
#include <utility>

#include "gc/diagnostics/heap_events.h"
#include "gc/diagnostics/output_file.h"

namespace gcevents::gc {
namespace {

// Keeps the start of the trace in memory until the file is wanted.
class DeferredFile : public Sink {
 public:
  DeferredFile(std::filesystem::path path, std::shared_ptr<const std::atomic<bool>> is_wanted)
      : path_(std::move(path)), is_wanted_(std::move(is_wanted)) {}

  std::size_t Write(Bytes bytes) override {
    if (!file_ && *is_wanted_) file_.emplace(path_).Write(std::exchange(held_, {}));
    if (file_) {
      file_->Write(bytes);
    } else {
      held_.insert(held_.end(), bytes.begin(), bytes.end());
    }
    return bytes.size();
  }

 private:
  std::filesystem::path path_;
  std::shared_ptr<const std::atomic<bool>> is_wanted_;
  std::vector<std::byte> held_;
  std::optional<OutputFile> file_;
};

SessionOptions Options() {
  namespace runtime = gc_events::DotNETRuntime;
  namespace own = gc_events::GCEvents;
  using namespace runtime::keywords;
  return {
      .subscriptions = {{runtime::kProviderName, TypeKeyword | GCHeapAndTypeNamesKeyword | GCHeapDumpKeyword |
                                                     GCHeapSurvivalAndMovementKeyword},
                        {own::kProviderName, own::keywords::NonGCKeyword | own::keywords::GenAwareKeyword}},
      .paused = true};
}

}  // namespace

GenAwareTrace::GenAwareTrace(const std::filesystem::path& path)
    : path_(path), session_(std::make_unique<DeferredFile>(path, is_wanted_), Options()) {}

void GenAwareTrace::Write(const MarkSummary& summary, const WalkableHeap& heap) {
  const std::filesystem::path marker = std::filesystem::path(path_) += ".completed";
  std::filesystem::remove(marker);  // Of an earlier process with the same id.
  *is_wanted_ = true;
  session_.Resume();
  FireGenAwareSnapshot(session_.id(), heap, summary);
  if (const SessionResult result = session_.Stop(); !result.error.empty()) {
    throw std::runtime_error(result.error);
  }
  const OutputFile completed(marker);
}

}  // namespace gcevents::gc
