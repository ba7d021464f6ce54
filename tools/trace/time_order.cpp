#include "tools/trace/time_order.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace gcevents::trace {
namespace {

// A larger batch gives its memory back, or a few huge blocks would in time make every slot huge.
constexpr std::size_t kMaxKeptBytes = std::size_t{8} << 20;

}  // namespace

Batch& TimeOrder::Spare() {
  if (spare_ == nullptr && free_.empty()) spare_ = &slots_.emplace_back();
  if (spare_ == nullptr) {
    spare_ = free_.back();  // The likeliest to be in the cache.
    free_.pop_back();
    if (spare_->bytes > kMaxKeptBytes) spare_->batch = {};
  }
  spare_->batch.events.clear();
  spare_->batch.transcoded.clear();
  return spare_->batch;
}

void TimeOrder::Add() {
  const Batch& batch = spare_->batch;
  if (batch.events.empty()) return;
  Slot& slot = *std::exchange(spare_, nullptr);
  const Event* const end = batch.events.data() + batch.events.size();
  for (const Event* first = batch.events.data(); first != end; ++slot.runs_left) {
    const Event* last = std::ranges::is_sorted_until(first, end, {}, &Event::timestamp_ns);
    runs_.push_back({first->timestamp_ns, run_count_++, first, last, &slot});
    std::push_heap(runs_.begin(), runs_.end(), std::greater());
    newest_ = std::max(newest_, last[-1].timestamp_ns);
    first = last;
  }
  slot.bytes = sizeof slot + batch.block.capacity() + batch.events.capacity() * sizeof(Event) +
               slot.runs_left * sizeof(Run);
  for (const auto& payload : batch.transcoded) slot.bytes += sizeof(Bytes) + payload.capacity();
  waiting_bytes_ += slot.bytes;
}

std::span<const Event> TimeOrder::Take() {
  if (runs_.empty()) return {};
  Run& run = runs_.front();
  std::uint64_t limit = waiting_bytes_ > kMaxWaitingBytes ? UINT64_MAX : promised_;
  if (run.timestamp_ns > limit) return {};

  // The run goes on until another has an older event, and the oldest of those is a child of the root.
  for (std::size_t child = 1; child < std::min<std::size_t>(3, runs_.size()); ++child) {
    const Run& other = runs_[child];
    limit = std::min(limit, other.timestamp_ns - (other.number < run.number ? 1 : 0));
  }
  const Event* const first = run.next;
  const Event* last = first + 1;
  while (last != run.end && last->timestamp_ns <= limit) ++last;

  for (const Event* late = first; late != last && late->timestamp_ns < newest_taken_; ++late) ++late_count_;
  newest_taken_ = std::max(newest_taken_, last[-1].timestamp_ns);

  if (last != run.end) {
    run.next = last;
    run.timestamp_ns = last->timestamp_ns;
  } else {
    if (--run.slot->runs_left == 0) {
      waiting_bytes_ -= run.slot->bytes;
      free_.push_back(run.slot);
    }
    run = runs_.back();
    runs_.pop_back();
  }
  SiftDownFirst();
  return {first, last};
}

// Threads take turns, so the first run seldom has far to go. std::pop_heap would take it to the bottom.
void TimeOrder::SiftDownFirst() {
  for (std::size_t parent = 0, child = 1; child < runs_.size(); parent = child, child = 2 * child + 1) {
    if (child + 1 < runs_.size() && runs_[child] > runs_[child + 1]) ++child;
    if (runs_[child] > runs_[parent]) return;
    std::swap(runs_[parent], runs_[child]);
  }
}

}  // namespace gcevents::trace
