#include "tools/trace_input.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace gcevents::tools {
namespace {

// A quick read shows no progress at all.
constexpr std::chrono::milliseconds kProgressInterval(250);

}  // namespace

TraceInput::TraceInput()
    : out_([this](std::string_view text) {
        EraseProgress();
        // From here on a pager or a filter may write to the terminal too.
        if (is_piped_) next_progress_ = Clock::time_point::max();
        Write(stdout, text);
      }) {}

void TraceInput::Declare(Arguments& arguments) {
  arguments.Required("TRACE", path_, "A .nettrace file, or - for standard input");
  arguments.Option("--manifest", manifests_, "A manifest with more event definitions; may be repeated");
}

trace::Reader& TraceInput::Open() {
  trace::Catalog catalog(BuiltInManifest());
  for (const std::string& manifest : manifests_)
    catalog.Add(manifest::Parse(manifest::Source::Read(manifest)));
  try {
    reader_.emplace(path_, std::move(catalog));
  } catch (const trace::Damage& damage) {
    throw InputError(fmt::format("cannot read {}: {} (at byte {})", Name(), damage.what(), damage.offset));
  }

  struct stat status{};
  const int result = path_ == "-" ? fstat(STDIN_FILENO, &status) : stat(path_.c_str(), &status);
  if (result == 0 && S_ISREG(status.st_mode)) file_size_ = status.st_size;
  is_piped_ = fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
  if (isatty(STDERR_FILENO)) next_progress_ = Clock::now() + kProgressInterval;
  reader_->OnRead([this](std::uint64_t bytes) { OnRead(bytes); });
  return *reader_;
}

void TraceInput::OnRead(std::uint64_t bytes) {
  if (!file_size_) out_.Flush();  // The next block may be long in coming.
  if (Clock::now() < next_progress_) return;
  next_progress_ = Clock::now() + kProgressInterval;
  std::string line = fmt::format("\rreading: {} MB", bytes / 1'000'000);
  if (file_size_ >= bytes)
    line += fmt::format(" of {} ({}%)", *file_size_ / 1'000'000, 100 * bytes / *file_size_);
  std::fputs(line.c_str(), stderr);
  shows_progress_ = true;
}

void TraceInput::EraseProgress() {
  if (std::exchange(shows_progress_, false)) std::fputs("\r\033[K", stderr);
}

std::vector<std::string> TraceInput::Read(analysis::View& view) {
  std::vector<std::string> notes = analysis::ReadAll(*reader_, view);
  EraseProgress();
  return notes;
}

void TraceInput::Conclude(std::vector<std::string> notes) {
  EraseProgress();
  out_.Flush();
  analysis::Append(notes, reader_->Notes());
  for (const std::string& note : notes) fmt::print(stderr, "gcevents: note: {}\n", note);
  if (const auto& damage = reader_->damage()) {
    throw InputError(fmt::format("{} is damaged at byte {}: {}; every whole event before that was read",
                                 Name(), damage->offset, damage->what()));
  }
}

void Write(std::FILE* file, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0) return;
  throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

}  // namespace gcevents::tools
