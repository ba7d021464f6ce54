#pragma once

#include <gcevents/schema.h>

#include <memory>
#include <string>
#include <vector>

namespace gcevents::trace {

// Owns what schema.h's tables point to, where they are built at run time. Nothing in it ever moves.
class Storage {
 public:
  template <class T>
  const T& Keep(T value) {
    auto owned = std::make_shared<const T>(std::move(value));
    owned_.push_back(owned);
    return *owned;
  }

  const char* KeepText(std::string text) { return Keep(std::move(text)).c_str(); }

  Field Struct(const char* name, std::vector<Field> members) {
    const auto& kept = Keep(std::move(members));
    return {
        .name = name, .type = FieldType::kStruct, .first_member = kept.data(), .member_count = kept.size()};
  }

 private:
  std::vector<std::shared_ptr<const void>> owned_;
};

}  // namespace gcevents::trace
