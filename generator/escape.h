// Makes a manifest's text safe to place in generated files. All of it takes valid UTF-8.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcevents::model {

// A C++ string literal in plain ASCII, quotes included.
std::string StringLiteral(std::string_view text);

// Lines that can each follow "//". None for empty text.
std::vector<std::string> CommentLines(std::string_view text);

// One line that Markdown shows as it is, in a table too.
std::string MarkdownText(std::string_view text);

}  // namespace gcevents::model
