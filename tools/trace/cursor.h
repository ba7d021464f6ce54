// Reads nettrace's primitives from bytes that nobody has checked.
#pragma once

#include <gcevents/schema.h>

#include <cstring>
#include <stdexcept>
#include <string>

namespace gcevents::trace {

// The trace is at fault, `offset` bytes from its start.
struct Damage : std::runtime_error {
  Damage(std::uint64_t at, const std::string& what) : std::runtime_error(what), offset(at) {}
  std::uint64_t offset;
};

// Every method throws Damage rather than pass the end.
class Cursor {
 public:
  // `offset` is where `bytes` start in the trace.
  explicit Cursor(Bytes bytes, std::uint64_t offset = 0)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), end_offset_(offset + bytes.size()) {}

  bool empty() const { return next_ == end_; }
  Bytes rest() const { return {next_, end_}; }
  std::uint64_t offset() const { return end_offset_ - rest().size(); }

  Bytes Take(std::uint64_t size) {
    if (size > rest().size()) Fail(offset(), "a record is longer than what holds it");
    const Bytes taken(next_, static_cast<std::size_t>(size));
    next_ += size;
    return taken;
  }

  Cursor TakeRecord(std::uint64_t size) {
    const std::uint64_t start = offset();
    return Cursor(Take(size), start);
  }

  template <class T>
  T Read() {
    T value;
    std::memcpy(&value, Take(sizeof value).data(), sizeof value);
    return value;
  }

  // Seven bits a byte, the lowest first.
  std::uint64_t VarUInt() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = Read<std::uint8_t>();
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    Fail(offset(), "a number is longer than 64 bits");
  }

  Bytes CountedUtf8() { return Take(VarUInt()); }

  // Without its terminator.
  Bytes TerminatedUtf16() {
    const std::byte* start = next_;
    while (Read<char16_t>() != 0) continue;
    return {start, next_ - 2};
  }

 private:
  // Static and out of line, so that a cursor can stay in registers.
  [[noreturn, gnu::noinline]] static void Fail(std::uint64_t offset, const char* what) {
    throw Damage(offset, what);
  }

  const std::byte* next_;
  const std::byte* end_;
  std::uint64_t end_offset_;
};

}  // namespace gcevents::trace
