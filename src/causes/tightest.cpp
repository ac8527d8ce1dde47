#include "causes/tightest.h"

#include <algorithm>
#include <cmath>

#include "profile/attribution_moves.h"
#include "profile/attribution_tree.h"
#include "profile/matching.h"

namespace perfgap::causes {
namespace {

using profile::no_row;
using stats::Difference;

// One way to divide the tree.
struct Division {
    Scope scope = Scope::method;
    bool with_callees = false;
    Names groups;
    std::vector<size_t> row_of_method;  // for groups
    std::vector<Difference> differences;
};

struct Candidate {
    const Division* division = nullptr;
    size_t row = 0;

    const Difference& difference() const { return division->differences[row]; }
    // A change counts for more where it is a large part of the cost.
    double tightness() const { return std::pow(difference().delta.value, 2) / (difference().a + difference().b); }
};

class TightestSearch {
public:
    TightestSearch(Claims& claims, const Program& program, const Ledger& ledger, const Search& search)
        : claims_(claims), program_(program), ledger_(ledger), search_(search) {
        divisions_.emplace_back();
        divisions_.push_back({.with_callees = true});
        if (!search.with_groups) return;
        for (const Scope scope : {Scope::type, Scope::package, Scope::container})
            divisions_.push_back(groups_by(scope));
    }

    void run() {
        constexpr int most_claims = 10;
        for (int i = 0; i < most_claims; ++i) {
            test_divisions();
            const std::optional<Candidate> best = tightest();
            if (!best) return;
            const std::vector<bool> nodes = nodes_of(*best);
            const std::vector<Candidate> inner = few_methods_within(*best, nodes);
            for (const Candidate& method : inner) claim(method, nodes_of(method));
            if (inner.empty()) claim(*best, nodes);
        }
    }

private:
    Division groups_by(Scope scope) const {
        Division division{.scope = scope, .row_of_method = std::vector(program_.names.size(), no_row)};
        for (size_t row = 1; row < program_.names.size(); ++row) {
            const std::string& name = program_.names[static_cast<Method>(row)];
            const profile::FrameKind kind = program_.facts(static_cast<Method>(row)).kind;
            if (!is_method(kind)) continue;
            const changes::Place* place = program_.place_of(name);
            std::string_view group = place != nullptr ? std::string_view(place->container) : "";
            if (scope != Scope::container) group = scope == Scope::type ? class_of(name, kind) : package_of(name, kind);
            if (!group.empty()) division.row_of_method[row] = index_of(division.groups.intern(group));
        }
        return division;
    }

    size_t own_row(const Division& division, size_t node) const {
        const size_t method = index_of(program_.anchor[node]);
        return division.scope == Scope::method ? method : division.row_of_method[method];
    }

    // A thread's first method holds everything, and so says nothing.
    size_t callee_row(size_t node) const {
        const Method method = program_.method[node];
        const bool counts = method != Method::empty && program_.outermost[node] &&
                            program_.facts(method).only_side == 0 &&
                            program_.owner[program_.caller(node)] != Method::empty;
        return counts ? index_of(method) : no_row;
    }

    stats::CostMatrix costs_of(const Division& division) const {
        const size_t rows = division.scope == Scope::method ? program_.names.size() : division.groups.size();
        if (division.with_callees) {
            return inclusive_costs(
                program_.evidence.costs, ledger_.launches, rows, [&](size_t node) { return callee_row(node); },
                [&](const auto& entry) { return program_.is_of_program(entry) && claims_.is_free(entry.node); });
        }
        return costs_by_node(program_, ledger_.launches, rows,
                             [&](size_t node) { return claims_.is_free(node) ? own_row(division, node) : no_row; });
    }

    void test_divisions() {
        for (Division& division : divisions_) {
            const stats::CostMatrix costs = costs_of(division);
            // Groups are few, and so need less of the error rate.
            const double rate =
                search_.rate * (division.scope != Scope::method ? 0.1 : (search_.with_groups ? 0.35 : 0.5));
            division.differences = stats::test_parts(costs, ledger_.design, rate);
            for (Difference& difference : division.differences)
                difference.significant |= search_.for_leads && difference.delta.p_value() < rate;
            if (&division == &divisions_.front()) cancel_moves(division, costs);
            if (division.with_callees) require_net_change(division);
        }
    }

    void cancel_moves(Division& methods, const stats::CostMatrix& costs) {
        partner_.clear();
        if (std::ranges::none_of(methods.differences, &Difference::significant)) return;
        const std::vector<double> changes = changes_by_node(program_, ledger_);
        std::vector<Method> outer(program_.nodes());
        profile::HeaviestCandidates ballot;
        for (size_t node = 1; node < outer.size(); ++node) {
            const uint32_t above = program_.caller(node);
            outer[node] = program_.anchor[above] == program_.anchor[node] ? outer[above] : program_.anchor[above];
            if (changes[node] != 0) ballot.add(program_.anchor[node], outer[node], changes[node]);
        }
        const std::vector<Method> callers = ballot.winners(costs.rows());
        const auto ties_of = [&](size_t row, bool lost) {
            std::vector<profile::Tie> ties{{lost ? 0 : 1, row}, {lost ? 1 : 0, index_of(callers[row])}};
            const auto method = static_cast<Method>(row);
            // Without callers, only the names show a rename.
            if (program_.facts(method).only_side != 0) {
                const std::string_view type = class_of(program_.names[method], program_.facts(method).kind);
                ties.emplace_back(2, std::hash<std::string_view>{}(type));
            }
            return row == 0 ? std::vector<profile::Tie>() : ties;
        };
        for (const auto& [from, to, together] :
             profile::find_moves(costs, methods.differences, ledger_.design, ties_of)) {
            const auto [kept, dropped] = together.delta.value > 0 ? std::pair(to, from) : std::pair(from, to);
            methods.differences[kept] = together;
            methods.differences[dropped] = {};
            partner_[kept] = dropped;
        }
    }

    // A method that took work over from elsewhere grows with its callees, though none of them costs more in all.
    void require_net_change(Division& division) const {
        if (std::ranges::none_of(division.differences, &Difference::significant)) return;
        constexpr size_t most_checked = 20;  // each costs a pass over the tree
        std::vector<Candidate> candidates = candidates_of(division);
        std::ranges::stable_sort(candidates, std::greater{}, &Candidate::tightness);
        const std::vector<double> changes = changes_by_node(program_, ledger_);
        bool is_found = false;
        for (size_t i = 0; i < candidates.size(); ++i) {
            Difference& difference = division.differences[candidates[i].row];
            // Those as tight as the first that passes stay, as the innermost of them is wanted.
            if (is_found && candidates[i].tightness() < 0.9 * candidates[i - 1].tightness()) break;
            difference.significant =
                i < most_checked && net_change(candidates[i], changes) / difference.delta.value > 0.5;
            is_found = is_found || difference.significant;
        }
    }

    double net_change(const Candidate& candidate, const std::vector<double>& changes) const {
        const std::vector<bool> nodes = nodes_of(candidate);
        std::vector<double> within(program_.names.size());
        for (size_t node = 1; node < nodes.size(); ++node) {
            if (nodes[node] && claims_.is_free(node)) within[index_of(program_.anchor[node])] += changes[node];
        }
        double net = 0;
        for (size_t row = 0; row < within.size(); ++row) {
            const double in_all = divisions_.front().differences[row].delta.value;
            net += std::clamp(in_all, std::min(0.0, within[row]), std::max(0.0, within[row]));
        }
        return net;
    }

    std::vector<Candidate> candidates_of(const Division& division) const {
        std::vector<Candidate> candidates;
        for (size_t row = 0; row < division.differences.size(); ++row) {
            const Difference& difference = division.differences[row];
            const double delta = difference.delta.value;
            if (difference.significant && std::abs(delta) >= search_.least && delta * search_.direction >= 0)
                candidates.push_back({&division, row});
        }
        return candidates;
    }

    // Of those that hold much the same, the narrower division and then the cheaper row, which lies further in.
    std::optional<Candidate> tightest() const {
        std::optional<Candidate> best;
        for (const Division& division : divisions_) {
            const std::vector<Candidate> candidates = candidates_of(division);
            if (candidates.empty()) continue;
            // Methods are numbered in the order of the tree, so of equals the last is innermost.
            const Candidate first =
                *std::ranges::max_element(candidates.rbegin(), candidates.rend(), {},
                                          [](const auto& one) { return static_cast<float>(one.tightness()); });
            if (!best || first.tightness() > 1.1 * best->tightness()) best = first;
        }
        return best;
    }

    std::vector<bool> nodes_of(const Candidate& candidate) const {
        const Division& division = *candidate.division;
        const auto partner = &division == &divisions_.front() ? partner_.find(candidate.row) : partner_.end();
        std::vector<bool> nodes(program_.nodes());
        for (size_t node = 1; node < nodes.size(); ++node) {
            if (division.with_callees) {
                nodes[node] = nodes[program_.caller(node)] || callee_row(node) == candidate.row;
            } else {
                const size_t row = own_row(division, node);
                nodes[node] = row == candidate.row || (partner != partner_.end() && row == partner->second);
            }
        }
        return nodes;
    }

    // A few methods that hold most of a wider change say more than it does.
    std::vector<Candidate> few_methods_within(const Candidate& wide, const std::vector<bool>& nodes) const {
        const Division& methods = divisions_.front();
        if (wide.division == &methods) return {};
        const std::vector<double> changes = changes_by_node(program_, ledger_);
        std::vector<double> shares(program_.names.size());
        for (size_t node = 1; node < nodes.size(); ++node) {
            if (nodes[node] && claims_.is_free(node))
                shares[index_of(program_.anchor[node])] += changes[node] / wide.difference().delta.value;
        }
        // Within what is known to have changed, a method needs no correction for the number of all methods.
        std::vector<Candidate> inner;
        for (size_t row = 1; row < shares.size(); ++row) {
            const Difference& difference = methods.differences[row];
            if (shares[row] > 0.1 && (difference.significant || difference.delta.p_value() < search_.rate))
                inner.push_back({&methods, row});
        }
        std::ranges::stable_sort(inner, std::greater{}, [&](const Candidate& method) { return shares[method.row]; });
        const size_t few = wide.division->with_callees ? 2 : 3;
        double held = 0;
        for (size_t i = 0; i < std::min(few, inner.size()); ++i) {
            held += shares[inner[i].row];
            if (held >= 0.75) return {inner.begin(), inner.begin() + static_cast<ptrdiff_t>(i) + 1};
        }
        return {};
    }

    void claim(const Candidate& candidate, const std::vector<bool>& nodes) {
        const Division& division = *candidate.division;
        const Names& names = division.scope == Scope::method ? program_.names : division.groups;
        Claim claim{names[static_cast<NameId>(candidate.row)], division.scope, candidate.difference(), &ledger_.design};
        claim.difference.significant = !search_.for_leads;
        if (claim.name.empty()) {
            claim.name = runtime_name;
            claim.scope = Scope::runtime_part;
        }
        claims_.add(std::move(claim), [&](size_t node) { return nodes[node]; });
    }

    Claims& claims_;
    const Program& program_;
    const Ledger& ledger_;
    const Search& search_;
    std::vector<Division> divisions_;   // the first is by method alone
    std::map<size_t, size_t> partner_;  // a method's row, and that of one whose cost moved to it
};

}  // namespace

void claim_tightest(Claims& claims, const Program& program, const Ledger& ledger, const Search& search) {
    TightestSearch(claims, program, ledger, search).run();
}

}  // namespace perfgap::causes
