// gcevents-generate: the part of the gcevents command that gcevents_add_events runs. It is a program of
// its own because the full command is built from generated code.
#include <fmt/core.h>

#include "generator/diff.h"
#include "generator/generate.h"

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    fmt::print(stderr, "usage: gcevents-generate MANIFEST FOLDER NAMESPACE [BASELINE]\n");
    return 2;
  }
  try {
    using gcevents::manifest::Source;
    if (argc == 5) CheckAgainstBaseline(Parse(Source::Read(argv[4])), Parse(Source::Read(argv[1])));
    gcevents::generator::Generate(argv[1], argv[2], argv[3]);
    return 0;
  } catch (const gcevents::manifest::InvalidManifest& errors) {
    fmt::print(stderr, "{}", errors.what());
    return 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "gcevents: {}\n", error.what());
    return 2;
  }
}
