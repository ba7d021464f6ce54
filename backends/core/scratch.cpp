#include "backends/core/scratch.h"

#include <algorithm>
#include <atomic>

#include "backends/core/pages.h"

namespace gcevents {
namespace {

// Room for the largest payload after any backend has converted it.
constexpr std::size_t kBlockSize = std::size_t{256} << 10;

std::array<std::atomic<std::byte*>, 16> spare_blocks;

}  // namespace

std::span<std::byte> Scratch::Borrow(std::size_t size) noexcept {
  if (size <= kBlockSize) {
    for (auto& spare : spare_blocks) {
      if (std::byte* block = spare.exchange(nullptr)) return {block, size};
    }
  }
  auto* block = static_cast<std::byte*>(AllocatePages(std::max(size, kBlockSize)));
  return {block, block != nullptr ? size : 0};
}

void Scratch::Return(std::span<std::byte> bytes) noexcept {
  if (bytes.size() <= kBlockSize) {
    for (auto& spare : spare_blocks) {
      std::byte* vacant = nullptr;
      if (spare.compare_exchange_strong(vacant, bytes.data())) return;
    }
  }
  FreePages(bytes.data(), std::max(bytes.size(), kBlockSize));
}

}  // namespace gcevents
