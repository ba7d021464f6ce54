// Writes nettrace streams of version 4 or 6, byte by byte from the format's description, including the
// ones that no real writer makes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "generator/manifest.h"

namespace gcevents::test {

// Each gives the bytes of its arguments.
template <class... Numbers>
std::string Raw(Numbers... numbers) {
  return (std::string() + ... + std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers));
}
std::string VarUInt(std::uint64_t number);
std::string Utf16(const std::u16string& text);  // With its terminator.
std::string CountedUtf8(const std::string& text);

const manifest::Manifest& OurManifest();

// A field in a trace's metadata. Codes are the format's.
struct Described {
  std::string name;
  std::uint8_t code;
  std::vector<Described> parts{};  // A struct's members, or an array's element.
  std::uint16_t count = 0;
};

struct TypeSpec {
  std::string provider;
  std::uint32_t id;
  std::uint8_t version = 0;
  std::string name{};
  std::vector<Described> fields{};
  std::uint64_t keywords = 0;
};

struct RowSpec {
  std::uint32_t type;
  std::uint64_t ticks;
  std::string payload{};
  std::uint64_t thread = 1;
  bool is_sorted = true;
  std::uint32_t lost_before = 0;
  std::uint32_t labels = 0;
};

struct TraceSpec {
  int version = 4;
  std::uint32_t pointer_size = 8;
  std::uint64_t ticks_per_second = 1'000'000'000;
  bool is_compressed = true;
};

class TraceBuilder {
 public:
  static constexpr std::uint32_t kProcess = 77;
  static constexpr std::uint64_t kStartTicks = 1000;

  using Values = std::map<std::string, std::variant<std::uint64_t, std::u16string>>;

  explicit TraceBuilder(TraceSpec spec = {});

  // Returns the metadata id.
  std::uint32_t Define(const TypeSpec& type);
  // One of our manifest's, with no name or fields, as .NET writes them. It may claim to be newer.
  std::uint32_t DefineOurs(const std::string& symbol, int versions_later = 0);
  // For one of our manifest's. Fields without a value are 0 or empty.
  std::string Payload(const std::string& symbol, const Values& values) const;

  void Add(const RowSpec& row);
  // At `ticks` after the start.
  void Fire(const std::string& symbol, std::uint64_t ticks, const Values& values = {},
            std::uint64_t thread = 1);
  // All events of a blocking GC, without histories. Its pause starts at `ticks` after the start.
  void FireGc(std::uint64_t number, std::uint64_t ticks, std::uint64_t pause, Values start = {},
              std::uint64_t thread = 1);

  void EndBlock();
  // Of version 6, where a thread's index is its id plus 100, and threads are otherwise of kProcess.
  void DefineThread(std::uint64_t thread, std::uint64_t process);
  void SequencePoint(const std::map<std::uint64_t, std::uint32_t>& lost_by_thread = {},
                     std::uint32_t flags = 0);
  void Block(std::uint8_t kind, const std::string& content);

  const std::string& bytes() const { return bytes_; }  // Of whole blocks.
  std::string Finish();

 private:
  std::string Fields(const std::vector<Described>& fields, bool is_tag) const;
  std::string Type(const Described& field, bool is_tag) const;
  std::string Row(const RowSpec& row, std::uint32_t sequence, std::uint64_t thread);
  std::string RowsHeader(std::uint64_t oldest, std::uint64_t newest) const;
  std::uint64_t KeyOf(std::uint64_t thread) const { return spec_.version < 6 ? thread : thread + 100; }

  TraceSpec spec_;
  std::string bytes_;
  std::string rows_;
  RowSpec previous_{};
  std::uint32_t previous_sequence_ = 0;
  std::uint64_t oldest_ = UINT64_MAX;
  std::uint64_t newest_ = 0;
  std::uint32_t type_count_ = 0;
  std::map<std::string, std::uint32_t> fired_types_;
  std::map<std::uint64_t, std::uint32_t> sequences_;
};

}  // namespace gcevents::test
