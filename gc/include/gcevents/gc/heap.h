// The embedded collector: precise, generational and compacting. docs/collector.md shows it in use.
#pragma once

#include <gcevents/gc/object.h>
#include <gcevents/gc/observer.h>

#include <filesystem>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace gcevents::gc {

struct HeapState;

// The object does not fit under the heap limit even after a full collection. The heap is intact.
struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return "the GC heap is out of memory"; }
};

template <class>
inline constexpr bool kIsRef = false;
template <class Target>
inline constexpr bool kIsRef<Ref<Target>> = true;

struct HeapOptions {
  std::size_t limit_bytes = 0;  // For all generations together, 1 MiB to 1 TiB. 0: the machine's memory.
  std::size_t gen0_bytes = std::size_t{8} << 20;  // Allocated between collections; more if much survives.
  std::size_t old_bytes = std::size_t{32} << 20;  // The least growth that makes a full collection due.
  bool verify = false;                 // Check the whole heap after each collection; abort if it is damaged.
  std::vector<Observer*> observers{};  // They must outlive the heap.
  bool diagnostics = true;             // Let the dotnet tools attach: see <gcevents/gc/diagnostics.h>.
};

struct MemoryInfo {
  std::size_t limit_bytes = 0;
  std::size_t used_bytes = 0;       // What counts towards the limit.
  std::size_t allocated_bytes = 0;  // Ever. Lacks what running threads put in their current contexts.
  std::array<GenerationSize, kGcGenerations> generations{};
  std::size_t non_gc_bytes = 0;  // Frozen objects, which count in nothing above.
  std::size_t pressure_bytes = 0;
  std::size_t handles = 0;
  std::array<std::uint64_t, 3> collections{};  // By the oldest generation condemned.
  CollectionInfo last_collection{};
};

// A process has one heap at a time. Its methods are safe on any thread, mutator or not.
class Heap {
 public:
  explicit Heap(const HeapOptions& options = {});
  ~Heap();  // Mutators and handles must be gone. Finalizers that have not started never run.
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Throws std::invalid_argument if the description is not a possible layout.
  const Type& DefineType(TypeDescription description);

  // DefineType<Node>("Node", &Node::left, &Node::right). Name every Ref in T.
  template <class T, class... Fields>
  const Type& DefineType(const std::string& name, Fields... references) {
    return DefineType(Describe<T>(name, references...));
  }

  template <class Element>
  const Type& DefineArrayType(const std::string& name) {
    static_assert(alignof(Element) <= kWordBytes &&
                  (kIsRef<Element> || std::is_trivially_copyable_v<Element>));
    return DefineType({.name = name,
                       .size = sizeof(Array<Element>),
                       .element_size = sizeof(Element),
                       .elements_are_references = kIsRef<Element>});
  }

  // What DefineType<T> defines, for a caller who wants to add a finalizer.
  template <class T, class... Fields>
  static TypeDescription Describe(const std::string& name, Fields... references) {
    static_assert(std::is_base_of_v<Object, T> && !std::is_polymorphic_v<T> &&
                  std::is_trivially_destructible_v<T> && alignof(T) == kWordBytes);
    const auto sample = std::make_unique<T>();
    [[maybe_unused]] const auto offset_of = [&]<class Target>(const Ref<Target>& field) {
      return reinterpret_cast<std::uintptr_t>(&field) - reinterpret_cast<std::uintptr_t>(sample.get());
    };
    return {.name = name, .size = sizeof(T), .references = {offset_of((*sample).*references)...}};
  }

  // These five are safepoints for a mutator that calls them.
  void Collect(Generation generation = kGen2);  // Returns when the collection is over.
  void WaitForFinalizers();                     // Until none is queued or running.
  // Tells of memory outside the heap that objects keep alive. Enough of it starts a full collection.
  void AddMemoryPressure(std::size_t bytes);
  // True once for each notice; false if time runs out. See RegisterForFullGcNotification.
  bool WaitForFullGcApproach(std::chrono::milliseconds timeout);
  bool WaitForFullGcComplete(std::chrono::milliseconds timeout);

  void RemoveMemoryPressure(std::size_t bytes);
  // Gives notice when no more than `percent` of the old generations' budget is left. 0 cancels.
  void RegisterForFullGcNotification(unsigned percent);

  MemoryInfo GetMemoryInfo() const;
  Generation GenerationOf(const Object* object) const;
  std::vector<GenerationRange> GenerationBounds() const;  // Frozen segments too, as kNonGc.
  std::vector<Object*> NonGcObjects() const;              // Segment by segment, in order of creation.

  // Writes every frozen object to a file that a later run can map. No thread may be changing them.
  void SaveFrozenObjects(const std::filesystem::path& file) const;
  // Maps such a file as a NonGC segment and returns its objects in the order that they were made in.
  // Their types must be defined, with the same names and layouts. Throws std::runtime_error if not, or
  // if the file is damaged.
  std::vector<Object*> MapFrozenObjects(const std::filesystem::path& file);

  HeapState& state() const { return *state_; }  // Opaque outside the collector.

 private:
  std::unique_ptr<HeapState> state_;
};

// Fires GCDynamicEvent: news that no manifest lists.
void FireDynamicEvent(std::string_view name, std::span<const std::byte> payload);

enum class Placement : std::uint8_t {
  kMovable,
  kPinned,  // In the pinned object heap: collected, but never moved.
  kFrozen,  // In a NonGC segment: immortal, and may refer to frozen objects only.
};

namespace detail {

struct StackRoot {
  Object* object;
  StackRoot* previous;
};

struct HandleSlot {
  Object* object = nullptr;
  Object* dependent = nullptr;
  std::unique_ptr<std::string> name{};  // Of a static.
  RootKind kind = RootKind::kStrongHandle;
  bool is_listed_young = false;
};

// Owns a slot in the handle table.
class HandleBase {
 public:
  HandleBase(HandleBase&& other) noexcept : heap_(other.heap_), slot_(std::exchange(other.slot_, nullptr)) {}
  HandleBase& operator=(HandleBase&& other) noexcept {
    std::swap(heap_, other.heap_);
    std::swap(slot_, other.slot_);
    return *this;
  }
  const void* id() const { return slot_; }  // The HandleID in events.

 protected:
  HandleBase(Heap& heap, HandleSlot contents);
  ~HandleBase();
  void Set(Object* object);

  HeapState* heap_;
  HandleSlot* slot_;
};

}  // namespace detail

// Lets the thread that makes it use the heap. A collection waits until every mutator is at a safepoint:
// in an allocation, in Safepoint() or in a Blocking scope.
class Mutator {
 public:
  explicit Mutator(Heap& heap);
  ~Mutator();
  Mutator(const Mutator&) = delete;
  Mutator& operator=(const Mutator&) = delete;

  // All of these return a zeroed object or throw OutOfMemory.
  template <class T = Object>
  T* New(const Type& type) {
    return static_cast<T*>(type.inline_size <= limit_ - next_ ? Bump(type, type.inline_size)
                                                              : AllocateSlowly(type, 0, Placement::kMovable));
  }
  template <class T = Object>
  T* New(const Type& type, Placement placement) {
    return static_cast<T*>(AllocateSlowly(type, 0, placement));
  }
  template <class Element>
  Array<Element>* NewArray(const Type& type, std::size_t length, Placement placement = Placement::kMovable) {
    const bool is_plain = placement == Placement::kMovable && length < kLargeObjectBytes &&
                          type.element_size != 0 && type.inline_size == type.size;
    if (!is_plain || type.SizeWith(length) > limit_ - next_) {
      return static_cast<Array<Element>*>(AllocateSlowly(type, length, placement));
    }
    reinterpret_cast<std::size_t*>(next_)[1] = length;
    return static_cast<Array<Element>*>(Bump(type, type.SizeWith(length)));
  }

  // Call it in long loops that do not allocate.
  void Safepoint() {
    if (stop_requested_.load(std::memory_order_relaxed)) [[unlikely]] {
      Park();
    }
  }

 private:
  template <class>
  friend class Root;
  friend class Blocking;
  friend struct HeapState;

  Object* Bump(const Type& type, std::size_t size) {
    auto* object = reinterpret_cast<Object*>(next_);
    next_ += size;
    object->header().bits = type.index;
    return object;
  }
  Object* AllocateSlowly(const Type& type, std::size_t length, Placement placement);
  void Park();

  // The allocation context: zeroed memory from `begin_` to `end_`. While someone watches every
  // allocation, `limit_` stays at `next_`.
  std::uintptr_t next_ = 0, limit_ = 0;
  detail::StackRoot* roots_ = nullptr;
  std::uintptr_t begin_ = 0, end_ = 0;
  int blocking_depth_ = 0;
  HeapState& heap_;
  const std::atomic<bool>& stop_requested_;
};

// Put one around anything that may wait, such as I/O, a lock or a join. Meanwhile collections go ahead
// without this thread, which may touch only the plain data of objects that cannot move.
class Blocking {
 public:
  explicit Blocking(Mutator& mutator);
  ~Blocking();
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;

 private:
  Mutator& mutator_;
};

// A local variable that keeps its object alive and follows it. Roots die in reverse order of creation.
template <class T = Object>
class Root {
 public:
  explicit Root(Mutator& mutator, T* object = nullptr) : link_{object, mutator.roots_}, mutator_(mutator) {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdangling-pointer"  // The destructor unlinks it.
#endif
    mutator.roots_ = &link_;
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
  }
  ~Root() { mutator_.roots_ = link_.previous; }
  Root(const Root&) = delete;
  Root& operator=(const Root&) = delete;

  Root& operator=(T* object) {
    link_.object = object;
    return *this;
  }
  T* get() const { return static_cast<T*>(link_.object); }
  operator T*() const { return get(); }
  T* operator->() const { return get(); }

 private:
  detail::StackRoot link_;
  Mutator& mutator_;
};

enum class HandleKind : std::uint8_t {
  kStrong = static_cast<std::uint8_t>(RootKind::kStrongHandle),
  kPinned = static_cast<std::uint8_t>(RootKind::kPinnedHandle),
  kWeak = static_cast<std::uint8_t>(RootKind::kWeakHandle),
  kLongWeak = static_cast<std::uint8_t>(RootKind::kLongWeakHandle),
};

// A reference from outside the heap, with any lifetime. Only a mutator may read one or give it an
// object; any thread may destroy one.
template <class T = Object>
class Handle : public detail::HandleBase {
 public:
  Handle(Heap& heap, T* object, HandleKind kind = HandleKind::kStrong)
      : HandleBase(heap, {.object = object, .kind = static_cast<RootKind>(kind)}) {}

  void set(T* object) { Set(object); }
  T* get() const { return static_cast<T*>(slot_->object); }
  T* operator->() const { return get(); }
};

// Keeps the value alive for as long as something else keeps the key alive. Then both become null.
template <class Key = Object, class Value = Object>
class DependentHandle : public detail::HandleBase {
 public:
  DependentHandle(Heap& heap, Key* key, Value* value)
      : HandleBase(heap,
                   {.object = key, .dependent = key ? value : nullptr, .kind = RootKind::kDependentHandle}) {}

  Key* key() const { return static_cast<Key*>(slot_->object); }
  Value* value() const { return static_cast<Value*>(slot_->dependent); }
};

// A global variable of the hosted program. Heap snapshots show its name.
template <class T = Object>
class Static : detail::HandleBase {
 public:
  Static(Heap& heap, std::string_view name)
      : HandleBase(heap, {.name = std::make_unique<std::string>(name), .kind = RootKind::kStatic}) {}

  Static& operator=(T* object) {
    Set(object);
    return *this;
  }
  T* get() const { return static_cast<T*>(slot_->object); }
  operator T*() const { return get(); }
  T* operator->() const { return get(); }
};

}  // namespace gcevents::gc
