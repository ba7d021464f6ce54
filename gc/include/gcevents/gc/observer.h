// What a profiler can see of the heap. Code that implements or uses these interfaces needs no library.
#pragma once

#include <gcevents/gc/heap_walk.h>
#include <gcevents/gc/object.h>

#include <array>
#include <chrono>
#include <string_view>

namespace gcevents::gc {

enum class Reason : std::uint8_t {
  kSmallAllocation,  // Gen0's budget is spent.
  kLargeAllocation,  // A large or pinned object would overspend the old generations' budget.
  kInduced,
  kMemoryPressure,
  kOutOfSmallSpace,  // The last try before OutOfMemory.
  kOutOfLargeSpace,
};

struct GenerationSize {
  std::size_t bytes = 0;       // With the gaps between its objects.
  std::size_t free_bytes = 0;  // Those gaps.
};

struct GenerationHistory {
  GenerationSize before, after;
  std::size_t promoted_bytes = 0;  // Its objects that survived; 0 unless it was condemned.
  std::size_t pinned_bytes = 0;    // Those of them that a handle pinned.
  std::size_t received_bytes = 0;  // Survivors that came into it from the generation below.
  std::size_t budget_bytes = 0;    // What it may take in before it is due again.
};

struct CollectionInfo {
  std::uint64_t index = 0;        // From 1.
  Generation generation = kGen0;  // The oldest one condemned.
  Reason reason = Reason::kInduced;
  std::size_t promoted_bytes = 0;  // All that survived in the condemned generations.
  std::chrono::nanoseconds mark_time{};
  // The rest is known only once the collection has finished.
  std::chrono::nanoseconds pause{};  // From the request to stop until the threads may run again.
  std::array<GenerationHistory, kGcGenerations> generations{};
};

struct RootInfo {
  RootKind kind;
  const void* id;  // Where the reference is kept. For a handle, the HandleID in events.
  Object* object;  // Never null.
  Object* dependent = nullptr;
  std::string_view name{};  // Of a static.
};

// The heap between marking and moving: survivors are still where they were, in the generation that
// they were condemned in. Generations that were not condemned show all of their objects, dead or not.
// Every reference leads to one of these objects or to a frozen one.
class MarkedHeap {
 public:
  using ObjectVisitor = std::function<void(Object*)>;

  virtual const CollectionInfo& collection() const = 0;
  virtual void ForEachRoot(const std::function<void(const RootInfo&)>& visit) const = 0;
  virtual void ForEachObject(const ObjectVisitor& visit) const = 0;  // By address.
  virtual void ForEachNonGcObject(const ObjectVisitor& visit) const = 0;
  virtual std::vector<GenerationRange> GenerationBounds() const = 0;  // Frozen segments too, as kNonGc.
  virtual Generation GenerationOf(const Object* object) const = 0;

 protected:
  ~MarkedHeap() = default;
};

// Listed in HeapOptions. No callback may throw, allocate in the heap or change a reference.
class Observer {
 public:
  virtual ~Observer() = default;

  // Asked once. True sends every allocation down the slow path.
  virtual bool WantsAllocations() const { return false; }
  // On the allocating thread, while the fields are still zero. Also for a frozen object made at run
  // time, but not for those of a mapped segment. May call the heap's const methods.
  virtual void ObjectAllocated(Object* /*object*/) {}

  // These two run on the collecting thread, under the heap's lock, so they must not call the Heap or
  // touch a handle. The first comes between GCStart and GCEnd, with the world stopped.
  virtual void HeapMarked(const MarkedHeap& /*heap*/) {}
  virtual void CollectionFinished(const CollectionInfo& /*collection*/) {}
};

}  // namespace gcevents::gc
