#include "tools/command_line.h"

namespace gcevents::tools {

// Each is in a file of its own.
std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeDiffCommand();
std::unique_ptr<Command> MakeDumpCommand();
std::unique_ptr<Command> MakeGenAwareCommand();
std::unique_ptr<Command> MakeGenerateCommand();
std::unique_ptr<Command> MakeRecordCommand();
std::unique_ptr<Command> MakeReportCommand();
std::unique_ptr<Command> MakeStatsCommand();
std::unique_ptr<Command> MakeRunCommand();

constexpr NamedCommand kCommands[] = {
    {"check", "Validate a manifest", MakeCheckCommand},
    {"generate", "Write a manifest's code, WPR profile and event reference", MakeGenerateCommand},
    {"diff", "Say whether a manifest edit breaks those who read its events", MakeDiffCommand},
    {"record", "Record a command's events with perf or LTTng", MakeRecordCommand},
    {"dump", "Print a trace's events", MakeDumpCommand},
    {"stats", "Print a trace's GC statistics", MakeStatsCommand},
    {"report", "Write a page of charts from a trace", MakeReportCommand},
    {"genaware", "Say what kept young objects alive, from a generational-aware trace", MakeGenAwareCommand},
    {"run", "Run a .NET program with its GC firing through gcevents", MakeRunCommand},
};

}  // namespace gcevents::tools

int main(int argc, char** argv) {
  return gcevents::tools::RunCommandLine(gcevents::tools::kCommands, argc, argv);
}
