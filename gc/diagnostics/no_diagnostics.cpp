// For builds that cannot have the socket.
#include <gcevents/gc/diagnostics.h>

namespace gcevents::gc {

std::filesystem::path OpenDiagnostics(const DiagnosticsOptions& /*options*/) { return {}; }

void CloseDiagnostics() {}

}  // namespace gcevents::gc
