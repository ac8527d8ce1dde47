#pragma once

#include "causes/program.h"

namespace perfgap::causes {

// A part of the call tree whose cost changed.
struct Claim {
    std::string name;
    Scope scope = Scope::method;
    stats::Difference difference;
    const stats::Design* design = nullptr;  // by which it was found
    std::string swapped_class;
    bool swapped_in = false;
    bool does_new_work = false;
    std::vector<std::string> rivals;
};

// No node is in two claims, so no cost counts twice.
struct Claims {
    static constexpr size_t nobody = -1;

    explicit Claims(const Program& program) : of_node(program.nodes(), nobody) {}

    bool is_free(size_t node) const { return of_node[node] == nobody; }

    // Takes the free nodes that `is_its` accepts.
    template <typename IsIts>
    void add(Claim claim, IsIts is_its) {
        for (size_t node = 1; node < of_node.size(); ++node) {
            if (is_free(node) && is_its(node)) of_node[node] = all.size();
        }
        all.push_back(std::move(claim));
    }

    std::vector<Claim> all;
    std::vector<size_t> of_node;
};

// Costs by `row_of_node`, without the collector's and the compiler's.
template <typename RowOf>
stats::CostMatrix costs_by_node(const Program& program, const Launches& launches, size_t rows, RowOf row_of_node) {
    return profile::gather(launches, rows, [&](const profile::Costs::Entry& entry) {
        return program.is_of_program(entry) ? row_of_node(entry.node) : profile::no_row;
    });
}

// B's mean less A's for each node, without what it calls.
inline std::vector<double> changes_by_node(const Program& program, const Ledger& ledger) {
    std::vector<double> changes(program.nodes());
    for (size_t launch = 0; launch < ledger.launches.size(); ++launch) {
        for (const profile::Costs::Entry& entry : ledger.launches[launch].entries) {
            if (program.is_of_program(entry)) changes[entry.node] += ledger.in_change(launch, entry.cost);
        }
    }
    return changes;
}

}  // namespace perfgap::causes
