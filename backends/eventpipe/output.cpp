#include "backends/eventpipe/output.h"

#include <system_error>

#include "backends/eventpipe/nettrace.h"

namespace gcevents::eventpipe {
namespace {

class SinkOutput : public Output {
 public:
  explicit SinkOutput(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {}
  std::size_t Write(Bytes bytes) override { return sink_->Write(bytes); }

 private:
  std::unique_ptr<Sink> sink_;
};

}  // namespace

std::unique_ptr<Output> WrapSink(std::unique_ptr<Sink> sink) {
  if (!sink) throw std::system_error(std::make_error_code(std::errc::invalid_argument), "the sink is null");
  return std::make_unique<SinkOutput>(std::move(sink));
}

// Readers stop at the first end tag. So the new objects and a new tag go behind the old tag, and then a
// write of one byte, which cannot be torn, makes them part of the trace.
std::size_t TraceFile::Write(Bytes objects) {
  try {
    WriteAt(end_tag_offset_ + 1, objects.subspan(1));
    WriteAt(end_tag_offset_ + objects.size(), kEndTag);
    WriteAt(end_tag_offset_, objects.first(1));
  } catch (const std::system_error&) {
    Truncate(end_tag_offset_ + 1);
    throw;
  }
  end_tag_offset_ += objects.size();
  return objects.size();
}

std::filesystem::path OldName(std::filesystem::path path) { return path += ".old"; }

std::string ToUtf8(const std::filesystem::path& path) {
#if defined(_WIN32)
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
#else
  return path.native();  // Whatever its bytes are.
#endif
}

void ThrowCannotWrite(std::error_code error, const std::filesystem::path& path) {
  throw std::system_error(error, "cannot write " + ToUtf8(path));
}

}  // namespace gcevents::eventpipe
