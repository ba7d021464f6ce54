#include "tests/roundtrip/babeltrace.h"

#include <stdexcept>

#include "tests/support/files.h"

namespace gcevents::roundtrip {
namespace {

class LineParser {
 public:
  explicit LineParser(std::string_view line) : line_(line), rest_(line) {}

  // "[time] (+delta) host name: { context }, { fields }"
  CtfEvent Event() {
    const std::string head = Until("{");
    const std::size_t end = head.rfind(": ");
    const std::size_t start = head.rfind(' ', end) + 1;
    CtfEvent event{head.substr(start, end - start), {}};
    do {
      event.fields = Value().parts;
    } while (Take(","));
    return event;
  }

 private:
  CtfValue Value() {
    CtfValue value;
    if (Take("\"")) {
      value.text = RestOfString();
    } else if (Take("{")) {
      value.parts = Parts("}");
    } else if (Take("[")) {
      value.parts = Parts("]");
    } else if (Take("(")) {  // ( "A", "B" : container = 3 ), or ( <unknown> : container = 9 )
      while (Take("\"")) {
        value.labels.push_back(RestOfString());
        Take(",");
      }
      Until("=");
      Expect("=");
      value.text = Value().text;
      Expect(")");
    } else {
      value.text = Until(", ");
    }
    return value;
  }

  std::vector<CtfValue> Parts(std::string_view close) {
    std::vector<CtfValue> parts;
    while (!Take(close)) {
      std::string name = Until(" ");
      Expect("=");
      parts.push_back(Value());
      parts.back().name = std::move(name);
      Take(",");
    }
    return parts;
  }

  // The only control character to expect is the newline between the strings of an array.
  std::string RestOfString() {
    std::string text = Until("\"\\");
    while (rest_[0] == '\\') {
      text += rest_.at(1) == 'n' ? '\n' : rest_[1];
      rest_.remove_prefix(2);
      text += Until("\"\\");
    }
    rest_.remove_prefix(1);
    return text;
  }

  bool Take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Fail();
  }

  std::string Until(std::string_view any_of) {
    const std::size_t end = rest_.find_first_of(any_of);
    if (end == std::string_view::npos) Fail();
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return text;
  }

  [[noreturn]] void Fail() const {
    throw std::runtime_error("unexpected from babeltrace2: " + std::string(line_));
  }

  std::string_view line_;
  std::string_view rest_;
};

}  // namespace

std::vector<CtfEvent> ParseBabeltrace(const std::string& text) {
  std::vector<CtfEvent> events;
  for (const std::string& line : test::Lines(text)) events.push_back(LineParser(line).Event());
  return events;
}

}  // namespace gcevents::roundtrip
