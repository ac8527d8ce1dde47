#include "jit/combine.h"

#include <algorithm>
#include <cmath>

namespace perfgap::jit {
namespace {

using CompilationsById = tsl::robin_map<uint64_t, const Compilation*, NumberHash>;

CompilationsById index_by_id(const CompilerRun& run) {
    CompilationsById by_id;
    for (const Compilation& compilation : run.compilations) by_id[compilation.id] = &compilation;
    by_id.erase(0);
    return by_id;
}

// Whether what `other` says about compile ids fits the compilations of `run`.
bool confirms(const CompilerRun& run, const CompilerRun& other) {
    const CompilationsById by_id = index_by_id(run);
    tsl::robin_map<uint64_t, bool, NumberHash> fits;
    // JFR tells of deoptimisations even when its threshold hides compilations, but names the inlined method.
    for (const Incident& incident : other.deoptimisations.listed) {
        const auto own = by_id.find(incident.compile_id);
        if (own != by_id.end() && incident.tier != Tier::none) fits[own->first] = own->second->tier == incident.tier;
    }
    for (const Compilation& theirs : other.compilations) {
        const auto own = by_id.find(theirs.id);
        if (own == by_id.end()) continue;
        const std::string &name = run.names[own->second->method], &their_name = other.names[theirs.method];
        const bool has_names = !name.ends_with(']') && !their_name.ends_with(']');
        fits[own->first] = own->second->tier == theirs.tier && (!has_names || name == their_name);
    }
    constexpr size_t least_clues = 5, clues_per_misfit = 200;  // a torn line may have garbled one
    const auto misfits =
        static_cast<size_t>(std::ranges::count_if(fits, [](const auto& clue) { return !clue.second; }));
    const size_t expected = std::min(by_id.size(), other.compilations.size());
    return fits.size() >= std::max(least_clues, expected / 2) && misfits <= fits.size() / clues_per_misfit;
}

class Merger {
public:
    Merger(CompilerRun& run, const CompilerRun& other) : run_(run), other_(other) {}

    void merge() {
        run_.file += " + " + other_.file;
        run_.warnings.insert(run_.warnings.end(), other_.warnings.begin(), other_.warnings.end());
        fill_compilations();
        if (!run_.counted_by_jvm) run_.counted_by_jvm = other_.counted_by_jvm;
        if (std::isnan(run_.compile_seconds)) run_.compile_seconds = other_.compile_seconds;
        take_if_better(run_.deoptimisations, other_.deoptimisations);
        take_if_better(run_.failures, other_.failures);
        if (run_.refusals.empty()) run_.refusals = translated(other_.refusals);
        if (other_.decisions().size() > run_.decisions().size()) {
            run_.by_c1 = translated(other_.by_c1);
            run_.by_c2 = translated(other_.by_c2);
        }
        if (other_.heat.samples > run_.heat.samples) take_heat();
    }

private:
    NameId name(NameId theirs) { return run_.names.intern(other_.names[theirs]); }
    Call call(Call theirs) { return call_of(name(caller_of(theirs)), name(callee_of(theirs))); }

    std::vector<Incident> translated(std::vector<Incident> incidents) {
        for (Incident& incident : incidents) {
            incident.method = name(incident.method);
            incident.reason = name(incident.reason);
        }
        return incidents;
    }

    ByCall<Decisions> translated(const ByCall<Decisions>& theirs) {
        ByCall<Decisions> own;
        for (auto [key, decisions] : theirs) {
            decisions.reason = name(decisions.reason);
            own[call(key)] = decisions;
        }
        return own;
    }

    void fill_compilations() {
        const CompilationsById by_id = index_by_id(other_);
        for (Compilation& own : run_.compilations) {
            const auto theirs = by_id.find(own.id);
            if (theirs == by_id.end()) continue;
            if (own.code_bytes == 0) own.code_bytes = theirs->second->code_bytes;
            if (std::isnan(own.seconds)) own.seconds = theirs->second->seconds;
            if (std::isnan(own.time)) own.time = theirs->second->time;
        }
    }

    void take_if_better(Incidents& own, const Incidents& theirs) {
        if (theirs.detail > own.detail) own = {theirs.detail, translated(theirs.listed), theirs.unlisted};
    }

    void take_heat() {
        run_.heat = {.samples = other_.heat.samples, .late_samples = other_.heat.late_samples};
        for (const auto& [method, heat] : other_.heat.methods) run_.heat.methods[name(method)] = heat;
        for (const auto& [key, heat] : other_.heat.calls) run_.heat.calls[call(key)] = heat;
    }

    CompilerRun& run_;
    const CompilerRun& other_;
};

// Whether its list of compilations is the better one to keep.
bool leads(const CompilerRun& run, const CompilerRun& other) {
    const auto is_much_longer = [](const CompilerRun& a, const CompilerRun& b) {
        return a.compilations.size() > b.compilations.size() + b.compilations.size() / 5;
    };
    return is_much_longer(run, other) || (!is_much_longer(other, run) && run.source < other.source);
}

}  // namespace

std::vector<CompilerRun> combine_launches(std::vector<CompilerRun> runs) {
    std::vector<CompilerRun> launches;
    std::vector<std::vector<Source>> sources;
    for (CompilerRun& run : runs) {
        size_t i = 0;
        for (; i < launches.size(); ++i) {
            if (std::ranges::count(sources[i], run.source) > 0) continue;
            if (leads(run, launches[i]) ? confirms(run, launches[i]) : confirms(launches[i], run)) break;
        }
        if (i == launches.size()) {
            sources.push_back({run.source});
            launches.push_back(std::move(run));
            continue;
        }
        sources[i].push_back(run.source);
        if (leads(run, launches[i])) std::swap(run, launches[i]);
        Merger(launches[i], run).merge();
    }
    return launches;
}

}  // namespace perfgap::jit
