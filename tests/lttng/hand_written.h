// Tracepoints as one would write them by hand, with the fields of two of our events.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER hand
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/lttng/hand_written.h"

#if !defined(HAND_WRITTEN_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define HAND_WRITTEN_H

#include <lttng/tracepoint.h>

#include <cstdint>

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(hand, GCMarkWithType,
  LTTNG_UST_TP_ARGS(std::uint32_t, heap, std::uint16_t, instance, std::uint32_t, type, std::uint64_t, bytes),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer(std::uint32_t, HeapNum, heap)
    lttng_ust_field_integer(std::uint16_t, ClrInstanceID, instance)
    lttng_ust_field_integer(std::uint32_t, Type, type)
    lttng_ust_field_integer(std::uint64_t, Bytes, bytes)))

LTTNG_UST_TRACEPOINT_EVENT(hand, PinObjectAtGCTime,
  LTTNG_UST_TP_ARGS(std::uint64_t, handle, std::uint64_t, object, std::uint64_t, size, const char*, name,
                    std::uint16_t, instance),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer_hex(std::uint64_t, HandleID, handle)
    lttng_ust_field_integer_hex(std::uint64_t, ObjectID, object)
    lttng_ust_field_integer(std::uint64_t, ObjectSize, size)
    lttng_ust_field_string(TypeName, name)
    lttng_ust_field_integer(std::uint16_t, ClrInstanceID, instance)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
