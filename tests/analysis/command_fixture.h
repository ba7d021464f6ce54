#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace gcevents::test {

// Runs the gcevents command in a folder of its own, on a trace whose name needs care.
class CommandTest : public testing::Test {
 protected:
  // `arguments` are the command's name and its options.
  Outcome Gcevents(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin() + 1, trace_);
    arguments.insert(arguments.begin(), Program("gcevents"));
    return RunCommand({arguments, {}, folder_.path()});
  }

  Outcome Gcevents(const std::string& trace, std::vector<std::string> arguments) const {
    WriteFile(trace_, trace);
    return Gcevents(std::move(arguments));
  }

  static nlohmann::json JsonLines(const std::string& text) {
    nlohmann::json lines = nlohmann::json::array();
    for (const std::string& line : Lines(text)) lines.push_back(nlohmann::json::parse(line));
    return lines;
  }

  static nlohmann::json Column(const nlohmann::json& rows, const std::string& key) {
    nlohmann::json column = nlohmann::json::array();
    for (const nlohmann::json& row : rows) column.push_back(row.at(key));
    return column;
  }

  TempDir folder_;
  std::filesystem::path trace_ = folder_ / "a tracé <b>.nettrace";
};

}  // namespace gcevents::test
