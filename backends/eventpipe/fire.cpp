// What runs on a firing thread.
#include "backends/eventpipe/fire.h"

#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include "backends/core/backends.h"
#include "backends/eventpipe/buffers.h"
#include "backends/eventpipe/clock.h"
#include "backends/eventpipe/os.h"
#include "backends/eventpipe/registry.h"

namespace gcevents {
namespace eventpipe {
namespace {

// A fire that interrupts another, from a signal handler, writes to streams of its own.
constexpr std::size_t kMaxNesting = 3;

// Atomic where a signal handler may change a member between two of the thread's instructions.
struct ThreadState {
  std::array<std::atomic<Stream*>, kMaxNesting> streams{};  // A list for each level of nesting.
  std::atomic<std::size_t> nesting{};
  ExclusiveDelivery::Scope* exclusive = nullptr;
  bool never_waits = false;
  bool is_exiting = false;
};

void LeaveSessions(ThreadState& thread) noexcept {
  for (auto& list : thread.streams) {
    for (Stream* stream = list.exchange(nullptr); stream != nullptr;) {
      const Channel::Pin channel(stream->slot);
      const auto release = [&] { std::exchange(stream, stream->next_of_thread)->Release(); };
      if (channel.session() == stream->session) {
        channel->AddToBacklog(release);
      } else {
        release();
      }
    }
  }
}

void AtThreadExit(void* state) noexcept;
const os::ThreadKey thread_key(AtThreadExit);

#if defined(_WIN32)

// MinGW frees a thread_local before the system reports the end of its thread.
ThreadState* ThisThread() noexcept {
  auto* thread = static_cast<ThreadState*>(thread_key.Get());
  if (thread == nullptr) thread_key.Set(thread = new (std::nothrow) ThreadState);
  return thread;
}

void AtThreadExit(void* state) noexcept {
  const std::unique_ptr<ThreadState> thread(static_cast<ThreadState*>(state));
  if (thread_key.Get() == state) thread_key.Set(nullptr);  // Otherwise this is a fiber being deleted.
  if (thread) LeaveSessions(*thread);
}

#else

// Initial-exec is the fastest model, and the only one that never allocates on first use.
__attribute__((tls_model("initial-exec"))) constinit thread_local ThreadState this_thread;

ThreadState* ThisThread() noexcept { return &this_thread; }

void AtThreadExit(void* /*state*/) noexcept {
  this_thread.is_exiting = true;
  LeaveSessions(this_thread);
}

#endif

// Marks the thread as firing, for a signal handler to see.
class Nesting {
 public:
  Nesting(ThreadState& thread, std::size_t level) noexcept : thread_(thread), level_(level) {
    thread.nesting.store(level + 1, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~Nesting() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread_.nesting.store(level_, std::memory_order_relaxed);
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  ThreadState& thread_;
  std::size_t level_;
};

std::size_t LowestSlot(std::uint64_t sessions) noexcept {
  return static_cast<std::size_t>(std::countr_zero(sessions));
}

std::uint64_t SessionsOf(const Event& event) noexcept {
  return event.eventpipe_sessions.load(std::memory_order_acquire);
}

bool Admits(const ThreadState* thread, SessionId session) noexcept {
  return thread == nullptr || thread->exclusive == nullptr || thread->exclusive->session == session;
}

// Asked under a pin, since the slot may have passed to another session since the fire began.
bool Wants(const Channel::Pin& channel, const ThreadState* thread, const Event& event) noexcept {
  return channel.session() != 0 && (SessionsOf(event) >> channel->slot() & 1) != 0 &&
         Admits(thread, channel.session());
}

void Lose(const Channel::Pin& channel, ThreadState* thread) noexcept {
  channel->CountLost();
  if (thread != nullptr && thread->exclusive != nullptr) thread->exclusive->has_lost = true;
}

bool HasRoom(const Stream& stream, const Payload& payload) noexcept {
  const std::size_t used = stream.tail->used.load(std::memory_order_relaxed);
  return used + sizeof(RecordHeader) + payload.max_size <= Chunk::kCapacity;
}

GCEVENTS_INLINE void Append(Stream& stream, std::uint64_t ticks, const Event& event,
                            const Payload& payload) noexcept {
  Chunk& chunk = *stream.tail;
  const std::size_t used = chunk.used.load(std::memory_order_relaxed);
  std::byte* const record = chunk.records.data() + used;
  const std::size_t size = payload.EncodeTo(record + sizeof(RecordHeader)).size();
  const RecordHeader header{ticks, event.eventpipe_id, static_cast<std::uint32_t>(size)};
  std::memcpy(record, &header, sizeof header);
  chunk.used.store(used + sizeof header + size, std::memory_order_release);
}

Stream* FindStream(const std::atomic<Stream*>& list, std::size_t slot) noexcept {
  Stream* stream = list.load(std::memory_order_relaxed);
  while (stream != nullptr && stream->session_bit.load(std::memory_order_relaxed) != std::uint64_t{1}
                                                                                         << slot) {
    stream = stream->next_of_thread;
  }
  return stream;
}

// Also lets go of the streams of sessions that have ended.
Stream* AddStream(ThreadState& thread, std::atomic<Stream*>& list, const Channel::Pin& channel) noexcept {
  Stream* added = Stream::Create(channel->slot(), channel.session());
  if (added == nullptr) return nullptr;
  if (!channel->Introduce(*added)) {
    added->session_bit = 0;
    added->Release();
  }
  added->next_of_thread = list.exchange(added);
  for (Stream* kept = added; kept->next_of_thread != nullptr;) {
    if (Stream* next = kept->next_of_thread; next->session_bit == 0) {
      kept->next_of_thread = next->next_of_thread;
      next->Release();
    } else {
      kept = next;
    }
  }
  thread_key.Set(&thread);
  return added;
}

Stream* AddChunk(Stream& stream, const Channel::Pin& channel) noexcept {
  Chunk* chunk = Chunk::Allocate();
  if (chunk == nullptr) return nullptr;
  channel->AddToBacklog(
      [&] { std::exchange(stream.tail, chunk)->next.store(chunk, std::memory_order_release); });
  return &stream;
}

// The thread's stream for the session in `slot`, with an empty chunk; null if the event is not to be
// written there.
GCEVENTS_NOINLINE Stream* MakeRoom(ThreadState& thread, std::size_t level, std::size_t slot,
                                   const Event& event) noexcept {
  const Channel::Pin channel(slot);
  if (!Wants(channel, &thread, event)) return nullptr;
  const int callers_errno = errno;
  Stream* stream = nullptr;
  if (channel->AwaitRoom(level == 0 && !thread.never_waits)) {
    stream = FindStream(thread.streams[level], slot);
    stream =
        stream != nullptr ? AddChunk(*stream, channel) : AddStream(thread, thread.streams[level], channel);
  }
  if (stream == nullptr) Lose(channel, &thread);
  errno = callers_errno;
  return stream;
}

// Takes every case that the usual path does not. `sessions` are those that still lack the event.
GCEVENTS_NOINLINE void WriteToEach(ThreadState& thread, std::uint64_t sessions, std::uint64_t ticks,
                                   const Event& event, const Payload& payload) noexcept {
  const std::size_t level = thread.nesting.load(std::memory_order_relaxed);
  if (level == kMaxNesting) return CountLost(event);
  const Nesting nesting(thread, level);
  for (; sessions != 0; sessions &= sessions - 1) {
    Stream* stream = FindStream(thread.streams[level], LowestSlot(sessions));
    if (stream == nullptr || !HasRoom(*stream, payload))
      stream = MakeRoom(thread, level, LowestSlot(sessions), event);
    if (stream != nullptr && Admits(&thread, stream->session)) Append(*stream, ticks, event, payload);
  }
  if (thread.is_exiting && level == 0) LeaveSessions(thread);  // The exit handler may not run again.
}

}  // namespace

void Write(const Event& event, const Payload& payload) noexcept {
  ThreadState* const thread = ThisThread();
  if (thread == nullptr) return CountLost(event);
  const std::uint64_t ticks = Clock::Read(thread);
  std::uint64_t sessions = SessionsOf(event);
  // The usual path: the thread has a stream with room for each session.
  if (thread->nesting.load(std::memory_order_relaxed) == 0 && thread->exclusive == nullptr) [[likely]] {
    const Nesting nesting(*thread, 0);
    for (Stream* stream = thread->streams[0].load(std::memory_order_relaxed); stream != nullptr;
         stream = stream->next_of_thread) {
      const std::uint64_t bit = stream->session_bit.load(std::memory_order_relaxed) & sessions;
      if (bit == 0 || !HasRoom(*stream, payload)) [[unlikely]]
        continue;
      Append(*stream, ticks, event, payload);
      sessions ^= bit;
      if (sessions == 0) [[likely]]
        return;
    }
  }
  WriteToEach(*thread, sessions, ticks, event, payload);
}

void CountLost(const Event& event) noexcept {
  ThreadState* const thread = ThisThread();
  for (std::uint64_t sessions = SessionsOf(event); sessions != 0; sessions &= sessions - 1) {
    const Channel::Pin channel(LowestSlot(sessions));
    if (Wants(channel, thread, event)) Lose(channel, thread);
  }
}

void NeverWaitOnThisThread() noexcept {
  if (ThreadState* thread = ThisThread()) thread->never_waits = true;
}

void CloseStreamsInForkedChild() noexcept {
  ThreadState* const thread = ThisThread();
  if (thread == nullptr) return;
  for (const auto& list : thread->streams) {
    for (Stream* stream = list; stream != nullptr; stream = stream->next_of_thread) stream->session_bit = 0;
  }
}

}  // namespace eventpipe

ExclusiveDelivery::ExclusiveDelivery(SessionId session) noexcept : scope_{session} {
  eventpipe::ThreadState* thread = eventpipe::ThisThread();
  if (thread == nullptr) {
    scope_.has_lost = true;
    return;
  }
  scope_.outer = thread->exclusive;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  thread->exclusive = &scope_;
}

ExclusiveDelivery::~ExclusiveDelivery() {
  if (eventpipe::ThreadState* thread = eventpipe::ThisThread()) thread->exclusive = scope_.outer;
  if (scope_.has_lost && scope_.outer != nullptr && scope_.outer->session == scope_.session) {
    scope_.outer->has_lost = true;
  }
}

bool ExclusiveDelivery::is_whole() const noexcept {
  return !scope_.has_lost && eventpipe::Channel::IsOpen(scope_.session);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the session.
void ExclusiveDelivery::FailSession(const std::string& reason) noexcept {
  eventpipe::Registry::Get().Disable(scope_.session, reason);
}

}  // namespace gcevents
