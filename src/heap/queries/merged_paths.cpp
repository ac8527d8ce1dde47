#include "heap/queries/merged_paths.h"

#include <atomic>

#include "base/parallel.h"
#include "heap/queries/class_members.h"
#include "heap/queries/outermost.h"

namespace perfgap::heap {
namespace {

// The tree, and each object's node in it as far as that is known. Threads share one, each through a PathWalker.
class PathTree {
public:
    explicit PathTree(const Holders& of)
        : holders(of),
          graph(of.values().graph()),
          known_(scratch_space_for(graph.size() / 4, graph.index), graph.size()) {}

    // Two threads may work out the same object's node, and then agree.
    uint32_t known_node(ObjectId id) const { return std::atomic_ref(known_[id]).load(std::memory_order_relaxed) - 1; }
    void note_node(ObjectId id, uint32_t node) {
        std::atomic_ref(known_[id]).store(node + 1, std::memory_order_relaxed);
    }

    // An object's referrer may lie anywhere. For a batch of them, the cache misses overlap.
    [[gnu::always_inline]] void prefetch_referrers(std::span<const ObjectId> ids) const {
        for (const ObjectId id : ids) {
            const ObjectId from = graph.referrers[id];
            if (from == none) continue;
            __builtin_prefetch(&known_[from]);
            __builtin_prefetch(&graph.types[from]);
            __builtin_prefetch(&graph.referrers[from]);
            graph.prefetch_place_of_fields(from);
        }
        for (const ObjectId id : ids) {
            const ObjectId from = graph.referrers[id];
            if (from != none && holders.reads_fields_of(from)) __builtin_prefetch(graph.fields(from));
        }
    }

    uint32_t node_after(uint32_t node, HolderId id) {
        const std::lock_guard guard(lock_);
        const uint64_t step = uint64_t{node} << 32 | id;
        if (const auto known = steps_.find(step); known != steps_.end()) return known->second;
        const Holder& holder = holders[id];
        const uint32_t owner = holder.starts_path() ? none : owners_.try_emplace(holder.owner, id).first->second;
        uint32_t parent = holder.starts_path() ? none : node;
        for (uint32_t above = parent; above != none; above = nodes_[above].parent) {
            if (owner_of_node_[above] == owner) parent = nodes_[above].parent;
        }
        const auto [place, is_new] = steps_.try_emplace(uint64_t{parent} << 32 | id, nodes_.size());
        const uint32_t next = place->second;
        if (is_new) {
            nodes_.push_back({id, parent});
            owner_of_node_.push_back(owner);
        }
        return steps_[step] = next;
    }

    void add(const std::vector<Holding>& by_node) {
        const std::lock_guard guard(lock_);
        for (size_t node = 0; node < by_node.size(); ++node) nodes_[node].own += by_node[node];
    }

    MergedPaths finish() {
        MergedPaths paths{holders.all(), std::move(nodes_)};
        paths.add_up();
        return paths;
    }

    const Holders& holders;
    const Graph& graph;

private:
    Scratch<uint32_t> known_;  // by object: its node plus one
    std::mutex lock_;
    std::vector<MergedPaths::Node> nodes_;
    std::vector<uint32_t> owner_of_node_;
    tsl::robin_map<std::string_view, uint32_t> owners_;
    tsl::robin_map<uint64_t, uint32_t, NumberHash> steps_;  // by a node and a holder
};

class PathWalker {
public:
    explicit PathWalker(PathTree& tree) : tree_(tree), graph_(tree.graph) {}

    void add(ObjectId id, uint64_t bytes, uint64_t retained) {
        const uint32_t node = node_of(id);
        if (node >= by_node_.size()) [[unlikely]]
            by_node_.resize(node + 1);
        by_node_[node] += {{1, bytes}, retained, id};
    }

    // Climbs to an object whose node is known, and tells those on the way as it comes back.
    uint32_t node_of(ObjectId id) {
        uint32_t node = tree_.known_node(id);
        if (node != none) return node;
        ObjectId from = graph_.referrers[id];
        for (; from != none && (node = tree_.known_node(from)) == none; from = graph_.referrers[id])
            below_.push_back(std::exchange(id, from));
        for (node = step_down(node, from, id); !below_.empty(); below_.pop_back()) {
            from = std::exchange(id, below_.back());
            node = step_down(node, from, id);
        }
        return node;
    }

    void finish() { tree_.add(by_node_); }

private:
    struct RecentStep {
        uint32_t node = none;
        HolderId holder = none;
        uint32_t next = none;
    };

    uint32_t node_after(uint32_t node, HolderId holder) {
        RecentStep& recent = recent_[mix_bits(uint64_t{node} << 32 | holder) % recent_steps];
        if (recent.node != node || recent.holder != holder) [[unlikely]]
            recent = {node, holder, tree_.node_after(node, holder)};
        return recent.next;
    }

    // `node` is that of `from`, the object's referrer.
    uint32_t step_down(uint32_t node, ObjectId from, ObjectId id) {
        const HolderId holder = from == none ? tree_.holders.of_root(id) : tree_.holders.of_reference(from, id);
        if (holder != none) node = node_after(node, holder);
        tree_.note_node(id, node);
        return node;
    }

    static constexpr size_t recent_steps = 1 << 14;

    PathTree& tree_;
    const Graph& graph_;
    std::vector<RecentStep> recent_ = std::vector<RecentStep>(recent_steps);
    std::vector<ObjectId> below_;
    std::vector<Holding> by_node_;
};

// Tells whether an object of some classes dominates an object. Threads may share one.
class NestedObjects {
public:
    NestedObjects(const Graph& graph, const ClassSet& classes)
        : graph_(graph), classes_(classes), known_(scratch_space_for(graph.size() / 16, graph.index), graph.size()) {}

    bool is_nested(ObjectId id) const {
        Answer answer = Answer::open;
        ObjectId top = graph_.dominators[id];
        for (; top != none; top = graph_.dominators[top]) {
            answer = classes_.has[graph_.types[top]] != 0 ? Answer::yes : known(top).load(std::memory_order_relaxed);
            if (answer != Answer::open) break;
        }
        if (answer == Answer::open) answer = Answer::no;
        for (id = graph_.dominators[id]; id != top; id = graph_.dominators[id])
            known(id).store(answer, std::memory_order_relaxed);
        return answer == Answer::yes;
    }

private:
    enum class Answer : uint8_t { open, no, yes };

    std::atomic_ref<Answer> known(ObjectId id) const { return std::atomic_ref(known_[id]); }

    const Graph& graph_;
    const ClassSet& classes_;
    Scratch<Answer> known_;  // by object
};

// Calls `visit(id)` for those that are not unreachable, once what their paths begin with has been prefetched.
template <typename Visit>
void for_each_held(const PathTree& tree, const ClassMembers& members, uint64_t begin, uint64_t end, Visit visit) {
    std::array<ObjectId, 64> ids{};
    size_t count = 0;
    const auto visit_batch = [&] {
        const std::span batch(ids.data(), std::exchange(count, 0));
        tree.prefetch_referrers(batch);
        for (const ObjectId id : batch) visit(id);
    };
    members.for_each(begin, end, [&](ObjectId id) {
        if (tree.graph.states[id] != State::unreachable) ids[count++] = id;
        if (count == ids.size()) visit_batch();
    });
    visit_batch();
}

// Few ranges, as each has a total for every node.
uint64_t range_of_paths(const Graph& graph) { return graph.size() / (8 * usable_cpus()) + (1 << 16); }

}  // namespace

Holding& Holding::operator+=(const Holding& more) {
    amount += more.amount;
    retained += more.retained;
    example = std::min(example, more.example);
    return *this;
}

void MergedPaths::add_up() {
    for (size_t i = nodes.size(); i-- > 0;) {
        Node& node = nodes[i];
        node.with_children += node.own;
        if (node.parent != none) nodes[node.parent].with_children += node.with_children;
    }
}

std::vector<Holder> MergedPaths::before(uint32_t node) const {
    std::vector<Holder> path;
    while ((node = nodes[node].parent) != none) {
        if (holder_of(node).kind != Holder::Kind::root) path.push_back(holder_of(node));
    }
    std::ranges::reverse(path);
    return path;
}

MergedPaths merge_paths(const Holders& holders, const ClassSet& classes, bool with_retained) {
    PathTree tree(holders);
    const Graph& graph = tree.graph;
    const NestedObjects nested(graph, classes);
    const ClassMembers members(graph, classes);
    const auto walk = [&](uint64_t begin, uint64_t end) {
        PathWalker walker(tree);
        for_each_held(tree, members, begin, end, [&](ObjectId id) {
            walker.add(id, graph.bytes[id], with_retained && !nested.is_nested(id) ? graph.retained[id] : 0);
        });
        walker.finish();
    };
    for_ranges(graph.size(), walk, range_of_paths(graph));
    return tree.finish();
}

std::pair<MergedPaths, std::vector<ClassHolding>> merge_paths_by_class(const Holders& holders,
                                                                       const ClassSet& classes) {
    PathTree tree(holders);
    const Graph& graph = tree.graph;
    std::vector<bool> is_outermost(graph.size());
    for_each_outermost(
        graph, Inverse(graph, Inverse::Of::dominators), graph.classes().size(),
        [&](ObjectId id) { return graph.types[id]; }, [&](ObjectId id, ClassId) { is_outermost[id] = true; });
    const ClassMembers members(graph, classes);
    std::map<uint64_t, Holding> all;  // by class and node
    std::mutex lock;
    const auto walk = [&](uint64_t begin, uint64_t end) {
        PathWalker walker(tree);
        tsl::robin_map<uint64_t, Holding, NumberHash> own;
        for_each_held(tree, members, begin, end, [&](ObjectId id) {
            own[uint64_t{graph.types[id]} << 32 | walker.node_of(id)] +=
                {{1, graph.bytes[id]}, is_outermost[id] ? graph.retained[id] : 0, id};
        });
        const std::lock_guard guard(lock);
        for (const auto& [key, held] : own) all[key] += held;
    };
    for_ranges(graph.size(), walk, range_of_paths(graph));
    std::vector<ClassHolding> holdings;
    holdings.reserve(all.size());
    for (const auto& [key, held] : all)
        holdings.push_back({static_cast<ClassId>(key >> 32), static_cast<uint32_t>(key), held});
    return {tree.finish(), std::move(holdings)};
}

MergedPaths merge_paths(const Holders& holders, std::span<const WeighedObject> objects) {
    PathTree tree(holders);
    PathWalker walker(tree);
    for (const auto& [id, bytes] : objects) walker.add(id, bytes, 0);
    walker.finish();
    return tree.finish();
}

std::vector<HolderTotal> total_by_holder(const MergedPaths& paths) {
    std::vector<Holding> sums(paths.holders.size());
    std::vector<uint32_t> largest(paths.holders.size(), none);
    const auto weight = [&](uint32_t node) {
        return std::pair(paths.nodes[node].own.amount.bytes, paths.nodes[node].own.example);
    };
    for (uint32_t node = 0; node < paths.nodes.size(); ++node) {
        const HolderId holder = paths.nodes[node].holder;
        if (paths.nodes[node].own.amount.objects == 0) continue;
        sums[holder] += paths.nodes[node].own;
        if (largest[holder] == none || weight(node) > weight(largest[holder])) largest[holder] = node;
    }
    std::vector<HolderTotal> totals;
    for (HolderId holder = 0; holder < sums.size(); ++holder) {
        if (largest[holder] != none)
            totals.push_back({sums[holder], paths.holders[holder], paths.before(largest[holder])});
    }
    std::ranges::sort(totals, [](const HolderTotal& a, const HolderTotal& b) {
        return std::tie(b.amount.bytes, a.example) < std::tie(a.amount.bytes, b.example);
    });
    return totals;
}

std::vector<HolderTotal> find_holders(const Values& values, const ClassSet& classes) {
    return total_by_holder(merge_paths(Holders(values), classes, true));
}

}  // namespace perfgap::heap
