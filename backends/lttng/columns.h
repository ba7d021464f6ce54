// How an event's fields become LTTng's. It has numbers, strings and sequences of integers, and no
// structs, so each field or member of a struct becomes a column that holds all of its values.
#pragma once

#include <gcevents/schema.h>

#include <string>
#include <vector>

namespace gcevents::lttng {

struct Column {
  enum Kind : std::uint8_t {
    kInteger,
    kFloat,
    kString,    // UTF-8, and a null.
    kSequence,  // A u32 count, then integers.
  };

  std::string name;
  Kind kind;
  std::uint8_t size;  // Of a number, or of a sequence's element.
  bool is_signed = false;
  bool is_hex = false;
  const Map* map = nullptr;
};

// A record is the columns in order, with no padding.
class Columns {
 public:
  // `fields` must outlive this.
  explicit Columns(std::span<const Field> fields);

  const std::vector<Column>& list() const { return columns_; }

  // Whether the payload, with its strings in UTF-8, is the record. Otherwise it must be converted.
  bool is_payload() const { return is_payload_; }

  // Converting takes two steps, so that the caller can find memory between them. Measure fills in
  // `sizes`, which has one for each column, and returns the record's size. Convert uses them up.
  std::size_t Measure(Bytes payload, std::span<std::uint32_t> sizes) const noexcept;
  void Convert(Bytes payload, std::span<std::uint32_t> sizes, std::byte* record) const noexcept;

 private:
  // A field that is no struct.
  struct Leaf {
    const Field* field;
    std::size_t column;
    bool has_lengths;  // The column before holds the size of each value.
  };
  class Distributor;

  void Add(std::span<const Field> fields, const std::string& prefix, bool is_repeated);

  std::span<const Field> fields_;
  std::vector<Column> columns_;
  std::vector<Leaf> leaves_;
  bool is_payload_ = true;
};

}  // namespace gcevents::lttng
