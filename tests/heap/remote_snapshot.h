// Asks a process for a snapshot as dotnet-gcdump does, and follows the stream as it comes.
#pragma once

#include <gc_events/events.h>
#include <gcevents/gc/binding.h>

#include "tests/live/client.h"
#include "tests/support/files.h"
#include "tools/trace/reader.h"

namespace gcevents::test {

inline constexpr const char* kRuntime = gc_events::DotNETRuntime::kProviderName;
inline constexpr std::uint64_t kSnapshotKeywords = [] {
  using namespace gc_events::DotNETRuntime::keywords;
  return GCKeyword | TypeKeyword | GCHeapDumpKeyword | GCHeapCollectKeyword | GCHeapAndTypeNamesKeyword;
}();

inline const manifest::Manifest& OurManifest() {
  static const auto kParsed = manifest::Parse(manifest::Source::Read(SourceDir() / "manifest/gc-events.man"));
  return kParsed;
}

// Of the first full collection that the session sees.
struct RemoteSnapshot {
  bool is_induced = false;
  std::uint64_t objects = 0, events_lost = 0;
  std::chrono::nanoseconds pause{};  // 0 if the session missed its start.
};

inline RemoteSnapshot TakeSnapshot(const std::filesystem::path& socket) {
  const Client client(socket);
  const std::string megabytes = Encode(1024U);
  const std::string options =
      CollectPayload(kRuntime, kSnapshotKeywords).replace(0, megabytes.size(), megabytes);
  const std::uint64_t session = client.Ask(Request(2, 3, options)).number;
  trace::Reader reader(trace::File(fdopen(dup(client.descriptor()), "r"), std::fclose),
                       trace::Catalog(OurManifest()));
  RemoteSnapshot snapshot;
  std::optional<std::uint64_t> suspended;
  bool has_started = false;
  while (const trace::Event* event = reader.Next()) {
    const std::string_view family = gc::FamilyOf(event->type->info);
    const auto number = [&](const char* name) {
      return gc::BoundField(event->type->info.fields, name, sizeof(void*)).Number(event->payload).value();
    };
    if (family == "GCSuspendEEBegin" && !has_started) suspended = event->timestamp_ns;
    if (family == "GCStart" && !has_started && number("Depth") == 2) {
      has_started = true;
      snapshot.is_induced = number("Reason") == static_cast<std::uint64_t>(gc_events::GCReasonMap::Induced);
    }
    if (family == "GCBulkNode" && has_started) snapshot.objects += number("Count");
    if (family == "GCRestartEEEnd" && has_started) {
      if (suspended) snapshot.pause = std::chrono::nanoseconds(event->timestamp_ns - *suspended);
      break;
    }
  }
  const Client stopper(socket);  // .NET answers only once the stream is read.
  stopper.Send(Request(2, 1, Encode(session)));
  while (reader.Next() != nullptr) continue;
  snapshot.events_lost = reader.events_lost();
  return snapshot;
}

}  // namespace gcevents::test
