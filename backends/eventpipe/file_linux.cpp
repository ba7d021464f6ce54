#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "backends/eventpipe/descriptors_linux.h"
#include "backends/eventpipe/output.h"
#include "backends/eventpipe/signals_linux.h"

namespace gcevents::eventpipe {
namespace {

namespace fs = std::filesystem;

constexpr int kOpenFlags = O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
constexpr int kPollMilliseconds = 100;

[[noreturn]] void Fail(const fs::path& path, int error = errno) {
  ThrowCannotWrite({error, std::generic_category()}, path);
}

// A descriptor that the program may close behind our back, and get the number of for a file of its own.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(os::MoveUp(number, {500, 50, 3})) {
    if (number_ >= 0) fstat(number_, &file_);
  }
  // For one that has no file, or has lost it.
  Descriptor& operator=(Descriptor&& other) noexcept {
    number_ = std::exchange(other.number_, -1);
    file_ = other.file_;
    return *this;
  }
  ~Descriptor() { Close(); }

  int number() const { return number_; }
  const struct stat& file() const { return file_; }

  bool IsOurs() const { return os::LeadsTo(number_, file_); }

  bool IsNamed(const fs::path& path) const {
    struct stat named{};
    return stat(path.c_str(), &named) == 0 && os::IsSameFile(named, file_);
  }

  // False if another session holds the lock. File systems without locks refuse nobody. Not flock, which
  // would keep .NET programs from reading a live trace.
  bool TryLock() const {
    struct flock whole_file{};
    whole_file.l_type = F_WRLCK;
    return fcntl(number_, F_OFD_SETLK, &whole_file) == 0 || errno != EAGAIN;
  }

  void Close() noexcept {
    if (IsOurs()) close(number_);
    number_ = -1;
  }

 private:
  int number_ = -1;
  struct stat file_{};
};

class LockedFile : public TraceFile {
 public:
  // Under a temporary name, until Publish.
  explicit LockedFile(fs::path path) : path_(std::move(path)), draft_(path_.native() + ".XXXXXX") {
    const int number = mkostemp(draft_.data(), O_CLOEXEC);  // Readable by its owner only.
    if (number < 0) Fail(path_);
    descriptor_ = Descriptor(number);
    descriptor_.TryLock();
  }
  ~LockedFile() override { RemoveDraft(); }

  // Of several processes that race for the name, one gets it and the others find it locked.
  void Publish() {
    for (int tries = 1; link(draft_.c_str(), path_.c_str()) != 0; ++tries) {
      const bool has_no_links = errno != EEXIST;
      if (tries == 100) Fail(path_);  // Renaming does nothing if `.old` is a link to the same file.
      MoveEarlierFileAside();
      if (!has_no_links) continue;
      if (rename(draft_.c_str(), path_.c_str()) != 0) Fail(path_);
      break;
    }
    RemoveDraft();
  }

  void CloseInForkedChild() noexcept override { descriptor_.Close(); }

 private:
  void RemoveDraft() {
    if (!draft_.empty()) unlink(std::exchange(draft_, {}).c_str());
  }

  void MoveEarlierFileAside() const {
    const Descriptor earlier(open(path_.c_str(), O_WRONLY | kOpenFlags));
    if (earlier.number() >= 0) {
      if (!earlier.TryLock()) Fail(path_, EBUSY);
      if (!earlier.IsNamed(path_)) return;
    } else if (errno == ENOENT && !fs::is_symlink(path_)) {
      return;
    }
    if (rename(path_.c_str(), OldName(path_).c_str()) != 0) Fail(path_);
  }

  // Opens the file again if the program has closed it.
  int Number() {
    if (!descriptor_.IsOurs()) {
      Descriptor again(open(path_.c_str(), O_WRONLY | kOpenFlags));
      if (!os::IsSameFile(again.file(), descriptor_.file())) Fail(path_, EBADF);
      again.TryLock();
      descriptor_ = std::move(again);
    }
    return descriptor_.number();
  }

  void WriteAt(std::uint64_t offset, Bytes bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = pwrite(Number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (written < 0 && (errno == EINTR || errno == EBADF)) continue;
      if (written <= 0) Fail(path_);
      offset += static_cast<std::uint64_t>(written);
      bytes = bytes.subspan(static_cast<std::size_t>(written));
    }
  }

  void Truncate(std::uint64_t size) override {
    if (ftruncate(Number(), static_cast<off_t>(size)) != 0) Fail(path_);
  }

  fs::path path_;
  std::string draft_;
  Descriptor descriptor_;
};

class StreamFile : public Output {
 public:
  explicit StreamFile(fs::path path) : path_(std::move(path)) { Open(); }

  std::size_t Write(Bytes bytes) override {
    if (descriptor_.number() < 0 && !Open()) {
      poll(nullptr, 0, kPollMilliseconds);
      return 0;
    }
    pollfd room{descriptor_.number(), POLLOUT, 0};
    poll(&room, 1, kPollMilliseconds);
    if (!descriptor_.IsOurs()) Fail(path_, EBADF);
    const ssize_t written = write(descriptor_.number(), bytes.data(), bytes.size());
    if (written >= 0) return static_cast<std::size_t>(written);
    if (errno != EAGAIN && errno != EINTR) Fail(path_);
    return 0;
  }

  void CloseInForkedChild() noexcept override { descriptor_.Close(); }

 private:
  // False while a FIFO has no reader.
  bool Open() {
    const int number = open(path_.c_str(), O_WRONLY | O_APPEND | kOpenFlags);
    if (number < 0) {
      const int error = errno;
      if (error == ENXIO && fs::is_fifo(path_)) return false;
      Fail(path_, error);
    }
    descriptor_ = Descriptor(number);
    if (!S_ISCHR(descriptor_.file().st_mode) && !descriptor_.TryLock()) Fail(path_, EBUSY);
    return true;
  }

  fs::path path_;
  Descriptor descriptor_;
};

}  // namespace

bool IsStream(const fs::path& path) {
  // These names stand for a descriptor, which may well lead to a regular file.
  const fs::path folder = path.lexically_normal().parent_path();
  if (folder == "/dev/fd" || folder == "/proc/self/fd") return true;
  std::error_code ignored;
  if (folder == "/dev" && fs::is_symlink(path, ignored)) return true;
  const fs::file_status status = fs::status(path, ignored);
  return fs::exists(status) && !fs::is_regular_file(status);
}

std::unique_ptr<Output> OpenStream(const fs::path& path) { return std::make_unique<StreamFile>(path); }

std::unique_ptr<Output> CreateTraceFile(const fs::path& path, Bytes preamble) {
  const os::BlockedSignals blocked;
  auto file = std::make_unique<LockedFile>(path);
  file->Write(preamble);
  file->Publish();
  return file;
}

}  // namespace gcevents::eventpipe
