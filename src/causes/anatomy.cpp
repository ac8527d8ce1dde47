#include "causes/anatomy.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "causes/inside.h"
#include "causes/waiting/anatomy.h"

namespace perfgap::causes {
namespace {

// HotSpot's HugeMethodLimit, and its FreqInlineSize on x86-64 and AArch64.
constexpr uint32_t largest_to_compile = 8000, largest_to_inline = 325;

enum Activity : uint8_t { loading = 1, throwing = 2, dispatching = 4, deoptimising = 8 };

uint8_t activity_of(const std::string& symbol) {
    static const RE2 loads(
        R"(java\.lang\.ClassLoader\.loadClass|SystemDictionary::resolve.*|InstanceKlass::(link|init).*|)"
        R"(.*\.<clinit>|)"
        R"(Kernel[#.](require|require_relative|load))"),
        throws(R"(java\.lang\.Throwable\.(<init>|fillInStackTrace)|OptoRuntime::handle_exception.*|Kernel#raise|)"
               R"(SharedRuntime::\w*exception\w*|Runtime1::exception_handler.*)"),
        dispatches(R"(.*[iv]table (stub|chunks).*)"), deoptimises(R"(Deoptimization::.*)");
    return (RE2::FullMatch(symbol, loads) ? loading : 0) | (RE2::FullMatch(symbol, throws) ? throwing : 0) |
           (RE2::FullMatch(symbol, dispatches) ? dispatching : 0) |
           (RE2::FullMatch(symbol, deoptimises) ? deoptimising : 0);
}

// The parts of the change by what the runtime was doing for the innermost own method.
std::map<Activity, double> activities_in(const Inside& inside, const Program& program) {
    std::map<NameId, uint8_t> by_symbol;
    std::vector<uint8_t> by_node(program.nodes());
    std::map<Activity, double> sums;
    for (size_t node = 1; node < by_node.size(); ++node) {
        if (inside.with_callees[node].a + inside.with_callees[node].b == 0) continue;
        const auto [known, is_new] = by_symbol.try_emplace(program.evidence.costs.nodes[node].symbol);
        if (is_new) known->second = activity_of(program.symbol(node));
        by_node[node] = known->second | by_node[program.caller(node)];
        if (!inside.has(node)) by_node[node] = 0;
        for (const Activity activity : {loading, throwing, dispatching, deoptimising})
            sums[activity] += (by_node[node] & activity) != 0 ? inside.self[node].delta() : 0;
    }
    return sums;
}

// What the program called, as its author would say it.
std::string service_name(const Program& program, size_t node) {
    const uint32_t service = program.service[node];
    const profile::FrameKind kind = program.evidence.costs.nodes[service].kind;
    if (service == 0 || !(is_java(kind) || is_ruby(kind))) return "";
    const std::string& name = program.symbol(service);
    if (is_method_handle(name)) return "method handles";
    if (name.starts_with("java.lang.StringConcatHelper.")) return "string concatenation";
    return name.starts_with('[') ? "" : name;
}

std::vector<Share> largest_shares(const Inside& inside, const std::map<std::string, Inside::Cost>& sums) {
    std::vector<Share> shares;
    for (const auto& [name, cost] : sums) {
        if (!name.empty() && inside.share(cost) > 0) shares.push_back({name, cost.delta()});
    }
    std::ranges::stable_sort(shares, std::greater{}, [](const Share& share) { return std::abs(share.delta); });
    constexpr size_t most = 4;
    shares.resize(std::min(shares.size(), most));
    return shares;
}

std::vector<Share> places_in(const Inside& inside, const Program& program) {
    std::vector<Share> places =
        largest_shares(inside, inside.sums_by([&](size_t node) { return program.names[program.owner[node]]; }));
    for (Share& place : places) {
        const auto services = inside.sums_by([&](size_t node) {
            return program.names[program.owner[node]] == place.name ? service_name(program, node) : "";
        });
        place.through = inside.largest(services, 0.5 * place.delta / inside.total().delta()).value_or("");
    }
    return places;
}

// How much more it allocates or throws, and mainly of which class.
Share change_of_count(const Inside& inside, const Program& program, const Launches& launches) {
    if (launches.empty()) return {};
    const stats::Design design = design_for_counts(program.evidence, launches);
    const stats::CostMatrix parts =
        costs_by_node(program, launches, 2, [&](size_t node) { return inside.has(node) ? size_t{0} : size_t{1}; });
    const stats::Difference own = stats::test_part(parts[0], design), rest = stats::test_part(parts[1], design);
    const double delta = own.delta.value;
    const bool matters = std::abs(delta) > 0.01 * (own.a + rest.a) && delta * inside.total().delta() > 0;
    if (!matters || own.delta.p_value() > 0.005) return {};
    for (const auto& [type, change] : inside.changes_by_module({launches, design})) {
        if (change / delta > 0.5) return {program.evidence.costs.names[type], delta};
    }
    return {"", delta};
}

FrameFacts::OfSide frames_of(const Program& program, std::string_view name, size_t side) {
    FrameFacts::OfSide all;
    const std::optional<Method> method = program.names.find(name);
    const auto launches = static_cast<double>(program.evidence.launches(side));
    for (const FrameFacts* facts : program.facts(method.value_or(Method::empty)).frames) {
        const FrameFacts::OfSide& one = facts->sides[side];
        all.on_stack += one.on_stack / launches;
        all.inlined += one.inlined / launches;
        all.compilations += one.compilations / launches;
        for (const auto& [line, cost] : one.lines) all.lines[line] += cost / launches;
    }
    return all;
}

// `interpreter`, `dispatch` and `deoptimisation` are shares of the change.
void find_jit_trouble(Cause& cause, const Program& program, double interpreter, double dispatch,
                      double deoptimisation) {
    const std::string& name = cause.where.empty() ? cause.name : cause.where;
    const size_t slow_side = cause.delta() > 0 ? 1 : 0;
    const FrameFacts::OfSide slow = frames_of(program, name, slow_side), fast = frames_of(program, name, 1 - slow_side);
    const changes::Place* place = program.place_of(name);
    std::array<uint32_t, 2> sizes{};
    sizes.fill(place != nullptr ? place->size : 0);
    if (const auto change = program.code.methods.find(name); change != program.code.methods.end())
        sizes = {change->second.size_a, change->second.size_b};
    Anatomy& anatomy = cause.anatomy;
    anatomy.bytecodes = sizes[slow_side];
    if (program.evidence.is_openj9[slow_side]) sizes = {};  // the limits are HotSpot's
    anatomy.compilations = {frames_of(program, name, 0).compilations, frames_of(program, name, 1).compilations};
    const bool lost_inlining = fast.inlined > 0.5 * fast.on_stack && slow.inlined < 0.1 * slow.on_stack;
    // A method that does more outgrows its inlining too, but that is not why it costs more.
    const bool does_more =
        anatomy.bytes.delta != 0 || (!anatomy.services.empty() && anatomy.services.front().delta / cause.delta() > 0.4);
    if (deoptimisation > 0.25 || slow.compilations > 2 * fast.compilations + 8) {
        anatomy.jit = JitTrouble::deopts;
    } else if (interpreter > 0.5 && (fast.on_stack > 0 || sizes[slow_side] > largest_to_compile)) {
        anatomy.jit =
            sizes[slow_side] > largest_to_compile ? JitTrouble::too_large_to_compile : JitTrouble::interpreted;
    } else if (dispatch > 0.2) {
        anatomy.jit = JitTrouble::megamorphic;
    } else if (lost_inlining && !does_more) {
        const bool outgrew = sizes[slow_side] > largest_to_inline && sizes[1 - slow_side] <= largest_to_inline;
        anatomy.jit = outgrew ? JitTrouble::too_large_to_inline : JitTrouble::not_inlined;
    }
}

Kind kind_of(const Cause& cause, Kind usual) {
    if (usual != Kind::cpu) return usual;
    const Anatomy& anatomy = cause.anatomy;
    if (const std::optional<Kind> wait = kind_of_wait(cause)) return *wait;
    if (anatomy.loading / cause.delta() > 0.5) return Kind::startup;
    if (anatomy.throwing / cause.delta() > 0.3) return Kind::exception;
    if (anatomy.jit != JitTrouble::none && anatomy.jit != JitTrouble::not_inlined) return Kind::jit;
    return usual;
}

stats::Difference cost_with_callees(const Program& program, const Ledger& ledger, const std::string& name) {
    const std::optional<Method> method = program.names.find(name);
    std::vector<bool> is_below(program.nodes());
    for (size_t node = 1; node < is_below.size(); ++node)
        is_below[node] = is_below[program.caller(node)] || program.method[node] == method;
    const auto row_of = [&](size_t node) { return is_below[node] ? 0 : profile::no_row; };
    return stats::test_part(costs_by_node(program, ledger.launches, 1, row_of)[0], ledger.design);
}

std::string main_caller(const Inside& inside, const Program& program, const std::string& name) {
    const std::optional<Method> method = program.names.find(name);
    std::map<Method, Inside::Cost> callers;
    for (size_t node = 1; node < program.nodes(); ++node) {
        if (program.method[node] == method && program.outermost[node])
            callers[program.owner[program.caller(node)]] += inside.with_callees[node];
    }
    return program.names[inside.largest(callers, 0.5).value_or(Method::empty)];
}

// Empty unless it is another than the cause's own.
std::string container_loaded(const Inside& inside, const Program& program, const Cause& cause) {
    const auto container_of = [&](std::string_view name) {
        const changes::Place* place = program.place_of(name);
        return place != nullptr ? place->container : "";
    };
    const auto sums = inside.sums_by([&](size_t node) { return container_of(program.names[program.owner[node]]); });
    const std::string largest = inside.largest(sums, 0.4).value_or("");
    return largest == container_of(cause.name) ? "" : largest;
}

}  // namespace

stats::Design design_for_counts(const Evidence& evidence, const Launches& launches) {
    stats::Design design{.launches_a = evidence.launches_a, .scale = std::vector(launches.size(), 1.0)};
    for (const profile::Costs::Launch& launch : launches) design.sample_cost.push_back(launch.sample_cost);
    return design;
}

Cause describe_method(const Program& program, const Question& question, const std::string& name) {
    Cause cause{.name = name, .code = program.code_of(name), .calls = question.calls_of(name)};
    // The line that grew most, unless one is known to differ.
    std::map<uint32_t, double> lines = frames_of(program, name, 1).lines;
    for (const auto& [line, cost] : frames_of(program, name, 0).lines) {
        if (lines.contains(line)) lines[line] -= cost;
    }
    const auto growth = [&](const auto& line) { return line.second * question.direction(); };
    if (!lines.empty()) cause.line = std::ranges::max_element(lines, {}, growth)->first;
    if (const auto method = program.names.find(name); method && !program.facts(*method).frames.empty())
        cause.file = program.facts(*method).frames.front()->file;
    if (const changes::Place* place = program.place_of(name)) {
        cause.file = place->file;
        cause.source = place->source;
        if (cause.line == 0) cause.line = place->line;
    }
    const auto change = program.code.methods.find(name);
    if (change != program.code.methods.end() && change->second.line > 0 && cause.code != Code::added)
        cause.line = change->second.line;
    return cause;
}

Cause describe_claim(const Program& program, const Launches& launches, const Question& question, const Claims& claims,
                     size_t claim) {
    const Claim& claimed = claims.all[claim];
    const Inside inside(program, launches, claims, claim);
    const bool is_method = claimed.scope == Scope::method;
    Cause cause = is_method ? describe_method(program, question, claimed.name) : Cause{.name = claimed.name};
    cause.scope = claimed.scope;
    cause.difference = claimed.difference;
    cause.swapped_class = claimed.swapped_class;
    cause.swapped_in = claimed.swapped_in;
    cause.rivals = claimed.rivals;
    cause.does_new_work = claimed.does_new_work;
    if (const std::string& where = program.names[inside.innermost_holder()]; is_method && where != cause.name) {
        cause.where = where;
        cause.code_of_where = program.code_of(where);
        cause.calls_of_where = question.calls_of(where);
    }
    if (is_method) cause.with_callees = cost_with_callees(program, {launches, *claimed.design}, cause.name);
    if (cause.where.empty()) cause.places = places_in(inside, program);

    Anatomy& anatomy = cause.anatomy;
    anatomy.caller = main_caller(inside, program, cause.name);
    anatomy.services = largest_shares(inside, inside.sums_by([&](size_t node) { return service_name(program, node); }));
    anatomy.bytes = change_of_count(inside, program, program.evidence.bytes);
    anatomy.exceptions = change_of_count(inside, program, program.evidence.exceptions);
    std::map<Activity, double> activities = activities_in(inside, program);
    std::map<NameId, double> modules = inside.changes_by_module({launches, *claimed.design});
    const auto in_module = [&](std::string_view name) {
        const std::optional<NameId> module = program.evidence.costs.names.find(name);
        return module ? modules[*module] : 0;
    };
    if (cause.scope == Scope::runtime_part) {
        std::map<std::string, Inside::Cost> named;
        for (const auto& [module, change] : modules) named[program.evidence.costs.names[module]].b = change;
        cause.places = largest_shares(inside, named);
    }
    if (question.basis == Basis::memory) {
        anatomy.held.delta = cause.delta();
        for (const auto& [type, change] : modules) {
            if (change / cause.delta() > 0.5) anatomy.held.name = program.evidence.costs.names[type];
        }
        cause.kind = question.kind;
        return cause;
    }
    anatomy.kernel = in_module(profile::modules::kernel);
    for (size_t part = 0; part < part_count; ++part)
        anatomy.waited[part] = in_module(module_of(static_cast<WaitPart>(part)));
    describe_waits(cause, inside, program, *claimed.design, question);
    anatomy.loading = activities[loading];
    if (anatomy.loading / inside.total().delta() > 0.25) anatomy.loaded = container_loaded(inside, program, cause);
    anatomy.throwing = activities[throwing];
    const double delta = inside.total().delta();
    if (is_method && question.kind == Kind::cpu && !kind_of_wait(cause)) {
        find_jit_trouble(cause, program, in_module(profile::modules::interpreter) / delta,
                         activities[dispatching] / delta, activities[deoptimising] / delta);
    }
    cause.kind = kind_of(cause, question.kind);
    return cause;
}

}  // namespace perfgap::causes
