#include "causes/round.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "causes/anatomy.h"
#include "causes/blame.h"
#include "causes/changed_methods.h"
#include "causes/flat.h"
#include "causes/tightest.h"

namespace perfgap::causes {
namespace {

// Of all cost. Launches differ by more than this in ways that no model of their noise holds.
constexpr double least_share = 0.002;

bool is_counted(Basis basis) { return basis == Basis::bytes || basis == Basis::stalls || basis == Basis::memory; }

class Examination {
public:
    Examination(const Round& round, const Question& question)
        : question_(question),
          evidence_(round.evidence),
          program_(evidence_, question.code),
          launches_(launches_for(evidence_, question)),
          counts_(design_for_counts(evidence_, launches_)),
          ruled_{launches_, is_counted(question.basis) ? counts_ : round.ruler.ruled},
          plain_{launches_, is_counted(question.basis) ? counts_ : round.ruler.plain},
          claims_(program_) {}

    Findings run() {
        Findings findings;
        constexpr size_t few = 3;
        if (const std::vector<std::string> ran = changed_methods_that_ran(program_, question_); ran.size() <= few) {
            for (const std::string& name : ran) findings.changed.push_back(describe_method(program_, question_, name));
        }
        if (question_.basis == Basis::none || launches_.empty()) return findings;
        search();
        for (size_t claim = 0; claim < claims_.all.size(); ++claim) {
            if (!claims_.all[claim].name.empty())
                findings.causes.push_back(describe_claim(program_, launches_, question_, claims_, claim));
        }
        findings.collector = of_module(program_.collector);
        findings.compiler = of_module(program_.compiler);
        findings.cpu_queue = of_module(program_.cpu_queue);
        findings.total = total_of(plain_);
        if (!evidence_.bytes.empty()) {
            const stats::Difference bytes = total_of({evidence_.bytes, design_for_counts(evidence_, evidence_.bytes)});
            findings.bytes = std::max(bytes.a, bytes.b);
        }
        findings.methods = changes_by_method();
        if (!question_.setting.empty()) findings.rest = describe_rest();
        return findings;
    }

private:
    static stats::Difference total_of(const Ledger& ledger) {
        return stats::test_part(profile::gather(ledger.launches, 1, [](const auto&) { return size_t{0}; })[0],
                                ledger.design);
    }

    stats::Difference of_module(std::optional<NameId> module) const {
        const auto row_of = [&](const auto& entry) { return entry.module == module ? 0 : profile::no_row; };
        stats::Difference change = stats::test_part(profile::gather(launches_, 1, row_of)[0], ruled_.design);
        change.significant = change.delta.p_value() < question_.alpha / 10;
        return change;
    }

    void search() {
        const stats::Difference total = total_of(ruled_);
        least_ = least_share * total.a;
        // Without a gap in the totals, there is most likely nothing to find.
        const double rate = question_.gap_is_shown ? question_.alpha : question_.alpha / 3;
        changed_ = test_changed_methods(program_, ruled_, question_, rate);
        claim_changed(true, 0);
        claim_tightest(claims_, program_, ruled_, {rate / 2, least_, 0, question_.gap_is_shown});
        // The ruler hides a change that is spread over most of the code, and makes the other code look cheaper.
        if (question_.gap_is_shown && explained() < 0.6) {
            claims_ = Claims(program_);
            claim_changed(true, question_.direction());
            claim_tightest(claims_, program_, ruled_, {rate / 2, least_, question_.direction(), true});
            if (stats::scale_change(ruled_.design).p_value() < question_.alpha) measure_without_ruler();
            const double least = std::max(least_, 0.1 * std::abs(question_.gap.value));
            claim_tightest(claims_, program_, plain_, {rate, least, question_.direction(), true});
        }
        if (explained() < 0.6) claim_changed(false, question_.direction());
        if (question_.gap_is_shown && explained() < 0.25) {
            const double least = 0.25 * std::abs(question_.gap.value);
            claim_tightest(claims_, program_, plain_, {rate, least, question_.direction(), false, true});
        }
        assign_blame(claims_, program_, launches_, question_, changed_.holder);
    }

    // The ruler moved with the side, as when most methods are called more often, so it has shrunk what was found.
    void measure_without_ruler() {
        const stats::CostMatrix costs = costs_by_node(program_, launches_, claims_.all.size(), [&](size_t node) {
            return claims_.is_free(node) ? profile::no_row : claims_.of_node[node];
        });
        for (size_t number = 0; number < claims_.all.size(); ++number) {
            Claim& claim = claims_.all[number];
            stats::Difference plain = stats::test_part(costs[number], plain_.design);
            if (plain.delta.p_value() > question_.alpha) continue;
            plain.significant = claim.difference.significant;
            claim.difference = plain;
            claim.design = &plain_.design;
        }
    }

    double explained() const {
        double sum = 0;
        for (const Claim& claim : claims_.all) sum += std::max(0.0, claim.difference.delta.value / question_.gap.value);
        return question_.gap_is_shown || sum == 0 ? sum : 1;
    }

    // Whether it makes new calls that cost something, and its whole cost may have grown by as much.
    bool does_new_work(size_t row) const {
        const stats::Estimate& delta = changed_.differences[row].delta;
        const double work = std::abs(changed_.new_work[row]);
        return work > 5 * least_ && work < std::abs(delta.value) + 3 * delta.standard_error;
    }

    // Those that are not significant are leads, if they are clear enough to be worth a look.
    void claim_changed(bool significant, double direction) {
        const std::vector<stats::Difference>& differences = changed_.differences;
        std::vector<size_t> rows(differences.size());
        std::iota(rows.begin(), rows.end(), 0);
        std::erase_if(rows, [&](size_t row) {
            const stats::Estimate& delta = differences[row].delta;
            if (differences[row].significant != significant || !(std::abs(delta.value) > least_)) return true;
            return delta.value * direction < 0 || (!significant && delta.p_value() > 0.2 && !does_new_work(row));
        });
        std::ranges::stable_sort(rows, std::greater{}, [&](size_t row) {
            const stats::Estimate& delta = differences[row].delta;
            if (significant) return std::abs(delta.value);
            return std::max(std::abs(delta.value) - delta.standard_error,
                            does_new_work(row) ? std::abs(changed_.new_work[row]) : 0);
        });
        rows.resize(std::min<size_t>(rows.size(), significant ? 20 : 3));
        for (const size_t row : rows) {
            const auto method = static_cast<Method>(row);
            Claim claim{program_.names[method], Scope::method, differences[row], &ruled_.design};
            claim.does_new_work = does_new_work(row);
            claims_.add(std::move(claim), [&](size_t node) { return changed_.holder[node] == method; });
        }
    }

    std::map<std::string, stats::Estimate, std::less<>> changes_by_method() const {
        const stats::CostMatrix own = costs_by_node(program_, launches_, program_.names.size(),
                                                    [&](size_t node) { return index_of(program_.owner[node]); });
        std::map<std::string, stats::Estimate, std::less<>> changes;
        for (size_t row = 1; row < own.rows(); ++row) {
            const bool is_holder = changed_.differences[row].samples > 0;
            changes[program_.names[static_cast<Method>(row)]] =
                (is_holder ? changed_.differences[row] : stats::test_part(own[row], ruled_.design)).delta;
        }
        return changes;
    }

    Cause describe_rest() const {
        Claims rest(program_);
        rest.add({question_.setting, Scope::setting, {}, &plain_.design}, [&](size_t node) {
            if (claims_.is_free(node)) return true;
            const Claim& claim = claims_.all[claims_.of_node[node]];
            return !claim.difference.significant || !differs(program_.code_of(claim.name));
        });
        return describe_claim(program_, launches_, question_, rest, 0);
    }

    const Question& question_;
    const Evidence& evidence_;
    const Program program_;
    const Launches launches_;
    const stats::Design counts_;
    const Ledger ruled_, plain_;
    Claims claims_;
    ChangedMethods changed_;
    double least_ = 0;
};

}  // namespace

Launches launches_for(const Evidence& evidence, const Question& question) {
    const Basis basis = question.basis;
    const WaitingLedgers& waiting = evidence.waiting;
    for (size_t i = 0; i < held_kinds.size(); ++i) {
        if (basis == Basis::memory && held_kinds[i].first == question.kind) return evidence.held[i];
    }
    if (basis == Basis::bytes) return evidence.bytes;
    if (basis == Basis::stalls) return waiting.stalls;
    if (basis != Basis::elapsed) return evidence.costs.launches;
    if (waiting.held_up.empty()) return waiting.shared;
    return with_usual_cpu_queue(waiting.held_up, evidence.launches_a, evidence.costs.names);
}

Findings examine(const Round& round, const Question& question) {
    if (is_flat(round.evidence) && question.basis == Basis::main_event) return {.causes = flat_causes(round, question)};
    return Examination(round, question).run();
}

}  // namespace perfgap::causes
