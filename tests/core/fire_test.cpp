// Fire functions, seen from a listener. tests/roundtrip has outside readers judge the same bytes.
#include <gcevents/listener.h>
#include <gcevents/walk.h>
#include <gtest/gtest.h>
#include <sample/events.h>

#include <random>
#include <string>
#include <vector>

namespace gcevents {
namespace {

using namespace std::string_literals;

class Fire : public testing::Test {
 protected:
  struct Fired {
    std::string provider;
    const EventInfo* info;
    std::string payload;
  };

  // Expects the event to be counted and to reach nobody.
  template <class Call>
  void ExpectDropped(Call fire) {
    const std::uint64_t dropped = DroppedEvents();
    const std::size_t delivered = fired_.size();
    fire();
    EXPECT_EQ(DroppedEvents(), dropped + 1);
    EXPECT_EQ(fired_.size(), delivered);
  }

  std::string Last() const { return fired_.empty() ? "nothing was fired" : fired_.back().payload; }

  std::vector<Fired> fired_;
  Listener listener_{
      [](const ProviderInfo&, const EventInfo&) { return true; },
      [this](const ProviderInfo& provider, const EventInfo& event, Bytes payload) {
        fired_.push_back(
            {provider.name, &event, {reinterpret_cast<const char*>(payload.data()), payload.size()}});
      }};
};

TEST(IsEnabled, FollowsListeners) {
  EXPECT_FALSE(sample::IsEnabledStep_V2());
  {
    const Listener listener([](const ProviderInfo&, const EventInfo& event) { return event.version == 2; },
                            [](const ProviderInfo&, const EventInfo&, Bytes) {});
    EXPECT_TRUE(sample::IsEnabledStep_V2());
    EXPECT_TRUE(sample::latest::IsEnabledStep());
    EXPECT_FALSE(sample::IsEnabledStep_V1());
  }
  EXPECT_FALSE(sample::latest::IsEnabledStep());
}

TEST_F(Fire, LatestFiresOnlyTheNewestVersionAndIgnoresSpareFacts) {
  struct {
    const char* Spare = "unused";
    sample::Color Color = sample::Color::Red;
    std::size_t Number = 0x01020304;
    int Obsolete = 9;
  } const facts;
  sample::latest::FireStep(facts);
  ASSERT_EQ(fired_.size(), 1U);
  EXPECT_STREQ(fired_[0].info->symbol, "Step_V2");
  EXPECT_EQ(Last(), "\4\3\2\1\1");
}

TEST_F(Fire, AFactThatDoesNotFitItsFieldIsNotCutDown) {
  struct Facts {
    std::int64_t Number;
    sample::Color Color;
  };
  ExpectDropped([] { sample::latest::FireStep(Facts{std::int64_t{1} << 32, sample::Color::Red}); });
  ExpectDropped([] { sample::latest::FireStep(Facts{-1, sample::Color::Red}); });
  ExpectDropped([] { sample::FireStep_V2(1, sample::Color::Ultraviolet); });
}

TEST_F(Fire, AClashingNameBelongsToTheFirstProvider) {
  sample::FirePing();
  sample::latest::FirePing();
  sample::Other::latest::FirePing();
  ASSERT_EQ(fired_.size(), 3U);
  EXPECT_EQ(fired_[0].provider + fired_[1].provider + fired_[2].provider, "SampleSampleOther");
}

TEST_F(Fire, TakesTextOfEitherEncodingForEitherField) {
  const std::string expected = "h\0\xE9\0\0\0h\xC3\xA9\0"s;
  sample::FireSay("h\xC3\xA9", u"h\u00E9");
  EXPECT_EQ(Last(), expected);
  sample::FireSay(std::u16string(u"h\u00E9"), u8"h\u00E9");
  EXPECT_EQ(Last(), expected);
  sample::FireSay(std::string_view("h\xC3\xA9 and more").substr(0, 3), "h\xC3\xA9"s);
  EXPECT_EQ(Last(), expected);
  sample::FireSay(nullptr, static_cast<const char16_t*>(nullptr));
  EXPECT_EQ(Last(), "\0\0\0"s);
}

TEST_F(Fire, ANullInsideTextDoesNotShiftLaterFields) {
  sample::FireSay("a\0b"s, "\0"s);
  EXPECT_EQ(Last(), "a\0\xFD\xFF"s + "b\0\0\0\xEF\xBF\xBD\0"s);
}

TEST_F(Fire, CountsComeFromSpans) {
  const std::vector<std::uint16_t> left{1, 2};
  const std::int8_t right[] = {3, 4};
  sample::FirePairs(left, right);
  EXPECT_EQ(Last(), "\2\1\0\2\0\3\4"s);
  sample::FirePairs({}, {});
  EXPECT_EQ(Last(), "\0"s);
  ExpectDropped([&] { sample::FirePairs(left, std::span(right).first(1)); });
  sample::FirePairs(std::vector<std::uint16_t>(255), std::vector<std::int8_t>(255));
  EXPECT_EQ(Last().size(), 1 + 255 * 3U);
  ExpectDropped([] { sample::FirePairs(std::vector<std::uint16_t>(256), std::vector<std::int8_t>(256)); });
}

TEST_F(Fire, FixedLengthsHold) {
  const std::uint8_t two[] = {7, 8};
  sample::FireFixed(two, "a");
  EXPECT_EQ(Last(), "\7\10a\0\0"s);
  ExpectDropped([&] { sample::FireFixed(two, "abcd"); });
  ExpectDropped([&] { sample::FireFixed(std::span(two).first(1), "abc"); });
}

TEST_F(Fire, ThePayloadLimitIsExact) {
  const std::vector<std::byte> bytes(kMaxPayloadBytes, std::byte{'x'});
  sample::FireBlob(std::span(bytes).first(kMaxPayloadBytes - 4));
  EXPECT_EQ(Last(), "\xFC\xFE\0\0"s + std::string(kMaxPayloadBytes - 4, 'x'));
  ExpectDropped([&] { sample::FireBlob(std::span(bytes).first(kMaxPayloadBytes - 3)); });
  sample::FireSay("", std::string(kMaxPayloadBytes - 3, 'x'));
  EXPECT_EQ(Last().size(), kMaxPayloadBytes);
  ExpectDropped([] { sample::FireSay("", std::string(kMaxPayloadBytes - 2, 'x')); });
  // Text counts for what it becomes, however large the argument.
  std::string three_bytes_each;
  for (std::size_t i = 0; i < (kMaxPayloadBytes - 4) / 2; ++i) three_bytes_each += "\xE5\x90\x8D";
  sample::FireSay(three_bytes_each, "x");
  EXPECT_EQ(Last().size(), kMaxPayloadBytes);
  ExpectDropped([&] { sample::FireSay(three_bytes_each, "xx"); });
  ExpectDropped([] { sample::FireSay(std::string(10'000'000, 'x'), ""); });
}

TEST_F(Fire, StructsThatShareAnOuterCountMustAgree) {
  const std::int32_t cells[] = {5, 6};
  const auto flags = sample::Access::Read | sample::Access::Write;
  std::vector<sample::TableRow> rows{{"a", cells, 0}, {"b", cells, 0}};
  sample::FireTable(rows, {}, flags, 0, 0);
  EXPECT_EQ(Last().substr(0, 11), "\2\0\2a\0\0\0\5\0\0\0"s);
  rows[1].Cells = {};
  ExpectDropped([&] { sample::FireTable(rows, {}, flags, 0, 0); });
}

TEST_F(Fire, WalkTakesWholePayloadsAndNoPrefixOfOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    const std::vector<std::int32_t> cells(random() % 4, -1);
    const std::string name(random() % 40, 'n');
    sample::FireTable(std::vector<sample::TableRow>(random() % 4, {name, cells, 1}), {}, {}, 2, 3);
    const Fired& event = fired_.at(static_cast<std::size_t>(round));
    const Bytes payload = std::as_bytes(std::span(event.payload));
    PayloadVisitor visitor;
    EXPECT_EQ(Walk(event.info->fields, payload, visitor), payload.size());
    for (std::size_t size = 0; size < payload.size(); ++size) {
      const std::vector<std::byte> prefix(payload.data(), payload.data() + size);
      EXPECT_FALSE(Walk(event.info->fields, prefix, visitor));
    }
  }
}

}  // namespace
}  // namespace gcevents
