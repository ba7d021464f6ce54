// The scenarios of gcevents-workload.
#pragma once

#include <gcevents/gc/heap.h>

#include <atomic>
#include <chrono>
#include <future>

namespace gcevents::workload {

struct Run {
  unsigned threads = 1;
  std::chrono::steady_clock::time_point deadline{};
  static inline std::atomic<bool> interrupted = false;

  // Every scenario does one round of its work, and more until this says to stop.
  bool is_over() const { return interrupted || std::chrono::steady_clock::now() >= deadline; }

  // Runs body(mutator, thread index) on each thread. If one throws, the others stop and this rethrows.
  void OnEachThread(gc::Heap& heap, const std::function<void(gc::Mutator&, unsigned)>& body) const {
    std::vector<std::future<void>> results;
    results.reserve(threads);
    for (unsigned index = 0; index < threads; ++index) {
      results.push_back(std::async(std::launch::async, [&, index] {
        try {
          gc::Mutator mutator(heap);
          body(mutator, index);
        } catch (...) {
          interrupted = true;
          throw;
        }
      }));
    }
    for (std::future<void>& result : results) result.get();
  }
};

// Each checks its data as it goes, and throws std::runtime_error if the collector has damaged it.
void RunCache(gc::Heap& heap, const Run& run);
void RunGcBench(gc::Heap& heap, const Run& run);
void RunLeak(gc::Heap& heap, const Run& run);

inline void Expect(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error(problem);
}

}  // namespace gcevents::workload
