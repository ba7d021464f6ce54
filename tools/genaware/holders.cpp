#include "tools/genaware/holders.h"

#include <array>
#include <deque>
#include <map>
#include <numeric>

namespace gcevents::genaware {
namespace {

std::string NameOf(const Root& root) {
  constexpr std::array kNames{"static ",    "strong handle",   "pinned handle",
                              "other root", "finalizer queue", "local variable"};
  return kNames[root.kind] + root.name;
}

// Follows references from `start` for as long as `enter(from, to)` says so.
template <class Enter>
void Spread(const Snapshot& heap, Node start, std::deque<Node>& queue, Enter enter) {
  for (queue.push_back(start); !queue.empty(); queue.pop_front()) {
    const Node from = queue.front();
    heap.ForEachReference(from, [&](Node to) {
      if (enter(from, to)) queue.push_back(to);
    });
  }
}

// For each object that the roots keep alive, a path from the most lasting kind of root.
class Paths {
 public:
  explicit Paths(const Snapshot& heap) : heap_(heap), parents_(heap.size(), kNoNode) {
    std::deque<Node> queue;
    const auto enter = [&](Node from, Node to) {
      if (IsLive(to)) return false;
      parents_[to] = from;
      return true;
    };
    for (auto root = heap.roots.begin(); root != heap.roots.end();) {
      // All of one kind start together, so that paths are short.
      for (const Root::Kind kind = root->kind; root != heap.roots.end() && root->kind == kind; ++root) {
        if (enter(root->node, root->node)) queue.push_back(root->node);
      }
      if (queue.empty()) continue;
      const Node last = queue.back();
      queue.pop_back();
      Spread(heap, last, queue, enter);
    }
  }

  bool IsLive(Node node) const { return parents_[node] != kNoNode; }

  // Sets the holder's path: from `root` straight to `young`, or else through `old`.
  void Trace(Holder& holder, const Root* root, Node old, Node young) const {
    const auto is_alike = [&](Node a, Node b) {
      return heap_.types[a] == heap_.types[b] && heap_.generations[a] == heap_.generations[b];
    };
    std::deque<std::pair<Node, std::uint64_t>> runs{{young, 1}};  // Backwards.
    for (Node node = old; root == nullptr; node = parents_[node]) {
      if (!is_alike(node, runs.back().first)) runs.emplace_back(node, 0);
      ++runs.back().second;
      if (runs.size() == kMostSteps) {
        runs.erase(runs.begin() + kMostSteps / 2);
        ++holder.steps_left_out;
      }
      if (!IsLive(node)) break;
      if (parents_[node] != node) continue;
      root = &*std::find_if(heap_.roots.begin(), heap_.roots.end(),
                            [&](const Root& each) { return each.node == node; });
    }
    if (root != nullptr) holder.path.push_back({NameOf(*root), std::nullopt});
    std::reverse(runs.begin(), runs.end());
    for (const auto& [node, objects] : runs) {
      holder.path.push_back({heap_.type_names[heap_.types[node]], heap_.generations[node], objects});
    }
  }

 private:
  const Snapshot& heap_;
  std::vector<Node> parents_;  // An object that a root refers to is its own.
};

// Gives each young object to the first holder that leads to it through young objects alone. Those come in
// the order of their blame. A local variable, say, gets only what nothing more lasting would have kept.
class Blame {
 public:
  Blame(const Snapshot& heap, gc::Generation condemned)
      : heap_(heap), condemned_(condemned), paths_(heap), owners_(heap.size()) {
    for (const Root& root : heap.roots) {
      if (root.kind == Root::kStatic) statics_.emplace(root.slot, root.node);
    }
    ClaimForOldObjects(Holder::Kind::kObject);
    ClaimForRoots(Root::kStatic, Root::kOther);
    notes_sharing_ = false;
    ClaimForOldObjects(Holder::Kind::kDeadObject);
    ClaimForRoots(Root::kFinalizerQueue, Root::kStack);
  }

  Findings Conclude(std::size_t most_holders) {
    std::vector<std::uint32_t> order(groups_.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::uint32_t group) { return groups_[group].holder.count == 0; });
    std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
      return groups_[a].holder.held.bytes > groups_[b].holder.held.bytes;
    });
    Findings findings = Tally();
    findings.holders_left_out = order.size() - std::min(order.size(), most_holders);
    order.resize(order.size() - findings.holders_left_out);
    for (const std::uint32_t index : order) {
      const Group& group = groups_[index];
      Holder& holder = findings.holders.emplace_back(group.holder);
      paths_.Trace(holder, group.largest.root, group.largest.old, group.largest.young);
      if (group.largest.root == nullptr) holder.address = heap_.addresses[group.largest.old];
      holder.types = Ranked(group.types, [&](std::uint32_t type) { return heap_.type_names[type]; });
      holder.sharers = Ranked(group.sharers, [&](std::uint32_t other) { return groups_[other].holder.name; });
    }
    return findings;
  }

 private:
  static constexpr std::uint32_t kNobody = UINT32_MAX;

  struct Owners {
    std::uint32_t first = kNobody, second = kNobody;  // Groups.
  };
  // What one old object, or one root, got.
  struct Claim {
    const Root* root = nullptr;
    Node old = kNoNode;
    Node young = kNoNode;  // The one that it got most through.
    std::uint64_t bytes = 0, bytes_through_young = 0;
  };
  using Amounts = std::map<std::uint32_t, Amount>;
  struct Group {
    Holder holder;
    Claim largest{};
    Amounts types{}, sharers{};
  };

  bool IsYoung(Node node) const {
    const gc::Generation generation = heap_.generations[node];
    return generation <= condemned_ || (condemned_ == gc::kGen2 && generation != gc::kNonGc);
  }

  std::uint32_t GroupOf(const std::string& name, Holder::Kind kind) {
    const auto [entry, is_new] = group_by_name_.try_emplace({name, kind}, groups_.size());
    if (is_new) groups_.push_back({{name, kind, {}}});
    return entry->second;
  }

  void ClaimForOldObjects(Holder::Kind kind) {
    std::vector<std::uint32_t> group_by_type(heap_.type_names.size(), kNobody);
    std::vector<Node> in_statics;
    for (Node old = 0; old < heap_.size(); ++old) {
      if (IsYoung(old) || paths_.IsLive(old) != (kind == Holder::Kind::kObject)) continue;
      std::uint32_t& group = group_by_type[heap_.types[old]];
      Claim claim{.old = old};
      bool has_looked = false;
      heap_.ForEachReference(old, [&](Node young) {
        if (!IsYoung(young)) return;
        if (!std::exchange(has_looked, true)) in_statics = StaticsWithin(old);
        if (std::binary_search(in_statics.begin(), in_statics.end(), young)) return;
        if (group == kNobody) group = GroupOf(heap_.type_names[heap_.types[old]], kind);
        Extend(claim, group, young);
      });
      Credit(claim, group);
    }
  }

  // .NET keeps statics in old arrays. A static's name says more than "Object[]".
  std::vector<Node> StaticsWithin(Node old) const {
    std::vector<Node> targets;
    const std::uint64_t begin = heap_.addresses[old];
    for (auto each = statics_.lower_bound(begin);
         each != statics_.end() && each->first - begin < heap_.sizes[old]; ++each) {
      targets.push_back(each->second);
    }
    std::sort(targets.begin(), targets.end());
    return targets;
  }

  void ClaimForRoots(Root::Kind first, Root::Kind last) {
    for (const Root& root : heap_.roots) {
      if (root.kind < first || root.kind > last || !IsYoung(root.node)) continue;
      const std::uint32_t group = GroupOf(NameOf(root), Holder::Kind::kRoot);
      Claim claim{.root = &root};
      Extend(claim, group, root.node);
      Credit(claim, group);
    }
  }

  // An object is entered at most twice: for its first owner, and for its second.
  void Extend(Claim& claim, std::uint32_t group, Node young) {
    std::uint64_t bytes = 0;
    const auto enter = [&](Node /*from*/, Node node) {
      if (!IsYoung(node)) return false;
      Owners& owners = owners_[node];
      if (owners.first == kNobody) {
        owners.first = group;
        bytes += heap_.sizes[node];
        return true;
      }
      if (!notes_sharing_ || owners.first == group || owners.second != kNobody) return false;
      owners.second = group;
      return true;
    };
    const bool is_unowned = owners_[young].first == kNobody;
    if (enter(claim.old, young)) Spread(heap_, young, queue_, enter);
    claim.bytes += bytes;
    if (!is_unowned || bytes < claim.bytes_through_young) return;
    claim.young = young;
    claim.bytes_through_young = bytes;
  }

  void Credit(const Claim& claim, std::uint32_t index) {
    if (claim.young == kNoNode) return;
    Group& group = groups_[index];
    group.holder.held.bytes += claim.bytes;
    if (group.holder.count++ == 0 || claim.bytes > group.largest.bytes) group.largest = claim;
  }

  Findings Tally() {
    Findings findings;
    for (Node node = 0; node < heap_.size(); ++node) {
      const Owners owners = owners_[node];
      if (owners.first == kNobody) continue;  // It is old, or dead: .NET lists those too.
      const auto add = [&](Amount& amount) {
        amount = {amount.bytes + heap_.sizes[node], amount.objects + 1};
      };
      add(findings.promoted);
      Group& group = groups_[owners.first];
      ++group.holder.held.objects;
      add(group.types[heap_.types[node]]);
      if (owners.second != kNobody) add(group.sharers[owners.second]);
    }
    return findings;
  }

  template <class Name>
  static std::vector<Share> Ranked(const Amounts& amounts, Name name) {
    std::vector<Share> shares;
    for (const auto& [key, amount] : amounts) shares.push_back({name(key), amount});
    std::stable_sort(shares.begin(), shares.end(),
                     [](const Share& a, const Share& b) { return a.amount.bytes > b.amount.bytes; });
    return shares;
  }

  const Snapshot& heap_;
  const gc::Generation condemned_;
  const Paths paths_;
  std::map<std::uint64_t, Node> statics_;  // By slot.
  std::vector<Owners> owners_;
  std::vector<Group> groups_;
  std::map<std::pair<std::string, Holder::Kind>, std::uint32_t> group_by_name_;
  std::deque<Node> queue_;
  bool notes_sharing_ = true;
};

}  // namespace

Findings FindHolders(const Snapshot& heap, gc::Generation condemned, std::size_t most_holders) {
  return Blame(heap, condemned).Conclude(most_holders);
}

gc::Generation GuessCondemned(const Snapshot& heap) {
  const Paths paths(heap);
  std::array<std::uint64_t, gc::kNonGc + 1> live_bytes{};
  for (Node node = 0; node < heap.size(); ++node) {
    if (paths.IsLive(node)) live_bytes[heap.generations[node]] += heap.sizes[node];
  }
  return live_bytes[gc::kGen1] > live_bytes[gc::kGen0] ? gc::kGen1 : gc::kGen0;
}

}  // namespace gcevents::genaware
