// Parses what babeltrace2 prints.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcevents::roundtrip {

struct CtfValue {
  std::string name;                 // Of a struct's member.
  std::string text;                 // A string, unescaped; or a number as printed.
  std::vector<std::string> labels;  // An enum's.
  std::vector<CtfValue> parts;      // A struct's members, or an array's elements.
};

struct CtfEvent {
  std::string name;  // "provider:symbol"
  std::vector<CtfValue> fields;
};

// Takes the default text format, one event to a line. Throws on anything else.
std::vector<CtfEvent> ParseBabeltrace(const std::string& text);

}  // namespace gcevents::roundtrip
