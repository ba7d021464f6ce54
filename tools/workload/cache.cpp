// A server's cache: threads share a table of responses that they look up, replace and send. It uses
// every kind of object and handle that the collector has.
#include <algorithm>
#include <deque>
#include <mutex>
#include <random>

#include "tools/workload/workload.h"

namespace gcevents::workload {
namespace {

using Bytes = gc::Array<std::uint8_t>;
using String = gc::Array<char>;

struct Entry : gc::Object {
  gc::Ref<String> content_type;  // A frozen literal.
  gc::Ref<Bytes> body;
  std::size_t key;
};

struct Request : gc::Object {
  gc::Ref<String> path;
  gc::Ref<Entry> response;
};

// Stands for a socket, whose kernel buffers the collector cannot see.
struct Connection : gc::Object {};
constexpr std::size_t kConnectionBytes = 16 * 1024;

constexpr std::size_t kKeys = 16'384, kLocks = 64, kRequestsPerRound = 100'000;

class Cache {
 public:
  explicit Cache(gc::Heap& heap) : heap_(heap) {
    gc::Mutator mutator(heap);
    table_ = mutator.NewArray<gc::Ref<Entry>>(heap.DefineArrayType<gc::Ref<Entry>>("CacheEntry[]"), kKeys);
    for (const std::string_view text : {"text/html", "application/json", "image/png"}) {
      content_types_.push_back(NewString(mutator, text, gc::Placement::kFrozen));
    }
  }

  void Serve(gc::Mutator& mutator, unsigned seed, const Run& run) {
    std::minstd_rand random(seed + 1);
    gc::Root<Bytes> send_buffer(mutator);
    gc::Handle<Entry> last_sent(heap_, nullptr), last_seen(heap_, nullptr, gc::HandleKind::kWeak);
    std::deque<gc::Handle<Bytes>> in_flight;
    std::deque<gc::DependentHandle<Entry, String>> annotations;
    do {
      for (std::size_t i = 0; i < kRequestsPerRound; ++i) {
        const std::size_t key = random() % kKeys;
        const gc::Root request(mutator, mutator.New<Request>(request_type_));
        request->path = NewString(mutator, "/items/" + std::to_string(key));
        request->response = Find(mutator, key, random);
        if (i % 1000 != 0) continue;

        mutator.New(connection_type_);
        heap_.AddMemoryPressure(kConnectionBytes);
        send_buffer = mutator.NewArray<std::uint8_t>(bytes_type_, 4096, gc::Placement::kPinned);
        last_sent.set(request->response);
        last_seen.set(request->response);
        in_flight.emplace_back(heap_, request->response->body, gc::HandleKind::kPinned);
        if (in_flight.size() > 8) in_flight.pop_front();
        annotations.emplace_back(heap_, request->response, request->path);
        if (annotations.size() > 256) annotations.pop_front();
      }
    } while (!run.is_over());
  }

 private:
  String* NewString(gc::Mutator& mutator, std::string_view text, gc::Placement placement = {}) const {
    String* string = mutator.NewArray<char>(string_type_, text.size(), placement);
    std::copy(text.begin(), text.end(), string->begin());
    return string;
  }

  // No thread reaches a safepoint while it holds one of the locks, so waiting for one needs no Blocking.
  Entry* Find(gc::Mutator& mutator, std::size_t key, std::minstd_rand& random) {
    std::unique_lock lock(locks_[key % kLocks]);
    Entry* found = (*table_.get())[key];
    lock.unlock();
    const auto fill = static_cast<std::uint8_t>(key);
    if (found != nullptr) {
      Bytes& body = *found->body.get();
      Expect(found->key == key && body[0] == fill && body[body.length() - 1] == fill, "an entry has changed");
      if (random() % 4 != 0) return found;
    }

    const gc::Root entry(mutator, mutator.New<Entry>(entry_type_));
    entry->key = key;
    entry->content_type = content_types_[key % content_types_.size()];
    const std::size_t length = random() % 2000 == 0 ? 100'000 + random() % 200'000 : 16 + random() % 2000;
    entry->body = mutator.NewArray<std::uint8_t>(bytes_type_, length);
    std::fill(entry->body->begin(), entry->body->end(), fill);
    lock.lock();
    (*table_.get())[key] = entry;
    return entry;
  }

  const gc::Type& DefineConnection() {
    gc::TypeDescription type = gc::Heap::Describe<Connection>("Connection");
    type.finalizer = [&heap = heap_](gc::Mutator&, gc::Object*) {
      heap.RemoveMemoryPressure(kConnectionBytes);
    };
    return heap_.DefineType(std::move(type));
  }

  gc::Heap& heap_;
  const gc::Type& string_type_ = heap_.DefineArrayType<char>("String");
  const gc::Type& bytes_type_ = heap_.DefineArrayType<std::uint8_t>("Byte[]");
  const gc::Type& entry_type_ = heap_.DefineType<Entry>("CacheEntry", &Entry::content_type, &Entry::body);
  const gc::Type& request_type_ = heap_.DefineType<Request>("Request", &Request::path, &Request::response);
  const gc::Type& connection_type_ = DefineConnection();
  gc::Static<gc::Array<gc::Ref<Entry>>> table_{heap_, "Cache.table"};
  std::array<std::mutex, kLocks> locks_;
  std::vector<String*> content_types_;
};

}  // namespace

void RunCache(gc::Heap& heap, const Run& run) {
  Cache cache(heap);
  heap.RegisterForFullGcNotification(10);
  run.OnEachThread(heap, [&](gc::Mutator& mutator, unsigned index) { cache.Serve(mutator, index, run); });
}

}  // namespace gcevents::workload
