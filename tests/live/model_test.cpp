// The GC model on made-up streams with a made-up clock. The tests of `gcevents stats` hold it to
// TraceEvent on real ones.
#include <gc_events/events.h>
#include <gcevents/gc/model.h>
#include <gcevents/gc/summary.h>
#include <gcevents/listener.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace gcevents::gc {
namespace {

using namespace std::chrono_literals;
using gc_events::GCReasonMap;
using gc_events::GCSuspendEEReasonMap;
using gc_events::GCTypeMap;

Bytes BytesOf(const std::vector<std::uint8_t>& bytes) { return std::as_bytes(std::span(bytes)); }

TEST(Binding, NamesAFamilyWithoutItsVersion) {
  const auto family = [](const char* symbol) {
    EventInfo event{};
    event.symbol = symbol;
    return FamilyOf(event);
  };
  EXPECT_EQ(family("GCStart_V12"), "GCStart");
  EXPECT_EQ(family("GCStart"), "GCStart");
  EXPECT_EQ(family("Phase2"), "Phase2");
  EXPECT_EQ(family("Odd_V"), "Odd_V");
}

TEST(Binding, ReadsPastFieldsOfVaryingSizeAndNeverPastTheEnd) {
  static constexpr std::array kMembers = {Field{"Id", FieldType::kPointer}, Field{"Label", FieldType::kUtf8}};
  static constexpr std::array kFields = {
      Field{"Name", FieldType::kUtf8}, Field{"Count", FieldType::kUInt16},
      Field{"Rows", FieldType::kStruct, false, {Extent::kField, 1}, {}, nullptr, kMembers.data(), 2},
      Field{"Last", FieldType::kUInt8}};
  const std::vector<std::uint8_t> bytes = {'h', 'i', 0, 2, 0, 7, 0, 0, 0, 'a', 0, 8, 0, 0, 0, 0, 9};
  const Bytes payload = BytesOf(bytes);
  const BoundField rows(kFields, "Rows", 4), last(kFields, "Last", 4);

  EXPECT_EQ(BoundField(kFields, "Name", 4).Value(payload)->size(), 2U);
  EXPECT_EQ(last.Number(payload), 9U);
  EXPECT_FALSE(BoundField(kFields, "Absent", 4).Number(payload));
  std::vector<std::uint64_t> ids;
  EXPECT_TRUE(rows.ForEach(payload, [&](Bytes row) { ids.push_back(*rows.Member("Id").Number(row)); }));
  EXPECT_EQ(ids, (std::vector<std::uint64_t>{7, 8}));
  for (std::size_t size = 0; size < payload.size(); ++size) {
    EXPECT_FALSE(last.Number(payload.first(size)));
    EXPECT_EQ(rows.ForEach(payload.first(size), [](Bytes) {}), size == payload.size() - 1);
  }
}

TEST(Distribution, HasNoFiguresWhileEmpty) {
  const Distribution empty;
  EXPECT_FALSE(empty.sum() || empty.min() || empty.max() || empty.mean() || empty.Percentile(95));
}

TEST(Distribution, PercentilesAreWithinOnePercentAtEveryScale) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::int64_t> values(1 + random() % 500);
    const std::uint64_t scale = 1 + random() % 60;
    Distribution distribution;
    for (std::int64_t& value : values) {
      value = static_cast<std::int64_t>(random() >> (scale + random() % 4));
      distribution.Add(value);
    }
    std::ranges::sort(values);
    ASSERT_EQ(distribution.min(), values.front());
    ASSERT_EQ(distribution.max(), values.back());
    for (const unsigned percent : {1U, 50U, 95U, 99U, 100U}) {
      const auto rank =
          static_cast<std::size_t>(std::ceil(static_cast<double>(values.size() * percent) / 100));
      ASSERT_LE(std::abs(*distribution.Percentile(percent) - values[rank - 1]), values[rank - 1] / 100);
    }
  }
}

// Fires the manifest's own events, and shows them to a model at the time and on the thread last set.
class Stream {
 public:
  explicit Stream(GcModel::Delivery delivery = GcModel::Delivery::kInStartOrder)
      : model([this](const GcRecord& gc) { gcs.push_back(gc); }, delivery) {}

  void Suspend(Nanoseconds time, GCSuspendEEReasonMap reason = GCSuspendEEReasonMap::SuspendForGC) {
    time_ = time;
    gc_events::FireGCSuspendEEBegin_V1(reason, 0, 0);
    time_ += 1ms;
    gc_events::FireGCSuspendEEEnd_V1(0);
  }
  void Start(Nanoseconds time, unsigned number, unsigned generation,
             GCTypeMap type = GCTypeMap::NonConcurrentGC) {
    time_ = time;
    gc_events::FireGCStart_V2(number, generation, GCReasonMap::AllocSmall, type, 0, 0);
  }
  void End(Nanoseconds time, unsigned number) {
    time_ = time;
    gc_events::FireGCEnd_V1(number, 0, 0);
    gc_events::FireGCHeapStats_V1(10, 1, 20, 2, 30, 3, 40, 4, 0, 0, 0, 0, 0, 0);
  }
  void Restart(Nanoseconds time) {
    time_ = time;
    gc_events::FireGCRestartEEEnd_V1(0);
  }
  // Pauses for 10 ms.
  void Blocking(Nanoseconds time, unsigned number, unsigned generation,
                GCTypeMap type = GCTypeMap::NonConcurrentGC) {
    Suspend(time);
    Start(time + 2ms, number, generation, type);
    End(time + 9ms, number);
    Restart(time + 10ms);
  }
  // GC 1 is in the background from 0 to 400 ms. GC 2 opens it, and GC 3 is in the foreground.
  void Background() {
    Suspend(0ms);
    Start(2ms, 1, 2, GCTypeMap::BackgroundGC);
    Start(2ms, 2, 1);
    End(8ms, 2);
    Restart(9ms);
    Blocking(100ms, 3, 0, GCTypeMap::ForegroundGC);
    Suspend(200ms, GCSuspendEEReasonMap::SuspendForGCPrep);
    Restart(205ms);
    End(400ms, 1);
    model.Finish();
  }

  std::uint64_t thread = 1;
  std::vector<GcRecord> gcs;
  GcModel model;

 private:
  Nanoseconds time_{};
  Listener listener_{[](const ProviderInfo&, const EventInfo&) { return true; },
                     [this](const ProviderInfo&, const EventInfo& event, Bytes payload) {
                       model.Add({&event, time_, thread, payload});
                     }};
};

TEST(GcModel, TimesPausesAndTheGapsBetweenThem) {
  Stream stream;
  stream.Blocking(100ms, 1, 0);
  stream.Blocking(150ms, 2, 1);
  stream.Blocking(300ms, 3, 0);
  ASSERT_EQ(stream.gcs.size(), 3U);
  EXPECT_FALSE(stream.gcs[0].since_any_gc);
  EXPECT_FALSE(stream.gcs[1].since_same_generation);
  const GcRecord& gc = stream.gcs[2];
  EXPECT_EQ(gc.pause, 10ms);
  EXPECT_EQ(gc.suspension, 1ms);
  EXPECT_EQ(gc.duration, 7ms);
  EXPECT_EQ(gc.since_any_gc, 140ms);
  EXPECT_EQ(gc.since_same_generation, 190ms);

  stream.Suspend(400ms);
  EXPECT_EQ(stream.model.PausedUntil(404ms), 34ms);
}

TEST(GcModel, LeavesEmptyWhatWasNotRecorded) {
  Stream stream;
  stream.Blocking(100ms, 1, 0);
  gc_events::FireGCAllocationTick_V1(500, gc_events::GCAllocationKindMap::Large, 0);
  stream.Blocking(200ms, 2, 0);
  const GcRecord& gc = stream.gcs.at(0);
  EXPECT_EQ(gc.size_after, (PerGeneration{10, 20, 30, 40, std::nullopt}));  // That version knows no POH.
  EXPECT_FALSE(Total(gc.size_before) || Total(gc.allocated) || gc.size_peak || gc.global);
  EXPECT_EQ(stream.gcs.at(1).allocated, (PerHeapKind{0, 500, 0}));
}

TEST(GcModel, GivesABackgroundGcItsOwnPausesAndNotThoseNestedInIt) {
  Stream stream;
  stream.Background();
  ASSERT_EQ(stream.gcs.size(), 3U);
  const GcRecord& background = stream.gcs[0];
  EXPECT_EQ(background.kind, GcKind::kBackground);
  EXPECT_EQ(background.pause, 6ms);
  EXPECT_EQ(background.later_pause, 5ms);
  EXPECT_EQ(background.duration, 398ms);
  EXPECT_EQ(stream.gcs[1].pause, 7ms);
  EXPECT_EQ(stream.gcs[1].since_any_gc, 0ms);
  EXPECT_EQ(stream.gcs[2].pause, 10ms);
  EXPECT_EQ(stream.gcs[2].since_any_gc, 91ms);
  EXPECT_TRUE(stream.gcs[1].is_nested && stream.gcs[2].is_nested);
}

TEST(GcModel, CanDeliverNestedGcsAtOnce) {
  Stream stream(GcModel::Delivery::kAtOnce);
  stream.Background();
  ASSERT_EQ(stream.gcs.size(), 3U);
  EXPECT_EQ(stream.gcs[0].number, 2U);
  EXPECT_EQ(stream.gcs[2].number, 1U);
}

TEST(GcModel, IgnoresOtherSuspensions) {
  Stream stream;
  stream.Suspend(10ms);
  stream.thread = 2;  // A sampling profiler.
  stream.Suspend(11ms, GCSuspendEEReasonMap::SuspendOther);
  stream.Restart(13ms);
  stream.thread = 1;
  stream.Start(14ms, 1, 0);
  stream.End(19ms, 1);
  stream.Restart(20ms);
  EXPECT_EQ(stream.gcs.at(0).pause, 10ms);
}

TEST(GcModel, MakesNoFigureFromTheEventsOfTwoGcs) {
  Stream stream;
  stream.Blocking(0ms, 1, 0);
  stream.Suspend(100ms);
  stream.Start(102ms, 2, 0);
  stream.End(909ms, 7);  // What came between was lost.
  stream.Restart(910ms);
  stream.Blocking(1000ms, 8, 0);
  stream.Blocking(1100ms, 9, 7);  // No such generation.
  ASSERT_EQ(stream.gcs.size(), 2U);
  EXPECT_FALSE(stream.gcs[1].since_any_gc);
  EXPECT_EQ(stream.model.partial_gcs(), 2U);
}

TEST(GcModel, SurvivesAnyEventsInAnyOrder) {
  std::vector<const EventInfo*> events;
  for (const EventInfo& event : gc_events::DotNETRuntime::provider().info().events) {
    if (GcModel::IsEssential(event) || FamilyOf(event).ends_with("History")) events.push_back(&event);
  }
  std::mt19937_64 random(2);
  GcSummary summary;
  GcModel model([&](const GcRecord& gc) { summary.Add(gc); });
  std::vector<std::uint32_t> words(150);
  for (int i = 0; i < 200'000; ++i) {
    // Mostly small numbers, which mean something.
    for (int j = 0; j < 4; ++j) words[j] = static_cast<std::uint32_t>(random() % 3);
    words[random() % words.size()] = static_cast<std::uint32_t>(random() >> random() % 64);
    const Bytes payload = std::as_bytes(std::span(words));
    model.Add({events[random() % events.size()], Nanoseconds(i), 1,
               random() % 8 != 0 ? payload : payload.first(random() % payload.size())});
  }
  model.Finish();
  ASSERT_GT(summary.all().count, 0U);
  EXPECT_GE(summary.all().pause_ns.min(), 0);
  EXPECT_LE(summary.percent_paused(), 100);
}

}  // namespace
}  // namespace gcevents::gc
