#pragma once

#include <string>
#include <vector>

#include "profile/ruler.h"

// Where the difference in cost between two sides lies.
namespace perfgap::profile {

struct Part {
    std::string name;
    std::string module;      // where most of a symbol's cost is
    std::string caller;      // the caller through which most of its change came
    std::string moved_from;  // a symbol that gave its cost to this one, and is counted in this row
    stats::Difference difference;
    double unlisted_delta = 0;  // the part of a module's change that lies in symbols which the profiles do not list
    std::string type;           // for an event other than CPU time, the class of its object
};

void sort_for_reading(std::vector<Part>& parts);

// Lists are ordered: significant growth, significant savings, then the rest, each largest first.
struct Attribution {
    std::vector<Part> processes, modules, symbols;  // self cost; each adds up to the totals, less what is unlisted
    std::vector<Part> callers;  // each significant symbol, split by the nearest Java method that called it
    std::vector<Part> methods;  // the few Java methods that, with all they call, hold the change most tightly
    double total_a = 0, total_b = 0;
    stats::Estimate total_change;

    struct NodeCost {
        double a = 0, b = 0;
    };
    std::vector<NodeCost> tree;  // self cost, by node of `Costs`
};

Attribution attribute(const Costs& costs, const Ruler& ruler, double false_discovery_rate);

}  // namespace perfgap::profile
