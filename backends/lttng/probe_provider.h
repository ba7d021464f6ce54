// The descriptions that LTTNG_UST_TRACEPOINT_EVENT would compile into a probe provider, built from a
// provider's tables instead. The macros take ten arguments at most, and long to compile.
#pragma once

#include <gcevents/schema.h>
#include <lttng/ust-events.h>

#include <deque>
#include <memory_resource>

#include "backends/lttng/columns.h"

namespace gcevents::lttng {

// All of our tracepoints have it, which keeps lttng-ust from joining one to another's probe of that name.
inline constexpr char kSignature[] = "gcevents";

// An event's columns. Its address stands in for the probe function, which is never called: when several
// modules have an event of one name, lttng-ust gives each of them the probes of all, and this tells a
// module which are its own.
struct EventClass {
  Columns columns;

  auto* probe_function() const { return reinterpret_cast<void (*)()>(const_cast<EventClass*>(this)); }
};

class ProbeProvider {
 public:
  // `info` must outlive this.
  explicit ProbeProvider(const ProviderInfo& info);
  ProbeProvider(const ProbeProvider&) = delete;
  ProbeProvider& operator=(const ProbeProvider&) = delete;

  const lttng_ust_probe_desc& description() const { return description_; }
  const EventClass& class_of(std::size_t event) const { return classes_[event]; }

 private:
  template <class Value>
  Value* Keep(const Value& value);
  template <class Value>
  Value* Keep(const std::vector<Value>& values);
  const char* KeepText(const std::string& text);

  const lttng_ust_event_desc* DescribeEvent(const EventInfo& event);
  const lttng_ust_type_common* DescribeType(const Column& column);
  const lttng_ust_type_common* DescribeInteger(const Column& column);
  const lttng_ust_type_common* DescribeEnum(const Column& column);

  std::pmr::monotonic_buffer_resource memory_;  // Holds all that the description points to.
  std::deque<EventClass> classes_;
  lttng_ust_probe_desc description_{};
};

}  // namespace gcevents::lttng
