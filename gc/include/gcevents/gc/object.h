// Objects, their types and the references between them. Code that only reads objects needs no library.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace gcevents::gc {

class Mutator;
class Object;

inline constexpr std::size_t kWordBytes = 8;  // Every object's alignment.
static_assert(sizeof(void*) == kWordBytes, "the collector needs a 64-bit address space");
inline constexpr std::size_t kLargeObjectBytes = 85'000;  // From this size on, objects do not move.

// Runs once on the finalizer thread, some time after the object became unreachable. Must not throw.
using Finalizer = std::function<void(Mutator&, Object*)>;

struct TypeDescription {
  std::string name;
  std::size_t size = kWordBytes;          // With the header. For an array: what precedes the elements.
  std::vector<std::size_t> references{};  // The offset of each Ref among those bytes.
  std::size_t element_size = 0;           // Not 0 for an array, whose length follows the header.
  bool elements_are_references = false;
  Finalizer finalizer{};
};

// Made by Heap::DefineType, and lives as long as the heap. Its address is the TypeID in events.
struct Type : TypeDescription {
  std::uint32_t index = 0;
  std::size_t inline_size = 0;  // `size`, or more than any context holds if a bump is not enough.

  std::size_t SizeWith(std::size_t length) const {
    return (size + length * element_size + kWordBytes - 1) & ~(kWordBytes - 1);
  }
};

namespace detail {

struct Range {
  std::uintptr_t begin = 0;
  std::size_t size = 0;

  std::uintptr_t end() const { return begin + size; }
  bool contains(std::uintptr_t address) const { return address - begin < size; }
  bool contains(const void* pointer) const { return contains(reinterpret_cast<std::uintptr_t>(pointer)); }
};

inline constexpr std::size_t kCardBytes = 512;
inline constexpr std::size_t kBundleBytes = 64 * 1024;
// The youngest generation that the memory under a card, or under a bundle of cards, may refer to.
enum Card : std::uint8_t { kClean, kRefersToGen1, kRefersToGen0 };

// What inline code needs of the process's one heap. It changes only while the world is stopped.
struct Layout {
  Range gen0, young, heap;  // `young` is gen0 and gen1.
  Card* cards = nullptr;
  Card* bundles = nullptr;
  const Type* types = nullptr;
};
inline Layout layout;

// Reads first, so that threads which share a cache line of cards do not fight over it.
inline void Dirty(Card& card) {
  const std::atomic_ref shared(card);
  if (shared.load(std::memory_order_relaxed) != kRefersToGen0) {
    shared.store(kRefersToGen0, std::memory_order_relaxed);
  }
}

[[noreturn]] void RefuseStoreOutsideHeap();

// The write barrier.
inline void Store(Object** slot, Object* value) {
  if (!layout.gen0.contains(slot)) [[unlikely]] {
    if (!layout.heap.contains(slot)) {
      if (layout.heap.contains(value)) RefuseStoreOutsideHeap();
    } else if (layout.young.contains(value)) {
      const std::size_t offset = reinterpret_cast<std::uintptr_t>(slot) - layout.heap.begin;
      Dirty(layout.cards[offset / kCardBytes]);
      Dirty(layout.bundles[offset / kBundleBytes]);
    }
  }
  *slot = value;
}

// An object's first word. All but the type is the collector's scratch space.
struct Header {
  static constexpr unsigned kTypeBits = 20;
  static constexpr std::uint64_t kTypeMask = (std::uint64_t{1} << kTypeBits) - 1;
  static constexpr std::uint64_t kPinned = kTypeMask + 1;
  static constexpr std::uint64_t kHasDependents = kPinned << 1;
  static constexpr unsigned kLinkShift = kTypeBits + 2;

  std::uint64_t bits;

  std::size_t type() const { return bits & kTypeMask; }
  // The next object to scan while marking, then the object's new place: in words from the heap's start.
  std::size_t link() const { return bits >> kLinkShift; }
  void set_link(std::size_t words) { bits = (bits & ((1U << kLinkShift) - 1)) | (words << kLinkShift); }
};

}  // namespace detail

// The base of everything in the heap. No constructor or destructor runs: an object starts as zeros and
// is moved as bytes. A plain pointer to one is good until the thread's next allocation or safepoint.
class Object {
 public:
  const Type& type() const { return detail::layout.types[header_.type()]; }
  std::size_t size() const {
    const Type& of = type();
    return of.element_size == 0 ? of.size : of.SizeWith(element_count());
  }

  // Calls visit(Object*) for each reference that is not null.
  template <class Visit>
  void ForEachReference(Visit&& visit) const {
    ForEachSlot([&](Object* target) {
      if (target != nullptr) visit(target);
    });
  }

  // For the collector. Calls visit(Object*&) for each reference field at an address in [from, to).
  template <class Visit>
  void ForEachSlot(Visit&& visit, std::uintptr_t from = 0, std::uintptr_t to = UINTPTR_MAX) const {
    const Type& of = type();
    const auto self = reinterpret_cast<std::uintptr_t>(this);
    for (const std::size_t offset : of.references) {
      const std::uintptr_t slot = self + offset;
      if (slot >= from && (to == UINTPTR_MAX || slot < to)) visit(*reinterpret_cast<Object**>(slot));
    }
    if (!of.elements_are_references) return;
    const std::uintptr_t first = self + of.size, end = first + element_count() * kWordBytes;
    for (std::uintptr_t slot = first < from ? from : first; slot < end && slot < to; slot += kWordBytes) {
      visit(*reinterpret_cast<Object**>(slot));
    }
  }
  detail::Header& header() { return header_; }

 private:
  std::size_t element_count() const { return *reinterpret_cast<const std::size_t*>(&header_ + 1); }

  detail::Header header_;
};

// A field that refers to another object. Assigning to it runs the write barrier, which throws
// std::invalid_argument rather than let a frozen object refer to the GC heap.
template <class T = Object>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref&) = delete;  // A copy outside the heap would be no root.

  Ref& operator=(T* target) {
    detail::Store(&target_, target);
    return *this;
  }
  Ref& operator=(const Ref& other) {  // NOLINT(bugprone-unhandled-self-assignment): it owns nothing.
    detail::Store(&target_, other.target_);
    return *this;
  }

  T* get() const { return static_cast<T*>(target_); }
  operator T*() const { return get(); }
  T* operator->() const { return get(); }

 private:
  Object* target_;
};

// `Element` is a Ref, or plain data that holds none.
template <class Element>
class Array : public Object {
 public:
  std::size_t length() const { return length_; }
  Element* begin() { return reinterpret_cast<Element*>(this + 1); }
  Element* end() { return begin() + length_; }
  Element& operator[](std::size_t index) { return begin()[index]; }

 private:
  std::size_t length_;
};

}  // namespace gcevents::gc
