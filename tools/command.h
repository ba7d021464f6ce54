// The subcommands of gcevents.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "generator/manifest.h"

namespace CLI {
class App;
}

namespace gcevents::tools {

// The input is at fault: exit status 1. Any other exception gives 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Binds a command's arguments to its members. It stands in front of CLI11, which takes long to compile.
// `names` is as CLI11 has it: "-o,--output" for an option, "TRACE" for a positional argument.
class Arguments {
 public:
  explicit Arguments(CLI::App& command) : command_(command) {}

  void Required(const std::string& names, std::string& value, const std::string& help);
  // These keep their value if they are not given.
  void Option(const std::string& names, std::string& value, const std::string& help);
  void Option(const std::string& names, std::optional<std::string>& value, const std::string& help);
  void Option(const std::string& names, std::optional<double>& value, const std::string& help);
  void Option(const std::string& names, std::uint32_t& value, const std::string& help);
  void Option(const std::string& names, std::optional<std::uint32_t>& value, const std::string& help);
  // May be repeated, with one value each time.
  void Option(const std::string& names, std::vector<std::string>& values, const std::string& help);
  // Required if `value` starts out empty.
  void Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  void Flag(const std::string& names, bool& value, const std::string& help);
  // A program and its arguments, after "--".
  void CommandLine(std::vector<std::string>& words, const std::string& help);
  // Shown at the end of --help.
  void Examples(const std::vector<std::string>& lines);

 private:
  CLI::App& command_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void Declare(Arguments& arguments) = 0;
  virtual int Run() = 0;  // Returns the exit status.
};

// manifest/gc-events.man, as it was when this program was built.
const manifest::Manifest& BuiltInManifest();

// The words of an option that may be repeated, and may hold a list each time.
std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists);

}  // namespace gcevents::tools
