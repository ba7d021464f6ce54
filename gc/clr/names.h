// The names that `gcevents run` and the bridge agree on.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace gcevents::clr {

inline constexpr const char* kBridgeFile = "libgcevents-clr.so";
inline bool IsBridge(const std::filesystem::path& file) { return file.filename() == kBridgeFile; }

inline constexpr const char* kGcPathVariable = "DOTNET_GCPath";
inline constexpr const char* kTraceVariable = "GCEVENTS_TRACE";
inline constexpr std::string_view kPidPattern = "{pid}";
// What DOTNET_GCPath would hold if it did not name the bridge.
inline constexpr const char* kRealGcVariable = "GCEVENTS_GC_PATH";

// A folder that `gcevents run` owns. Each program that loads the bridge leaves a file there, named by its
// process id and one of these endings. It holds the name of its trace, or a message that is yet to be shown.
inline constexpr const char* kRunFolderVariable = "GCEVENTS_RUN_FOLDER";
inline constexpr const char* kTracedEnding = ".traced";
inline constexpr const char* kRefusedEnding = ".refused";

// gc.nettrace becomes gc.{pid}.nettrace: where a process records if another has the name that was asked for.
inline std::filesystem::path WithPid(std::filesystem::path trace) {
  const std::filesystem::path extension = trace.extension();
  return trace.replace_extension(kPidPattern) += extension;
}

inline std::filesystem::path ExpandPid(std::string pattern, long pid) {
  for (std::size_t at = 0; (at = pattern.find(kPidPattern, at)) != std::string::npos;) {
    pattern.replace(at, kPidPattern.size(), std::to_string(pid));
  }
  return pattern;
}

// As .NET chooses it. To std::filesystem, an empty TMPDIR is an error.
inline std::filesystem::path TempFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

// Not named like the runtime's own socket, or the dotnet tools would take it for that one.
inline std::filesystem::path SocketOf(int pid) {
  return TempFolder() / ("gcevents-" + std::to_string(pid) + ".socket");
}

}  // namespace gcevents::clr
