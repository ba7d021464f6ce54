#include <deque>
#include <mutex>
#include <random>
#include <thread>
#include <unordered_set>

#include "tests/collector/fixture.h"

namespace gcevents::test {
namespace {

// An array of references with an id, and one more reference, in front of them.
struct Cell : gc::Object {
  std::size_t length;
  std::size_t id;  // From 1. In the shadow, 0 is null.
  gc::Ref<Cell> first;

  std::size_t edges() const { return 1 + length; }
  gc::Ref<Cell>& edge(std::size_t index) { return (&first)[index]; }
};

std::size_t IdOf(const Cell* cell) { return cell == nullptr ? 0 : cell->id; }

// A graph in the heap, and the same graph by ids. Two threads share each. They reach no safepoint
// while they hold its lock.
class Graph {
 public:
  explicit Graph(gc::Heap& heap) : heap_(heap) {
    for (std::size_t i = 0; i < kRoots; ++i) roots_.emplace_back(heap, nullptr);
  }

  std::mutex mutex;
  std::string problem;

  void Adopt(Cell* cell) {
    cell->id = shadow_.size();
    shadow_.emplace_back(cell->edges());
  }

  void Mutate(Cell* fresh, Cell* local, std::mt19937& random) {
    if (random() % 2 == 0) Link(fresh, Pick(random), random);
    if (local != nullptr && random() % 8 == 0) Link(local, fresh, random);
    Cell* holder = Pick(random);
    switch (random() % 16) {
      case 0: {
        const std::size_t index = random() % kRoots;
        roots_[index].set(fresh);
        root_ids_[index] = fresh->id;
        break;
      }
      case 1:
        Link(holder, random() % 2 == 0 ? Pick(random) : nullptr, random);
        break;
      case 2:
        Keep(weak_, {{heap_, fresh, gc::HandleKind::kWeak}, fresh->id}, random);
        [[fallthrough]];
      default:
        Link(holder, fresh, random);
    }
    Cell* chosen = random() % 2 == 0 ? fresh : holder;
    if (chosen == nullptr) return;
    if (random() % 128 == 0)
      Keep(pins_, {{heap_, chosen, gc::HandleKind::kPinned}, chosen->id, chosen}, random);
    if (random() % 64 == 0) Keep(dependents_, {{heap_, chosen, local}, chosen->id, IdOf(local)}, random);
  }

  void DropRoots() {
    for (gc::Handle<Cell>& root : roots_) root.set(nullptr);
    root_ids_ = {};
    pins_.clear();
    dependents_.clear();
  }

  void Check(Cell* local, std::size_t local_id) {
    std::unordered_set<std::size_t> reached;
    std::vector<Cell*> pending;
    const auto reach = [&](Cell* cell, std::size_t id) {
      if (IdOf(cell) != id) {
        problem = "found object " + std::to_string(IdOf(cell)) + " in place of " + std::to_string(id);
      } else if (cell != nullptr && reached.insert(id).second) {
        pending.push_back(cell);
      }
    };
    reach(local, local_id);
    for (std::size_t i = 0; i < kRoots; ++i) reach(roots_[i].get(), root_ids_[i]);
    for (const Tracked& pin : pins_) {
      if (pin.handle.get() != pin.address) problem = "a pinned object moved";
      reach(pin.handle.get(), pin.id);
    }
    while (!pending.empty()) {
      while (!pending.empty()) {
        Cell* cell = pending.back();
        pending.pop_back();
        const std::vector<std::size_t>& edges = shadow_[cell->id];
        if (edges.size() != cell->edges()) problem = "an array changed its length";
        for (std::size_t i = 0; i < edges.size(); ++i) reach(cell->edge(i), edges[i]);
      }
      for (const Dependent& entry : dependents_) {
        if (reached.contains(entry.key)) reach(entry.handle.value(), entry.value);
      }
    }
    for (const Tracked& weak : weak_) {
      const std::size_t id = IdOf(weak.handle.get());
      if (id != weak.id && (id != 0 || reached.contains(weak.id))) problem = "a weak handle lost its object";
    }
  }

 private:
  static constexpr std::size_t kRoots = 128, kHandles = 24;
  struct Tracked {
    gc::Handle<Cell> handle;
    std::size_t id;
    const Cell* address = nullptr;
  };
  struct Dependent {
    gc::DependentHandle<Cell, Cell> handle;
    std::size_t key, value;
  };

  template <class Entry>
  static void Keep(std::vector<Entry>& entries, Entry entry, std::mt19937& random) {
    if (entries.size() < kHandles) return entries.push_back(std::move(entry));
    entries[random() % kHandles] = std::move(entry);
  }

  Cell* Pick(std::mt19937& random) {
    Cell* cell = roots_[random() % kRoots].get();
    for (std::size_t steps = random() % 6; cell != nullptr && steps > 0; --steps) {
      if (Cell* next = cell->edge(random() % cell->edges())) cell = next;
    }
    return cell;
  }

  void Link(Cell* from, Cell* to, std::mt19937& random) {
    if (from == nullptr) return;
    const std::size_t index = random() % from->edges();
    from->edge(index) = to;
    shadow_[from->id][index] = IdOf(to);
  }

  gc::Heap& heap_;
  std::deque<std::vector<std::size_t>> shadow_{1};
  std::vector<gc::Handle<Cell>> roots_;
  std::array<std::size_t, kRoots> root_ids_{};
  std::vector<Tracked> weak_, pins_;
  std::vector<Dependent> dependents_;
};

}  // namespace

MutationResult MutateRandomly(gc::Heap& heap, unsigned seed, std::size_t steps_per_thread) {
  std::atomic<std::size_t> unfinalized = 0, out_of_memory = 0;
  gc::TypeDescription description = gc::Heap::Describe<Cell>("Cell", &Cell::first);
  description.element_size = sizeof(gc::Ref<Cell>);
  description.elements_are_references = true;
  const gc::Type& plain = heap.DefineType(description);
  description.name = "FinalizableCell";
  description.finalizer = [&](gc::Mutator&, gc::Object*) { --unfinalized; };
  const gc::Type& finalizable = heap.DefineType(description);

  const auto allocate = [&](gc::Mutator& mutator, std::mt19937& random) {
    const std::size_t roll = random() % 2000,
                      length = roll == 0 ? 11'000 + random() % 9000 : random() % (roll < 20 ? 3000 : 8);
    const bool is_finalizable = random() % 100 == 0;
    const auto placement = random() % 100 == 0 ? gc::Placement::kPinned : gc::Placement::kMovable;
    gc::Object* cell =
        mutator.NewArray<gc::Ref<Cell>>(is_finalizable ? finalizable : plain, length, placement);
    if (is_finalizable) ++unfinalized;
    return static_cast<Cell*>(cell);
  };
  const auto run = [&](Graph& graph, unsigned thread_seed) {
    std::mt19937 random(thread_seed);
    gc::Mutator mutator(heap);
    gc::Root<Cell> local(mutator);
    std::size_t local_id = 0;
    for (std::size_t step = 1; step <= steps_per_thread; ++step) {
      if (random() % 4000 == 0) heap.Collect(static_cast<gc::Generation>(random() % 3));
      if (random() % 500 == 0) const gc::Blocking pause(mutator);
      Cell* fresh = nullptr;
      try {
        fresh = allocate(mutator, random);
      } catch (const gc::OutOfMemory&) {
        ++out_of_memory;
      }
      const std::lock_guard lock(graph.mutex);
      if (fresh == nullptr || step % 5000 == 0) graph.Check(local, local_id);
      if (fresh == nullptr) {
        graph.DropRoots();
        local = nullptr;
        local_id = 0;
        continue;
      }
      graph.Adopt(fresh);
      graph.Mutate(fresh, local, random);
      if (random() % 50 != 0) continue;
      local = fresh;
      local_id = fresh->id;
    }
  };

  MutationResult result;
  {
    std::array<Graph, 2> graphs{Graph(heap), Graph(heap)};
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (unsigned i = 0; i < 4; ++i) threads.emplace_back(run, std::ref(graphs[i % 2]), seed * 4 + i);
    for (std::thread& thread : threads) thread.join();
    result.problem = graphs[0].problem + graphs[1].problem;
  }
  for (int i = 0; i < 2; ++i) {
    heap.WaitForFinalizers();
    heap.Collect();
  }
  heap.WaitForFinalizers();
  if (unfinalized != 0) result.problem += "not every finalizer ran exactly once";
  result.out_of_memory = out_of_memory;
  return result;
}

}  // namespace gcevents::test
