// Encodes the nettrace format, version 4.
#pragma once

#include <gcevents/export.h>
#include <gcevents/schema.h>

#include <cstring>
#include <memory>
#include <string_view>

namespace gcevents::eventpipe {

inline constexpr std::array kEndTag{std::byte{1}};

// Whose events a block holds.
struct Origin {
  std::uint64_t thread_id;
  std::uint64_t capture_id;  // Readers expect each capture id's events in order of time and number.
  std::uint32_t last_number;
};

// Appends events to a block. Each header holds only what differs from the one before.
class EventEncoder {
 public:
  static constexpr std::size_t kMaxHeaderSize = 1 + 5 + 3 + 10;  // After the block's first.

  // The origin and `is_sorted` are written with the first event. Sorted means that no later event in
  // the trace is older.
  EventEncoder(std::byte* out, const Origin& origin, bool is_sorted) noexcept
      : out_(out), origin_(&origin), flags_(is_sorted ? kSorted : 0) {}

  // `time` never decreases.
  GCEVENTS_INLINE void Add(std::uint32_t metadata_id, std::uint64_t time, Bytes payload) noexcept {
    const auto size = static_cast<std::uint32_t>(payload.size());
    std::byte* const flags_at = out_++;
    unsigned flags = flags_;
    if (metadata_id != metadata_id_) {
      flags |= kHasMetadataId;
      PutVarint(metadata_id_ = metadata_id);
    }
    if (count_++ == 0) [[unlikely]] {
      flags |= kHasCapture | kHasThread;
      PutVarint(origin_->last_number);
      PutVarint(origin_->capture_id);
      PutVarint(kUnknownProcessor);
      PutVarint(origin_->thread_id);
      first_time_ = time;
    }
    PutVarint(time - time_);
    time_ = time;
    if (size != size_) {
      flags |= kHasSize;
      PutVarint(size_ = size);
    }
    *flags_at = static_cast<std::byte>(flags);
    PutPayload(payload);
  }

  std::byte* end() const noexcept { return out_; }
  std::uint32_t count() const noexcept { return count_; }
  std::uint64_t first_time() const noexcept { return first_time_; }
  std::uint64_t last_time() const noexcept { return time_; }

 private:
  static constexpr unsigned kHasMetadataId = 0x01, kHasCapture = 0x02, kHasThread = 0x04, kSorted = 0x40,
                            kHasSize = 0x80;
  static constexpr std::uint32_t kUnknownProcessor = UINT32_MAX;

  GCEVENTS_INLINE void PutVarint(std::uint64_t number) noexcept {
    for (; number >= 0x80; number >>= 7) *out_++ = static_cast<std::byte>(number | 0x80);
    *out_++ = static_cast<std::byte>(number);
  }

  // Most payloads are small, and two overlapping moves take less time than the call to memcpy.
  GCEVENTS_INLINE void PutPayload(Bytes payload) noexcept {
    const auto copy_ends = [&](std::size_t width) {
      std::memcpy(out_, payload.data(), width);
      std::memcpy(out_ + payload.size() - width, payload.data() + payload.size() - width, width);
    };
    if (payload.size() >= 16 && payload.size() <= 32) {
      copy_ends(16);
    } else if (payload.size() >= 8 && payload.size() < 16) {
      copy_ends(8);
    } else if (!payload.empty()) {
      std::memcpy(out_, payload.data(), payload.size());
    }
    out_ += payload.size();
  }

  std::byte* out_;
  const Origin* origin_;
  unsigned flags_;
  std::uint32_t count_ = 0;
  std::uint32_t metadata_id_ = 0;
  std::uint32_t size_ = 0;
  std::uint64_t first_time_ = 0;
  std::uint64_t time_ = 0;
};

// Collects whole objects of a trace until they are written out.
class NettraceBuffer {
 public:
  explicit NettraceBuffer(std::size_t capacity) { Reserve(capacity); }

  // Times in the trace are nanoseconds of the monotonic clock, which read `time` at `utc`.
  void AddHeader(const SystemTime& utc, std::uint64_t time, std::uint32_t process_id);
  void AddMetadata(std::uint32_t id, std::string_view description, std::uint64_t time);
  // Tells readers that every earlier event is in the trace, and how many numbers `origin` has used.
  void AddSequencePoint(std::uint64_t time, const Origin& origin);

  // `size` bounds the events' payloads and headers. A block without events is left out.
  EventEncoder BeginEvents(const Origin& origin, bool is_sorted, std::size_t size);
  void EndEvents(EventEncoder events);

  Bytes bytes() const { return {data_.get(), size_}; }
  std::uint64_t offset() const { return cleared_; }  // Of `bytes` in the trace.
  void Clear();

 private:
  void Reserve(std::size_t more);
  void PutBytes(const void* bytes, std::size_t size);
  template <class Number>
  void Put(Number number) {
    PutBytes(&number, sizeof number);
  }
  void BeginObject(std::string_view type, std::uint32_t version);
  void BeginBlock(std::string_view type);
  void EndBlock();
  EventEncoder BeginEventsIn(std::string_view type, const Origin& origin, bool is_sorted, std::size_t size);

  std::unique_ptr<std::byte[]> data_;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
  std::uint64_t cleared_ = 0;  // Alignment counts from the start of the trace.

  // Of the open block.
  std::size_t block_start_ = 0;
  std::size_t size_field_ = 0;
  std::size_t content_start_ = 0;
};

}  // namespace gcevents::eventpipe
