#include "tools/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace gcevents::tools {

void Arguments::Required(const std::string& names, std::string& value, const std::string& help) {
  command_.add_option(names, value, help)->required();
}

void Arguments::Option(const std::string& names, std::string& value, const std::string& help) {
  command_.add_option(names, value, help)->capture_default_str();
}

void Arguments::Option(const std::string& names, std::optional<std::string>& value, const std::string& help) {
  command_.add_option_function<std::string>(
      names, [&value](const std::string& given) { value = given; }, help);
}

void Arguments::Option(const std::string& names, std::optional<double>& value, const std::string& help) {
  command_.add_option_function<double>(names, [&value](double given) { value = given; }, help);
}

void Arguments::Option(const std::string& names, std::uint32_t& value, const std::string& help) {
  command_.add_option(names, value, help)->capture_default_str();
}

void Arguments::Option(const std::string& names, std::optional<std::uint32_t>& value,
                       const std::string& help) {
  command_.add_option_function<std::uint32_t>(names, [&value](std::uint32_t given) { value = given; }, help);
}

void Arguments::Option(const std::string& names, std::vector<std::string>& values, const std::string& help) {
  command_.add_option(names, values, help)->allow_extra_args(false);
}

void Arguments::Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                       const std::string& help) {
  command_.add_option(names, value, help)
      ->check(CLI::IsMember(choices))
      ->required(value.empty())
      ->capture_default_str();
}

void Arguments::Flag(const std::string& names, bool& value, const std::string& help) {
  command_.add_flag(names, value, help);
}

void Arguments::CommandLine(std::vector<std::string>& words, const std::string& help) {
  // Through the raw results, since CLI11 would split a word such as "[a,b]" into a list.
  command_.allow_extras()->prefix_command();
  command_.description(command_.get_description() + "\n\nEnds with -- COMMAND [ARGUMENT...]: " + help);
  command_.parse_complete_callback([&words, &command = command_] {
    words = command.remaining();
    if (!words.empty() && words.front() == "--") words.erase(words.begin());
    if (words.empty()) throw CLI::RequiredError("A COMMAND after --");
    if (words.front().starts_with('-')) throw CLI::ExtrasError({words.front()});
  });
}

void Arguments::Examples(const std::vector<std::string>& lines) {
  std::string footer = "Examples:";
  for (const std::string& line : lines) footer.append("\n  ").append(line);
  command_.footer(footer);
}

namespace {

// Each command is an App of its own: a CLI11 subcommand would hand what follows "--" back to its parent.
int Run(std::span<const NamedCommand> commands, int argc, char** argv) {
  const auto parse = [](CLI::App& app, int count, char** words) -> std::optional<int> {
    try {
      app.parse(count, words);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
  };
  for (const NamedCommand& named : commands) {
    if (argc < 2 || std::string_view(argv[1]) != named.name) continue;
    CLI::App app(named.summary, std::string("gcevents ") + named.name);
    Arguments arguments(app);
    const std::unique_ptr<Command> command = named.make();
    command->Declare(arguments);
    const std::optional<int> status = parse(app, argc - 1, argv + 1);
    return status ? *status : command->Run();
  }

  CLI::App app("Compiles GC event manifests, and records and reads traces.", "gcevents");
  app.set_version_flag("--version", "gcevents " GCEVENTS_VERSION);
  for (const NamedCommand& named : commands) app.add_subcommand(named.name, named.summary);
  Arguments(app).Examples({"gcevents generate my.man --out gen --namespace my",
                           "gcevents run --trace gc.nettrace -- dotnet app.dll", "gcevents stats gc.nettrace",
                           "gcevents dump --help"});
  if (const std::optional<int> status = parse(app, argc, argv)) return *status;
  std::fputs(app.help().c_str(), stderr);
  return 2;
}

}  // namespace

int RunCommandLine(std::span<const NamedCommand> commands, int argc, char** argv) {
  const auto fail = [](int status, const char* format, const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, format, error.what());
    return status;
  };
  try {
    const int status = Run(commands, argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw std::runtime_error("cannot write the output");
    return status;
  } catch (const manifest::InvalidManifest& diagnostics) {
    return fail(1, "%s", diagnostics);
  } catch (const InputError& error) {
    return fail(1, "gcevents: %s\n", error);
  } catch (const std::exception& error) {
    return fail(2, "gcevents: %s\n", error);
  }
}

}  // namespace gcevents::tools
