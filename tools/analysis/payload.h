// An event's fields as text or JSON.
#pragma once

#include <set>

#include "tools/analysis/enum_names.h"
#include "tools/analysis/output.h"
#include "tools/trace/event.h"

namespace gcevents::analysis {

class PayloadPrinter {
 public:
  PayloadPrinter(std::size_t pointer_size, EnumNames& names) : pointer_size_(pointer_size), names_(names) {}

  // Each prints the fields that are there. It returns the bytes after the last field, or all of them if
  // the payload ends before its fields do.
  Bytes Text(const trace::Event& event, std::string& out);  // ` Count=1 Values=[{Size=8}]`
  Bytes Json(const trace::Event& event, JsonWriter& json);  // The members of an object that is open.

  // Of events that did not fit their descriptions.
  std::vector<std::string> Notes() const;

 private:
  Bytes Undecoded(const trace::Event& event, std::optional<std::size_t> decoded);

  std::size_t pointer_size_;
  EnumNames& names_;
  std::set<std::string> too_short_;
  std::set<std::string> too_long_;
};

std::string ToHex(Bytes bytes);
// ISO 8601, taking the time for UTC.
std::string ToString(const SystemTime& time);

}  // namespace gcevents::analysis
