#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace gcevents::eventpipe {

// The descriptions of all events that have ever been enabled, by metadata id. They outlive their
// providers, whose modules may be unloaded while events wait in a buffer. Equal descriptions share an
// id, so loading a module again takes no more memory.
class Catalog {
 public:
  static constexpr std::uint32_t kFirstId = 3;  // The ones before are for each trace's own events.

  static Catalog& Get() {
    static auto* const catalog = new Catalog;  // Never destroyed: writers run while the process exits.
    return *catalog;
  }

  std::uint32_t Add(std::string description) {
    const std::lock_guard lock(mutex_);
    by_id_.push_back(nullptr);
    const auto id = static_cast<std::uint32_t>(kFirstId + by_id_.size() - 1);
    const auto [entry, is_new] = ids_.emplace(std::move(description), id);
    if (is_new) {
      by_id_.back() = &entry->first;
    } else {
      by_id_.pop_back();
    }
    return entry->second;
  }

  const std::string& Description(std::uint32_t id) {
    const std::lock_guard lock(mutex_);
    return *by_id_.at(id - kFirstId);
  }

  std::mutex& mutex() { return mutex_; }  // For a fork to hold.

 private:
  std::mutex mutex_;
  std::map<std::string, std::uint32_t> ids_;
  std::vector<const std::string*> by_id_;
};

}  // namespace gcevents::eventpipe
