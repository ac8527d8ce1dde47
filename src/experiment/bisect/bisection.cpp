#include "experiment/bisect/bisection.h"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "base/user_folders.h"
#include "experiment/bisect/journal.h"
#include "experiment/running/context.h"
#include "experiment/verdicts/evidence.h"
#include "experiment/verdicts/inquiry.h"

namespace perfgap::experiment {
namespace {

constexpr const char* ends_name = "ends";

void leave_out_profiles(Plan& plan) {
    plan.follow_up = false;
    plan.profile = plan.judges("live_heap");
}

class Bisector {
public:
    Bisector(const Plan& plan, Path folder, const StandardsSetter& set_standards, const Observer& observer)
        : folder_(std::move(folder)),
          set_standards_(set_standards),
          observer_(observer),
          quiet_{.activity = observer.activity, .warn = observer.warn},
          builds_(plan, observer) {}

    Bisection run(const std::string& good, const std::string& bad) && {
        Repository& repository = builds_.repository();
        std::vector<Commit> line = repository.line_between(repository.commit_named(good), repository.commit_named(bad));
        observer_.tell(fmt::format("Looking for a gap over {} commit{}", line.size() - 1, line.size() == 2 ? "" : "s"));
        const Manifest ends = compare(line.front(), line.back(), ends_name, false);
        result_.comparison = ends.experiment;
        if (!choose_subject(ends.experiment)) return std::move(result_);
        journal_.emplace(folder_ / "launches.json",
                         fmt::format("{} {} {}", ends.id, result_.ends.series.metric, benchmark_));
        for (std::optional<Judgement> gap = result_.ends; gap; gap = go_into_merge(line)) search(line, *gap);
        return std::move(result_);
    }

private:
    Manifest compare(const Commit& before, const Commit& after, const std::string& name, bool with_causes) {
        PlanOfRevisions built = builds_.plan_for({before, after});
        built.plan.only_benchmark = source_;
        built.plan.tolerated.reset();
        if (!with_causes) leave_out_profiles(built.plan);
        Manifest fresh = manifest_for(built.plan);
        set_standards_(fresh.experiment);
        Store store(folder_ / name, std::move(fresh));
        store.manifest().patch = std::move(built.patch);
        std::ranges::for_each(store.notices(), observer_.tell);
        run_experiment(built.plan, store, observer_, investigate);
        for (const Pairing& pairing : pairings_of(store.manifest().experiment)) {
            if (const std::string failure = failure_in(store.manifest().experiment, pairing); !failure.empty())
                throw JobFailure("{}", failure);
        }
        return store.manifest();
    }

    // Of several benchmarks or metrics, the clearest loss, or else the clearest gain.
    bool choose_subject(const Experiment& experiment) {
        const std::vector<Judgement> judgements = judge(experiment);
        result_.ends = *std::ranges::max_element(judgements, {}, [](const Judgement& one) {
            return std::tuple(one.series.primary, differs(one), one.verdict == Verdict::worse, -one.p_value());
        });
        const std::vector<Pairing> pairings = pairings_of(experiment);
        benchmark_ = std::ranges::find(pairings, result_.ends.series.benchmark, &Pairing::name)->option_set;
        source_ = experiment.source_of(benchmark_);
        for (const Launch& launch : experiment.launches) {
            usual_signs_.insert(launch.failure_signs.begin(), launch.failure_signs.end());
            seconds_of_launch_ += launch.seconds / static_cast<double>(experiment.launches.size());
        }
        return differs(result_.ends);
    }

    std::optional<Judgement> subject_in(const Experiment& experiment) const {
        for (const Judgement& judgement : judge(experiment)) {
            const Series &series = judgement.series, &wanted = result_.ends.series;
            if (series.metric == wanted.metric && series.benchmark == wanted.benchmark) return judgement;
        }
        return std::nullopt;
    }

    double launch_once(const Commit& commit) {
        PlanOfRevisions built = builds_.plan_for({commit});
        Plan& plan = built.plan;
        leave_out_profiles(plan);
        plan.variants.front().name = commit.short_hash();
        plan.stopping = {.runs = 1};
        plan.discard = 0;
        plan.only_benchmark = source_;
        const ScratchFolder scratch;
        Store store(scratch.path(), manifest_for(plan));
        run_experiment(plan, store, quiet_, investigate);
        for (const Launch& launch : store.manifest().experiment.launches) {
            for (const std::string& sign : launch.failure_signs) {
                if (!usual_signs_.contains(sign)) throw JobFailure("{} failed with {}", launch.variant, sign);
            }
            const auto value = launch.metrics.find(result_.ends.series.metric);
            if (counts(launch) && launch.option_set == benchmark_ && value != launch.metrics.end())
                return value->second;
        }
        throw JobFailure("{} gave no {}", commit.short_hash(), result_.ends.series.traits.label);
    }

    template <typename Attempt>
    auto unless_it_fails(const Commit& commit, const Attempt& attempt) -> decltype(attempt()) {
        try {
            return attempt();
        } catch (const JobFailure& failure) {
            const std::string_view why = failure.what();
            result_.failures[commit.hash] = why.substr(0, why.find('\n'));
            // The first such commit shows its output, which mostly is that of the others too.
            observer_.tell("Stepping round a commit: " +
                           (result_.failures.size() == 1 ? std::string(why) : result_.failures[commit.hash]));
            return std::nullopt;
        }
    }

    std::optional<double> launch(const Commit& commit) {
        if (const std::optional<double> stored = journal_->replay(commit.hash)) return stored;
        return unless_it_fails(commit, [&]() -> std::optional<double> {
            const double value = launch_once(commit);
            journal_->add(commit.hash, value);
            return value;
        });
    }

    std::optional<Judgement> compare_within(const Commit& before, const Commit& after, bool with_causes) {
        observer_.tell(fmt::format("Comparing {} with {}", after.short_hash(), before.short_hash()));
        return unless_it_fails(after, [&] {
            last_compared_ =
                compare(before, after, before.short_hash() + '-' + after.short_hash(), with_causes).experiment;
            return subject_in(last_compared_);
        });
    }

    void search(const std::vector<Commit>& line, const Judgement& ends) {
        const auto progress = [&](size_t place, size_t likeliest, double probability) {
            observer_.tell(fmt::format("tried {}; the likeliest is {} ({})", line[place].short_hash(),
                                       line[likeliest].short_hash(), format_percent(probability)));
        };
        Search found = search_line(
            line.size(), ends,
            {.launch = [&](size_t place) { return launch(line[place]); },
             .compare = [&](size_t before, size_t after) { return compare_within(line[before], line[after], true); },
             .progress = progress,
             .launches_per_build = [&] { return builds_.seconds_of_build() / seconds_of_launch_; }});
        if (found.step) result_.comparison = last_compared_;
        result_.lines.push_back({line, std::move(found)});
    }

    // If the step is a merge whose branch has the gap by itself, `line` becomes that branch.
    std::optional<Judgement> go_into_merge(std::vector<Commit>& line) {
        const std::optional<Step>& step = result_.lines.back().search.step;
        if (!step || step->after != step->before + 1) return std::nullopt;
        Repository& repository = builds_.repository();
        for (const std::string& parent : line[step->after].parents) {
            const std::optional<Commit> base = repository.merge_base(line[step->before].hash, parent);
            if (!base || base->hash == parent) continue;
            const Commit tip = repository.commit_named(parent);
            std::optional<Judgement> gap = compare_within(*base, tip, false);
            if (!gap || !differs(*gap) || share_of_gap(*gap, step->judgement) < 0.5) continue;
            line = repository.line_between(*base, tip);
            return gap;
        }
        return std::nullopt;
    }

    const Path folder_;
    const StandardsSetter& set_standards_;
    const Observer &observer_, quiet_;
    Builds builds_;
    std::optional<Journal> journal_;
    std::string benchmark_, source_;  // the option set in which the gap is followed, and the plan's
    std::set<std::string> usual_signs_;
    double seconds_of_launch_ = 0;
    Experiment last_compared_;
    Bisection result_;
};

}  // namespace

const Bisection::Line* Bisection::line_of_step() const {
    const auto found =
        std::find_if(lines.rbegin(), lines.rend(), [](const Line& line) { return line.search.step.has_value(); });
    return found != lines.rend() ? &*found : nullptr;
}

Bisection bisect(const Plan& plan, const std::string& good, const std::string& bad, const Path& folder,
                 const StandardsSetter& set_standards, const Observer& observer) {
    if (exists(folder) && !std::filesystem::is_empty(folder) && !exists(folder / ends_name))
        throw Error("{} is not empty and holds no bisection; give --out a new directory", folder.string());
    return Bisector(plan, absolute(folder), set_standards, observer).run(good, bad);
}

Path new_bisection_folder() {
    const auto state = user_state_folder();
    if (!state) throw Error("neither XDG_STATE_HOME nor HOME is set; give --out DIR");
    return *state / "bisections" / fmt::format("{:%Y%m%d-%H%M%S}-{}", fmt::localtime(std::time(nullptr)), getpid());
}

}  // namespace perfgap::experiment
