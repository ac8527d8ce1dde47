#include "heap/queries/dominated.h"

#include "heap/queries/chains.h"
#include "heap/queries/dominator_tree.h"

namespace perfgap::heap {
namespace {

constexpr uint64_t long_chain = 4096;

DominatedObject with_its_chain(const Graph& graph, ObjectId first) {
    if (const auto known = graph.memo->find<DominatedObject>(std::to_string(first))) return *known;
    uint64_t bytes = 0;
    const Chain chain = follow_chain(graph, first, [&](ObjectId link) {
        bytes += graph.bytes[link];
        return heavy_child(graph, link);
    });
    const DominatedObject found{first, chain.length, chain.length == 1 ? graph.bytes[first] : bytes};
    if (chain.length >= long_chain) graph.memo->keep(std::to_string(first), found);
    return found;
}

struct BelowChain {
    std::vector<ObjectId> ids;
};

std::shared_ptr<const BelowChain> below_chain(const Graph& graph, const DominatedObject& chain) {
    const std::string key = std::to_string(chain.id);
    if (auto known = graph.memo->find<BelowChain>(key)) return known;
    std::vector<WeighedObject> found;
    for_each_below_chain(graph, Inverse(graph, Inverse::Of::dominators), chain.id, chain.chain_length,
                         [&](ObjectId child) { found.push_back({child, graph.retained[child]}); });
    std::ranges::stable_sort(found, is_larger);
    BelowChain below{std::vector<ObjectId>(found.size())};
    std::ranges::transform(found, below.ids.begin(), &WeighedObject::id);
    return graph.memo->keep(key, std::move(below), found.size() * sizeof(ObjectId));
}

}  // namespace

DominatedPage find_dominated(const Graph& graph, ObjectId top, Window window, bool fold_chains) {
    const auto described = [&](ObjectId id) {
        return fold_chains ? with_its_chain(graph, id) : DominatedObject{id, 1, graph.bytes[id]};
    };
    DominatedPage page{.top = top == none ? DominatedObject{} : described(top)};
    const auto list = [&](std::span<const ObjectId> ids) {
        page.count += ids.size();
        for (const ObjectId id : window.of(ids)) page.listed.push_back(described(id));
    };
    if (page.top.chain_length > 1) {
        list(below_chain(graph, page.top)->ids);
    } else if (const auto children = Inverse::if_made(graph, Inverse::Of::dominators)) {
        list(children->to(top));
    } else {
        const std::vector<TreeNode> tree = dominator_tree(graph, top, {.width = window.end()});
        std::vector<ObjectId> largest(tree.size() - 1);
        std::ranges::transform(std::span(tree).subspan(1), largest.begin(), &TreeNode::object);
        list(largest);
        for (const ClassAmount& group : tree.front().others) page.count += group.amount.objects;
    }
    return page;
}

}  // namespace perfgap::heap
