#include "gc/diagnostics/heap_events.h"

#include <gc_events/events.h>

#include <deque>
#include <stdexcept>

#include "gc/diagnostics/heap_names.h"
#include "gc/diagnostics/type_values.h"

namespace gcevents::gc {
namespace {

using namespace gc_events;

struct Instance {
  int ClrInstanceID = 0;  // A process has one heap.
};

template <class Value>
struct BulkFacts : Instance {
  std::size_t Index;
  std::span<const Value> Values;
  int AppDomainID = 0;  // There are none.
};

// Throws unless the session has had every event so far.
using Check = std::function<void()>;

// One series of bulk events, each filled until its payload is nearly as large as one may be.
template <class Value, void (*kFire)(const BulkFacts<Value>&) noexcept>
class Series {
 public:
  explicit Series(const Check& check) : check_(check) {}

  // The place of the next value, for the caller to fill. Not for values with text.
  Value& Add() {
    if (count_ == kRoom / sizeof(Value)) [[unlikely]] {
      Flush();
    }
    return values_[count_++];
  }

  void AddWithText(const Value& value, Text Value::* field, std::string text) {
    const std::size_t bytes = 2 * text.size();  // The most that it can take as UTF-16.
    if ((count_ + 1) * sizeof(Value) + text_bytes_ + bytes > kRoom) Flush();
    values_[count_] = value;
    values_[count_++].*field = texts_.emplace_back(std::move(text));
    text_bytes_ += bytes;
  }

  GCEVENTS_NOINLINE void Flush() {
    if (count_ == 0) return;
    kFire({{}, index_++, std::span(values_).first(count_)});
    count_ = text_bytes_ = 0;
    texts_.clear();
    check_();
  }

 private:
  // Beside the fields in front of the array. No value is larger in a payload than in memory.
  static constexpr std::size_t kRoom = kMaxPayloadBytes - 256;

  const Check& check_;
  std::vector<Value> values_ = std::vector<Value>(kRoom / sizeof(Value));
  std::deque<std::string> texts_;
  std::size_t index_ = 0, count_ = 0, text_bytes_ = 0;
};

std::uint64_t AsNumber(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

class EventVisitor final : public HeapVisitor {
 public:
  explicit EventVisitor(const Check& check)
      : types_(check), nodes_(check), edges_(check), roots_(check), statics_(check), dependents_(check) {}

  void VisitType(const HeapType& type) override {
    types_.AddWithText(ValuesOf(type), &BulkTypeValues::Name, DisplayName(type));
  }

  void VisitRoot(const HeapRoot& root) override {
    const auto add = [&](GCRootKindMap kind, GCRootFlagsMap flags = GCRootFlagsMap{0}) {
      roots_.Add() = {root.object, kind, flags, root.id};
    };
    switch (root.kind) {
      case RootKind::kStack:
        return add(GCRootKindMap::Stack);
      case RootKind::kFinalizerQueue:
        return add(GCRootKindMap::Finalizer);
      case RootKind::kStrongHandle:
        return add(GCRootKindMap::Handle);
      case RootKind::kPinnedHandle:
        return add(GCRootKindMap::Handle, GCRootFlagsMap::Pinning);
      case RootKind::kWeakHandle:
      case RootKind::kLongWeakHandle:
        return add(GCRootKindMap::Handle, GCRootFlagsMap::WeakRef);
      case RootKind::kDependentHandle:
        if (root.dependent != nullptr) dependents_.Add() = {root.object, root.dependent, root.id};
        return;
      case RootKind::kStatic:
        return statics_.AddWithText(
            {AsNumber(root.id), AsNumber(root.object), root.type, GCRootStaticVarFlagsMap{0}, {}},
            &GCBulkRootStaticVarValues::FieldName, Shortened(root.name));
    }
  }

  void VisitObject(const void* address, std::size_t size, std::uint64_t type) override {
    node_ = &nodes_.Add();
    *node_ = {address, size, type, 0};
  }

  void VisitReference(const void* target) override {
    ++node_->EdgeCount;
    edges_.Add() = {target, 0};
  }

  void Finish() {
    types_.Flush();
    roots_.Flush();
    statics_.Flush();
    dependents_.Flush();
    nodes_.Flush();
    edges_.Flush();
  }

 private:
  Series<BulkTypeValues, latest::FireBulkType> types_;
  Series<GCBulkNodeValues, latest::FireGCBulkNode> nodes_;
  Series<GCBulkEdgeValues, latest::FireGCBulkEdge> edges_;
  Series<GCBulkRootEdgeValues, latest::FireGCBulkRootEdge> roots_;
  Series<GCBulkRootStaticVarValues, latest::FireGCBulkRootStaticVar> statics_;
  Series<GCBulkRootConditionalWeakTableElementEdgeValues,
         latest::FireGCBulkRootConditionalWeakTableElementEdge>
      dependents_;
  GCBulkNodeValues* node_ = nullptr;  // It is not fired before the next object comes.
};

void FireRange(const GenerationRange& range) {
  struct Facts : Instance {
    gc::Generation Generation;
    const void* RangeStart;
    std::size_t RangeUsedLength, RangeReservedLength;
    NonGCSegmentKindMap Kind;
  };
  const auto kind = range.is_mapped ? NonGCSegmentKindMap::Mapped : NonGCSegmentKindMap::Allocated;
  const Facts facts{{}, range.generation, range.begin, range.used_bytes, range.reserved_bytes, kind};
  if (range.generation == kNonGc) {
    latest::FireNonGCSegmentRange(facts);
  } else {
    latest::FireGCGenerationRange(facts);
  }
}

void FireHeap(const WalkableHeap& heap, const Check& check) {
  EventVisitor visitor(check);
  heap.Walk(visitor);
  visitor.Finish();
  // PerfView takes no range that comes before the first node.
  for (const GenerationRange& range : heap.GenerationBounds()) FireRange(range);
  check();
}

void DeliverWhole(SessionId session, const std::function<bool()>& is_spoiled,
                  const std::function<void(const Check&)>& fire) {
  ExclusiveDelivery delivery(session);
  const Check check = [&] {
    if (!delivery.is_whole() || is_spoiled()) throw std::runtime_error("the session missed some of it");
  };
  try {
    check();
    fire(check);
  } catch (const std::exception& error) {
    delivery.FailSession(std::string("the heap snapshot was abandoned: ") + error.what());
  }
}

}  // namespace

void FireSnapshot(SessionId session, const WalkableHeap& heap, const std::function<bool()>& is_spoiled) {
  if (!latest::IsEnabledGCBulkNode()) return;  // The session asked for the collection alone.
  DeliverWhole(session, is_spoiled, [&](const Check& check) { FireHeap(heap, check); });
}

void FireGenAwareSnapshot(SessionId session, const WalkableHeap& heap, const MarkSummary& summary) {
  struct Facts : Instance {
    std::uint64_t Count;
    Generation Depth;
    std::size_t PromotedBytes;
    std::int64_t MarkTimeNs;
  };
  const Facts facts{{}, summary.index, summary.generation, summary.promoted_bytes, summary.mark_time.count()};
  const auto fire = [&](const Check& check) {
    latest::FireGenAwareBegin(facts);
    latest::FireGenAwareTrigger(facts);
    FireHeap(heap, check);
    latest::FireGenAwareEnd(facts);
    check();
  };
  DeliverWhole(session, [] { return false; }, fire);
}

}  // namespace gcevents::gc
