// Finds events and fields by name in the manifest's tables, so that no analysis states an id or an
// offset. Names are resolved once for each event description; reading a field is then a load.
#pragma once

#include <gcevents/walk.h>

#include <chrono>
#include <string_view>
#include <unordered_map>

namespace gcevents::gc {

// One event of a live or recorded stream. `info` must outlive whatever was shown the event.
struct EventView {
  const EventInfo* info;
  std::chrono::nanoseconds time;  // From any origin.
  std::uint64_t thread;
  Bytes payload;
  std::size_t pointer_size = sizeof(void*);
};

// The name that all versions of an event share: "GCStart" for GCStart_V2.
std::string_view FamilyOf(const EventInfo& event);

// A named field of one event version, or of a struct. Reads give nothing if that version lacks the
// field or the payload ends too early.
class BoundField {
 public:
  BoundField() = default;
  BoundField(std::span<const Field> fields, std::string_view name, std::size_t pointer_size);
  BoundField(const EventView& event, std::string_view name)
      : BoundField(event.info->fields, name, event.pointer_size) {}

  explicit operator bool() const { return !fields_.empty(); }
  const Field& field() const { return fields_.back(); }  // Only if bound.

  // An integer, enum, boolean or pointer, extended with zeros.
  std::optional<std::uint64_t> Number(Bytes payload) const {
    if (number_size_ == 0) return std::nullopt;
    const std::size_t offset = offset_ ? *offset_ : WalkToField(payload);
    if (offset + number_size_ > payload.size()) return std::nullopt;
    const std::byte* const bytes = payload.data() + offset;
    // With a constant size, the copy is one load.
    if (number_size_ == 8) return ReadUnsigned({bytes, 8});
    return number_size_ == 4 ? ReadUnsigned({bytes, 4}) : ReadUnsigned({bytes, number_size_});
  }

  // The bytes of any single value. Text comes as PayloadVisitor::Value gets it.
  std::optional<Bytes> Value(Bytes payload) const;

  // A member of this struct, to be read from the elements that ForEach gives.
  BoundField Member(std::string_view name) const;

  // Calls `visit(Bytes element)` for each element of an array. False unless all of them were there.
  template <class Visit>
  bool ForEach(Bytes payload, Visit visit) const {
    const std::optional<Array> array = FindArray(payload);
    if (!array) return false;
    Bytes rest = array->bytes;
    for (std::uint64_t i = 0; i < array->count; ++i) {
      const std::size_t size = element_size_ != 0 ? element_size_ : MeasureElement(rest);
      if (size == 0 || size > rest.size()) return false;
      visit(rest.first(size));
      rest = rest.subspan(size);
    }
    return true;
  }

 private:
  struct Array {
    std::uint64_t count;
    Bytes bytes;  // From its first element to the end of the payload.
  };

  BoundField(std::span<const Field> up_to_field, std::size_t pointer_size);
  std::size_t WalkToField(Bytes payload) const;  // Past the payload's end if that comes first.
  std::optional<Array> FindArray(Bytes payload) const;
  std::size_t MeasureElement(Bytes rest) const;  // 0 if it is cut short.

  std::span<const Field> fields_;      // This field, after those that precede it.
  std::optional<std::size_t> offset_;  // Unless an earlier field varies in size.
  std::size_t number_size_ = 0;        // 0 unless it is one number.
  std::size_t element_size_ = 0;       // 0 if it varies.
  std::size_t pointer_size_ = 0;
};

// Remembers what an analysis made of each event description. A description is known by its address, and
// all events of one stream have the same pointer size.
template <class Binding>
class BindingCache {
 public:
  // Calls `bind(event)` the first time that it sees the event's description.
  template <class Bind>
  Binding& Find(const EventView& event, Bind bind) {
    // Fibonacci hashing: descriptions may lie at any stride.
    const std::uint64_t address = reinterpret_cast<std::uintptr_t>(event.info);
    Slot& slot = recent_[address * 0x9E37'79B9'7F4A'7C15 >> (64 - kSlotBits)];
    if (slot.info != event.info) {
      auto known = all_.find(event.info);
      if (known == all_.end()) known = all_.emplace(event.info, bind(event)).first;
      slot = {event.info, &known->second};
    }
    return *slot.binding;
  }

  BindingCache() = default;
  BindingCache(const BindingCache&) = delete;
  BindingCache& operator=(const BindingCache&) = delete;

 private:
  static constexpr int kSlotBits = 8;
  struct Slot {
    const EventInfo* info = nullptr;
    Binding* binding = nullptr;
  };

  std::array<Slot, std::size_t{1} << kSlotBits> recent_{};
  std::unordered_map<const EventInfo*, Binding> all_;
};

}  // namespace gcevents::gc
