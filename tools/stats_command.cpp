// `gcevents stats` and `gcevents report`: two faces of one analysis.
#include <filesystem>
#include <system_error>

#include "tools/analysis/stats.h"
#include "tools/trace/text.h"
#include "tools/trace_input.h"

namespace gcevents::tools {
namespace {

constexpr const char* kProcessHelp = "Of a trace of several processes, the one with this id";

class StatsCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    input_.Declare(arguments);
    arguments.Choice("--format", format_, {"text", "json", "csv"}, "How to write the figures");
    arguments.Flag("--summary", options_.summary_only, "Leave out the list of GCs");
    arguments.Flag("--history", options_.with_history, "Explain each GC, heap by heap");
    arguments.Option("--gc", options_.gc, "Explain only the GC with this number");
    arguments.Option("--types", options_.type_limit, "How many of the most allocated types to list");
    arguments.Option(
        "--table", options_.table,
        "For CSV: gcs, generations, roots, types, object_heaps, gc_heaps, condemned, compacted or expanded");
    arguments.Option("--process", options_.process, kProcessHelp);
    arguments.Examples({"gcevents stats gc.nettrace --summary", "gcevents stats gc.nettrace --gc 12",
                        "gcevents stats gc.nettrace --format csv > gcs.csv"});
  }

  int Run() override {
    if (format_ != "csv" && options_.table != "gcs")
      throw std::invalid_argument("--table needs --format csv");
    if (format_ == "csv" && options_.gc && (options_.table != "gcs" || options_.summary_only))
      throw std::invalid_argument("that table sums up every GC; for one GC's, use --format json");
    const auto make = format_ == "text"   ? analysis::TextStats
                      : format_ == "json" ? analysis::JsonStats
                                          : analysis::CsvStats;
    input_.Conclude(input_.Read(*make(input_.Open(), options_, input_.out())));
    return 0;
  }

 private:
  TraceInput input_;
  std::string format_ = "text";
  analysis::StatsOptions options_;
};

class ReportCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    input_.Declare(arguments);
    arguments.Required("-o,--output", page_, "The HTML file to write");
    arguments.Option("--process", process_, kProcessHelp);
    arguments.Examples({"gcevents report gc.nettrace -o gc.html"});
  }

  int Run() override {
    const trace::Reader& reader = input_.Open();
    const std::filesystem::path trace = input_.path() == "-" ? "/dev/stdin" : input_.path();
    std::error_code no_page_yet;
    if (std::filesystem::equivalent(trace, page_, no_page_yet)) {
      throw std::invalid_argument("the page would overwrite the trace; give -o another name");
    }
    const trace::File file = trace::OpenFile(page_, "w");
    analysis::Output page([&](std::string_view text) { Write(file.get(), text); });
    const std::string title =
        trace::FromUtf8(std::as_bytes(std::span<const char>(trace.filename().native())));
    std::vector<std::string> notes = input_.Read(*analysis::HtmlReport(reader, title, process_, page));
    page.Flush();
    input_.Conclude(std::move(notes));
    return 0;
  }

 private:
  TraceInput input_;
  std::string page_;
  std::optional<std::uint32_t> process_;
};

}  // namespace

std::unique_ptr<Command> MakeStatsCommand() { return std::make_unique<StatsCommand>(); }
std::unique_ptr<Command> MakeReportCommand() { return std::make_unique<ReportCommand>(); }

}  // namespace gcevents::tools
