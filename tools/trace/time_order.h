// Puts events into time order. A trace holds them thread by thread, and now and then promises that
// nothing older follows; events wait here for such a promise.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "tools/trace/event.h"

namespace gcevents::trace {

// Past this, the oldest events leave without a promise. .NET makes one every 10 MB.
inline constexpr std::size_t kMaxWaitingBytes = std::size_t{512} << 20;

// The events of one block, in file order, and the bytes that they point into.
struct Batch {
  std::vector<std::byte> block;
  std::vector<std::vector<std::byte>> transcoded;
  std::vector<Event> events;
};

class TimeOrder {
 public:
  // An empty batch to fill. Call Add to keep it; otherwise the next call returns the same one.
  Batch& Spare();
  void Add();

  // No event to come is older than this.
  void Promise(std::uint64_t timestamp_ns) { promised_ = std::max(promised_, timestamp_ns); }
  // No event to come is older than any that waits.
  void PromiseAll() { Promise(newest_); }

  // The next events that may leave, if any. They stay valid until the next call.
  std::span<const Event> Take();

  // How many events left after a newer one.
  std::uint64_t late_count() const { return late_count_; }

 private:
  struct Slot {
    Batch batch;
    std::size_t runs_left = 0;
    std::size_t bytes = 0;
  };

  // Neighbours in a batch that are already in order.
  struct Run {
    std::uint64_t timestamp_ns;  // Of `next`.
    std::uint64_t number;        // File order settles ties.
    const Event* next;
    const Event* end;
    Slot* slot;

    bool operator>(const Run& other) const {
      return timestamp_ns != other.timestamp_ns ? timestamp_ns > other.timestamp_ns : number > other.number;
    }
  };

  void SiftDownFirst();

  std::deque<Slot> slots_;
  std::vector<Slot*> free_;
  Slot* spare_ = nullptr;
  std::vector<Run> runs_;  // A heap with the oldest first.
  std::uint64_t run_count_ = 0;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t promised_ = 0;
  std::uint64_t newest_ = 0;
  std::uint64_t newest_taken_ = 0;
  std::uint64_t late_count_ = 0;
};

}  // namespace gcevents::trace
