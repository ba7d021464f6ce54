// A project outside the checkout follows docs/instrumenting.md and docs/installing.md to the letter.
#include <gmock/gmock.h>

#include "tests/dotnet/judge.h"
#include "tests/install/checkout.h"
#include "tests/support/docs.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

class Project : public testing::Test {
 protected:
  Project() {
    fs::create_directories(project_);
    WriteFile(project_ / "my.man", CodeBlocks("instrumenting.md", "xml").at(0));
    WriteFile(project_ / "main.cpp", CodeBlocks("instrumenting.md", "cpp").at(0));
    WriteFile(project_ / "CMakeLists.txt", CodeBlocks("instrumenting.md", "cmake").at(0));
  }

  // Installs in one place, and moves the result to another.
  void Install() const {
    OutputOf({{"cmake", "--install", BuildDir(), "--prefix", root_ / "first"}});
    fs::rename(root_ / "first", prefix_);
  }

  // Runs `script` in the project, in a mount namespace where our source and build trees are empty.
  std::string Shell(const std::string& script, std::map<std::string, std::string> environment = {}) const {
    environment["PATH"] = (prefix_ / "bin").string() + ":" + std::getenv("PATH");
    return OutputOf(
        {{"unshare", "--map-root-user", "--mount", "sh", "-ec",
          "mount -t tmpfs none \"$0\"; mount -t tmpfs none \"$1\"\n" + script, BuildDir(), SourceDir()},
         environment,
         project_});
  }

  static auto ShowsBothSweeps() {
    return AllOf(ContainsRegex("Sweep.*Young.*allocation.*4096.*512"),
                 ContainsRegex("Sweep.*Old.*low memory.*65536"));
  }

  void SetUp() override {
    if (RunCommand({{"unshare", "--map-root-user", "--mount", "true"}}).status != 0) {
      GTEST_SKIP() << "needs a kernel that allows user and mount namespaces";
    }
  }

  TempDir root_;
  fs::path prefix_ = root_ / "install\u00E9 ici";
  fs::path project_ = root_ / "mon projet \u00E0 moi";
};

TEST_F(Project, FindsTheInstalledPackageAndRebuildsOnlyWhatAnEditTouches) {
  Install();
  for (const char* generator : {"Unix Makefiles", "Ninja"}) {
    fs::remove_all(project_ / "build");
    WriteFile(project_ / "my.man", CodeBlocks("instrumenting.md", "xml").at(0));
    EXPECT_THAT(Shell(CodeBlocks("instrumenting.md", "sh").at(0), {{"CMAKE_GENERATOR", generator}}),
                ShowsBothSweeps());
    EXPECT_THAT(Shell("cmake --build build"),
                AllOf(Not(HasSubstr("Building")), Not(HasSubstr("Generating"))));

    Shell("sed -i s/win:Informational/win:Verbose/ my.man");  // Not in the header.
    EXPECT_THAT(Shell("cmake --build build"), AllOf(HasSubstr("events.cpp.o"), Not(HasSubstr("main.cpp.o"))));
    Shell("sed -i 's/mask=\"0x1\"/mask=\"0x2\"/' my.man");
    EXPECT_THAT(Shell("cmake --build build"), HasSubstr("main.cpp.o"));
    EXPECT_THAT(Shell("cmake --build build"),
                AllOf(Not(HasSubstr("Building")), Not(HasSubstr("Generating"))));
  }
}

TEST_F(Project, LinksTheInstalledCollector) {
  Install();
  WriteFile(project_ / "main.cpp", CodeBlocks("collector.md", "cpp").at(0));
  WriteFile(project_ / "CMakeLists.txt", Replaced(ReadFile(project_ / "CMakeLists.txt"), "PRIVATE my_events",
                                                  "PRIVATE gcevents::collector"));
  EXPECT_THAT(Shell("cmake -B build && cmake --build build && GCEVENTS_TRACE=t build/app && gcevents dump t"),
              HasSubstr("GCStart"));
}

TEST_F(Project, BuildsWithPkgConfig) {
  prefix_ = root_ / "prefix";  // A shell splits what pkg-config prints at spaces.
  Install();
  const std::string libraries =
      Lines(Shell("dirname \"$(find " + prefix_.string() + " -name pkgconfig)\"")).at(0);
  EXPECT_THAT(Shell(CodeBlocks("installing.md", "sh").at(1) +
                        "GCEVENTS_TRACE=t ./app; gcevents dump t --manifest my.man",
                    {{"PKG_CONFIG_PATH", libraries + "/pkgconfig"}, {"LD_LIBRARY_PATH", libraries}}),
              ShowsBothSweeps());
}

TEST_F(Project, FetchesTheSourcesAndBuildsNoTests) {
  REQUIRE_TOOL("git");
  Install();  // For gcevents dump.
  const fs::path repository = root_ / "repository";
  CopySources(repository);
  OutputOf({{"sh", "-ec",
             "git init -qb main; git add -A; git -c user.name=test -c user.email=test commit -qm Copy"},
            {},
            repository});
  WriteFile(project_ / "CMakeLists.txt",
            Replaced(ReadFile(project_ / "CMakeLists.txt"), "find_package(gcevents REQUIRED)",
                     CodeBlocks("installing.md", "cmake").at(0)));
  // With backends left out, which nothing else in the quick tests builds.
  const std::string output = Shell(
      "cmake -G Ninja -B build -DGCEVENTS_URL=\"$URL\" -DGCEVENTS_WITH_LTTNG=OFF -DGCEVENTS_WITH_USDT=OFF\n" +
          CodeBlocks("instrumenting.md", "sh").at(0) + "ldd build/app",
      {{"URL", "file://" + repository.string()}});
  EXPECT_THAT(output, AllOf(ShowsBothSweeps(), Not(HasSubstr("/tests/")), Not(HasSubstr("lttng"))));
}

TEST_F(Project, TheInstalledCommandFindsItsBridge) {
  REQUIRE_TOOL("dotnet");
  Install();
  const std::vector<std::string> program = GcProgramCommand({"blocking"});
  fs::copy(fs::path(program.at(1)).parent_path(), project_ / "app", fs::copy_options::recursive);
  if (program[0].starts_with(BuildDir().string())) GTEST_SKIP() << "the .NET SDK is inside the build tree";
  Shell("gcevents run --trace t.nettrace -- dotnet app/gcprogram.dll blocking");
  EXPECT_GT(JudgeCount(project_ / "t.nettrace").by_name["GC/Start"], 0);
}

TEST(Packages, HoldTheProgramsLibrariesAndHeaders) {
  REQUIRE_TOOL("dpkg-shlibdeps");
  const TempDir folder;
  OutputOf({{"cpack", "--config", BuildDir() / "CPackConfig.cmake", "-B", folder.path()}, {}, folder.path()});
  for (const char* list : {"tar tf gcevents-*.tar.gz", "dpkg --contents gcevents_*.deb"}) {
    EXPECT_THAT(
        OutputOf({{"sh", "-c", list}, {}, folder.path()}),
        AllOf(HasSubstr("bin/gcevents\n"), HasSubstr("/libgcevents.so"), HasSubstr("/libgcevents-clr.so"),
              HasSubstr("include/gcevents/session.h"), HasSubstr("gcevents-config.cmake")));
  }
  EXPECT_THAT(OutputOf({{"sh", "-c", "dpkg --field gcevents_*.deb Depends"}, {}, folder.path()}),
              AllOf(HasSubstr("python3-jinja2"), HasSubstr("libpugixml")));
}

TEST(Help, EveryCommandHasExamples) {
  EXPECT_THAT(OutputOf({{Program("gcevents"), "--version"}}), ContainsRegex("^gcevents [0-9]+\\.[0-9]+"));
  const std::string help = OutputOf({{Program("gcevents"), "--help"}});
  const std::size_t list = help.find('\n', help.find("Subcommands:")) + 1;
  const std::vector<std::string> lines = Lines(help.substr(list, help.find("\n\n", list) - list));
  EXPECT_GT(lines.size(), 5U);
  for (const std::string& line : lines) {
    const std::string name = line.substr(2, line.find(' ', 2) - 2);
    EXPECT_THAT(OutputOf({{Program("gcevents"), name, "--help"}}),
                AllOf(HasSubstr("Examples:"), HasSubstr("gcevents " + name + " ")));
  }
}

}  // namespace
}  // namespace gcevents::test
