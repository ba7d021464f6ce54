// An event as a reader hands it out.
#pragma once

#include <gcevents/schema.h>

#include <string>

namespace gcevents::trace {

// One version of one event, as found in a trace. It lives as long as its reader.
struct EventType {
  // Where `info.fields` come from.
  enum class Origin {
    kManifest,
    kOlderVersion,  // The catalog's newest version, which this one is taken to append to.
    kTrace,
    kUnknown,  // There are none, and the symbol is made from the id: "Event(145)".
  };

  std::size_t index = 0;  // From 0, in order of definition: a key for what a consumer keeps for each type.
  std::string provider;
  EventInfo info{};
  Origin origin{};
  const EventInfo* older_version = nullptr;  // With kOlderVersion.
  std::uint64_t count = 0;                   // Final once the trace is read.
};

// A provider's name as tracers shorten it: "DotNETRuntime" for Microsoft-Windows-DotNETRuntime.
inline std::string_view ShortName(std::string_view provider) {
  constexpr std::string_view kPrefix = "Microsoft-Windows-";
  return provider.starts_with(kPrefix) ? provider.substr(kPrefix.size()) : provider;
}

struct Event {
  const EventType* type;
  std::uint64_t timestamp_ns;  // On the trace's own clock.
  std::uint64_t thread;
  std::uint64_t process;
  Bytes payload;  // For Walk, with type->info.fields and the trace's pointer size.
};

}  // namespace gcevents::trace
