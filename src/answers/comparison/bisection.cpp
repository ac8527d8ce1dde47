#include "answers/comparison/bisection.h"

#include <fmt/format.h>

#include "answers/comparison/verdicts.h"
#include "base/units.h"
#include "report/estimates.h"

namespace perfgap::answers {
namespace {

using experiment::Bisection;
using experiment::Commit;
using experiment::Sighting;

std::string with_subject(const Commit& commit) { return fmt::format("{} \"{}\"", commit.short_hash(), commit.subject); }

std::string whole_gap(const Bisection& bisection) {
    const experiment::Judgement& ends = bisection.ends;
    const std::vector<Commit>& commits = bisection.lines.front().commits;
    const report::EstimateCells change =
        report::percent_change(ends.change.fraction, ends.interval.low, ends.interval.high);
    return fmt::format("From {} to {}, {}{} changed by {} ({}).", commits.front().title(), commits.back().title(),
                       ends.series.traits.label, ends.series.benchmark.empty() ? "" : " of " + ends.series.benchmark,
                       change.value.shown, change.range());
}

std::vector<std::string> sentences_on_step(const Bisection& bisection, const Bisection::Line& line) {
    const experiment::Step& step = *line.search.step;
    const Commit& commit = line.commits[step.after];
    const double share = share_of_gap(step.judgement, bisection.ends);
    std::vector<std::string> sentences;
    if (const size_t count = step.after - step.before; count > 1) {
        sentences.push_back(fmt::format(
            "The gap came with one of the {} commits from {} to {}. All but the last could not be built or run.", count,
            line.commits[step.before + 1].short_hash(), commit.short_hash()));
    } else if (step.is_partial) {
        sentences.push_back(fmt::format("The gap came in several steps. {} of it came with {}.", format_percent(share),
                                        with_subject(commit)));
        sentences.push_back(fmt::format("To find the rest, bisect up to {} and from {} on.",
                                        line.commits[step.before].short_hash(), commit.short_hash()));
    } else {
        sentences.push_back(fmt::format("The gap came with {}, with a probability of {}.", with_subject(commit),
                                        step.probability > 0.999 ? "over 99.9%" : format_percent(step.probability)));
    }
    if (&line != &bisection.lines.back()) {
        sentences.emplace_back("That is a merge, on whose branch the gap came in small steps.");
    } else if (commit.parents.size() > 1 && step.after == step.before + 1) {
        sentences.emplace_back("That is a merge, whose branch does not show the gap by itself.");
    } else if (bisection.lines.size() > 1) {
        const Bisection::Line& outer = bisection.lines.front();
        sentences.push_back(fmt::format("It was merged by {}.", outer.commits[outer.search.step->after].short_hash()));
    }
    return sentences;
}

report::Table steps_table(const Bisection& bisection) {
    constexpr std::array states{"good", "bad", "skipped", "unknown"};
    const experiment::Series& ends = bisection.ends.series;
    report::Table table{.key = "steps",
                        .title = "Commits that were tried, the oldest first",
                        .columns = {{"commit"},
                                    {"runs"},
                                    {"state"},
                                    {"mean", ends.traits.label},
                                    {"subject"},
                                    {"failure", "", report::Audience::scripts}},
                        .default_limit = 40,
                        .detail = bisection.line_of_step() != nullptr || bisection.lines.empty(),
                        .sorting = report::Sorting::none};
    std::set<std::string> listed;
    for (const auto& [commits, search] : bisection.lines) {
        for (size_t place = 0; place < commits.size(); ++place) {
            const Commit& commit = commits[place];
            const Sighting& sighting = search.sightings[place];
            if ((sighting.values.empty() && sighting.state != Sighting::skipped) || !listed.insert(commit.hash).second)
                continue;
            const auto failure = bisection.failures.find(commit.hash);
            table.rows.push_back(
                {{commit.hash, commit.short_hash()},
                 report::count(std::ssize(sighting.values)),
                 report::text(states[sighting.state]),
                 quantity(stats::summarize(sighting.values).mean, ends.traits.unit),
                 report::text(commit.subject),
                 failure != bisection.failures.end() ? report::text(failure->second) : report::Cell{}});
        }
    }
    return table;
}

}  // namespace

Verdicts judge_bisection(const Bisection& bisection, const VerdictRequest& request) {
    std::vector<std::string> warnings;
    add_notes(bisection.comparison, warnings);
    Verdicts verdicts = judge_experiment(bisection.comparison, request, std::move(warnings));
    report::Document& document = verdicts.document;
    document.title = "perfgap bisect";
    std::vector<std::string> opening;
    report::Cell commit, probability;
    if (const Bisection::Line* line = bisection.line_of_step()) {
        const experiment::Step& step = *line->search.step;
        opening = sentences_on_step(bisection, *line);
        document.closing.insert(document.closing.begin(), whole_gap(bisection));
        if (step.after == step.before + 1) commit = report::text(line->commits[step.after].hash);
        if (step.after == step.before + 1) probability = report::number(step.probability);
    } else if (bisection.lines.empty()) {
        opening = {"No commit is named, because no gap is shown between the two ends."};
    } else {
        opening = {
            "No commit is named: none was found that holds a quarter of the gap. It came in many small steps, or the "
            "runs are too noisy."};
    }
    document.headline.insert(document.headline.begin(), opening.begin(), opening.end());
    document.summary.insert(document.summary.end(), {{"commit", "", commit}, {"probability", "", probability}});
    document.tables.insert(document.tables.begin(), steps_table(bisection));
    return verdicts;
}

}  // namespace perfgap::answers
