// The reader, and `gcevents dump`.
#include <sys/stat.h>

#include <fstream>
#include <random>

#include "tests/analysis/command_fixture.h"
#include "tests/analysis/exercise.h"
#include "tests/analysis/trace_builder.h"
#include "tests/dotnet/judge.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

using nlohmann::json;
using std::uint16_t, std::uint32_t, std::uint64_t;
using testing::ElementsAre, testing::HasSubstr, testing::IsEmpty, testing::Not;

struct Reading {
  std::vector<std::string> events;  // Each one's time, thread and payload.
  std::optional<uint64_t> damage;
  uint64_t lost;
};

Reading ReadAll(std::string_view bytes) {
  trace::Reader reader = ReaderOf(bytes);
  Reading reading{};
  while (const trace::Event* event = reader.Next()) {
    const std::string payload(reinterpret_cast<const char*>(event->payload.data()), event->payload.size());
    reading.events.push_back(Raw(event->timestamp_ns, event->thread) + payload);
  }
  if (reader.damage()) reading.damage = reader.damage()->offset;
  reading.lost = reader.events_lost();
  return reading;
}

TEST(Reader, OrdersEventsOfManyThreadsAndCountsLosses) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    TraceBuilder trace({seed % 2 == 0 ? 4 : 6});
    const uint32_t type = trace.Define({"Test", 1});
    std::vector<std::string> expected;
    uint64_t now = 1000;
    uint64_t lost = 0;
    // As .NET writes: stretches of time, thread by thread, the one with the oldest event first.
    for (int stretch = 0; stretch < 10; ++stretch) {
      std::vector<std::vector<RowSpec>> threads;
      for (int i = 0; i < 100; ++i) {
        const std::size_t thread = random() % std::min<std::size_t>(threads.size() + 1, 7);
        if (thread == threads.size()) threads.emplace_back();
        const uint32_t lost_before = random() % 50 == 0 ? 3 : 0;
        const bool is_sorted = threads[thread].empty() && seed % 4 < 2;
        threads[thread].push_back(
            {type, now += 1 + random() % 9, std::to_string(random()), thread + 1, is_sorted, lost_before});
        expected.push_back(Raw(now, uint64_t{thread + 1}) + threads[thread].back().payload);
        lost += lost_before;
      }
      for (const auto& rows : threads)
        std::ranges::for_each(rows, [&](const RowSpec& row) { trace.Add(row); });
      if (random() % 3 != 0) continue;
      trace.SequencePoint({{1, 2}});
      lost += 2;
    }
    const Reading reading = ReadAll(trace.Finish());
    EXPECT_TRUE(reading.events == expected) << "seed " << seed;
    EXPECT_EQ(reading.lost, lost) << "seed " << seed;
    EXPECT_FALSE(reading.damage);
  }
}

TEST(Reader, TruncationLeavesEveryWholeEvent) {
  for (const int version : {4, 6}) {
    TraceBuilder trace({version});
    const std::size_t header_size = trace.bytes().size();
    const uint32_t type = trace.Define({"Test", 1});
    for (uint64_t i = 0; i < 30; ++i) {
      trace.Add({type, 2000 + i, "<" + std::to_string(i) + ">", 1 + i / 10, i % 10 == 0});
      if (i % 7 == 0) trace.EndBlock();
    }
    const std::string whole = trace.Finish();
    for (std::size_t size = 1; size < header_size; ++size)
      EXPECT_THROW(ReadAll(whole.substr(0, size)), trace::Damage);
    for (std::size_t size = header_size; size < whole.size(); ++size) {
      const std::string part = whole.substr(0, size);
      std::size_t count = 0;
      while (part.find("<" + std::to_string(count) + ">") != part.npos) ++count;
      const Reading reading = ReadAll(part);
      ASSERT_EQ(reading.events.size(), count) << "cut at " << size;
      ASSERT_EQ(reading.damage, size);
    }
  }
}

TEST(Reader, DamageWithinABlockYieldsNothingAfterIt) {
  TraceBuilder trace;
  const uint32_t type = trace.Define({"Test", 1});
  for (uint64_t i = 0; i < 100; ++i) trace.Add({type, 2000 + i, "<" + std::to_string(100 + i) + ">"});
  const std::string whole = trace.Finish();
  const std::size_t fault = whole.find("<149>") + 5;
  for (const std::string& junk :
       {std::string(40, '\xFF'), std::string("\0\x80\x80\x80\1junk!\xFF\xFF\xFF", 13)}) {
    const Reading reading = ReadAll(std::string(whole).replace(fault, junk.size(), junk));
    EXPECT_EQ(reading.events.size(), 50);
    EXPECT_EQ(reading.damage, fault);
    EXPECT_EQ(reading.lost, 0);
  }
}

TEST(Reader, EveryViewSurvivesMutatedTraces) {
  for (const std::string& sample : SampleTraces()) {
    for (unsigned seed = 0; seed < 2000; ++seed) {
      std::mt19937 random(seed);
      std::string bytes = sample;
      for (unsigned i = 0; i < seed % 4; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
      ASSERT_NO_THROW(Exercise(bytes, seed)) << "seed " << seed;
    }
  }
}

class Dump : public CommandTest {
 protected:
  json Events(const std::string& trace, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"dump", "--format", "jsonl"});
    outcome_ = Gcevents(trace, options);
    EXPECT_EQ(outcome_.status, 0) << outcome_.err;
    return JsonLines(outcome_.out);
  }

  Outcome outcome_;
};

TEST_F(Dump, WritesTextAndJsonLines) {
  TraceBuilder trace;
  trace.Fire("GCStart_V2", 1500, {{"Count", 3U}, {"Reason", 1U}, {"ClientSequenceNumber", UINT64_MAX}}, 42);
  trace.Fire("GCFreeSegment_V1", 1600, {{"Address", 255U}});
  EXPECT_EQ(Events(trace.Finish()).at(0),
            R"({"provider": "Microsoft-Windows-DotNETRuntime", "event": "GCStart_V2",
      "id": 1, "version": 2, "timestamp_ns": 2500, "process": 77, "thread": 42, "fields": {"Count": 3, "Depth": 0,
      "Reason": "Induced", "Type": "NonConcurrentGC", "ClrInstanceID": 0,
      "ClientSequenceNumber": 18446744073709551615}})"_json);
  EXPECT_THAT(outcome_.err, IsEmpty());
  EXPECT_EQ(Lines(Gcevents({"dump"}).out).at(1),
            "0.000001600 [1] DotNETRuntime:GCFreeSegment_V1 Address=0xff ClrInstanceID=0");
}

TEST_F(Dump, DecodesWhatOnlyTheTraceDescribes) {
  for (const std::string& sample : SampleTraces()) {
    const json fields = Column(Events(sample, {"--event", "Sample:*"}), "fields");
    EXPECT_EQ(fields.at(0), R"({"Yes": true, "Letter": "é", "Text": "a\"\n😀", "Point": {"X": -5, "Y": 0.25},
        "Id": "00000001-0002-0003-0405-060708090a0b", "When": "2020-01-01T00:00:00.0000001Z"})"_json);
    EXPECT_EQ(fields.at(1), R"({"Numbers": [18446744073709551615, 7], "Points": [{"X": 8, "Y": 1.5}]})"_json);
    if (ReaderOf(sample).header().format_version < 6) continue;
    EXPECT_EQ(fields.at(2), R"({"Signed": -3, "Unsigned": 18446744073709551615, "Yes": true, "Name": "aé",
        "Pair": [-1, 2], "Near": [10, 11], "Far": "hi"})"_json);
    EXPECT_THAT(Lines(outcome_.err), ElementsAre(HasSubstr("2 events were lost")));
  }
}

// Our own builder and reader could share a mistake, so TraceEvent reads the same bytes.
TEST_F(Dump, AgreesWithTraceEventOnVersions4To6) {
  REQUIRE_TOOL("dotnet");
  for (const std::string& sample : SampleTraces()) {
    const json ours = Events(sample);
    const json theirs = JudgeEvents(trace_);
    EXPECT_EQ(theirs["EventsLost"], 2);
    for (const char* key : {"provider", "id", "version", "process", "thread"}) {
      ASSERT_EQ(Column(ours, key), Column(theirs["events"], key)) << key;
    }
    int compared = 0;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      for (const auto& [name, value] : theirs["events"][i]["fields"].items()) {
        // TraceEvent has its own names for enums, its own way to write times, and takes UTF-8 for Latin-1.
        const json mine = ours[i]["fields"].value(name, json());
        if (mine.is_null() || mine.is_string() != value.is_string() || name == "When" || name == "Name")
          continue;
        EXPECT_EQ(mine, value) << name;
        ++compared;
      }
    }
    EXPECT_GT(compared, 50);
  }
}

TEST_F(Dump, ReadsTheStringsOfCollectLinuxAsTheyAreWrittenAndNotAsDescribed) {
  TraceBuilder trace({6});
  const std::vector<Described> fields{{"FileName", 23}, {"MetadataId", 21}};
  trace.Add({trace.Define({"Universal.System", 3, 0, "ProcessMapping", fields}), 2000,
             Raw(uint16_t{7}) + "/bin/sh" + VarUInt(300)});
  trace.Add({trace.Define({"Other", 3, 0, "Letter", fields}), 2001, "x" + VarUInt(300)});
  EXPECT_EQ(Column(Events(trace.Finish()), "fields"),
            R"([{"FileName": "/bin/sh", "MetadataId": 300}, {"FileName": "x", "MetadataId": 300}])"_json);
}

TEST_F(Dump, ConvertsOtherClocksToNanoseconds) {
  TraceBuilder trace({4, 4, 3'000'000});
  trace.Fire("GCTriggered", 3'000'000'000'000'000 - TraceBuilder::kStartTicks + 1);
  EXPECT_EQ(Events(trace.Finish()).at(0)["timestamp_ns"], 1'000'000'000'000'000'333);
}

TEST_F(Dump, AnyValueIsValidJsonAndHarmlessText) {
  TraceBuilder trace;
  const uint32_t type =
      trace.Define({"Test", 1, 0, "Odd\033[2J", {{"A", 14}, {"B", 13}, {"C", 13}, {"D", 18}}});
  trace.Add({type, 2000, Raw(double{NAN}, -INFINITY, 0.1F) + Utf16({0xD800, u'x', 0xDC00, 0x1B, 0x9B})});
  EXPECT_EQ(Events(trace.Finish()).at(0)["fields"],
            R"({"A": "NaN", "B": "-Infinity", "C": 0.1, "D": "\ufffdx\ufffd\u001b\u009b"})"_json);
  EXPECT_THAT(Gcevents({"dump"}).out, testing::AllOf(Not(HasSubstr("\033")), Not(HasSubstr("\u009b"))));
}

TEST_F(Dump, WhatIsNewerThanTheManifestGetsOneNote) {
  TraceBuilder trace;
  const uint32_t newer = trace.DefineOurs("GCEnd_V1", 1);
  const uint32_t unknown = trace.Define({"Other", 9});
  for (uint64_t i = 0; i < 2; ++i) {
    trace.Fire("GCMarkWithType", 10 * i, {{"Type", 99U}});
    trace.Add({newer, 1001 + 10 * i, trace.Payload("GCEnd_V1", {{"Count", 5U}}) + "\xAB"});
    trace.Add({unknown, 1002 + 10 * i, "\1\2"});
  }
  const json events = Events(trace.Finish());
  EXPECT_EQ(events.at(0)["fields"]["Type"], 99);
  EXPECT_EQ(events.at(1)["event"], "GCEnd_V2");
  EXPECT_EQ(events.at(1)["fields"]["Count"], 5);
  EXPECT_EQ(events.at(1)["undecoded"], "ab");
  EXPECT_EQ(events.at(2)["undecoded"], "0102");
  EXPECT_THAT(Lines(outcome_.err),
              ElementsAre(HasSubstr("GCRootKindMap are shown as numbers: 99"),
                          HasSubstr("GCEnd_V2 is version 2, newer than"), HasSubstr("(2 of Other)")));
}

TEST_F(Dump, ANewerVersionKeepsItsEnumsAndGainsTheTracesFields) {
  TraceBuilder trace;
  const manifest::Provider& provider = OurManifest().providers.front();
  const auto& known = *std::ranges::find(provider.events, "GCTriggered", &manifest::Event::symbol);
  const uint32_t type = trace.Define(
      {provider.name, known.id, 1, "GCTriggered_V1", {{"Reason", 10}, {"ClrInstanceID", 8}, {"New", 10}}});
  trace.Add({type, 2000, Raw(1, uint16_t{0}, 6)});
  EXPECT_EQ(Events(trace.Finish()).at(0)["fields"],
            R"({"Reason": "Induced", "ClrInstanceID": 0, "New": 6})"_json);
}

TEST_F(Dump, AShortPayloadGivesTheFieldsThatAreThere) {
  TraceBuilder trace;
  trace.Add({trace.DefineOurs("GCEnd_V1"), 2000, Raw(4) + '\1'});
  EXPECT_EQ(Events(trace.Finish()).at(0)["fields"], R"({"Count": 4})"_json);
  EXPECT_THAT(outcome_.err, HasSubstr("end before their fields do: GCEnd_V1"));
}

TEST_F(Dump, AManifestAddsDefinitions) {
  WriteFile(folder_ / "my.man",
            R"(<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events"
      xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events"><instrumentation><events>
    <provider name="Mine" guid="{00000000-0000-0000-0000-000000000001}" symbol="MINE">
      <keywords><keyword name="Disk" mask="0x4"/></keywords>
      <templates><template tid="T"><data name="Path" inType="win:AnsiString"/><data name="User" inType="win:SID"/>
      </template></templates>
      <events><event symbol="Opened" value="9" template="T" keywords="Disk"/></events>
    </provider></events></instrumentation></instrumentationManifest>)");
  TraceBuilder trace;
  trace.Add({trace.Define({"Mine", 9}), 2000, std::string("a\xC3\0\1\1\0\0\0\0\0\5", 11) + Raw(18)});
  const json event = Events(trace.Finish(), {"--manifest", "my.man", "--keyword", "disk"}).at(0);
  EXPECT_EQ(event["event"], "Opened");
  EXPECT_EQ(event["fields"], R"({"Path": "a\ufffd", "User": "S-1-5-18"})"_json);
  EXPECT_THAT(outcome_.err, IsEmpty());
}

TEST_F(Dump, FiltersByEventKeywordAndTime) {
  TraceBuilder builder;
  builder.Fire("GCStart_V2", 1'000'000'000);
  builder.Fire("SetGCHandle", 2'000'000'000);
  builder.Fire("NonGCHeapStats", 3'000'000'000);
  const std::string trace = builder.Finish();
  const auto names = [&](std::vector<std::string> options) {
    return Column(Events(trace, std::move(options)), "event");
  };
  EXPECT_THAT(names({"--event", "gcstart,GCEvents:*"}), ElementsAre("GCStart_V2", "NonGCHeapStats"));
  EXPECT_THAT(names({"--keyword", "GC"}),
              ElementsAre("GCStart_V2"));  // NonGC has the same bit, in its provider.
  EXPECT_THAT(names({"--keyword", "0x2"}), ElementsAre("SetGCHandle"));
  EXPECT_THAT(names({"--from", "1.5", "--to", "2"}), ElementsAre("SetGCHandle"));
  EXPECT_THAT(names({"--event", "GCStrat"}), IsEmpty());
  EXPECT_THAT(outcome_.err, HasSubstr("no event in the trace is named 'GCStrat'"));
  const Outcome misspelled = Gcevents({"dump", "--keyword", "Handel"});
  EXPECT_EQ(misspelled.status, 2);
  EXPECT_THAT(misspelled.err, HasSubstr("GCHandleKeyword"));
}

TEST_F(Dump, ExitStatusSaysWhoIsAtFault) {
  EXPECT_EQ(Gcevents({"dump"}).status, 2);
  for (const std::string& bytes : {std::string(), std::string("hello, world"), TraceBuilder({7}).Finish()}) {
    const Outcome outcome = Gcevents(bytes, {"dump"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("cannot read"));
  }
  TraceBuilder trace;
  trace.FireGc(1, 100, 500);
  const std::string whole = trace.Finish();
  const Outcome cut = Gcevents(whole.substr(0, whole.size() - 3), {"dump"});
  EXPECT_EQ(cut.status, 1);
  EXPECT_EQ(Lines(cut.out).size(), 5);
  EXPECT_THAT(cut.err,
              HasSubstr("damaged at byte " + std::to_string(whole.size() - 3) + ": it is truncated"));

  WriteFile(trace_, whole);
  const Outcome full =
      RunCommand({{"sh", "-c", R"("$0" dump "$1" > /dev/full)", Program("gcevents"), trace_}});
  EXPECT_EQ(full.status, 2);
  EXPECT_THAT(full.err, HasSubstr("No space left"));
}

TEST_F(Dump, ShowsEventsFromAPipeAsTheyCome) {
  ASSERT_EQ(mkfifo(trace_.c_str(), 0600), 0);
  Process dump({{"sh", "-c", R"(exec "$0" dump - < "$1")", Program("gcevents"), trace_}});
  std::ofstream pipe(trace_);
  TraceBuilder trace;
  trace.Fire("GCTriggered", 5);
  trace.EndBlock();
  pipe << trace.bytes() << std::flush;
  EXPECT_TRUE(dump.WaitForOutput("GCTriggered"));
  pipe << trace.Finish().substr(trace.bytes().size()) << std::flush;
  EXPECT_EQ(dump.Wait().status, 0);
}

TEST_F(Dump, ShowsProgressOnATerminalAndThenErasesIt) {
  REQUIRE_TOOL("script");
  ASSERT_EQ(mkfifo(trace_.c_str(), 0600), 0);
  Process terminal(
      {{"script", "--return", "--quiet", "--command", R"("$GCEVENTS" stats "$TRACE")", "/dev/null"},
       {{"GCEVENTS", Program("gcevents")}, {"TRACE", trace_}}});
  std::ofstream pipe(trace_);
  TraceBuilder trace;
  std::size_t sent = 0;
  do {
    trace.SequencePoint();
    pipe << trace.bytes().substr(std::exchange(sent, trace.bytes().size())) << std::flush;
    ASSERT_LT(sent, 5000);
  } while (!terminal.WaitForOutput("reading: 0 MB", std::chrono::seconds(1)));
  pipe << trace.Finish().substr(sent) << std::flush;
  EXPECT_THAT(terminal.Wait().out, HasSubstr("MB\r\033[KProcess"));
}

TEST_F(Dump, PerfettoTimelineHasEventsPausesGcsAndSizes) {
  TraceBuilder trace;
  trace.FireGc(1, 1000, 2500, {{"Depth", 1U}}, 9);
  trace.FireGc(2, 2'000'000'000, 500);
  const json timeline =
      json::parse(Gcevents(trace.Finish(), {"dump", "--format", "perfetto", "--to", "1"}).out);
  std::map<std::string, json> by_name;
  for (const json& event : timeline["traceEvents"]) by_name[event["name"]] = event;
  EXPECT_EQ(by_name["Pause: SuspendForGC"], R"({"ph": "X", "name": "Pause: SuspendForGC", "pid": 77, "tid": 9,
      "ts": 2.0, "dur": 2.5, "args": {}})"_json);
  EXPECT_EQ(by_name["Gen1 GC"]["dur"], 2.46);
  EXPECT_EQ(by_name["Gen1 GC"]["args"]["pause_ns"], 2500);
  EXPECT_EQ(by_name["Heap bytes"]["args"]["gen2"], 1000);
  EXPECT_EQ(by_name["GCStart_V2"]["args"]["Count"], 1);
  EXPECT_FALSE(by_name.contains("Gen0 GC"));
}

}  // namespace
}  // namespace gcevents::test
