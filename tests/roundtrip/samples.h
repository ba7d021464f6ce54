// The values that the firing program passes, and so what every reader must return. They come from the
// manifest alone, and share no code with the generated encoders or the backends.
#pragma once

#include <string>
#include <vector>

#include "generator/manifest.h"

namespace gcevents::roundtrip {

// A field's value. An array's parts are its elements, and a struct's are its members.
struct Value {
  std::uint64_t bits = 0;  // An integer (not sign-extended), Boolean, pointer or FILETIME.
  double real = 0;
  std::string bytes;     // Text as UTF-8; a binary value, SID, GUID or SYSTEMTIME as it is laid out.
  bool is_null = false;  // Text that is passed as nullptr.
  bool is_wide = false;  // Text that is passed as UTF-16.
  std::vector<Value> parts;
};

// An array's elements, or else the one value.
inline std::span<const Value> Elements(const manifest::Field& field, const Value& value) {
  return field.count ? std::span(value.parts) : std::span(&value, 1);
}

struct Firing {
  const manifest::Provider* provider;
  const manifest::Event* event;
  std::vector<Value> values;  // One for each field, counts and lengths included.

  std::span<const manifest::Field> fields() const { return provider->FieldsOf(*event); }
  std::string tracer_name() const { return provider->tracer_name + ":" + event->symbol; }
};

// In the order in which the program fires them: five of each event, which between them hold arrays of
// 0, 1 and many; empty, null, UTF-8 and UTF-16 text; named enum values; and numbers with the top bit set
// and clear. They point into `manifest`.
std::vector<Firing> Firings(const manifest::Manifest& manifest);

// A value of GCEVENTS_PROVIDERS that records all of them.
std::string EveryProvider(const manifest::Manifest& manifest);

// The payload that EventPipe and ETW must carry.
std::string WireBytes(const Firing& firing);
// The same for one value, or one element of an array.
std::string ElementBytes(const manifest::Field& field, const Value& value);

std::string GuidText(const Value& value);

// An integer's value as a signed field holds it.
std::int64_t SignExtended(FieldType type, std::uint64_t bits);

}  // namespace gcevents::roundtrip
