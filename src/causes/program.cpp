#include "causes/program.h"

#include <algorithm>

#include "profile/attribution_tree.h"
#include "profile/matching.h"

namespace perfgap::causes {
namespace {

// Generated classes that only pass a call on.
bool is_glue(std::string_view symbol) { return symbol.find("$$Lambda") != std::string_view::npos; }

}  // namespace

bool is_method_handle(std::string_view symbol) {
    return symbol.starts_with("java.lang.invoke.") && symbol.find('$') != std::string_view::npos;
}

Program::Program(const Evidence& the_evidence, const changes::CodeComparison& the_code)
    : evidence(the_evidence),
      code(the_code),
      collector(evidence.costs.names.find(profile::modules::gc)),
      compiler(evidence.costs.names.find(profile::modules::compiler)),
      cpu_queue(evidence.costs.names.find(module_of(WaitPart::cpu_queue))) {
    find_methods();
    outermost = outermost_nodes(evidence.costs, method);
    find_one_sided();
    owner.resize(nodes());
    anchor.resize(nodes());
    service.resize(nodes());
    // New work such as a start-up is spread over many methods, each too seldom sampled to tell that it is new too.
    std::vector<int> side_of_work(nodes());
    for (uint32_t node = 1; node < nodes(); ++node) {
        const uint32_t above = caller(node);
        const bool is_own = method[node] != Method::empty;
        const MethodFacts& own = facts(method[node]);
        side_of_work[node] = !is_own || own.seen_side == side_of_work[above] ? side_of_work[above] : 0;
        if (is_own && own.only_side != 0) side_of_work[node] = own.only_side;
        const bool is_anchor = is_own && (side_of_work[node] == 0 || anchor[above] == Method::empty);
        owner[node] = is_own ? method[node] : owner[above];
        anchor[node] = is_anchor ? method[node] : anchor[above];
        if (is_own) continue;
        const bool is_first = service[above] == 0 ||
                              (is_method_handle(symbol(service[above])) && is_java(evidence.costs.nodes[node].kind));
        service[node] = is_first && !is_glue(symbol(node)) ? node : service[above];
    }
}

// A profile without Java or Ruby is of a native program, whose functions are its methods.
void Program::find_methods() {
    const profile::Costs& costs = evidence.costs;
    const bool is_native = std::ranges::none_of(costs.nodes, profile::is_method, &profile::Costs::Node::kind);
    std::vector<std::optional<Method>> by_symbol(costs.names.size());
    method.resize(costs.nodes.size());
    facts_.emplace_back();
    for (size_t node = 1; node < nodes(); ++node) {
        const profile::Costs::Node& frame = costs.nodes[node];
        std::optional<Method>& known = by_symbol[index_of(frame.symbol)];
        if (!known) {
            const std::string& name = symbol(node);
            const bool is_own = is_native ? frame.kind != profile::FrameKind::kernel && name != profile::unlisted
                                          : is_own_method(name, frame.kind) && !is_glue(name);
            known = is_own ? names.intern(changes::enclosing_method(name)) : Method::empty;
            if (names.size() > facts_.size()) facts_.push_back({frame.kind, code_of(names[*known])});
            if (const auto frames = evidence.frames.find(frame.symbol); is_own && frames != evidence.frames.end())
                facts_[index_of(*known)].frames.push_back(&frames->second);
        }
        method[node] = *known;
    }
}

void Program::find_one_sided() {
    Launches launches = evidence.costs.launches;
    // A method that only waits has next to no CPU samples.
    for (size_t i = 0; i < evidence.waiting.held_up.size(); ++i) {
        std::ranges::copy_if(evidence.waiting.held_up[i].entries, std::back_inserter(launches[i].entries),
                             [](const profile::Costs::Entry& entry) { return entry.cost.waited > 0; });
    }
    const stats::CostMatrix inclusive = inclusive_costs(
        evidence.costs, launches, names.size(),
        [&](size_t node) { return outermost[node] ? index_of(method[node]) : profile::no_row; },
        [](const auto&) { return true; });
    for (size_t row = 1; row < names.size(); ++row) {
        std::array<stats::Cost, 2> sides;
        for (size_t i = 0; i < launches.size(); ++i) sides[i < evidence.launches_a ? 0 : 1] += inclusive[row][i];
        const auto [less, more] = std::minmax(sides[0].sum, sides[1].sum);
        constexpr double least_samples = 8, trace = 0.02;
        const double squares = sides[0].squares + sides[1].squares;
        MethodFacts& facts = facts_[row];
        if (less <= trace * more) facts.seen_side = sides[1].sum > sides[0].sum ? 1 : -1;
        if (more * more > least_samples * squares && !evidence.is_one_launch) facts.only_side = facts.seen_side;
        if (facts.code == Code::added) facts.only_side = 1;
        if (facts.code == Code::removed) facts.only_side = -1;
    }
}

Code Program::code_of(std::string_view name) const {
    const auto change = code.methods.find(name);
    if (change == code.methods.end()) return code.places.contains(name) ? Code::same : Code::unknown;
    if (change->second.state == changes::MethodChange::changed) return Code::changed;
    return change->second.state == changes::MethodChange::added ? Code::added : Code::removed;
}

const changes::Place* Program::place_of(std::string_view name) const {
    const auto place = code.places.find(name);
    return place == code.places.end() ? nullptr : &place->second;
}

}  // namespace perfgap::causes
