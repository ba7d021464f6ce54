// Calls and replaces the virtual methods of an object whose class we have no header for, as the Itanium
// C++ ABI lays them out. Methods that are not replaced run as before, at no cost.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace gcevents::clr {

template <class Signature>
struct Method;

template <class Result, class... Parameters>
struct Method<Result(Parameters...)> {
  using Function = Result (*)(void* self, Parameters...);
  std::size_t slot;
};

class ForeignObject {
 public:
  ForeignObject() = default;
  explicit ForeignObject(void* object) : object_(object), methods_(*static_cast<void***>(object)) {}

  // Calls the object's own method, also once that is replaced.
  template <class Signature, class... Arguments>
  auto Call(Method<Signature> method, Arguments... arguments) const {
    return reinterpret_cast<typename Method<Signature>::Function>(methods_[method.slot])(object_,
                                                                                         arguments...);
  }

  // Only before other threads use the object, which from then on points into this one.
  template <class Signature>
  void Replace(Method<Signature> method, typename Method<Signature>::Function function) {
    void**& table = *static_cast<void***>(object_);
    if (table == methods_) std::copy_n(methods_ - kHeader, copy_.size(), copy_.begin());
    table = copy_.data() + kHeader;
    table[method.slot] = reinterpret_cast<void*>(function);
  }

 private:
  static constexpr std::size_t kHeader = 2;  // The offset to the whole object, and its type information.
  // A table does not tell its length. The longest that we copy has under 100 methods, and in the tested
  // runtimes other constants follow each.
  static constexpr std::size_t kSlots = 128;

  void* object_ = nullptr;
  void** methods_ = nullptr;
  std::array<void*, kHeader + kSlots> copy_{};
};

}  // namespace gcevents::clr
