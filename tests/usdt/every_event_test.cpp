// Whole manifests through perf, with the round-trip tests' programs and values.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>

#include "tests/dotnet/judge.h"
#include "tests/roundtrip/samples.h"
#include "tests/support/docs.h"
#include "tests/support/require.h"
#include "tests/usdt/support.h"

namespace gcevents::test {
namespace {

using testing::HasSubstr;

// What perf must show for a field. For an address, only how it starts.
std::string Shown(const manifest::Field& field, const roundtrip::Value& value) {
  const std::size_t size = FixedSize(field.type);
  if (!field.count && IsText(field.type)) return fmt::format("=\"{}\"", value.bytes);
  if (field.count || size == 0 || size > 8) return "=0x";
  if (field.type == FieldType::kDouble)
    return fmt::format("={:#x} ", std::bit_cast<std::uint64_t>(value.real));
  if (field.type == FieldType::kFloat) {
    return fmt::format("={:#x} ", std::bit_cast<std::uint32_t>(static_cast<float>(value.real)));
  }
  if (IsSigned(field.type)) return fmt::format("={} ", roundtrip::SignExtended(field.type, value.bits));
  if (field.is_hex || field.type == FieldType::kPointer) return fmt::format("={:#x} ", value.bits);
  return fmt::format("={} ", value.bits);
}

void ExpectEveryFiring(const std::filesystem::path& trace, const std::vector<roundtrip::Firing>& firings) {
  const std::vector<std::string> samples = PerfSamples(trace);
  ASSERT_EQ(samples.size(), firings.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const std::string sample = samples[i] + ' ';
    ASSERT_THAT(sample, testing::StartsWith(firings[i].tracer_name() + ' '));
    std::size_t position = 0;
    for (std::size_t j = 0; j < firings[i].values.size(); ++j) {
      const std::string shown = Shown(firings[i].fields()[j], firings[i].values[j]);
      position = sample.find('=', position);
      ASSERT_EQ(sample.substr(position, shown.size()), shown) << "field " << j << " of " << sample;
      position += shown.size();
    }
  }
}

TEST(EveryEvent, PerfShowsEveryTypeOfField) {
  REQUIRE_UPROBES();
  const TempDir folder;
  const std::filesystem::path path = SourceDir() / "tests/roundtrip/schema.man";
  OutputOf(
      {RecordCommand({"--with=perf", "--keywords=all", "--level=0", "--manifest", path, "-o", folder / "out"},
                     {Program("fire_schema_cover")})});
  const manifest::Manifest manifest = manifest::Parse(manifest::Source::Read(path));
  ExpectEveryFiring(folder / "out", roundtrip::Firings(manifest));
}

TEST(EveryEvent, PerfLttngAndEventPipeAtOnceRecordTheSame) {
  if (!GCEVENTS_WITH_LTTNG) GTEST_SKIP() << "needs the LTTng backend";
  if (!GCEVENTS_WITH_EVENTPIPE) GTEST_SKIP() << "needs the EventPipe backend";
  REQUIRE_UPROBES();
  REQUIRE_TOOL("lttng");
  REQUIRE_TOOL("babeltrace2");
  REQUIRE_TOOL("dotnet");
  const TempDir folder;
  const std::filesystem::path path = SourceDir() / "manifest/gc-events.man";
  const manifest::Manifest manifest = manifest::Parse(manifest::Source::Read(path));
  const std::string providers = "GCEVENTS_PROVIDERS=" + roundtrip::EveryProvider(manifest);

  std::vector<std::string> command{"env", "GCEVENTS_TRACE=" + (folder / "eventpipe").string(), providers,
                                   Program("fire_gc_events")};
  for (const std::string tracer : {"perf", "lttng"}) {
    command = RecordCommand({"--with", tracer, "--keywords=all", "--manifest", path, "-o", folder / tracer},
                            command);
  }
  OutputOf({command});

  const std::vector<roundtrip::Firing> firings = roundtrip::Firings(manifest);
  ExpectEveryFiring(folder / "perf", firings);
  const std::vector<std::string> lines = Lines(OutputOf({{"babeltrace2", folder / "lttng"}}));
  ASSERT_EQ(lines.size(), firings.size());
  for (std::size_t i = 0; i < lines.size(); ++i)
    ASSERT_THAT(lines[i], HasSubstr(firings[i].tracer_name() + ": "));
  // The file has an opening and a closing record too.
  EXPECT_EQ(JudgeCount(folder / "eventpipe").total, std::ssize(firings) + 2);
}

// Those that claim no name that the whole machine shares. probes_test.cpp follows the rest with other names.
TEST(PerfDocs, TheCommandsWorkAsTyped) {
  REQUIRE_UPROBES();
  REQUIRE_TOOL("bpftrace");
  if (!GCEVENTS_WITH_LTTNG) GTEST_SKIP() << "needs the LTTng backend";
  REQUIRE_TOOL("lttng");
  const std::vector<std::string> blocks = CodeBlocks("perf.md", "sh");
  const TempDir folder;
  const std::string recorded = OutputOf(AsTyped(blocks.front(), folder.path()));
  EXPECT_TRUE(recorded.find("_DotNETRuntime:GCStart_V2: (") != std::string::npos);
  EXPECT_TRUE(recorded.find(" DotNETRuntime:GCStart_V2: {") != std::string::npos);
  EXPECT_THAT(OutputOf(AsTyped(blocks.back(), folder.path())),
              testing::ContainsRegex("@bytes.[A-Za-z]+.: [0-9]+"));
}

}  // namespace
}  // namespace gcevents::test
