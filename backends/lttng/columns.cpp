#include "backends/lttng/columns.h"

#include <gcevents/text.h>
#include <gcevents/walk.h>

#include <utility>

namespace gcevents::lttng {
namespace {

constexpr char kSeparator = '\n';  // After each string of an array.

// Not snprintf, as this may run in a signal handler.
std::array<char, 36> FormatGuid(Bytes guid) {
  constexpr std::array<std::size_t, 16> kByteOrder = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
  std::array<char, 36> text{};
  std::size_t size = 0;
  for (const std::size_t index : kByteOrder) {
    if (size == 8 || size == 13 || size == 18 || size == 23) text[size++] = '-';
    for (const int shift : {4, 0})
      text[size++] = "0123456789abcdef"[std::to_integer<int>(guid[index] >> shift) & 15];
  }
  return text;
}

bool IsString(const Field& field) { return IsText(field.type) || field.type == FieldType::kGuid; }

bool EndsInNull(const Field& field) {
  return (field.type == FieldType::kUtf8 || field.type == FieldType::kUtf16) && !field.length;
}

// Returns its size, without a terminator. With a null `out` it only measures.
GCEVENTS_INLINE std::size_t WriteValue(const Field& field, Bytes value, std::byte* out) {
  if (IsText(field.type)) return Text(field, value).ToUtf8(out);
  std::array<char, 36> guid;
  if (field.type == FieldType::kGuid) value = std::as_bytes(std::span(guid = FormatGuid(value)));
  if (out != nullptr) std::memcpy(out, value.data(), value.size());
  return value.size();
}

Column ColumnFor(const Field& field, std::string name, bool is_repeated) {
  const auto size = static_cast<std::uint8_t>(FixedSize(field.type));
  if (IsString(field)) return {std::move(name), Column::kString, 1};
  if (field.type == FieldType::kSystemTime) return {std::move(name), Column::kSequence, 2};
  if (size == 0) return {std::move(name), Column::kSequence, 1, false, true};
  const bool is_float = field.type == FieldType::kFloat || field.type == FieldType::kDouble;
  if (is_repeated)
    return {std::move(name), Column::kSequence, size, IsSigned(field.type), field.is_hex || is_float};
  return {
      std::move(name), is_float ? Column::kFloat : Column::kInteger, size, IsSigned(field.type), field.is_hex,
      field.map};
}

}  // namespace

// Appends each value to its column, or with no record only moves the column's cursor.
class Columns::Distributor : public PayloadVisitor {
 public:
  Distributor(const Columns& columns, std::span<std::uint32_t> cursors, std::byte* record)
      : columns_(columns), cursors_(cursors), record_(record) {}

  void Value(const Field& field, Bytes value) {
    const Leaf& leaf = LeafOf(field);
    std::uint32_t& cursor = cursors_[leaf.column];
    const auto size =
        static_cast<std::uint32_t>(WriteValue(field, value, record_ != nullptr ? record_ + cursor : nullptr));
    cursor += size;
    if (!leaf.has_lengths) return;
    Append(cursors_[leaf.column - 1], size);
    if (IsString(field)) Append(cursor, kSeparator);
  }

 private:
  // Values come in the order of the leaves, so the search ends at once, except where an array of
  // structs starts its next element.
  const Leaf& LeafOf(const Field& field) {
    const std::vector<Leaf>& leaves = columns_.leaves_;
    while (leaves[last_].field != &field) last_ = last_ + 1 == leaves.size() ? 0 : last_ + 1;
    return leaves[last_];
  }

  template <class Plain>
  void Append(std::uint32_t& cursor, Plain plain) {
    if (record_ != nullptr) std::memcpy(record_ + cursor, &plain, sizeof plain);
    cursor += std::uint32_t{sizeof plain};
  }

  const Columns& columns_;
  std::span<std::uint32_t> cursors_;
  std::byte* record_;
  std::size_t last_ = 0;
};

Columns::Columns(std::span<const Field> fields) : fields_(fields) {
  columns_.reserve(fields.size());
  leaves_.reserve(fields.size());
  Add(fields, "", false);
}

void Columns::Add(std::span<const Field> fields, const std::string& prefix, bool is_repeated) {
  for (const Field& field : fields) {
    const std::string name = prefix + field.name;
    const bool repeats = is_repeated || field.count;
    if (field.type == FieldType::kStruct) {
      Add(field.members(), name + "_", repeats);
      continue;
    }
    const bool has_lengths = repeats && (FixedSize(field.type) == 0 || field.type == FieldType::kGuid);
    if (has_lengths) columns_.push_back({name + "_lengths", Column::kSequence, sizeof(std::uint32_t)});
    leaves_.push_back({&field, columns_.size(), has_lengths});
    const Column& column = columns_.emplace_back(ColumnFor(field, name, repeats));
    const bool is_number = column.kind == Column::kInteger || column.kind == Column::kFloat;
    if (!is_number && (repeats || !EndsInNull(field))) is_payload_ = false;
  }
}

std::size_t Columns::Measure(Bytes payload, std::span<std::uint32_t> sizes) const noexcept {
  std::ranges::fill(sizes, 0);
  Distributor measure(*this, sizes, nullptr);
  Walk(fields_, payload, measure);
  std::size_t total = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Column::Kind kind = columns_[i].kind;
    total += sizes[i] + (kind == Column::kSequence ? sizeof(std::uint32_t) : kind == Column::kString ? 1 : 0);
  }
  return total;
}

void Columns::Convert(Bytes payload, std::span<std::uint32_t> sizes, std::byte* record) const noexcept {
  std::uint32_t offset = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Column& column = columns_[i];
    if (column.kind == Column::kSequence) {
      const std::uint32_t count = sizes[i] / column.size;
      std::memcpy(record + offset, &count, sizeof count);
      offset += sizeof count;
    }
    offset += std::exchange(sizes[i], offset);  // Now the column's cursor.
    if (column.kind == Column::kString) record[offset++] = std::byte{};
  }
  Distributor write(*this, sizes, record);
  Walk(fields_, payload, write);
}

}  // namespace gcevents::lttng
