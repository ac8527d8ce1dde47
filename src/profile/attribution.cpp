#include "profile/attribution.h"

#include <algorithm>
#include <cmath>

#include "profile/attribution_moves.h"
#include "profile/attribution_tree.h"

namespace perfgap::profile {
namespace {

using stats::CostMatrix;
using stats::Difference;

enum TieKind { same_anchor, same_class, same_method, loser_calls, gainer_calls };

class Attributor {
public:
    Attributor(const Costs& costs, const Ruler& ruler, double rate)
        : costs_(costs),
          design_(ruler.ruled),
          rate_(rate),
          callers_(nearest_callers(costs)),
          outermost_(outermost_nodes(costs, symbols_by_node(costs))),
          self_(
              gather(costs.names.size(), [&](const Costs::Entry& entry) { return index_of(symbol_at(entry.node)); })) {}

    Attribution run() {
        Attribution result;
        tree_ = mean_tree();
        subtrees_ = with_callees(costs_, tree_);
        result.total_a = subtrees_[0].a;
        result.total_b = subtrees_[0].b;

        result.total_change = test_total().delta;

        const CostMatrix inclusive = inclusive_costs(
            costs_, costs_.launches, costs_.names.size(),
            [&](size_t node) { return outermost_[node] ? index_of(symbol_at(node)) : no_row; },
            [](const Costs::Entry&) { return true; });
        inclusive_ = test(inclusive);
        bounded_ = find_bounded();
        anchors_ = find_anchors();
        result.processes = named_parts(&Costs::Entry::process);
        result.modules = named_parts(&Costs::Entry::module);
        add_unlisted(result.modules);
        result.symbols = symbol_parts();
        result.callers = caller_parts(result.symbols);
        // A flat profile has no callees to count.
        if (std::ranges::any_of(costs_.nodes, &Costs::Node::caller)) result.methods = method_parts(inclusive);
        result.tree = std::move(tree_);
        return result;
    }

private:
    NameId symbol_at(size_t node) const { return costs_.nodes[node].symbol; }
    const std::string& name_of(size_t row) const { return costs_.names[static_cast<NameId>(row)]; }
    std::vector<Difference> test(const CostMatrix& parts) const { return stats::test_parts(parts, design_, rate_); }

    template <typename RowOf>
    CostMatrix gather(size_t rows, RowOf row_of) const {
        return profile::gather(costs_.launches, rows, row_of);
    }

    Difference test_total() const {
        // The spread between launches of single symbols averages out in their sum.
        stats::Design whole = design_;
        whole.spread = 0;
        return stats::test_part(gather(1, [](const Costs::Entry&) { return size_t{0}; })[0], whole);
    }

    std::vector<Attribution::NodeCost> mean_tree() const {
        std::vector<Attribution::NodeCost> tree(costs_.nodes.size());
        for (size_t launch = 0; launch < costs_.launches.size(); ++launch) {
            const bool is_a = launch < design_.launches_a;
            const size_t launches = is_a ? design_.launches_a : costs_.launches.size() - design_.launches_a;
            for (const Costs::Entry& entry : costs_.launches[launch].entries) {
                (is_a ? tree[entry.node].a : tree[entry.node].b) +=
                    entry.cost.sum * design_.scale[launch] / static_cast<double>(launches);
            }
        }
        return tree;
    }

    bool is_on_one_side(size_t symbol) const {
        const auto [less, more] = std::minmax(inclusive_[symbol].a, inclusive_[symbol].b);
        return less <= 0.02 * more || bounded_[symbol];
    }

    std::vector<bool> find_bounded() const {
        std::vector<bool> bounded(costs_.names.size());
        for (const Costs::Launch& launch : costs_.launches) {
            for (const Costs::Entry& entry : launch.entries) {
                if (entry.is_bound) bounded[index_of(symbol_at(entry.node))] = true;
            }
        }
        return bounded;
    }

    void add_unlisted(std::vector<Part>& modules) const {
        const std::optional<NameId> rest = costs_.names.find(unlisted);
        if (!rest) return;
        const CostMatrix by_module = gather(costs_.names.size(), [&](const Costs::Entry& entry) {
            return symbol_at(entry.node) == rest ? index_of(entry.module) : no_row;
        });
        for (Part& module : modules)
            module.unlisted_delta =
                stats::test_part(by_module[index_of(*costs_.names.find(module.name))], design_).delta.value;
    }

    // For a symbol that only one side has, the caller that both have. Its direct caller may have been renamed too.
    std::vector<NameId> find_anchors() const {
        std::vector<NameId> shared_caller(costs_.nodes.size());
        HeaviestCandidates ballot;
        for (size_t node = 1; node < costs_.nodes.size(); ++node) {
            const uint32_t caller = costs_.nodes[node].caller;
            shared_caller[node] =
                is_on_one_side(index_of(symbol_at(caller))) ? shared_caller[caller] : symbol_at(caller);
            if (is_on_one_side(index_of(symbol_at(node)))) {
                ballot.add(symbol_at(node), shared_caller[node], subtrees_[node].a + subtrees_[node].b);
            }
        }
        return ballot.winners(costs_.names.size());
    }

    // Without callers to go by, only the names can show a rename.
    std::vector<Tie> ties_of_rename(size_t row) const {
        if (!is_on_one_side(row)) return {};
        if (anchors_[row] != NameId::empty) return {{same_anchor, index_of(anchors_[row])}};
        const std::string_view name = name_of(row);
        const size_t dot = name.find_last_of(".:");
        if (dot == std::string_view::npos) return {};
        const std::hash<std::string_view> hash;
        return {{same_class, hash(name.substr(0, dot))}, {same_method, hash(name.substr(dot))}};
    }

    // A frame that only one side has, such as a new wrapper, is no change if it took over calls that its caller makes
    // directly on the other side.
    bool only_reroutes(size_t symbol) const {
        if (!is_on_one_side(symbol)) return false;
        const double own = inclusive_[symbol].delta.value;
        double taken_over = 0;
        for (size_t node = 1; node < costs_.nodes.size(); ++node) {
            const auto [with, without] = own > 0 ? std::pair(subtrees_[node].b, subtrees_[node].a)
                                                 : std::pair(subtrees_[node].a, subtrees_[node].b);
            if (with == 0 && symbol_at(costs_.nodes[node].caller) == anchors_[symbol]) taken_over += without;
        }
        return taken_over > 0.75 * std::abs(own);
    }

    std::vector<NameId> main_callers(const std::vector<Attribution::NodeCost>& tree, bool outermost_only) const {
        HeaviestCandidates ballot;
        for (size_t node = 1; node < tree.size(); ++node) {
            const double change = tree[node].b - tree[node].a;
            if (change != 0 && (!outermost_only || outermost_[node]))
                ballot.add(symbol_at(node), callers_[node], change);
        }
        return ballot.winners(costs_.names.size());
    }

    std::vector<Part> named_parts(NameId Costs::Entry::* field) const {
        const auto differences =
            test(gather(costs_.names.size(), [&](const Costs::Entry& entry) { return index_of(entry.*field); }));
        std::vector<Part> parts;
        for (size_t row = 0; row < differences.size(); ++row) {
            if (differences[row].samples > 0) parts.push_back({.name = name_of(row), .difference = differences[row]});
        }
        sort_for_reading(parts);
        return parts;
    }

    std::vector<Part> symbol_parts() const {
        HeaviestCandidates module_ballot;
        for (const Costs::Launch& launch : costs_.launches) {
            for (const Costs::Entry& entry : launch.entries)
                module_ballot.add(symbol_at(entry.node), entry.module, entry.cost.sum);
        }
        const std::vector<NameId> modules = module_ballot.winners(costs_.names.size());
        const std::vector<NameId> callers = main_callers(tree_, false);
        const std::vector<Difference> differences = test(self_);

        std::vector<Part> parts(differences.size());
        for (size_t row = 0; row < parts.size(); ++row) {
            if (differences[row].samples == 0 || name_of(row) == unlisted) continue;
            parts[row] = {name_of(row), costs_.names[modules[row]], costs_.names[callers[row]], "", differences[row]};
        }
        const auto ties_of = [&](size_t row, bool lost) {
            std::vector<Tie> ties = ties_of_rename(row);
            ties.emplace_back(lost ? loser_calls : gainer_calls, row);
            ties.emplace_back(lost ? gainer_calls : loser_calls, index_of(callers[row]));
            return ties;
        };
        for (const Move& move : find_moves(self_, differences, design_, ties_of)) {
            parts[move.to].moved_from = name_of(move.from);
            parts[move.to].difference = move.together;
            parts[move.from] = {};
        }
        std::erase_if(parts, [](const Part& part) { return part.difference.samples == 0; });
        sort_for_reading(parts);
        return parts;
    }

    std::vector<Part> caller_parts(const std::vector<Part>& symbols) const {
        std::vector<bool> is_significant(costs_.names.size());
        for (const Part& part : symbols)
            is_significant[index_of(*costs_.names.find(part.name))] = part.difference.significant;
        std::map<std::pair<NameId, NameId>, size_t> rows;
        std::vector<size_t> row_of_node(costs_.nodes.size(), no_row);
        for (size_t node = 1; node < costs_.nodes.size(); ++node) {
            if (!is_significant[index_of(symbol_at(node))] || tree_[node].a + tree_[node].b == 0) continue;
            row_of_node[node] = rows.try_emplace({symbol_at(node), callers_[node]}, rows.size()).first->second;
        }
        const auto differences =
            test(gather(rows.size(), [&](const Costs::Entry& entry) { return row_of_node[entry.node]; }));
        std::vector<Part> parts;
        parts.reserve(rows.size());
        for (const auto& [call, row] : rows) {
            parts.push_back({.name = costs_.names[call.first],
                             .caller = costs_.names[call.second],
                             .difference = differences[row]});
        }
        sort_for_reading(parts);
        return parts;
    }

    // Significant methods, tightest first: a change counts for more where it is a large part of the method's cost.
    std::vector<size_t> method_candidates(const CostMatrix& inclusive) const {
        std::vector<bool> eligible(costs_.names.size());
        for (const Costs::Node& node : costs_.nodes) {
            eligible[index_of(node.symbol)] = is_method(node.kind) && inclusive_[index_of(node.symbol)].significant;
        }
        for (const Move& move :
             find_moves(inclusive, inclusive_, design_, [&](size_t row, bool) { return ties_of_rename(row); })) {
            eligible[move.from] = eligible[move.to] = false;
        }
        std::vector<size_t> candidates;
        for (size_t row = 0; row < eligible.size(); ++row) {
            if (eligible[row]) candidates.push_back(row);
        }
        // Of a chain of calls that hold the same samples, the outermost has the lowest row and stays first.
        std::ranges::stable_sort(candidates, std::greater{}, [&](size_t row) {
            return static_cast<float>(std::pow(inclusive_[row].delta.value, 2) /
                                      (inclusive_[row].a + inclusive_[row].b));
        });
        constexpr size_t most_candidates = 200;  // each costs a pass over the tree
        candidates.resize(std::min(candidates.size(), most_candidates));
        std::erase_if(candidates, [&](size_t row) { return only_reroutes(row); });
        return candidates;
    }

    // Every caller and callee of a changed method changes with it. A method is listed only if most of its change lies
    // in stacks that no tighter one has claimed.
    std::vector<Part> method_parts(const CostMatrix& inclusive) const {
        const std::vector<size_t> candidates = method_candidates(inclusive);
        if (candidates.empty()) return {};
        const std::vector<NameId> callers = main_callers(subtrees_, true);
        std::vector<uint8_t> claimed(costs_.nodes.size()), within(costs_.nodes.size());
        std::vector<Part> parts;
        for (const size_t row : candidates) {
            double unclaimed = 0;
            for (size_t node = 1; node < costs_.nodes.size(); ++node) {
                within[node] = within[costs_.nodes[node].caller] != 0 || index_of(symbol_at(node)) == row;
                if (within[node] > claimed[node]) unclaimed += tree_[node].b - tree_[node].a;
            }
            if (unclaimed / inclusive_[row].delta.value < 0.6) continue;
            std::ranges::transform(claimed, within, claimed.begin(), std::bit_or{});
            parts.push_back(
                {.name = name_of(row), .caller = costs_.names[callers[row]], .difference = inclusive_[row]});
        }
        sort_for_reading(parts);
        return parts;
    }

    const Costs& costs_;
    const stats::Design& design_;
    double rate_;
    std::vector<NameId> callers_;  // by node
    std::vector<bool> outermost_;
    CostMatrix self_;
    std::vector<Attribution::NodeCost> tree_, subtrees_;
    std::vector<Difference> inclusive_;  // by symbol
    std::vector<bool> bounded_;          // by symbol: some launch's list left it out
    std::vector<NameId> anchors_;
};

}  // namespace

void sort_for_reading(std::vector<Part>& parts) {
    std::ranges::stable_sort(parts, {}, [](const Part& part) {
        const double delta = part.difference.delta.value;
        const int group = part.difference.significant ? (delta > 0 ? 0 : 1) : 2;
        return std::pair(group, -std::abs(delta));
    });
}

Attribution attribute(const Costs& costs, const Ruler& ruler, double false_discovery_rate) {
    return Attributor(costs, ruler, false_discovery_rate).run();
}

}  // namespace perfgap::profile
