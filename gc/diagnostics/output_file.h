#pragma once

#include <gcevents/schema.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

namespace gcevents::gc {

// Keeps what is at `path`, if anything, as `path`.old.
inline void MoveAside(const std::filesystem::path& path) {
  if (!exists(symlink_status(path))) return;
  std::filesystem::rename(path, std::filesystem::path(path) += ".old");
}

// A new file, unbuffered. It never writes through a link. Failures throw std::system_error.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path) : path_(std::move(path)) {
    MoveAside(path_);
#if defined(_WIN32)
    file_.reset(_wfopen(path_.c_str(), L"wbN"));
#else
    file_.reset(std::fopen(path_.c_str(), "wbxe"));
#endif
    if (!file_) Fail();
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  }

  void Write(Bytes bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) Fail();
  }

 private:
  [[noreturn]] void Fail() const {
    const std::error_code error(errno, std::generic_category());
    throw std::system_error(error, "cannot write " + path_.filename().string());
  }

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace gcevents::gc
