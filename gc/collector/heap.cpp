// The heap's public face, and its policy: when to collect, and how much.
#include <gcevents/gc/diagnostics.h>

#include <bit>
#include <stdexcept>

#include "gc/collector/state.h"

namespace gcevents::gc {
namespace {

constexpr std::size_t kMinLimit = std::size_t{1} << 20;
constexpr std::size_t kMaxLimit = std::size_t{1} << 40;
constexpr std::size_t kMaxTypeNameBytes = 4096;  // Events must have room for it.
constexpr std::size_t kFirstLookWhenStarved = 16;
constexpr std::size_t kMaxTypes = std::size_t{1} << 18;

std::atomic<bool> heap_exists = false;

HeapOptions Checked(HeapOptions options) {
  if (options.limit_bytes == 0) {
    // The heap reserves five times its limit, and the rest of the program needs addresses too.
    options.limit_bytes = std::min({os::PhysicalMemory(), os::AddressSpaceLimit() / 10, kMaxLimit});
  }
  if (options.limit_bytes < kMinLimit || options.limit_bytes > kMaxLimit) {
    throw std::invalid_argument("the heap limit must be from 1 MiB to 1 TiB");
  }
  options.gen0_bytes = std::min(options.gen0_bytes, options.limit_bytes);
  options.old_bytes = std::min(options.old_bytes, options.limit_bytes);
  return options;
}

// Spaces that never move get twice the limit in addresses, since their holes take up none of it.
Range Shares(const HeapOptions& options, Address begin, std::size_t count) {
  return {begin, count * RoundUp(options.limit_bytes, Arena::kStepBytes)};
}

void Check(TypeDescription& type) {
  const auto require = [&](bool condition, const char* rule) {
    if (!condition) throw std::invalid_argument("type " + type.name.substr(0, 100) + ": " + rule);
  };
  const std::size_t fields = type.element_size == 0 ? kWordBytes : 2 * kWordBytes;
  require(type.name.size() <= kMaxTypeNameBytes && type.name.find('\0') == std::string::npos,
          "a name has at most 4096 bytes, and no null");
  require(type.size >= fields && type.size % kWordBytes == 0 && type.size <= kMaxLimit,
          "the size must be a multiple of 8 that covers the header and an array's length");
  require(type.element_size <= kMaxLimit, "the elements are larger than any heap");
  require(!type.elements_are_references || type.element_size == kWordBytes, "references take 8 bytes");
  std::sort(type.references.begin(), type.references.end());
  std::size_t first_free = fields;
  for (const std::size_t offset : type.references) {
    require(offset >= first_free && offset < type.size && offset % kWordBytes == 0,
            "each reference needs an aligned word of its own among the fields");
    first_free = offset + kWordBytes;
  }
}

class ObserverScope {
 public:
  explicit ObserverScope(HeapState& heap) : heap_(heap) { heap_.observed_by = std::this_thread::get_id(); }
  ~ObserverScope() { heap_.observed_by = std::thread::id(); }
  ObserverScope(const ObserverScope&) = delete;
  ObserverScope& operator=(const ObserverScope&) = delete;

 private:
  HeapState& heap_;
};

bool TakeNotice(HeapState& heap, bool& notice, std::chrono::milliseconds timeout) {
  const auto longest = std::chrono::milliseconds(std::chrono::years(100));  // Or the clock overflows.
  Lock lock(heap.mutex);
  heap.WaitSafely(lock, [&] { return notice; }, Clock::now() + std::min(timeout, longest));
  return std::exchange(notice, false);
}

}  // namespace

HeapState::HeapState(const HeapOptions& given)
    : options(Checked(given)),
      arena(Shares(options, 0, 5).size),
      pinned(Shares(options, arena.range().begin, 2)),
      large(Shares(options, pinned.reserved().end(), 2)),
      small(Shares(options, large.reserved().end(), 1)) {
  types.reserve(kMaxTypes);
  for (Observer* observer : options.observers) {
    if (observer->WantsAllocations()) allocation_observers.push_back(observer);
  }
  SetBudgets({.generation = kGen2});
  const Address base = arena.range().begin;
  detail::layout = {small.reserved,       small.reserved,         arena.range(),
                    &arena.CardFor(base), &arena.BundleFor(base), types.data()};
  announcer = events::HeapCreated(*this);
  const Lock lock(mutex);  // A session may be waiting for a snapshot already.
  diagnostics.emplace([this] { CollectForSnapshot(); });
}

HeapState::~HeapState() {
  diagnostics->StopListening();
  announcer.reset();
  events::HeapDestroyed(*this);
  detail::layout = {};
}

void HeapState::Collect(Lock& lock, Generation requested, Reason reason) {
  CollectionInfo info{.index = last_collection.index + 1, .reason = reason};
  events::SuspendBegin(info);
  const Clock::time_point start = Clock::now();
  StopWorld(lock);
  events::SuspendEnd();
  const ObserverScope observing(*this);

  if (diagnostics->CollectionStarting()) {
    requested = kGen2;
    info.reason = reason = Reason::kInduced;
  }
  info.generation = reason == Reason::kSmallAllocation ? DueGeneration() : requested;
  if (info.generation == kGen2 && reason != Reason::kInduced) GiveFullGcNotice(true, false);
  RunCollection(*this, info, requested);
  ++collections[info.generation];
  if (info.generation == kGen2 && std::exchange(notice.is_given, false)) notice.completed = true;
  GiveFullGcNotice(false, false);
  if (options.verify) Verify();

  events::RestartBegin();
  RestartWorld();
  info.pause = Clock::now() - start;
  events::RestartEnd();
  last_collection = info;
  for (Observer* observer : options.observers) observer->CollectionFinished(info);
  if (!finalization.queue.empty()) EnsureFinalizerThread();
}

void HeapState::CollectForSnapshot() {
  Lock lock(mutex);
  WaitSafely(lock, [&] { return resuming == 0; });
  if (diagnostics->IsSnapshotDue()) Collect(lock, kGen2, Reason::kInduced);
}

Generation HeapState::DueGeneration() const {
  // Near the limit, young collections come ever faster unless older garbage makes way.
  const std::size_t gen1_bytes = small.RangeOf(kGen1).size, young_room = room() + small.next - small.gen0;
  const bool is_cramped = young_room < options.gen0_bytes;
  if (budgets.old_left() == 0 || (is_cramped && budgets.old_spent > young_room)) return kGen2;
  // Old objects can die with nothing promoted. Looking ever more seldom costs little if they have not.
  if (budgets.starved >= kFirstLookWhenStarved && std::has_single_bit(budgets.starved)) return kGen2;
  return gen1_bytes > budgets.gen1 || (is_cramped && gen1_bytes > young_room) ? kGen1 : kGen0;
}

// Each budget grows with what survived, so that the work of collecting stays in proportion to allocation.
void HeapState::SetBudgets(const CollectionInfo& collection) {
  const std::size_t gen0_survivors = collection.generations[kGen0].promoted_bytes;
  budgets.gen0 = std::clamp(4 * gen0_survivors, options.gen0_bytes, kMaxGen0Growth * options.gen0_bytes);
  budgets.gen1 = budgets.gen0;
  budgets.starved = room() < options.gen0_bytes / 8 ? budgets.starved + 1 : 0;
  budgets.old_spent += collection.generations[kGen2].received_bytes;
  if (collection.generation == kGen2) {
    budgets.old = std::max(options.old_bytes, collection.promoted_bytes);
    budgets.pressure = std::max(budgets.old, pressure);
    budgets.old_spent = budgets.pressure_spent = 0;
  }
}

void HeapState::GiveFullGcNotice(bool is_certain, bool is_for_allocation) {
  if (notice.percent == 0 || notice.is_given) return;
  if (!is_certain && budgets.old_left() * 100 > budgets.old * notice.percent) return;
  notice.is_given = notice.approaches = true;
  notice.completed = false;
  events::FullGcApproaches(is_for_allocation);
  changed.notify_all();
}

std::array<GenerationSize, kGcGenerations> HeapState::Sizes() const {
  const auto size_of = [](const FixedSpace& space) {
    return GenerationSize{space.extent().size, space.extent().size - space.object_bytes()};
  };
  return {{{small.next - small.gen0 + small.island_bytes, gap_bytes[kGen0] + small.skipped_bytes},
           {small.RangeOf(kGen1).size, gap_bytes[kGen1]},
           {small.RangeOf(kGen2).size, gap_bytes[kGen2]},
           size_of(large),
           size_of(pinned)}};
}

Generation HeapState::GenerationOf(const void* address) const {
  if (!arena.range().contains(address)) return kNonGc;
  if (AddressOf(address) >= small.gen1) return AddressOf(address) >= small.gen0 ? kGen0 : kGen1;
  if (small.reserved.contains(address)) return kGen2;
  return large.reserved().contains(address) ? kLarge : kPinned;
}

std::vector<GenerationRange> HeapState::GenerationBounds() const {
  std::vector<GenerationRange> bounds;
  const auto add = [&](Generation generation, Range used, Address reserved_end) {
    bounds.push_back({generation, ObjectAt(used.begin), used.size, reserved_end - used.begin});
  };
  add(kGen0, small.RangeOf(kGen0), small.reserved.end());
  add(kGen1, small.RangeOf(kGen1), small.gen0);
  add(kGen2, small.RangeOf(kGen2), small.gen1);
  add(kLarge, large.extent(), large.reserved().end());
  add(kPinned, pinned.extent(), pinned.reserved().end());
  for (const FrozenSpace::Segment& segment : frozen.segments()) {
    add(kNonGc, {segment.reserved.begin, segment.used_bytes}, segment.reserved.end());
    bounds.back().is_mapped = segment.is_mapped;
  }
  return bounds;
}

Heap::Heap(const HeapOptions& options) {
  if (heap_exists.exchange(true)) throw std::logic_error("a process has one Heap at a time");
  try {
    if (options.diagnostics) OpenDiagnostics();  // First, so that a tool that launched us sees everything.
    state_ = std::make_unique<HeapState>(options);
    state_->finalization.heap = this;
    FollowForks(state_.get());
  } catch (...) {
    heap_exists = false;
    throw;
  }
}

Heap::~Heap() {
  Lock lock(state_->mutex);
  state_->finalization.should_exit = true;
  state_->finalization.wake.notify_one();
  lock.unlock();
  if (state_->finalization.thread.joinable()) state_->finalization.thread.join();
  FollowForks(nullptr);
  state_.reset();
  heap_exists = false;
}

const Type& Heap::DefineType(TypeDescription description) {
  Check(description);
  Type type{std::move(description)};
  type.inline_size = type.finalizer || type.size >= kLargeObjectBytes ? SIZE_MAX : type.size;

  const Lock lock(state_->mutex);
  if (state_->types.size() == kMaxTypes) throw std::length_error("a heap has at most 262,144 types");
  if (type.finalizer) state_->EnsureFinalizerThread();
  type.index = static_cast<std::uint32_t>(state_->types.size());
  const Type& defined = state_->types.emplace_back(std::move(type));
  ++state_->type_count;
  events::TypeDefined(defined);
  return defined;
}

void Heap::Collect(Generation generation) {
  Lock lock(state_->mutex);
  // Threads that the last collection stopped go first, or a loop of these calls would starve them.
  state_->WaitSafely(lock, [&] { return state_->resuming == 0; });
  state_->Collect(lock, std::min(generation, kGen2), Reason::kInduced);
}

void Heap::WaitForFinalizers() {
  Lock lock(state_->mutex);
  state_->WaitForFinalizers(lock, Clock::time_point::max());
}

void Heap::AddMemoryPressure(std::size_t bytes) {
  events::PressureAdded(bytes);
  Lock lock(state_->mutex);
  state_->WaitSafely(lock, [] { return true; });
  state_->pressure += bytes;
  state_->budgets.pressure_spent += bytes;
  if (state_->budgets.pressure_spent > state_->budgets.pressure)
    state_->Collect(lock, kGen2, Reason::kMemoryPressure);
}

void Heap::RemoveMemoryPressure(std::size_t bytes) {
  events::PressureRemoved(bytes);
  const Lock lock(state_->mutex);
  state_->pressure -= std::min(bytes, state_->pressure);
  state_->budgets.pressure_spent -= std::min(bytes, state_->budgets.pressure_spent);
}

void Heap::RegisterForFullGcNotification(unsigned percent) {
  if (percent > 99) throw std::invalid_argument("the notification threshold must be from 0 to 99 percent");
  const Lock lock(state_->mutex);
  state_->notice = {.percent = percent};
}

bool Heap::WaitForFullGcApproach(std::chrono::milliseconds timeout) {
  return TakeNotice(*state_, state_->notice.approaches, timeout);
}

bool Heap::WaitForFullGcComplete(std::chrono::milliseconds timeout) {
  return TakeNotice(*state_, state_->notice.completed, timeout);
}

MemoryInfo Heap::GetMemoryInfo() const {
  const Lock lock(state_->mutex);
  MemoryInfo info{.limit_bytes = state_->options.limit_bytes,
                  .used_bytes = state_->used_bytes(),
                  .generations = state_->Sizes(),
                  .pressure_bytes = state_->pressure,
                  .handles = state_->handles.count,
                  .collections = state_->collections,
                  .last_collection = state_->last_collection};
  for (const std::size_t bytes : state_->allocated) info.allocated_bytes += bytes;
  info.non_gc_bytes = state_->frozen.totals().bytes;
  return info;
}

Generation Heap::GenerationOf(const Object* object) const {
  const Lock lock(state_->mutex);
  return state_->GenerationOf(object);
}

std::vector<GenerationRange> Heap::GenerationBounds() const {
  const Lock lock(state_->mutex);
  return state_->GenerationBounds();
}

std::vector<Object*> Heap::NonGcObjects() const {
  std::vector<Object*> objects;
  state_->frozen.ForEachObject([&](Object* object) { objects.push_back(object); });
  return objects;
}

void Heap::SaveFrozenObjects(const std::filesystem::path& file) const {
  state_->frozen.Save(file, state_->defined_types());
}

std::vector<Object*> Heap::MapFrozenObjects(const std::filesystem::path& file) {
  return state_->frozen.Map(file, state_->defined_types());
}

}  // namespace gcevents::gc
