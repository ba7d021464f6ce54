#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "generator/diff.h"
#include "tools/command.h"

namespace gcevents::tools {
namespace {

using Json = nlohmann::ordered_json;
using manifest::Finding;
using manifest::Source;

Json Place(const Source& source, std::size_t offset) {
  const manifest::Position position = source.PositionOf(offset);
  return {{"file", source.name()}, {"line", position.line}, {"column", position.column}};
}

std::string FormatJson(const std::vector<Finding>& findings, const Source& shipped, const Source& edited) {
  const auto breaking = std::ranges::count_if(findings, &Finding::is_breaking);
  Json report{{"breaking", breaking}, {"safe", std::ssize(findings) - breaking}, {"findings", Json::array()}};
  for (const Finding& finding : findings) {
    report["findings"].push_back({{"rule", finding.rule},
                                  {"breaking", finding.is_breaking()},
                                  {"provider", finding.provider},
                                  {"events", finding.events},
                                  {"change", finding.change},
                                  {"effect", finding.effect},
                                  {"remedy", finding.is_breaking() ? Json(finding.remedy) : Json()},
                                  {"old", Place(shipped, finding.old_offset)},
                                  {"new", Place(edited, finding.new_offset)}});
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";  // A path need not be UTF-8.
}

class DiffCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("OLD", old_, "The manifest as it shipped, or - for standard input");
    arguments.Required("NEW", new_, "The edited manifest");
    arguments.Choice("--format", format_, {"text", "json"}, "How to print the findings");
    arguments.Examples({"gcevents diff old.man new.man", "git show v1:my.man | gcevents diff - my.man"});
  }

  int Run() override {
    if (old_ == "-" && new_ == "-") throw std::invalid_argument("only one manifest can be standard input");
    const manifest::Manifest shipped = manifest::Parse(Source::Read(old_));
    const manifest::Manifest edited = manifest::Parse(Source::Read(new_));
    const std::vector<Finding> findings = Diff(shipped, edited);
    fmt::print("{}", format_ == "json" ? FormatJson(findings, shipped.source, edited.source)
                                       : FormatFindings(findings, shipped.source, edited.source));
    return std::ranges::any_of(findings, &Finding::is_breaking) ? 1 : 0;
  }

 private:
  std::string old_;
  std::string new_;
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> MakeDiffCommand() { return std::make_unique<DiffCommand>(); }

}  // namespace gcevents::tools
