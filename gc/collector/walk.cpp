// Walks over the whole heap, for observers and for the verifier. The world is stopped.
#include <cstdio>
#include <cstdlib>

#include "gc/collector/state.h"

namespace gcevents::gc {
namespace {

void Require(bool condition, const char* problem, const void* where) {
  if (condition) return;
  std::fprintf(stderr, "gcevents: the heap is damaged at %p: %s\n", where, problem);
  std::abort();
}

}  // namespace

void HeapState::ForEachMarked(const MarkedHeap::ObjectVisitor& visit) const {
  for (const Range space : {pinned.extent(), large.extent(), Between(small.reserved.begin, small.top())}) {
    arena.ForEachMarked(space, visit);
  }
}

void HeapState::ForEachRoot(const std::function<void(const RootInfo&)>& visit) const {
  ForEachStackRoot([&](Object*& object) {
    if (object != nullptr) visit({RootKind::kStack, &object, object});
  });
  for (Object* const& object : finalization.queue) visit({RootKind::kFinalizerQueue, &object, object});
  for (const HandleSlot& handle : handles.slots) {
    if (handle.object == nullptr) continue;
    visit({handle.kind, &handle, handle.object, handle.dependent,
           handle.name ? *handle.name : std::string_view()});
  }
}

void HeapState::Verify() const {
  const std::vector<GenerationRange> bounds = GenerationBounds();
  const auto check_target = [&](const Object* target, const void* holder) {
    if (target == nullptr) return;
    const auto home = std::find_if(bounds.begin(), bounds.end(), [&](const GenerationRange& range) {
      return Range{AddressOf(range.begin), range.used_bytes}.contains(target);
    });
    Require(home != bounds.end() && (home->generation == kNonGc || arena.IsMarked(target)),
            "a reference leads to no object", holder);
  };
  ForEachRoot([&](const RootInfo& root) {
    check_target(root.object, root.id);
    check_target(root.dependent, root.id);
  });
  for (Object* const& object : finalization.registered) check_target(object, &object);
  for (const HandleSlot& handle : handles.slots) {
    Require(handle.is_listed_young || !HandleTable::IsYoung(handle), "a young handle is not listed", &handle);
  }

  std::array<std::size_t, kGcGenerations> object_bytes{};
  Address previous_end = 0;
  ForEachMarked([&](Object* object) {
    const detail::Header header = object->header();
    Require(header.type() < type_count && (header.bits & (header.kPinned | header.kHasDependents)) == 0,
            "the header is wrong", object);
    Require(AddressOf(object) >= previous_end, "objects overlap", object);
    previous_end = AddressOf(object) + object->size();
    const Generation generation = GenerationOf(object);
    object_bytes[generation] += object->size();
    object->ForEachSlot([&](Object*& slot) {
      check_target(slot, &slot);
      if (GenerationOf(slot) >= std::min(generation, kGen2)) return;
      const Card needed = GenerationOf(slot) == kGen0 ? detail::kRefersToGen0 : detail::kRefersToGen1;
      Require(std::min(arena.CardFor(AddressOf(&slot)), arena.BundleFor(AddressOf(&slot))) >= needed,
              "a reference to a younger object has no card", &slot);
    });
  });
  const auto sizes = Sizes();
  for (std::size_t i = 0; i < kGcGenerations; ++i) {
    Require(sizes[i].bytes - sizes[i].free_bytes == object_bytes[i], "a generation's size is wrong",
            bounds[i].begin);
  }
}

}  // namespace gcevents::gc
