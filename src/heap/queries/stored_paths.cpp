#include "heap/queries/stored_paths.h"

#include "heap/queries/index_part.h"

namespace perfgap::heap {
namespace {

constexpr auto paths_part = "paths", holders_file = "holders", nodes_file = "nodes", holdings_file = "holdings";

struct StoredNode {
    HolderId holder = none;
    uint32_t parent = none;
};

// For each, a letter for its kind, and then its owner and its field, which end in zeros.
std::string text_of_holders(const std::vector<Holder>& holders) {
    std::string text;
    for (const Holder& holder : holders) {
        text += static_cast<char>('A' + static_cast<int>(holder.kind));
        for (const std::string* name : {&holder.owner, &holder.field}) text.append(name->c_str()).push_back('\0');
    }
    return text;
}

std::vector<Holder> holders_in(std::string_view text) {
    std::vector<Holder> holders;
    while (!text.empty()) {
        Holder& holder = holders.emplace_back(Holder{static_cast<Holder::Kind>(text.front() - 'A')});
        text.remove_prefix(1);
        for (std::string* name : {&holder.owner, &holder.field}) {
            *name = text.substr(0, text.find('\0'));
            text.remove_prefix(std::min(text.size(), name->size() + 1));
        }
    }
    return holders;
}

}  // namespace

void store_paths(const Holders& holders, uint64_t least_objects) {
    const Graph& graph = holders.values().graph();
    make_index_part(graph, paths_part, [&](const Path& folder) {
        const ClassSet common = classes_where(graph.classes().size(), [&](ClassId id) {
            return not_unreachable(graph.facts.totals[id]).objects >= least_objects;
        });
        const auto [tree, holdings] = merge_paths_by_class(holders, common);
        std::vector<StoredNode> nodes;
        nodes.reserve(tree.nodes.size());
        for (const MergedPaths::Node& node : tree.nodes) nodes.push_back({node.holder, node.parent});
        ColumnWriter(folder / holders_file).write<char>(0, text_of_holders(tree.holders));
        ColumnWriter(folder / nodes_file).write(0, nodes);
        ColumnWriter(folder / holdings_file).write(0, holdings);
    });
}

std::optional<MergedPaths> find_stored_paths(const Graph& graph, const ClassSet& classes) {
    const auto is_held = [&](ClassId id) { return not_unreachable(graph.facts.totals[id]).objects > 0; };
    const std::optional<Path> folder = find_index_part(graph, paths_part);
    if (!folder || std::ranges::count_if(classes.ids, is_held) != 1) return std::nullopt;
    const Column<ClassHolding> holdings(*folder / holdings_file);
    const auto own = std::ranges::equal_range(holdings.values(), *std::ranges::find_if(classes.ids, is_held), {},
                                              &ClassHolding::type);
    if (own.empty()) return std::nullopt;
    MergedPaths paths{holders_in(MappedFile(*folder / holders_file).bytes())};
    const Column<StoredNode> nodes(*folder / nodes_file);
    paths.nodes.reserve(nodes.size());
    for (const StoredNode& node : nodes.values()) paths.nodes.push_back({node.holder, node.parent});
    for (const ClassHolding& holding : own) paths.nodes[holding.node].own = holding.held;
    paths.add_up();
    return paths;
}

}  // namespace perfgap::heap
