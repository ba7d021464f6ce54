// The session that GCEVENTS_TRACE and GCEVENTS_PROVIDERS ask for. Problems go to standard error.
#pragma once

namespace gcevents::eventpipe {

void StartSessionFromEnvironment() noexcept;  // Once, and not while it is held.

// At exit: names each provider in GCEVENTS_PROVIDERS that never registered.
void ReportUnknownProviders();

}  // namespace gcevents::eventpipe
