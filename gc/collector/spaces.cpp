#include "gc/collector/spaces.h"

#include <gcevents/gc/heap.h>

#include <cstring>

namespace gcevents::gc {
namespace {

using detail::kBundleBytes;
using detail::kCardBytes;

template <class Entry>
bool CommitEntries(Entry& first, Entry& last) {
  return os::Commit(PagesAround(Between(AddressOf(&first), AddressOf(&last + 1))));
}

void Zero(Range range) { std::memset(ObjectAt(range.begin), 0, range.size); }

}  // namespace

Arena::Arena(std::size_t bytes)
    : mapping_(bytes + TableBytesFor(bytes) + bytes / kBundleBytes + 2 * kStepBytes),
      range_{RoundUp(mapping_.range().begin, kStepBytes), bytes},
      bits_(reinterpret_cast<std::uint64_t*>(range_.end())),
      cards_(reinterpret_cast<Card*>(bits_ + bytes / kBytesPerBitWord)),
      bundles_(cards_ + bytes / kCardBytes) {}

bool Arena::Commit(Range range) {
  const Range pages = PagesAround(range);
  const Address first = pages.begin, last = pages.end() - 1;
  return os::Commit(pages) && CommitEntries(WordFor(first), WordFor(last)) &&
         CommitEntries(CardFor(first), CardFor(last)) && CommitEntries(BundleFor(first), BundleFor(last));
}

void Arena::Clear(Range range) {
  if (range.size == 0) return;
  WordFor(range.begin) &= BitFor(range.begin) - 1;
  const Address last = range.end() - 1;
  std::fill(&WordFor(range.begin) + 1, &WordFor(last) + 1, 0);
  // A card or bundle that also covers older objects is theirs to clean.
  std::fill(&CardFor(range.begin + kCardBytes - 1), &CardFor(last) + 1, detail::kClean);
  std::fill(&BundleFor(range.begin + kBundleBytes - 1), &BundleFor(last) + 1, detail::kClean);
}

Object* Arena::SmallObjectBefore(Address address, Address floor) const {
  floor = std::max(floor, RoundDown(address - kLargeObjectBytes, kBytesPerBitWord));
  std::uint64_t wanted = BitFor(address) * 2 - 1;
  for (Address at = RoundDown(address, kBytesPerBitWord); at >= floor; at -= kBytesPerBitWord) {
    const std::uint64_t bits = WordFor(at) & std::exchange(wanted, ~std::uint64_t{0});
    if (bits != 0) return ObjectAt(at + static_cast<unsigned>(63 - std::countl_zero(bits)) * kWordBytes);
  }
  return nullptr;
}

SmallSpace::SmallSpace(Range reserved)
    : reserved(reserved), gen1(reserved.begin), gen0(gen1), next(gen1), committed(gen1) {
  os::PreferHugePages(reserved);
}

Range SmallSpace::Take(Arena& arena, std::size_t least, std::size_t most, std::size_t allowed) {
  while (!islands.empty() && islands.back().begin - next < least) {
    skipped_bytes += islands.back().begin - next;
    next = islands.back().end();
    island_bytes -= islands.back().size;
    islands.pop_back();
  }
  if (used_bytes() + least > allowed) return {};
  Range taken{next, std::min(most, RoundDown(allowed - used_bytes(), kWordBytes))};
  if (!islands.empty()) taken.size = std::min(taken.size, islands.back().begin - next);
  if (taken.end() > committed) {
    const Address end = RoundUp(taken.end(), Arena::kStepBytes);
    if (!arena.Commit(Between(committed, end))) return {};
    committed = end;
    peak_bytes = std::max(peak_bytes, end - reserved.begin);
  }
  next = taken.end();
  return taken;
}

void SmallSpace::Restart(Address new_gen1, Address new_gen0, std::span<const Range> pins) {
  gen1 = new_gen1;
  next = gen0 = new_gen0;
  islands.assign(pins.rbegin(), pins.rend());
  island_bytes = skipped_bytes = 0;
  for (const Range& island : islands) island_bytes += island.size;
}

void SmallSpace::Trim(std::size_t spare) {
  const Address keep = RoundUp(next + spare, Arena::kStepBytes);
  if (keep >= committed) return;
  Address end = committed;
  for (const Range& island : islands) {
    os::Decommit(PagesWithin(Between(std::max(keep, island.end()), end)));
    end = std::min(end, island.begin);
  }
  os::Decommit(PagesWithin(Between(keep, end)));
  committed = keep;
}

Range SmallSpace::RangeOf(Generation generation) const {
  if (generation == kGen0) return Between(gen0, top());
  return generation == kGen1 ? Between(gen1, gen0) : Between(reserved.begin, gen1);
}

FixedSpace::FixedSpace(Range reserved) : reserved_(reserved), top_(reserved.begin) { AddHole(reserved); }

void FixedSpace::AddHole(Range hole) {
  if (hole.size != 0) holes_.emplace(hole.size, hole.begin);
  free_page_bytes_ += PagesWithin(hole).size;
}

Object* FixedSpace::Allocate(Arena& arena, std::size_t size, std::size_t room) {
  const auto fit = holes_.lower_bound(size);
  if (fit == holes_.end()) return nullptr;
  const Range hole{fit->second, fit->first}, taken{hole.begin, size}, rest = Between(taken.end(), hole.end());
  const Range fresh = PagesWithin(hole);
  const std::size_t growth = fresh.size - PagesWithin(rest).size;
  if (growth > room || (growth != 0 && !arena.Commit(taken))) return nullptr;

  Object* object = *objects_.insert(ObjectAt(taken.begin)).first;
  auto node = holes_.extract(fit);  // Reused, so that nothing can fail from here on.
  node.key() = rest.size;
  node.mapped() = rest.begin;
  if (rest.size != 0) holes_.insert(std::move(node));
  free_page_bytes_ -= growth;
  object_bytes_ += size;
  top_ = std::max(top_, taken.end());
  peak_bytes_ = std::max(peak_bytes_, extent().size);

  Zero(Between(taken.begin, std::min(taken.end(), fresh.begin)));  // Fresh pages are zero already.
  Zero(Between(fresh.end(), taken.end()));
  arena.Mark(object);
  return object;
}

void FixedSpace::Sweep(const Arena& arena) {
  std::erase_if(objects_, [&](Object* object) { return !arena.IsMarked(object); });
  holes_.clear();
  object_bytes_ = free_page_bytes_ = 0;
  const Address old_top = std::exchange(top_, reserved_.begin);
  for (Object* object : objects_) {
    const Range hole = Between(top_, AddressOf(object));
    AddHole(hole);
    os::Decommit(PagesWithin(hole));
    object_bytes_ += object->size();
    top_ = AddressOf(object) + object->size();
  }
  AddHole(Between(top_, reserved_.end()));
  os::Decommit(PagesWithin(Between(top_, RoundUp(old_top, kPageBytes))));
}

Object* FixedSpace::ObjectBefore(Address address) const {
  const auto after = objects_.upper_bound(ObjectAt(address));
  return after == objects_.begin() ? nullptr : *std::prev(after);
}

}  // namespace gcevents::gc
