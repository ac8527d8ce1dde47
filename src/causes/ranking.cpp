#include "causes/ranking.h"

#include <algorithm>
#include <cmath>

#include "causes/memory.h"
#include "causes/waiting/anatomy.h"

namespace perfgap::causes {
namespace {

bool is_significant(const Cause& cause) { return cause.difference.significant; }

// Whether the other round shows clearly less than half of a change.
bool is_refuted(const Cause& cause, const Findings& other) {
    const auto is_small = [&](const stats::Estimate& again) {
        return again.value / cause.delta() + again.standard_error / std::abs(cause.delta()) < 0.6;
    };
    if (const auto same = std::ranges::find(other.causes, cause.name, &Cause::name); same != other.causes.end())
        return same->where != cause.where && is_small(same->difference.delta);
    const auto again = other.methods.find(cause.where.empty() || differs(cause.code) ? cause.name : cause.where);
    return again == other.methods.end() ? cause.scope == Scope::method : is_small(again->second);
}

// The JVM gives much of an inlined method's time to its caller. Where the isolated round disagrees with the natural
// one, it is right, unless the change is gone from it, as when lost inlining is the cause.
void correct(Findings& natural, Findings isolated, const Question& question) {
    const double most = std::max(std::abs(question.gap.value), std::abs(natural.total.delta.value));
    bool has_moved = false;
    for (Cause& cause : isolated.causes) {
        if (!is_significant(cause) || cause.scope != Scope::method) continue;
        const auto same = std::ranges::find(natural.causes, cause.name, &Cause::name);
        // A tiny method in a hot loop costs many times more out of line. Then only the place is right.
        const double excess = cause.delta() * question.direction() / most;
        if (question.gap_is_shown && excess > 1.25) {
            if (same != natural.causes.end() && is_significant(*same)) continue;
            cause.difference.delta.value /= excess;
            cause.difference.delta.standard_error /= excess;
            for (Share& service : cause.anatomy.services) service.delta /= excess;
        }
        if (same == natural.causes.end()) {
            // Keeping methods out of line has costs of its own, which can differ between the sides.
            if (cause.delta() * question.direction() < 0) continue;
            natural.causes.push_back(cause);
        } else if (stats::difference(same->difference.delta, cause.difference.delta).p_value() < 0.05
                       ? cause.delta() / same->delta() > 1
                       : !is_significant(*same)) {
            cause.anatomy.jit = same->anatomy.jit;
            *same = cause;
        } else {
            same->difference.significant = true;
            continue;
        }
        has_moved = true;
    }
    if (!has_moved && question.gap_is_shown) return;
    std::erase_if(natural.causes, [&](const Cause& cause) { return is_refuted(cause, isolated); });
}

double explained_share(const std::vector<Cause>& causes, const Question& question) {
    double sum = 0;
    for (const Cause& cause : causes) sum += is_significant(cause) ? cause.delta() / question.gap.value : 0;
    return sum;
}

// The collector's time follows allocation. Returns false if no cause allocates enough more to account for it.
bool charge_collections(Findings& findings) {
    const stats::Estimate& collector = findings.collector.delta;
    const auto bytes_of = [&](const Cause& cause) {
        return cause.anatomy.bytes.delta * collector.value > 0 ? cause.anatomy.bytes.delta : 0;
    };
    double bytes = 0;
    for (const Cause& cause : findings.causes) bytes += bytes_of(cause);
    if (std::abs(bytes) <= 0.05 * findings.bytes || collector.p_value() > 0.05) return false;
    for (Cause& cause : findings.causes) {
        const double part = bytes_of(cause) / bytes;
        stats::Estimate& delta = cause.difference.delta;
        cause.anatomy.collection = part * collector.value;
        delta.value += cause.anatomy.collection;
        delta.standard_error = std::hypot(delta.standard_error, part * collector.standard_error);
    }
    return true;
}

// Allocation is counted far more exactly than time, so it confirms a lead.
void weigh_allocation(Cause& cause, const Findings& findings, const Question& question) {
    const double share = std::abs(cause.anatomy.bytes.delta) / findings.bytes;
    if (!(share > 0.02)) return;
    cause.difference.significant |= cause.difference.delta.p_value() < question.alpha;
    if (cause.kind == Kind::cpu && share > 0.2 && cause.anatomy.collection / cause.delta() > 0.02)
        cause.kind = Kind::allocation;
}

// A part of the runtime is a cause only where nothing else changed.
void add_runtime_part(Ranking& ranking, Cause part, const Question& question) {
    if (!question.gap_is_shown || part.delta() / question.gap.value < 0.05) return;
    const auto explains_some = [&](const Cause& cause) {
        return is_significant(cause) && cause.scope != Scope::runtime_part && cause.delta() / question.gap.value > 0.1;
    };
    if (is_significant(part) && std::ranges::none_of(ranking.causes, explains_some)) {
        ranking.causes.push_back(std::move(part));
    } else if (part.difference.delta.p_value() < question.alpha) {
        ranking.consequences.push_back({part.name, part.delta()});
    }
}

void add_runtime_parts(Ranking& ranking, const Findings& findings, bool with_collector, const Question& question) {
    if (const auto rest = std::ranges::find(ranking.causes, runtime_name, &Cause::name); rest != ranking.causes.end()) {
        Cause part = std::move(*rest);
        ranking.causes.erase(rest);
        add_runtime_part(ranking, std::move(part), question);
    }
    const auto add = [&](std::string_view name, Kind kind, const stats::Difference& change) {
        add_runtime_part(ranking,
                         {.name = std::string(name), .scope = Scope::runtime_part, .kind = kind, .difference = change},
                         question);
    };
    if (with_collector) add(collector_name, Kind::gc, findings.collector);
    add(compiler_name, Kind::jit, findings.compiler);
    add(cpu_queue_name, Kind::cpu, findings.cpu_queue);
    if (!question.busy_threads) return;
    // What the load saw and the handlers did not.
    stats::Difference outside{.delta = stats::difference(findings.total.delta, question.gap)};
    outside.significant = outside.delta.p_value() < question.alpha;
    if (outside.significant && outside.delta.value / question.gap.value > 0.4) {
        ranking.causes.push_back({.name = std::string(outside_name),
                                  .scope = Scope::runtime_part,
                                  .kind = Kind::queue,
                                  .difference = outside});
    }
}

// All that changed code does not explain is the setting's, or all that no method does if the inputs differ too.
void blame_setting(std::vector<Cause>& causes, Findings& findings, const Question& question) {
    std::erase_if(causes, [&](const Cause& cause) {
        const bool is_of_inputs = question.inputs_differ && cause.scope == Scope::method;
        return !is_significant(cause) || !(differs(cause.code) || is_of_inputs);
    });
    Cause& rest = findings.rest;
    rest.name = question.setting;
    rest.scope = Scope::setting;
    rest.difference.delta = question.gap;
    for (const Cause& cause : causes) {
        rest.difference.delta.value -= cause.delta();
        rest.difference.delta.standard_error =
            std::hypot(rest.difference.delta.standard_error, cause.difference.delta.standard_error);
    }
    rest.difference.significant =
        causes.empty() ? question.gap_is_shown : rest.difference.delta.p_value() < question.alpha;
    if (!rest.places.empty()) rest.where = rest.places.front().name;
    for (const auto& [name, kind, change] : {std::tuple(collector_name, Kind::gc, findings.collector.delta),
                                             std::tuple(compiler_name, Kind::jit, findings.compiler.delta)}) {
        const double share = change.value / rest.delta();
        if (share > 0.5) rest.kind = kind;
        if (share > 0 && change.p_value() < question.alpha) rest.places.push_back({std::string(name), change.value});
    }
    std::ranges::stable_sort(rest.places, std::greater{}, [](const Share& place) { return std::abs(place.delta); });
    if (is_significant(rest) || causes.empty()) causes.push_back(std::move(rest));
}

// Where profiles show nothing, as when the gap is in a counter, the few methods that changed are the leads.
void add_changed_methods(std::vector<Cause>& causes, Findings& findings, const Question& question) {
    if (!question.gap_is_shown || question.inputs_differ || explained_share(causes, question) >= 0.25) return;
    for (Cause& cause : findings.changed) {
        cause.difference.delta = {};
        if (std::ranges::count(causes, cause.name, &Cause::name) == 0) causes.push_back(std::move(cause));
    }
}

void sort_causes(std::vector<Cause>& causes, const Question& question) {
    std::ranges::stable_sort(causes, {}, [&](const Cause& cause) {
        const double along = cause.delta() * question.direction();
        // A trifle does not go before a lead to the rest of the gap.
        const bool is_trifle = question.gap_is_shown && along < 0.05 * std::abs(question.gap.value);
        const int group = along < 0 ? 3 : (is_trifle ? 2 : (is_significant(cause) ? 0 : 1));
        const bool is_hidden_saving = !question.gap_is_shown && along < 0 && is_significant(cause);
        return std::pair(is_hidden_saving ? 0.5 : group, std::isnan(along) ? 0 : -std::abs(along));
    });
}

Ranking rank_memory(const Round& round, const Question& question) {
    Ranking ranking{.causes = memory_causes(round, question)};
    sort_causes(ranking.causes, question);
    const auto is_named = [](const Cause& cause) {
        return cause.scope != Scope::runtime_part || cause.name == garbage_name;
    };
    if (question.gap_is_shown && !question.inputs_differ && std::ranges::none_of(ranking.causes, is_named)) {
        Findings leads = examine(round, {.basis = Basis::none, .code = question.code, .calls = question.calls});
        for (Cause& cause : leads.changed) cause.difference.delta = {};
        std::ranges::move(leads.changed, std::back_inserter(ranking.causes));
    }
    return ranking;
}

}  // namespace

Ranking rank_causes(const Round& natural, const Round* isolated, const Question& question) {
    if (question.basis == Basis::memory) return rank_memory(natural, question);
    Findings findings = examine(natural, question);
    if (isolated != nullptr) correct(findings, examine(*isolated, question), question);
    const bool has_setting = !question.setting.empty();
    const bool collections_are_charged = !has_setting && charge_collections(findings);
    for (Cause& cause : findings.causes) weigh_allocation(cause, findings, question);

    Ranking ranking{.causes = std::move(findings.causes)};
    if (has_setting) {
        blame_setting(ranking.causes, findings, question);
    } else {
        add_runtime_parts(ranking, findings, !collections_are_charged, question);
        add_changed_methods(ranking.causes, findings, question);
    }
    for (Cause& cause : ranking.causes) {
        if (cause.kind == Kind::gc) cause.anatomy.pauses = changed_pauses(natural.evidence, cause.delta() > 0 ? 1 : -1);
    }
    sort_causes(ranking.causes, question);
    return ranking;
}

}  // namespace perfgap::causes
