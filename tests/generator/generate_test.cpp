// The generate and check commands, and what compilers make of the output.
#include <fmt/core.h>
#include <gcevents/schema.h>
#include <gmock/gmock.h>
#include <utf8.h>

#include "tests/generator/manifests.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

fs::path Sample() { return SourceDir() / "tests/core/sample.man"; }

std::map<fs::path, std::string> Contents(const TempDir& folder) {
  std::map<fs::path, std::string> files;
  for (const fs::path& file : fs::directory_iterator(folder / "my")) files[file.filename()] = ReadFile(file);
  return files;
}

std::string ReplaceAll(const std::string& text, const std::string& from, const std::string& to) {
  std::string replaced;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size()) {
    replaced.append(text, done, at - done).append(to);
  }
  return replaced.append(text, done);
}

TEST(Generate, TheCommittedCopiesAreCurrent) {
  for (const fs::path& copy : fs::directory_iterator(SourceDir() / "generated")) {
    if (copy.stem() != "events") continue;
    EXPECT_TRUE(ReadFile(copy) ==
                ReadFile(BuildDir() / "generated/gc_events.generated/gc_events" / copy.filename()))
        << copy << " is stale. Run: cmake --build build --target refresh-generated";
  }
}

TEST(Generate, GivesTheSameFilesHoweverTheManifestWasSaved) {
  const std::string text = ReplaceAll(ReadFile(Sample()), "Ultraviolet", "Ultraviolett \u00E9");
  const std::string windows = ReplaceAll(text, "\n", "\r\n");
  const std::u16string wide = utf8::utf8to16("\uFEFF" + windows);
  const std::string little(reinterpret_cast<const char*>(wide.data()), wide.size() * 2);
  std::string big = little;
  for (std::size_t i = 0; i < big.size(); i += 2) std::swap(big[i], big[i + 1]);
  const std::string latin =
      "<?xml version='1.0' encoding='ISO-8859-1'?>" + ReplaceAll(text, "\u00E9", "\xE9");
  const std::string ansi_declaration = "<?xml version='1.0' encoding='Windows-1252'?>";

  std::optional<std::map<fs::path, std::string>> first;
  for (const std::string& saved :
       {text, "\uFEFF" + windows, little, big, latin, ansi_declaration + text,
        ansi_declaration + ReplaceAll(text, "\u00E9", "\xE9"), ReplaceAll(text, "  ", "\t")}) {
    const TempDir folder;
    WriteFile(folder / "mes \u00E9v\u00E9nements.man", saved);
    Generate(folder / "mes \u00E9v\u00E9nements.man", folder);
    if (!first) first = Contents(folder);
    EXPECT_TRUE(Contents(folder) == first);
  }
  EXPECT_THAT(first->at("events.md"), HasSubstr("Ultraviolett \u00E9"));
}

TEST(Generate, RewritesOnlyWhatChangesAndNothingAfterAnError) {
  const TempDir folder;
  Generate(Sample(), folder);
  const auto long_ago = fs::last_write_time(folder / "my/events.h") - std::chrono::hours(1);
  for (const char* name : {"my/events.h", "my/events.cpp"}) fs::last_write_time(folder / name, long_ago);
  WriteFile(folder / "m.man", ReplaceAll(ReadFile(Sample()), "win:Error", "win:Critical"));
  Generate(folder / "m.man", folder);
  EXPECT_EQ(fs::last_write_time(folder / "my/events.h"), long_ago);
  EXPECT_NE(fs::last_write_time(folder / "my/events.cpp"), long_ago);

  const auto before = Contents(folder);
  WriteFile(folder / "m.man", ReplaceAll(ReadFile(Sample()), "win:Error", "win:Eror"));
  const Outcome outcome = RunCommand(
      {{Program("gcevents"), "generate", folder / "m.man", "--out", folder.path(), "--namespace", "my"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("did you mean 'win:Error'?"));
  EXPECT_TRUE(Contents(folder) == before);
}

TEST(Generate, ExitStatusSaysWhoIsAtFault) {
  const TempDir folder;
  const std::string gcevents = Program("gcevents");
  EXPECT_EQ(OutputOf({{gcevents, "check", Sample()}}), "valid: 12 events in 2 providers\n");
  EXPECT_EQ(RunCommand({.arguments = {gcevents, "check", "-"}, .input = "<oops"}).status, 1);
  EXPECT_EQ(RunCommand({{gcevents, "check", "/dev/zero"}}).status, 1);
  EXPECT_EQ(RunCommand({{gcevents, "check", folder / "absent.man"}}).status, 2);
  EXPECT_EQ(RunCommand({{gcevents, "check", folder.path()}}).status, 2);
  EXPECT_EQ(RunCommand({{gcevents, "check"}}).status, 2);
  EXPECT_EQ(RunCommand({{gcevents, "chekc"}}).status, 2);
  EXPECT_EQ(RunCommand({{gcevents, "generate", Sample(), "--out", "/dev/null/x"}}).status, 2);
  EXPECT_EQ(
      RunCommand({{gcevents, "generate", Sample(), "--out", folder.path(), "--namespace", "../up"}}).status,
      2);
  const Outcome no_python =
      RunCommand({{gcevents, "generate", Sample(), "--out", folder.path()}, {{"GCEVENTS_PYTHON", "false"}}});
  EXPECT_EQ(no_python.status, 2);
  EXPECT_THAT(no_python.err, HasSubstr("Jinja2"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

// With 1 GB of address space and 20 seconds of processor time.
Outcome RunCapped(const std::vector<std::string>& arguments) {
  Command command{{"sh", "-c", "ulimit -v 1000000; ulimit -t 20; exec \"$0\" \"$@\"", Program("gcevents")}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return RunCommand(command);
}

TEST(Generate, TakesLargeManifestsAndRefusesExcessiveOnesWithinBounds) {
  if (IsSanitized()) GTEST_SKIP() << "a sanitized program needs more address space";
  const TempDir folder;
  WriteFile(folder / "m.man", ManifestOfSize(4000));
  EXPECT_EQ(RunCapped({"generate", folder / "m.man", "--out", folder.path()}).status, 0);
  WriteFile(folder / "m.man", ManifestOfSize(65'536));
  EXPECT_EQ(RunCapped({"check", folder / "m.man"}).out, "valid: 65536 events in 1 provider\n");

  const std::string filler(60'000'000, 'x');
  for (const std::string& excessive :
       {filler + filler, "<a b='" + filler + "'/>", ReplaceAll(filler.substr(0, 3'000'000), "x", "<a>"),
        ReplaceAll(ManifestOfSize(20'000), "template='T", "template='Q")}) {
    WriteFile(folder / "m.man", excessive);
    const Outcome outcome = RunCapped({"check", folder / "m.man"});
    EXPECT_EQ(outcome.status, 1) << outcome.err.substr(0, 200);
  }
}

class Compiler : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { REQUIRE_TOOL(GetParam()); }

  Outcome Compile(const std::string& code) const {
    WriteFile(folder_ / "use.cpp", code);
    return RunCommand(CompileCommand(GetParam(), folder_, folder_ / "use.cpp"));
  }

  TempDir folder_;
};

TEST_P(Compiler, TakesAwkwardNamesAndText) {
  Generate(SourceDir() / "tests/generator/awkward.man", folder_);
  const Outcome outcome =
      Compile("#include <cerrno>\n#include <climits>\n#include <cstdio>\n#include <my/events.cpp>\n");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(ReadFile(folder_ / "my/events.md"), Not(HasSubstr("<script>")));
}

TEST_P(Compiler, TakesLatestOfAWideEventWithALargeEnumThatHasGrown) {
  std::string values, fields, facts;
  for (int i = 0; i < 300; ++i) values += fmt::format("<map value='{0}' message='V{0}'/>", i);
  for (std::size_t i = 1; i < kMaxFields; ++i) {
    fields += fmt::format("<data name='F{}' inType='win:Int32'/>", i);
    facts += fmt::format("int F{};", i);
  }
  WriteFile(folder_ / "m.man", ManifestWith(fmt::format(R"(
      <maps><valueMap name='Old'>{0}</valueMap><valueMap name='New'>{0}<map value='300' message='More'/></valueMap></maps>
      <templates>
        <template tid='Old'><data name='Kind' inType='win:UInt32' map='Old'/>{1}</template>
        <template tid='New'><data name='Kind' inType='win:UInt32' map='New'/>{1}</template>
      </templates>
      <events>
        <event value='1' symbol='E' template='Old'/><event value='1' version='1' symbol='E_V1' template='New'/>
      </events>)",
                                                        values, fields)));
  Generate(folder_ / "m.man", folder_);
  const Outcome outcome = Compile("#include <my/events.h>\nstruct Facts { my::New Kind; " + facts +
                                  "};\nvoid F() { my::latest::FireE(Facts{}); }\n");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_P(Compiler, RefusesWrongArguments) {
  Generate(Sample(), folder_);
  const std::vector<std::string> lines = {
      "#include <my/events.h>",
      "using namespace my;",
      "struct Right { int Number; my::Color Color; };",
      "struct Lacking { int Number; };",
      "struct Untyped { int Number; int Color; };",
      "struct Inexact { double Number; my::Color Color; };",
      "void Fine() { FireStep_V2(1, Color::Red); latest::FireStep(Right{1, Color::Red}); }",
      "void Missing() { FireStep_V2(1); }",
      "void WrongEnum() { FireStep_V2(1, Access::Read); }",
      "void IntegerForEnum() { FireStep_V2(1, 1); }",
      "void CountAsArgument() { FirePairs(0, {}, {}); }",
      "void MissingFact() { latest::FireStep(Lacking{1}); }",
      "void IntegerFact() { latest::FireStep(Untyped{1, 1}); }",
      "void FloatFact() { latest::FireStep(Inexact{1, Color::Red}); }"};
  std::string code;
  for (const std::string& line : lines) code += line + "\n";
  const std::string errors = Compile(code).err;
  for (std::size_t line = 1; line <= lines.size(); ++line) {
    if (!lines[line - 1].starts_with("void")) continue;
    const bool is_blamed = errors.find("use.cpp:" + std::to_string(line) + ":") != std::string::npos;
    EXPECT_EQ(is_blamed, !lines[line - 1].starts_with("void Fine")) << lines[line - 1];
  }
  EXPECT_THAT(errors, HasSubstr("needs the fact 'Color'"));
  EXPECT_THAT(errors, HasSubstr("needs the fact 'Number'"));
}

TEST_P(Compiler, MakesADisabledEventOneTestAndNoCall) {
  Generate(Sample(), folder_);
  WriteFile(folder_ / "use.cpp",
            "#include <my/events.h>\nvoid F(const char* text) { my::FireSay(text, text); }\n");
  const std::string assembly =
      OutputOf(CompileCommand(GetParam(), folder_, folder_ / "use.cpp", {"-O2", "-S", "-o-"}));
  std::vector<std::string> until_return;
  for (const std::string& line : Lines(assembly.substr(0, assembly.find("\tret")))) {
    if (line.starts_with('\t') && line[1] != '.') until_return.push_back(line);
  }
  EXPECT_LE(until_return.size(), 4U) << assembly;  // Address, load, test, branch.
}

INSTANTIATE_TEST_SUITE_P(Both, Compiler, testing::Values("g++", "clang++"),
                         [](const auto& param) { return param.index == 0 ? "Gcc" : "Clang"; });

}  // namespace
}  // namespace gcevents::test
