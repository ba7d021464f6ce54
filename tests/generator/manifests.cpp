#include "tests/generator/manifests.h"

#include <fmt/core.h>

#include <sstream>

namespace gcevents::test {

std::string ManifestWith(const std::string& body) {
  return R"(<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events" xmlns:gce="urn:gcevents">)"
         R"(<instrumentation><events><provider name="P" guid="{6f1f6c0e-55b7-4f0a-9d55-0c3a1f6b7a03}">)"
         "\n" +
         body + "\n</provider></events></instrumentation></instrumentationManifest>\n";
}

std::string ManifestOfSize(int events) {
  constexpr const char* kTypes[] = {"UInt32", "UInt64", "Pointer", "UnicodeString",
                                    "UInt16", "Double", "Boolean"};
  std::string body = "<templates>\n";
  for (int layout = 0; layout <= events / 2; ++layout) {
    body += fmt::format("<template tid='T{}'>\n", layout);
    for (int field = 0; field < 10; ++field) {
      body += fmt::format("<data name='Field{}' inType='win:{}'/>\n", field,
                          kTypes[(layout + field * field) % 7]);
    }
    body += "</template>\n";
  }
  body += "</templates><events>\n";
  for (int id = 0; id < events; ++id) {
    body +=
        fmt::format("<event value='{0}' symbol='E{0}' level='win:Verbose' template='T{1}'/>\n", id, id / 2);
  }
  return ManifestWith(body + "</events>");
}

void Generate(const std::filesystem::path& manifest, const TempDir& folder) {
  OutputOf({{Program("gcevents"), "generate", manifest, "--out", folder.path(), "--namespace", "my"}});
}

Command CompileCommand(const std::string& compiler, const TempDir& folder,
                       const std::filesystem::path& source, const std::vector<std::string>& flags) {
  Command command{{compiler, "-std=gnu++20", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror",
                   "-I", folder.path(), "-I", SourceDir() / "backends/include", source}};
  std::istringstream definitions(RUNTIME_DEFINITIONS);
  for (std::string definition; definitions >> definition;) command.arguments.push_back("-D" + definition);
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  return command;
}

}  // namespace gcevents::test
