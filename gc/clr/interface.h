// The part of .NET's standalone GC interface that the bridge uses. Its source is dotnet/runtime,
// src/coreclr/gc/gcinterface.h and gcinterface.ee.h. The event sink's part is in sink.h.
#pragma once

#include <array>
#include <cstdint>

#include "gc/clr/virtual_table.h"

namespace gcevents::clr {

class Sink;

// Reaches the GC holding the version of the runtime's side of the interface, and returns with the GC's.
struct VersionInfo {
  std::uint32_t major;
  std::uint32_t minor;
  std::uint32_t build;
  const char* name;
};

// The two functions that a GC exports. They alone are the same in every version.
using VersionInfoFunction = void(VersionInfo* info);
using InitializeFunction = std::int32_t(void* runtime, void** heap, void** handle_manager,
                                        void* dac_variables);

struct InterfaceVersion {
  std::uint32_t runtime_major, runtime_minor;
  std::uint32_t gc_major, gc_minor;

  bool operator==(const InterfaceVersion&) const = default;
};

// Everything below, and sink.h, holds for these versions and is not known to hold for any other.
inline constexpr std::array kTestedVersions{
    InterfaceVersion{2, 0, 5, 3},  // .NET 9
    InterfaceVersion{4, 0, 5, 5},  // .NET 10
};

// IGCToCLR, which the GC calls.
namespace runtime_method {
inline constexpr Method<void(std::uint32_t reason)> kSuspend{0};
inline constexpr Method<void(bool finished)> kRestart{1};
inline constexpr Method<bool(const char* variable, const char* property, const char** value)> kGetString{34};
inline constexpr Method<void(const char* value)> kFreeString{35};
inline constexpr Method<Sink*()> kEventSink{40};
inline constexpr Method<void(std::uint32_t level, std::uint32_t keywords, std::uint32_t private_level,
                             std::uint32_t private_keywords)>
    kUpdateEventStatus{45};
}  // namespace runtime_method

// IGCHeap, which the runtime calls.
namespace heap_method {
inline constexpr Method<std::uint32_t()> kGetGcCount{39};
inline constexpr Method<void(std::uint32_t keywords, std::uint32_t level)> kControlEvents{76};
inline constexpr Method<void(std::uint32_t keywords, std::uint32_t level)> kControlPrivateEvents{77};
}  // namespace heap_method

}  // namespace gcevents::clr
