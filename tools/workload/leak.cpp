// A case for generational-aware analysis. Messages die young, and collections promote almost nothing,
// until an old LeakyListener starts to keep every one that it sees.
#include "tools/workload/workload.h"

namespace gcevents::workload {
namespace {

struct Message : gc::Object {
  gc::Ref<Message> previous;
  gc::Ref<gc::Array<char>> text;
};

struct Listener : gc::Object {
  gc::Ref<Message> last;
};

struct Server : gc::Object {
  gc::Ref<Listener> logger, leaky;
};

constexpr std::size_t kTextBytes = 88;  // A message and its text take 128 bytes.
constexpr std::size_t kQuietMessages = 400'000, kLeakedMessages = 200'000;

}  // namespace

void RunLeak(gc::Heap& heap, const Run& run) {
  const gc::Type& message_type = heap.DefineType<Message>("Message", &Message::previous, &Message::text);
  const gc::Type& text_type = heap.DefineArrayType<char>("String");
  const gc::Type& server_type = heap.DefineType<Server>("Server", &Server::logger, &Server::leaky);
  const gc::Type& logger_type = heap.DefineType<Listener>("Logger", &Listener::last);
  const gc::Type& leaky_type = heap.DefineType<Listener>("LeakyListener", &Listener::last);

  run.OnEachThread(heap, [&](gc::Mutator& mutator, unsigned index) {
    gc::Static<Server> server(heap, "Program.server" + (index == 0 ? "" : std::to_string(index)));
    server = mutator.New<Server>(server_type);
    server->logger = mutator.New<Listener>(logger_type);
    server->leaky = mutator.New<Listener>(leaky_type);
    heap.Collect(gc::kGen1);
    heap.Collect(gc::kGen1);  // Now they are old.

    const auto receive = [&](bool is_kept) {
      const gc::Root message(mutator, mutator.New<Message>(message_type));
      message->text = mutator.NewArray<char>(text_type, kTextBytes);
      if (is_kept) {
        message->previous = server->leaky->last;
        server->leaky->last = message;
      } else {
        server->logger->last = message;
      }
    };
    do {
      for (std::size_t i = 0; i < kQuietMessages; ++i) receive(false);
      for (std::size_t i = 0; i < kLeakedMessages; ++i) receive(true);
      for (std::size_t i = 0; i < kQuietMessages; ++i) receive(false);

      std::size_t kept = 0;
      for (Message* message = server->leaky->last; message != nullptr; message = message->previous) ++kept;
      Expect(kept == kLeakedMessages, "messages have gone missing");
      server->leaky->last = nullptr;  // So that a long run needs no more memory than a short one.
    } while (!run.is_over());
  });
}

}  // namespace gcevents::workload
