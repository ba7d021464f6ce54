#include "tests/manifest_fuzz/exercise.h"

#include <utf8/core.h>

#include "generator/context.h"
#include "generator/diff.h"
#include "tests/support/files.h"

namespace gcevents::test {
namespace {

using manifest::Manifest;
using manifest::Source;

void Require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

void RequireText(std::string_view text) {
  Require(utf8::is_valid(text.begin(), text.end()), "messages are UTF-8");
  Require(text.find_first_of(std::string_view("\0\r\x1b", 3)) == std::string_view::npos,
          "messages hold no controls");
}

// Numbers at the limits, names that generated code uses, and text that must stay text.
constexpr std::string_view kAwkwardValues[] = {"",
                                               "0",
                                               "1",
                                               "255",
                                               "256",
                                               "65280",
                                               "65535",
                                               "0xffffffff",
                                               "0xffffffffffffffff",
                                               "-1",
                                               "true",
                                               "class",
                                               "std",
                                               "latest",
                                               "provider",
                                               "event",
                                               "size",
                                               "Text",
                                               "NULL",
                                               "_",
                                               "__",
                                               "_V1",
                                               "A_V1",
                                               "Fire",
                                               "a b",
                                               "é",
                                               "*/",
                                               "\\",
                                               "&quot;",
                                               "&#10;",
                                               "&#x202e;",
                                               "{{",
                                               "$(string.)",
                                               "win:Binary",
                                               "win:SID",
                                               "win:Boolean",
                                               "win:AnsiString",
                                               "win:Pointer",
                                               "win:SQM"};
constexpr std::string_view kAttributes[] = {"count",   "length",   "map",      "symbol",
                                            "version", "template", "keywords", "message"};

}  // namespace

bool ExerciseManifest(std::string_view bytes) {
  static const Manifest shipped =
      Parse(Source("shipped.man", ReadFile(SourceDir() / "tests/diff/shipped.man")));
  std::optional<Manifest> parsed;
  try {
    parsed = Parse(Source("fuzzed.man", bytes));
  } catch (const manifest::InvalidManifest& errors) {
    Require(std::string_view(errors.what()).starts_with("fuzzed.man:"), "a refusal says where");
    RequireText(errors.what());
    return false;
  }
  RequireText(model::TemplateContext(model::Build(*parsed, "fuzzed")));
  Require(Diff(*parsed, *parsed).empty(), "a manifest does not differ from itself");
  RequireText(FormatFindings(Diff(shipped, *parsed), shipped.source, parsed->source));
  RequireText(FormatFindings(Diff(*parsed, shipped), parsed->source, shipped.source));
  return true;
}

std::string MutateManifest(std::string text, std::mt19937& random) {
  struct Piece {
    std::size_t start = 0;
    std::size_t size = 0;
  };
  // A random stretch that follows `open` and runs up to `close`.
  const auto between = [&](std::string_view open, char close) -> Piece {
    const std::size_t at = text.find(open, random() % (text.size() + 1));
    const std::size_t end = at == std::string::npos ? at : text.find(close, at + open.size());
    return end == std::string::npos ? Piece{} : Piece{at + open.size(), end - at - open.size()};
  };
  const Piece value = between("=\"", '"');
  const Piece other = between("=\"", '"');
  const Piece line = between("\n", '\n');
  const std::string new_value(random() % 2 == 0 ? std::string_view(text).substr(other.start, other.size)
                                                : kAwkwardValues[random() % std::size(kAwkwardValues)]);
  const std::string moved = text.substr(line.start, line.size);
  switch (random() % 6) {
    case 0:
      return text.erase(line.start, line.size);
    case 1:
      return text.insert(between("\n", '\n').start, moved);
    case 2:
      return text.insert(
          value.start + value.size,
          std::string("\" ").append(kAttributes[random() % std::size(kAttributes)]) + "=\"" + new_value);
    case 3: {  // Everywhere, so that references still resolve.
      const std::string from = std::string(1, '"').append(text, value.start, value.size) + '"';
      for (auto at = text.find(from); at != std::string::npos;
           at = text.find(from, at + new_value.size() + 2)) {
        text.replace(at + 1, value.size, new_value);
      }
      return text;
    }
    default:
      return text.replace(value.start, value.size, new_value);
  }
}

}  // namespace gcevents::test
