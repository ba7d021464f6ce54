// The memory between firing threads and a session's writer.
//
// A thread appends records to a Stream of its own, a queue of Chunks that the writer empties. The
// session's Channel introduces new streams to the writer, and bounds the chunks that wait for it. What
// firing threads call here takes no lock and no memory from malloc, so it is safe in a signal handler.
#pragma once

#include <gcevents/session.h>

#include <atomic>

namespace gcevents::eventpipe {

inline constexpr std::size_t kMaxSessions = 64;  // One for each bit of Event::eventpipe_sessions.
inline constexpr std::size_t kCacheLine = 64;

// Precedes each payload in a chunk, unaligned.
struct RecordHeader {
  std::uint64_t ticks;
  std::uint32_t metadata_id;
  std::uint32_t payload_size;
};

struct Chunk {
  static constexpr std::size_t kSize = 64 * 1024;
  static constexpr std::size_t kCapacity = kSize - kCacheLine;

  static Chunk* Allocate() noexcept;  // Null if the system has no memory.
  static void Recycle(Chunk* chunk) noexcept;
  static void FreeSpares(std::size_t keep) noexcept;  // Keeps at most that many.

  std::atomic<std::size_t> used{};  // By whole records.
  std::atomic<Chunk*> next{};       // Once this is set, the thread is done with the chunk.
  alignas(kCacheLine) std::array<std::byte, kCapacity> records;
};

static_assert(sizeof(Chunk) == Chunk::kSize && sizeof(RecordHeader) + kMaxPayloadBytes <= Chunk::kCapacity);

// One thread's events for one session. The thread and the writer both own it, so that neither waits for
// the other to end.
struct Stream {
  static Stream* Create(std::size_t slot, SessionId session) noexcept;  // Null if the system has no memory.
  void Release() noexcept;
  bool has_one_owner() const noexcept { return owners.load(std::memory_order_acquire) == 1; }

  // The thread's.
  std::atomic<std::uint64_t> session_bit;  // The writer clears it when the session ends.
  Chunk* tail;
  Stream* next_of_thread = nullptr;

  // Constant.
  std::size_t slot;
  SessionId session;
  std::uint64_t thread_id;

  // The writer's.
  alignas(kCacheLine) Chunk* head;
  std::size_t read = 0;  // Of `head`.
  Stream* next_of_session = nullptr;

  std::atomic<int> owners{2};
};

// Channels are static, so a thread that is slow to notice a session's end touches no freed memory.
class Channel {
 public:
  // Keeps a channel from passing to a new session. Firing threads hold one while they use a channel.
  class Pin {
   public:
    explicit Pin(std::size_t slot) noexcept;
    ~Pin() { channel_.pins_.fetch_sub(1); }
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;

    SessionId session() const noexcept { return session_; }  // 0 if there is none that takes events.
    Channel* operator->() const noexcept { return &channel_; }

   private:
    Channel& channel_;
    SessionId session_;
  };

  // Opens an unused channel. Throws std::system_error if there is none. One caller at a time.
  static Channel& Open(SessionId session, const SessionOptions& options);
  static bool IsOpen(SessionId session) noexcept;
  static void ResetAllInForkedChild() noexcept;

  std::size_t slot() const noexcept;

  // For firing threads.

  // Whether the thread may take another chunk. Waits for the writer, if allowed, until it stalls.
  bool AwaitRoom(bool may_wait) noexcept;
  bool Introduce(Stream& stream) noexcept;  // False if the writer has gone.
  // `hand_over` leaves one chunk to the writer.
  template <class HandOver>
  void AddToBacklog(HandOver hand_over) noexcept {
    const std::uint32_t backlog = ++backlog_;
    hand_over();
    if (backlog >= backlog_to_wake_at_) WakeWriter();
  }
  void CountLost() noexcept { lost_.fetch_add(1, std::memory_order_relaxed); }

  // For the writer.

  Stream* TakeNewStreams() noexcept { return new_streams_.exchange(nullptr); }
  Stream* TakeLastStreams() noexcept;  // No more are accepted.
  void RemoveFromBacklog() noexcept;
  void NoteProgress() noexcept { progress_.fetch_add(1, std::memory_order_relaxed); }
  // Returns when there is enough to do, the channel is closed, or `limit` has passed.
  void AwaitWork(std::chrono::milliseconds limit) noexcept;
  std::uint64_t lost() const noexcept { return lost_.load(std::memory_order_relaxed); }
  bool is_open() const noexcept { return session_.load() != 0; }

  // For the session.

  void Close() noexcept;  // Takes no more events, and wakes the writer to finish.
  void Free() noexcept { is_taken_ = false; }

 private:
  void WakeWriter() noexcept;

  std::atomic<bool> is_taken_;
  std::atomic<SessionId> session_;
  std::atomic<std::uint32_t> pins_;

  // Set before `session_`.
  std::uint32_t process_id_ = 0;
  std::uint32_t backlog_limit_ = 0;
  std::uint32_t backlog_to_wake_at_ = 0;
  std::chrono::milliseconds stall_limit_{};

  std::atomic<Stream*> new_streams_;
  std::atomic<std::uint32_t> backlog_;  // Chunks that only the writer can free.
  std::atomic<std::uint32_t> writer_sleeps_;
  std::atomic<std::uint32_t> waiters_;
  std::atomic<std::uint64_t> progress_;
  std::atomic<std::uint64_t> stalled_at_;  // The `progress_` at which a thread gave up waiting.
  std::atomic<std::uint64_t> lost_;
};

}  // namespace gcevents::eventpipe
