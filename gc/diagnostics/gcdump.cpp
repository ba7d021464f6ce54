// A .gcdump is PerfView's FastSerialization stream of one GCHeapDump. That holds a MemoryGraph: a table of
// types, a blob that describes each node, and each node's offset in the blob and address.
#include "gc/diagnostics/gcdump.h"

#include <gcevents/text.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <unordered_map>

#include "gc/diagnostics/address_index.h"
#include "gc/diagnostics/heap_names.h"
#include "gc/diagnostics/output_file.h"
#include "gc/diagnostics/process.h"

namespace gcevents::gc {
namespace {

std::uint64_t AsNumber(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

std::int32_t Narrow(std::size_t number) {
  if (number > INT32_MAX) throw std::length_error("the heap is too large for a .gcdump, which holds 2 GiB");
  return static_cast<std::int32_t>(number);
}

// The first walk: who is there.
struct Census final : HeapVisitor {
  void VisitType(const HeapType& /*type*/) override {}
  void VisitReference(const void* /*target*/) override {}
  void VisitObject(const void* address, std::size_t /*size*/, std::uint64_t /*type*/) override {
    addresses.push_back(AsNumber(address));
  }

  // Tools know these names.
  void VisitRoot(const HeapRoot& root) override {
    switch (root.kind) {
      case RootKind::kStack:
        return roots["[local vars]"].push_back(root.object);
      case RootKind::kStatic:
        return roots["[static var " + Shortened(root.name) + "]"].push_back(root.object);
      case RootKind::kStrongHandle:
        return roots["[strong Handles]"].push_back(root.object);
      case RootKind::kPinnedHandle:
        return roots["[pinning Handles]"].push_back(root.object);
      case RootKind::kFinalizerQueue:
        return roots["[finalizer Handles]"].push_back(root.object);
      case RootKind::kDependentHandle:
        if (root.dependent != nullptr) roots["[Dependent Handles]"].push_back(root.dependent);
        return;
      case RootKind::kWeakHandle:
      case RootKind::kLongWeakHandle:
        return;
    }
  }

  std::vector<std::uint64_t> addresses;
  std::map<std::string, std::vector<const void*>> roots;
};

// The second walk. Nodes are the objects, then one for each group of roots, and last the root of all.
class Graph final : public HeapVisitor {
 public:
  struct Type {
    std::string name;
    std::int32_t size;  // Of its first object. Nodes of another size state theirs.
  };

  Graph(const WalkableHeap& heap, const Census& census) : index_(census.addresses) {
    offsets.reserve(census.addresses.size() + census.roots.size() + 1);
    heap.Walk(*this);
    for (const auto& [name, objects] : census.roots) {
      BeginNode(AddType(name, 0), 0);
      for (const void* object : objects) VisitReference(object);
    }
    BeginNode(AddType("[.NET Roots]", 0), 0);
    for (std::size_t i = census.addresses.size(); i + 1 < offsets.size(); ++i) AddChild(i);
    EndNode();
  }

  void VisitRoot(const HeapRoot& /*root*/) override {}
  void VisitType(const HeapType& type) override { heap_types_[type.id].name = DisplayName(type); }

  // A report shows one size for each type. So, as in dotnet-gcdump's own files, each power of ten from
  // 1000 bytes on is a type of its own.
  void VisitObject(const void* /*address*/, std::size_t size, std::uint64_t type) override {
    const auto bytes = static_cast<std::int32_t>(std::min<std::size_t>(size, INT32_MAX));
    std::size_t rank = bytes > 1000 ? 1 : 0;
    for (std::int32_t rest = bytes / 10'000; rest != 0 && rank + 1 < kRanks.size(); rest /= 10) ++rank;
    Ranked& ranked = heap_types_.at(type);
    if (!ranked.types[rank]) ranked.types[rank] = AddType(ranked.name + kRanks[rank], bytes);
    BeginNode(*ranked.types[rank], bytes);
  }

  void VisitReference(const void* target) override {
    if (const std::uint32_t node = index_.Find(AsNumber(target)); node != AddressIndex::kNone) AddChild(node);
  }

  std::vector<Type> types;
  std::vector<std::int32_t> offsets;
  std::vector<std::uint8_t> blob;
  std::int64_t total_bytes = 0;

 private:
  static constexpr std::array kRanks{"",
                                     " (Bytes > 1K)",
                                     " (Bytes > 10K)",
                                     " (Bytes > 100K)",
                                     " (Bytes > 1M)",
                                     " (Bytes > 10M)",
                                     " (Bytes > 100M)"};
  struct Ranked {
    std::string name;
    std::array<std::optional<std::size_t>, kRanks.size()> types;
  };

  std::size_t AddType(std::string name, std::int32_t size) {
    types.push_back({std::move(name), size});
    return types.size() - 1;
  }

  void BeginNode(std::size_t type, std::int32_t size) {
    if (!offsets.empty()) EndNode();
    offsets.push_back(Narrow(blob.size()));
    const bool has_own_size = size != types[type].size;
    Append(Narrow(type * 2 + (has_own_size ? 1 : 0)));
    if (has_own_size) Append(size);
    total_bytes += size;
  }

  void AddChild(std::size_t node) { children_.push_back(Narrow(node) - Narrow(offsets.size() - 1)); }

  void EndNode() {
    Append(Narrow(children_.size()));
    for (const std::int32_t distance : children_) Append(distance);
    children_.clear();
  }

  // Signed, seven bits to a byte, the highest first. The top bit says that more follow.
  void Append(std::int32_t number) {
    int shift = 0;
    while (shift < 28 && number >> (shift + 6) != number >> 31) shift += 7;
    for (; shift != 0; shift -= 7) blob.push_back(static_cast<std::uint8_t>(number >> shift | 0x80));
    blob.push_back(static_cast<std::uint8_t>(number & 0x7F));
  }

  const AddressIndex index_;
  std::unordered_map<std::uint64_t, Ranked> heap_types_;
  std::vector<std::int32_t> children_;  // Of the last node.
};

class Serializer {
 public:
  enum class Tag : std::uint8_t { kNull = 1, kBeginObject = 4, kEndObject = 6, kByte = 8, kString = 13 };
  static constexpr std::int32_t kNullString = -1;

  explicit Serializer(const std::filesystem::path& path) : file_(path) { PutString("!FastSerialization.1"); }

  template <class... Values>
  void Put(Values... values) {
    (pending_.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  }

  template <class Value>
  void PutAll(const std::vector<Value>& values) {
    Flush();
    Write(std::as_bytes(std::span(values)));
  }

  // A count of UTF-16 units, then each unit by itself in the manner of UTF-8.
  void PutString(Text text) {
    std::u16string units(text.ToUtf16(nullptr) / 2, u'\0');
    text.ToUtf16(reinterpret_cast<std::byte*>(units.data()));
    Put(Narrow(units.size()));
    for (const char16_t unit : units) {
      const int more = unit < 0x80 ? 0 : unit < 0x800 ? 1 : 2;
      pending_ +=
          static_cast<char>(std::array{0x00, 0xC0, 0xE0}[static_cast<std::size_t>(more)] | unit >> 6 * more);
      for (int i = more - 1; i >= 0; --i) pending_ += static_cast<char>(0x80 | (unit >> 6 * i & 0x3F));
    }
  }

  // An object starts with its type, which is an object without one.
  void BeginObject(const char* type, std::int32_t version, std::int32_t oldest_reader) {
    Put(Tag::kBeginObject, Tag::kBeginObject, Tag::kNull, version, oldest_reader);
    PutString(type);
    Put(Tag::kEndObject);
  }

  // An empty table of forward references, where that is, and where that is said.
  void Finish() {
    Put(Tag::kEndObject);
    const std::size_t table = written_ + pending_.size();
    Put(std::int32_t{0}, Narrow(table), Narrow(table + sizeof(std::int32_t)));
    Flush();
  }

 private:
  void Flush() {
    Write(std::as_bytes(std::span(pending_)));
    pending_.clear();
  }

  void Write(Bytes bytes) {
    Narrow(written_ += bytes.size());
    file_.Write(bytes);
  }

  OutputFile file_;
  std::string pending_;
  std::size_t written_ = 0;
};
using Tag = Serializer::Tag;

void PutGraph(Serializer& out, const Graph& graph, const std::vector<std::uint64_t>& addresses) {
  const std::int32_t nodes = Narrow(graph.offsets.size());
  out.BeginObject("Graphs.MemoryGraph", 1, 0);
  out.Put(graph.total_bytes, /*root*/ nodes - 1, Narrow(graph.types.size()));
  for (const Graph::Type& type : graph.types) {
    out.PutString(type.name);
    out.Put(type.size, /*module*/ Serializer::kNullString);
  }
  out.Put(nodes);
  out.PutAll(graph.offsets);
  out.Put(Narrow(graph.blob.size()));
  out.PutAll(graph.blob);
  out.Put(nodes);
  out.PutAll(addresses);
  out.PutAll(std::vector<std::uint64_t>(graph.offsets.size() - addresses.size()));  // Roots have none.
  out.Put(Tag::kByte, /*is 64-bit*/ sizeof(void*) == 8, Tag::kEndObject);
}

void PutGenerations(Serializer& out, std::vector<GenerationRange> ranges) {
  std::erase_if(ranges, [](const GenerationRange& range) { return range.generation == kNonGc; });
  std::uint64_t bytes = 0;
  for (const GenerationRange& range : ranges) bytes += range.used_bytes;
  out.BeginObject("DotNetHeapInfo", 0, 0);
  out.Put(bytes, Narrow(ranges.size()));
  for (const GenerationRange& range : ranges) {
    const std::uint64_t end = AsNumber(range.begin) + range.used_bytes;
    std::array<std::uint64_t, kGcGenerations> generation_ends{};
    generation_ends[range.generation] = end;
    out.BeginObject("GCHeapDumpSegment", 1, 1);
    out.Put(AsNumber(range.begin), end, generation_ends, Tag::kEndObject);
  }
  out.Put(Tag::kEndObject);
}

// .NET counts 100 ns from the year 1.
std::int64_t TicksNow() {
  using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
  const Ticks until_1970 = std::chrono::days(719'162);
  return (std::chrono::floor<Ticks>(std::chrono::system_clock::now().time_since_epoch()) + until_1970)
      .count();
}

void PutDump(Serializer& out, const Graph& graph, const Census& census, std::vector<GenerationRange> ranges) {
  constexpr float kNotSampled = 1;
  constexpr std::int64_t kNotRecorded = 0;  // As dotnet-gcdump leaves them.
  out.BeginObject("GCHeapDump", 10, 8);
  PutGraph(out, graph, census.addresses);
  out.Put(sizeof(void*) == 8, /*counts*/ kNotSampled, /*sizes*/ kNotSampled, /*JavaScript heap*/ Tag::kNull);
  PutGenerations(out, std::move(ranges));
  out.Put(/*log*/ Serializer::kNullString, TicksNow(), /*machine*/ Serializer::kNullString);
  out.Put(/*process name*/ Serializer::kNullString, process::Id());
  out.Put(/*commit*/ kNotRecorded, /*working set*/ kNotRecorded, /*types with multipliers*/ std::int32_t{0});
  out.Put(Tag::kString);
  out.PutString("gcevents");
  out.Put(Tag::kEndObject);
  out.Finish();
}

}  // namespace

void WriteGcDump(const std::filesystem::path& path, const WalkableHeap& heap) {
  Census census;
  heap.Walk(census);
  const Graph graph(heap, census);
  const std::vector<GenerationRange> ranges = heap.GenerationBounds();
  const std::filesystem::path draft = std::filesystem::path(path) += ".part";
  const auto write = [&] {
    Serializer out(draft);
    PutDump(out, graph, census, ranges);
  };
  try {
    process::RunInBackground(write).get();
    MoveAside(path);
    std::filesystem::rename(draft, path);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(draft, ignored);
    throw;
  }
}

}  // namespace gcevents::gc
