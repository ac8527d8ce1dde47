#include "jit/census.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace perfgap::jit {
namespace {

void add_known(double& sum, double& known, double value) { sum = known++ == 0 ? value : sum + value; }

void add_to_totals(TierTotals& totals, const Compilation& compilation) {
    ++totals.compilations;
    if (compilation.osr) ++totals.osr;
    if (compilation.code_bytes > 0) add_known(totals.code_bytes, totals.sized, compilation.code_bytes);
    if (!std::isnan(compilation.seconds)) add_known(totals.seconds, totals.timed, compilation.seconds);
}

double count_of(const Incidents& incidents) {
    if (incidents.detail == Detail::nothing) return unknown;
    return static_cast<double>(incidents.listed.size() + incidents.unlisted);
}

double count_of(const std::optional<uint64_t>& count) { return count ? static_cast<double>(*count) : unknown; }

void add_to_census(Census& census, const CompilerRun& run) {
    TierTotals own;
    for (const Compilation& compilation : run.compilations) {
        add_to_totals(own, compilation);
        add_to_totals(census.tiers[compilation.tier], compilation);
        add_to_totals(census.all, compilation);
        if (compilation.is_first) ++census.methods;
        if (compilation.is_recompilation) ++census.recompilations;
    }
    census.lists_all = census.lists_all && run.lists_all;
    census.deoptimisations += count_of(run.deoptimisations);
    census.failures += count_of(run.failures);
    census.native_wrappers += count_of(run.native_wrappers);
    census.counted_by_jvm += count_of(run.counted_by_jvm);
    // Two files of one launch differ by the few compilations at its very end.
    const auto is_whole = [&](double known) { return run.lists_all && known >= 0.99 * own.compilations; };
    census.code_bytes += is_whole(own.sized) ? own.code_bytes : unknown;
    census.compile_seconds += is_whole(own.timed) && own.timed > 0 ? own.seconds : run.compile_seconds;
}

// 1, 2 or 5 times a power of ten.
double round_length_above(double seconds) {
    const double power = std::pow(10.0, std::floor(std::log10(std::max(seconds, 0.001))));
    for (const double factor : {1, 2, 5}) {
        if (power * factor > seconds) return power * factor;
    }
    return power * 10;
}

template <typename Row>
std::vector<Row> rows_of(std::map<std::string, Row>& by_method) {
    std::vector<Row> rows;
    rows.reserve(by_method.size());
    for (auto& [method, row] : by_method) {
        row.method = method;
        rows.push_back(std::move(row));
    }
    return rows;
}

}  // namespace

Census census_of(std::span<const CompilerRun> runs) {
    Census census;
    for (const CompilerRun& run : runs) add_to_census(census, run);
    if (!census.lists_all) census.methods = census.recompilations = unknown;
    return census;
}

std::vector<Churn> churn_of(std::span<const CompilerRun> runs) {
    std::map<std::string, Churn> by_method;
    std::map<std::string, std::map<std::string, uint64_t>> reasons;
    for (const CompilerRun& run : runs) {
        std::vector<Churn> by_id(run.names.size());
        for (const Compilation& compilation : run.compilations) {
            ++by_id[index_of(compilation.method)].compilations;
            if (compilation.is_recompilation) ++by_id[index_of(compilation.method)].recompilations;
        }
        for (const Incident& incident : run.deoptimisations.listed) {
            ++by_id[index_of(incident.method)].deoptimisations;
            if (incident.reason != NameId::empty) ++reasons[run.names[incident.method]][run.names[incident.reason]];
        }
        for (size_t id = 0; id < by_id.size(); ++id) {
            Churn& sum = by_method[run.names[static_cast<NameId>(id)]];
            for (const auto part : {&Churn::compilations, &Churn::recompilations, &Churn::deoptimisations})
                sum.*part += by_id[id].*part;
        }
    }
    std::erase_if(by_method,
                  [](const auto& row) { return row.second.recompilations + row.second.deoptimisations == 0; });
    for (const auto& [method, counts] : reasons) {
        by_method[method].reason = std::ranges::max_element(counts, {}, [](const auto& r) { return r.second; })->first;
    }
    std::vector<Churn> rows = rows_of(by_method);
    std::ranges::stable_sort(rows, std::greater{}, [](const Churn& c) { return c.recompilations + c.deoptimisations; });
    return rows;
}

std::vector<Failure> failures_of(std::span<const CompilerRun> runs) {
    std::map<std::tuple<std::string, std::string, Tier>, uint64_t> counts;
    for (const CompilerRun& run : runs) {
        for (const Incident& failure : run.failures.listed)
            ++counts[{run.names[failure.method], run.names[failure.reason], failure.tier}];
        for (const Incident& refusal : run.refusals)
            counts.try_emplace({run.names[refusal.method], run.names[refusal.reason], refusal.tier});
    }
    std::vector<Failure> rows;
    rows.reserve(counts.size());
    for (const auto& [key, count] : counts) rows.push_back({get<0>(key), get<1>(key), get<2>(key), count});
    // A refusal is for good, whereas most failures are tried again.
    std::ranges::stable_sort(rows, std::greater{}, [](const Failure& f) { return std::pair(f.count == 0, f.count); });
    return rows;
}

tsl::robin_map<NameId, NameId> obstacles_of(const CompilerRun& run) {
    tsl::robin_map<NameId, NameId> obstacles;
    for (const auto* incidents : {&run.failures.listed, &run.refusals}) {
        for (const Incident& incident : *incidents) obstacles[incident.method] = incident.reason;
    }
    return obstacles;
}

std::vector<Laggard> laggards_of(std::span<const CompilerRun> runs) {
    std::map<std::string, Laggard> by_method;
    uint64_t late_samples = 0;
    for (const CompilerRun& run : runs) {
        if (run.heat.samples == 0) continue;
        late_samples += run.heat.late_samples;
        std::vector<Tier> best(run.names.size());
        for (const Compilation& c : run.compilations)
            best[index_of(c.method)] = std::max(best[index_of(c.method)], c.tier);
        const auto obstacles = obstacles_of(run);
        for (const auto& [method, heat] : run.heat.methods) {
            Laggard& sum = by_method[run.names[method]];
            for (const auto part : {&MethodHeat::self, &MethodHeat::interpreted, &MethodHeat::low_tier,
                                    &MethodHeat::late, &MethodHeat::late_slow}) {
                sum.heat.*part += heat.*part;
            }
            sum.tier = std::max(sum.tier, best[index_of(method)]);
            if (obstacles.contains(method)) sum.reason = run.names[obstacles.at(method)];
        }
    }
    constexpr uint64_t least_samples = 3;
    std::vector<Laggard> rows = rows_of(by_method);
    std::erase_if(rows, [](const Laggard& row) {
        return row.heat.late_slow < least_samples || 2 * row.heat.late_slow < row.heat.late;
    });
    for (Laggard& row : rows) row.share = static_cast<double>(row.heat.late_slow) / static_cast<double>(late_samples);
    std::ranges::stable_sort(rows, std::greater{}, &Laggard::share);
    return rows;
}

Timeline timeline_of(std::span<const CompilerRun> runs, size_t most_slices) {
    const auto is_known = [](double time) { return std::isfinite(time); };
    double end = -1;
    for (const CompilerRun& run : runs) {
        for (const Compilation& c : run.compilations) end = is_known(c.time) ? std::max({end, c.time, 0.0}) : end;
        for (const Incident& i : run.deoptimisations.listed)
            end = is_known(i.time) ? std::max({end, i.time, 0.0}) : end;
    }
    if (end < 0) return {};
    Timeline timeline{.slice_seconds = round_length_above(end / static_cast<double>(most_slices))};
    const auto place_of = [&](double time) {
        return static_cast<size_t>(std::max(time, 0.0) / timeline.slice_seconds);
    };
    timeline.slices.resize(place_of(end) + 1);
    for (const CompilerRun& run : runs) {
        for (const Compilation& compilation : run.compilations) {
            if (!is_known(compilation.time)) continue;
            Timeline::Slice& slice = timeline.slices[place_of(compilation.time)];
            ++slice.tiers[compilation.tier];
            ++slice.compilations;
            slice.code_bytes += compilation.code_bytes;
        }
        for (const Incident& incident : run.deoptimisations.listed) {
            if (is_known(incident.time)) ++timeline.slices[place_of(incident.time)].deoptimisations;
        }
    }
    return timeline;
}

}  // namespace perfgap::jit
