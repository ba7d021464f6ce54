#include "backends/core/pages.h"

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>

#include <cerrno>
#endif

namespace gcevents {

#if defined(_WIN32)

void* AllocatePages(std::size_t size) noexcept {
  return VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void FreePages(void* pages, std::size_t /*size*/) noexcept { VirtualFree(pages, 0, MEM_RELEASE); }

#else

void* AllocatePages(std::size_t size) noexcept {
  const int callers_errno = errno;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  errno = callers_errno;
  return pages == MAP_FAILED ? nullptr : pages;
}

void FreePages(void* pages, std::size_t size) noexcept { munmap(pages, size); }

#endif

}  // namespace gcevents
