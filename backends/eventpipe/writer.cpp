#include "backends/eventpipe/writer.h"

#include <stdexcept>
#include <utility>

#include "backends/eventpipe/catalog.h"
#include "backends/eventpipe/metadata.h"
#include "backends/eventpipe/os.h"

namespace gcevents::eventpipe {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestSleep = 50ms;            // Bounds what a killed process loses.
constexpr std::size_t kFlushSize = 256 * 1024;  // Few system calls, from a buffer that stays in the cache.

// After about a second of quiet, the memory of a burst goes back to the system.
constexpr std::size_t kIdleRoundsBeforeFreeing = 20;
constexpr std::size_t kSparesKept = 32;

// The writer allocates little once it runs, since a thread that is stopped for a collection may hold
// malloc's lock.
constexpr std::size_t kUsualLanes = 1024;
constexpr std::size_t kUsualMetadataIds = 4096;

constexpr std::string_view kOwnProvider = "GCEvents-EventPipe";
constexpr std::array kTraceEndFields{Field{"EventsWritten", FieldType::kUInt64},
                                     Field{"EventsLost", FieldType::kUInt64}};
constexpr EventInfo kTraceStart{"TraceStart", 1, 0, 0, 0, 0, 0, 0, 0, {}};
constexpr EventInfo kTraceEnd{"TraceEnd", 2, 0, 0, 0, 0, 0, 0, 0, kTraceEndFields};
static_assert(kTraceEnd.id < Catalog::kFirstId, "these ids serve as metadata ids too");

RecordHeader HeaderOf(Bytes record) noexcept {
  RecordHeader header;
  std::memcpy(&header, record.data(), sizeof header);
  return header;
}

// The whole records of a stream's first chunk that have not been read.
Bytes Unread(const Stream& stream) noexcept {
  const std::size_t used = stream.head->used.load(std::memory_order_acquire);
  return Bytes(stream.head->records).subspan(stream.read, used - stream.read);
}

void DropHead(Stream& stream, Chunk* next) noexcept {
  Chunk::Recycle(std::exchange(stream.head, next));
  stream.read = 0;
}

// Returns the number of events.
std::uint64_t Discard(Stream& stream) noexcept {
  for (std::uint64_t count = 0;;) {
    Chunk* next = stream.head->next.load(std::memory_order_acquire);
    for (Bytes rest = Unread(stream); !rest.empty(); ++count) {
      rest = rest.subspan(sizeof(RecordHeader) + HeaderOf(rest).payload_size);
    }
    if (next == nullptr) return count;
    DropHead(stream, next);
  }
}

}  // namespace

Writer::Writer(Channel& channel, std::chrono::milliseconds stall_limit)
    : channel_(channel),
      stall_limit_(stall_limit),
      buffer_(kFlushSize + 2 * Chunk::kSize),
      last_sample_(Clock::TakeSample()),
      is_described_(kUsualMetadataIds),
      own_lane_{.thread_id = os::ThreadId(), .capture_id = 1, .last_number = 0} {
  buffer_.AddHeader(os::UtcNow(), last_sample_.nanoseconds, os::ProcessId());
  AddOwnEvent(kTraceStart, {});
  lanes_.reserve(kUsualLanes);
}

void Writer::Run(Output& output) {
  Flush(output);
  std::size_t idle_rounds = 0;
  for (bool is_last = false; !is_last;) {
    channel_.AwaitWork(kLongestSleep);
    is_last = !channel_.is_open();
    idle_rounds = WriteRound(output, is_last) ? 0 : idle_rounds + 1;
    if (idle_rounds == kIdleRoundsBeforeFreeing) Chunk::FreeSpares(kSparesKept);
    ++heartbeat_;
  }
}

void Writer::EndCleanly(Output& output) {
  const std::array totals{events_written(), losses_noted_};
  last_sample_ = Clock::TakeSample();
  own_lane_.thread_id = os::ThreadId();
  AddOwnEvent(kTraceEnd, std::as_bytes(std::span(totals)));
  Flush(output);
  if (!output.keeps_end_tag()) Send(output, kEndTag);
  is_complete_ = true;
}

SessionResult Writer::Finish() noexcept {
  Adopt(channel_.TakeLastStreams());
  std::uint64_t unwritten = events_buffered_;
  while (Stream* stream = streams_) {
    streams_ = stream->next_of_session;
    stream->session_bit = 0;
    unwritten += Discard(*stream);
    stream->Release();
  }
  Chunk::FreeSpares(0);
  // What a complete trace lacks was fired while the session stopped, and so is no part of it.
  return {events_written_, is_complete_ ? losses_noted_ : channel_.lost() + unwritten, {}};
}

void Writer::AddOwnEvent(const EventInfo& event, Bytes payload) {
  buffer_.AddMetadata(event.id, DescribeEvent(kOwnProvider, event), last_sample_.nanoseconds);
  EventEncoder events = buffer_.BeginEvents(own_lane_, true, payload.size());
  events.Add(event.id, last_sample_.nanoseconds, payload);
  buffer_.EndEvents(events);
  ++own_lane_.last_number;
}

// Keeps them in the order of their arrival, after the older ones.
void Writer::Adopt(Stream* newest_first) noexcept {
  Stream** end = &streams_;
  while (*end != nullptr) end = &(*end)->next_of_session;
  while (Stream* stream = newest_first) {
    newest_first = std::exchange(stream->next_of_session, *end);
    *end = stream;
  }
}

// Returns whether there was anything to write.
bool Writer::WriteRound(Output& output, bool is_last) {
  const Clock::Sample sample = Clock::TakeSample();
  Interval interval(std::exchange(last_sample_, sample), sample);
  if (is_last) interval.IncludeTheFuture();
  Adopt(channel_.TakeNewStreams());

  std::size_t lanes_used = 0;
  for (Stream** link = &streams_; *link != nullptr;) {
    Stream& stream = **link;
    if (lanes_used == lanes_.size()) lanes_.push_back({0, own_lane_.capture_id + 1 + lanes_used, 0});
    Origin& lane = lanes_[lanes_used];
    const std::uint32_t number_before = lane.last_number;
    const bool thread_has_ended = stream.has_one_owner();
    const bool is_empty = Drain(output, stream, interval, lane);
    if (lane.last_number != number_before) ++lanes_used;
    if (thread_has_ended && is_empty) {
      *link = stream.next_of_session;
      stream.Release();
      channel_.RemoveFromBacklog();
    } else {
      link = &stream.next_of_session;
    }
  }

  if (!NoteLosses() && lanes_used == 0) return false;
  buffer_.AddSequencePoint(interval.end_time(), own_lane_);
  Flush(output);
  return true;
}

// Takes the stream's events up to the end of the interval. Returns whether those were all.
bool Writer::Drain(Output& output, Stream& stream, const Interval& interval, Origin& lane) {
  lane.thread_id = stream.thread_id;
  stream_time_ = interval.start_time();
  while (true) {
    Chunk* next = stream.head->next.load(std::memory_order_acquire);
    if (const Bytes records = Unread(stream); !records.empty()) {
      const RecordHeader first = HeaderOf(records);
      if (interval.EndsBefore(first.ticks)) return false;
      Describe(first.metadata_id);
      stream.read += EncodeBlock(records, interval, lane);
      // A full disk costs the last batch, so that is never most of the trace.
      if (buffer_.bytes().size() >= std::min<std::uint64_t>(kFlushSize, buffer_.offset() / 4)) Flush(output);
    } else if (next != nullptr) {
      DropHead(stream, next);
      channel_.RemoveFromBacklog();
    } else {
      return true;
    }
  }
}

// Stops at a record that is too new or not yet described. Returns the size of those before it.
//
// Every event passes through this loop. It works on copies, which the bytes it stores cannot alias.
std::size_t Writer::EncodeBlock(Bytes records, Interval interval, Origin& lane) {
  const std::size_t most_events = records.size() / sizeof(RecordHeader);
  const std::size_t most_growth = EventEncoder::kMaxHeaderSize - sizeof(RecordHeader);
  EventEncoder events = buffer_.BeginEvents(lane, false, records.size() + most_events * most_growth);
  const std::span<const std::uint8_t> is_described = is_described_;
  std::uint64_t time = stream_time_;
  Bytes rest = records;
  while (!rest.empty()) {
    const RecordHeader header = HeaderOf(rest);
    if (interval.EndsBefore(header.ticks)) break;
    if (header.metadata_id >= is_described.size() || is_described[header.metadata_id] == 0) break;
    time = std::max(time, interval.TimeOf(header.ticks));
    events.Add(header.metadata_id, time, rest.subspan(sizeof header, header.payload_size));
    rest = rest.subspan(sizeof header + header.payload_size);
  }
  stream_time_ = time;
  lane.last_number += events.count();
  events_buffered_ += events.count();
  buffer_.EndEvents(events);
  return records.size() - rest.size();
}

void Writer::Describe(std::uint32_t metadata_id) {
  if (metadata_id >= is_described_.size()) is_described_.resize(metadata_id + 1);
  if (std::exchange(is_described_[metadata_id], std::uint8_t{1}) != 0) return;
  buffer_.AddMetadata(metadata_id, Catalog::Get().Description(metadata_id), stream_time_);
}

// Skips a number for each lost event. Returns whether there were any.
bool Writer::NoteLosses() {
  const std::uint64_t losses = channel_.lost() - losses_noted_;
  losses_noted_ += losses;
  own_lane_.last_number += static_cast<std::uint32_t>(std::min<std::uint64_t>(losses, INT32_MAX));
  return losses != 0;
}

void Writer::Flush(Output& output) {
  Send(output, buffer_.bytes());
  buffer_.Clear();
  events_written_ += std::exchange(events_buffered_, 0);
}

void Writer::Send(Output& output, Bytes bytes) {
  StallTimer timer;
  while (!bytes.empty()) {
    const std::size_t taken = std::min(output.Write(bytes), bytes.size());
    ++heartbeat_;
    bytes = bytes.subspan(taken);
    if (taken != 0) {
      channel_.NoteProgress();
      timer = {};
    } else if (timer.HasReached(stall_limit_) && !channel_.is_open()) {
      throw std::runtime_error("the reader stopped taking the trace");
    }
  }
}

}  // namespace gcevents::eventpipe
