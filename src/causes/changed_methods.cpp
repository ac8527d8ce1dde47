#include "causes/changed_methods.h"

#include <algorithm>
#include <cmath>

#include "profile/attribution_moves.h"
#include "profile/attribution_tree.h"

namespace perfgap::causes {
namespace {

std::vector<Method> innermost_holders(const Program& program, const std::vector<bool>& can_hold) {
    std::vector<Method> holder(program.nodes());
    for (size_t node = 1; node < holder.size(); ++node)
        holder[node] = can_hold[index_of(program.method[node])] ? program.method[node] : holder[program.caller(node)];
    return holder;
}

// Work that A does under one holder and B under another, as in a fiber or after a call was moved, is charged to one.
void join_relocated_work(std::vector<Method>& holder, const Program& program, const Ledger& ledger) {
    std::map<std::pair<Method, Method>, std::array<double, 2>> costs;  // by anchor and holder
    for (size_t launch = 0; launch < ledger.launches.size(); ++launch) {
        for (const profile::Costs::Entry& entry : ledger.launches[launch].entries)
            costs[{program.anchor[entry.node], holder[entry.node]}][ledger.side(launch)] +=
                ledger.in_mean(launch, entry.cost);
    }
    struct Relocation {
        std::array<double, 2> moved{};
        double largest = 0;
        Method holder{};
    };
    const auto is_one_sided = [](const std::array<double, 2>& cost) {
        return std::ranges::min(cost) <= 0.05 * std::ranges::max(cost);
    };
    std::map<Method, Relocation> relocations;
    for (const auto& [place, cost] : costs) {
        if (!is_one_sided(cost) || place.first == Method::empty) continue;
        Relocation& relocation = relocations[place.first];
        relocation.moved[cost[1] > cost[0] ? 1 : 0] += std::ranges::max(cost);
        if (place.second == Method::empty || std::ranges::max(cost) <= relocation.largest) continue;
        relocation.largest = std::ranges::max(cost);
        relocation.holder = place.second;
    }
    std::erase_if(relocations, [](const auto& one) {
        return std::ranges::min(one.second.moved) < 0.2 * std::ranges::max(one.second.moved);
    });
    for (size_t node = 1; node < holder.size(); ++node) {
        const auto relocation = relocations.find(program.anchor[node]);
        if (relocation != relocations.end() && is_one_sided(costs[{program.anchor[node], holder[node]}]))
            holder[node] = relocation->second.holder;
    }
}

// Between a method and its caller the JIT moves cost as it inlines, and a refactoring does between neighbours.
void cancel_moves(ChangedMethods& found, const stats::CostMatrix& costs, const Program& program, const Ledger& ledger) {
    const std::vector<double> changes = changes_by_node(program, ledger);
    std::vector<Method> outer(program.nodes());
    profile::HeaviestCandidates ballot;
    for (size_t node = 1; node < outer.size(); ++node) {
        const uint32_t above = program.caller(node);
        outer[node] = found.holder[above] == found.holder[node] ? outer[above] : found.holder[above];
        if (changes[node] != 0) ballot.add(found.holder[node], outer[node], changes[node]);
    }
    const std::vector<Method> callers = ballot.winners(costs.rows());
    const auto ties_of = [&](size_t row, bool) {
        std::vector<profile::Tie> ties{{0, row}};
        if (callers[row] != Method::empty) ties.emplace_back(0, index_of(callers[row]));
        return ties;
    };
    for (const auto& [from, to, together] : profile::find_moves(costs, found.differences, ledger.design, ties_of)) {
        const auto [kept, dropped] = together.delta.value > 0 ? std::pair(to, from) : std::pair(from, to);
        std::ranges::replace(found.holder, static_cast<Method>(dropped), static_cast<Method>(kept));
        found.differences[kept] = together;
        found.differences[dropped] = {};
    }
}

std::vector<double> new_work_of(const std::vector<Method>& holder, const Program& program, const Ledger& ledger,
                                double direction, double rate) {
    std::map<std::pair<Method, NameId>, size_t> rows;
    std::vector<size_t> row_of_node(program.nodes(), profile::no_row);
    for (size_t node = 1; node < program.nodes(); ++node) {
        if (holder[node] == Method::empty || program.service[node] == 0) continue;
        const NameId service = program.evidence.costs.nodes[program.service[node]].symbol;
        row_of_node[node] = rows.try_emplace({holder[node], service}, rows.size()).first->second;
    }
    const std::vector<stats::Difference> differences = stats::test_parts(
        costs_by_node(program, ledger.launches, rows.size(), [&](size_t node) { return row_of_node[node]; }),
        ledger.design, rate);
    std::vector<double> work(program.names.size());
    for (const auto& [call, row] : rows) {
        const stats::Difference& change = differences[row];
        const bool is_one_sided = std::min(change.a, change.b) <= 0.05 * std::max(change.a, change.b);
        if (change.significant && is_one_sided) work[index_of(call.first)] += change.delta.value;
    }
    for (double& sum : work) sum = sum * direction > 0 ? sum : 0;
    return work;
}

// Then it is its caller that does more.
bool is_only_called_more(const stats::Difference& difference, const std::optional<Calls>& calls) {
    if (!calls || calls->a <= 0 || calls->b <= 0 || difference.a <= 0 || difference.b <= 0) return false;
    const double by_calls = difference.a * (calls->b / calls->a - 1);
    return by_calls / difference.delta.value > 0.6 && std::abs(std::log(calls->b / calls->a)) > 0.02;
}

}  // namespace

ChangedMethods test_changed_methods(const Program& program, const Ledger& ledger, const Question& question,
                                    double rate) {
    std::vector<bool> can_hold(program.names.size());
    for (size_t row = 1; row < can_hold.size(); ++row) {
        const Program::MethodFacts& facts = program.facts(static_cast<Method>(row));
        can_hold[row] = facts.code == Code::changed && facts.only_side == 0;
    }
    if (std::ranges::count(can_hold, true) == 0)
        return {std::vector<Method>(program.nodes()), std::vector<stats::Difference>(can_hold.size()),
                std::vector<double>(can_hold.size())};
    constexpr int most_rounds = 6;
    for (int round = 1;; ++round) {
        ChangedMethods found{.holder = innermost_holders(program, can_hold)};
        join_relocated_work(found.holder, program, ledger);
        const stats::CostMatrix costs = costs_by_node(program, ledger.launches, can_hold.size(), [&](size_t node) {
            return found.holder[node] == Method::empty ? profile::no_row : index_of(found.holder[node]);
        });
        found.differences = stats::test_parts(costs, ledger.design, rate);
        bool is_settled = true;
        for (size_t row = 1; row < can_hold.size() && round < most_rounds; ++row) {
            const stats::Difference& difference = found.differences[row];
            if (difference.samples == 0 || difference.delta.p_value() > 0.05) continue;
            if (!is_only_called_more(difference, question.calls_of(program.names[static_cast<Method>(row)]))) continue;
            can_hold[row] = is_settled = false;
        }
        if (!is_settled) continue;
        cancel_moves(found, costs, program, ledger);
        found.new_work = new_work_of(found.holder, program, ledger, question.direction(), rate);
        return found;
    }
}

}  // namespace perfgap::causes
