// The firing side's state for each thread, as far as sessions need to know of it.
#pragma once

namespace gcevents::eventpipe {

// Makes this thread drop events rather than wait for a writer. A writer must not wait for itself.
void NeverWaitOnThisThread() noexcept;

// Cuts the only thread of a forked child off from its parent's sessions.
void CloseStreamsInForkedChild() noexcept;

}  // namespace gcevents::eventpipe
