// Where collected objects live. One reservation holds them all, the older at the lower addresses:
//
//   | pinned objects ... | large objects ... | gen2 | gen1 | gen0 ...
//
// So a generation is a range of addresses, and a collection condemns everything from some address on.
// The heap's lock guards all of this.
#pragma once

#include <gcevents/gc/observer.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>

#include "gc/collector/os.h"

namespace gcevents::gc {

using detail::Card;

// Objects that refer to each other tend to have been allocated together, in one order or the other.
inline void PrefetchAround([[maybe_unused]] Address object) {
#if defined(__GNUC__)
  __builtin_prefetch(ObjectAt(object - 512));
  __builtin_prefetch(ObjectAt(object + 512));
#endif
}

// The reservation, with a bit for each word and a card for each 512 bytes.
//
// A bit marks the start of an object that survived its last collection, or that is large or pinned.
// Bits stay set between collections, which is how a dirty card finds its objects.
class Arena {
 public:
  static constexpr std::size_t kStepBytes = std::size_t{2} << 20;  // A huge page.
  static constexpr std::size_t kBytesPerBitWord = 64 * kWordBytes;

  explicit Arena(std::size_t bytes);

  Range range() const { return range_; }
  bool Commit(Range range);  // With its bits and cards.
  static std::size_t TableBytesFor(std::size_t bytes) { return bytes / 64 + bytes / detail::kCardBytes; }

  bool IsMarked(const Object* object) const {
    return (WordFor(AddressOf(object)) & BitFor(AddressOf(object))) != 0;
  }
  void Mark(const Object* object) { WordFor(AddressOf(object)) |= BitFor(AddressOf(object)); }
  void Unmark(const Object* object) { WordFor(AddressOf(object)) &= ~BitFor(AddressOf(object)); }
  // Forgets the marks and cards of `range`, above which its space must be empty.
  void Clear(Range range);
  // The last marked object that starts at or below `address`, if one is near enough to be small and reach it.
  Object* SmallObjectBefore(Address address, Address floor) const;

  // By address. `visit` may change the marks up to the object that it is given.
  template <class Visit>
  void ForEachMarked(Range range, Visit&& visit) const {
    if (range.size == 0) return;
    const Address end = range.end();
    std::uint64_t wanted = ~(BitFor(range.begin) - 1);
    for (Address at = RoundDown(range.begin, kBytesPerBitWord); at < end; at += kBytesPerBitWord) {
      if (end - at < kBytesPerBitWord) wanted &= BitFor(end) - 1;
      for (std::uint64_t bits = WordFor(at) & wanted; bits != 0; bits &= bits - 1) {
        visit(ObjectAt(at + static_cast<unsigned>(std::countr_zero(bits)) * kWordBytes));
      }
      wanted = ~std::uint64_t{0};
    }
  }

  Card& CardFor(Address address) const { return cards_[(address - range_.begin) / detail::kCardBytes]; }
  Card& BundleFor(Address address) const { return bundles_[(address - range_.begin) / detail::kBundleBytes]; }
  void Remember(Address slot, Card card) const {
    CardFor(slot) = std::max(CardFor(slot), card);
    BundleFor(slot) = std::max(BundleFor(slot), card);
  }

  // Calls visit(Range) for each card that is at least `least`, and lets it clean that card.
  // `range` starts a space.
  template <class Visit>
  void ForEachCard(Range range, Card least, Visit&& visit) {
    for (Address bundle = range.begin; bundle < range.end(); bundle += detail::kBundleBytes) {
      if (BundleFor(bundle) < least) continue;
      const Address end = std::min(bundle + detail::kBundleBytes, range.end());
      Card dirtiest = detail::kClean;
      for (Address card = bundle; card < end; card += detail::kCardBytes) {
        if (CardFor(card) >= least) visit(Between(card, std::min(card + detail::kCardBytes, end)));
        dirtiest = std::max(dirtiest, CardFor(card));
      }
      BundleFor(bundle) = dirtiest;
    }
  }

 private:
  std::uint64_t& WordFor(Address address) const { return bits_[(address - range_.begin) / kBytesPerBitWord]; }
  static std::uint64_t BitFor(Address address) { return std::uint64_t{1} << (address / kWordBytes % 64); }

  os::Mapping mapping_;
  Range range_;
  std::uint64_t* bits_;
  Card* cards_;
  Card* bundles_;
};

// Gen2, gen1 and gen0. Survivors slide down, and allocation goes on behind the last of them.
struct SmallSpace {
  explicit SmallSpace(Range reserved);

  // At least `least` and at most `most` bytes, not zeroed, keeping used_bytes() within `allowed`.
  // Empty if there is no room.
  Range Take(Arena& arena, std::size_t least, std::size_t most, std::size_t allowed);
  // After a collection: the new boundaries, and by address the pinned objects past them.
  void Restart(Address new_gen1, Address new_gen0, std::span<const Range> pins);
  // Returns to the system what lies more than `spare` bytes past `next`.
  void Trim(std::size_t spare);

  std::size_t used_bytes() const { return next - reserved.begin + island_bytes; }
  std::size_t spare_bytes() const { return Between(next, committed).size; }
  Address top() const { return islands.empty() ? next : islands.front().end(); }
  Range RangeOf(Generation generation) const;

  Range reserved;
  Address gen1, gen0, next;  // Where those generations, and free memory, begin.
  Address committed;
  std::size_t peak_bytes = 0;  // Bits and cards stay committed for this much.
  // Pinned objects past `next`, the nearest last. They count as gen0, and allocation flows around them.
  std::vector<Range> islands;
  std::size_t island_bytes = 0;
  std::size_t skipped_bytes = 0;  // In front of islands that allocation has passed.
};

// Large or pinned objects: allocated by best fit and swept, never moved. Whole pages within holes go
// back to the system and do not count as used.
class FixedSpace {
 public:
  explicit FixedSpace(Range reserved);

  // Zeroed and marked. Null if it would add more than `room` to used_bytes().
  Object* Allocate(Arena& arena, std::size_t size, std::size_t room);
  void Sweep(const Arena& arena);
  Object* ObjectBefore(Address address) const;  // The last that starts at or below it, if any.

  const std::set<Object*>& objects() const { return objects_; }
  Range reserved() const { return reserved_; }
  Range extent() const { return Between(reserved_.begin, top_); }
  std::size_t object_bytes() const { return object_bytes_; }
  std::size_t peak_bytes() const { return peak_bytes_; }  // Of the extent.
  std::size_t used_bytes() const { return reserved_.size - free_page_bytes_; }

 private:
  void AddHole(Range hole);

  Range reserved_;
  Address top_;
  std::set<Object*> objects_;
  std::multimap<std::size_t, Address> holes_;  // By size. What lies past `top_` is one too.
  std::size_t object_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::size_t free_page_bytes_ = 0;
};

}  // namespace gcevents::gc
