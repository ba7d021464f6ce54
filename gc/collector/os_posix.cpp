#include <fcntl.h>
#include <gcevents/gc/heap.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "gc/collector/os.h"

namespace gcevents::gc::os {

Mapping::Mapping(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw OutOfMemory();
  range_ = {AddressOf(memory), bytes};
}

Mapping::Mapping(const std::filesystem::path& file) : is_file_(true) {
  const std::size_t bytes = std::filesystem::file_size(file);
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "cannot open " + file.string());
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (memory == MAP_FAILED)
    throw std::system_error(error, std::generic_category(), "cannot map " + file.string());
  range_ = {AddressOf(memory), bytes};
}

Mapping::~Mapping() { munmap(ObjectAt(range_.begin), range_.size); }

bool Commit(Range pages) { return mprotect(ObjectAt(pages.begin), pages.size, PROT_READ | PROT_WRITE) == 0; }

// The pages stay writable: protecting each hole would run into the kernel's limit on mappings.
void Decommit(Range pages) {
  if (pages.size != 0) madvise(ObjectAt(pages.begin), pages.size, MADV_DONTNEED);
}

void PreferHugePages(Range pages) { madvise(ObjectAt(pages.begin), pages.size, MADV_HUGEPAGE); }

std::size_t PhysicalMemory() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

std::size_t AddressSpaceLimit() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

void AtFork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace gcevents::gc::os
