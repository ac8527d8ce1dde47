#include "causes/suspects.h"

#include <algorithm>
#include <cmath>

#include "causes/program.h"
#include "causes/ranking.h"

namespace perfgap::causes {
namespace {

class SuspectFinder {
public:
    SuspectFinder(const Round& natural, const Question& question)
        : question_(question),
          program_(natural.evidence, question.code),
          causes_(rank_causes(natural, nullptr, question).causes) {
        const bool opens_with_method = !causes_.empty() && causes_[0].scope == Scope::method;
        suspects_.is_settled = question.gap_is_shown ? opens_with_method && explained_share() >= 0.7
                                                     : causes_.empty() && question.code.methods.empty();
        std::erase_if(causes_, [](const Cause& cause) { return cause.scope != Scope::method; });
        constexpr size_t most_causes = 4;
        causes_.resize(std::min(causes_.size(), most_causes));
    }

    Suspects run(bool is_frugal) {
        for (const Cause& cause : causes_) {
            for (const std::string* name : {&cause.name, &cause.where}) isolate(*name);
            for (const std::string* name : {&cause.name, &cause.where, &cause.anatomy.caller}) count(*name);
        }
        if (is_frugal && is_beyond_doubt()) return {.counted = suspects_.counted, .is_settled = true};
        // The time of a changed method that is always inlined may show anywhere, or nowhere.
        const std::vector<std::string> changed = changed_methods();
        constexpr size_t few = 12;
        for (const std::string& name : changed) {
            if (changed.size() <= few || is_inlined(name)) isolate(name);
        }
        for (const Cause& cause : causes_) {
            for (const std::string& name : callees_of(cause.where.empty() ? cause.name : cause.where)) {
                isolate(name);
                count(name);
            }
        }
        for (const std::string& name : changed) count(name);
        // Inlining misleads only about CPU time.
        const bool is_waiting =
            !causes_.empty() && causes_[0].is_wait() && causes_[0].delta() / question_.gap.value > 0.6;
        // Only HotSpot can be told to keep a method out of line.
        const bool has_openj9 = program_.evidence.is_openj9[0] || program_.evidence.is_openj9[1];
        if (question_.basis > Basis::elapsed || is_waiting || has_openj9) suspects_.isolated.clear();
        return std::move(suspects_);
    }

private:
    // One changed method explains the gap, and inlining cannot have given it the time of another.
    bool is_beyond_doubt() const {
        if (!suspects_.is_settled || causes_.empty() || !differs(causes_[0].code)) return false;
        const auto is_other_change = [&](const std::string& name) {
            return name != causes_[0].name && differs(program_.code_of(name));
        };
        return std::ranges::none_of(callees_of(causes_[0].name), is_other_change) &&
               (causes_[0].where.empty() || std::ranges::none_of(callees_of(causes_[0].where), is_other_change));
    }

    double explained_share() const {
        double sum = 0;
        for (const Cause& cause : causes_)
            sum += cause.difference.significant && cause.scope == Scope::method ? cause.delta() : 0;
        return sum / question_.gap.value;
    }

    void count(const std::string& name) {
        if (!name.empty()) suspects_.counted.push_back(name);
    }

    // A method that only one side has would be slowed on that side alone.
    void isolate(const std::string& name) {
        const std::optional<Method> method = program_.names.find(name);
        const changes::Place* place = program_.place_of(name);
        const bool is_of_jvm = method ? is_java(program_.facts(*method).kind) : place != nullptr && place->size > 0;
        const bool is_on_both =
            program_.code_of(name) <= Code::changed && (!method || program_.facts(*method).only_side == 0);
        if (!name.empty() && is_of_jvm && is_on_both) suspects_.isolated.push_back(name);
    }

    double sum_of(std::string_view name, double FrameFacts::OfSide::* fact) const {
        double sum = 0;
        for (const FrameFacts* frames : program_.facts(program_.names.find(name).value_or(Method::empty)).frames)
            sum += frames->sides[0].*fact + frames->sides[1].*fact;
        return sum;
    }

    bool is_inlined(std::string_view name) const {
        return sum_of(name, &FrameFacts::OfSide::inlined) > 0.2 * sum_of(name, &FrameFacts::OfSide::on_stack);
    }

    // The costliest first.
    std::vector<std::string> changed_methods() const {
        std::vector<std::pair<double, std::string>> ranked;
        ranked.reserve(question_.code.methods.size());
        for (const auto& [name, change] : question_.code.methods)
            ranked.emplace_back(-sum_of(name, &FrameFacts::OfSide::on_stack), name);
        std::ranges::sort(ranked);
        std::vector<std::string> names(ranked.size());
        std::ranges::transform(ranked, names.begin(), [](const auto& one) { return one.second; });
        return names;
    }

    // The JVM may have given their time to the caller, even all of it, so that no sample shows them as inlined.
    std::vector<std::string> callees_of(std::string_view caller) const {
        const std::optional<Method> outer = program_.names.find(caller);
        std::set<std::pair<double, std::string>> ranked;
        for (size_t node = 1; node < program_.nodes(); ++node) {
            const Method method = program_.method[node];
            if (method == Method::empty || method == outer || program_.owner[program_.caller(node)] != outer) continue;
            double weight = 0;
            for (const FrameFacts* frames : program_.facts(method).frames) {
                const auto& [a, b] = frames->sides;
                weight += a.inlined + b.inlined + std::abs(b.on_stack - a.on_stack);
            }
            ranked.emplace(-weight, program_.names[method]);
        }
        constexpr size_t most = 4;
        std::vector<std::string> names;
        for (const auto& [cost, name] : ranked) {
            if (names.size() < most) names.push_back(name);
        }
        return names;
    }

    const Question& question_;
    const Program program_;
    std::vector<Cause> causes_;
    Suspects suspects_;
};

}  // namespace

Suspects choose_suspects(const Round& natural, const Question& question, bool is_frugal) {
    return SuspectFinder(natural, question).run(is_frugal);
}

}  // namespace perfgap::causes
