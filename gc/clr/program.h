// The process that has loaded the bridge, before any managed code runs.
#pragma once

#include <string>

namespace gcevents::clr {

// `dotnet run`, MSBuild, the compiler and their kin. They lead to the user's program, and are not traced.
bool IsSdkTool();

// Starts the trace that the environment asks for, and opens the diagnostics socket.
void BeginTracing();

// Tells the user why the program is not traced.
void Refuse(const std::string& reason);

// Refuses, and replaces the process with the same command, which then does not load the bridge. Throws if
// that cannot be done, or if the program is one that may have done work before it started the runtime.
[[noreturn]] void RestartWithoutBridge(const std::string& reason);

}  // namespace gcevents::clr
