// The event types of one trace: its metadata, joined with the catalog's definitions.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "tools/trace/catalog.h"
#include "tools/trace/event.h"
#include "tools/trace/metadata.h"

namespace gcevents::trace {

// What a label list of version 6 says in place of an event's metadata.
struct Overrides {
  std::optional<std::uint8_t> version;
  std::optional<std::uint8_t> level;
  std::optional<std::uint8_t> opcode;
  std::optional<std::uint64_t> keywords;

  auto operator<=>(const Overrides&) const = default;
};

class TypeTable {
 public:
  // What the reader must do with an event of a type, besides hand it out.
  enum class Role { kPlain, kTranscoded, kTraceStart, kTraceEnd };

  struct Entry : EventType {
    Role role{};
    const Metadata* metadata = nullptr;
  };

  explicit TypeTable(Catalog catalog) : catalog_(std::move(catalog)) {}

  const Catalog& catalog() const { return catalog_; }

  // `record` starts just after the id. Throws Damage.
  void Define(std::uint64_t id, Cursor record, bool is_v6);
  void ForgetIds();

  Entry* Find(std::uint64_t id) const {
    if (id < small_ids_.size()) return small_ids_[id];
    const auto found = large_ids_.find(id);
    return found == large_ids_.end() ? nullptr : found->second;
  }
  Entry* Variant(const Entry& type, const Overrides& overrides);

  Entry& operator[](std::size_t index) { return entries_[index]; }
  const std::deque<Entry>& entries() const { return entries_; }

 private:
  Entry* Add(const Metadata& metadata, const Overrides& overrides);

  Catalog catalog_;
  Storage storage_;
  std::deque<Entry> entries_;
  // A trace may define a type again and again, which must not cost memory each time.
  std::unordered_map<std::string, Entry*> by_record_;
  std::map<std::pair<std::size_t, Overrides>, Entry*> variants_;
  std::vector<Entry*> small_ids_ = std::vector<Entry*>(4096);
  std::unordered_map<std::uint64_t, Entry*> large_ids_;
};

}  // namespace gcevents::trace
