// Turns a session's streams into a trace.
//
// It works in rounds. Each takes every thread's events up to one moment, and ends with a sequence point.
// Readers merge the threads between two sequence points, so the writer need not.
#pragma once

#include <vector>

#include "backends/eventpipe/buffers.h"
#include "backends/eventpipe/clock.h"
#include "backends/eventpipe/nettrace.h"
#include "backends/eventpipe/output.h"

namespace gcevents::eventpipe {

class Writer {
 public:
  Writer(Channel& channel, std::chrono::milliseconds stall_limit);

  // The start of the trace, for a file to be created with. Run writes it unless told that this was done.
  Bytes preamble() const { return buffer_.bytes(); }
  void SkipPreamble() { buffer_.Clear(); }

  // Writes until the channel is closed and drained. Throws if the output fails, or stalls after that.
  void Run(Output& output);
  // After Run: the closing record and the end tag.
  void EndCleanly(Output& output);

  // Lets go of the streams, once the channel is closed. What has not been written counts as lost.
  SessionResult Finish() noexcept;

  // For any thread. The heartbeat changes several times a second, unless the output blocks.
  std::uint64_t events_written() const noexcept { return events_written_; }
  std::uint64_t heartbeat() const noexcept { return heartbeat_; }

 private:
  void AddOwnEvent(const EventInfo& event, Bytes payload);
  void Adopt(Stream* newest_first) noexcept;
  bool WriteRound(Output& output, bool is_last);
  bool Drain(Output& output, Stream& stream, const Interval& interval, Origin& lane);
  std::size_t EncodeBlock(Bytes records, Interval interval, Origin& lane);
  void Describe(std::uint32_t metadata_id);
  bool NoteLosses();
  void Flush(Output& output);
  void Send(Output& output, Bytes bytes);

  Channel& channel_;
  std::chrono::milliseconds stall_limit_;
  NettraceBuffer buffer_;
  Clock::Sample last_sample_;
  Stream* streams_ = nullptr;
  std::vector<std::uint8_t> is_described_;  // By metadata id.

  // Readers keep a queue for each capture id, and find losses as gaps in its numbers. Ours are not
  // threads, which come and go and whose ids return, but lanes: the n-th stream with events in a round
  // takes the n-th lane. The session's own events and all losses have a lane to themselves.
  std::vector<Origin> lanes_;
  Origin own_lane_;
  std::uint64_t stream_time_ = 0;  // Of the last event of the stream being drained.

  std::uint64_t events_buffered_ = 0;
  std::atomic<std::uint64_t> events_written_{};
  std::uint64_t losses_noted_ = 0;
  bool is_complete_ = false;
  std::atomic<std::uint64_t> heartbeat_{};
};

}  // namespace gcevents::eventpipe
