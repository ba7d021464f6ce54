#include "generator/diff.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "tests/support/docs.h"
#include "tests/support/files.h"
#include "tests/support/process.h"
#include "tests/support/require.h"

namespace gcevents::manifest {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAreArray;
using Strings = std::vector<std::string>;
using Edits = std::vector<std::pair<std::string, std::string>>;

std::filesystem::path ShippedPath() { return test::SourceDir() / "tests/diff/shipped.man"; }

// Makes each replacement everywhere.
std::string Edited(const Edits& edits) {
  std::string text = test::ReadFile(ShippedPath());
  for (const auto& [from, to] : edits) {
    EXPECT_THAT(text, HasSubstr(from));
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

std::vector<Finding> FindingsOf(const Edits& edits) {
  return Diff(Parse(Source::Read(ShippedPath())), Parse(Source("new.man", Edited(edits))));
}

constexpr const char* kHeap = R"(<data name="Heap" inType="win:UInt32"/>)";
constexpr const char* kKind = R"(<data name="Kind" inType="win:UInt16" map="Root"/>)";
constexpr const char* kBytes = R"(<data name="Bytes" inType="win:UInt64"/>)";
constexpr const char* kTime = R"(<data name="Time" inType="win:Double"/>)";
constexpr const char* kStack = R"(<map value="0" message="Stack"/>)";
constexpr const char* kSteal = R"(<map value="3" message="Steal"/>)";
constexpr const char* kMark =
    R"(<event symbol="Mark" value="1" template="Mark" level="win:Informational" keywords="GC"/>)";
constexpr const char* kSameHeader = R"(level="win:Informational" keywords="GC")";

std::string Join(std::initializer_list<const char*> parts) {
  std::string text;
  for (const char* part : parts) text += part;
  return text;
}

Edits::value_type After(const std::string& text, const std::string& more) { return {text, text + more}; }

Edits NewVersion(const std::string& fields, const std::string& attributes = kSameHeader,
                 const std::string& maps = "") {
  return {
      After("<templates>", R"(<template tid="Next">)" + fields + "</template>"), After("<maps>", maps),
      After(kMark, R"(<event symbol="Mark_V1" value="1" version="1" template="Next" )" + attributes + "/>")};
}

Edits NewVersionWithMap(const std::string& entries) {
  return NewVersion(Join({kHeap, R"(<data name="Kind" inType="win:UInt16" map="Root2"/>)", kBytes}),
                    kSameHeader, R"(<valueMap name="Root2">)" + entries + "</valueMap>");
}

struct Case {
  const char* name;
  Edits edits;
  Strings breaking;
  Strings safe{};
};

std::vector<Case> Cases() {
  return {
      {"reordered XML",
       {{kMark, ""},
        After(R"(keywords="GC Handles"/>)", kMark),
        {kStack, ""},
        After(R"(symbol="Older"/>)", kStack)},
       {}},
      {"reworded", {{"Collections.", "All of them."}, {"An older generation", "Cards"}}, {}},
      {"template and map renamed",
       {{R"(tid="Mark")", R"(tid="M")"}, {R"(template="Mark")", R"(template="M")"}, {R"("Root")", R"("R")"}},
       {}},
      {"shown in hex", {{"win:UInt64", "win:HexInt64"}}, {}},

      {"provider renamed", {{R"(provider name="Heap")", R"(provider name="Pile")"}}, {"provider-renamed"}},
      {"new GUID", {{"0b7e5c1a", "1b7e5c1a"}}, {"provider-guid-changed"}},
      {"provider replaced",
       {{R"(name="Heap" guid="{0)", R"(name="Pile" guid="{1)"}},
       {"provider-removed"},
       {"provider-added"}},
      {"fewer defaults",
       {{R"(defaultKeywords="GC Handles")", R"(defaultKeywords="Handles")"}},
       {"default-keywords-changed"}},

      {"keyword moved", {{R"(mask="0x1")", R"(mask="0x10")"}}, {"keyword-bit-changed"}},
      {"keywords swapped",
       {{R"("GC" mask="0x1")", R"("GC" mask="0x2")"}, {R"(s" mask="0x2")", R"(s" mask="0x1")"}},
       {"keyword-bit-changed", "keyword-bit-changed"}},
      {"keyword renamed", {{"Handles", "Roots"}}, {}, {"keyword-renamed"}},
      {"unused keyword replaced",
       {{R"("Spare" mask="0x4")", R"("Extra" mask="0x8")"}},
       {},
       {"keyword-removed", "keyword-added"}},

      {"event removed", {{kMark, ""}}, {"event-removed"}},
      {"version removed",
       {{R"(<event symbol="Stop" value="3" opcode="win:Stop" channel="debug"/>)", ""}},
       {"version-removed"}},
      {"event renamed", {{R"(symbol="Mark")", R"(symbol="Trace")"}}, {"event-renamed"}},
      {"name passed to another event",
       {{R"(symbol="Mark")", R"(symbol="OldMark")"},
        After(R"(keywords="GC Handles"/>)", R"(<event symbol="Mark" value="9"/>)")},
       {"event-renamed"},
       {"event-added"}},
      {"id changed", {{R"("Mark" value="1")", R"("Mark" value="9")"}}, {"event-renumbered"}},
      {"version bumped in place",
       {{R"("Mark" value="1")", R"("Mark" value="1" version="1")"}},
       {"event-renumbered"}},
      {"id reused", {{kMark, R"(<event symbol="Sweep" value="1"/>)"}}, {"event-removed", "id-reused"}},
      {"id reused by another version",
       {{kMark, R"(<event symbol="Sweep" value="1" version="2"/>)"}},
       {"event-removed", "id-reused"}},
      {"id of an event without fields reused",
       {After(kMark,
              R"(<event symbol="Sweep_V2" value="3" version="2" opcode="win:Stop" channel="debug"/>)")},
       {"id-reused"}},
      {"version under another spelling",
       {After(kMark, R"(<event symbol="Stop2" value="3" version="2" opcode="win:Stop" channel="debug"/>)")},
       {},
       {"version-added"}},
      {"event added", {After(kMark, R"(<event symbol="Sweep" value="9"/>)")}, {}, {"event-added"}},
      {"more verbose", {{"win:Informational", "win:Verbose"}}, {"event-level-changed"}},
      {"less verbose", {{"win:Verbose", "win:Warning"}}, {}, {"event-level-widened"}},
      {"keyword lost", {{R"( keywords="GC Handles")", R"( keywords="GC")"}}, {"event-keywords-changed"}},
      {"first keyword", {After(R"(symbol="Stop")", R"( keywords="GC")")}, {"event-keywords-changed"}},
      {"another keyword", {{R"( keywords="GC")", R"( keywords="GC Spare")"}}, {}, {"event-keywords-widened"}},
      {"opcode", {After(R"(symbol="Mark")", R"( opcode="win:Start")")}, {"event-opcode-changed"}},
      {"channel",
       {{R"("1" opcode="win:Stop" channel="debug")", R"("1" opcode="win:Stop")"}},
       {"event-channel-changed"}},
      {"channel renamed", {{"Heap/Debug", "Heap/Trace"}}, {"event-channel-changed", "event-channel-changed"}},
      {"channel's keyword taken",
       {After("<channels>", R"(<channel name="Heap/Admin" value="30"/>)")},
       {"event-channel-changed", "event-channel-changed"}},
      {"channel added last", {After(R"(type="Debug"/>)", R"(<channel name="Heap/Admin"/>)")}, {}},
      {"channel given", {After(R"(symbol="Mark")", R"( channel="debug")")}, {}},
      {"keywords give way to a channel",
       {{R"( keywords="GC")", R"( channel="debug")"}},
       {"event-keywords-changed"}},

      {"field appended", {After(kBytes, kTime)}, {"field-added"}},
      {"field inserted", {After(kHeap, kTime)}, {"field-added"}},
      {"field removed", {{kHeap, ""}}, {"field-removed"}},
      {"field renamed", {{R"(name="Bytes")", R"(name="Size")"}}, {"field-renamed"}},
      {"count renamed", {{R"("Count")", R"("Total")"}}, {"field-renamed"}},
      {"fields reordered", {{kHeap, ""}, After(kKind, kHeap)}, {"field-reordered"}},
      {"field retyped", {{"win:UInt64", "win:Int64"}}, {"field-retyped"}},
      {"count fixed", {{R"(count="Count")", R"(count="2")"}}, {"field-retyped"}},
      {"member added", {After(R"(map="Pin"/>)", kTime)}, {"field-added"}},
      {"member retyped", {{"win:Pointer", "win:UInt64"}}, {"field-retyped"}},
      {"map dropped", {{R"( map="Root")", ""}}, {"field-map-removed"}},
      {"map given", {After(R"(data name="Heap")", R"( map="Root")")}, {}, {"field-map-added"}},
      {"flags become values", {{"bitMap", "valueMap"}}, {"field-retyped"}},

      {"value added", {After(kStack, kSteal)}, {"enum-value-added"}},
      {"flag added in a struct",
       {After(R"(<bitMap name="Pin">)", R"(<map value="0x2" message="Weak"/>)")},
       {"enum-value-added"}},
      {"second name for a value",
       {After(kStack, R"(<map value="0" message="Frame"/>)")},
       {},
       {"enum-alias-added"}},
      {"name for no flags",
       {After(R"(<bitMap name="Pin">)", R"(<map value="0" message="None"/>)")},
       {},
       {"enum-alias-added"}},
      {"values swapped as they get symbols",
       {{R"("0" message="Stack")", R"("1" message="Stack" symbol="kStack")"},
        {R"("1" message="Handle")", R"("0" message="Handle" symbol="kHandle")"}},
       {"enum-value-renumbered"}},
      {"value removed", {{kStack, ""}}, {"enum-value-removed"}},
      {"values swapped",
       {{R"("0" message="Stack")", R"("1" message="Stack")"},
        {R"("1" message="Handle")", R"("0" message="Handle")"}},
       {"enum-value-renumbered"}},
      {"value renamed", {{R"("Stack")", R"("Frame")"}}, {}, {"enum-value-renamed"}},

      {"appended version", NewVersion(Join({kHeap, kKind, kBytes, kTime})), {}, {"version-added"}},
      {"version inserts", NewVersion(Join({kHeap, kTime, kKind, kBytes})), {"version-not-appended"}},
      {"version drops", NewVersion(Join({kHeap, kKind})), {"version-not-appended"}},
      {"declared relayout",
       NewVersion(kTime, Join({kSameHeader, R"( gce:relayout="true")"})),
       {},
       {"version-relayout"}},
      {"version hides from subscribers",
       NewVersion(Join({kHeap, kKind, kBytes}), R"(level="win:Verbose" keywords="Spare")"),
       {"event-level-changed", "event-keywords-changed"},
       {"version-added"}},
      {"version with a longer map", NewVersionWithMap(Join({kStack, kSteal})), {}, {"version-added"}},
      {"version renumbers",
       NewVersionWithMap(R"(<map value="7" message="Stack"/>)"),
       {"version-not-appended"}},
  };
}

TEST(Diff, EachEditGetsItsFindingsAndNoOthers) {
  for (const Case& c : Cases()) {
    SCOPED_TRACE(c.name);
    Strings breaking, safe;
    for (const Finding& finding : FindingsOf(c.edits)) {
      (finding.is_breaking() ? breaking : safe).push_back(finding.rule);
      EXPECT_NE(finding.effect, "");
    }
    EXPECT_THAT(breaking, UnorderedElementsAreArray(c.breaking));
    EXPECT_THAT(safe, UnorderedElementsAreArray(c.safe));
  }
}

TEST(Diff, AFirstChannelHidesAnEventWithoutKeywordsFromEtwSessions) {
  const std::vector<Finding> findings = Diff(Parse(Source("old.man", Edited({{R"( channel="debug")", ""}}))),
                                             Parse(Source::Read(ShippedPath())));
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].rule, "event-keywords-changed");
  EXPECT_EQ(findings[0].remedy, "leave it without a channel");
}

TEST(Diff, TheDocsListEveryRule) {
  const std::string page = test::ReadFile(test::SourceDir() / "docs/versioning.md");
  for (const Case& c : Cases()) {
    for (const Strings& rules : {c.breaking, c.safe}) {
      for (const std::string& rule : rules) EXPECT_NE(page.find("`" + rule + "`"), std::string::npos) << rule;
    }
  }
}

TEST(Diff, TheRemedyNamesTheNextVersionOfEachCarrier) {
  const std::vector<Finding> findings = FindingsOf({After(kStack, kSteal)});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].events, ElementsAre("Mark"));
  EXPECT_THAT(findings[0].remedy, HasSubstr("add Mark_V1"));
}

TEST(Diff, SaysWhetherSubscriptionsByNameGetTheOldVersion) {
  EXPECT_THAT(FindingsOf(NewVersion(Join({kHeap, kKind, kBytes, kTime}))).at(0).effect,
              HasSubstr("to Mark still get it"));
  const char* others =
      R"(<map value="1" message="Handle"/><map value="2" message="An older generation" symbol="Older"/>)";
  EXPECT_THAT(FindingsOf(NewVersionWithMap(Join({kStack, others, kSteal}))).at(0).effect,
              HasSubstr("to Mark still get it"));
  EXPECT_THAT(FindingsOf(NewVersionWithMap(kSteal)).at(0).effect, HasSubstr("to Mark must follow too"));
  const char* reworded =
      R"(<map value="1" message="Handle"/><map value="2" message="Cards" symbol="Older"/>)";
  EXPECT_THAT(FindingsOf(NewVersionWithMap(Join({kStack, reworded}))).at(0).effect,
              HasSubstr("to Mark still get it"));
  const Edits retyped = NewVersion(Join({kHeap, kKind, R"(<data name="Bytes" inType="win:Double"/>)"}),
                                   Join({kSameHeader, R"( gce:relayout="true")"}));
  EXPECT_THAT(FindingsOf(retyped).at(0).effect, HasSubstr("to Mark must follow too"));

  // A span of structs with the longer map is no span of the old structs.
  const Edits in_struct = {
      After(
          "<maps>",
          R"(<bitMap name="Pin2"><map value="1" message="Interior"/><map value="2" message="Weak"/></bitMap>)"),
      After("<templates>", R"(<template tid="Next"><data name="Count" inType="win:UInt32"/>
          <struct name="Values" count="Count">
            <data name="Address" inType="win:Pointer"/><data name="Flags" inType="win:UInt8" map="Pin2"/>
          </struct></template>)"),
      After(kMark, R"(<event symbol="Pins_V1" value="2" version="1" template="Next" level="win:Verbose"
          keywords="GC Handles"/>)")};
  EXPECT_THAT(FindingsOf(in_struct).at(0).effect, HasSubstr("to Pins must follow too"));
}

TEST(Diff, TheDocsAddAnEventAndAVersionSafely) {
  Edits edits;
  Manifest shipped = Parse(Source::Read(ShippedPath()));
  Strings rules;
  for (const std::string& block : test::CodeBlocks("versioning.md", "xml")) {
    const std::size_t event = block.find("<event");
    edits.push_back(After("<templates>", block.substr(0, event)));
    edits.push_back(After(kMark, block.substr(event)));
    Manifest edited = Parse(Source("new.man", Edited(edits)));
    for (const Finding& finding : Diff(shipped, edited)) rules.push_back(finding.rule);
    shipped = std::move(edited);
  }
  EXPECT_THAT(rules, ElementsAre("event-added", "version-added"));
}

TEST(Diff, CountsColumnsInCharactersOnALongLine) {
  std::string padding = "<!--";
  for (int i = 0; i < 3000; ++i) padding += "é";
  const Manifest edited = Parse(Source("new.man", Edited({After(kStack, "\n" + padding + "-->" + kSteal)})));
  EXPECT_EQ(edited.source.Where(Diff(Parse(Source::Read(ShippedPath())), edited).at(0).new_offset),
            "new.man:18:3008");
}

class DiffCommand : public testing::Test {
 protected:
  DiffCommand() {
    std::filesystem::copy_file(ShippedPath(), folder_ / "old.man");
    Edit({After(kStack, std::string("\n            ") + kSteal)});
  }

  void Edit(const Edits& edits) const { test::WriteFile(folder_ / "new.man", Edited(edits)); }

  test::Outcome Run(Strings arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), {test::Program("gcevents"), "diff"});
    return test::RunCommand({arguments, {}, folder_.path(), input});
  }

  test::TempDir folder_;
};

TEST_F(DiffCommand, PrintsWhatTheDocsShow) {
  const test::Outcome outcome = Run({"old.man", "new.man"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, StartsWith("new.man:18:13: error: "));
  EXPECT_THAT(test::ReadFile(test::SourceDir() / "docs/versioning.md"), HasSubstr(outcome.out));
}

TEST_F(DiffCommand, PrintsJson) {
  const test::Outcome outcome = Run({"old.man", "new.man", "--format", "json"});
  EXPECT_EQ(outcome.status, 1);
  std::string json = outcome.out;
  std::erase_if(json, [](char c) { return c == ' ' || c == '\n'; });
  EXPECT_THAT(json,
              StartsWith(R"({"breaking":1,"safe":0,"findings":[{"rule":"enum-value-added","breaking":true,)"
                         R"("provider":"Heap","events":["Mark"],"change":")"));
  EXPECT_THAT(json, testing::EndsWith(R"("old":{"file":"old.man","line":16,"column":11},)"
                                      R"("new":{"file":"new.man","line":18,"column":13}}]})"));
}

TEST_F(DiffCommand, ReadsTheOldManifestFromAPipeAndPassesSafeChanges) {
  const std::string shipped = test::ReadFile(ShippedPath());
  EXPECT_EQ(Run({"-", "old.man"}, shipped).out, "No changes.\n");
  Edit(NewVersion(Join({kHeap, kKind, kBytes, kTime})));
  const test::Outcome outcome = Run({"-", "new.man"}, shipped);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("EventPipe and ETW get Mark_V1 in place of Mark"));
  EXPECT_THAT(outcome.out, HasSubstr("<stdin>:40:11: note:"));
}

TEST_F(DiffCommand, TellsBadInputFromBadUsage) {
  const test::Outcome empty = Run({"-", "new.man"});  // As when `git show` has failed.
  EXPECT_EQ(empty.status, 1);
  EXPECT_THAT(empty.err, StartsWith("<stdin>:1:1: error:"));
  EXPECT_EQ(Run({"missing.man", "new.man"}).status, 2);
  EXPECT_EQ(Run({"-", "-"}).status, 2);
}

TEST_F(DiffCommand, ABaselineFailsTheBuildUntilTheBreakIsUndoneOrAccepted) {
  test::WriteFile(folder_ / "CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.22)
    project(guarded CXX)
    include(${MODULE})
    add_library(gcevents::runtime INTERFACE IMPORTED)
    gcevents_add_events(heap MANIFEST new.man NAMESPACE no BASELINE old.man))");
  test::OutputOf({{CMAKE_COMMAND, "-S", folder_.path(), "-B", folder_ / "build",
                   "-DMODULE=" + (test::SourceDir() / "cmake/AddEvents.cmake").string(),
                   "-DGCEVENTS_GENERATOR=" + test::Program("gcevents-generate")}});
  const auto build = [&] {
    return test::RunCommand({{CMAKE_COMMAND, "--build", folder_ / "build", "--target", "heap_generate"}});
  };
  for (int attempt = 0; attempt < 2; ++attempt) {
    const test::Outcome outcome = build();
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("[enum-value-added]"));
  }
  test::WriteFile(folder_ / "old.man", test::ReadFile(folder_ / "new.man"));
  EXPECT_EQ(build().status, 0);
  EXPECT_TRUE(exists(folder_ / "build/heap.generated/no/events.h"));  // To CMake, "no" is also false.
  test::WriteFile(folder_ / "old.man", Edited({After(kBytes, kTime)}));
  EXPECT_NE(build().status, 0);
}

Manifest Real(const char* name) { return Parse(Source::Read(*test::RealManifestsDir() / name)); }

TEST(RealDiff, TwoReleasesOfDotNet) {
  REQUIRE_REAL_MANIFESTS();
  Strings breaking;
  std::map<std::string, int> safe;
  for (const Finding& finding : Diff(Real("ClrEtwAll-2.0.man"), Real("ClrEtwAll.man"))) {
    if (finding.is_breaking()) {
      breaking.push_back(finding.rule + " " + finding.events.at(0));
    } else {
      ++safe[finding.rule];
    }
  }
  EXPECT_THAT(breaking,
              ElementsAre("enum-value-added ModuleDCStartV2", "enum-value-added MethodDCStartV2",
                          "enum-value-added ILStubGenerated", "enum-value-added BulkType",
                          "event-renamed MethodJitInliningFailed", "event-renamed MethodJitTailCallFailed",
                          "event-keywords-changed EventSource", "event-opcode-changed EventSource",
                          "enum-value-added DomainModuleDCStart", "enum-value-added MethodDCStart",
                          "event-renamed CCWRefCountChange"));
  EXPECT_EQ(safe,
            (std::map<std::string, int>{
                {"event-added", 18}, {"keyword-added", 5}, {"keyword-renamed", 1}, {"version-added", 1}}));
}

TEST(RealDiff, OursDiffersFromDotNetsOnlyInWhatItLeavesOutAndInNewerValues) {
  REQUIRE_REAL_MANIFESTS();
  std::set<std::string> rules;
  std::string root_kinds;
  for (const Finding& finding :
       Diff(Real("ClrEtwAll.man"), Parse(Source::Read(test::SourceDir() / "manifest/gc-events.man")))) {
    // .NET itself has since raised this one's level.
    if (finding.rule == "event-level-changed" && finding.events == Strings{"GCDynamicEvent"}) continue;
    if (finding.is_breaking()) rules.insert(finding.rule);
    if (finding.rule == "event-removed") {
      EXPECT_THAT(finding.events, testing::Each(testing::Not(HasSubstr("GC"))));
    }
    if (finding.events == Strings{"GCBulkRootEdge", "GCMarkWithType"})
      root_kinds = finding.change + "; " + finding.remedy;
  }
  EXPECT_THAT(rules, ElementsAre("default-keywords-changed", "enum-value-added", "event-removed",
                                 "provider-removed"));
  EXPECT_THAT(root_kinds, HasSubstr("DependentHandle (6), NewFQ (7), Steal (8) and BGC (9)"));
  EXPECT_THAT(root_kinds, HasSubstr("GCMarkWithType_V1"));
}

TEST(RealDiff, NoManifestDiffersFromItself) {
  REQUIRE_REAL_MANIFESTS();
  for (const auto& file : std::filesystem::directory_iterator(*test::RealManifestsDir())) {
    if (file.path().extension() != ".man") continue;
    EXPECT_THAT(Diff(Parse(Source::Read(file)), Parse(Source::Read(file))), IsEmpty()) << file;
  }
}

}  // namespace
}  // namespace gcevents::manifest
