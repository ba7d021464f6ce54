// A snapshot's pause against .NET's, and how `gcevents genaware` grows with the heap.
// `bench_heap snapshot` and `bench_heap genaware` run one of the two.
#include <gcevents/gc/heap.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <random>

#include "tests/heap/drawn_heap.h"
#include "tests/heap/remote_snapshot.h"
#include "tests/support/ratios.h"

namespace gcevents::test {
namespace {

using bench::Goal;

constexpr std::size_t kSmall = 1'000'000, kLarge = 10'000'000;
constexpr int kRounds = 3;

// As large as .NET's, which has two words of header.
struct Node : gc::Object {
  std::uint64_t padding;
  gc::Ref<Node> left, right;
};

Node* Build(gc::Mutator& mutator, const gc::Type& type, std::size_t count) {
  if (count == 0) return nullptr;
  // Children first, so that the two heaps are laid out alike.
  const gc::Root left(mutator, Build(mutator, type, count / 2));
  const gc::Root right(mutator, Build(mutator, type, (count - 1) / 2));
  Node* const node = mutator.New<Node>(type);
  node->left = left.get();
  node->right = right.get();
  return node;
}

// The GC program's `tree` and `wait`, on the embedded collector.
void HoldTree() {
  gc::Heap heap;
  gc::Static<Node> tree(heap, "kept");
  {
    gc::Mutator mutator(heap);
    tree = Build(mutator, heap.DefineType<Node>("Node", &Node::left, &Node::right), kLarge);
  }
  for (int i = 0; i < 2; ++i) heap.Collect();
  std::puts("waiting");
  std::fflush(stdout);
  pause();
}

class TreeHolder {
 public:
  explicit TreeHolder(const std::vector<std::string>& command)
      : process_({command, {{"TMPDIR", dir_.path()}}}) {
    if (!process_.WaitForOutput("waiting")) throw std::runtime_error(command[0] + " built no tree");
  }

  void Measure() {
    for (const auto& entry : std::filesystem::directory_iterator(dir_.path())) {
      if (!entry.is_socket()) continue;
      const RemoteSnapshot snapshot = TakeSnapshot(entry.path());
      pauses.push_back(std::chrono::duration<double, std::milli>(snapshot.pause).count());
      fewest_objects = std::min(fewest_objects, snapshot.objects);
      events_lost += snapshot.events_lost;
    }
  }

  void Print(const char* name) const {
    std::printf("%s: at least %lu objects in each snapshot, %lu events lost\n", name, fewest_objects,
                events_lost);
  }

  std::vector<double> pauses;
  std::uint64_t fewest_objects = UINT64_MAX, events_lost = 0;

 private:
  const TempDir dir_{"/tmp"};
  const Process process_;
};

void CompareSnapshots() {
  if (!IsOnPath("dotnet"))
    return static_cast<void>(std::puts("snapshots: skipped, as dotnet is not on PATH"));
  TreeHolder ours({Program("bench_heap"), "hold"});
  TreeHolder dotnet(GcProgramCommand({"tree=" + std::to_string(kLarge), "wait=/nonexistent"}));
  for (int round = 0; round < kRounds; ++round) {
    ours.Measure();
    dotnet.Measure();
  }
  ours.Print("gcevents");
  dotnet.Print(".NET");
  if (ours.fewest_objects != kLarge || ours.events_lost != 0)
    throw std::runtime_error("a snapshot has holes");
  bench::PrintRatio("Pause for a snapshot of 10 million objects, gcevents / .NET", bench::Median(ours.pauses),
                    bench::Median(dotnet.pauses), "ms", {Goal::kAtMost, 0.5});
}

// An old object holds one list of young ones. A tangle has them in random order, each with a second,
// random reference.
void WriteList(const TempDir& dir, std::size_t count, bool is_tangled) {
  DrawnHeap heap;
  std::vector<DrawnHeap::Id> order(count);
  for (DrawnHeap::Id& id : order) id = heap.Add("Link", gc::kGen0);
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): runs must compare.
  if (is_tangled) std::shuffle(order.begin(), order.end(), random);
  DrawnHeap::Id last = heap.Root(gc::RootKind::kStatic, heap.Add("List", gc::kGen2), "list");
  for (const DrawnHeap::Id id : order) {
    heap.Link(std::exchange(last, id), id);
    if (is_tangled) heap.Link(id, random() % count);
  }
  std::filesystem::rename(heap.WriteTrace(dir, gc::kGen0), dir / std::to_string(count));
}

struct Cost {
  double nanoseconds, bytes;  // For each object.
};

// In a child, since a process inherits its parent's peak memory.
rusage InChild(const std::function<void()>& work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) throw std::runtime_error("a child failed");
  return usage;
}

Cost Analyze(const TempDir& dir, std::size_t count) {
  const auto start = std::chrono::steady_clock::now();
  const rusage usage = InChild([&] {
    const std::string report = OutputOf({{Program("gcevents"), "genaware", dir / std::to_string(count)}});
    if (report.find(" in " + std::to_string(count) + " objects") == std::string::npos) _exit(1);
  });
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  const auto objects = static_cast<double>(count);
  return {time.count() / objects, 1024 * static_cast<double>(usage.ru_maxrss) / objects};
}

void MeasureGenAware(const std::string& shape) {
  const TempDir dir;
  for (const std::size_t count : {kSmall, kLarge}) InChild([&] { WriteList(dir, count, shape == "tangle"); });
  std::vector<double> small, large;
  double bytes = 0;
  for (int round = 0; round < kRounds; ++round) {
    small.push_back(Analyze(dir, kSmall).nanoseconds);
    const Cost cost = Analyze(dir, kLarge);
    large.push_back(cost.nanoseconds);
    bytes = std::max(bytes, cost.bytes);
  }
  bench::PrintRatio("genaware on a " + shape + ", time per object at 10 million / at 1 million",
                    bench::Median(large), bench::Median(small), "ns", {Goal::kAtMost, 1.5});
  bench::PrintRatio("genaware on a " + shape + " of 10 million, peak memory per object / the limit", bytes,
                    100, "bytes", {Goal::kAtMost, 1});
}

}  // namespace
}  // namespace gcevents::test

int main(int argc, char** argv) {
  using namespace gcevents::test;
  const std::string part = argc == 2 ? argv[1] : "";
  if (part == "hold") HoldTree();
  if (part.empty() || part == "snapshot") CompareSnapshots();
  if (part.empty() || part == "genaware") {
    for (const char* shape : {"list", "tangle"}) MeasureGenAware(shape);
  }
}
