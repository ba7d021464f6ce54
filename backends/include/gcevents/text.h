#pragma once

#include <gcevents/export.h>
#include <gcevents/schema.h>

#include <concepts>
#include <type_traits>

namespace gcevents {

template <class Unit>
concept CodeUnit = std::same_as<Unit, char> || std::same_as<Unit, char8_t> || std::same_as<Unit, char16_t> ||
                   (std::same_as<Unit, wchar_t> && sizeof(wchar_t) == 2);

// A string argument: a view of UTF-8 or UTF-16 text. Null is empty. Making one reads no character, so
// a disabled event pays nothing for it.
class Text {
 public:
  constexpr Text() noexcept = default;
  constexpr Text(std::nullptr_t) noexcept {}

  template <CodeUnit Unit>
  constexpr Text(const Unit* null_terminated) noexcept
      : Text(null_terminated, kUpToNull, sizeof(Unit) == 2) {}

  // std::string, std::u16string_view and the like.
  template <class String>
    requires CodeUnit<typename String::traits_type::char_type>
  constexpr Text(const String& text) noexcept : Text(text.data(), text.size(), sizeof(*text.data()) == 2) {}

  // The value of a text field, as Walk gives it.
  Text(const Field& field, Bytes value) noexcept
      : Text(value.data(), value.size() / (IsUtf16(field.type) ? 2 : 1), IsUtf16(field.type)) {}

  // In code units.
  GCEVENTS_INLINE std::size_t size() const noexcept {
    const std::size_t units = units_and_width_ >> 1;
    return units != kUpToNull ? units : UnitsUpToNull(data_, is_utf16());
  }

  // Fire functions pass this on. Given the argument itself, GCC prepares it ahead of their test.
  GCEVENTS_INLINE Text Forwarded() const noexcept { return {data_, units_and_width_ >> 1, is_utf16()}; }

  // These write the text without a terminator and return its size in bytes; with a null `out` they only
  // measure. A null inside the text, which would end it early for readers, becomes U+FFFD, and so does
  // whatever cannot be converted. Text that no payload could hold measures more than kMaxPayloadBytes.
  std::size_t ToUtf8(std::byte* out) const noexcept { return Convert(*this, Form::kUtf8, out); }
  std::size_t ToUtf16(std::byte* out) const noexcept { return Convert(*this, Form::kUtf16, out); }
  // ToUtf8 takes UTF-8 as it is. This gives what ToUtf16 and then ToUtf8 would.
  std::size_t ToValidUtf8(std::byte* out) const noexcept { return Convert(*this, Form::kValidUtf8, out); }

 private:
  enum class Form : std::uint8_t { kUtf8, kValidUtf8, kUtf16 };
  static constexpr std::size_t kUpToNull = ~std::size_t{0} >> 1;

  constexpr Text(const void* data, std::size_t units, bool is_utf16) noexcept
      : data_(data), units_and_width_(units << 1 | (is_utf16 ? 1U : 0U)) {}

  constexpr bool is_utf16() const noexcept { return (units_and_width_ & 1) != 0; }
  GCEVENTS_API static std::size_t UnitsUpToNull(const void* data, bool is_utf16) noexcept;
  GCEVENTS_API static std::size_t Convert(Text text, Form form, std::byte* out) noexcept;

  // Two words, so that it is passed in registers.
  const void* data_ = nullptr;
  std::size_t units_and_width_ = 0;
};

}  // namespace gcevents
