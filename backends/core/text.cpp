// Converts text on the firing thread, where nothing may allocate or throw and UTF-16 may be unaligned.
#include <gcevents/text.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "backends/core/text_avx512.h"

namespace gcevents {
namespace {

constexpr char32_t kReplacement = 0xFFFD;
// Three bytes of UTF-8 can make one unit of UTF-16, so longer text fits no payload in either form.
constexpr std::size_t kMaxUnits = kMaxPayloadBytes * 3 / 2;

// Unless it decodes, it copies every unit but a null.
template <class From, class To, bool kDecodes, bool kWrites>
class Converter {
 public:
  Converter(const std::byte* text, std::size_t units, std::byte* out)
      : begin_(text), in_(begin_), end_(in_ + units * sizeof(From)), out_(out) {}

  GCEVENTS_INLINE std::size_t Run() {
    while (in_ != end_) {
      if (CopyPlain<32>() || CopyPlain<8>()) continue;
      // Text that is not plain tends to go on that way.
      for (const std::byte* stop = in_ + std::min<std::size_t>(Left(), 64) * sizeof(From); in_ < stop;)
        ConvertOne();
    }
    return size_;
  }

 private:
  // Takes the next units in one go if each stays one unit of the same value. At the end of the text, the
  // block overlaps the one before. Compilers vectorize this.
  template <std::size_t kUnits>
  GCEVENTS_INLINE bool CopyPlain() {
    std::array<From, kUnits> from;
    if (end_ - begin_ < std::ssize(from) * std::ptrdiff_t{sizeof(From)}) return false;
    const std::size_t taken = std::min(Left(), kUnits);
    std::memcpy(from.data(), in_ + taken * sizeof(From) - sizeof from, sizeof from);
    From special = 0;
    for (const From unit : from) {
      special |= kDecodes ? From((unit | (unit - 1)) & ~0x7F) : From(unit == 0);
    }
    if (special != 0) return false;
    in_ += taken * sizeof(From);
    size_ += taken * sizeof(To);
    if constexpr (kWrites) {
      std::array<To, kUnits> to;
      for (std::size_t i = 0; i < kUnits; ++i) to[i] = static_cast<To>(from[i]);
      std::memcpy(out_ + size_ - sizeof to, to.data(), sizeof to);
    }
    return true;
  }

  GCEVENTS_INLINE void ConvertOne() {
    const char32_t unit = Take();
    if (unit == 0) {
      Encode(kReplacement);
    } else if (!kDecodes || unit < 0x80) {
      Put(unit);
    } else {
      Encode(sizeof(From) == 1 ? DecodeUtf8(unit) : DecodeUtf16(unit));
    }
  }

  GCEVENTS_INLINE char32_t DecodeUtf8(char32_t lead) {
    if (lead < 0xC2 || lead > 0xF4) return kReplacement;
    char32_t point = lead;
    if (!TakeTrailing(point)) return kReplacement;
    if (lead < 0xE0) return point & 0x7FF;
    if (!TakeTrailing(point)) return kReplacement;
    if (lead < 0xF0) {
      point &= 0xFFFF;
      return point < 0x800 || (point >= 0xD800 && point <= 0xDFFF) ? kReplacement : point;
    }
    if (!TakeTrailing(point)) return kReplacement;
    point &= 0x1F'FFFF;
    return point < 0x1'0000 || point > 0x10'FFFF ? kReplacement : point;
  }

  GCEVENTS_INLINE bool TakeTrailing(char32_t& point) {
    if (in_ == end_ || (Peek() & 0xC0) != 0x80) return false;
    point = point << 6 | (Take() & 0x3F);
    return true;
  }

  GCEVENTS_INLINE char32_t DecodeUtf16(char32_t first) {
    if (first < 0xD800 || first > 0xDFFF) return first;
    if (first > 0xDBFF || Left() == 0 || (Peek() & 0xFC00) != 0xDC00) return kReplacement;
    return 0x10000 + ((first & 0x3FF) << 10 | (Take() & 0x3FF));
  }

  // `point` is not ASCII.
  GCEVENTS_INLINE void Encode(char32_t point) {
    if constexpr (sizeof(To) == 2) {
      if (point < 0x10000) return Put(point);
      Put(0xD800 + ((point - 0x10000) >> 10));
      Put(0xDC00 + (point & 0x3FF));
    } else {
      unsigned trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
      Put((0xFF80U >> trailing) | point >> (6 * trailing));
      while (trailing-- > 0) Put(0x80 | ((point >> (6 * trailing)) & 0x3F));
    }
  }

  std::size_t Left() const { return static_cast<std::size_t>(end_ - in_) / sizeof(From); }

  char32_t Peek() const {
    From unit;
    std::memcpy(&unit, in_, sizeof unit);
    return unit;
  }

  char32_t Take() {
    const char32_t unit = Peek();
    in_ += sizeof(From);
    return unit;
  }

  void Put(char32_t value) {
    const auto unit = static_cast<To>(value);
    if constexpr (kWrites) std::memcpy(out_ + size_, &unit, sizeof unit);
    size_ += sizeof unit;
  }

  const std::byte* begin_;
  const std::byte* in_;
  const std::byte* end_;
  std::byte* out_;
  std::size_t size_ = 0;
};

template <class From, class To, bool kDecodes = !std::is_same_v<From, To>>
GCEVENTS_NOINLINE std::size_t Run(const std::byte* text, std::size_t units, std::byte* out) {
  return out != nullptr ? Converter<From, To, kDecodes, true>(text, units, out).Run()
                        : Converter<From, To, kDecodes, false>(text, units, out).Run();
}

}  // namespace

std::size_t Text::UnitsUpToNull(const void* data, bool is_utf16) noexcept {
  if (data == nullptr) return 0;
  return is_utf16 ? std::char_traits<char16_t>::length(static_cast<const char16_t*>(data))
                  : std::strlen(static_cast<const char*>(data));
}

std::size_t Text::Convert(Text text, Form form, std::byte* out) noexcept {
  const std::size_t units = text.size();
  const auto* const in = static_cast<const std::byte*>(text.data_);
  if (units > kMaxUnits) return kMaxPayloadBytes + 1;
  if (text.is_utf16()) {
    return form == Form::kUtf16 ? Run<char16_t, char16_t>(in, units, out)
                                : Run<char16_t, char8_t>(in, units, out);
  }
  if (form == Form::kUtf8) return Run<char8_t, char8_t>(in, units, out);
  if (form == Form::kValidUtf8) return Run<char8_t, char8_t, true>(in, units, out);
  if (out == nullptr) return Run<char8_t, char16_t>(in, units, out);
  const auto [read, written] = avx512::Utf8ToUtf16(in, units, out);
  return read == units ? written : written + Run<char8_t, char16_t>(in + read, units - read, out + written);
}

}  // namespace gcevents
