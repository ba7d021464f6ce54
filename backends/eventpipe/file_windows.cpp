#include <windows.h>
// The other headers of Windows need that one first.
#include <sddl.h>

#include "backends/eventpipe/output.h"

namespace gcevents::eventpipe {
namespace {

namespace fs = std::filesystem;

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

[[noreturn]] void Fail(const fs::path& path) {
  const DWORD error = GetLastError();
  if (error == ERROR_SHARING_VIOLATION || error == ERROR_PIPE_BUSY || error == ERROR_FILE_EXISTS) {
    ThrowCannotWrite(std::make_error_code(std::errc::device_or_resource_busy), path);
  }
  ThrowCannotWrite({static_cast<int>(error), std::system_category()}, path);
}

// Others may read the file while it is open, but not write or rename it.
Handle Open(const fs::path& path, DWORD disposition) {
  SECURITY_ATTRIBUTES owner_only{sizeof owner_only, nullptr, FALSE};
  if (ConvertStringSecurityDescriptorToSecurityDescriptorW(L"D:P(A;;FA;;;OW)", SDDL_REVISION_1,
                                                           &owner_only.lpSecurityDescriptor, nullptr) == 0) {
    Fail(path);
  }
  const std::unique_ptr<void, decltype(&LocalFree)> descriptor(owner_only.lpSecurityDescriptor, LocalFree);
  HANDLE handle = CreateFileW(path.c_str(), GENERIC_WRITE, FILE_SHARE_READ, &owner_only, disposition,
                              FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle == INVALID_HANDLE_VALUE) Fail(path);
  return {handle, CloseHandle};
}

std::size_t WriteAll(const Handle& handle, const fs::path& path, Bytes bytes) {
  DWORD written = 0;
  if (WriteFile(handle.get(), bytes.data(), static_cast<DWORD>(bytes.size()), &written, nullptr) == 0)
    Fail(path);
  return written;
}

class LockedFile : public TraceFile {
 public:
  explicit LockedFile(fs::path path) : path_(std::move(path)), handle_(Open(path_, CREATE_NEW)) {}

 private:
  void Seek(std::uint64_t offset) {
    LARGE_INTEGER position;
    position.QuadPart = static_cast<LONGLONG>(offset);
    if (SetFilePointerEx(handle_.get(), position, nullptr, FILE_BEGIN) == 0) Fail(path_);
  }

  void WriteAt(std::uint64_t offset, Bytes bytes) override {
    Seek(offset);
    WriteAll(handle_, path_, bytes);
  }

  void Truncate(std::uint64_t size) override {
    Seek(size);
    if (SetEndOfFile(handle_.get()) == 0) Fail(path_);
  }

  fs::path path_;
  Handle handle_;
};

class StreamFile : public Output {
 public:
  explicit StreamFile(fs::path path) : path_(std::move(path)), handle_(Open(path_, OPEN_EXISTING)) {}
  std::size_t Write(Bytes bytes) override { return WriteAll(handle_, path_, bytes); }

 private:
  fs::path path_;
  Handle handle_;
};

}  // namespace

bool IsStream(const fs::path& path) { return path.native().starts_with(LR"(\\.\)"); }

std::unique_ptr<Output> OpenStream(const fs::path& path) { return std::make_unique<StreamFile>(path); }

std::unique_ptr<Output> CreateTraceFile(const fs::path& path, Bytes preamble) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    ThrowCannotWrite(std::make_error_code(std::errc::is_a_directory), path);
  if (MoveFileExW(path.c_str(), OldName(path).c_str(), MOVEFILE_REPLACE_EXISTING) == 0 &&
      GetLastError() != ERROR_FILE_NOT_FOUND) {
    Fail(path);
  }
  auto file = std::make_unique<LockedFile>(path);
  file->Write(preamble);
  return file;
}

}  // namespace gcevents::eventpipe
