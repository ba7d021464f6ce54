// Fires every event of a manifest with known values, and has each backend's outside reader return them.
#include <gmock/gmock.h>

#include "tests/roundtrip/readers.h"
#include "tests/support/require.h"

namespace gcevents::roundtrip {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Subject Ours() { return {test::SourceDir() / "manifest/gc-events.man", "fire_gc_events"}; }
Subject WholeSchema() { return {test::SourceDir() / "tests/roundtrip/schema.man", "fire_schema_cover"}; }
Subject DotNet() { return RealSubject(*test::RealManifestsDir() / "ClrEtwAll.man"); }

// A manifest that its program does not follow: one field has the other sign.
Subject Mismatched(const test::TempDir& folder) {
  std::string text = test::ReadFile(WholeSchema().manifest);
  text.insert(text.find("win:Int16") + 4, "U");
  test::WriteFile(folder / "mismatched.man", text);
  return {folder / "mismatched.man", WholeSchema().program};
}

// The fields of .NET's GC events that TraceEvent's built-in parsers do not return as they were fired.
// It decodes them from the manifest or the trace's metadata instead.
FieldNames NotBuiltIn() {
  FieldNames names{
      // It has no parser for these.
      "DotNETRuntime:DecreaseMemoryPressure BytesFreed",
      "DotNETRuntime:DecreaseMemoryPressure ClrInstanceID",
      "DotNETRuntime:IncreaseMemoryPressure BytesAllocated",
      "DotNETRuntime:IncreaseMemoryPressure ClrInstanceID",
      "DotNETRuntimePrivate:BGC1stSweepEnd ClrInstanceID",
      "DotNETRuntimePrivate:BGC1stSweepEnd GenNumber",
      // It skips these.
      "DotNETRuntime:GCLOHCompact Values.Padding",
      "DotNETRuntimePrivate:BGCOverflow_V1 GenNumber",
      "DotNETRuntimePrivate:GCPerHeapHistory_V1 ClrInstanceID",
      // It turns a mechanism into a bit's index, and a heap index over 2^31 into 0.
      "DotNETRuntime:GCPerHeapHistory_V3 CompactMechanisms",
      "DotNETRuntime:GCPerHeapHistory_V3 ExpandMechanisms",
      "DotNETRuntime:GCPerHeapHistory_V3 HeapIndex",
  };
  // It takes these for a version without the field.
  for (const std::string phase : {"Begin", "1stNonConEnd", "1stConEnd", "2ndNonConBegin", "2ndNonConEnd",
                                  "2ndConBegin", "2ndConEnd", "PlanEnd", "SweepEnd"}) {
    names.insert("DotNETRuntimePrivate:BGC" + phase + " ClrInstanceID");
  }
  return names;
}

class TraceEventRoundTrip : public testing::Test {
  void SetUp() override {
    if (!ROUND_TRIP_EVENTPIPE) GTEST_SKIP() << "built without EventPipe";
    REQUIRE_TOOL("dotnet");
  }
};

TEST_F(TraceEventRoundTrip, OurManifest) {
  TraceEventReport report = ThroughTraceEvent(Ours());
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_THAT(report.bytes_only, IsEmpty());
  std::erase_if(report.not_built_in, [](const std::string& name) { return !name.starts_with("DotNET"); });
  EXPECT_EQ(report.not_built_in, NotBuiltIn());
}

TEST_F(TraceEventRoundTrip, DotNetsManifest) {
  REQUIRE_REAL_MANIFESTS();
  TraceEventReport report = ThroughTraceEvent(DotNet());
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_THAT(report.bytes_only, IsEmpty());
  std::erase_if(report.not_built_in,
                [](const std::string& name) { return name.find("GC") > name.find(' '); });
  EXPECT_THAT(report.not_built_in, testing::IsSubsetOf(NotBuiltIn()));
}

TEST_F(TraceEventRoundTrip, WholeSchema) {
  const TraceEventReport report = ThroughTraceEvent(WholeSchema());
  EXPECT_THAT(report.faults, IsEmpty());
  // A decoder stops at a SID, or at a count or length that is not a u16 directly before its field.
  std::set<std::string> events;
  for (const std::string& name : report.bytes_only) events.insert(name.substr(0, name.find(' ')));
  EXPECT_THAT(events, ElementsAre("Schema_Cover:Arrays", "Schema_Cover:Binary", "Schema_Cover:Records",
                                  "Schema_Cover:SizedStrings", "Schema_Cover:Structs"));
}

TEST_F(TraceEventRoundTrip, NoticesAWrongValue) {
  const test::TempDir folder;
  EXPECT_THAT(ThroughTraceEvent(Mismatched(folder)).faults,
              Contains(HasSubstr("Numbers Int16, from the metadata")));
}

class LttngRoundTrip : public testing::Test {
  void SetUp() override {
    if (!ROUND_TRIP_LTTNG) GTEST_SKIP() << "built without LTTng";
    REQUIRE_TOOL("lttng-sessiond");
    REQUIRE_TOOL("babeltrace2");
  }
};

TEST_F(LttngRoundTrip, OurManifest) { EXPECT_THAT(ThroughLttng(Ours()), IsEmpty()); }

TEST_F(LttngRoundTrip, DotNetsManifest) {
  REQUIRE_REAL_MANIFESTS();
  EXPECT_THAT(ThroughLttng(DotNet()), IsEmpty());
}

TEST_F(LttngRoundTrip, WholeSchema) { EXPECT_THAT(ThroughLttng(WholeSchema()), IsEmpty()); }

TEST_F(LttngRoundTrip, NoticesAWrongValue) {
  const test::TempDir folder;
  EXPECT_THAT(ThroughLttng(Mismatched(folder)), Contains(HasSubstr("Numbers: Int16")));
}

}  // namespace
}  // namespace gcevents::roundtrip
