// The wire layout of payloads, for generated code. It describes each payload once, as calls on an
// Encoder. Those run twice: to measure and check the payload, and to write it where a backend wants it.
#pragma once

#include <gcevents/event.h>
#include <gcevents/text.h>
#include <gcevents/usdt.h>

#include <cstring>
#include <limits>

// Providers exist while the module's other static objects do, so that those may fire.
#if defined(_MSC_VER)
#pragma init_seg(lib)
#define GCEVENTS_INIT_FIRST
#else
#define GCEVENTS_INIT_FIRST __attribute__((init_priority(101)))
#endif

namespace gcevents::wire {

// A field that holds the count or length of later ones. The first of those fills it in.
template <class Number>
struct Count {
  std::size_t offset = 0;
  std::size_t value = 0;
  bool is_known = false;
};

// An enum in a field of another width than its own.
template <class Number>
struct As {
  template <class Enum>
  explicit As(Enum enumerator) : value(static_cast<std::uint64_t>(enumerator)) {}
  std::uint64_t value;
};

// Measuring text costs as much as converting it, so the first try counts the most that it could take.
enum class Sizing : std::uint8_t { kAtMost, kExact };

template <bool kWrites>
class Encoder {
 public:
  Encoder(std::byte* out, Strings strings)
    requires kWrites
      : out_(out), strings_(strings) {}
  explicit Encoder(Sizing sizing)
    requires(!kWrites)
      : sizing_(sizing) {}

  std::size_t size() const { return size_; }
  bool is_valid() const { return is_valid_ && size_ <= kMaxPayloadBytes; }

  // Numbers, enums, pointers, Guid and SystemTime.
  template <class Value>
  GCEVENTS_INLINE void Put(const Value& value) {
    Append(&value, sizeof value);
  }

  GCEVENTS_INLINE void Put(bool value) { Put(std::uint32_t{value}); }

  template <class Number>
  GCEVENTS_INLINE void Put(As<Number> number) {
    Require(number.value <= std::numeric_limits<std::make_unsigned_t<Number>>::max());
    Put(static_cast<Number>(number.value));
  }

  template <class Number>
  GCEVENTS_INLINE Count<Number> PutCount(Number zero) {
    const Count<Number> count{size_};
    Put(zero);
    return count;
  }

  // The elements to put, which is none if there is a fault. `count` is a Count or a fixed number, and
  // so is each `length` below.
  template <class Element, class Extent>
  GCEVENTS_INLINE std::span<const Element> Each(std::span<const Element> elements, Extent&& count) {
    Match(count, elements.size());
    return kWrites || is_valid() ? elements : elements.first(0);
  }

  // For elements that lie in memory as they do in a payload.
  template <class Element, class Extent>
  GCEVENTS_INLINE void PutArray(std::span<const Element> elements, Extent&& count) {
    static_assert(sizeof(void*) == 8 || !std::is_class_v<Element>,
                  "structs are laid out for a 64-bit target");
    Match(count, elements.size());
    if (!elements.empty()) Append(elements.data(), elements.size_bytes());
  }

  GCEVENTS_INLINE void PutUtf8(Text text) {
    if (!kWrites && sizing_ == Sizing::kAtMost) return Reserve(text, 3);
    AppendText<1>(text);
    Put(char8_t{});
  }

  GCEVENTS_INLINE void PutUtf16(Text text) {
    if (!kWrites && sizing_ == Sizing::kAtMost) return Reserve(text, 2);
    if (kWrites && strings_ == Strings::kAllUtf8) {
      size_ += text.ToValidUtf8(out_ + size_);
      return Put(char8_t{});
    }
    AppendText<2>(text);
    Put(char16_t{});
  }

  template <class Extent>
  void PutUtf8(Text text, Extent&& length) {
    PadOrMatch<1>(length, AppendText<1>(text));
  }

  template <class Extent>
  void PutUtf16(Text text, Extent&& length) {
    PadOrMatch<2>(length, AppendText<2>(text) / 2);
  }

  template <class Extent>
  void PutBinary(Bytes bytes, Extent&& length) {
    PutArray(bytes, length);
  }

  void PutCountedUtf8(Text text) {
    auto size = PutCount(std::uint16_t{});
    Match(size, AppendText<1>(text));
  }

  void PutCountedUtf16(Text text) {
    auto size = PutCount(std::uint16_t{});
    Match(size, AppendText<2>(text));
  }

  void PutCountedBinary(Bytes bytes) { PutBinary(bytes, PutCount(std::uint16_t{})); }

  void PutSid(Bytes sid) {
    PutBinary(sid, sid.size() < 2 ? 8 : 8 + 4 * std::to_integer<std::size_t>(sid[1]));
  }

 private:
  GCEVENTS_INLINE void Require(bool condition) { is_valid_ &= condition; }

  GCEVENTS_INLINE void Append(const void* bytes, std::size_t size) {
    if constexpr (kWrites) std::memcpy(out_ + size_, bytes, size);
    size_ += size;
  }

  GCEVENTS_INLINE void Reserve(Text text, std::size_t bytes_per_unit) {
    if (is_valid()) size_ += (text.size() + 1) * bytes_per_unit;
  }

  template <std::size_t kUnitSize>
  GCEVENTS_INLINE std::size_t AppendText(Text text) {
    if (!kWrites && !is_valid()) return 0;
    std::byte* const out = kWrites ? out_ + size_ : nullptr;
    const std::size_t size = kUnitSize == 1 ? text.ToUtf8(out) : text.ToUtf16(out);
    size_ += size;
    return size;
  }

  GCEVENTS_INLINE void Match(std::size_t fixed, std::size_t actual) { Require(actual == fixed); }

  template <class Number>
  GCEVENTS_INLINE void Match(Count<Number>& count, std::size_t actual) {
    const auto number = static_cast<Number>(actual);
    Require(actual <= kMaxPayloadBytes && actual <= std::uint64_t{std::numeric_limits<Number>::max()});
    Require(!count.is_known || count.value == actual);
    count = {count.offset, actual, true};
    if constexpr (kWrites) std::memcpy(out_ + count.offset, &number, sizeof number);
  }

  // Text that is shorter than its fixed length is padded with nulls.
  template <std::size_t kUnitSize>
  void PadOrMatch(std::size_t fixed, std::size_t units) {
    Require(units <= fixed);
    const std::size_t padding = units < fixed ? (fixed - units) * kUnitSize : 0;
    if constexpr (kWrites) std::memset(out_ + size_, 0, padding);
    size_ += padding;
  }

  template <std::size_t kUnitSize, class Number>
  void PadOrMatch(Count<Number>& length, std::size_t units) {
    Match(length, units);
  }

  std::byte* out_ = nullptr;
  Strings strings_{};
  Sizing sizing_{};
  std::size_t size_ = 0;
  bool is_valid_ = true;
};

// `describe` takes an Encoder of either kind.
template <class Describe>
GCEVENTS_INLINE void Write(const Event& event, Audience to, const Describe& describe) noexcept {
  GCEVENTS_USDT_KEEP_FRAME();
  const auto encode = [](const void* arguments, std::byte* out, Strings strings) noexcept {
    Encoder<true> write(out, strings);
    (*static_cast<const Describe*>(arguments))(write);
    return write.size();
  };
  for (Sizing sizing = Sizing::kAtMost;; sizing = Sizing::kExact) {
    Encoder<false> measure(sizing);
    describe(measure);
    if (measure.is_valid()) return Dispatch(event, to, {measure.size(), encode, &describe});
    if (sizing == Sizing::kExact) return Drop(event, to);
  }
}

}  // namespace gcevents::wire
