// A forked child goes on with its copy of the heap, whatever the parent's other threads were doing.
#include <gc_events/events.h>
#include <gcevents/session.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <optional>
#include <thread>

#include "tests/collector/fixture.h"
#include "tests/support/files.h"
#include "tests/support/fork.h"
#include "tests/support/wait.h"

namespace gcevents::test {
namespace {

TEST(Fork, TheChildRunsFinalizersAndDestroysTheHeap) {
  std::optional<World> w(std::in_place);
  std::atomic<int> finalized = 0;
  const gc::Type& type = w->DefineFinalizable([&](gc::Mutator&, gc::Object*) { ++finalized; });
  const auto finalize_one = [&] {
    w->mutator.New(type);
    w->heap.Collect();
    w->heap.WaitForFinalizers();
  };
  finalize_one();
  EXPECT_TRUE(HoldsInChild([&] {
    finalize_one();
    w.reset();
    return finalized == 2;
  }));
}

TEST(Fork, TheChildWaitsForNoThreadOfTheParent) {
  World w;
  std::atomic<bool> should_stop = false;
  std::thread other([&] {
    gc::Mutator mutator(w.heap);
    while (!should_stop) mutator.New(w.node_type);
  });
  const gc::Root kept(w.mutator, w.NewNode(7));
  for (int i = 0; i < 10 && !HasFailure(); ++i) {
    w.MakeGarbage(300 * kKiB);
    EXPECT_TRUE(HoldsInChild([&] {
      w.MakeGarbage(kMiB);
      w.heap.Collect();
      return kept->value == 7;
    }));
  }
  should_stop = true;
  const gc::Blocking blocking(w.mutator);
  other.join();
}

TEST(Fork, AToolsSnapshotDoesNotHoldUpTheChild) {
  namespace runtime = gc_events::DotNETRuntime;
  const TempDir dir;
  std::optional<World> w(std::in_place);
  // Its collection waits for this thread's next safepoint.
  const Session session(dir / "heap.nettrace",
                        {{{runtime::kProviderName, runtime::keywords::GCHeapCollectKeyword}}});
  const auto collect_and_destroy = [&] {
    w->heap.Collect();
    w.reset();
    return true;
  };
  EXPECT_TRUE(HoldsInChild(collect_and_destroy));
  ASSERT_TRUE(WaitUntil([&] {
    w->mutator.Safepoint();
    return w->heap.GetMemoryInfo().collections[gc::kGen2] == 1;
  }));
  EXPECT_TRUE(HoldsInChild(collect_and_destroy));
}

TEST(Fork, AnObserverMayFork) {
  Recorder recorder;
  bool has_forked = false;
  recorder.on_marked = [&](const gc::MarkedHeap&) { has_forked = HoldsInChild([] { return true; }); };
  World w(SmallHeap(64 * kMiB, &recorder));
  w.heap.Collect();
  EXPECT_TRUE(has_forked);
}

}  // namespace
}  // namespace gcevents::test
