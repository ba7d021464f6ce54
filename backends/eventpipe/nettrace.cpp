#include "backends/eventpipe/nettrace.h"

#include <algorithm>
#include <string>
#include <thread>

namespace gcevents::eventpipe {
namespace {

enum class Tag : std::uint8_t { kNull = 1, kBeginObject = 5, kEndObject = 6 };

constexpr std::uint32_t kTraceVersion = 4;
constexpr std::uint32_t kBlockVersion = 2;

constexpr std::uint16_t kEventsHeaderSize = 20;
constexpr std::uint16_t kCompressedHeaders = 1;
constexpr std::size_t kMaxFirstEventHeaderSize = 64;

}  // namespace

void NettraceBuffer::AddHeader(const SystemTime& utc, std::uint64_t time, std::uint32_t process_id) {
  constexpr std::string_view kMagic = "Nettrace";
  constexpr std::string_view kSerializer = "!FastSerialization.1";
  PutBytes(kMagic.data(), kMagic.size());
  Put(static_cast<std::uint32_t>(kSerializer.size()));
  PutBytes(kSerializer.data(), kSerializer.size());

  BeginObject("Trace", kTraceVersion);
  Put(utc);
  Put(time);
  Put<std::uint64_t>(1'000'000'000);  // Units of time in a second.
  Put<std::uint32_t>(sizeof(void*));
  Put(process_id);
  Put<std::uint32_t>(std::max(1U, std::thread::hardware_concurrency()));
  Put<std::uint32_t>(1'000'000);  // The sampling interval that .NET states. We take no samples.
  Put(Tag::kEndObject);
}

void NettraceBuffer::AddMetadata(std::uint32_t id, std::string_view description, std::uint64_t time) {
  const std::string payload = std::string(reinterpret_cast<const char*>(&id), sizeof id).append(description);
  const Origin nobody{};
  EventEncoder events = BeginEventsIn("MetadataBlock", nobody, true, payload.size());
  events.Add(0, time, std::as_bytes(std::span(payload)));
  EndEvents(events);
}

void NettraceBuffer::AddSequencePoint(std::uint64_t time, const Origin& origin) {
  BeginBlock("SPBlock");
  Put(time);
  Put<std::uint32_t>(1);  // Origins listed.
  Put(origin.capture_id);
  Put(origin.last_number);
  EndBlock();
}

EventEncoder NettraceBuffer::BeginEvents(const Origin& origin, bool is_sorted, std::size_t size) {
  return BeginEventsIn("EventBlock", origin, is_sorted, size);
}

EventEncoder NettraceBuffer::BeginEventsIn(std::string_view type, const Origin& origin, bool is_sorted,
                                           std::size_t size) {
  BeginBlock(type);
  Reserve(kEventsHeaderSize + kMaxFirstEventHeaderSize + size);
  return {data_.get() + size_ + kEventsHeaderSize, origin, is_sorted};
}

void NettraceBuffer::EndEvents(EventEncoder events) {
  if (events.count() == 0) {
    size_ = block_start_;
    return;
  }
  Put(kEventsHeaderSize);
  Put(kCompressedHeaders);
  Put(events.first_time());
  Put(events.last_time());
  size_ = static_cast<std::size_t>(events.end() - data_.get());
  EndBlock();
}

void NettraceBuffer::Clear() {
  cleared_ += size_;
  size_ = 0;
}

void NettraceBuffer::Reserve(std::size_t more) {
  if (size_ + more <= capacity_) return;
  const std::size_t capacity = std::max(size_ + more, 2 * capacity_);
  auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity);
  std::copy_n(data_.get(), size_, larger.get());
  data_ = std::move(larger);
  capacity_ = capacity;
}

void NettraceBuffer::PutBytes(const void* bytes, std::size_t size) {
  Reserve(size);
  std::memcpy(data_.get() + size_, bytes, size);
  size_ += size;
}

void NettraceBuffer::BeginObject(std::string_view type, std::uint32_t version) {
  Put(Tag::kBeginObject);
  Put(Tag::kBeginObject);  // The object's type is an object too, and that one has no type.
  Put(Tag::kNull);
  Put(version);
  Put(version);  // The oldest reader that can read it.
  Put(static_cast<std::uint32_t>(type.size()));
  PutBytes(type.data(), type.size());
  Put(Tag::kEndObject);
}

void NettraceBuffer::BeginBlock(std::string_view type) {
  block_start_ = size_;
  BeginObject(type, kBlockVersion);
  size_field_ = size_;
  Put<std::uint32_t>(0);
  while ((cleared_ + size_) % 4 != 0) Put<std::uint8_t>(0);
  content_start_ = size_;
}

void NettraceBuffer::EndBlock() {
  const auto content_size = static_cast<std::uint32_t>(size_ - content_start_);
  std::memcpy(data_.get() + size_field_, &content_size, sizeof content_size);
  Put(Tag::kEndObject);
}

}  // namespace gcevents::eventpipe
