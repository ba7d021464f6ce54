#include "gc/collector/frozen.h"

#include <gcevents/gc/heap.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <random>
#include <stdexcept>

#include "gc/collector/events.h"

namespace gcevents::gc {
namespace {

constexpr std::size_t kSegmentBytes = std::size_t{1} << 20;

// A file is this header, the objects as in memory, and one null-terminated signature for each type
// index that the writer had. A reference is its target's offset in the file.
struct FileHeader {
  std::array<char, 8> magic{'g', 'c', 'f', 'r', 'o', 'z', 'e', '1'};
  std::uint64_t object_bytes = 0;
};

// Equal for types that may stand in for each other.
std::string SignatureOf(const Type& type) {
  std::string signature = type.name + " (size " + std::to_string(type.size);
  for (const std::size_t offset : type.references) signature += ", reference at " + std::to_string(offset);
  if (type.element_size != 0) signature += ", elements of " + std::to_string(type.element_size);
  return signature + (type.elements_are_references ? " that refer)" : ")");
}

template <class Visit>
void ForEachObjectIn(const FrozenSpace::Segment& segment, Visit&& visit) {
  const Address end = segment.reserved.begin + segment.used_bytes;
  for (Address at = segment.reserved.begin; at < end; at += ObjectAt(at)->size()) visit(ObjectAt(at));
}

// Checks a mapped file and turns it into objects. It writes only words that must change, so that
// pages of plain data stay shared with the file.
class Loader {
 public:
  Loader(const std::filesystem::path& path, Range file) : path_(path), file_(file) {
    FileHeader header;
    Require(
        file.size >= sizeof header && std::memcmp(ObjectAt(file.begin), &header, sizeof header.magic) == 0,
        "it is not a file of frozen objects");
    std::memcpy(&header, reinterpret_cast<const void*>(file.begin), sizeof header);
    Require(header.object_bytes <= file.size - sizeof header, "it is cut short");
    body_ = {file.begin + sizeof header, header.object_bytes};
  }

  Range body() const { return body_; }

  std::vector<Object*> Load(std::span<const Type> types) {
    MatchTypes(types);
    std::vector<Object*> objects;
    for (Address at = body_.begin; at < body_.end(); at += ObjectAt(at)->size()) {
      objects.push_back(Adopt(Between(at, body_.end())));
    }
    for (Object* object : objects) {
      object->ForEachSlot([&](Object*& slot) {
        if (slot == nullptr) return;
        slot = ObjectAt(file_.begin + AddressOf(slot));
        Require(std::binary_search(objects.begin(), objects.end(), slot), "a reference leads to no object");
      });
    }
    return objects;
  }

 private:
  void Require(bool condition, std::string_view problem) const {
    if (!condition) throw std::runtime_error("cannot map " + path_.string() + ": " + std::string(problem));
  }

  void MatchTypes(std::span<const Type> types) {
    std::map<std::string, const Type*, std::less<>> ours;
    for (const Type& type : types) ours.emplace(SignatureOf(type), &type);
    std::string_view rest(reinterpret_cast<const char*>(body_.end()), file_.end() - body_.end());
    while (!rest.empty()) {
      const std::size_t length = rest.find('\0');
      Require(length != std::string_view::npos && types_.size() <= detail::Header::kTypeMask,
              "its types are damaged");
      const auto match = ours.find(rest.substr(0, length));
      types_.emplace_back(rest.substr(0, length), match == ours.end() ? nullptr : match->second);
      rest.remove_prefix(length + 1);
    }
  }

  Object* Adopt(Range rest) const {
    Object* object = ObjectAt(rest.begin);
    Require(rest.size >= kWordBytes && object->header().bits < types_.size(), "an object has no type");
    const auto [signature, type] = types_[object->header().bits];
    if (type == nullptr) Require(false, "define its type " + std::string(signature) + " first");
    Require(type->size <= rest.size, "an object is cut short");
    if (type->element_size != 0) {
      const std::size_t length = static_cast<Array<char>*>(object)->length();
      Require(length <= rest.size / type->element_size && type->SizeWith(length) <= rest.size,
              "an array is cut short");
    }
    if (object->header().bits != type->index) object->header().bits = type->index;
    return object;
  }

  const std::filesystem::path& path_;
  Range file_, body_;
  std::vector<std::pair<std::string_view, const Type*>> types_;  // By the writer's index.
};

}  // namespace

Object* FrozenSpace::Allocate(const Type& type, std::size_t length) {
  const std::size_t size = type.SizeWith(length);
  std::unique_lock lock(mutex_);
  const bool is_full =
      segments_.empty() || size > segments_.back().reserved.size - segments_.back().used_bytes;
  if (is_full) {
    const Range pages =
        PagesWithin(mappings_.emplace_back(RoundUp(size, kSegmentBytes) + kPageBytes).range());
    if (!os::Commit(pages)) {
      mappings_.pop_back();
      throw OutOfMemory();
    }
    segments_.push_back({pages, 0, false});
  }
  const Segment before = segments_.back();
  Object* object = Initialize(before.reserved.begin + before.used_bytes, type, length);
  segments_.back().used_bytes += size;
  bytes_ += size;
  ++objects_;
  lock.unlock();
  if (is_full) events::NonGcSegmentCreated(*this, before);
  return object;
}

void FrozenSpace::Save(const std::filesystem::path& file, std::span<const Type> types) const {
  const std::vector<Segment> all = segments();
  FileHeader header;
  std::map<Address, std::size_t> offsets;  // Of each segment in the file.
  for (const Segment& segment : all) {
    offsets[segment.reserved.begin] = sizeof header + header.object_bytes;
    header.object_bytes += segment.used_bytes;
  }

  // Written beside the file and renamed, as some process may have the old one mapped.
  std::filesystem::path partial = file;
  partial += "." + std::to_string(std::random_device()()) + ".partial";
  std::ofstream out(partial, std::ios::binary);
  out.write(reinterpret_cast<const char*>(&header), sizeof header);
  std::vector<std::uint64_t> copy;
  for (const Segment& segment : all) {
    ForEachObjectIn(segment, [&](Object* object) {
      copy.resize(object->size() / kWordBytes);
      std::memcpy(copy.data(), object, object->size());
      object->ForEachSlot([&](Object*& slot) {
        if (slot == nullptr) return;
        const auto home = std::prev(offsets.upper_bound(AddressOf(slot)));
        copy[(AddressOf(&slot) - AddressOf(object)) / kWordBytes] =
            home->second + AddressOf(slot) - home->first;
      });
      out.write(reinterpret_cast<const char*>(copy.data()), static_cast<std::streamsize>(object->size()));
    });
  }
  for (const Type& type : types) out << SignatureOf(type) << '\0';
  out.close();
  std::error_code error = std::make_error_code(std::errc::io_error);
  if (out) std::filesystem::rename(partial, file, error);
  if (!error) return;
  std::error_code ignored;
  std::filesystem::remove(partial, ignored);
  throw std::system_error(error, "cannot write " + file.string());
}

std::vector<Object*> FrozenSpace::Map(const std::filesystem::path& file, std::span<const Type> types) {
  std::list<os::Mapping> mapping;
  Loader loader(file, mapping.emplace_back(file).range());
  std::vector<Object*> objects = loader.Load(types);
  const Segment segment{loader.body(), loader.body().size, true};
  {
    const std::lock_guard lock(mutex_);
    segments_.push_back(segment);
    bytes_ += segment.used_bytes;
    objects_ += objects.size();
    mappings_.splice(mappings_.end(), mapping);
  }
  events::NonGcSegmentCreated(*this, segment);
  return objects;
}

std::vector<FrozenSpace::Segment> FrozenSpace::segments() const {
  const std::lock_guard lock(mutex_);
  return segments_;
}

FrozenSpace::Totals FrozenSpace::totals() const {
  const std::lock_guard lock(mutex_);
  return {bytes_, objects_, segments_.size()};
}

void FrozenSpace::ForEachObject(const MarkedHeap::ObjectVisitor& visit) const {
  for (const Segment& segment : segments()) ForEachObjectIn(segment, visit);
}

}  // namespace gcevents::gc
