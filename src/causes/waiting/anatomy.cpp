#include "causes/waiting/anatomy.h"

#include <cmath>
#include <numeric>

namespace perfgap::causes {
namespace {

// Through which of its calls a method comes to most of the change.
std::string main_callee(const Inside& inside, const Program& program, const std::string& name) {
    const std::optional<Method> method = program.names.find(name);
    std::map<std::string, Inside::Cost> callees;
    for (size_t node = 1; node < program.nodes(); ++node) {
        const profile::FrameKind kind = program.evidence.costs.nodes[node].kind;
        if (program.method[program.caller(node)] == method && program.method[node] != method &&
            (is_java(kind) || is_ruby(kind)))
            callees[program.symbol(node)] += inside.with_callees[node];
    }
    return inside.largest(callees, 0.6).value_or("");
}

// A run takes longer when the same work is done by fewer threads at a time.
std::optional<Calls> changed_parallelism(const Inside& inside, const Program& program, const stats::Design& design) {
    const Evidence& evidence = program.evidence;
    const auto is_on_both = [&](size_t node) {
        const auto [a, b] = inside.self[node];
        return std::min(a, b) > 0.05 * std::max(a, b);
    };
    const Inside::Cost held = inside.sums_by(is_on_both)[true];
    if (!(inside.share(held) > 0.7)) return std::nullopt;
    std::array<double, 2> work{};
    for (const Launches* launches : {&evidence.costs.launches, &evidence.waiting.all_waits}) {
        const Ledger ledger{*launches, design};
        for (size_t launch = 0; launch < launches->size(); ++launch) {
            for (const profile::Costs::Entry& entry : (*launches)[launch].entries)
                work[ledger.side(launch)] += is_on_both(entry.node) ? ledger.in_mean(launch, entry.cost) : 0;
        }
    }
    const Calls threads{work[0] / held.a, work[1] / held.b};
    const double by_threads = std::log(threads.a / threads.b), in_all = std::log(held.b / held.a);
    const bool is_plain = std::abs(in_all) > 0.2 && by_threads / in_all > 0.7 && std::max(threads.a, threads.b) > 1.3;
    return is_plain ? std::optional(threads) : std::nullopt;
}

}  // namespace

std::string holder_of(const Inside& inside, const Program& program, const stats::Design& design) {
    for (const auto& [holder, change] : inside.changes_by_module({program.evidence.waiting.holders, design})) {
        if (change / inside.total().delta() > 0.4)
            return changes::enclosing_method(program.evidence.costs.names[holder]);
    }
    return "";
}

void describe_waits(Cause& cause, const Inside& inside, const Program& program, const stats::Design& design,
                    const Question& question) {
    if (question.basis != Basis::elapsed && question.basis != Basis::stalls) return;
    cause.anatomy.waits_in = main_callee(inside, program, cause.name);
    if (question.basis == Basis::stalls) return;
    cause.anatomy.holder = holder_of(inside, program, design);
    if (!question.busy_threads && !program.evidence.waiting.held_up.empty())
        cause.anatomy.threads = changed_parallelism(inside, program, design);
}

std::optional<Pauses> changed_pauses(const Evidence& evidence, double direction) {
    std::map<std::string, Pauses> by_cause;
    for (size_t launch = 0; launch < evidence.waiting.pauses.size(); ++launch) {
        const bool is_a = launch < evidence.launches_a;
        const auto side = is_a ? &Calls::a : &Calls::b;
        const auto launches = static_cast<double>(evidence.launches(is_a ? 0 : 1));
        for (const auto& [named, tally] : evidence.waiting.pauses[launch]) {
            // OpenJ9 tells no other cause of a collection.
            const bool is_merged =
                tally.is_collection && named != "System.gc()" && evidence.is_openj9[0] != evidence.is_openj9[1];
            const std::string cause = is_merged ? "collection" : named;
            by_cause[cause].count.*side += tally.count / launches;
            by_cause[cause].seconds.*side += tally.seconds / launches;
        }
    }
    std::optional<Pauses> most;
    const auto growth = [&](const Pauses& pauses) { return (pauses.seconds.b - pauses.seconds.a) * direction; };
    for (auto& [cause, pauses] : by_cause) {
        pauses.cause = cause;
        if (growth(pauses) > (most ? growth(*most) : 0)) most = pauses;
    }
    return most;
}

std::optional<Kind> kind_of_wait(const Cause& cause) {
    constexpr std::array<Kind, part_count> kinds{Kind::io,  Kind::sleep, Kind::queue, Kind::lock, Kind::lock,
                                                 Kind::cpu, Kind::gc,    Kind::gc,    Kind::cpu};
    if (cause.anatomy.threads) return Kind::queue;
    std::array<double, part_count> shares{};
    std::ranges::transform(cause.anatomy.waited, shares.begin(), [&](double part) { return part / cause.delta(); });
    const auto* largest = std::ranges::max_element(shares);
    const Kind kind = kinds[largest - shares.begin()];
    const bool is_main = std::reduce(shares.begin(), shares.end()) > 0.5 || (kind == Kind::lock && *largest > 0.3);
    return is_main && kind != Kind::cpu ? std::optional(kind) : std::nullopt;
}

}  // namespace perfgap::causes
