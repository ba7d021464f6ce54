// Our text conversion against utfcpp's.
#include <gcevents/text.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utf8.h>

#include <random>
#include <string>

namespace gcevents {
namespace {

template <class String,
          auto kConvert = sizeof(typename String::value_type) == 1 ? &Text::ToUtf8 : &Text::ToUtf16>
String Converted(Text text) {
  const std::size_t size = (text.*kConvert)(nullptr);
  const String beyond(80, '!');
  String result = String(size / sizeof(typename String::value_type), 0) + beyond;
  EXPECT_EQ((text.*kConvert)(reinterpret_cast<std::byte*>(result.data())), size);
  EXPECT_TRUE(result.ends_with(beyond));
  return result.substr(0, result.size() - beyond.size());
}

TEST(Text, ConvertsValidTextAsUtfcppDoes) {
  std::mt19937 random(2);
  for (int round = 0; round < 3000; ++round) {
    std::u32string points(random() % 200, 0);
    const std::size_t ranges = 1 + random() % 4;
    const auto rarity = 1 + random() % 60;
    for (char32_t& point : points) {
      constexpr std::array<std::pair<char32_t, char32_t>, 4> kRanges{
          {{0x80, 0x7FF}, {0x800, 0xD7FF}, {0xE000, 0xFFFF}, {0x10000, 0x10FFFF}}};
      const auto [low, high] =
          random() % rarity == 0 ? kRanges[random() % ranges] : std::pair<char32_t, char32_t>{1, 0x7F};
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

// UTF-16 is made 64 bytes at a time where the processor can, and valid UTF-8 never is.
TEST(Text, OneBadByteAnywhereConvertsAlikeToBothEncodings) {
  std::mt19937 random(4);
  for (int round = 0; round < 30'000; ++round) {
    constexpr std::array kCharacters{"a",      "\u00E9", "\u07FF", "\u0800",
                                     "\u540D", "\uD7FF", "\uE000", "\uFFFF"};
    std::string text;
    for (const std::size_t size = 1 + random() % 200; text.size() < size;) text += kCharacters[random() % 8];
    text[random() % text.size()] = static_cast<char>(random());
    const std::string_view cut(text.data(), text.size() - random() % 2);
    ASSERT_EQ(Converted<std::u16string>(cut),
              utf8::utf8to16(Converted<std::string, &Text::ToValidUtf8>(cut)));
  }
}

TEST(Text, ReadsNothingPastItsEnd) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* memory = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* const end = static_cast<char*>(memory) + page;
  ASSERT_EQ(mprotect(end, page, PROT_NONE), 0);
  for (std::string text = "\u540D"; text.size() < 200; text.insert(0, "a")) {
    char* const start = end - text.size();
    text.copy(start, text.size());
    EXPECT_EQ(Converted<std::u16string>(std::string_view(start, end)), utf8::utf8to16(text));
  }
  munmap(memory, 2 * page);
}

TEST(Text, MarksEachKindOfBadUtf8) {
  for (const char* bad : {"\xE0\x80\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80", "\xFF"}) {
    EXPECT_EQ(Converted<std::u16string>(std::string("a") + bad + "z"), u"a\uFFFDz");
  }
}

}  // namespace
}  // namespace gcevents
