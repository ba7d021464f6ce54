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

  // These write the text without a terminator and return its size in bytes; with a null `out` they only
  // measure. A null inside the text, which would end it early for readers, becomes U+FFFD, and so does
  // whatever cannot be converted. Text that no payload could hold measures more than kMaxPayloadBytes.
  GCEVENTS_API std::size_t ToUtf8(std::byte* out) const noexcept;
  GCEVENTS_API std::size_t ToUtf16(std::byte* out) const noexcept;

 private:
  static constexpr std::size_t kUpToNull = ~std::size_t{0} >> 1;

  constexpr Text(const void* data, std::size_t units, bool is_utf16) noexcept
      : data_(data), units_and_width_(units << 1 | (is_utf16 ? 1U : 0U)) {}

  template <class To>
  std::size_t ConvertTo(std::byte* out) const noexcept;

  // Two words, so that it is passed in registers.
  const void* data_ = nullptr;
  std::size_t units_and_width_ = 0;
};

}  // namespace gcevents
