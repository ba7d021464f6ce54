// Where a session's bytes go. Used by one thread at a time; all methods may throw std::system_error.
#pragma once

#include <gcevents/session.h>

namespace gcevents::eventpipe {

// A sink that can be told the difference between a pause in a trace and its end.
class Output : public Sink {
 public:
  // If so, every Write takes all of its bytes, which are whole objects, and puts an end tag behind them.
  virtual bool keeps_end_tag() const { return false; }
  virtual void RemoveEndTag() {}
  // The child must not hold the parent's lock, or keep a reader from seeing the end. Safe after fork.
  virtual void CloseInForkedChild() noexcept {}
};

std::unique_ptr<Output> WrapSink(std::unique_ptr<Sink> sink);

// A file that is a complete trace at every moment, even if the process is killed in mid-write.
class TraceFile : public Output {
 public:
  std::size_t Write(Bytes objects) final;
  bool keeps_end_tag() const final { return true; }
  void RemoveEndTag() final { Truncate(end_tag_offset_); }

 private:
  virtual void WriteAt(std::uint64_t offset, Bytes bytes) = 0;
  virtual void Truncate(std::uint64_t size) = 0;

  std::uint64_t end_tag_offset_ = 0;
};

// Whether `path` names a pipe or a device, which can be neither replaced nor rewritten.
bool IsStream(const std::filesystem::path& path);
// Both fail with std::errc::device_or_resource_busy if another session is writing there.
std::unique_ptr<Output> OpenStream(const std::filesystem::path& path);
// The file holds `preamble` as soon as it has its name. An earlier one is kept as `.old`.
std::unique_ptr<Output> CreateTraceFile(const std::filesystem::path& path, Bytes preamble);

std::filesystem::path OldName(std::filesystem::path path);
std::string ToUtf8(const std::filesystem::path& path);
[[noreturn]] void ThrowCannotWrite(std::error_code error, const std::filesystem::path& path);

}  // namespace gcevents::eventpipe
