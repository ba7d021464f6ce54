#include "tools/trace/reader.h"

#include <fmt/core.h>

#include <charconv>

#include "tools/trace/text.h"

namespace gcevents::trace {
namespace {

constexpr std::uint64_t kNanosecondsPerSecond = 1'000'000'000;

// What starts a block of events, or before version 6 of metadata.
struct RowsHeader {
  explicit RowsHeader(Cursor& in) {
    Cursor header = in.TakeRecord(in.Read<std::uint16_t>() - std::uint64_t{2});
    is_compressed = (header.Read<std::uint16_t>() & 1) != 0;
    oldest = header.Read<std::uint64_t>();
    newest = header.Read<std::uint64_t>();
  }

  // Some writers leave the bounds at 0.
  bool Admits(std::uint64_t ticks) const { return (ticks >= oldest && ticks <= newest) || newest == 0; }

  bool is_compressed;
  std::uint64_t oldest;
  std::uint64_t newest;
};

// One event's header and payload. A compressed header holds only what differs from the row before.
template <bool kIsV6>
struct Row {
  [[gnu::always_inline]] void Read(Cursor& in, bool is_compressed) {
    is_compressed ? ReadCompressed(in) : ReadPlain(in);
  }

  [[gnu::always_inline]] void ReadCompressed(Cursor& in) {
    const auto flags = in.Read<std::uint8_t>();
    if (flags & 1) metadata_id = in.VarUInt();
    if (flags & 2) {
      sequence += static_cast<std::uint32_t>(in.VarUInt());
      capture_thread = in.VarUInt();
      in.VarUInt();  // The processor.
    }
    ++sequence;
    if (flags & 4) thread = in.VarUInt();
    if (flags & 8) in.VarUInt();  // The stack.
    ticks += in.VarUInt();
    if (kIsV6 && (flags & 16)) labels = in.VarUInt();
    if (!kIsV6 && (flags & 16)) in.Take(sizeof(Guid));  // Activity ids.
    if (!kIsV6 && (flags & 32)) in.Take(sizeof(Guid));
    is_sorted = (flags & 64) != 0;
    payload = in.Take(flags & 128 ? in.VarUInt() : payload.size());
  }

  // Writers and the format disagree on what the top bit of the id means here, so it promises nothing.
  [[gnu::always_inline]] void ReadPlain(Cursor& in) {
    Cursor row = in.TakeRecord(in.Read<std::uint32_t>());
    metadata_id = row.Read<std::uint32_t>() & 0x7FFF'FFFF;
    sequence = row.Read<std::uint32_t>();
    thread = row.Read<std::uint64_t>();
    capture_thread = row.Read<std::uint64_t>();
    row.Take(8);  // The processor and the stack.
    ticks = row.Read<std::uint64_t>();
    if (kIsV6) labels = row.Read<std::uint32_t>();
    if (!kIsV6) row.Take(2 * sizeof(Guid));
    payload = row.Take(row.Read<std::uint32_t>());
    // They also disagree on whether the size includes the padding.
    const std::size_t padding = kIsV6 ? 0 : (0 - in.offset()) % 4;
    const std::string_view next = AsChars(in.rest()).substr(0, padding);
    if (next.size() == padding && next.find_first_not_of('\0') == next.npos) in.Take(padding);
  }

  std::uint64_t metadata_id = 0;
  std::uint32_t sequence = 0;
  std::uint64_t capture_thread = 0;
  std::uint64_t thread = 0;
  std::uint64_t ticks = 0;
  std::uint64_t labels = 0;
  bool is_sorted = false;
  Bytes payload;
};

// How many events are missing between two of a thread's sequence numbers, which wrap. A step back is a
// new thread with an old id.
std::uint32_t Gap(std::uint32_t seen, std::uint32_t expected) {
  return expected - seen <= INT32_MAX ? expected - seen : 0;
}

}  // namespace

Reader::Reader(const std::filesystem::path& path, Catalog catalog)
    : Reader(OpenFile(path, "r"), std::move(catalog)) {}

Reader::Reader(File file, Catalog catalog) : blocks_(std::move(file)), types_(std::move(catalog)) {
  const std::uint64_t start = blocks_.offset();
  const Block block = blocks_.Next(order_.Spare().block);
  if (block.damage) throw Damage(*block.damage);
  if (block.kind != BlockKind::kTrace) throw Damage(start, "its first block does not describe a trace");
  ReadHeader(block.content);
}

void Reader::ReadHeader(Cursor in) {
  const std::uint64_t start = in.offset();
  header_.format_version = blocks_.version();
  header_.start_utc = in.Read<SystemTime>();
  const auto start_ticks = in.Read<std::uint64_t>();
  ticks_per_second_ = in.Read<std::uint64_t>();
  header_.pointer_size = in.Read<std::uint32_t>();
  if (ticks_per_second_ == 0) throw Damage(start, "its clock has no frequency");
  if (header_.pointer_size != 4 && header_.pointer_size != 8) {
    throw Damage(start, fmt::format("it claims pointers of {} bytes", header_.pointer_size));
  }
  header_.start_ns = ToNanoseconds(start_ticks);
  if (blocks_.version() < 6) {
    header_.process = in.Read<std::uint32_t>();
    return;
  }
  for (auto left = in.Read<std::uint32_t>(); left > 0; --left) {
    const std::string_view key = AsChars(in.CountedUtf8());
    const std::string_view value = AsChars(in.CountedUtf8());
    if (key == "ProcessId") std::from_chars(value.data(), value.data() + value.size(), header_.process);
  }
}

std::uint64_t Reader::ToNanoseconds(std::uint64_t ticks) const {
  if (ticks_per_second_ == kNanosecondsPerSecond) return ticks;
  return static_cast<std::uint64_t>(__uint128_t{ticks} * kNanosecondsPerSecond / ticks_per_second_);
}

bool Reader::Refill() {
  while ((ready_ = order_.Take()).empty()) {
    if (is_done_) return false;
    if (on_read_) on_read_(blocks_.offset());
    try {
      ReadBlock();
    } catch (const Damage& damage) {
      damage_ = damage;
      is_done_ = true;
    }
    order_.Add();
    if (is_done_) order_.PromiseAll();
  }
  return true;
}

void Reader::ReadBlock() {
  Batch& batch = order_.Spare();
  const Block block = blocks_.Next(batch.block);
  if (block.kind == BlockKind::kEvents) {
    return blocks_.version() < 6 ? ReadEvents<false>(block, batch) : ReadEvents<true>(block, batch);
  }
  if (block.damage) throw Damage(*block.damage);
  switch (block.kind) {
    case BlockKind::kEnd:
      is_done_ = true;
      return;
    case BlockKind::kMetadata:
      return ReadMetadata(block.content);
    case BlockKind::kSequencePoint:
      return ReadSequencePoint(block.content);
    case BlockKind::kThreads:
      return ReadThreads(block.content);
    case BlockKind::kRemoveThreads:
      return ReadRemovedThreads(block.content);
    case BlockKind::kLabelLists:
      return ReadLabelLists(block.content);
    default:  // Stacks, and kinds from a later minor version.
      return;
  }
}

template <bool kIsV6>
void Reader::ReadEvents(const Block& block, Batch& batch) {
  // Damage often shows only some rows after it starts. Then the first row whose time is outside the
  // block's bounds is the better guess, and what followed it is taken back.
  struct Suspect {
    std::uint64_t offset;
    std::size_t event_count;
    std::uint64_t gaps;
  };
  std::optional<Suspect> suspect;
  std::optional<Damage> damage = block.damage;
  std::uint64_t row_offset = block.content.offset();
  std::uint64_t promised = 0;
  try {
    Cursor in = block.content;
    const RowsHeader header(in);
    Row<kIsV6> row;
    Thread* capturer = nullptr;
    std::uint64_t capturer_key = 0;
    while (!in.empty()) {
      row_offset = in.offset();
      row.Read(in, header.is_compressed);
      if (!header.Admits(row.ticks) && !suspect) suspect = {row_offset, batch.events.size(), gaps_};
      TypeTable::Entry* type = types_.Find(row.metadata_id);
      if (type == nullptr) throw Damage(row_offset, "an event is of a type that the trace has not defined");

      if (capturer == nullptr || capturer_key != row.capture_thread) {
        capturer_key = row.capture_thread;
        capturer = &threads_[capturer_key];
      }
      gaps_ += Gap(capturer->sequence, row.sequence - 1);
      capturer->sequence = row.sequence;

      Thread thread{row.thread, header_.process};
      if constexpr (kIsV6) {
        thread = row.thread == capturer_key ? *capturer : threads_[row.thread];
        if (const auto found = labels_.find(row.labels); found != labels_.end()) {
          type = types_.Variant(*type, found->second);
        }
      }
      const std::uint64_t timestamp_ns = ToNanoseconds(row.ticks);
      if (row.is_sorted) promised = timestamp_ns;
      batch.events.push_back({type, timestamp_ns, thread.id, thread.process, row.payload});
      ++type->count;
      if (type->role != TypeTable::Role::kPlain) ReadSpecialEvent(*type, batch);
    }
  } catch (const Damage& found) {
    // In a block that is cut short, a row that runs past the end is no news.
    if (!block.is_cut_short) damage = Damage(row_offset, found.what());
  }
  order_.Promise(promised);
  if (!damage) return;
  if (!suspect) throw Damage(*damage);
  for (; batch.events.size() > suspect->event_count; batch.events.pop_back()) {
    --types_[batch.events.back().type->index].count;
  }
  gaps_ = suspect->gaps;
  throw Damage(suspect->offset, "an event's time is outside its block's");
}

void Reader::ReadSpecialEvent(const TypeTable::Entry& type, Batch& batch) {
  Bytes& payload = batch.events.back().payload;
  if (type.role == TypeTable::Role::kTranscoded) {
    payload = batch.transcoded.emplace_back(Transcode(type.metadata->fields, payload));
    return;
  }
  Cursor fields(payload);
  batch.events.pop_back();
  --types_[type.index].count;
  if (type.role == TypeTable::Role::kTraceStart) {
    has_start_ = true;
    return;
  }
  fields.Read<std::uint64_t>();  // EventsWritten
  lost_by_writer_ = fields.Read<std::uint64_t>();
  has_end_ = true;
}

void Reader::ReadMetadata(Cursor in) {
  if (blocks_.version() >= 6) {
    in.Take(in.Read<std::uint16_t>());
    while (!in.empty()) {
      Cursor record = in.TakeRecord(in.Read<std::uint16_t>());
      const std::uint64_t id = record.VarUInt();
      types_.Define(id, record, true);
    }
    return;
  }
  const Cursor block = in;
  const RowsHeader header(in);
  for (Row<false> row; !in.empty();) {
    row.Read(in, header.is_compressed);
    Cursor record(row.payload,
                  block.offset() + static_cast<std::size_t>(row.payload.data() - block.rest().data()));
    const auto id = record.Read<std::uint32_t>();
    types_.Define(id, record, false);
  }
}

void Reader::ReadSequencePoint(Cursor in) {
  constexpr std::uint32_t kForgetThreads = 1;
  constexpr std::uint32_t kForgetMetadata = 2;

  const bool is_v6 = blocks_.version() >= 6;
  in.Read<std::uint64_t>();  // Its time.
  const std::uint32_t flags = is_v6 ? in.Read<std::uint32_t>() : 0;
  for (auto left = in.Read<std::uint32_t>(); left > 0; --left) {
    const std::uint64_t thread = is_v6 ? in.VarUInt() : in.Read<std::uint64_t>();
    CheckSequence(thread, is_v6 ? in.VarUInt() : in.Read<std::uint32_t>());
  }
  order_.PromiseAll();
  labels_.clear();
  if (flags & kForgetThreads) threads_.clear();
  if (flags & kForgetMetadata) types_.ForgetIds();
}

// The thread has tried to write at least `sequence` events.
void Reader::CheckSequence(std::uint64_t thread, std::uint64_t sequence) {
  std::uint32_t& seen = threads_[thread].sequence;
  const std::uint32_t gap = Gap(seen, static_cast<std::uint32_t>(sequence));
  gaps_ += gap;
  seen += gap;
}

void Reader::ReadThreads(Cursor in) {
  enum : std::uint8_t { kName = 1, kProcessId, kThreadId, kPair };

  while (!in.empty()) {
    Cursor row = in.TakeRecord(in.Read<std::uint16_t>());
    Thread& thread = threads_[row.VarUInt()];
    thread.process = header_.process;
    while (!row.empty()) {
      const auto kind = row.Read<std::uint8_t>();
      if (kind < kName || kind > kPair) break;  // Of a later minor version, and of unknown size.
      if (kind == kProcessId) thread.process = row.VarUInt();
      if (kind == kThreadId) thread.id = row.VarUInt();
      if (kind == kName || kind == kPair) row.CountedUtf8();
      if (kind == kPair) row.CountedUtf8();
    }
  }
}

void Reader::ReadRemovedThreads(Cursor in) {
  while (!in.empty()) {
    const std::uint64_t thread = in.VarUInt();
    CheckSequence(thread, in.VarUInt());
    threads_.erase(thread);
  }
}

void Reader::ReadLabelLists(Cursor in) {
  enum : std::uint8_t {
    kActivityId = 1,
    kRelatedActivityId,
    kTraceId,
    kSpanId,
    kTextPair,
    kNumberPair,
    kOpcode,
    kKeywords,
    kLevel,
    kVersion,
    kIsLast = 0x80,
  };

  std::uint64_t index = in.Read<std::uint32_t>();
  for (auto left = in.Read<std::uint32_t>(); left > 0; --left, ++index) {
    Overrides overrides;
    for (std::uint8_t tag = 0; (tag & kIsLast) == 0;) {
      tag = in.Read<std::uint8_t>();
      const int kind = tag & ~kIsLast;
      if (kind < kActivityId || kind > kVersion) throw Damage(in.offset() - 1, "a label is of no known kind");
      if (kind <= kSpanId) in.Take(kind == kSpanId ? 8 : 16);
      if (kind == kTextPair || kind == kNumberPair) in.CountedUtf8();
      if (kind == kTextPair) in.CountedUtf8();
      if (kind == kNumberPair) in.VarUInt();
      if (kind == kOpcode) overrides.opcode = in.Read<std::uint8_t>();
      if (kind == kKeywords) overrides.keywords = in.Read<std::uint64_t>();
      if (kind == kLevel) overrides.level = in.Read<std::uint8_t>();
      if (kind == kVersion) overrides.version = in.Read<std::uint8_t>();
    }
    labels_.erase(index);
    if (overrides != Overrides{}) labels_[index] = overrides;
  }
}

std::vector<const EventType*> Reader::Types() const {
  std::vector<const EventType*> types;
  for (const EventType& type : types_.entries()) {
    if (type.count > 0) types.push_back(&type);
  }
  return types;
}

std::vector<std::string> Reader::Notes() const {
  std::vector<std::string> notes;
  std::map<std::string, std::uint64_t> unknown;   // By provider.
  std::map<std::string, const EventType*> newer;  // By symbol, as a trace may define one type twice.
  for (const EventType* type : Types()) {
    if (type->origin == EventType::Origin::kUnknown) unknown[type->provider] += type->count;
    if (type->origin == EventType::Origin::kOlderVersion) newer[type->info.symbol] = type;
  }
  notes.reserve(newer.size());
  for (const auto& [symbol, type] : newer) {
    notes.push_back(
        fmt::format("{} is version {}, newer than the manifest's {}; it is decoded as far as it is known",
                    Escaped(symbol), type->info.version, type->older_version->symbol));
  }
  if (!unknown.empty()) {
    std::string counts;
    for (const auto& [provider, count] : unknown) {
      counts += fmt::format("{}{} of {}", counts.empty() ? "" : ", ", count, Escaped(provider));
    }
    notes.push_back(
        fmt::format("unknown events are counted but not decoded ({}); --manifest adds definitions", counts));
  }
  if (order_.late_count() > 0) {
    notes.push_back(SoManyWere(order_.late_count(), "event") +
                    " too late in the trace to be put in time order");
  }
  if (events_lost() > 0) {
    notes.push_back(SoManyWere(events_lost(), "event") + " lost while the trace was recorded");
  }
  if (ended_early() && !damage_) {
    notes.emplace_back(
        "the trace ended early: its program was killed or still runs, so the last events may be missing");
  }
  return notes;
}

}  // namespace gcevents::trace
