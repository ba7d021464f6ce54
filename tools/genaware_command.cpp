// `gcevents genaware`: what kept young objects alive.
#include "tools/genaware/report.h"
#include "tools/trace_input.h"

namespace gcevents::tools {
namespace {

class GenAwareCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    input_.Declare(arguments);
    arguments.Choice("--format", format_, {"text", "json"}, "How to write the rows");
    arguments.Option("--top", top_, "How many rows to write");
    arguments.Option("--gen", generation_,
                     "The generation that was collected, which .NET's traces do not say");
    arguments.Examples({"gcevents genaware gcgenaware.1234.nettrace",
                        "gcevents genaware gcgenaware.1234.nettrace --gen 1 --format json"});
  }

  int Run() override {
    if (generation_ > gc::kGen2) throw std::invalid_argument("--gen must be 0, 1 or 2");
    const genaware::Snapshot heap = Read();
    const auto known = generation_ ? static_cast<gc::Generation>(*generation_) : heap.condemned;
    const gc::Generation condemned = known ? *known : GuessCondemned(heap);
    const genaware::Report report{heap.collection, condemned, !known, FindHolders(heap, condemned, top_)};
    (format_ == "text" ? genaware::WriteText : genaware::WriteJson)(input_.out(), report);
    std::vector<std::string> notes;
    if (!known) {
      notes.emplace_back(
          "the trace does not say which generation was collected; give --gen the value that "
          "DOTNET_GCGenAnalysisGen had");
    }
    input_.Conclude(std::move(notes));
    return 0;
  }

 private:
  genaware::Snapshot Read() {
    const auto view = genaware::SnapshotView::Of(input_.Open());
    input_.Read(*view);
    try {
      return view->Take();
    } catch (const genaware::Unusable& problem) {
      input_.Conclude({});  // Damage is the better explanation.
      throw InputError(fmt::format("cannot use {}: {}", input_.path(), problem.what()));
    }
  }

  TraceInput input_;
  std::string format_ = "text";
  std::uint32_t top_ = 20;
  std::optional<std::uint32_t> generation_;
};

}  // namespace

std::unique_ptr<Command> MakeGenAwareCommand() { return std::make_unique<GenAwareCommand>(); }

}  // namespace gcevents::tools
