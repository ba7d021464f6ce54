// Splits a nettrace stream into its blocks. It never seeks, so a pipe serves as well as a file.
#pragma once

#include <gcevents/schema.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "tools/trace/cursor.h"

namespace gcevents::trace {

inline constexpr std::size_t kMaxBlockBytes = std::size_t{64} << 20;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// `mode` is "r" or "w", and "-" is standard input or output. Throws std::system_error.
File OpenFile(const std::filesystem::path& path, const char* mode);

// As version 6 numbers them.
enum class BlockKind : std::uint8_t {
  kEnd,
  kTrace,
  kEvents,
  kMetadata,
  kSequencePoint,
  kStacks,
  kThreads,
  kRemoveThreads,
  kLabelLists,
  kUnknown,
};

struct Block {
  BlockKind kind;
  Cursor content;
  std::optional<Damage> damage{};  // Its end is missing or wrong. `content` is what there is.
  bool is_cut_short = false;
};

// Throws Damage, and std::system_error if the file cannot be read.
class BlockStream {
 public:
  explicit BlockStream(File file);

  // 4, which includes 5, or 6.
  int version() const { return version_; }
  std::uint64_t offset() const { return offset_; }

  // The block's content is in `buffer`, which only grows.
  Block Next(std::vector<std::byte>& buffer);

 private:
  Block NextObject(std::vector<std::byte>& buffer);
  Block Content(BlockKind kind, std::size_t size, std::vector<std::byte>& buffer);
  std::size_t ReadSome(void* to, std::size_t size);
  std::string ReadText(std::size_t size);
  template <class T>
  T Read();
  void Expect(std::uint8_t tag);
  Damage CutShort() const;

  File file_;
  std::uint64_t offset_ = 0;
  int version_ = 0;
};

}  // namespace gcevents::trace
