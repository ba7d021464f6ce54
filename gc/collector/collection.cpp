// One collection: mark, plan where survivors go, relocate references, compact.
//
// It needs no room in the heap and does not recurse. Survivors slide down in place, and one field of
// the header holds first the list of objects left to scan and then the new address.
#include <cstring>

#include "gc/collector/state.h"

namespace gcevents::gc {
namespace {

using detail::Header;

bool IsStrong(RootKind kind) {
  return kind == RootKind::kStatic || kind == RootKind::kStrongHandle || kind == RootKind::kPinnedHandle;
}

class Collection final : public MarkedHeap {
 public:
  Collection(HeapState& heap, CollectionInfo& info, Generation requested)
      : heap_(heap),
        arena_(heap.arena),
        small_(heap.small),
        info_(info),
        is_full_(info.generation == kGen2),
        base_(arena_.range().begin),
        top_(small_.top()),
        moving_(Between(small_.RangeOf(info.generation).begin, top_)),
        condemned_(is_full_ ? arena_.range() : moving_),
        details_{.requested = requested, .used_before = heap.used_bytes()} {}

  void Run() {
    const auto before = heap_.Sizes();
    events::CollectionBegin(heap_, info_);
    const Clock::time_point start = Clock::now();
    MarkLiveObjects();
    info_.mark_time = Clock::now() - start;
    for (Observer* observer : heap_.options.observers) observer->HeapMarked(*this);
    ShowTo(*heap_.diagnostics, *this);

    details_.phases.Skip();
    Plan();
    details_.phases.End(events::Phase::kPlan);
    if (events::WantsSurvivors()) ReportSurvivors();
    details_.phases.Skip();
    Relocate();
    details_.phases.End(events::Phase::kRelocate);
    Compact();
    details_.phases.End(events::Phase::kCompact);

    heap_.SetBudgets(info_);
    small_.Trim(std::min(heap_.room(), kMaxGen0Growth * heap_.options.gen0_bytes));
    const auto after = heap_.Sizes();
    for (std::size_t i = 0; i < kGcGenerations; ++i) {
      info_.generations[i].before = before[i];
      info_.generations[i].after = after[i];
      info_.generations[i].budget_bytes = heap_.budgets.old_left();
    }
    info_.generations[kGen0].budget_bytes = std::min(heap_.budgets.gen0, heap_.room());
    info_.generations[kGen1].budget_bytes =
        heap_.budgets.gen1 - std::min(heap_.budgets.gen1, after[kGen1].bytes);
    events::CollectionEnd(heap_, info_, details_);
  }

 private:
  // Marking

  void MarkLiveObjects() {
    details_.phases.Skip();
    arena_.Clear(moving_);
    if (is_full_) {
      arena_.Clear(heap_.pinned.extent());
      arena_.Clear(heap_.large.extent());
    }
    const auto mark = [this](Object* object) { Mark(object); };
    heap_.ForEachStackRoot(mark);
    events::Marked(events::Source::kStacks, Drain());
    for (Object* object : heap_.finalization.queue) Mark(object);
    events::Marked(events::Source::kFinalizerQueue, Drain());
    ForEachHandle([&](HandleSlot& handle) {
      if (handle.kind == RootKind::kPinnedHandle) Pin(handle);
      if (IsStrong(handle.kind)) Mark(handle.object);
    });
    events::Marked(events::Source::kHandles, Drain());
    if (!is_full_) {
      ForEachDirtyCard([&](Range card) { ForEachSlotUnder(card, mark); });
      events::Marked(events::Source::kOlderGenerations, Drain());
    }
    MarkDependents();
    events::Marked(events::Source::kDependentHandles, Drain());
    details_.phases.End(events::Phase::kMarkRoots);

    ClearIfDead(RootKind::kWeakHandle);
    details_.phases.End(events::Phase::kClearWeak);
    QueueDeadFinalizables();
    details_.finalization_bytes = Drain();
    events::Marked(events::Source::kNewlyFinalizable, details_.finalization_bytes);
    details_.phases.End(events::Phase::kScanFinalizable);
    ClearIfDead(RootKind::kLongWeakHandle);
    ClearIfDead(RootKind::kDependentHandle);
    details_.phases.End(events::Phase::kClearLongWeak);
  }

  bool IsDead(const Object* object) const { return condemned_.contains(object) && !arena_.IsMarked(object); }
  void SetLink(Object* object, Address to) const { object->header().set_link((to - base_) / kWordBytes); }
  Address LinkOf(Object* object) const { return base_ + object->header().link() * kWordBytes; }

  void Mark(Object* object) {
    if (!IsDead(object)) return;
    arena_.Mark(object);
    SetLink(object, std::exchange(to_scan_, AddressOf(object)));
  }

  // Scans what was marked, and what that marks. Returns their bytes.
  std::size_t Drain() {
    std::size_t bytes = 0;
    while (to_scan_ != end_of_list()) {
      Object* object = ObjectAt(to_scan_);
      to_scan_ = LinkOf(object);
      PrefetchAround(AddressOf(object));
      bytes += object->size();
      if ((object->header().bits & Header::kHasDependents) != 0) [[unlikely]] {
        ReleaseDependents(object);
      }
      object->ForEachSlot([this](Object* target) { Mark(target); });
    }
    info_.promoted_bytes += bytes;
    return bytes;
  }
  Address end_of_list() const { return arena_.range().end(); }

  void Pin(const HandleSlot& handle) {
    if (!condemned_.contains(handle.object)) return;
    events::Pinned(handle);
    if (moving_.contains(handle.object)) handle.object->header().bits |= Header::kPinned;
    ++details_.pinned_objects;
  }

  // A key that is not marked yet gets a flag, so that chains of dependent handles take one pass.
  void MarkDependents() {
    ForEachHandle([&](HandleSlot& handle) {
      if (handle.kind != RootKind::kDependentHandle) return;
      if (!IsDead(handle.object)) return Mark(handle.dependent);
      handle.object->header().bits |= Header::kHasDependents;
      waiting_.emplace_back(handle.object, handle.dependent);
    });
    std::sort(waiting_.begin(), waiting_.end());
  }

  void ReleaseDependents(Object* key) {
    key->header().bits &= ~Header::kHasDependents;
    auto entry =
        std::lower_bound(waiting_.begin(), waiting_.end(), std::pair<Object*, Object*>(key, nullptr));
    for (; entry != waiting_.end() && entry->first == key; ++entry) Mark(entry->second);
  }

  void ClearIfDead(RootKind kind) {
    ForEachHandle([&](HandleSlot& handle) {
      if (handle.kind == kind && IsDead(handle.object)) handle.object = handle.dependent = nullptr;
    });
  }

  void QueueDeadFinalizables() {
    Finalization& finalization = heap_.finalization;
    if (is_full_) finalization.old_count = 0;
    const auto dead = std::partition(YoungFinalizables().begin(), YoungFinalizables().end(),
                                     [&](Object* object) { return !IsDead(object); });
    for (Object* object : std::span(dead, YoungFinalizables().end())) {
      Mark(object);
      finalization.queue.push_back(object);
      ++details_.finalizable_objects;
    }
    finalization.registered.resize(finalization.registered.size() - details_.finalizable_objects);
  }

  std::span<Object*> YoungFinalizables() const {
    return std::span(heap_.finalization.registered).subspan(heap_.finalization.old_count);
  }

  template <class Visit>
  void ForEachHandle(Visit&& visit) const {
    if (is_full_) {
      for (HandleSlot& handle : heap_.handles.slots) visit(handle);
    } else {
      for (HandleSlot* handle : heap_.handles.young) visit(*handle);
    }
  }

  // The cards outside the condemned generations that may refer into them.
  template <class Visit>
  void ForEachDirtyCard(Visit&& visit) {
    const Card least = info_.generation == kGen0 ? detail::kRefersToGen0 : detail::kRefersToGen1;
    for (const Range older :
         {heap_.pinned.extent(), heap_.large.extent(), Between(small_.reserved.begin, moving_.begin)}) {
      arena_.ForEachCard(older, least, visit);
    }
  }

  template <class Visit>
  void ForEachSlotUnder(Range card, Visit&& visit) const {
    const auto scan = [&](Object* object) { object->ForEachSlot(visit, card.begin, card.end()); };
    const FixedSpace& fixed = heap_.large.reserved().contains(card.begin) ? heap_.large : heap_.pinned;
    Object* first = small_.reserved.contains(card.begin)
                        ? arena_.SmallObjectBefore(card.begin, small_.reserved.begin)
                        : fixed.ObjectBefore(card.begin);
    if (first != nullptr && AddressOf(first) < card.begin) scan(first);
    arena_.ForEachMarked(card, scan);
  }

  // Planning

  // Gen0's survivors become gen1 and the others gen2. Survivors fill the room in front of pinned
  // objects; those that they do not reach remain as islands in gen0.
  void Plan() {
    if (is_full_) Sweep(heap_.pinned, kPinned);
    if (is_full_) Sweep(heap_.large, kLarge);
    for (unsigned i = kGen0; i <= info_.generation; ++i) heap_.gap_bytes[i] = 0;
    destination_ = moving_.begin;
    first_moved_ = top_;
    if (is_full_) PlanGeneration(kGen2, kGen2);
    if (info_.generation >= kGen1) PlanGeneration(kGen1, kGen2);
    const Address gen1 = info_.generation == kGen0 ? small_.gen1 : destination_;
    PlanGeneration(kGen0, kGen1);

    small_.Restart(gen1, destination_, std::span(pins_).subspan(pins_passed_));
    details_.has_demoted = !small_.islands.empty();
    detail::layout.gen0 = Between(small_.gen0, small_.reserved.end());
    detail::layout.young = Between(small_.gen1, small_.reserved.end());
  }

  void Sweep(FixedSpace& space, Generation generation) {
    space.Sweep(arena_);
    info_.generations[generation].promoted_bytes = space.object_bytes();
  }

  void PlanGeneration(Generation from, Generation to) {
    std::size_t moved_bytes = 0, pinned_bytes = 0;
    Address destination = destination_;
    arena_.ForEachMarked(small_.RangeOf(from), [&](Object* object) {
      const Range place{AddressOf(object), object->size()};
      if ((object->header().bits & Header::kPinned) != 0) [[unlikely]] {
        object->header().bits &= ~Header::kPinned;
        SetLink(object, place.begin);
        pinned_bytes += place.size;
        pins_.push_back(place);
        return;
      }
      if (pins_passed_ != pins_.size()) [[unlikely]] {
        destination = PassPins(destination, place.size, to);
      }
      if (destination != place.begin && place.begin < first_moved_) first_moved_ = place.begin;
      SetLink(object, destination);
      destination += place.size;
      moved_bytes += place.size;
    });
    destination_ = PassPins(destination, 1, to);
    info_.generations[from].promoted_bytes = moved_bytes + pinned_bytes;
    info_.generations[from].pinned_bytes = pinned_bytes;
    if (from != to) info_.generations[to].received_bytes += moved_bytes;
  }

  // The first place from `destination` on where no pinned object is in the way of `size` bytes.
  Address PassPins(Address destination, std::size_t size, Generation generation) {
    for (; pins_passed_ != pins_.size() && destination + size > pins_[pins_passed_].begin; ++pins_passed_) {
      const Range pin = pins_[pins_passed_];
      const std::size_t gap = pin.begin - std::exchange(destination, pin.end());
      heap_.gap_bytes[generation] += gap;
      if (GenerationOf(ObjectAt(pin.begin)) >= generation) continue;
      info_.generations[generation].received_bytes += pin.size;
      if (generation != kGen2) continue;
      details_.pinned_into_gen2 += pin.size;
      details_.gaps_into_gen2 += gap;
    }
    return destination;
  }

  template <class Visit>
  void ForEachSurvivor(Visit&& visit) const {
    if (is_full_) {
      for (Object* object : heap_.pinned.objects()) visit(object, AddressOf(object));
      for (Object* object : heap_.large.objects()) visit(object, AddressOf(object));
    }
    arena_.ForEachMarked(moving_, [&](Object* object) { visit(object, LinkOf(object)); });
  }

  void ReportSurvivors() const {
    events::SurvivorReport report;
    ForEachSurvivor([&](Object* object, Address to) { report.Add({AddressOf(object), object->size()}, to); });
    report.Finish();
  }

  // Moving

  void Relocate() {
    const Range moved = Between(first_moved_, top_);
    const auto forward = [&](Object*& slot) {
      if (moved.contains(slot)) slot = ObjectAt(LinkOf(slot));
    };
    // Also sets the card for where the slot will be, if it then refers to a younger generation.
    const Range young = detail::layout.young;
    const Address gen0 = small_.gen0;
    const auto forward_field = [&](Object*& slot, Address new_place) {
      forward(slot);
      if (!young.contains(slot)) return;
      const bool is_gen0 = AddressOf(slot) >= gen0;
      if (new_place < (is_gen0 ? gen0 : young.begin)) {
        arena_.Remember(new_place, is_gen0 ? detail::kRefersToGen0 : detail::kRefersToGen1);
      }
    };

    if (!is_full_) {
      ForEachDirtyCard([&](Range card) {
        arena_.CardFor(card.begin) = detail::kClean;
        ForEachSlotUnder(card, [&](Object*& slot) { forward_field(slot, AddressOf(&slot)); });
      });
    }
    ForEachSurvivor([&](Object* object, Address to) {
      object->ForEachSlot(
          [&](Object*& slot) { forward_field(slot, to + (AddressOf(&slot) - AddressOf(object))); });
    });

    heap_.ForEachStackRoot(forward);
    for (Object*& object : heap_.finalization.queue) forward(object);
    const std::span finalizables = YoungFinalizables();
    for (Object*& object : finalizables) forward(object);
    const auto first_young = std::partition(finalizables.begin(), finalizables.end(),
                                            [&](Object* object) { return !young.contains(object); });
    heap_.finalization.old_count += static_cast<std::size_t>(first_young - finalizables.begin());

    ForEachHandle([&](HandleSlot& handle) {
      forward(handle.object);
      forward(handle.dependent);
      heap_.handles.ListIfYoung(handle);  // Only a full collection can make an old object young.
    });
    std::erase_if(heap_.handles.young, [](HandleSlot* handle) {
      handle->is_listed_young = HandleTable::IsYoung(*handle);
      return !handle->is_listed_young;
    });
  }

  // Neighbours that stay neighbours move as one run.
  void Compact() {
    Range run;
    Address run_to = 0;
    const auto move_run = [&] {
      if (run_to != run.begin) std::memmove(reinterpret_cast<void*>(run_to), ObjectAt(run.begin), run.size);
    };
    arena_.ForEachMarked(Between(first_moved_, top_), [&](Object* object) {
      const Address to = LinkOf(object);
      if (AddressOf(object) != run.end() || to != run_to + run.size) {
        move_run();
        run = {AddressOf(object), 0};
        run_to = to;
      }
      run.size += object->size();
      arena_.Unmark(object);
      arena_.Mark(ObjectAt(to));
    });
    move_run();
  }

  // What observers see

  const CollectionInfo& collection() const override { return info_; }
  std::vector<GenerationRange> GenerationBounds() const override { return heap_.GenerationBounds(); }
  Generation GenerationOf(const Object* object) const override { return heap_.GenerationOf(object); }
  void ForEachNonGcObject(const ObjectVisitor& visit) const override { heap_.frozen.ForEachObject(visit); }
  void ForEachObject(const ObjectVisitor& visit) const override { heap_.ForEachMarked(visit); }
  void ForEachRoot(const std::function<void(const RootInfo&)>& visit) const override {
    heap_.ForEachRoot(visit);
  }

  HeapState& heap_;
  Arena& arena_;
  SmallSpace& small_;
  CollectionInfo& info_;
  const bool is_full_;
  const Address base_, top_;
  const Range moving_;  // The condemned part of the small space.
  const Range condemned_;
  events::CollectionDetails details_;

  Address to_scan_ = end_of_list();
  std::vector<std::pair<Object*, Object*>> waiting_;  // Dependent handles whose keys may be dead.

  Address destination_ = 0;
  Address first_moved_ = 0;
  std::vector<Range> pins_;      // Met so far, by address.
  std::size_t pins_passed_ = 0;  // Those of them that are below the destination.
};

}  // namespace

void RunCollection(HeapState& heap, CollectionInfo& info, Generation requested) noexcept {
  Collection(heap, info, requested).Run();
}

}  // namespace gcevents::gc
