// A manifest's text, and messages that point into it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gcevents::manifest {

inline constexpr std::size_t kMaxManifestBytes = std::size_t{64} << 20;

struct Position {
  std::size_t line;    // From 1.
  std::size_t column;  // From 1, in characters.
};

struct Diagnostic {
  std::size_t offset;   // Into Source::text.
  std::string message;  // What is wrong and what to do.
  std::string rule;
};

class Source {
 public:
  // Takes a file's bytes, in any form of Unicode or as declared ISO-8859-1 or Windows-1252.
  Source(std::string name, std::string_view bytes);
  // "-" is standard input. Throws std::system_error if the file cannot be read.
  static Source Read(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  // UTF-8, with no byte order mark and with "\n" at the end of each line.
  const std::string& text() const { return text_; }
  // Why the bytes cannot be taken as text; usually empty.
  const std::vector<Diagnostic>& faults() const { return faults_; }

  Position PositionOf(std::size_t offset) const;
  // "file:line:column"
  std::string Where(std::size_t offset) const;
  // "file:line:column: error: message [rule]", then the source line and a caret. Ends in a newline.
  std::string Format(const Diagnostic& diagnostic, std::string_view severity = "error") const;

 private:
  std::string name_;
  std::string text_;
  std::vector<Diagnostic> faults_;
  std::vector<std::size_t> line_starts_;
  // How many characters come before each block of the text, so that a long line is not counted again
  // for every position in it.
  std::vector<std::size_t> characters_before_block_{0};
};

}  // namespace gcevents::manifest
