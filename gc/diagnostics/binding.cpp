#include <gcevents/gc/binding.h>

namespace gcevents::gc {
namespace {

std::optional<std::size_t> FixedSizeOf(std::span<const Field> fields, std::size_t pointer_size);

// Of one value or element; 0 where it varies.
std::size_t ElementSize(const Field& field, std::size_t pointer_size) {
  if (field.type != FieldType::kStruct) return FixedSize(field.type, pointer_size);
  return FixedSizeOf(field.members(), pointer_size).value_or(0);
}

std::optional<std::size_t> FixedSizeOf(std::span<const Field> fields, std::size_t pointer_size) {
  std::size_t total = 0;
  for (const Field& field : fields) {
    const std::size_t size = ElementSize(field, pointer_size);
    if (size == 0 || field.count) return std::nullopt;
    total += size;
  }
  return total;
}

// Such members cannot be walked apart from the event that holds them.
bool DependsOnOuterFields(std::span<const Field> members) {
  return std::ranges::any_of(members, [](const Field& member) {
    return member.count.source == Extent::kOuterField || member.length.source == Extent::kOuterField;
  });
}

std::optional<std::size_t> Measure(std::span<const Field> fields, Bytes payload, std::size_t pointer_size) {
  PayloadVisitor ignore;
  return Walk(fields, payload, ignore, pointer_size);
}

std::span<const Field> UpToField(std::span<const Field> fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? std::span<const Field>() : std::span(fields.begin(), found + 1);
}

}  // namespace

std::string_view FamilyOf(const EventInfo& event) {
  const std::string_view symbol = event.symbol;
  const std::string_view stem = symbol.substr(0, symbol.find_last_not_of("0123456789") + 1);
  return stem != symbol && stem.ends_with("_V") ? stem.substr(0, stem.size() - 2) : symbol;
}

BoundField::BoundField(std::span<const Field> fields, std::string_view name, std::size_t pointer_size)
    : BoundField(UpToField(fields, name), pointer_size) {}

BoundField::BoundField(std::span<const Field> up_to_field, std::size_t pointer_size)
    : fields_(up_to_field), pointer_size_(pointer_size) {
  if (fields_.empty()) return;
  offset_ = FixedSizeOf(fields_.first(fields_.size() - 1), pointer_size);
  element_size_ = ElementSize(field(), pointer_size);
  const FieldType type = field().type;
  const bool is_number = IsInteger(type) || type == FieldType::kBoolean || type == FieldType::kPointer;
  if (is_number && !field().count) number_size_ = element_size_;
}

std::optional<Bytes> BoundField::Value(Bytes payload) const {
  if (!*this || field().count || field().type == FieldType::kStruct) return std::nullopt;
  struct : PayloadVisitor {
    void Value(const Field& /*field*/, Bytes value) { last = value; }
    Bytes last;
  } visitor;
  // Only a length needs the fields before it.
  const bool stands_alone = offset_ && *offset_ <= payload.size() && !field().length;
  const auto walked = stands_alone ? Walk(fields_.last(1), payload.subspan(*offset_), visitor, pointer_size_)
                                   : Walk(fields_, payload, visitor, pointer_size_);
  return walked ? std::optional(visitor.last) : std::nullopt;
}

BoundField BoundField::Member(std::string_view name) const {
  if (!*this || DependsOnOuterFields(field().members())) return {};
  return {field().members(), name, pointer_size_};
}

std::size_t BoundField::WalkToField(Bytes payload) const {
  return Measure(fields_.first(fields_.size() - 1), payload, pointer_size_).value_or(payload.size() + 1);
}

std::optional<BoundField::Array> BoundField::FindArray(Bytes payload) const {
  if (!*this) return std::nullopt;
  const std::size_t offset = offset_ ? *offset_ : WalkToField(payload);
  if (offset > payload.size()) return std::nullopt;
  const Bytes rest = payload.subspan(offset);
  switch (const Extent extent = field().count; extent.source) {
    case Extent::kFixed:
      return Array{extent.value, rest};
    case Extent::kField: {
      const auto count = BoundField(fields_.first(extent.value + 1U), pointer_size_).Number(payload);
      return count ? std::optional(Array{*count, rest}) : std::nullopt;
    }
    case Extent::kPrefix:
      if (rest.size() < 2) return std::nullopt;
      return Array{ReadUnsigned(rest.first(2)), rest.subspan(2)};
    default:
      return std::nullopt;
  }
}

std::size_t BoundField::MeasureElement(Bytes rest) const {
  if (field().length || DependsOnOuterFields(field().members())) return 0;
  Field element = field();
  element.count = {};
  return Measure({&element, 1}, rest, pointer_size_).value_or(0);
}

}  // namespace gcevents::gc
