#include "generator/escape.h"

#include <fmt/core.h>
#include <utf8/unchecked.h>

#include <iterator>

namespace gcevents::model {
namespace {

// Controls, line separators, and the marks that reorder text on the screen.
bool IsInvisible(std::uint32_t point) {
  return point <= ' ' || (point >= 0x7F && point <= 0x9F) || (point >= 0x200E && point <= 0x200F) ||
         (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

// With single spaces between its words and none around them.
std::string OneLine(std::string_view text) {
  std::string line;
  for (auto next = text.begin(); next != text.end();) {
    const std::uint32_t point = utf8::unchecked::next(next);
    if (!IsInvisible(point)) {
      utf8::unchecked::append(point, std::back_inserter(line));
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

}  // namespace

std::string StringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '?') literal += '\\';  // Two question marks start a trigraph.
    if (c >= ' ' && c <= '~') {
      literal += c;
    } else {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

std::vector<std::string> CommentLines(std::string_view text) {
  constexpr std::size_t kWidth = 104;
  const std::string whole = OneLine(text);
  std::vector<std::string> lines;
  for (std::size_t start = 0; start < whole.size();) {
    std::size_t end = whole.size() - start <= kWidth ? whole.size() : whole.rfind(' ', start + kWidth);
    if (end == std::string::npos || end < start) end = std::min(whole.find(' ', start), whole.size());
    std::string& line = lines.emplace_back(whole, start, end - start);
    // A backslash at the end, or its trigraph, would pull the next line into the comment.
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += '.';
    start = end + 1;
  }
  return lines;
}

std::string MarkdownText(std::string_view text) {
  constexpr std::string_view kSpecial = "\\`*_[]<>|&#~!$";
  std::string escaped;
  for (const char c : OneLine(text)) {
    if (kSpecial.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace gcevents::model
