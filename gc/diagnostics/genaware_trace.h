#pragma once

#include <gcevents/gc/heap_diagnostics.h>
#include <gcevents/session.h>

#include <atomic>

namespace gcevents::gc {

// The session of generational-aware analysis. It starts paused, and leaves no file unless it is written.
class GenAwareTrace {
 public:
  explicit GenAwareTrace(const std::filesystem::path& path);

  // Once. Throws if the trace is not whole, and then leaves no `.completed` marker.
  void Write(const MarkSummary& summary, const WalkableHeap& heap);

 private:
  std::filesystem::path path_;
  std::shared_ptr<std::atomic<bool>> is_wanted_ = std::make_shared<std::atomic<bool>>();
  Session session_;
};

}  // namespace gcevents::gc
