#include "tools/trace/blocks.h"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace gcevents::trace {
namespace {

// Before version 6, each block is an object of .NET's FastSerialization, between these tags.
constexpr std::uint8_t kNullTag = 1;
constexpr std::uint8_t kBeginTag = 5;
constexpr std::uint8_t kEndTag = 6;
constexpr std::string_view kSerializer = "!FastSerialization.1";
constexpr std::size_t kTraceObjectBytes = 48;
constexpr std::size_t kMaxTypeName = 64;

BlockKind KindOf(std::string_view type) {
  if (type == "EventBlock") return BlockKind::kEvents;
  if (type == "MetadataBlock") return BlockKind::kMetadata;
  if (type == "StackBlock") return BlockKind::kStacks;
  if (type == "SPBlock") return BlockKind::kSequencePoint;
  return type == "Trace" ? BlockKind::kTrace : BlockKind::kUnknown;
}

}  // namespace

File OpenFile(const std::filesystem::path& path, const char* mode) {
  if (path == "-") return {*mode == 'r' ? stdin : stdout, [](std::FILE*) { return 0; }};
  File file(std::fopen(path.c_str(), mode), [](std::FILE* open) { return std::fclose(open); });
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open " + path.string());
  return file;
}

BlockStream::BlockStream(File file) : file_(std::move(file)) {
  std::string magic(8, '\0');
  if (ReadSome(magic.data(), magic.size()) == 0) throw Damage(0, "it is empty");
  if (magic != "Nettrace") throw Damage(0, "it is not a nettrace file");
  if (const auto size = Read<std::uint32_t>(); size != 0) {
    if (size != kSerializer.size() || ReadText(size) != kSerializer) throw Damage(8, "its header is unknown");
    version_ = 4;
    return;
  }
  const auto major = Read<std::uint32_t>();
  if (major != 6)
    throw Damage(12, fmt::format("it is nettrace version {}, and gcevents reads 4 to 6", major));
  Read<std::uint32_t>();  // Any minor version is compatible.
  version_ = 6;
}

Block BlockStream::Next(std::vector<std::byte>& buffer) {
  if (version_ < 6) return NextObject(buffer);
  const auto header = Read<std::uint32_t>();
  const auto kind = std::min(static_cast<BlockKind>(header >> 24), BlockKind::kUnknown);
  return Content(kind, header & 0xFF'FFFF, buffer);
}

Block BlockStream::NextObject(std::vector<std::byte>& buffer) {
  const std::uint64_t start = offset_;
  const auto tag = Read<std::uint8_t>();
  if (tag == kNullTag) return {BlockKind::kEnd, Cursor({}, offset_)};
  if (tag != kBeginTag) throw Damage(start, "no block starts here");

  Expect(kBeginTag);
  Expect(kNullTag);
  Read<std::uint32_t>();  // The version, which matters less than the oldest reader that it allows.
  const auto oldest_reader = Read<std::uint32_t>();
  const auto name_size = Read<std::uint32_t>();
  const BlockKind kind = name_size <= kMaxTypeName ? KindOf(ReadText(name_size)) : BlockKind::kUnknown;
  if (kind == BlockKind::kUnknown) throw Damage(start, "a block is of no known type");
  if (oldest_reader > (kind == BlockKind::kTrace ? 5 : 2)) {
    throw Damage(start, fmt::format("a block has the unknown version {}", oldest_reader));
  }
  Expect(kEndTag);

  std::size_t size = kTraceObjectBytes;
  if (kind != BlockKind::kTrace) {
    size = Read<std::uint32_t>();
    if (size > kMaxBlockBytes) {
      throw Damage(offset_ - 4,
                   fmt::format("a block claims {} bytes, and the limit is {}", size, kMaxBlockBytes));
    }
    ReadText((0 - offset_) % 4);  // Padding.
  }
  Block block = Content(kind, size, buffer);
  try {
    if (!block.damage) Expect(kEndTag);
  } catch (const Damage& damage) {
    block.damage = damage;
  }
  return block;
}

Block BlockStream::Content(BlockKind kind, std::size_t size, std::vector<std::byte>& buffer) {
  if (buffer.size() < size) buffer.resize(size);
  const std::uint64_t start = offset_;
  const std::size_t got = size == 0 ? 0 : ReadSome(buffer.data(), size);
  Block block{kind, Cursor(Bytes(buffer).first(got), start)};
  block.is_cut_short = got < size;
  if (block.is_cut_short) block.damage = CutShort();
  return block;
}

std::size_t BlockStream::ReadSome(void* to, std::size_t size) {
  const std::size_t got = std::fread(to, 1, size, file_.get());
  if (got < size && std::ferror(file_.get())) {
    throw std::system_error(errno, std::generic_category(), "cannot read the trace");
  }
  offset_ += got;
  return got;
}

std::string BlockStream::ReadText(std::size_t size) {
  std::string text(size, '\0');
  if (ReadSome(text.data(), size) < size) throw CutShort();
  return text;
}

template <class T>
T BlockStream::Read() {
  T value{};
  if (ReadSome(&value, sizeof value) < sizeof value) throw CutShort();
  return value;
}

void BlockStream::Expect(std::uint8_t tag) {
  if (Read<std::uint8_t>() != tag) throw Damage(offset_ - 1, "a block's frame is broken");
}

Damage BlockStream::CutShort() const { return {offset_, "it is truncated"}; }

}  // namespace gcevents::trace
