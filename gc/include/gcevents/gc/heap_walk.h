// A heap as diagnostics sees it, whichever collector owns it. Code that implements these interfaces needs
// no library.
#pragma once

#include <gcevents/gc/generation.h>

#include <string_view>
#include <vector>

namespace gcevents::gc {

struct GenerationRange {
  Generation generation;
  const void* begin;
  std::size_t used_bytes;
  std::size_t reserved_bytes;
  bool is_mapped = false;  // A NonGC segment that came from a file.
};

enum class RootKind : std::uint8_t {
  kStack,
  kStatic,
  kStrongHandle,
  kPinnedHandle,
  kWeakHandle,       // Cleared before finalizers run.
  kLongWeakHandle,   // Cleared only when no finalizer can revive the object.
  kDependentHandle,  // Keeps `dependent` alive while `object` is.
  kFinalizerQueue,
};

struct HeapType {
  std::uint64_t id;
  std::string_view name;  // UTF-8.
  bool is_array = false;
  bool is_finalizable = false;
  // Tools can tell objects apart by type alone. So frozen objects have an id of their own for each type.
  bool is_non_gc = false;
};

struct HeapRoot {
  RootKind kind;
  const void* id;      // Where the reference is kept.
  const void* object;  // Never null.
  std::uint64_t type;  // The object's.
  const void* dependent = nullptr;
  std::string_view name{};  // Of a static.
};

// Text need only last for the call. Any of these may throw, to abandon the walk.
class HeapVisitor {
 public:
  virtual void VisitType(const HeapType& type) = 0;  // Once, before its id is used.
  virtual void VisitRoot(const HeapRoot& root) = 0;
  virtual void VisitObject(const void* address, std::size_t size, std::uint64_t type) = 0;
  virtual void VisitReference(const void* target) = 0;  // From the last object. Never null.

 protected:
  ~HeapVisitor() = default;
};

// The heap after marking and before anything moves, with the world stopped.
class WalkableHeap {
 public:
  // Visits the roots, the survivors, all objects of the generations that were not condemned, and the
  // frozen objects that any of those lead to. The order is the same each time.
  virtual void Walk(HeapVisitor& visitor) const = 0;
  // Survivors count in the generation that they were condemned in. Frozen segments are kNonGc.
  virtual std::vector<GenerationRange> GenerationBounds() const = 0;

 protected:
  ~WalkableHeap() = default;
};

}  // namespace gcevents::gc
