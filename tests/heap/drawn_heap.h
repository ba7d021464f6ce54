// Another runtime's heap, of any shape, and the trace that generational-aware analysis makes of it.
#pragma once

#include <unistd.h>

#include <optional>

#include "tests/heap/fixtures.h"

namespace gcevents::test {

class DrawnHeap final : public gc::WalkableHeap {
 public:
  using Id = std::size_t;

  Id Add(const std::string& type, gc::Generation generation, std::size_t size = 32) {
    const auto known = std::find(types_.begin(), types_.end(), type);
    objects_.push_back(
        {StartOf(generation) + used_[generation], size, static_cast<std::size_t>(known - types_.begin())});
    if (known == types_.end()) types_.push_back(type);
    used_[generation] += size;
    return objects_.size() - 1;
  }

  void Link(Id from, Id to) { objects_[from].references.push_back(to); }

  // `slot` is the object that holds the variable, if one does.
  Id Root(gc::RootKind kind, Id object, std::string_view name = {}, std::optional<Id> slot = {}) {
    roots_.push_back(
        {kind, slot ? AddressOf(*slot) : nullptr, AddressOf(object), objects_[object].type, nullptr, name});
    return object;
  }

  void Depend(Id key, Id value) {
    Root(gc::RootKind::kDependentHandle, key);
    roots_.back().dependent = AddressOf(value);
  }

  std::filesystem::path WriteTrace(const TempDir& dir, gc::Generation condemned) const {
    const GenAwareScope scope(dir, {{"GEN", std::to_string(condemned)}});
    gc::HeapDiagnostics diagnostics([] {});
    Collect(diagnostics, {1, condemned, 0, {}});
    return GenAwareFile(dir, getpid(), ".nettrace");
  }

  void Collect(gc::HeapDiagnostics& diagnostics, const gc::MarkSummary& summary) const {
    if (!diagnostics.CollectionStarting()) diagnostics.HeapMarked(summary, *this);
  }

  void Walk(gc::HeapVisitor& visitor) const override {
    for (std::size_t i = 0; i < types_.size(); ++i) visitor.VisitType({i, types_[i]});
    for (const gc::HeapRoot& root : roots_) visitor.VisitRoot(root);
    for (Id id = 0; id < objects_.size(); ++id) {
      visitor.VisitObject(AddressOf(id), objects_[id].size, objects_[id].type);
      for (const Id target : objects_[id].references) visitor.VisitReference(AddressOf(target));
    }
  }

  std::vector<gc::GenerationRange> GenerationBounds() const override {
    std::vector<gc::GenerationRange> ranges;
    ranges.reserve(used_.size());
    for (const auto& [generation, bytes] : used_) {
      ranges.push_back({generation, reinterpret_cast<const void*>(StartOf(generation)), bytes, bytes});
    }
    return ranges;
  }

 private:
  struct Object {
    std::uintptr_t address;
    std::size_t size, type;
    std::vector<Id> references{};
  };

  static std::uintptr_t StartOf(gc::Generation generation) { return (generation + std::uintptr_t{1}) << 40; }
  const void* AddressOf(Id id) const { return reinterpret_cast<const void*>(objects_[id].address); }

  std::vector<std::string> types_;
  std::vector<Object> objects_;
  std::vector<gc::HeapRoot> roots_;
  std::map<gc::Generation, std::size_t> used_;
};

}  // namespace gcevents::test
