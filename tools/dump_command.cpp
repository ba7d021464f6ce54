#include "tools/analysis/dump.h"
#include "tools/trace_input.h"

namespace gcevents::tools {
namespace {

class DumpCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    input_.Declare(arguments);
    arguments.Choice("--format", format_, {"text", "jsonl", "perfetto"}, "How to write the events");
    arguments.Option("--event", events_, "Only these: [PROVIDER:]NAME,... where * matches anything");
    arguments.Option("--keyword", keywords_, "Only events with one of these keywords: NAME or MASK,...");
    arguments.Option("--from", from_, "Only from this many seconds after the start of the trace");
    arguments.Option("--to", to_, "Only up to this many seconds after it");
    arguments.Examples({"gcevents dump gc.nettrace --event GCStart,GCEnd --from 1.5 --to 2",
                        "gcevents dump gc.nettrace --format jsonl --manifest my.man",
                        "gcevents dump gc.nettrace --format perfetto > gc.json"});
  }

  int Run() override {
    const analysis::FilterOptions filter{SplitAtCommas(events_), SplitAtCommas(keywords_), from_, to_};
    const auto make = format_ == "text"    ? analysis::TextDump
                      : format_ == "jsonl" ? analysis::JsonLinesDump
                                           : analysis::PerfettoDump;
    input_.Conclude(input_.Read(*make(input_.Open(), filter, input_.out())));
    return 0;
  }

 private:
  TraceInput input_;
  std::string format_ = "text";
  std::vector<std::string> events_;
  std::vector<std::string> keywords_;
  std::optional<double> from_;
  std::optional<double> to_;
};

}  // namespace

std::unique_ptr<Command> MakeDumpCommand() { return std::make_unique<DumpCommand>(); }

}  // namespace gcevents::tools
