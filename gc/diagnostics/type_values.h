#pragma once

#include <gc_events/events.h>
#include <gcevents/gc/heap_walk.h>

namespace gcevents::gc {

// A type as BulkType lists it. It has no module, metadata token or type parameters.
inline gc_events::BulkTypeValues ValuesOf(const HeapType& type) {
  constexpr std::uint8_t kEcmaClass = 0x12, kEcmaVector = 0x1D;
  gc_events::BulkTypeValues values{};  // NOLINT(bugprone-invalid-enum-default-initialization): no flags.
  values.TypeID = type.id;
  values.Name = type.name;
  values.CorElementType = type.is_array ? kEcmaVector : kEcmaClass;
  if (type.is_array) values.Flags |= gc_events::TypeFlagsMap::Array;
  if (type.is_finalizable) values.Flags |= gc_events::TypeFlagsMap::Finalizable;
  return values;
}

}  // namespace gcevents::gc
