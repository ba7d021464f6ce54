// Memory straight from the system: zeroed, committed on first touch, and safe to get in a signal handler.
#pragma once

#include <cstddef>

namespace gcevents {

void* AllocatePages(std::size_t size) noexcept;  // Null on failure.
void FreePages(void* pages, std::size_t size) noexcept;

}  // namespace gcevents
