#include <gcevents/gc/heap.h>
#include <windows.h>

#include <system_error>

#include "gc/collector/os.h"

namespace gcevents::gc::os {

Mapping::Mapping(std::size_t bytes) {
  void* memory = VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
  if (memory == nullptr) throw OutOfMemory();
  range_ = {AddressOf(memory), bytes};
}

Mapping::Mapping(const std::filesystem::path& file) : is_file_(true) {
  const std::size_t bytes = std::filesystem::file_size(file);
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    const auto error = static_cast<int>(GetLastError());
    throw std::system_error(error, std::system_category(), "cannot map " + file.string());
  };
  using Owner = std::unique_ptr<void, decltype(&CloseHandle)>;
  const Owner opened(CreateFileW(file.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                                 OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr),
                     CloseHandle);
  check(opened.get() != INVALID_HANDLE_VALUE);
  const Owner section(CreateFileMappingW(opened.get(), nullptr, PAGE_WRITECOPY, 0, 0, nullptr), CloseHandle);
  check(section != nullptr);
  void* memory = MapViewOfFile(section.get(), FILE_MAP_COPY, 0, 0, bytes);
  check(memory != nullptr);
  range_ = {AddressOf(memory), bytes};
}

Mapping::~Mapping() {
  if (is_file_) {
    UnmapViewOfFile(ObjectAt(range_.begin));
  } else {
    VirtualFree(ObjectAt(range_.begin), 0, MEM_RELEASE);
  }
}

bool Commit(Range pages) {
  return VirtualAlloc(ObjectAt(pages.begin), pages.size, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

void Decommit(Range pages) {
  if (pages.size != 0) VirtualFree(ObjectAt(pages.begin), pages.size, MEM_DECOMMIT);
}

void PreferHugePages(Range /*pages*/) {}  // Windows gives them only to privileged processes.

std::size_t PhysicalMemory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

std::size_t AddressSpaceLimit() { return SIZE_MAX; }

void AtFork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

}  // namespace gcevents::gc::os
