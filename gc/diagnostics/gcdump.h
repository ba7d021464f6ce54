#pragma once

#include <gcevents/gc/heap_walk.h>

#include <filesystem>

namespace gcevents::gc {

// Writes a .gcdump, for `dotnet-gcdump report` and PerfView. It appears whole or not at all. Walks the
// heap twice, and takes about 30 bytes for each object meanwhile. Throws if the file cannot be written or
// would pass the format's limit of 2 GiB.
void WriteGcDump(const std::filesystem::path& path, const WalkableHeap& heap);

}  // namespace gcevents::gc
