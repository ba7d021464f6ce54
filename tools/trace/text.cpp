#include "tools/trace/text.h"

#include <fmt/core.h>
#include <gcevents/walk.h>
#include <utf8.h>

#include <iterator>

namespace gcevents::trace {

std::string FromUtf8(Bytes text) {
  // replace_invalid throws at a sequence that the end cuts short, so the text is given another end.
  std::string valid = utf8::replace_invalid(std::string(AsChars(text)) + ' ');
  if (valid.back() == ' ') valid.pop_back();
  return valid;
}

std::string FromUtf16(Bytes text) {
  const std::size_t size = text.size() / 2;
  const auto unit = [&](std::size_t i) {
    return static_cast<char32_t>(ReadUnsigned(text.subspan(2 * i, 2)));
  };
  std::string out;
  out.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    char32_t code = unit(i);
    if ((code & 0xFC00) == 0xD800 && i + 1 < size && (unit(i + 1) & 0xFC00) == 0xDC00) {
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(++i) & 0x3FF);
    } else if ((code & 0xF800) == 0xD800) {
      code = 0xFFFD;
    }
    utf8::unchecked::append(code, std::back_inserter(out));
  }
  return out;
}

void AppendEscaped(std::string& out, std::string_view utf8) {
  std::size_t copied = 0;
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    auto code = static_cast<unsigned char>(utf8[i]);
    const bool is_c1_control =
        code == 0xC2 && i + 1 < utf8.size() && static_cast<unsigned char>(utf8[i + 1]) < 0xA0;
    if (code >= 0x20 && code != 0x7F && code != '"' && code != '\\' && !is_c1_control) continue;
    out += utf8.substr(copied, i - copied);
    if (is_c1_control) code = static_cast<unsigned char>(utf8[++i]);
    copied = i + 1;
    if (code == '"' || code == '\\') {
      out += {'\\', utf8[i]};
    } else {
      out += code == '\n' ? "\\n" : fmt::format("\\u{:04x}", code);
    }
  }
  out += utf8.substr(copied);
}

std::string Escaped(std::string_view utf8) {
  std::string out;
  AppendEscaped(out, utf8);
  return out;
}

std::string SoManyWere(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? " was" : "s were");
}

}  // namespace gcevents::trace
