#include "heap/queries/holder_changes.h"

#include "heap/class_names.h"
#include "heap/formats/ruby/ruby_classes.h"
#include "heap/queries/dominator_tree.h"
#include "heap/queries/loaders.h"

namespace perfgap::heap {
namespace {

std::string loader_of(const Values& values, const Holder& holder, const std::map<uint64_t, Loader>& loaders) {
    if (holder.kind >= Holder::Kind::local_variable) return "(stacks and roots)";
    const auto found = loaders.find(holder.loader);
    return found == loaders.end() ? "boot" : kind_of_loader(values, found->second);
}

void make_comparable(Holder& holder) {
    // A frame's line is only where the thread happened to be.
    if (holder.kind == Holder::Kind::local_variable) holder.owner = holder.owner.substr(0, holder.owner.find('('));
    holder.owner = without_serial_numbers(std::move(holder.owner));
    holder.loader = 0;
}

class HolderComparison {
public:
    HolderComparison(const HeldHeap& a, const HeldHeap& b) : sides_{&a, &b} {}

    std::vector<HolderChange> run() {
        for (const size_t side : {0, 1}) match_holders(side);
        for (Row& row : rows_) row.follows_owners = follows_owners(row);
        for (const size_t side : {0, 1}) add_amounts(side);
        std::vector<HolderChange> changes;
        for (Row& row : rows_) {
            if (row.change.objects_delta() != 0 || row.change.bytes_delta() != 0) changes.push_back(finished(row));
        }
        std::ranges::sort(changes, [](const HolderChange& a, const HolderChange& b) {
            if (a.bytes_delta() != b.bytes_delta()) return a.bytes_delta() > b.bytes_delta();
            return std::tie(a.holder, a.loader) < std::tie(b.holder, b.loader);
        });
        return changes;
    }

private:
    struct Row {
        HolderChange change;
        std::array<uint64_t, 2> bytes_below{};  // by side, with what the holders after it hold
        bool follows_owners = false;
        std::map<uint32_t, int64_t> parts;  // of its change, by the row of the nearest holder
        // Its node that holds the most.
        std::pair<uint64_t, ObjectId> most{0, 0};
        const MergedPaths* paths = nullptr;
        uint32_t node = none;
    };

    void match_holders(size_t side) {
        const HeldHeap& heap = *sides_[side];
        std::vector<uint32_t>& rows = row_of_holder_[side];
        rows.resize(heap.paths.holders.size(), none);
        for (const MergedPaths::Node& node : heap.paths.nodes) {
            if (rows[node.holder] == none) {
                const Holder& holder = heap.paths.holders[node.holder];
                const std::string loader = heap.loader_of_holder.empty() ? "" : heap.loader_of_holder[node.holder];
                const auto [place, is_new] = places_.try_emplace({holder, loader}, rows_.size());
                if (is_new) rows_.push_back({{{holder.name()}, holder, loader}});
                rows[node.holder] = place->second;
            }
            rows_[rows[node.holder]].bytes_below[side] += node.with_children.amount.bytes;
        }
    }

    // Whether half of the change would be there if each owner held just as much as before. With only a few more or
    // fewer owners, their field is the better answer.
    bool follows_owners(const Row& row) const {
        constexpr double fewest = 8;
        if (row.change.holder.starts_path()) return false;
        const auto owners = [&](size_t side) {
            const auto found = sides_[side]->instances.find(row.change.holder.owner);
            return found == sides_[side]->instances.end() ? 0.0 : static_cast<double>(found->second);
        };
        const double more_owners = owners(1) - owners(0);
        if (std::abs(more_owners) < fewest) return false;
        if (owners(0) < fewest || (row.bytes_below[0] == 0 && more_owners >= owners(0))) return true;
        const auto before = static_cast<double>(row.bytes_below[0]);
        const double change = static_cast<double>(row.bytes_below[1]) - before;
        return change != 0 && before * more_owners / owners(0) / change >= 0.5;
    }

    void add_amounts(size_t side) {
        const MergedPaths& paths = sides_[side]->paths;
        std::vector<uint32_t> counts_for(paths.nodes.size());
        for (uint32_t i = 0; i < paths.nodes.size(); ++i) {
            const MergedPaths::Node& node = paths.nodes[i];
            const uint32_t own = row_of_holder_[side][node.holder];
            const bool moves_up = rows_[own].follows_owners && node.parent != none &&
                                  paths.holder_of(node.parent).kind != Holder::Kind::root;
            Row& row = rows_[counts_for[i] = moves_up ? counts_for[node.parent] : own];
            (side == 0 ? row.change.a : row.change.b) += node.own.amount;
            row.parts[own] += static_cast<int64_t>(node.own.amount.bytes) * (side == 0 ? -1 : 1);
            const std::pair weight(node.with_children.amount.bytes, node.with_children.example);
            if (!moves_up && weight >= row.most)
                std::tie(row.most, row.paths, row.node) = std::tuple(weight, &paths, i);
        }
    }

    HolderChange finished(const Row& row) const {
        HolderChange change = row.change;
        change.under = row.paths->before(row.node);
        const int64_t sign = change.bytes_delta() < 0 ? -1 : 1;
        int64_t most = change.bytes_delta() * sign / 2;
        for (const auto& [part, bytes] : row.parts) {
            if (&rows_[part] == &row || bytes * sign <= most) continue;
            change.mostly_in = rows_[part].change.holder;
            most = bytes * sign;
        }
        return change;
    }

    std::array<const HeldHeap*, 2> sides_;
    std::array<std::vector<uint32_t>, 2> row_of_holder_;
    std::map<std::pair<Holder, std::string>, uint32_t> places_;
    std::vector<Row> rows_;
};

}  // namespace

AmountsByName HeldHeap::amounts_by_loader() const {
    AmountsByName amounts;
    for (const MergedPaths::Node& node : paths.nodes) amounts[loader_of_holder[node.holder]] += node.own.amount;
    for (const auto& [kind, count] : loaders) amounts[kind];
    return amounts;
}

HeldHeap survey_held_heap(const Values& values, bool by_loader) {
    const Graph& graph = values.graph();
    const std::vector<Class>& classes = graph.classes();
    const Holders holders(values, true);
    const ClassSet of_program =
        classes_where(classes.size(), [&](ClassId id) { return !ruby::is_allocation_tracer(classes[id]); });
    HeldHeap heap{merge_paths(holders, of_program, false)};

    const std::map<uint64_t, Loader> loaders = find_loaders(values);
    for (const auto& [address, loader] : loaders) {
        if (by_loader) ++heap.loaders[kind_of_loader(values, loader)];
        heap.stopped_loaders += loader.is_stopped && graph.states[loader.object] == State::strong ? 1 : 0;
    }
    for (Holder& holder : heap.paths.holders) {
        if (by_loader) heap.loader_of_holder.push_back(loader_of(values, holder, loaders));
        const auto loader = loaders.find(holder.loader);
        if (!by_loader && loader != loaders.end() && loader->second.is_stopped)
            holder = {Holder::Kind::stopped_loaders};
        make_comparable(holder);
    }
    std::vector<uint64_t> instances(classes.size());
    for (ClassId type = 0; type < classes.size(); ++type) {
        const uint64_t own = not_unreachable(graph.facts.totals[type]).objects;
        // Where the holder is an object, it goes by its own class.
        for (ClassId above = type; above != none; above = graph.description().has_values ? classes[above].super : none)
            instances[above] += own;
    }
    for (ClassId type = 0; type < classes.size(); ++type) {
        if (instances[type] > 0) heap.instances[without_serial_numbers(classes[type].name)] += instances[type];
    }
    return heap;
}

std::vector<HolderChange> compare_holders(const HeldHeap& a, const HeldHeap& b) { return HolderComparison(a, b).run(); }

}  // namespace perfgap::heap
