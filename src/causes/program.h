#pragma once

#include "causes/cause.h"
#include "causes/evidence.h"

namespace perfgap::causes {

using Method = NameId;  // of Program::names

// One measure of the launches, and how to weigh them.
struct Ledger {
    const Launches& launches;
    const stats::Design& design;

    size_t side(size_t launch) const { return launch < design.launches_a ? 0 : 1; }
    // What a launch's cost adds to the mean of its side.
    double in_mean(size_t launch, const stats::Cost& cost) const {
        const size_t count = side(launch) == 0 ? design.launches_a : launches.size() - design.launches_a;
        return cost.scaled(design.scale[launch]) / static_cast<double>(count);
    }
    // And to B's mean less A's.
    double in_change(size_t launch, const stats::Cost& cost) const {
        return (side(launch) == 0 ? -1 : 1) * in_mean(launch, cost);
    }
};

// The frames through which the JVM passes such a call.
bool is_method_handle(std::string_view symbol);

// The call tree in terms of the program's own methods. A lambda is a part of the method that it is written in.
// Vectors are indexed by node.
class Program {
public:
    Program(const Evidence& the_evidence, const changes::CodeComparison& the_code);

    size_t nodes() const { return method.size(); }
    uint32_t caller(size_t node) const { return evidence.costs.nodes[node].caller; }
    const std::string& symbol(size_t node) const { return evidence.costs.names[evidence.costs.nodes[node].symbol]; }

    // The collector and the compiler work for the whole program, on whichever stack they run.
    bool is_of_program(const profile::Costs::Entry& entry) const {
        return entry.module != collector && entry.module != compiler && entry.module != cpu_queue;
    }

    Code code_of(std::string_view name) const;
    const changes::Place* place_of(std::string_view name) const;

    struct MethodFacts {
        profile::FrameKind kind{};
        Code code = Code::unknown;
        int only_side = 0;  // -1 if only A runs it, 1 if only B does
        int seen_side = 0;  // the same, however few its samples are
        std::vector<const FrameFacts*> frames;
    };
    const MethodFacts& facts(Method one) const { return facts_[index_of(one)]; }

    const Evidence& evidence;
    const changes::CodeComparison& code;
    const std::optional<NameId> collector, compiler, cpu_queue;
    Names names;
    std::vector<Method> method;  // empty unless the frame is the program's own
    std::vector<Method> owner;   // the nearest own method on the stack; empty for the runtime's own work
    // The nearest that both sides run. Charged to that, a method that was renamed, extracted or merged is no change.
    std::vector<Method> anchor;
    std::vector<uint32_t> service;  // the node by which the owner left the program's own code, or 0
    std::vector<bool> outermost;    // of its method, so that recursion counts once

private:
    void find_methods();
    void find_one_sided();

    std::vector<MethodFacts> facts_;
};

}  // namespace perfgap::causes
