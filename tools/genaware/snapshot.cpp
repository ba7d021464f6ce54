#include "tools/genaware/snapshot.h"

#include <fmt/format.h>
#include <gc_events/events.h>

#include <deque>
#include <map>

#include "gc/diagnostics/address_index.h"
#include "tools/trace/text.h"

namespace gcevents::genaware {
namespace {

using gc::BoundField;
using gc::EventView;
using Handler = std::function<void(Bytes payload)>;

static_assert(kNoNode == gc::AddressIndex::kNone);

std::optional<Root::Kind> KindOfRoot(std::uint64_t kind, std::uint64_t flags) {
  using enum gc_events::GCRootKindMap;
  using enum gc_events::GCRootFlagsMap;
  const auto is = [&](gc_events::GCRootKindMap one) { return kind == static_cast<std::uint64_t>(one); };
  const auto has = [&](gc_events::GCRootFlagsMap flag) {
    return (flags & static_cast<std::uint64_t>(flag)) != 0;
  };
  if (has(WeakRef) && !has(RefCounted)) return std::nullopt;
  if (is(Handle)) return has(Pinning) ? Root::kPinnedHandle : Root::kHandle;
  return is(Stack) ? Root::kStack : is(Finalizer) ? Root::kFinalizerQueue : Root::kOther;
}

class Loader final : public SnapshotView {
 public:
  explicit Loader(const trace::Reader& reader) : reader_(reader) {}

  void Add(std::span<const trace::Event> events) override {
    for (const trace::Event& event : events) {
      if (has_ended_) return;
      if (has_begun_ && event.process != process_) continue;
      process_ = event.process;
      const EventView view = analysis::ForModel(event, reader_.header());
      const Binding& binding =
          bindings_.Find(view, [&](const EventView&) { return Bind(*event.type, view); });
      if (binding.handle && (has_begun_ || !binding.is_part_of_walk)) binding.handle(event.payload);
    }
  }

  std::vector<std::string> Finish() override { return {}; }

  Snapshot Take() override {
    if (!has_begun_) {
      throw Unusable(
          "it has no GenAwareBegin event; GCEVENTS_GENAWARE_GEN, or for .NET DOTNET_GCGenAnalysisGen, "
          "makes a program write a trace that has one. .NET also writes one without, if no GC matched its "
          "settings");
    }
    if (reader_.events_lost() != 0) {
      throw Unusable(
          fmt::format("{} events were lost, so its snapshot has holes; for .NET, raise "
                      "DOTNET_EventPipeCircularMB",
                      reader_.events_lost()));
    }
    if (!has_ended_) throw Unusable("it ends in the middle of its snapshot");
    if (has_holes_ || heap_.first_edges.back() != targets_.size()) throw Unusable("its snapshot has holes");
    if (ranges_.empty()) throw Unusable("it has no GCGenerationRange events");
    ResolveAddresses();
    AssignGenerations();
    return std::move(heap_);
  }

 private:
  struct Binding {
    Handler handle{};
    bool is_part_of_walk = true;
  };
  struct Range {
    std::uint64_t size;
    gc::Generation generation;
  };

  Binding Bind(const trace::EventType& type, const EventView& event) {
    const std::string_view family = gc::FamilyOf(*event.info);
    if (type.provider == gc_events::GCEvents::kProviderName && family == "GenAwareTrigger") {
      return {[this, depth = BoundField(event, "Depth")](Bytes payload) {
        heap_.condemned = GenerationIn(depth, payload, gc::kGen2);
      }};
    }
    if (type.provider != gc_events::DotNETRuntime::kProviderName) return {};
    if (family == "GenAwareBegin") {
      const auto begin = [this, count = BoundField(event, "Count")](Bytes payload) {
        has_holes_ |= std::exchange(has_begun_, true);
        heap_.collection = Number(count, payload);
      };
      return {begin, false};
    }
    if (family == "GenAwareEnd") return {[this](Bytes) { has_ended_ = true; }};
    if (family == "GCGenerationRange") return {BindRange(event)};
    return BindBulk(family, event);
  }

  Handler BindRange(const EventView& event) {
    return [this, start = BoundField(event, "RangeStart"), used = BoundField(event, "RangeUsedLength"),
            generation = BoundField(event, "Generation")](Bytes payload) {
      const Range range{Number(used, payload), GenerationIn(generation, payload, gc::kPinned)};
      Range& known = ranges_[Number(start, payload)];
      if (range.size >= known.size) known = range;  // An empty one may start where the next does.
    };
  }

  Binding BindBulk(std::string_view family, const EventView& event) {
    const BoundField values(event, "Values");
    if (!values) return {};
    // Calls `add(element, member...)` for each of the event's values.
    const auto each = [&](auto add, auto... names) -> Handler {
      return [this, add, values, index = BoundField(event, "Index"), next_index = std::uint64_t{0},
              ... members = values.Member(names)](Bytes payload) mutable {
        has_holes_ |= index && index.Number(payload) != next_index++;
        has_holes_ |= !values.ForEach(payload, [&](Bytes element) { add(element, members...); });
      };
    };
    using Member = const BoundField&;
    if (family == "BulkType") {
      const auto add = [this](Bytes in, Member id, Member name) {
        const std::uint32_t type = TypeOf(Number(id, in));
        if (std::string text = Text(name, in); !text.empty()) heap_.type_names[type] = std::move(text);
      };
      return {each(add, "TypeID", "Name"), false};
    }
    if (family == "GCBulkNode") {
      const auto add = [this](Bytes in, Member address, Member size, Member type, Member edges) {
        AddNode(Number(address, in), Number(size, in), Number(type, in), Number(edges, in));
      };
      return {each(add, "Address", "Size", "TypeID", "EdgeCount")};
    }
    if (family == "GCBulkEdge") {
      return {each([this](Bytes in, Member target) { targets_.push_back(Number(target, in)); }, "Value")};
    }
    if (family == "GCBulkRootEdge") {
      const auto add = [this](Bytes in, Member object, Member kind, Member flags, Member slot) {
        if (const auto strong = KindOfRoot(Number(kind, in), Number(flags, in))) {
          AddRoot({*strong, kNoNode, Number(slot, in), {}}, Number(object, in));
        }
      };
      return {each(add, "RootedNodeAddress", "GCRootKind", "GCRootFlag", "GCRootID")};
    }
    if (family == "GCBulkRootStaticVar") {
      const auto add = [this](Bytes in, Member object, Member slot, Member name) {
        AddRoot({Root::kStatic, kNoNode, Number(slot, in), Text(name, in)}, Number(object, in));
      };
      return {each(add, "ObjectID", "GCRootID", "FieldName")};
    }
    if (family == "GCBulkRootConditionalWeakTableElementEdge") {
      const auto add = [this](Bytes in, Member key, Member value) {
        dependents_.emplace_back(Number(key, in), Number(value, in));
      };
      return {each(add, "GCKeyNodeID", "GCValueNodeID")};
    }
    return {};
  }

  std::uint64_t Number(const BoundField& field, Bytes payload) {
    const std::optional<std::uint64_t> number = field.Number(payload);
    has_holes_ |= !number;
    return number.value_or(0);
  }

  static std::string Text(const BoundField& field, Bytes payload) {
    const std::optional<Bytes> text = field.Value(payload);
    return text ? trace::TextOf(field.field(), *text) : "";
  }

  gc::Generation GenerationIn(const BoundField& field, Bytes payload, gc::Generation most) {
    const std::uint64_t number = Number(field, payload);
    has_holes_ |= number > most;
    return static_cast<gc::Generation>(std::min<std::uint64_t>(number, most));
  }

  std::uint32_t TypeOf(std::uint64_t id) {
    const auto [entry, is_new] = types_.try_emplace(id, static_cast<std::uint32_t>(types_.size()));
    if (is_new) heap_.type_names.push_back(fmt::format("Type({:#x})", id));
    return entry->second;
  }

  void AddNode(std::uint64_t address, std::uint64_t size, std::uint64_t type, std::uint64_t edges) {
    has_holes_ |= edges > UINT64_MAX - heap_.first_edges.back();
    heap_.addresses.push_back(address);
    heap_.sizes.push_back(size);
    heap_.types.push_back(TypeOf(type));
    heap_.first_edges.push_back(heap_.first_edges.back() + edges);
  }

  void AddRoot(Root root, std::uint64_t object) {
    heap_.roots.push_back(std::move(root));
    rooted_.push_back(object);
  }

  void ResolveAddresses() {
    const gc::AddressIndex index(heap_.addresses);
    heap_.edges.reserve(targets_.size());
    for (; !targets_.empty(); targets_.pop_front()) heap_.edges.push_back(index.Find(targets_.front()));

    heap_.is_key.resize(heap_.size());
    for (const auto& [key, value] : dependents_) {
      const std::pair nodes(index.Find(key), index.Find(value));
      if (nodes.second == kNoNode) continue;
      if (nodes.first != kNoNode) {
        heap_.is_key[nodes.first] = true;
        heap_.dependents.push_back(nodes);
      } else if (key != 0) {
        AddRoot({Root::kHandle, kNoNode, 0, {}}, value);  // A frozen key never dies.
      }
    }
    std::sort(heap_.dependents.begin(), heap_.dependents.end());

    for (std::size_t i = 0; i < rooted_.size(); ++i) heap_.roots[i].node = index.Find(rooted_[i]);
    std::erase_if(heap_.roots, [](const Root& root) { return root.node == kNoNode; });
    std::stable_sort(heap_.roots.begin(), heap_.roots.end(),
                     [](const Root& a, const Root& b) { return a.kind < b.kind; });
  }

  void AssignGenerations() {
    heap_.generations.reserve(heap_.size());
    auto range = ranges_.begin();
    for (const std::uint64_t address : heap_.addresses) {
      const auto is_inside = [&] { return address - range->first < range->second.size; };
      if (!is_inside()) {
        range = ranges_.upper_bound(address);
        if (range != ranges_.begin()) --range;
      }
      heap_.generations.push_back(is_inside() ? range->second.generation : gc::kNonGc);
    }
  }

  const trace::Reader& reader_;
  gc::BindingCache<Binding> bindings_;
  std::uint64_t process_ = 0;
  bool has_begun_ = false, has_ended_ = false, has_holes_ = false;

  Snapshot heap_;
  std::unordered_map<std::uint64_t, std::uint32_t> types_;
  std::map<std::uint64_t, Range> ranges_;  // By where they start.
  // Addresses, until all nodes are known.
  std::deque<std::uint64_t> targets_;
  std::vector<std::uint64_t> rooted_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> dependents_;
};

}  // namespace

std::unique_ptr<SnapshotView> SnapshotView::Of(const trace::Reader& reader) {
  return std::make_unique<Loader>(reader);
}

}  // namespace gcevents::genaware
