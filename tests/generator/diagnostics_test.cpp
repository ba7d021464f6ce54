#include <gmock/gmock.h>

#include <random>

#include "generator/manifest.h"
#include "tests/generator/manifests.h"

namespace gcevents::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

std::string ErrorsIn(const std::string& bytes) {
  try {
    manifest::Parse({"m.man", bytes});
    return "";
  } catch (const manifest::InvalidManifest& errors) {
    return errors.what();
  }
}

std::string Template(const std::string& fields) {
  return "<templates><template tid='T'>" + fields + "</template></templates>";
}

TEST(Diagnostics, ShowThePlaceTheLineAndTheNearestName) {
  EXPECT_EQ(ErrorsIn(ManifestWith(Template("\n\t<data name='Größe' inType='win:Uint32'/>\n"))),
            "m.man:3:29: error: unknown type 'win:Uint32'; did you mean 'win:UInt32'? [unknown-type]\n"
            "   <data name='Größe' inType='win:Uint32'/>\n"
            "                              ^\n");
}

TEST(Diagnostics, EachFaultGetsOneErrorWithItsRuleAndRemedy) {
  struct Case {
    std::string body;
    const char* rule;
    const char* remedy;
  };
  const std::string count = "<data name='Count' inType='win:UInt8'/>";
  for (const Case& bad : std::vector<Case>{
           {"<events><event value='1'></events>", "malformed-xml", "check the tags"},
           {"<events><event value='1' value='2'/></events>", "malformed-xml", "remove one"},
           {"<events><event value='1' message='a & b'/></events>", "malformed-xml", "&amp;"},
           {"<events><event value='1' message='&#0;'/></events>", "malformed-xml", "&amp;"},
           {"<events><event value='1' message='&#xD800;'/></events>", "malformed-xml", "no character"},
           {"<events><event value='1' message='\xE9'/></events>", "bad-encoding", "UTF-8"},
           {"<events><event value='1' message='&#xFFFF;'/></events>", "malformed-xml", "no character"},
           {"<!-- \xF4\x90\x80\x80 -->", "bad-encoding", "UTF-8"},
           {"<events xmlns:x=''/>", "malformed-xml", "name a namespace"},
           {"<events><x:event value='1'/></events>", "malformed-xml", "bind it"},
           {"<events><event value='1' verison='2'/></events>", "unknown-attribute", "'version'?"},
           {"<events><event value='1' gce:relayuot='true'/></events>", "unknown-attribute",
            "'gce:relayout'?"},
           {"<events><event value='1' gec:relayout='true'/></events>", "unknown-attribute",
            "'gce:relayout'?"},
           {Template("data name='A' inType='win:UInt8'/>"), "stray-text", "missing '<'"},
           {"<events><evnet value='1'/></events>", "unknown-element", "'event'?"},
           {"<events><event/></events>", "missing-attribute", "'value'"},
           {"<events><event value='65536'/></events>", "out-of-range", "0 to 65535"},
           {"<events><event value='1' version='-1'/></events>", "out-of-range", "0 to 255"},
           {"<events><event value='one'/></events>", "bad-number", "0 to 65535"},
           {"<events><event value='1'/><event value='0x1' version='0'/></events>", "duplicate-event",
            "line 2"},
           {"<events><event value='1' symbol='A'/><event value='2' symbol='A'/></events>", "duplicate-symbol",
            "line 2"},
           {"<events><event value='1' level='win:Info'/></events>", "unknown-level", "; d"},
           {"<events><event value='1' level='Error'/></events>", "unknown-level", "'win:Error'?"},
           {"<events><event value='1' keywords='A,B'/></events>", "unknown-keyword", "with spaces"},
           {"<keywords><keyword name='K' mask='0x1FFFFFFFFFFFFFFFF'/></keywords>", "out-of-range", "0 to"},
           {"<events><event value='1' channel='C'/></events>", "unknown-channel", "declare it"},
           {"<events><event value='1' message='$(string.S)'/></events>", "unknown-string", "stringTable"},
           {"<keywords><keyword name='Heap' mask='1'/></keywords><events><event value='1' keywords='Heap "
            "heaps'/></events>",
            "unknown-keyword", "'Heap'?"},
           {"<tasks><task name='T' value='1'><opcodes><opcode name='Sweep' "
            "value='10'/></opcodes></task></tasks>"
            "<events><event value='1' task='T' opcode='Swep'/></events>",
            "unknown-opcode", "'Sweep'?"},
           {Template("") + "<events><event value='1' template='t'/></events>", "unknown-template", "'T'?"},
           {Template("<data name='A' inType='win:UInt8' map='M'/>"), "unknown-map", "declare it"},
           {Template(count + "<data name='A' inType='win:UInt8' count='Cuont'/>"), "unknown-field",
            "'Count'?"},
           {Template("<data name='A' inType='win:UInt8' count='Count'/>" + count), "unknown-field", "before"},
           {Template("<data name='F' inType='win:Float'/><data name='A' inType='win:UInt8' count='F'/>"),
            "bad-count", "integer"},
           {Template(count + count), "duplicate-field", "line 2"},
           {Template("<data name='A' inType='win:Binary'/>"), "missing-length", "'length'"},
           {Template("<data name='A' inType='win:UInt32' length='3'/>"), "bad-length", "'count'"},
           {Template("<struct name='S'/>"), "empty-struct", "<data>"},
           {Template("<data name='A' inType='win:UInt64' count='9000'/>"), "payload-too-large", "65280"},
           {Template("<data name='A' inType='win:UnicodeString' count='40000'/>"), "payload-too-large",
            "80000"},
       }) {
    const std::vector<std::string> lines = Lines(ErrorsIn(ManifestWith(bad.body)));
    EXPECT_THAT(lines, ElementsAre(AllOf(StartsWith("m.man:2:"), HasSubstr(bad.remedy),
                                         EndsWith(std::string("[") + bad.rule + "]")),
                                   testing::_, EndsWith("^")))
        << bad.body;
  }
}

TEST(Diagnostics, AllComeInOneRunInFileOrder) {
  const std::vector<std::string> lines = Lines(ErrorsIn(ManifestWith(
      "<events><event value='1' task='X'/></events>\n" + Template("<data name='A' inType='int'/>") +
      "\n<keywords><keyword name='K' mask='z'/></keywords>")));
  ASSERT_EQ(lines.size(), 9U);
  EXPECT_THAT(lines[0], AllOf(StartsWith("m.man:2:32:"), EndsWith("[unknown-task]")));
  EXPECT_THAT(lines[3], AllOf(StartsWith("m.man:3:"), EndsWith("[unknown-type]")));
  EXPECT_THAT(lines[6], AllOf(StartsWith("m.man:4:"), EndsWith("[bad-number]")));
}

TEST(Diagnostics, OtherFilesAreNamedAsSuch) {
  EXPECT_THAT(ErrorsIn("\n"), HasSubstr("the file is empty"));
  EXPECT_THAT(ErrorsIn("<html/>"), HasSubstr("[not-a-manifest]"));
  EXPECT_THAT(ErrorsIn("<instrumentationManifest/>"), HasSubstr("[no-provider]"));
  EXPECT_THAT(ErrorsIn(ManifestWith("") + "<more/>"), HasSubstr("second root"));
}

std::string Repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Diagnostics, LimitsAreRefused) {
  EXPECT_THAT(ErrorsIn(std::string(manifest::kMaxManifestBytes + 1, ' ')), HasSubstr("[file-too-large]"));
  EXPECT_THAT(ErrorsIn(Repeated("<a>", 2'000'001)), HasSubstr("[file-too-large]"));
  EXPECT_THAT(ErrorsIn(Repeated("<a>", 100'000) + Repeated("</a>", 100'000)),
              HasSubstr("[nesting-too-deep]"));
  EXPECT_THAT(ErrorsIn("<a b='" + std::string(70'000, 'x') + "'/>"), HasSubstr("[value-too-long]"));
  EXPECT_THAT(ErrorsIn(ManifestWith(Repeated("<bad/>", 5000))), HasSubstr("[too-many-errors]"));
  std::string fields;
  for (int i = 0; i < 257; ++i) fields += "<data inType='win:UInt8' name='F" + std::to_string(i) + "'/>";
  EXPECT_THAT(ErrorsIn(ManifestWith(Template(fields))), HasSubstr("[too-many-fields]"));
}

TEST(Diagnostics, AnyDamageGivesAManifestOrErrorsThatSayWhere) {
  const std::string whole = ReadFile(SourceDir() / "tests/core/sample.man");
  std::mt19937 random(4);
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = whole;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      damaged.replace(random() % damaged.size(), random() % 12,
                      whole.substr(random() % whole.size(), random() % 12));
    }
    const std::string errors = ErrorsIn(damaged);
    if (errors.empty()) continue;
    ASSERT_THAT(Lines(errors)[0], AllOf(StartsWith("m.man:"), HasSubstr(": error: "), EndsWith("]")));
  }
}

TEST(Manifest, ChannelsLevelsAndLocalOpcodesGetTheirNumbers) {
  const manifest::Manifest parsed = manifest::Parse({"m.man", ManifestWith(R"(
      <channels><channel name='A' value='16'/><importChannel name='System' chid='S'/><channel name='B'/></channels>
      <levels><level name='Chatty' value='20'/></levels>
      <opcodes><opcode name='Op' value='11'/></opcodes>
      <tasks><task name='T' value='3'><opcodes><opcode name='Op' value='12'/></opcodes></task></tasks>
      <events>
        <event value='2' channel='B' opcode='Op' keywords='win:ResponseTime'/>
        <event value='1' version='4' channel='S' level='Chatty' task='T' opcode='Op'/>
      </events>)")});
  const auto numbers = [&](std::size_t index) {
    const manifest::Event& e = parsed.providers.at(0).events.at(index);
    return std::tuple(e.symbol, e.channel, e.channel_keywords, e.level, e.task, e.opcode, e.keywords);
  };
  EXPECT_THAT(numbers(0), testing::FieldsAre("Event1_V4", 8, 1ULL << 62, 20, 3, 12, 0));
  EXPECT_THAT(numbers(1), testing::FieldsAre("Event2", 17, 1ULL << 61, 0, 0, 11, 1ULL << 48));
}

TEST(Manifest, AnEventGetsTheFirstChannelWithItsNameOrId) {
  const manifest::Manifest parsed = manifest::Parse({"m.man", ManifestWith(R"(
      <channels><channel name='A' chid='B'/><channel name='B' chid='A'/></channels>
      <events><event value='1' channel='A'/><event value='2' channel='B'/></events>)")});
  EXPECT_THAT(parsed.providers.at(0).events,
              testing::Each(testing::Field(&manifest::Event::channel_name, "A")));
}

}  // namespace
}  // namespace gcevents::test
