// What all commands that read a trace share: the arguments that name it, progress, notes and exit status.
#pragma once

#include <chrono>
#include <optional>

#include "tools/analysis/output.h"
#include "tools/analysis/view.h"
#include "tools/command.h"
#include "tools/trace/reader.h"

namespace gcevents::tools {

class TraceInput {
 public:
  TraceInput();

  // TRACE and --manifest.
  void Declare(Arguments& arguments);
  const std::string& path() const { return path_; }

  // Throws InputError if the file does not start as a trace.
  trace::Reader& Open();
  // Standard output, kept apart from the progress line.
  analysis::Output& out() { return out_; }

  // Shows `view` the whole trace and returns its notes.
  std::vector<std::string> Read(analysis::View& view);
  // Prints those notes and the reader's. Then throws InputError if the trace is damaged.
  void Conclude(std::vector<std::string> notes);

 private:
  using Clock = std::chrono::steady_clock;

  void OnRead(std::uint64_t bytes);
  void EraseProgress();
  std::string Name() const { return path_ == "-" ? "standard input" : path_; }

  std::string path_;
  std::vector<std::string> manifests_;
  std::optional<trace::Reader> reader_;
  analysis::Output out_;
  std::optional<std::uint64_t> file_size_;  // A pipe has none.
  Clock::time_point next_progress_ = Clock::time_point::max();
  bool shows_progress_ = false;
  bool is_piped_ = false;  // Standard output.
};

// Throws std::system_error if it cannot.
void Write(std::FILE* file, std::string_view text);

}  // namespace gcevents::tools
