// Wine's ETW functions do nothing. This DLL takes their place in the import table of the run-time
// library as it loads, and plays Windows and a controller by the rules in Microsoft's reference for
// EnableCallback and EventWriteTransfer.
//
// With ETW_STAND_IN_LOG set to a file, one session wants everything from the start, and each call is
// written there as a line:
//   register GUID
//   write GUID ID VERSION CHANNEL LEVEL OPCODE TASK KEYWORDS THREAD PAYLOAD_IN_HEX
//   unregister GUID
#pragma once

#include <gcevents/schema.h>

#include <string>
#include <vector>

#if defined(etw_stand_in_EXPORTS)
#define STAND_IN_API __declspec(dllexport)
#else
#define STAND_IN_API __declspec(dllimport)
#endif

namespace gcevents::test {

inline constexpr std::uint16_t kManifestEventId = 0xFFFE;

struct EtwEvent {
  std::uint16_t id;
  std::uint8_t version, channel, level, opcode;
  std::uint16_t task;
  std::uint64_t keywords;
  std::string payload;
};

// Enables one provider while it lives.
class STAND_IN_API EtwSession {
 public:
  struct Options {
    std::uint8_t level = 0;
    std::uint64_t any = 0;
    std::uint64_t all = 0;
    std::size_t buffer_bytes = 1 << 20;
  };

  EtwSession(const Guid& provider, const Options& options);
  ~EtwSession();
  EtwSession(const EtwSession&) = delete;
  EtwSession& operator=(const EtwSession&) = delete;

  void CaptureState() const;
  std::vector<EtwEvent> TakeEvents();

  const Guid provider;
  const Options options;
  std::vector<EtwEvent> events;  // Guarded by the stand-in's lock.
  std::size_t lost = 0;
};

STAND_IN_API std::size_t EtwRegistrations(const Guid& provider);
// Calls of EventWriteTransfer, whether or not a session took the event.
STAND_IN_API std::size_t EtwWrites();
// From now on EventWriteTransfer returns at once. For benchmarks.
STAND_IN_API void MuteEtw();

}  // namespace gcevents::test
