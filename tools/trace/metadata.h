// What a trace says about its own events.
#pragma once

#include <gcevents/schema.h>

#include <string>
#include <vector>

#include "tools/trace/cursor.h"
#include "tools/trace/storage.h"

namespace gcevents::trace {

// A field as nettrace describes it.
struct WireField {
  std::string name;
  std::uint32_t code = 0;
  std::uint16_t count = 0;         // Of a fixed-length array.
  std::vector<WireField> parts{};  // A struct's members, or an array's one element.
};

struct Metadata {
  std::string provider;
  std::string name;  // .NET leaves this and the fields out for the runtime's own events.
  std::uint32_t id = 0;
  std::uint32_t version = 0;
  std::uint64_t keywords = 0;
  std::uint8_t level = 0;
  std::uint8_t opcode = 0;
  std::vector<WireField> fields;  // Empty if one has a type that we do not know.
};

// Each takes a record from just after its metadata id, and throws Damage.
Metadata ParseMetadataV4(Cursor record);
Metadata ParseMetadataV6(Cursor record);

// Version 6 has encodings that no manifest has, such as variable-length integers. Rather than teach
// them to Walk, and so to every traced program, a reader rewrites such payloads into the layout that
// ToFields describes. Transcode stops at the first value that is not whole.
std::vector<Field> ToFields(std::span<const WireField> fields, Storage& storage);
bool NeedsTranscoding(std::span<const WireField> fields);
std::vector<std::byte> Transcode(std::span<const WireField> fields, Bytes payload);

}  // namespace gcevents::trace
