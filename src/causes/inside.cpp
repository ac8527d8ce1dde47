#include "causes/inside.h"

#include <cmath>

namespace perfgap::causes {

Inside::Inside(const Program& program, const Launches& launches, const Claims& claims, size_t claim)
    : self(program.nodes()), program_(program), claims_(claims), claim_(claim) {
    const Ledger ledger{launches, *claims.all[claim].design};
    for (size_t launch = 0; launch < launches.size(); ++launch) {
        for (const profile::Costs::Entry& entry : launches[launch].entries) {
            if (has(entry.node) && program.is_of_program(entry))
                (ledger.side(launch) == 1 ? self[entry.node].b : self[entry.node].a) +=
                    ledger.in_mean(launch, entry.cost);
        }
    }
    with_callees = self;
    for (size_t node = self.size() - 1; node > 0; --node) with_callees[program.caller(node)] += with_callees[node];
}

std::map<NameId, double> Inside::changes_by_module(const Ledger& ledger) const {
    std::map<NameId, double> changes;
    for (size_t launch = 0; launch < ledger.launches.size(); ++launch) {
        for (const profile::Costs::Entry& entry : ledger.launches[launch].entries) {
            if (has(entry.node) && program_.is_of_program(entry))
                changes[entry.module] += ledger.in_change(launch, entry.cost);
        }
    }
    return changes;
}

double Inside::change_of_waits(const Ledger& ledger) const {
    double change = 0;
    for (size_t launch = 0; launch < ledger.launches.size(); ++launch) {
        for (const profile::Costs::Entry& entry : ledger.launches[launch].entries) {
            if (has(entry.node) && entry.cost.waited > 0) change += ledger.in_change(launch, entry.cost);
        }
    }
    return change;
}

Method Inside::innermost_holder() const {
    std::map<Method, Cost> inclusive;
    std::vector<Method> callers_first;  // on the stacks that have a cost here; elsewhere the order may be another
    for (size_t node = 1; node < self.size(); ++node) {
        const Method method = program_.method[node];
        const Cost& cost = with_callees[node];
        if (method == Method::empty || !program_.outermost[node] || cost.a + cost.b == 0) continue;
        if (!inclusive.contains(method)) callers_first.push_back(method);
        inclusive[method] += cost;
    }
    std::vector<bool> is_inside(program_.names.size());
    for (size_t node = 1; node < self.size(); ++node) {
        if (has(node)) is_inside[index_of(program_.method[node])] = true;
    }
    Method innermost{};
    double least = stats::infinity;
    for (const Method method : callers_first) {
        const Cost& cost = inclusive[method];
        if (!is_inside[index_of(method)] || !(share(cost) >= 0.6) || cost.a + cost.b > least * (1 + 1e-9)) continue;
        least = cost.a + cost.b;
        innermost = method;
    }
    return innermost;
}

}  // namespace perfgap::causes
