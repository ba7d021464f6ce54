#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "tools/bridge_path.h"
#include "tools/command.h"
#include "tools/process.h"
#include "tools/record/recording.h"

namespace gcevents::tools {
namespace {

class RecordCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Choice("--with", tracer_, {"perf", "lttng"}, "The tracer");
    arguments.Required("-o,--output", output_, "perf's data file, or LTTng's trace folder");
    arguments.Option("--keywords", keywords_,
                     "Names or masks, separated by commas, or all (default: the manifest's default set)");
    arguments.Option("--level", level_, "The most verbose level to record");
    arguments.Option("--manifest", manifest_, "The program's own manifest, if it has one");
    arguments.Flag("-g,--stacks", recording_.with_stacks, "perf: record call stacks");
    arguments.Option("--probes", recording_.more_modules,
                     "perf: a program or library with probes that the command loads or starts later");
    arguments.Option("--buffer-kb", recording_.buffer_kilobytes,
                     "perf: the size of each CPU's buffer (default: as large as is reasonable)");
    arguments.CommandLine(recording_.command, "The command to record");
    arguments.Examples(
        {"gcevents record --with perf --keywords GC -o gc.data -- gcevents-workload gcbench",
         "gcevents record --with lttng --keywords GC -o gc-trace -- gcevents run -- dotnet app.dll"});
  }

  int Run() override {
    const bool is_perf = tracer_ == "perf";
    if (!is_perf &&
        (recording_.with_stacks || !recording_.more_modules.empty() || recording_.buffer_kilobytes)) {
      throw std::invalid_argument("--stacks, --probes and --buffer-kb are for --with perf");
    }
    for (const std::string& module : recording_.more_modules) {
      if (!std::filesystem::is_regular_file(module)) throw std::invalid_argument("no such file: " + module);
    }
    if (!FindProgram(recording_.command.at(0))) {
      throw std::invalid_argument("cannot run " + recording_.command[0] + ": no such program");
    }
    std::optional<manifest::Manifest> own;
    if (manifest_) own = manifest::Parse(manifest::Source::Read(*manifest_));
    recording_.events = SelectEvents(own ? *own : BuiltInManifest(), SplitAtCommas(keywords_), level_);
    recording_.output = output_;
    // .NET loads the bridge itself, so no list of libraries shows it.
    if (const char* bridge = std::getenv("DOTNET_GCPath")) recording_.more_modules.emplace_back(bridge);
    const bool may_use_run = std::count(recording_.command.begin(), recording_.command.end(), "run") != 0;
    if (const auto bridge = BridgePath(); bridge && may_use_run) recording_.more_modules.push_back(*bridge);

    const SignalShield shield;
    const Recorded recorded = is_perf ? RecordWithPerf(recording_) : RecordWithLttng(recording_);
    Remark(fmt::format("gcevents record: wrote {}; events lost: {}\n", output_, recorded.lost));
    if (recorded.is_empty) {
      Remark(fmt::format(
          "gcevents record: the trace is empty. {} {}\n",
          is_perf ? "If the command loads or starts the file with the probes later, name it with --probes."
                  : "No program that the command ran has the LTTng backend.",
          kAdviceForDotnet));
    }
    return recorded.status;
  }

 private:
  std::string tracer_;
  std::string output_;
  std::vector<std::string> keywords_;
  std::uint32_t level_ = 5;
  std::optional<std::string> manifest_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<Command> MakeRecordCommand() { return std::make_unique<RecordCommand>(); }

}  // namespace gcevents::tools
