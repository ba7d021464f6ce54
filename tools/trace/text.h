// Text from a trace. What comes back is valid UTF-8: anything ill-formed becomes U+FFFD.
#pragma once

#include <gcevents/schema.h>

#include <string>
#include <string_view>

namespace gcevents::trace {

inline std::string_view AsChars(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string FromUtf8(Bytes text);
std::string FromUtf16(Bytes text);

// The value of a text field, as Walk gives it.
inline std::string TextOf(const Field& field, Bytes value) {
  return IsUtf16(field.type) ? FromUtf16(value) : FromUtf8(value);
}

// Escapes quotes, backslashes and control characters as JSON does, which also keeps a trace from
// sending commands to a terminal.
void AppendEscaped(std::string& out, std::string_view utf8);
std::string Escaped(std::string_view utf8);

// "1 event was", "2 events were".
std::string SoManyWere(std::uint64_t count, std::string_view noun);

}  // namespace gcevents::trace
