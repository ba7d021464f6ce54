#pragma once

#include <span>

#include "tools/command.h"

namespace gcevents::tools {

struct NamedCommand {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

// Runs the command that the arguments name, and returns the exit status.
int RunCommandLine(std::span<const NamedCommand> commands, int argc, char** argv);

}  // namespace gcevents::tools
