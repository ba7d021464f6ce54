#include "tests/analysis/trace_builder.h"

#include <algorithm>

#include "tests/support/files.h"

namespace gcevents::test {
namespace {

using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

enum BlockKind : uint8_t { kEnd, kTrace, kEvents, kMetadata, kSequencePoint, kStacks, kThreads };
constexpr const char* kBlockNames[] = {"", "Trace", "EventBlock", "MetadataBlock", "SPBlock", "StackBlock"};
constexpr uint8_t kStruct = 1;
constexpr uint8_t kArray = 19;
constexpr uint8_t kFixedArray = 22;

template <class Size>
std::string Sized(const std::string& content, std::size_t more = 0) {
  return Raw(static_cast<Size>(content.size() + more)) + content;
}

std::string Widened(const std::string& ascii) { return Utf16({ascii.begin(), ascii.end()}); }

std::pair<const manifest::Provider&, const manifest::Event&> Find(const std::string& symbol) {
  for (const manifest::Provider& provider : OurManifest().providers) {
    const auto found = std::ranges::find(provider.events, symbol, &manifest::Event::symbol);
    if (found != provider.events.end()) return {provider, *found};
  }
  throw std::invalid_argument("no event is named " + symbol);
}

}  // namespace

std::string VarUInt(uint64_t number) {
  const auto low = static_cast<uint8_t>(number & 0x7F);
  return number < 0x80 ? Raw(low) : Raw(static_cast<uint8_t>(low | 0x80)) + VarUInt(number >> 7);
}

std::string Utf16(const std::u16string& text) {
  return {reinterpret_cast<const char*>(text.c_str()), 2 * (text.size() + 1)};
}

std::string CountedUtf8(const std::string& text) { return VarUInt(text.size()) + text; }

const manifest::Manifest& OurManifest() {
  static const auto parsed = manifest::Parse(manifest::Source::Read(SourceDir() / "manifest/gc-events.man"));
  return parsed;
}

TraceBuilder::TraceBuilder(TraceSpec spec) : spec_(spec), bytes_("Nettrace") {
  const std::string clock =
      Raw(SystemTime{2026, 3, 3, 4, 5, 6, 7, 8}, kStartTicks, spec.ticks_per_second, spec.pointer_size);
  if (spec.version < 6) {
    bytes_ += Sized<uint32_t>("!FastSerialization.1");
    Block(kTrace, clock + Raw(kProcess, 2, 0));
  } else {
    bytes_ += Raw(0, spec.version, 0);
    Block(kTrace, clock + Raw(1) + CountedUtf8("ProcessId") + CountedUtf8(std::to_string(kProcess)));
  }
}

void TraceBuilder::Block(uint8_t kind, const std::string& content) {
  if (kind != kEvents) EndBlock();
  if (spec_.version >= 6) {
    bytes_ += Raw(static_cast<uint32_t>(content.size() | std::size_t{kind} << 24)) + content;
    return;
  }
  const int version = kind == kTrace ? 4 : 2;
  bytes_ += "\5\5\1" + Raw(version, version) + Sized<uint32_t>(kBlockNames[kind]) + '\6';
  if (kind != kTrace) {
    bytes_ += Raw(static_cast<uint32_t>(content.size()));
    bytes_.append((0 - bytes_.size()) % 4, '\0');
  }
  bytes_ += content + '\6';
}

std::string TraceBuilder::Type(const Described& field, bool is_tag) const {
  std::string type = spec_.version >= 6 ? Raw(field.code) : Raw(uint32_t{field.code});
  if (field.code == kStruct) return type + Fields(field.parts, is_tag);
  if (!field.parts.empty()) type += Type(field.parts[0], is_tag);
  return field.code == kFixedArray ? type + Raw(field.count) : type;
}

std::string TraceBuilder::Fields(const std::vector<Described>& fields, bool is_tag) const {
  const auto count = static_cast<uint16_t>(fields.size());
  std::string out = spec_.version >= 6 ? Raw(count) : Raw(uint32_t{count});
  for (const Described& field : fields) {
    if (spec_.version >= 6) {
      out += Sized<uint16_t>(CountedUtf8(field.name) + Type(field, is_tag));
    } else if (is_tag) {
      out += Sized<uint32_t>(Widened(field.name) + Type(field, is_tag), 4);
    } else {
      out += Type(field, is_tag) + Widened(field.name);
    }
  }
  return out;
}

uint32_t TraceBuilder::Define(const TypeSpec& type) {
  const uint32_t id = ++type_count_;
  if (spec_.version >= 6) {
    const std::string options =
        '\3' + Raw(type.keywords) + "\5" + CountedUtf8("A description") + "\10\4\11" + Raw(type.version);
    Block(kMetadata,
          Raw(uint16_t{0}) + Sized<uint16_t>(VarUInt(id) + CountedUtf8(type.provider) + VarUInt(type.id) +
                                             CountedUtf8(type.name) + Fields(type.fields, false) +
                                             Sized<uint16_t>(options)));
    return id;
  }
  std::string record = Raw(id) + Widened(type.provider) + Raw(type.id) + Widened(type.name) +
                       Raw(type.keywords, uint32_t{type.version}, 4);
  if (std::ranges::count(type.fields, kArray, &Described::code) == 0) {
    record += Fields(type.fields, false);
  } else {  // Version 5's tag.
    const std::string tag = Fields(type.fields, true);
    record += Raw(0, static_cast<uint32_t>(tag.size())) + '\2' + tag;
  }
  EndBlock();
  Block(kMetadata, RowsHeader(0, 0) + Row({0, 0, record, 0}, 0, 0));
  previous_ = {};
  return id;
}

uint32_t TraceBuilder::DefineOurs(const std::string& symbol, int versions_later) {
  const auto [provider, event] = Find(symbol);
  return Define({provider.name,
                 event.id,
                 static_cast<uint8_t>(event.version + versions_later),
                 "",
                 {},
                 event.keywords});
}

std::string TraceBuilder::Payload(const std::string& symbol, const Values& values) const {
  const auto [provider, event] = Find(symbol);
  std::string payload;
  std::size_t used = 0;
  for (const manifest::Field& field : provider.FieldsOf(event)) {
    const auto found = values.find(field.name);
    const bool is_given = found != values.end();
    used += is_given ? 1 : 0;
    if (field.type == FieldType::kUtf16) {
      payload += Utf16(is_given ? std::get<std::u16string>(found->second) : u"");
    } else if (!field.count) {
      const std::string number = Raw(is_given ? std::get<uint64_t>(found->second) : 0, uint64_t{0});
      payload += number.substr(0, FixedSize(field.type, spec_.pointer_size));
    }
  }
  if (used != values.size()) throw std::invalid_argument(symbol + " lacks one of these fields");
  return payload;
}

std::string TraceBuilder::RowsHeader(uint64_t oldest, uint64_t newest) const {
  return Raw(uint16_t{20}, uint16_t{spec_.is_compressed}, oldest, newest);
}

std::string TraceBuilder::Row(const RowSpec& row, uint32_t sequence, uint64_t thread) {
  if (!spec_.is_compressed) {
    const std::string ids = spec_.version >= 6 ? Raw(row.labels) : std::string(32, '\0');
    return Sized<uint32_t>(Raw(row.type, sequence, thread, thread, 0, 0, row.ticks) + ids +
                           Sized<uint32_t>(row.payload));
  }
  int flags = row.is_sorted ? 64 : 0;
  std::string header;
  const auto put_if = [&](bool differs, int flag, const std::string& bytes) {
    if (differs) header += bytes;
    if (differs) flags |= flag;
  };
  const bool is_new_thread = rows_.empty() || row.thread != previous_.thread;
  put_if(row.type != previous_.type, 1, VarUInt(row.type));
  put_if(row.type != 0 && (is_new_thread || row.lost_before != 0), 2,
         VarUInt(sequence - previous_sequence_ - 1) + VarUInt(thread) + VarUInt(0));
  put_if(is_new_thread, 4, VarUInt(thread));
  header += VarUInt(row.ticks - previous_.ticks);
  put_if(row.labels != previous_.labels, 16, VarUInt(row.labels));
  put_if(row.payload.size() != previous_.payload.size(), 128, VarUInt(row.payload.size()));
  previous_ = row;
  previous_sequence_ = sequence;
  return static_cast<char>(flags) + header + row.payload;
}

void TraceBuilder::DefineThread(uint64_t thread, uint64_t process) {
  sequences_[thread] = 0;
  Block(kThreads, Sized<uint16_t>(VarUInt(KeyOf(thread)) + '\1' + CountedUtf8("worker") + '\2' +
                                  VarUInt(process) + '\3' + VarUInt(thread)));
}

void TraceBuilder::Add(const RowSpec& row) {
  if (spec_.version >= 6 && !sequences_.contains(row.thread)) DefineThread(row.thread, kProcess);
  // Only a sorted event may change the thread within a block.
  if (rows_.size() > 60'000 || (!row.is_sorted && row.thread != previous_.thread)) EndBlock();
  rows_ += Row(row, sequences_[row.thread] += 1 + row.lost_before, KeyOf(row.thread));
  oldest_ = std::min(oldest_, row.ticks);
  newest_ = std::max(newest_, row.ticks);
}

void TraceBuilder::Fire(const std::string& symbol, uint64_t ticks, const Values& values, uint64_t thread) {
  uint32_t& type = fired_types_[symbol];
  if (type == 0) type = DefineOurs(symbol);
  Add({type, kStartTicks + ticks, Payload(symbol, values), thread});
}

void TraceBuilder::FireGc(uint64_t number, uint64_t ticks, uint64_t pause, Values start, uint64_t thread) {
  static const uint64_t for_gc = [] {
    const auto& maps = OurManifest().providers.front().maps;
    const auto& reasons = std::ranges::find(maps, "GCSuspendEEReasonMap", &manifest::Map::name)->entries;
    return std::ranges::find(reasons, "SuspendForGC", &manifest::MapEntry::label)->value;
  }();
  start["Count"] = number;
  Fire("GCSuspendEEBegin_V1", ticks, {{"Reason", for_gc}}, thread);
  Fire("GCSuspendEEEnd_V1", ticks + 10, {}, thread);
  Fire("GCStart_V2", ticks + 20, start, thread);
  Fire("GCEnd_V1", ticks + pause - 20, {{"Count", number}}, thread);
  Fire("GCHeapStats_V1", ticks + pause - 10,
       {{"GenerationSize2", 1000 * number}, {"TotalPromotedSize0", number}}, thread);
  Fire("GCRestartEEEnd_V1", ticks + pause, {}, thread);
}

void TraceBuilder::EndBlock() {
  if (!rows_.empty()) Block(kEvents, RowsHeader(oldest_, newest_) + rows_);
  rows_.clear();
  previous_ = {};
  previous_sequence_ = 0;
  oldest_ = UINT64_MAX;
  newest_ = 0;
}

void TraceBuilder::SequencePoint(const std::map<uint64_t, uint32_t>& lost_by_thread, uint32_t flags) {
  std::string content = Raw(newest_) + (spec_.version >= 6 ? Raw(flags) : "") +
                        Raw(static_cast<uint32_t>(lost_by_thread.size()));
  for (const auto& [thread, lost] : lost_by_thread) {
    const uint32_t sequence = sequences_[thread] += lost;
    content += spec_.version >= 6 ? VarUInt(KeyOf(thread)) + VarUInt(sequence) : Raw(thread, sequence);
  }
  Block(kSequencePoint, content);
  if (flags & 1) sequences_.clear();
}

std::string TraceBuilder::Finish() {
  EndBlock();
  return bytes_ + (spec_.version >= 6 ? Raw(0) : "\1");
}

}  // namespace gcevents::test
