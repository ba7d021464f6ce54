// extract_example PAGE INDEX FILE: lets the build compile a C++ example as it stands in the manual.
#include <iostream>
#include <stdexcept>

#include "tests/support/docs.h"

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: extract_example PAGE INDEX FILE");
  gcevents::test::WriteFile(argv[3], gcevents::test::CodeBlocks(argv[1], "cpp").at(std::stoul(argv[2])));
} catch (const std::exception& error) {
  std::cerr << "extract_example: " << error.what() << '\n';
  return 1;
}
