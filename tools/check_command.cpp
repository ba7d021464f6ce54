#include <fmt/core.h>

#include "tools/command.h"

namespace gcevents::tools {
namespace {

class CheckCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("MANIFEST", manifest_, "The manifest, or - for standard input");
    arguments.Examples({"gcevents check my.man"});
  }

  int Run() override {
    const manifest::Manifest parsed = manifest::Parse(manifest::Source::Read(manifest_));
    std::size_t events = 0;
    for (const manifest::Provider& provider : parsed.providers) events += provider.events.size();
    const auto counted = [](std::size_t count, const char* noun) {
      return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
    };
    fmt::print("valid: {} in {}\n", counted(events, "event"), counted(parsed.providers.size(), "provider"));
    return 0;
  }

 private:
  std::string manifest_;
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace gcevents::tools
