#include "generator/source.h"

#include <fmt/core.h>
#include <iconv.h>
#include <strings.h>
#include <utf8/core.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <system_error>

namespace gcevents::manifest {
namespace {

constexpr std::size_t kBlockBytes = 1024;

const char* EncodingOf(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 256);
  pugi::xml_document xml;
  switch (xml.load_buffer(head.data(), head.size(), pugi::parse_declaration).encoding) {
    case pugi::encoding_utf16_le:
      return "UTF-16LE";
    case pugi::encoding_utf16_be:
      return "UTF-16BE";
    case pugi::encoding_utf32_le:
      return "UTF-32LE";
    case pugi::encoding_utf32_be:
      return "UTF-32BE";
    case pugi::encoding_latin1:
      return "ISO-8859-1";
    default:
      // Editors keep the declaration when they save a file as UTF-8.
      const char* declared = xml.first_child().attribute("encoding").value();
      const bool is_ansi =
          strcasecmp(declared, "windows-1252") == 0 && !utf8::is_valid(bytes.begin(), bytes.end());
      return is_ansi ? "WINDOWS-1252" : "UTF-8";
  }
}

// pugixml converts too, but keeps the result to itself, and positions are offsets into that. Leaves
// in `bytes` what cannot be converted.
std::string ToUtf8(std::string_view& bytes, const char* encoding) {
  std::string text(bytes.size() * 3, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw std::system_error(errno, std::generic_category(), fmt::format("cannot convert from {}", encoding));
  }
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  bytes = {in, in_left};
  text.resize(text.size() - out_left);
  return text;
}

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }
std::size_t CountCharacters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, StartsCharacter));
}
bool IsControl(char byte) { return (byte & 0xE0) == 0 || byte == 0x7F; }

}  // namespace

Source::Source(std::string name, std::string_view bytes) : name_(std::move(name)), line_starts_{0} {
  if (bytes.size() > kMaxManifestBytes) {
    faults_.push_back({0,
                       fmt::format("the file is over {} MB; split it by provider", kMaxManifestBytes >> 20),
                       "file-too-large"});
    return;
  }
  const char* encoding = EncodingOf(bytes);
  std::string converted = ToUtf8(bytes, encoding);
  // iconv lets numbers past U+10FFFF through.
  const auto invalid = utf8::find_invalid(converted.begin(), converted.end());
  const bool is_whole = bytes.empty() && invalid == converted.end();
  converted.erase(invalid, converted.end());
  text_.reserve(converted.size());
  for (std::size_t i = converted.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < converted.size(); ++i) {
    const char byte = converted[i];
    if (byte == '\r' || byte == '\n') {
      if (byte == '\r' && converted[i + 1] == '\n') ++i;
      text_ += '\n';
      line_starts_.push_back(text_.size());
      continue;
    }
    if (IsControl(byte) && byte != '\t' && byte != 0x7F && faults_.empty()) {
      faults_.push_back({text_.size(),
                         fmt::format("XML does not allow the character U+{:04X}; remove it", +byte),
                         "malformed-xml"});
    }
    text_ += byte;
  }
  for (std::size_t start = 0; start < text_.size(); start += kBlockBytes) {
    characters_before_block_.push_back(characters_before_block_.back() +
                                       CountCharacters(std::string_view(text_).substr(start, kBlockBytes)));
  }
  if (!is_whole) {
    faults_.push_back({text_.size(), fmt::format("this is not valid {}; save the file as UTF-8", encoding),
                       "bad-encoding"});
  }
}

Source Source::Read(const std::filesystem::path& path) {
  const auto failure = [&] {
    return std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  };
  const bool is_stdin = path == "-";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> owned(
      is_stdin ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  std::FILE* file = is_stdin ? stdin : owned.get();
  if (file == nullptr) throw failure();
  std::string bytes;
  std::string block(std::size_t{64} << 10, '\0');
  while (bytes.size() <= kMaxManifestBytes && std::feof(file) == 0) {
    bytes.append(block, 0, std::fread(block.data(), 1, block.size(), file));
    if (std::ferror(file) != 0) throw failure();
  }
  return {is_stdin ? "<stdin>" : path.string(), bytes};
}

Position Source::PositionOf(std::size_t offset) const {
  offset = std::min(offset, text_.size());
  const auto next_line = std::ranges::upper_bound(line_starts_, offset);
  const auto characters_before = [&](std::size_t end) {
    const std::size_t block = end / kBlockBytes;
    return characters_before_block_[block] +
           CountCharacters(std::string_view(text_).substr(block * kBlockBytes, end % kBlockBytes));
  };
  return {static_cast<std::size_t>(next_line - line_starts_.begin()),
          characters_before(offset) - characters_before(next_line[-1]) + 1};
}

std::string Source::Where(std::size_t offset) const {
  const Position position = PositionOf(offset);
  return fmt::format("{}:{}:{}", name_, position.line, position.column);
}

std::string Source::Format(const Diagnostic& diagnostic, std::string_view severity) const {
  // Of a very long line, show the part around the fault.
  constexpr std::size_t kContext = 160;
  const std::size_t offset = std::min(diagnostic.offset, text_.size());
  std::size_t begin = offset;
  std::size_t end = offset;
  while (begin > 0 && text_[begin - 1] != '\n' &&
         (offset - begin < kContext || !StartsCharacter(text_[begin]))) {
    --begin;
  }
  while (end < text_.size() && text_[end] != '\n' &&
         (end - offset < kContext || !StartsCharacter(text_[end]))) {
    ++end;
  }
  std::string heading =
      fmt::format("{}: {}: {} [{}]", Where(offset), severity, diagnostic.message, diagnostic.rule);
  std::string line = text_.substr(begin, end - begin);
  // The manifest's text must not steer a terminal or pass for another diagnostic.
  std::ranges::replace_if(heading, IsControl, ' ');
  std::ranges::replace_if(line, IsControl, ' ');
  if (line.empty()) return heading + '\n';
  const auto indent = std::count_if(text_.data() + begin, text_.data() + offset, StartsCharacter);
  return fmt::format("{}\n  {}\n  {:{}}^\n", heading, line, "", indent);
}

}  // namespace gcevents::manifest
