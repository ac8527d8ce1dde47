#include "heap/queries/dominator_tree.h"

#include <tsl/robin_map.h>

#include "heap/index/retained.h"
#include "heap/queries/chains.h"
#include "heap/queries/parents.h"

namespace perfgap::heap {
namespace {

// What is known so far of one node's children.
class KnownChildren {
public:
    explicit KnownChildren(const TreeShape& shape) : least_retained_(shape.least_retained), largest_(shape.width) {}

    void add(const Graph& graph, ObjectId child) {
        const ClassId type = graph.types[child];
        const uint64_t retained = graph.retained[child];
        if (type != latest_type_) latest_ = &by_class_[latest_type_ = type];
        *latest_ += {1, retained};
        if (retained >= least_retained_) largest_.add({child, retained});
    }

    void merge(const KnownChildren& other) {
        for (const auto& [type, amount] : other.by_class_) by_class_[type] += amount;
        largest_.merge(other.largest_);
    }

    // Returns the largest, and gives the rest by class.
    std::vector<WeighedObject> finish(const Graph& graph, std::vector<ClassAmount>& others) {
        std::vector<WeighedObject> largest = largest_.finish();
        for (const WeighedObject& child : largest) {
            ObjectTotal& amount = by_class_[graph.types[child.id]];
            amount = {amount.objects - 1, amount.bytes - child.bytes};
        }
        for (const auto& [type, amount] : by_class_) {
            if (amount.objects > 0) others.push_back({type, amount});
        }
        sort_by_bytes(others);
        return largest;
    }

private:
    uint64_t least_retained_;
    Largest largest_;
    tsl::robin_map<ClassId, ObjectTotal> by_class_;
    ClassId latest_type_ = none;
    ObjectTotal* latest_ = nullptr;
};

class TreeBuilder {
public:
    TreeBuilder(const Graph& graph, const TreeShape& shape) : graph_(graph), shape_(shape) {}

    std::vector<TreeNode> build(ObjectId top) {
        add_node(top, top == none ? total_retained(graph_) : graph_.retained[top], none);
        for (size_t begin = 0; begin < nodes_.size() && nodes_[begin].depth < shape_.depth;) {
            const size_t end = nodes_.size();
            expand(begin, end);
            begin = end;
        }
        return std::move(nodes_);
    }

private:
    void add_node(ObjectId id, uint64_t retained, uint32_t parent) {
        TreeNode node{.object = id, .retained = retained, .parent = parent};
        if (shape_.fold_chains && id != none)
            node.chain_length =
                follow_chain(graph_, id, [&](ObjectId link) { return heavy_child(graph_, link); }).length;
        if (parent != none) {
            node.depth = nodes_[parent].depth + 1;
            nodes_[parent].children.push_back(nodes_.size());
        }
        nodes_.push_back(std::move(node));
    }

    // Finds the children of the nodes from `begin` to `end`.
    void expand(size_t begin, size_t end) {
        std::vector<KnownChildren> all_known_children = nodes_[begin].object == none ? gather_top_level()
                                                        : children_                  ? look_up(begin, end)
                                                                                     : search(begin, end);
        for (size_t node = begin; node < end; ++node) {
            for (const WeighedObject& child : all_known_children[node - begin].finish(graph_, nodes_[node].others))
                add_node(child.id, child.bytes, node);
        }
    }

    std::vector<KnownChildren> look_up(size_t begin, size_t end) const {
        std::vector all_known_children(end - begin, KnownChildren(shape_));
        for (size_t node = begin; node < end; ++node) {
            for_each_below_chain(graph_, *children_, nodes_[node].object, nodes_[node].chain_length,
                                 [&](ObjectId child) { all_known_children[node - begin].add(graph_, child); });
        }
        return all_known_children;
    }

    std::vector<KnownChildren> search(size_t begin, size_t end) const {
        Parents parents(graph_);
        std::vector<bool> continues_chain;
        for (size_t node = begin; node < end; ++node) {
            ObjectId member = nodes_[node].object;
            parents.add(member, node - begin);
            for (uint64_t left = nodes_[node].chain_length - 1; left > 0; --left) {
                member = heavy_child(graph_, member);
                parents.add(member, node - begin);
                if (continues_chain.empty()) continues_chain.resize(graph_.size());
                continues_chain[member] = true;
            }
        }
        parents.seal();
        return gather(parents, continues_chain, end - begin);
    }

    std::vector<KnownChildren> gather_top_level() const {
        const Column<ObjectId> top_level(graph_.index / top_level_file);
        std::vector all_known_children(1, KnownChildren(shape_));
        for (const ObjectId id : top_level.values()) all_known_children[0].add(graph_, id);
        return all_known_children;
    }

    std::vector<KnownChildren> gather(const Parents& parents, const std::vector<bool>& continues_chain,
                                      size_t count) const {
        std::vector all_known_children(count, KnownChildren(shape_));
        std::mutex lock;
        for_ranges(graph_.size(), [&](uint64_t begin, uint64_t end) {
            std::vector found(count, KnownChildren(shape_));
            // Children are weighed in batches, so that their cache misses overlap.
            constexpr uint64_t batch = 1 << 12;
            std::array<std::pair<ObjectId, uint32_t>, batch> children;
            for (uint64_t first = begin; first < end; first += batch) {
                size_t size = 0;
                parents.find(graph_.dominators.values().subspan(first, std::min(batch, end - first)),
                             [&](size_t index, uint32_t place) {
                                 children[size++] = {first + index, place};
                                 graph_.retained.prefetch(first + index);
                                 __builtin_prefetch(&graph_.types[first + index]);
                             });
                for (const auto& [id, place] : std::span(children).first(size)) {
                    if (continues_chain.empty() || !continues_chain[id]) found[place].add(graph_, id);
                }
            }
            const std::lock_guard guard(lock);
            for (size_t place = 0; place < count; ++place) all_known_children[place].merge(found[place]);
        });
        return all_known_children;
    }

    const Graph& graph_;
    const TreeShape& shape_;
    std::optional<Inverse> children_ = Inverse::if_made(graph_, Inverse::Of::dominators);
    std::vector<TreeNode> nodes_;
};

}  // namespace

void sort_by_bytes(std::vector<ClassAmount>& amounts) {
    std::ranges::sort(amounts, [](const ClassAmount& a, const ClassAmount& b) {
        return std::tie(b.amount.bytes, a.type) < std::tie(a.amount.bytes, b.type);
    });
}

ObjectTotal not_unreachable(const ClassTotals& totals) {
    return totals.live() += totals.by_state[static_cast<size_t>(State::unknown)];
}

uint64_t total_retained(const Graph& graph) {
    uint64_t total = 0;
    for (const ClassTotals& totals : graph.facts.totals) total += not_unreachable(totals).bytes;
    return total;
}

std::vector<ClassAmount> retained_by_class(const Graph& graph) {
    std::vector<ClassAmount> classes;
    for (ClassId type = 0; type < graph.facts.totals.size(); ++type) {
        if (const uint64_t bytes = graph.facts.totals[type].retained; bytes > 0) classes.push_back({type, {0, bytes}});
    }
    sort_by_bytes(classes);
    return classes;
}

ObjectId heavy_child(const Graph& graph, ObjectId id) {
    constexpr size_t widest_link = 4096;
    const std::span<const ObjectId> targets = graph.links.from(id);
    if (targets.size() > widest_link) return none;
    for (const ObjectId target : targets) {
        if (target != none && graph.dominators[target] == id && graph.retained[target] * 2 >= graph.retained[id])
            return target;
    }
    return none;
}

bool is_held_by_its_dominator(const Graph& graph, ObjectId id) {
    const ObjectId dominator = graph.dominators[id];
    if (dominator == none) return false;
    const auto targets = graph.links.from(dominator);
    return graph.referrers[id] == dominator || std::ranges::find(targets, id) != targets.end();
}

std::vector<TreeNode> dominator_tree(const Graph& graph, ObjectId top, const TreeShape& shape) {
    return TreeBuilder(graph, shape).build(top);
}

}  // namespace perfgap::heap
