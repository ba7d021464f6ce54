#include "gc/collector/state.h"

namespace gcevents::gc::detail {

HandleBase::HandleBase(Heap& heap, HandleSlot contents) : heap_(&heap.state()) {
  const Lock lock(heap_->mutex);
  HandleTable& table = heap_->handles;
  if (table.free.empty()) table.free.push_back(&table.slots.emplace_back());
  slot_ = table.free.back();
  table.free.pop_back();
  contents.is_listed_young = slot_->is_listed_young;
  *slot_ = std::move(contents);
  table.ListIfYoung(*slot_);
  if (slot_->kind == RootKind::kStatic) return;
  ++table.count;
  events::HandleSet(*heap_, *slot_);
}

HandleBase::~HandleBase() {
  if (slot_ == nullptr) return;
  const Lock lock(heap_->mutex);
  if (slot_->kind != RootKind::kStatic) {
    --heap_->handles.count;
    events::HandleDestroyed(*slot_);
  }
  *slot_ = {.is_listed_young = slot_->is_listed_young};
  heap_->handles.free.push_back(slot_);
}

void HandleBase::Set(Object* object) {
  const Lock lock(heap_->mutex);
  slot_->object = object;
  heap_->handles.ListIfYoung(*slot_);
  if (slot_->kind != RootKind::kStatic) events::HandleSet(*heap_, *slot_);
}

}  // namespace gcevents::gc::detail
