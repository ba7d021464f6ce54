// The LTTng backend, judged by lttng and babeltrace2. tests/roundtrip checks every event's values.
#include "tests/support/lttng.h"

#include <gmock/gmock.h>

#include <csignal>

#include "tests/support/require.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Lttng : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_TOOL("lttng-sessiond");
    REQUIRE_TOOL("babeltrace2");
    daemon_.emplace();
  }

  Command Scenario(const std::string& name) const {
    return {{Program("lttng_program"), name}, daemon_->environment()};
  }

  // "symbol fields", for each event.
  static std::vector<std::string> Events(const LttngSession& session) {
    std::vector<std::string> events;
    for (const std::string& line : Lines(session.Stop().text)) {
      const std::size_t symbol = line.find("Sample:") + 7;
      events.push_back(line.substr(symbol, line.find(':', symbol) - symbol) + " " +
                       line.substr(line.find("}, ") + 3));
    }
    return events;
  }

  std::optional<LttngDaemon> daemon_;
};

TEST_F(Lttng, EveryFieldHasANameAndTheDocumentedForm) {
  const LttngSession session(*daemon_, {"Sample:*"});
  OutputOf(Scenario("shapes"));
  EXPECT_THAT(
      Events(session),
      ElementsAre(
          "Table { Rows = 2, Width = 2, _Row_Name_lengths_length = 2, Row_Name_lengths = [ [0] = 3, [1] = 4 "
          "], "
          "Row_Name = \"ett\\ntv\xC3\xA5\\n\", _Row_Cells_length = 4, "
          "Row_Cells = [ [0] = 1, [1] = -2, [2] = 3, [3] = 4 ], _Row_Weight_length = 2, "
          "Row_Weight = [ [0] = 0x3F800000, [1] = 0xC0000000 ], Id = "
          "\"01020304-0506-0708-090a-0b0c0d0e0f10\", "
          "Mode__r_w_ = ( \"Write\" : container = 0x2 ), Ratio = 0.5, Delta = -7 }",
          StartsWith("Table { Rows = 0, Width = 0, _Row_Name_lengths_length = 0, Row_Name_lengths = [ ], "),
          R"(Step_V2 { Number = 5, Color = ( "Sea \"green\" \\" : container = 2 ) })",
          R"(Say { Wide = "wide", Narrow = "narrow" })", HasSubstr("[59999] = 0xAB ] }"), "Ping { }"));
}

TEST_F(Lttng, TextIsWhatOtherBackendsRecordAlsoWhereUtf8IsLonger) {
  const LttngSession session(*daemon_, {"Sample:*"});
  OutputOf(Scenario("texts"));
  std::string longest;
  for (int i = 0; i < 32'638; ++i) longest += "\u540D";
  EXPECT_THAT(Events(session), ElementsAre("Say { Wide = \"a\uFFFDb\uFFFD\", Narrow = \"\u00E9\" }",
                                           "Say { Wide = \"" + longest + "\", Narrow = \"x\" }"));
}

TEST_F(Lttng, LevelsAreMapped) {
  const LttngSession session(*daemon_, {});
  session.Enable("Sample:*", {"--loglevel=WARNING"});
  OutputOf(Scenario("shapes"));
  EXPECT_THAT(Events(session), ElementsAre(StartsWith("Table"), StartsWith("Table"), StartsWith("Ping")));
}

TEST_F(Lttng, FiltersSeeEachKindOfField) {
  for (const char* filter : {"Delta < 0", "Ratio < 1.0", "Row_Name == \"ett*\"", "Row_Cells[1] == -2",
                             "Id == \"0102*\"", "Mode__r_w_ == 2"}) {
    const LttngSession session(*daemon_, {});
    session.Enable("Sample:Table", {std::string("--filter=") + filter});
    OutputOf(Scenario("shapes"));
    EXPECT_THAT(Events(session), ElementsAre(HasSubstr("Delta = -7"))) << filter;
  }
}

TEST_F(Lttng, ATriggerActsOnAnEvent) {
  const LttngSession session(*daemon_, {"Other:*"});
  daemon_->Lttng({"add-trigger", "--condition=event-rule-matches", "--type=user", "--name=Sample:Step_V1",
                  "--filter=Number > 3", "--action=stop-session", session.name()});
  const Process program(Scenario("repeat"));
  EXPECT_TRUE(WaitUntil([&] { return daemon_->Lttng({"list"}).find("[inactive]") != std::string::npos; }));
}

TEST_F(Lttng, LatestGivesEachSessionTheNewestVersionThatItTakes) {
  const LttngSession everything(*daemon_, {"Sample:*"});
  const LttngSession older(*daemon_, {"Sample:Step_V1", "Sample:Step"});
  const LttngSession oldest(*daemon_, {"Sample:Step"});
  OutputOf(Scenario("latest"));
  EXPECT_THAT(Events(everything),
              ElementsAre(StartsWith("Step_V2 { Number = 1"), StartsWith("Step_V2 { Number = 2")));
  EXPECT_THAT(Events(older), ElementsAre("Step_V1 { Number = 1 }", "Step_V1 { Number = 2 }"));
  EXPECT_THAT(Events(oldest), ElementsAre("Step { Number = 2, Obsolete = 3 }"));  // Where the facts suffice.
}

TEST_F(Lttng, AnOlderVersionGetsTheEnumValuesThatItKnows) {
  const LttngSession session(*daemon_, {"Sample:Paint"});
  EXPECT_EQ(OutputOf(Scenario("paint")), "dropped: 1\n");
  EXPECT_THAT(Events(session), ElementsAre(R"(Paint { Color = ( "Red" : container = 1 ) })"));
}

TEST_F(Lttng, ASessionStartedDuringTheRunRecords) {
  Process program(Scenario("repeat"));
  ASSERT_TRUE(program.WaitForOutput("enabled: 0"));
  const LttngSession session(*daemon_, {"Sample:Step_V1", "Sample:Say"});
  ASSERT_TRUE(program.WaitForOutput("firing"));
  program.Signal(SIGTERM);
  EXPECT_EQ(program.Wait().status, 0);
  EXPECT_EQ(std::ranges::count(Events(session), R"(Say { Wide = "wide", Narrow = "narrow" })"), 200'000);
}

TEST_F(Lttng, TheProgramRunsOnWhenTheDaemonDiesOrIsAbsent) {
  const LttngSession session(*daemon_, {"Sample:*"}, {.channel = {}});
  Process program(Scenario("repeat"));
  ASSERT_TRUE(program.WaitForOutput("firing"));
  daemon_->Kill();
  program.Signal(SIGTERM);
  EXPECT_EQ(program.Wait().status, 0);
  const Outcome alone = RunCommand(Scenario("shapes"));
  EXPECT_EQ(alone.status, 0);
  EXPECT_THAT(alone.err, IsEmpty());
}

TEST_F(Lttng, AProviderInTwoModulesRecordsEachEventOnce) {
  const LttngSession session(*daemon_, {"Sample:*"});
  OutputOf(Scenario("modules"));
  EXPECT_THAT(Events(session),
              ElementsAre("Step_V1 { Number = 10 }", "Step_V1 { Number = 20 }", "Step_V1 { Number = 30 }",
                          "Step_V1 { Number = 11 }", "Step_V1 { Number = 21 }", "Step_V1 { Number = 31 }"));
}

TEST(LttngIdle, AForkedChildWithThreadsOfItsOwnExits) {
  REQUIRE_FORK();
  EXPECT_EQ(RunCommand({{Program("lttng_program"), "threads-in-child"}}).status, 0);
}

TEST_F(Lttng, AForkedChildRecordsAsItselfAndExits) {
  REQUIRE_FORK();
  const LttngSession busy(*daemon_, {"Sample:Say"}, {.channel = {}, .create = {"--no-output"}});
  const LttngSession session(*daemon_, {"Sample:Step_V1"}, {.contexts = {"vpid"}});
  OutputOf(Scenario("forks"));
  const std::vector<std::string> events = Events(session);
  ASSERT_EQ(events.size(), 10U);
  for (const std::string& event : events) {
    const std::string pid = std::to_string(std::stoi(event.substr(event.find("vpid = ") + 7)));
    EXPECT_THAT(event, HasSubstr("Number = " + pid));
  }
}

}  // namespace
}  // namespace gcevents::test
