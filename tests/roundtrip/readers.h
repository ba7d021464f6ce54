// Runs a firing program under a backend, and compares what an outside reader returns with its Firings().
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace gcevents::roundtrip {

struct Subject {
  std::filesystem::path manifest;
  std::string program;  // Its name in the build tree.
};

// One of the other projects' manifests.
Subject RealSubject(const std::filesystem::path& manifest);

// A field of one version of an event: "DotNETRuntime:GCBulkNode Values.Size".
using FieldNames = std::set<std::string>;

struct TraceEventReport {
  std::vector<std::string> faults;
  // Every payload is compared byte for byte. These fields had no other check, as none of TraceEvent's
  // decoders reads them.
  FieldNames bytes_only;
  // What its built-in parsers do not return, or get wrong while the manifest bears us out.
  FieldNames not_built_in;
};

// Every event must arrive, in order and with its level and keywords.
TraceEventReport ThroughTraceEvent(const Subject& subject);

// The faults. Every event must arrive, in order and with each of its fields and no other.
std::vector<std::string> ThroughLttng(const Subject& subject);

}  // namespace gcevents::roundtrip
