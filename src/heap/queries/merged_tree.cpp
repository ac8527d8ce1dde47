#include "heap/queries/merged_tree.h"

#include <tsl/robin_map.h>

#include "base/parallel.h"
#include "heap/index/retained.h"
#include "heap/queries/chains.h"
#include "heap/queries/dominator_tree.h"
#include "heap/queries/parents.h"

namespace perfgap::heap {
namespace {

class TreeMerger {
public:
    TreeMerger(const Graph& graph, uint64_t least_retained)
        : graph_(graph), least_(std::max<uint64_t>(least_retained, 1)), is_folded_(graph.size()) {}

    std::vector<MergedNode> build(uint32_t depth) {
        nodes_.push_back({.retained = total_retained(graph_)});
        open_.push_back({.node = 0, .least_alone = least_});
        const Column<ObjectId> top_level(graph_.index / top_level_file);
        for (const ObjectId id : top_level.values()) add_child(id, open_.front());
        for (uint32_t level = 1; level <= depth && !open_.empty(); ++level) {
            Parents parents(graph_);
            for (Open& parent : std::exchange(open_, {})) close(parent, parents);
            if (level == depth || open_.empty()) break;
            parents.seal();
            add_children_of(parents);
        }
        return std::move(nodes_);
    }

private:
    using Kind = MergedNode::Kind;

    struct Siblings {
        std::vector<ObjectId> members;  // in order of id
        uint64_t retained = 0;
    };

    // A node whose children are being gathered.
    struct Open {
        uint32_t node = 0;
        uint64_t least_alone = 0;  // that a child retains if it is not to be merged
        std::vector<Siblings> children;
        tsl::robin_map<ClassId, size_t> child_of_class;
    };

    void add_child(ObjectId id, Open& parent) const {
        const uint64_t retained = graph_.retained[id];
        size_t child = parent.children.size();
        if (retained < parent.least_alone)
            child = parent.child_of_class.try_emplace(graph_.types[id], child).first->second;
        if (child == parent.children.size()) parent.children.emplace_back();
        parent.children[child].members.push_back(id);
        parent.children[child].retained += retained;
    }

    // All CPUs search, and the children are added in order.
    void add_children_of(const Parents& parents) {
        constexpr size_t range = 1 << 18;
        const std::span<const ObjectId> dominators = graph_.dominators.values();
        parallel_then_in_order(dominators.size() / range + 1, usable_cpus(), [&](size_t part) {
            const size_t first = part * range;
            std::vector<std::pair<ObjectId, uint32_t>> found;
            parents.find(dominators.subspan(first, std::min(range, dominators.size() - first)),
                         [&](size_t index, uint32_t place) {
                             if (!is_folded_[first + index]) found.emplace_back(first + index, place);
                         });
            return [this, children = std::move(found)] {
                for (const auto& [id, place] : children) add_child(id, open_[place]);
            };
        });
    }

    void close(Open& parent, Parents& next_level) {
        std::ranges::stable_sort(parent.children, std::greater{}, &Siblings::retained);
        MergedNode rest{.kind = Kind::rest, .parent = parent.node};
        for (Siblings& child : parent.children) {
            if (child.retained >= least_) {
                add_node(std::move(child), parent.node, next_level);
            } else {
                rest.objects += child.members.size();
                rest.retained += child.retained;
            }
        }
        if (rest.retained >= least_) nodes_.push_back(std::move(rest));
    }

    void add_node(Siblings siblings, uint32_t parent, Parents& next_level) {
        std::vector<ObjectId>& members = siblings.members;
        MergedNode node{Kind::group, parent, 0, siblings.retained, examples_of(members)};
        if (members.size() == 1) {
            fold_chain(members);
            node.kind = members.size() == 1 ? Kind::object : Kind::chain;
        } else {
            fold_same_class(members);
        }
        node.objects = members.size();
        std::erase_if(members, [&](ObjectId id) { return graph_.retained[id] == graph_.bytes[id]; });
        if (!members.empty()) {
            for (const ObjectId id : members) next_level.add(id, open_.size());
            open_.push_back({.node = static_cast<uint32_t>(nodes_.size()), .least_alone = least_alone_in(node)});
        }
        nodes_.push_back(std::move(node));
    }

    // Each field is worth a node. One of many elements is only if it stands out, or a B-tree would fall into crumbs.
    uint64_t least_alone_in(const MergedNode& node) const {
        constexpr size_t most_fields = 128;
        const ObjectId first = node.examples[0];
        const uint64_t peers = node.kind == Kind::object ? graph_.links.from(first).size() : node.objects;
        if (node.kind == Kind::object && graph_.class_of(first).kind != ClassKind::array && peers <= most_fields)
            return least_;
        const double outstanding_share = std::clamp(4 / static_cast<double>(peers), 0.05, 0.6);
        return std::max(least_, static_cast<uint64_t>(outstanding_share * static_cast<double>(node.retained)));
    }

    // Neighbours in pairs, since keys and values often take turns.
    static std::vector<ObjectId> examples_of(const std::vector<ObjectId>& members) {
        constexpr size_t pairs = 8;
        if (members.size() <= 2 * pairs) return members;
        std::vector<ObjectId> examples;
        for (size_t pair = 0; pair < pairs; ++pair) {
            const size_t first = pair * (members.size() - 2) / (pairs - 1);
            examples.insert(examples.end(), {members[first], members[first + 1]});
        }
        return examples;
    }

    void fold_chain(std::vector<ObjectId>& members) {
        const auto next = [&](ObjectId link) { return heavy_child(graph_, link); };
        for (const uint64_t length = follow_chain(graph_, members[0], next).length; members.size() < length;)
            is_folded_[members.emplace_back(next(members.back()))] = true;
    }

    // The nodes of a tree or of a hash table's buckets dominate each other, and would nest without end.
    void fold_same_class(std::vector<ObjectId>& members) {
        const ClassId type = graph_.types[members[0]];
        for (size_t i = 0; i < members.size(); ++i) {
            const ObjectId id = members[i];
            if (graph_.retained[id] == graph_.bytes[id]) continue;
            for (const ObjectId target : graph_.links.from(id)) {
                if (target == none || graph_.types[target] != type) continue;
                if (graph_.dominators[target] == id && !is_folded_[target])
                    is_folded_[members.emplace_back(target)] = true;
            }
        }
    }

    const Graph& graph_;
    const uint64_t least_;
    std::vector<bool> is_folded_;  // into the node of its dominator
    std::vector<MergedNode> nodes_;
    std::vector<Open> open_;
};

}  // namespace

std::vector<MergedNode> merged_dominator_tree(const Graph& graph, uint32_t depth, uint64_t least_retained) {
    return TreeMerger(graph, least_retained).build(depth);
}

}  // namespace perfgap::heap
