#include <gc_events/events.h>
#include <gcevents/session.h>

#include <iostream>

int main() {
  namespace runtime = gc_events::DotNETRuntime;
  gcevents::Session session("marks.nettrace", {{{runtime::kProviderName, runtime::keywords::GCKeyword, 4}}});

  gc_events::FireGCMarkWithType(0, 0, gc_events::GCRootKindMap::Handle, 4096);
  session.Pause();
  gc_events::FireGCMarkWithType(0, 0, gc_events::GCRootKindMap::Handle, 512);  // Not recorded.

  const gcevents::SessionResult result = session.Stop();
  std::cout << result.events_written << " written, " << result.events_lost << " lost\n";
}
