// Reads a nettrace file of version 4 to 6, from a file or a pipe, in time order and in bounded memory.
//
//   trace::Reader reader(path, trace::Catalog(manifest));
//   while (const trace::Event* event = reader.Next()) {
//     Walk(event->type->info.fields, event->payload, visitor, reader.header().pointer_size);
//   }
//   if (reader.damage()) ...
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <unordered_map>
#include <utility>

#include "tools/trace/blocks.h"
#include "tools/trace/catalog.h"
#include "tools/trace/event.h"
#include "tools/trace/time_order.h"
#include "tools/trace/type_table.h"

namespace gcevents::trace {

struct Header {
  int format_version = 0;
  SystemTime start_utc{};
  std::uint64_t start_ns = 0;  // The same moment on the trace's clock.
  std::size_t pointer_size = 0;
  std::uint64_t process = 0;  // 0 if a trace of version 6 names none.
};

class Reader {
 public:
  // "-" is standard input. Throws Damage if the input does not start as a trace does. Here and in Next,
  // a failure to read is a std::system_error.
  Reader(const std::filesystem::path& path, Catalog catalog);
  Reader(File file, Catalog catalog);

  const Header& header() const { return header_; }
  const Catalog& catalog() const { return types_.catalog(); }

  // Valid until the next call. Null at the end, which damage brings forward.
  const Event* Next() {
    if (ready_.empty() && !Refill()) return nullptr;
    const Event* event = &ready_.front();
    ready_ = ready_.subspan(1);
    return event;
  }

  // The same for as many events as are at hand, and so a little faster. Empty at the end.
  std::span<const Event> NextEvents() {
    if (ready_.empty()) Refill();
    return std::exchange(ready_, {});
  }

  // Called with the number of bytes read so far, before each wait for more.
  void OnRead(std::function<void(std::uint64_t)> callback) { on_read_ = std::move(callback); }

  // The rest is final once Next has returned null.
  const std::optional<Damage>& damage() const { return damage_; }
  std::uint64_t events_lost() const { return std::max(gaps_, lost_by_writer_); }
  // Our writer opened the trace and never closed it.
  bool ended_early() const { return has_start_ && !has_end_; }
  // Those with at least one event.
  std::vector<const EventType*> Types() const;
  // What a person should know of the trace, other than damage: one sentence each.
  std::vector<std::string> Notes() const;

 private:
  struct Thread {
    std::uint64_t id = 0;
    std::uint64_t process = 0;
    std::uint32_t sequence = 0;  // Of its last event.
  };

  bool Refill();
  void ReadBlock();
  void ReadHeader(Cursor in);
  template <bool kIsV6>
  void ReadEvents(const Block& block, Batch& batch);
  void ReadSpecialEvent(const TypeTable::Entry& type, Batch& batch);
  void ReadMetadata(Cursor in);
  void ReadSequencePoint(Cursor in);
  void ReadThreads(Cursor in);
  void ReadRemovedThreads(Cursor in);
  void ReadLabelLists(Cursor in);
  void CheckSequence(std::uint64_t thread, std::uint64_t sequence);
  std::uint64_t ToNanoseconds(std::uint64_t ticks) const;

  BlockStream blocks_;
  TypeTable types_;
  TimeOrder order_;
  Header header_;
  std::uint64_t ticks_per_second_ = 0;
  std::span<const Event> ready_;
  std::function<void(std::uint64_t)> on_read_;
  std::unordered_map<std::uint64_t, Thread> threads_;    // By id, or from version 6 on by index.
  std::unordered_map<std::uint64_t, Overrides> labels_;  // Only the lists that override something.
  std::optional<Damage> damage_;
  std::uint64_t gaps_ = 0;
  std::uint64_t lost_by_writer_ = 0;
  bool has_start_ = false;
  bool has_end_ = false;
  bool is_done_ = false;
};

}  // namespace gcevents::trace
