// The USDT backend: turns a payload into one word for each field, as generator/usdt.h describes, and
// passes them to the event's probe site.
#include <gcevents/text.h>
#include <gcevents/usdt.h>
#include <gcevents/walk.h>

#include "backends/core/backends.h"
#include "backends/core/scratch.h"

namespace gcevents::usdt {
namespace {

template <class Number>
GCEVENTS_INLINE std::uint64_t Take(const std::byte*& next) {
  Number number;
  std::memcpy(&number, next, sizeof number);
  next += sizeof number;
  return static_cast<std::uint64_t>(number);  // NOLINT(bugprone-signed-char-misuse): it is to be extended.
}

// If the field is a single number, puts it into `word` and steps over it.
GCEVENTS_INLINE bool TakeNumber(const Field& field, const std::byte*& next, std::uint64_t& word) {
  if (field.count) return false;
  switch (field.type) {  // clang-format off
    case FieldType::kInt8: word = Take<std::int8_t>(next); return true;
    case FieldType::kUInt8: word = Take<std::uint8_t>(next); return true;
    case FieldType::kInt16: word = Take<std::int16_t>(next); return true;
    case FieldType::kUInt16: word = Take<std::uint16_t>(next); return true;
    case FieldType::kInt32: word = Take<std::int32_t>(next); return true;
    case FieldType::kUInt32: case FieldType::kFloat: case FieldType::kBoolean:
      word = Take<std::uint32_t>(next); return true;
    case FieldType::kInt64: case FieldType::kUInt64: case FieldType::kDouble: case FieldType::kFileTime:
    case FieldType::kPointer:
      word = Take<std::uint64_t>(next); return true;
    default: return false;
  }  // clang-format on
}

bool IsOneText(const Field& field) { return !field.count && IsText(field.type); }

std::uint64_t AddressOf(const std::byte* bytes) { return reinterpret_cast<std::uintptr_t>(bytes); }

// A visitor for Walk. The word of a field that holds no value, such as an empty array, stays 0.
class WordWriter {
 public:
  WordWriter(std::span<const Field> fields, std::uint64_t* words, std::byte* texts)
      : fields_(fields), words_(words), texts_(texts) {}

  void Value(const Field& field, Bytes value) {
    const std::byte* start = value.data();
    if (depth_ == 0) {
      word_ = &words_[&field - fields_.data()];
      if (TakeNumber(field, start, *word_)) return;
      if (IsText(field.type)) {
        *word_ = AddressOf(texts_);
        texts_ += Text(field, value).ToUtf8(texts_);
        *texts_++ = std::byte{};
        return;
      }
    }
    const bool is_counted = field.type >= FieldType::kCountedUtf8 && field.type <= FieldType::kCountedBinary;
    if (*word_ == 0) *word_ = AddressOf(is_counted ? start - sizeof(std::uint16_t) : start);
  }

  void BeginArray(const Field& field, std::size_t /*count*/) { BeginStruct(field); }
  void EndArray(const Field& field) { EndStruct(field); }
  void BeginStruct(const Field& field) {
    if (depth_++ == 0) word_ = &words_[&field - fields_.data()];
  }
  void EndStruct(const Field& /*field*/) { --depth_; }

 private:
  std::span<const Field> fields_;
  std::uint64_t* words_;
  std::byte* texts_;
  std::uint64_t* word_ = nullptr;  // Of the event's field that is being walked.
  int depth_ = 0;
};

GCEVENTS_NOINLINE void WalkAndProbe(const Event& event, Bytes payload, std::uint64_t* words) {
  GCEVENTS_USDT_KEEP_FRAME();
  const std::span<const Field> fields = event.info->fields;
  // A byte becomes three at most, if it is replaced by U+FFFD.
  const Scratch texts(std::ranges::any_of(fields, IsOneText) ? 3 * payload.size() + fields.size() : 0);
  if (!texts) return Drop(event, audience::kUsdt);
  std::fill_n(words, fields.size(), 0);
  WordWriter writer(fields, words, texts.data());
  Walk(fields, payload, writer);
  event.info->usdt_probe(words);
}

}  // namespace

void Write(const Event& event, const Payload& payload) noexcept {
  GCEVENTS_USDT_KEEP_FRAME();
  // The kernel raises a semaphore as it maps the module, which is before its providers register.
  if (event.info == nullptr || event.info->usdt_probe == nullptr) return;
  const std::span<const Field> fields = event.info->fields;
  const Scratch scratch(fields.size() * sizeof(std::uint64_t) + payload.max_size);
  if (!scratch) return Drop(event, audience::kUsdt);
  auto* const words = reinterpret_cast<std::uint64_t*>(scratch.data());
  const Bytes bytes = payload.EncodeTo(reinterpret_cast<std::byte*>(words + fields.size()));

  // Most events are numbers, with at most one array at the end, and need no walk.
  const std::byte* next = bytes.data();
  std::size_t taken = 0;
  while (taken < fields.size() && TakeNumber(fields[taken], next, words[taken])) ++taken;
  if (taken + 1 == fields.size() && !IsOneText(fields[taken])) words[taken++] = AddressOf(next);
  if (taken < fields.size()) return WalkAndProbe(event, bytes, words);
  event.info->usdt_probe(words);
}

}  // namespace gcevents::usdt
