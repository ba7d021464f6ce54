#include "gc/collector/snapshot.h"

#include <gcevents/export.h>

#include <unordered_set>

#include "gc/collector/spaces.h"

namespace gcevents::gc {
namespace {

// A Type is aligned, so the address after its own is no other's.
std::uint64_t IdOf(const Type& type, bool is_frozen) { return AddressOf(&type) + (is_frozen ? 1 : 0); }

class Walker {
 public:
  explicit Walker(HeapVisitor& visitor) : visitor_(visitor) {}

  void Run(const MarkedHeap& heap) {
    heap.ForEachRoot([this](const RootInfo& root) { VisitRoot(root); });
    heap.ForEachObject([this](Object* object) {
      PrefetchAround(AddressOf(object));
      VisitObject(object, /*is_frozen=*/false);
    });
    while (!frozen_to_visit_.empty()) {
      const Object* object = frozen_to_visit_.back();
      frozen_to_visit_.pop_back();
      VisitObject(object, /*is_frozen=*/true);
    }
  }

 private:
  static bool IsFrozen(const Object* object) { return !detail::layout.heap.contains(object); }

  void VisitRoot(const RootInfo& root) {
    NoteIfFrozen(root.object);
    if (root.dependent != nullptr) NoteIfFrozen(root.dependent);
    const std::uint64_t type = TypeIdOf(root.object->type(), IsFrozen(root.object));
    visitor_.VisitRoot({root.kind, root.id, root.object, type, root.dependent, root.name});
  }

  GCEVENTS_INLINE void VisitObject(const Object* object, bool is_frozen) {
    visitor_.VisitObject(object, object->size(), TypeIdOf(object->type(), is_frozen));
    object->ForEachReference([this](const Object* target) {
      NoteIfFrozen(target);
      visitor_.VisitReference(target);
    });
  }

  void NoteIfFrozen(const Object* object) {
    if (IsFrozen(object)) [[unlikely]] {
      NoteFrozen(object);
    }
  }

  GCEVENTS_NOINLINE void NoteFrozen(const Object* object) {
    if (frozen_.insert(object).second) frozen_to_visit_.push_back(object);
  }

  // Also tells the visitor of a type that is new to it.
  std::uint64_t TypeIdOf(const Type& type, bool is_frozen) {
    const std::size_t key = 2 * type.index + (is_frozen ? 1 : 0);
    if (key >= is_told_.size() || is_told_[key] == 0) [[unlikely]] {
      Tell(key, type, is_frozen);
    }
    return IdOf(type, is_frozen);
  }

  GCEVENTS_NOINLINE void Tell(std::size_t key, const Type& type, bool is_frozen) {
    is_told_.resize(std::max(is_told_.size(), key + 1));
    is_told_[key] = 1;
    visitor_.VisitType(DescriptionOf(type, is_frozen));
  }

  HeapVisitor& visitor_;
  std::vector<std::uint8_t> is_told_;
  std::unordered_set<const Object*> frozen_;
  std::vector<const Object*> frozen_to_visit_;
};

class Walkable final : public WalkableHeap {
 public:
  explicit Walkable(const MarkedHeap& heap) : heap_(heap) {}

  void Walk(HeapVisitor& visitor) const override { Walker(visitor).Run(heap_); }
  std::vector<GenerationRange> GenerationBounds() const override { return heap_.GenerationBounds(); }

 private:
  const MarkedHeap& heap_;
};

}  // namespace

HeapType DescriptionOf(const Type& type, bool is_frozen) {
  return {IdOf(type, is_frozen), type.name, type.element_size != 0, type.finalizer != nullptr, is_frozen};
}

void ShowTo(HeapDiagnostics& diagnostics, const MarkedHeap& heap) {
  const CollectionInfo& info = heap.collection();
  diagnostics.HeapMarked({info.index, info.generation, info.promoted_bytes, info.mark_time}, Walkable(heap));
}

}  // namespace gcevents::gc
