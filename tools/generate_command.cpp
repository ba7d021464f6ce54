#include "generator/generate.h"
#include "tools/command.h"

namespace gcevents::tools {
namespace {

class GenerateCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("MANIFEST", manifest_, "The manifest");
    arguments.Required("-o,--out", folder_, "The files go into its subfolder that is named as the namespace");
    arguments.Option("--namespace", space_, "The C++ namespace; by default, the manifest's file name");
    arguments.Examples({"gcevents generate my.man --out gen --namespace my   # writes gen/my/events.h, ..."});
  }

  int Run() override {
    generator::Generate(manifest_, folder_, space_);
    return 0;
  }

 private:
  std::string manifest_;
  std::string folder_;
  std::string space_;
};

}  // namespace

std::unique_ptr<Command> MakeGenerateCommand() { return std::make_unique<GenerateCommand>(); }

}  // namespace gcevents::tools
