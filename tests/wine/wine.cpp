#include "tests/wine/wine.h"

namespace gcevents::test {

Command UnderWine(const std::string& program, const std::vector<std::string>& arguments,
                  std::map<std::string, std::string> environment) {
  environment.insert({{"WINEPREFIX", BuildDir() / "windows/prefix"},
                      {"WINEDEBUG", "-all"},
                      // No offer to download Mono or Gecko, no desktop menus, and no debugger to wait in.
                      {"WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="},
                      {"DISPLAY", ""},
                      {"LC_ALL", "C.UTF-8"}});
  Command command{{"wine", WindowsPrograms() / program}, std::move(environment)};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace gcevents::test
