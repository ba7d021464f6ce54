#include "backends/eventpipe/buffers.h"

#include <algorithm>
#include <new>
#include <system_error>
#include <utility>

#include "backends/core/pages.h"
#include "backends/eventpipe/clock.h"
#include "backends/eventpipe/os.h"

namespace gcevents::eventpipe {
namespace {

using namespace std::chrono_literals;

// Waking the writer takes a system call. Do it seldom, but while the chunks are still in a cache.
constexpr std::uint32_t kChunksPerWake = 16;

constinit std::array<Channel, kMaxSessions> channels{};

// Slots rather than a list, which could not be popped safely without a lock.
constinit std::array<std::atomic<Chunk*>, 1024> spare_chunks{};

Chunk* TakeSpare() noexcept {
  for (auto& spare : spare_chunks) {
    if (spare.load(std::memory_order_relaxed) == nullptr) continue;
    if (Chunk* chunk = spare.exchange(nullptr)) return chunk;
  }
  return nullptr;
}

// Stands for the list of new streams once the writer has gone.
Stream* NoMoreStreams() noexcept { return reinterpret_cast<Stream*>(alignof(Stream)); }

}  // namespace

Chunk* Chunk::Allocate() noexcept {
  void* memory = TakeSpare();
  if (memory == nullptr) memory = AllocatePages(kSize);
  return memory != nullptr ? new (memory) Chunk : nullptr;
}

void Chunk::Recycle(Chunk* chunk) noexcept {
  for (auto& spare : spare_chunks) {
    Chunk* vacant = spare.load(std::memory_order_relaxed);
    if (vacant == nullptr && spare.compare_exchange_strong(vacant, chunk)) return;
  }
  FreePages(chunk, kSize);
}

void Chunk::FreeSpares(std::size_t keep) noexcept {
  for (auto& spare : std::span(spare_chunks).subspan(keep)) {
    if (Chunk* chunk = spare.exchange(nullptr)) FreePages(chunk, kSize);
  }
}

Stream* Stream::Create(std::size_t slot, SessionId session) noexcept {
  Chunk* chunk = Chunk::Allocate();
  if (chunk == nullptr) return nullptr;
  void* memory = AllocatePages(sizeof(Stream));
  if (memory == nullptr) {
    Chunk::Recycle(chunk);
    return nullptr;
  }
  return new (memory) Stream{.session_bit{std::uint64_t{1} << slot},
                             .tail = chunk,
                             .slot = slot,
                             .session = session,
                             .thread_id = os::ThreadId(),
                             .head = chunk};
}

void Stream::Release() noexcept {
  if (owners.fetch_sub(1) != 1) return;
  while (Chunk* chunk = head) {
    head = chunk->next;
    Chunk::Recycle(chunk);
  }
  FreePages(this, sizeof(Stream));
}

Channel::Pin::Pin(std::size_t slot) noexcept : channel_(channels[slot]) {
  channel_.pins_.fetch_add(1);
  session_ = channel_.session_.load();
}

Channel& Channel::Open(SessionId session, const SessionOptions& options) {
  for (Channel& channel : channels) {
    if (channel.is_taken_ || channel.pins_ != 0) continue;
    const std::size_t chunks = std::clamp<std::size_t>(options.buffer_bytes / Chunk::kSize, 1, 1U << 24);
    channel.is_taken_ = true;
    channel.process_id_ = os::ProcessId();
    channel.backlog_limit_ = static_cast<std::uint32_t>(chunks);
    channel.backlog_to_wake_at_ = std::clamp(channel.backlog_limit_ / 4, 1U, kChunksPerWake);
    channel.stall_limit_ = options.stall_limit;
    channel.new_streams_ = nullptr;
    channel.backlog_ = 0;
    channel.progress_ = 1;
    channel.stalled_at_ = 0;
    channel.lost_ = 0;
    channel.session_ = session;
    return channel;
  }
  throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                          "at most " + std::to_string(kMaxSessions) + " sessions can be open");
}

bool Channel::IsOpen(SessionId session) noexcept {
  return session != 0 && std::any_of(channels.begin(), channels.end(),
                                     [&](const Channel& channel) { return channel.session_ == session; });
}

void Channel::ResetAllInForkedChild() noexcept {
  for (Channel& channel : channels) new (&channel) Channel{};
}

std::size_t Channel::slot() const noexcept { return static_cast<std::size_t>(this - channels.data()); }

bool Channel::AwaitRoom(bool may_wait) noexcept {
  if (!may_wait) return backlog_ < backlog_limit_;
  const std::uint32_t limit = backlog_limit_ - backlog_limit_ / 16;  // The rest is for those who cannot wait.
  std::uint64_t progress_seen = 0;
  StallTimer timer;
  for (std::uint32_t backlog = 0; (backlog = backlog_) >= limit;) {
    const std::uint64_t progress = progress_;
    if (progress == stalled_at_ || !is_open()) return false;
    if (process_id_ != os::ProcessId()) return false;  // A child that was cloned without the fork handlers.
    if (std::exchange(progress_seen, progress) != progress) timer = {};
    if (timer.HasReached(stall_limit_)) {
      stalled_at_ = progress;
      return false;
    }
    waiters_.fetch_add(1);
    os::WaitWhile(backlog_, backlog, 20ms);
    waiters_.fetch_sub(1);
  }
  return true;
}

bool Channel::Introduce(Stream& stream) noexcept {
  stream.next_of_session = new_streams_;
  while (stream.next_of_session != NoMoreStreams()) {
    if (new_streams_.compare_exchange_weak(stream.next_of_session, &stream)) return true;
  }
  return false;
}

Stream* Channel::TakeLastStreams() noexcept { return new_streams_.exchange(NoMoreStreams()); }

void Channel::RemoveFromBacklog() noexcept {
  NoteProgress();
  backlog_.fetch_sub(1);
  if (waiters_ != 0) os::WakeOne(backlog_);
}

void Channel::AwaitWork(std::chrono::milliseconds limit) noexcept {
  writer_sleeps_ = 1;
  if (is_open() && backlog_ < backlog_to_wake_at_) os::WaitWhile(writer_sleeps_, 1, limit);
  writer_sleeps_ = 0;
}

void Channel::Close() noexcept {
  session_ = 0;
  WakeWriter();
}

void Channel::WakeWriter() noexcept {
  if (writer_sleeps_ != 0 && writer_sleeps_.exchange(0) != 0) os::WakeOne(writer_sleeps_);
}

}  // namespace gcevents::eventpipe
