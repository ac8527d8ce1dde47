#include "causes/blame.h"

#include <algorithm>
#include <cmath>

#include "causes/application.h"
#include "causes/waiting/anatomy.h"
#include "profile/matching.h"

namespace perfgap::causes {
namespace {

size_t common_prefix(std::string_view a, std::string_view b) { return std::ranges::mismatch(a, b).in1 - a.begin(); }

class Blamer {
public:
    Blamer(Claims& claims, const Program& program, const Launches& launches, const Question& question,
           const std::vector<Method>& holder)
        : claims_(claims),
          program_(program),
          launches_(launches),
          question_(question),
          holder_(holder),
          ran_(changed_methods_that_ran(program, question)),
          application_(program) {}

    void run() {
        for (size_t claim = 0, found = claims_.all.size(); claim < found; ++claim) {
            if (claims_.all[claim].scope != Scope::method) continue;
            const Inside inside(program_, launches_, claims_, claim);
            if (blame_newcomers(claim, inside, Reach::within)) continue;
            blame_changed_code(claims_.all[claim], inside);
            if (!differs(program_.code_of(claims_.all[claim].name))) blame_newcomers(claim, inside, Reach::callers);
        }
        for (size_t claim = 0; claim < claims_.all.size(); ++claim) {
            if (claims_.all[claim].scope != Scope::method) continue;
            if (question_.basis == Basis::memory) blame_maker(claim);
            blame_application(claim);
        }
        merge_namesakes();
    }

private:
    enum class Reach { within, callers };  // of a claim

    // For each node, the innermost method in reach that only this side runs, and that can be to blame.
    std::vector<Method> newcomers(const Inside& inside, int side, bool must_differ, Reach reach = Reach::within) const {
        std::vector<Method> newcomer(program_.nodes());
        std::vector<bool> is_loaded(program_.nodes());
        for (size_t node = 1; node < newcomer.size(); ++node) {
            if (!inside.has(node) && reach == Reach::within) continue;
            const Method method = program_.method[node], outer = newcomer[program_.caller(node)];
            const Program::MethodFacts& facts = program_.facts(method);
            // A Ruby file's own code, and all that it calls, runs because another file requires it.
            const bool is_of_file =
                method != Method::empty && is_ruby(facts.kind) && class_of(program_.names[method], facts.kind).empty();
            is_loaded[node] = is_loaded[program_.caller(node)] || (is_of_file && facts.only_side == side);
            const bool may_be_first = outer == Method::empty && (reach == Reach::within || application_.has(method));
            const bool counts = differs(facts.code) ? !is_only_newly_called(node) : !must_differ && may_be_first;
            newcomer[node] = facts.only_side == side && counts && !is_loaded[node] ? method : outer;
        }
        return newcomer;
    }

    // Both sides have the method, and it is a changed caller that began or ceased to call it.
    bool is_only_newly_called(size_t node) const {
        const Method method = program_.method[node];
        if (program_.facts(method).code != Code::changed || holder_[node] == Method::empty) return false;
        const std::optional<Calls> calls = question_.calls_of(program_.names[method]);
        return calls && std::min(calls->a, calls->b) == 0;
    }

    bool blame_newcomers(size_t claim, const Inside& inside, Reach reach) {
        const int side = inside.total().delta() > 0 ? 1 : -1;
        const bool code_is_known = !program_.code.methods.empty() && !question_.inputs_differ;
        const std::vector<Method> newcomer =
            newcomers(inside, side, code_is_known || differs(program_.code_of(claims_.all[claim].name)), reach);
        const auto sums = inside.sums_by([&](size_t node) { return newcomer[node]; });
        double gross = 0;
        for (const auto& [method, cost] : sums) gross += method == Method::empty ? 0 : inside.share(cost);
        if (gross < 0.5) return false;
        if (gross > 1.4) return reach == Reach::within && blame_replacement(claims_.all[claim], inside, sums);

        bool is_split = false;
        for (const auto& [method, cost] : sums) {
            if (method == Method::empty || inside.share(cost) < 0.2) continue;
            Claim part = claims_.all[claim];
            part.name = program_.names[method];
            for (size_t node = 1; node < newcomer.size(); ++node) {
                if (newcomer[node] == method && inside.has(node)) claims_.of_node[node] = claims_.all.size();
            }
            claims_.all.push_back(std::move(part));
            is_split = true;
        }
        if (is_split) leftovers_.push_back(claim);
        return is_split;
    }

    // New methods took over from old ones, and only the difference is a change.
    bool blame_replacement(Claim& claim, const Inside& inside, const std::map<Method, Inside::Cost>& newcomers) const {
        const auto by_age = inside.sums_by([&](size_t node) { return program_.owner[node] == program_.anchor[node]; });
        const bool old_code_grew = by_age.contains(true) && inside.share(by_age.at(true)) > 0.5;
        if (old_code_grew) return false;
        claim.name = program_.names[*inside.largest(newcomers, 0)];
        return true;
    }

    void blame_changed_code(Claim& claim, const Inside& inside) const {
        const Method where = inside.innermost_holder();
        if (differs(program_.code_of(claim.name)) && (where == Method::empty || program_.names[where] == claim.name))
            return;
        if (blame_swapped_class(claim, inside) || differs(program_.code_of(claim.name))) return;
        if (question_.inputs_differ || !question_.setting.empty()) return;
        if (const std::string holder = holder_of(inside, program_, *claim.design); differs(program_.code_of(holder))) {
            claim.name = holder;
            return;
        }
        // As when an override was taken away.
        const std::vector<Method> gone = newcomers(inside, inside.total().delta() > 0 ? -1 : 1, true);
        for (const auto& [method, cost] : inside.sums_by([&](size_t node) { return gone[node]; })) {
            if (method == Method::empty || cost.a + cost.b < 0.3 * std::min(inside.total().a, inside.total().b))
                continue;
            claim.name = program_.names[method];
            return;
        }
        const std::optional<Method> outer =
            inside.largest(inside.sums_by([&](size_t node) { return holder_[node]; }), 0.6);
        if (outer) {
            claim.name = program_.names[*outer];
        } else {
            blame_neighbour(claim);
        }
    }

    // Unless changed code leads to it, memory is put down to the method that made it.
    void blame_maker(size_t number) {
        Claim& claim = claims_.all[number];
        const Inside inside(program_, launches_, claims_, number);
        const Method user = question_.kind == Kind::classes ? user_of_loader(inside, *claim.design) : Method::empty;
        const Method maker = user != Method::empty ? user : inside.innermost_holder();
        if (maker != Method::empty && !differs(program_.code_of(claim.name))) claim.name = program_.names[maker];
    }

    // A class loader's own methods only do as they are asked.
    Method user_of_loader(const Inside& inside, const stats::Design& design) const {
        std::set<std::string> loaders;
        for (const auto& [type, change] : inside.changes_by_module({launches_, design}))
            loaders.insert(program_.evidence.costs.names[type]);
        const auto user_at = [&](size_t node) {
            for (; node != 0; node = program_.caller(node)) {
                const Method method = program_.method[node];
                if (method != Method::empty &&
                    !loaders.contains(profile::stable_file(class_of(program_.names[method], profile::FrameKind::java))))
                    return method;
            }
            return Method::empty;
        };
        return inside.largest(inside.sums_by(user_at), 0.6).value_or(Method::empty);
    }

    // A library that did not change costs more because of how the application uses it.
    void blame_application(size_t number) {
        Claim& claim = claims_.all[number];
        const std::optional<Method> named = program_.names.find(claim.name);
        if (!named || application_.has(*named)) return;
        const Inside inside(program_, launches_, claims_, number);
        const auto user =
            inside.largest(inside.sums_by([&](size_t node) { return application_.innermost[node]; }), 0.6);
        // A main method that only starts the library says nothing of what runs there.
        const double waited = inside.change_of_waits({launches_, *claim.design}) / inside.total().delta();
        if (user && (waited > 0.5 || !application_.starts_a_thread(*user))) claim.name = program_.names[*user];
    }

    // A changed method makes objects of a class on one side only, and on that side alone the costly stacks pass
    // through the class: a buffer was added, or a list became a set.
    bool blame_swapped_class(Claim& claim, const Inside& inside) const {
        std::map<std::string_view, Inside::Cost> classes;
        for (size_t node = 1; node < program_.nodes(); ++node) {
            const Inside::Cost& cost = inside.with_callees[node];
            const profile::FrameKind kind = program_.evidence.costs.nodes[node].kind;
            if (cost.a + cost.b == 0 || !(is_java(kind) || is_ruby(kind))) continue;
            const std::string_view type = class_of(program_.symbol(node), kind);
            if (type != class_of(program_.symbol(program_.caller(node)), kind)) classes[type] += cost;
        }
        double best = 0.2;
        const std::string holder = claim.name;
        for (const std::string& name : ran_) {
            const changes::MethodChange& change = program_.code.methods.find(name)->second;
            for (const bool in_b : {false, true}) {
                for (std::string_view made : in_b ? change.gained : change.lost) {
                    if (made.ends_with(".<init>")) made = class_of(made, profile::FrameKind::java);
                    const auto cost = classes.find(made);
                    if (cost == classes.end()) continue;
                    const double with = in_b ? cost->second.b : cost->second.a;
                    const double weight =
                        with / (in_b ? inside.total().b : inside.total().a) * (name == holder ? 2 : 1);
                    if (!(weight > best) || cost->second.a + cost->second.b > 1.05 * with) continue;
                    best = weight;
                    claim.name = name;
                    claim.swapped_class = made;
                    claim.swapped_in = in_b;
                }
            }
        }
        return !claim.swapped_class.empty();
    }

    // How likely a changed method is to have set up the costly one: its change writes a field that the other uses (3)
    // or reads one (2), or the two only share a field (1).
    int tie_between(const std::string& changed, const changes::Place* costly) const {
        const changes::Place* place = program_.place_of(changed);
        if (costly == nullptr || place == nullptr) return 0;
        const changes::MethodChange& change = program_.code.methods.find(changed)->second;
        const auto is_edited = [&](const std::string& mention) {
            return std::ranges::count(change.gained, mention) + std::ranges::count(change.lost, mention) > 0;
        };
        int tie = 0;
        for (const std::string& field : costly->fields) {
            // Ruby's fields do not name their class.
            const bool is_same = field.find('.') != std::string::npos || place->file == costly->file;
            if (is_same && is_edited(field + "=")) return 3;
            if (is_same && is_edited(field)) tie = 2;
            if (is_same && tie == 0) tie = std::ranges::count(place->fields, field) > 0 ? 1 : 0;
        }
        return tie;
    }

    // No changed method is on the stack. One of those with the closest tie to the costly method set it up, if they are
    // few.
    void blame_neighbour(Claim& claim) const {
        if (!question_.gap_is_shown || claim.difference.delta.value / question_.gap.value <= 0.25) return;
        const changes::Place* costly = program_.place_of(claim.name);
        std::vector<std::tuple<int, size_t, std::string>> suspects;
        suspects.reserve(ran_.size());
        for (const std::string& name : ran_)
            suspects.emplace_back(tie_between(name, costly), common_prefix(name, claim.name), name);
        std::ranges::sort(suspects, std::greater{});
        constexpr size_t few = 3;
        if (suspects.empty() || (suspects.size() > few && std::get<0>(suspects[few]) == std::get<0>(suspects[0])))
            return;
        claim.name = std::get<2>(suspects[0]);
        for (size_t i = 1; i < suspects.size() && std::get<0>(suspects[i]) == std::get<0>(suspects[0]); ++i)
            claim.rivals.push_back(std::get<2>(suspects[i]));
    }

    void merge_namesakes() {
        std::vector<size_t> merged(claims_.all.size());
        std::vector<Claim> kept;
        std::vector<bool> is_leftover;
        for (size_t claim = 0; claim < merged.size(); ++claim) {
            merged[claim] = std::ranges::find(kept, claims_.all[claim].name, &Claim::name) - kept.begin();
            if (merged[claim] < kept.size()) continue;
            kept.push_back(std::move(claims_.all[claim]));
            is_leftover.push_back(std::ranges::count(leftovers_, claim) > 0);
        }
        for (size_t& claim : claims_.of_node) claim = claim == Claims::nobody ? claim : merged[claim];
        const stats::CostMatrix costs = costs_by_node(program_, launches_, kept.size(), [&](size_t node) {
            return claims_.is_free(node) ? profile::no_row : claims_.of_node[node];
        });
        for (size_t claim = 0; claim < kept.size(); ++claim) {
            const stats::Difference before = kept[claim].difference;
            stats::Difference& now = kept[claim].difference = stats::test_part(costs[claim], *kept[claim].design);
            const bool holds = now.delta.value * before.delta.value > 0 && now.delta.p_value() < 0.01;
            now.significant = before.significant && (holds || !is_leftover[claim]);
            if (is_leftover[claim] && !holds) kept[claim].name.clear();
        }
        claims_.all = std::move(kept);
    }

    Claims& claims_;
    const Program& program_;
    const Launches& launches_;
    const Question& question_;
    const std::vector<Method>& holder_;
    const std::vector<std::string> ran_;
    const Application application_;
    std::vector<size_t> leftovers_;  // claims from which new methods were split off
};

}  // namespace

void assign_blame(Claims& claims, const Program& program, const Launches& launches, const Question& question,
                  const std::vector<Method>& holder) {
    if (!claims.all.empty()) Blamer(claims, program, launches, question, holder).run();
}

std::vector<std::string> changed_methods_that_ran(const Program& program, const Question& question) {
    std::vector<std::string> names;
    for (const auto& [name, change] : program.code.methods) {
        const std::optional<Calls> calls = question.calls_of(name);
        const bool may_have_run = calls ? calls->a + calls->b > 0 : question.calls.empty() || program.names.find(name);
        if (may_have_run) names.push_back(name);
    }
    std::ranges::stable_sort(names, {}, [&](const std::string& name) {
        const Calls calls = question.calls_of(name).value_or(Calls{});
        return std::pair(program.code_of(name) != Code::changed, -calls.a - calls.b);
    });
    return names;
}

}  // namespace perfgap::causes
