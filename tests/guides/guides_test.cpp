// The manual's commands and C++ fragments, as they stand there. Each part's own tests run the rest.
#include <gc_events/events.h>
#include <gcevents/gc/counters.h>
#include <gcevents/gc/diagnostics.h>
#include <gcevents/gc/heap.h>
#include <gcevents/gc/heap_diagnostics.h>
#include <gcevents/session.h>
#include <gmock/gmock.h>

#include "tests/support/docs.h"
#include "tests/support/lttng.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// The first shell block of `page` that has `text`.
std::string Block(const std::string& page, const std::string& text) {
  for (const std::string& block : CodeBlocks(page, "sh")) {
    if (block.find(text) != std::string::npos) return block;
  }
  throw std::runtime_error(page + " has no commands with " + text);
}

// Makes `dotnet app.dll` run the GC program's leak.
const std::string kApp = R"sh(
  cp build/dotnet/gcprogram/gcprogram.dll app.dll
  cp build/dotnet/gcprogram/gcprogram.runtimeconfig.json app.runtimeconfig.json
  mkdir bin
  printf '#!/bin/sh\nexec "%s" "$@" leak\n' "$(command -v dotnet)" > bin/dotnet
  chmod +x bin/dotnet
  export PATH="$PWD/bin:$PATH" DOTNET_GCgen0size=800000
)sh";

// A folder that looks like a built checkout.
class Guides : public testing::Test {
 protected:
  Guides() {
    fs::create_directory_symlink(BuildDir(), folder_ / "build");
    fs::copy(SourceDir() / "manifest", folder_ / "manifest");
  }

  // Sockets go in the folder too, as a program that is killed leaves its own behind.
  std::string Type(const std::string& script) const {
    return OutputOf(AsTyped("export TMPDIR=\"$PWD\"\n" + script, folder_.path()));
  }

  const TempDir folder_{"/tmp"};  // A socket's path must be short.
};

TEST_F(Guides, TheReadmesTour) {
  REQUIRE_TOOL("dotnet");
  EXPECT_THAT(Type(kApp + "cp manifest/baseline.man shipped.man; cp manifest/gc-events.man .\n" +
                   Block("../README.md", "gcevents stats")),
              AllOf(HasSubstr("blocking"), HasSubstr("No changes.")));
  EXPECT_THAT(ReadFile(folder_ / "gc.html"), HasSubstr("<script"));
}

TEST_F(Guides, CheckAndGenerate) {
  Type(Block("manifests.md", "gcevents generate"));
  const std::string page = ReadFile(SourceDir() / "docs/manifests.md");
  EXPECT_THAT(ReadFile(folder_ / "gen/my/events.h"), HasSubstr("FireGCEnd_V1"));
  for (const fs::path& file : fs::directory_iterator(folder_ / "gen/my"))
    EXPECT_THAT(page, HasSubstr("`" + file.filename().string() + "`"));
}

TEST_F(Guides, CompareTwoManifests) {
  REQUIRE_TOOL("git");
  WriteFile(folder_ / "my.man", CodeBlocks("instrumenting.md", "xml").at(0));
  const std::string history = R"(
    git init -q; git add my.man; git -c user.name=test -c user.email=test commit -qm Ship; git tag v1
    cp my.man old.man
    sed -i 's|<event symbol|<event symbol="Idle" value="2"/>&|' my.man
    cp my.man new.man
  )";
  EXPECT_THAT(Type(history + Block("versioning.md", "gcevents diff")),
              ContainsRegex("0 breaking, 1 safe.*0 breaking, 1 safe.*\"event-added\""));
}

// tests/collector/manifest_edit_test.cpp makes the page's edits and builds them.
TEST_F(Guides, LookAtATick) {
  EXPECT_THAT(Type("ln -s /bin/true run\n" + Block("adding-an-event-version.md", "gcevents dump")),
              ContainsRegex("GCAllocationTick_V.*TypeName"));
}

TEST_F(Guides, TraceTheWorkload) {
  EXPECT_THAT(Type(Block("collector.md", "gcevents-workload") + "gcevents stats cache.nettrace"),
              ContainsRegex("collections: [1-9].*blocking"));
}

#if GCEVENTS_WITH_LTTNG
TEST_F(Guides, RecordWithLttng) {
  REQUIRE_TOOL("lttng-sessiond");
  EXPECT_THAT(Type(Block("lttng.md", "gcevents record")), HasSubstr("DotNETRuntime:GCStart_V2"));
}

TEST_F(Guides, LttngByHand) {
  REQUIRE_TOOL("lttng-sessiond");
  const LttngDaemon daemon;
  std::string lttng = "lttng() {";  // Reaches this daemon, and starts no other.
  for (const std::string& word : daemon.AsOwner({"lttng", "--no-sessiond"}).arguments) lttng += " " + word;
  Command command = AsTyped(lttng + " \"$@\"; }\n" + Block("lttng.md", "lttng create"), daemon.home());
  command.environment.merge(daemon.environment());
  EXPECT_THAT(OutputOf(command), AllOf(ContainsRegex("GCStart_V2[^\n]*Depth = [12]"),
                                       Not(HasSubstr("Depth = 0")), Not(HasSubstr("GCEnd"))));
}
#endif

TEST_F(Guides, AttachTheDotnetTools) {
  REQUIRE_TOOL("dotnet");
  EXPECT_THAT(Type(Block("live-diagnostics.md", "dotnet-counters")), HasSubstr("Status: "));
  for (const std::string trace : {"gc.nettrace", "launch.nettrace"})
    EXPECT_THAT(Type("gcevents stats " + trace), HasSubstr("blocking"));
}

TEST_F(Guides, TakeASnapshot) {
  REQUIRE_TOOL("dotnet");
  const std::string workload = R"(
    gcevents-workload cache --seconds 300 --threads 1 &
    trap 'kill $!' EXIT
    until [ -S dotnet-diagnostic-$!-* ]; do sleep 0.1; done
  )";
  WriteFile(folder_ / "snapshot.sh", Block("heap-snapshots.md", "PID"));
  EXPECT_THAT(Type(workload + "sed s/PID/$!/ snapshot.sh | sh -e"), HasSubstr("GC Heap objects"));
  EXPECT_GT(fs::file_size(folder_ / "heap.gcdump"), 0);
}

TEST_F(Guides, FindAPromotionLeakInDotnet) {
  REQUIRE_TOOL("dotnet");
  EXPECT_THAT(Type(kApp + Block("heap-snapshots.md", "DOTNET_GCGenAnalysisGen")), HasSubstr("LeakyListener"));
}

// Each fragment gets the names that it takes for granted. Its own #include lines are then repeats.

TEST_F(Guides, TheReadmeFires) {
  const std::uint32_t count = 1, depth = 2;
  const std::uint16_t instance = 0;
  const struct {
    int Count, Depth, ClrInstanceID;
  } facts{2, 0, 0};
  Session session(folder_ / "readme.nettrace", {{{gc_events::DotNETRuntime::kProviderName}}});
#include "fire.inc"
  EXPECT_EQ(session.Stop().events_written, 2);
}

TEST_F(Guides, OpenTheSocket) {
#include "open_diagnostics.inc"
  EXPECT_TRUE(fs::is_socket(gc::OpenDiagnostics()));
  gc::CloseDiagnostics();
}

TEST_F(Guides, ReadTheCounters) {
  const auto Report = [](auto... /*figures*/) { ADD_FAILURE() << "a pause without a collection"; };
#include "read_counters.inc"
}

TEST_F(Guides, DiagnoseYourOwnCollector) {
  struct EmptyHeap final : gc::WalkableHeap {
    void CollectAll() {}
    void Walk(gc::HeapVisitor& /*visitor*/) const override { ADD_FAILURE() << "nobody asked for a walk"; }
    std::vector<gc::GenerationRange> GenerationBounds() const override { return {}; }
  } heap;
  const EmptyHeap& walkable_heap = heap;
  enum { kYoung, kInducedBlockingGen2 } plan = kYoung;
  const auto FireGCStart = [](auto...) {};
  const auto FireGCEnd = FireGCStart, Mark = FireGCStart, Compact = FireGCStart;
  const auto [index, generation, promoted_bytes, mark_time] = gc::MarkSummary{1, gc::kGen0, 0, {}};
#include "own_collector.inc"
  EXPECT_EQ(plan, kYoung);
}

}  // namespace
}  // namespace gcevents::test
