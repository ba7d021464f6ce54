#pragma once

#include <gcevents/session.h>

#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>

namespace gcevents::test {

// The far end of a sink, which a test can hold up or close.
class Pipe {
 public:
  std::atomic<bool> is_stalled{};
  std::atomic<bool> is_closed{};
  std::atomic<bool> has_sink{};
  std::function<void()> on_write = [] {};

  std::unique_ptr<Sink> MakeSink() { return std::make_unique<End>(*this); }

  std::string bytes() const {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

 private:
  class End : public Sink {
   public:
    explicit End(Pipe& pipe) : pipe_(pipe) { pipe_.has_sink = true; }
    ~End() override { pipe_.has_sink = false; }

    std::size_t Write(Bytes bytes) override {
      if (pipe_.is_closed) throw std::system_error(std::make_error_code(std::errc::broken_pipe));
      if (pipe_.is_stalled) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        return 0;
      }
      pipe_.on_write();
      const std::size_t taken = std::min<std::size_t>(bytes.size(), 30'001);
      const std::lock_guard lock(pipe_.mutex_);
      pipe_.bytes_.append(reinterpret_cast<const char*>(bytes.data()), taken);
      return taken;
    }

   private:
    Pipe& pipe_;
  };

  mutable std::mutex mutex_;
  std::string bytes_;
};

// Buffers that fill at once, and a limit that no busy machine reaches.
inline const SessionOptions kSmallAndPatient{.buffer_bytes = 128 * 1024,
                                             .stall_limit = std::chrono::minutes(2)};
inline const SessionOptions kSmallAndImpatient{.buffer_bytes = 128 * 1024,
                                               .stall_limit = std::chrono::milliseconds(200)};

}  // namespace gcevents::test
