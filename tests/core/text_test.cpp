// Our text conversion against utfcpp's.
#include <gcevents/text.h>
#include <gtest/gtest.h>
#include <utf8.h>

#include <random>
#include <string>

namespace gcevents {
namespace {

template <class String>
String Converted(Text text) {
  constexpr auto kConvert = sizeof(typename String::value_type) == 1 ? &Text::ToUtf8 : &Text::ToUtf16;
  const std::size_t size = (text.*kConvert)(nullptr);
  String result(size / sizeof(typename String::value_type), 0);
  EXPECT_EQ((text.*kConvert)(reinterpret_cast<std::byte*>(result.data())), size);
  return result;
}

TEST(Text, ConvertsValidTextAsUtfcppDoes) {
  std::mt19937 random(2);
  for (int round = 0; round < 3000; ++round) {
    std::u32string points(random() % 100, 0);
    const auto rarity = 1 + random() % 60;
    for (char32_t& point : points) {
      constexpr std::array<std::pair<char32_t, char32_t>, 4> kRanges{
          {{0x80, 0x7FF}, {0x800, 0xD7FF}, {0xE000, 0xFFFF}, {0x10000, 0x10FFFF}}};
      const auto [low, high] =
          random() % rarity == 0 ? kRanges[random() % 4] : std::pair<char32_t, char32_t>{1, 0x7F};
      point = random() % 4 == 0 ? (random() % 2 == 0 ? low : high)
                                : low + static_cast<char32_t>(random() % (high - low));
    }
    const std::string narrow = utf8::utf32to8(points);
    const std::u16string wide = utf8::utf8to16(narrow);
    for (const Text text : {Text(narrow), Text(wide), Text(narrow.c_str()), Text(wide.c_str())}) {
      ASSERT_EQ(Converted<std::string>(text), narrow);
      ASSERT_EQ(Converted<std::u16string>(text), wide);
    }
  }
}

TEST(Text, AnyInputConvertsToValidTextWithNoNull) {
  std::mt19937 random(3);
  for (int round = 0; round < 3000; ++round) {
    std::string narrow(random() % 70, 0);
    for (char& unit : narrow) unit = static_cast<char>(random() % 3 == 0 ? random() : 'a');
    const auto from_narrow = Converted<std::u16string>(narrow);
    ASSERT_NO_THROW(utf8::utf16to8(from_narrow));
    ASSERT_EQ(from_narrow.find(u'\0'), std::u16string::npos);

    std::u16string wide(random() % 70, 0);
    for (char16_t& unit : wide)
      unit = static_cast<char16_t>(random() % 2 == 0 ? 0xD7F0 + random() % 0x820 : random() % 9);
    const auto from_wide = Converted<std::string>(wide);
    ASSERT_TRUE(utf8::is_valid(from_wide));
    ASSERT_EQ(from_wide.find('\0'), std::string::npos);
  }
}

TEST(Text, MarksEachKindOfBadUtf8) {
  for (const char* bad : {"\xE0\x80\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80", "\xFF"}) {
    EXPECT_EQ(Converted<std::u16string>(std::string("a") + bad + "z"), u"a\uFFFDz");
  }
}

}  // namespace
}  // namespace gcevents
