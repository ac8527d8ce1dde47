#include "heap/index/retained.h"

#include "base/parallel.h"

namespace perfgap::heap {
namespace {

// The bytes that each group retains, by a walk of a tree of the nodes from 1 to `last` under the root 0.
template <typename Tree>
std::vector<uint64_t> add_up_outermost(Tree tree, uint32_t last, size_t groups, const ScratchSpace& space) {
    const Scratch<uint32_t> first_children(space, size_t{last} + 1);
    for (uint32_t node = last; node > 0; --node)
        tree.next_sibling(node) = std::exchange(first_children[tree.parent(node)], node);
    std::vector<uint64_t> totals(groups);
    std::vector<uint32_t> open_members(groups);
    for (uint32_t node = first_children[0]; node != 0;) {
        const uint32_t group = tree.group(node);
        if (open_members[group] == 0) totals[group] += tree.retained(node);
        if (first_children[node] != 0) {
            ++open_members[group];
            node = first_children[node];
            continue;
        }
        while (node != 0 && tree.next_sibling(node) == 0) {
            node = tree.parent(node);
            if (node != 0) --open_members[tree.group(node)];
        }
        node = node == 0 ? 0 : tree.next_sibling(node);
    }
    return totals;
}

struct Node {
    uint64_t retained;
    ObjectId id;
    ClassId type;
};

// In the order of the search, a walk finds each node next to the one before.
struct NumberedTree {
    const Scratch<Node>& nodes;
    const Scratch<uint32_t>& dominators;

    uint32_t parent(uint32_t node) const { return dominators[node]; }
    uint32_t group(uint32_t node) const { return nodes[node].type; }
    uint64_t retained(uint32_t node) const { return nodes[node].retained; }
    uint32_t& next_sibling(uint32_t node) const { return nodes[node].id; }  // whose work is done
};

// A node is an id plus one.
struct StoredTree {
    const Column<ObjectId>& dominators;
    const WideColumn& sizes;
    std::span<const uint32_t> kinds, group_of_kind;
    const Scratch<uint32_t>& siblings;

    uint32_t parent(uint32_t node) const { return dominators[node - 1] + 1; }
    uint32_t group(uint32_t node) const { return group_of_kind[kinds[node - 1]]; }
    uint64_t retained(uint32_t node) const { return sizes[node - 1]; }
    uint32_t& next_sibling(uint32_t node) const { return siblings[node - 1]; }
};

constexpr uint64_t ahead = 24;

Scratch<Node> weigh_nodes(const Path& index, const DominatorTree& tree, const ScratchSpace& space) {
    const WideColumn bytes(index / columns::bytes);
    const Column<ClassId> types(index / columns::type);
    Scratch<Node> nodes(space, size_t{tree.last_number} + 1);
    for_ranges(bytes.size(), [&](uint64_t begin, uint64_t end) {
        for (uint64_t id = begin; id < end; ++id) {
            if (id + ahead < end) __builtin_prefetch(&nodes[tree.numbers[id + ahead]]);
            if (tree.numbers[id] != 0) nodes[tree.numbers[id]] = {bytes[id], static_cast<ObjectId>(id), types[id]};
        }
        bytes.release(begin, end);
        types.release(begin, end);
    });
    for (uint32_t number = tree.last_number; number > 0; --number)
        nodes[tree.dominators[number]].retained += nodes[number].retained;
    // Unreachable objects have the number 0 too, and neither a dominator nor a retained size.
    nodes[0] = {0, none, none};
    return nodes;
}

void write_tree(const Path& index, const DominatorTree& tree, const Scratch<Node>& nodes) {
    const ColumnWriter dominator_column(index / columns::dominator);
    WideColumnWriter retained_column(index / columns::retained);
    std::vector<ObjectId> top_level;
    std::mutex top_level_lock;
    const auto write_range = [&](uint64_t begin, uint64_t end) {
        const std::span<const uint32_t> numbers = tree.numbers.values().subspan(begin, end - begin);
        std::vector<ObjectId> dominators(numbers.size()), topmost;
        retained_column.write(begin, numbers.size(), [&](size_t i) {
            if (i + ahead < numbers.size()) {
                __builtin_prefetch(&nodes[numbers[i + ahead]]);
                __builtin_prefetch(&tree.dominators[numbers[i + ahead]]);
            }
            dominators[i] = tree.dominators[numbers[i]];
            return nodes[numbers[i]].retained;
        });
        for (size_t i = 0; i < numbers.size(); ++i) {
            if (dominators[i] == 0 && numbers[i] != 0) topmost.push_back(begin + i);
            dominators[i] = nodes[dominators[i]].id;
        }
        dominator_column.write(begin, dominators);
        const std::lock_guard lock(top_level_lock);
        top_level.insert(top_level.end(), topmost.begin(), topmost.end());
    };
    for_ranges(tree.numbers.size(), write_range, 1 << 16);
    retained_column.finish();
    std::ranges::stable_sort(top_level);
    ColumnWriter(index / top_level_file).write(0, top_level);
}

}  // namespace

std::vector<uint64_t> write_retained(const Path& index, DominatorTree tree, size_t classes, const ScratchSpace& space,
                                     const std::function<void()>& meanwhile) {
    const Scratch<Node> nodes = weigh_nodes(index, tree, space);
    write_tree(index, tree, nodes);
    tree.numbers = {};
    std::vector<uint64_t> by_class;
    parallel_pair(
        [&] { by_class = add_up_outermost(NumberedTree{nodes, tree.dominators}, tree.last_number, classes, space); },
        meanwhile);
    return by_class;
}

std::vector<uint64_t> retained_by_group(const Path& index, std::span<const uint32_t> group_of_class, size_t groups,
                                        const ScratchSpace& space) {
    return retained_by_group(index, Column<ClassId>(index / columns::type).values(), group_of_class, groups, space);
}

std::vector<uint64_t> retained_by_group(const Path& index, std::span<const uint32_t> kinds,
                                        std::span<const uint32_t> group_of_kind, size_t groups,
                                        const ScratchSpace& space) {
    const Column<ObjectId> dominators(index / columns::dominator);
    const WideColumn retained(index / columns::retained);
    const Scratch<uint32_t> siblings(space, dominators.size());
    return add_up_outermost(StoredTree{dominators, retained, kinds, group_of_kind, siblings}, dominators.size(), groups,
                            space);
}

}  // namespace perfgap::heap
