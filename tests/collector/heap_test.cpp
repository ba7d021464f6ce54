// The collector through its public API, with the heap verifier on.
#include <gtest/gtest.h>

#include <map>
#include <set>
#include <thread>

#include "tests/collector/fixture.h"
#include "tests/support/files.h"

namespace gcevents::test {
namespace {

using namespace gc;
using namespace std::chrono_literals;

std::size_t Length(Node* list) {
  std::size_t length = 0;
  for (; list != nullptr; list = list->next) ++length;
  return length;
}

std::size_t ObjectBytes(const Heap& heap) {
  std::size_t bytes = 0;
  for (const GenerationSize& size : heap.GetMemoryInfo().generations) bytes += size.bytes - size.free_bytes;
  return bytes;
}

TEST(Collector, SurvivorsMoveAndAge) {
  World w;
  w.MakeGarbage(4 * kKiB);
  const Root node(w.mutator, w.NewNode(7));
  const Node* birthplace = node;
  for (const Generation generation : {kGen0, kGen1, kGen2}) {
    EXPECT_EQ(w.heap.GenerationOf(node), generation);
    w.heap.Collect(generation);
    EXPECT_EQ(w.heap.GetMemoryInfo().last_collection.generations[generation].promoted_bytes, sizeof(Node));
  }
  EXPECT_NE(node.get(), birthplace);
  EXPECT_EQ(node->value, 7U);
  EXPECT_EQ(w.heap.GetMemoryInfo().allocated_bytes, 4 * kKiB + sizeof(Node));
}

TEST(Collector, CardsKeepYoungObjectsAliveFromEveryOlderPlace) {
  World w;
  const Root old(w.mutator, w.NewNode(0)), pinned(w.mutator, w.NewNode(0, Placement::kPinned));
  const Root large(w.mutator, w.NewNodes(100'000));
  w.heap.Collect();
  w.heap.Collect();
  EXPECT_EQ(w.heap.GenerationOf(large), kLarge);
  EXPECT_EQ(w.heap.GenerationOf(pinned), kPinned);
  old->next = w.NewNode(1);
  pinned->next = w.NewNode(2);
  (*large.get())[99'999] = w.NewNode(3);
  for (const Generation generation : {kGen0, kGen0, kGen1}) {
    w.MakeGarbage(16 * kKiB);
    w.heap.Collect(generation);
  }
  EXPECT_EQ(old->next->value * 100 + pinned->next->value * 10 + (*large.get())[99'999]->value, 123U);
}

TEST(Collector, ReusedMemoryIsZeroed) {
  World w;
  for (std::size_t i = 0; i < 300; ++i) {
    Chars* chars = w.NewChars(1 + i * 997, i % 3 == 0 ? Placement::kPinned : Placement::kMovable);
    ASSERT_EQ(std::string_view(chars->begin(), chars->length()).find_first_not_of('\0'), std::string::npos);
    std::fill(chars->begin(), chars->end(), 'x');
  }
}

TEST(Collector, ATenMillionLongListNeedsNoStack) {
  World w({.limit_bytes = 512 * kMiB});
  Root<Node> list(w.mutator);
  for (std::size_t i = 0; i < 10'000'000; ++i) w.Push(list, i);
  w.heap.Collect();
  EXPECT_EQ(Length(list), 10'000'000U);
}

TEST(Collector, APinnedObjectStaysAndTheRoomAroundItIsUsed) {
  World w({.limit_bytes = 4 * kMiB, .verify = true});
  w.MakeGarbage(3 * kMiB);
  const Handle pin(w.heap, w.NewNode(5), HandleKind::kPinned);
  const Node* address = pin.get();
  w.NewChars(3 * kMiB);
  Root<Node> list(w.mutator);
  for (std::size_t i = 0; i < 3500 * kKiB / sizeof(Node); ++i) w.Push(list, i);
  w.heap.Collect();
  EXPECT_EQ(pin.get(), address);
  EXPECT_EQ(pin->value, 5U);
}

TEST(Collector, HandlesHoldAsTheirKindsSay) {
  World w;
  Static<Node> global(w.heap, "global");
  global = w.NewNode(1);
  const Handle strong(w.heap, w.NewNode(2));
  const Handle weak_to_live(w.heap, strong.get(), HandleKind::kWeak);
  const Handle weak_to_dead(w.heap, w.NewNode(3), HandleKind::kWeak);
  EXPECT_EQ(w.heap.GetMemoryInfo().handles, 3U);
  w.heap.Collect(kGen0);
  EXPECT_EQ(global->value, 1U);
  EXPECT_EQ(weak_to_live->value, 2U);
  EXPECT_EQ(weak_to_dead.get(), nullptr);
}

TEST(Collector, AChainOfDependentHandlesLivesAndDiesWithItsFirstKey) {
  World w;
  std::vector<DependentHandle<Node, Node>> chain;
  Root key(w.mutator, w.NewNode(0));
  for (std::size_t i = 1; i <= 100'000; ++i) {  // Each handle's key is the value of the one after it.
    Node* next_key = w.NewNode(i);
    key->next = next_key;  // A value that refers to its key must not keep it alive.
    chain.emplace_back(w.heap, next_key, key);
    key = next_key;
  }
  w.heap.Collect();
  EXPECT_EQ(chain.front().value()->value, 0U);
  key = nullptr;
  w.heap.Collect();
  EXPECT_EQ(chain.front().value(), nullptr);
  EXPECT_EQ(ObjectBytes(w.heap), 0U);
}

TEST(Collector, AFinalizerRunsOnceOnItsOwnThreadAndMayReviveItsObject) {
  World w;
  Handle<Node> revived(w.heap, nullptr);
  std::vector<std::thread::id> runs;
  const Type& type = w.DefineFinalizable([&](Mutator& mutator, Object* object) {
    revived.set(static_cast<Node*>(object));
    mutator.New(w.node_type);
    runs.push_back(std::this_thread::get_id());
  });
  Root object(w.mutator, w.mutator.New<Node>(type));
  object->next = w.NewNode(9);
  const Handle<Node> weak(w.heap, object, HandleKind::kWeak),
      long_weak(w.heap, object, HandleKind::kLongWeak);
  object = nullptr;
  w.heap.Collect();
  w.heap.WaitForFinalizers();
  EXPECT_EQ(weak.get(), nullptr);
  EXPECT_EQ(long_weak->next->value, 9U);

  revived.set(nullptr);
  w.heap.Collect();
  w.heap.WaitForFinalizers();
  EXPECT_EQ(long_weak.get(), nullptr);
  ASSERT_EQ(runs.size(), 1U);
  EXPECT_NE(runs[0], std::this_thread::get_id());
}

TEST(Collector, TheLimitGivesOutOfMemoryAndTheHeapGoesOn) {
  World w(SmallHeap(4 * kMiB));
  Root<Node> list(w.mutator);
  std::size_t count = 0;
  EXPECT_THROW(for (;; ++count) w.Push(list, count), OutOfMemory);
  EXPECT_EQ(count, 4 * kMiB / sizeof(Node));
  EXPECT_EQ(Length(list), count);
  EXPECT_THROW(w.NewChars(kMiB), OutOfMemory);
  EXPECT_THROW(w.NewNode(0, Placement::kPinned), OutOfMemory);
  EXPECT_THROW(w.NewNodes(SIZE_MAX / 4), OutOfMemory);
  EXPECT_LE(w.heap.GetMemoryInfo().used_bytes, 4 * kMiB);
  list = nullptr;
  EXPECT_EQ(w.NewChars(4 * kMiB - 100)->length(), 4 * kMiB - 100);
  w.MakeGarbage(8 * kMiB);
}

TEST(Collector, AFullHeapRecoversOnceItsOldObjectsDie) {
  World world({.limit_bytes = 4 * kMiB});
  gc::Root<Node> list(world.mutator);
  for (std::size_t i = 0; i < (4 * kMiB - 4 * kKiB) / sizeof(Node); ++i) world.Push(list, i);
  world.heap.Collect();
  world.heap.Collect();
  const auto collections = [&] { return world.heap.GetMemoryInfo().collections; };
  const auto before = collections();
  world.MakeGarbage(400 * kKiB);
  const auto while_alive = collections();
  EXPECT_LE(while_alive[gc::kGen2] - before[gc::kGen2], 3U);

  list = nullptr;
  world.MakeGarbage(40 * kMiB);  // Ten thousand times the room that was left.
  EXPECT_LT(collections()[gc::kGen0] - while_alive[gc::kGen0], 200U);
}

TEST(Collector, MemoryPressureStartsAFullCollection) {
  World w;
  for (int i = 0; i < 10; ++i) {
    w.heap.AddMemoryPressure(kMiB);
    w.heap.RemoveMemoryPressure(kMiB);
  }
  EXPECT_EQ(w.heap.GetMemoryInfo().last_collection.index, 0U);
  w.heap.AddMemoryPressure(3 * kMiB);
  const MemoryInfo info = w.heap.GetMemoryInfo();
  EXPECT_EQ(info.pressure_bytes, 3 * kMiB);
  EXPECT_EQ(info.collections[kGen2], 1U);
  EXPECT_EQ(info.last_collection.reason, Reason::kMemoryPressure);
}

TEST(Collector, NoticeComesBeforeAndAfterAFullCollection) {
  World w;
  w.heap.RegisterForFullGcNotification(30);
  while (!w.heap.WaitForFullGcApproach(0ms)) w.NewChars(100 * kKiB);
  EXPECT_EQ(w.heap.GetMemoryInfo().collections[kGen2], 0U);
  while (!w.heap.WaitForFullGcComplete(0ms)) w.NewChars(100 * kKiB);
  EXPECT_EQ(w.heap.GetMemoryInfo().collections[kGen2], 1U);
  EXPECT_EQ(w.heap.GetMemoryInfo().last_collection.reason, Reason::kLargeAllocation);
}

TEST(Collector, AThreadThatIsNoMutatorCollectsWhileOneSpinsAtSafepoints) {
  World w;
  std::atomic<bool> is_done = false;
  std::thread outsider([&] {
    for (int i = 0; i < 20; ++i) w.heap.Collect();
    is_done = true;
  });
  while (!is_done) w.mutator.Safepoint();
  outsider.join();
  EXPECT_EQ(w.heap.GetMemoryInfo().collections[kGen2], 20U);
}

TEST(Collector, MisuseIsRefused) {
  EXPECT_THROW(Heap({.limit_bytes = 1000}), std::invalid_argument);
  World w;
  EXPECT_THROW(Heap{}, std::logic_error);
  EXPECT_THROW(Mutator{w.heap}, std::logic_error);
  EXPECT_THROW(w.mutator.NewArray<char>(w.node_type, 3), std::invalid_argument);
  for (const TypeDescription& type : std::vector<TypeDescription>{{"odd size", 12},
                                                                  {"in the header", 16, {0}},
                                                                  {"past the end", 16, {16}},
                                                                  {"twice", 24, {8, 8}},
                                                                  {"no length", 8, {}, 1},
                                                                  {"on the length", 16, {8}, 1},
                                                                  {"short references", 16, {}, 4, true}}) {
    EXPECT_THROW(w.heap.DefineType(type), std::invalid_argument) << type.name;
  }
}

TEST(CollectorDeathTest, TheVerifierFindsAStoreThatSkippedTheBarrier) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto damage = [] {
    World w;
    const Root old(w.mutator, w.NewNode(0));
    w.heap.Collect();
    *reinterpret_cast<Object**>(&old->other) = w.NewNode(1);
    w.heap.Collect(kGen0);
  };
  EXPECT_DEATH(damage(), "the heap is damaged");
}

TEST(Observer, WalksTheMarkedHeapBeforeAnythingMoves) {
  Recorder recorder;
  World w(SmallHeap(64 * kMiB, &recorder));
  Static<Node> global(w.heap, "Program.global");
  global = w.NewNode(1);
  w.heap.Collect();
  w.MakeGarbage(kKiB);
  global->next = w.NewNode(2);
  global->other = w.Freeze("literal");
  const Root local(w.mutator, w.NewNode(3));
  const DependentHandle<Node, Node> dependent(w.heap, local, w.NewNode(4));
  w.mutator.New<Node>(w.DefineFinalizable([](Mutator&, Object*) {}))->value = 5;

  std::map<std::size_t, Generation> objects;
  std::map<RootKind, std::string> roots;
  std::size_t edges = 0, frozen = 0;
  recorder.on_marked = [&](const MarkedHeap& heap) {
    EXPECT_EQ(heap.collection().promoted_bytes, 4 * sizeof(Node));
    heap.ForEachObject([&](Object* object) {
      objects[static_cast<Node*>(object)->value] = heap.GenerationOf(object);
      object->ForEachReference([&](Object*) { ++edges; });
    });
    heap.ForEachRoot([&](const RootInfo& root) {
      roots[root.kind] = std::string(root.name) + std::to_string(static_cast<Node*>(root.object)->value);
    });
    heap.ForEachNonGcObject([&](Object*) { ++frozen; });
  };
  w.heap.Collect(kGen0);
  EXPECT_EQ(objects, (decltype(objects){{1, kGen1}, {2, kGen0}, {3, kGen0}, {4, kGen0}, {5, kGen0}}));
  EXPECT_EQ(roots, (decltype(roots){{RootKind::kStack, "3"},
                                    {RootKind::kStatic, "Program.global1"},
                                    {RootKind::kDependentHandle, "3"},
                                    {RootKind::kFinalizerQueue, "5"}}));
  EXPECT_EQ(edges, 2U);
  EXPECT_EQ(frozen, 1U);
}

TEST(Frozen, ObjectsAreACategoryOfTheirOwn) {
  Recorder recorder;
  recorder.wants_allocations = true;
  World w(SmallHeap(kMiB, &recorder));
  Chars* literal = w.Freeze("literal");
  Chars* huge = w.NewChars(2 * kMiB, Placement::kFrozen);
  const Handle weak(w.heap, literal, HandleKind::kWeak);
  w.heap.Collect();
  EXPECT_EQ(weak.get(), literal);
  EXPECT_EQ(w.heap.GenerationOf(literal), kNonGc);
  EXPECT_EQ(w.heap.NonGcObjects(), (std::vector<Object*>{literal, huge}));

  const MemoryInfo info = w.heap.GetMemoryInfo();
  EXPECT_EQ(info.non_gc_bytes, literal->size() + huge->size());
  EXPECT_EQ(info.allocated_bytes + info.used_bytes + ObjectBytes(w.heap), 0U);
  for (const GenerationRange& range : w.heap.GenerationBounds()) {
    EXPECT_EQ(range.generation == kNonGc, range.begin == literal || range.begin == huge);
    EXPECT_EQ(range.generation == kNonGc, range.used_bytes != 0);
  }
  const std::vector<Object*> all{literal, huge, w.NewNode(1), w.NewNode(2), w.NewChars(3)};
  EXPECT_EQ(recorder.allocated, all);
}

TEST(Frozen, ObjectsMayNotReferToTheGcHeap) {
  World w;
  Node* frozen = w.NewNode(0, Placement::kFrozen);
  frozen->next = frozen;
  const Root node(w.mutator, w.NewNode(1));
  for (int age = 0; age < 3; ++age) {
    EXPECT_THROW(frozen->next = node, std::invalid_argument);
    w.heap.Collect();
  }
  EXPECT_EQ(frozen->next.get(), frozen);
}

std::filesystem::path SaveSegment(const TempDir& folder) {
  World w;
  Node* node = w.NewNode(42, Placement::kFrozen);
  node->next = node;
  node->other = w.Freeze("from a file");
  w.heap.SaveFrozenObjects(folder / u8"frozen objects \u00e9");
  return folder / u8"frozen objects \u00e9";
}

TEST(Frozen, AMappedSegmentResolvesTypesAndReferencesAndAllocatesNothing) {
  const TempDir folder;
  const std::filesystem::path file = SaveSegment(folder);
  Recorder recorder;
  recorder.wants_allocations = true;
  Heap heap(SmallHeap(kMiB, &recorder));
  const Type& chars_type = heap.DefineArrayType<char>("Char[]");  // Not in the writer's order.
  EXPECT_THROW(heap.MapFrozenObjects(file), std::runtime_error);
  heap.DefineType<Node>("Node", &Node::next, &Node::other);

  const std::vector<Object*> objects = heap.MapFrozenObjects(file);
  ASSERT_EQ(objects.size(), 2U);
  auto* node = static_cast<Node*>(objects[0]);
  auto* text = static_cast<Chars*>(node->other.get());
  EXPECT_EQ(node->next->value, 42U);
  EXPECT_EQ(&text->type(), &chars_type);
  EXPECT_EQ(std::string(text->begin(), text->end()), "from a file");
  EXPECT_EQ(heap.GenerationOf(text), kNonGc);
  EXPECT_EQ(heap.NonGcObjects(), objects);
  EXPECT_TRUE(heap.GenerationBounds().back().is_mapped);
  EXPECT_TRUE(recorder.allocated.empty());
}

TEST(Frozen, ADamagedFileIsRefusedOrIsStillSound) {
  const TempDir folder;
  const std::string whole = ReadFile(SaveSegment(folder));
  World w;
  EXPECT_THROW(w.heap.MapFrozenObjects(folder / "missing"), std::runtime_error);
  EXPECT_THROW(w.heap.SaveFrozenObjects(folder / "missing" / "file"), std::runtime_error);
  std::size_t refused = 0;
  for (std::size_t i = 0; i < 2 * whole.size(); ++i) {
    std::string damaged = whole.substr(0, i);
    if (i >= whole.size()) damaged[i - whole.size()] ^= 0x18;
    WriteFile(folder / std::to_string(i), damaged);
    try {
      w.heap.MapFrozenObjects(folder / std::to_string(i));
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, whole.size());
  const std::vector<Object*> all = w.heap.NonGcObjects();
  const std::set<Object*> known(all.begin(), all.end());
  for (const Object* object : all) {
    object->ForEachReference([&](Object* target) { EXPECT_TRUE(known.contains(target)); });
  }
}

class RandomMutation : public testing::TestWithParam<unsigned> {};

TEST_P(RandomMutation, MatchesTheShadowGraph) {
  Heap heap(SmallHeap());
  EXPECT_EQ(MutateRandomly(heap, GetParam(), 20'000).problem, "");
  for (const std::uint64_t count : heap.GetMemoryInfo().collections) EXPECT_GT(count, 0U);
  heap.Collect();
  EXPECT_EQ(ObjectBytes(heap), 0U);
}

TEST_P(RandomMutation, MatchesItAtTheHeapLimit) {
  Heap heap(SmallHeap(kMiB));
  const MutationResult result = MutateRandomly(heap, GetParam(), 10'000);
  EXPECT_EQ(result.problem, "");
  EXPECT_GT(result.out_of_memory, 0U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomMutation, testing::Range(1U, 4U));

}  // namespace
}  // namespace gcevents::test
