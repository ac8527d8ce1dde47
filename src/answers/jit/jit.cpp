#include "answers/jit/jit.h"

#include <algorithm>
#include <iterator>

#include "answers/jit/sections.h"
#include "base/error.h"
#include "jit/load.h"
#include "profile/series.h"

namespace perfgap::answers {
namespace {

// What the files say of themselves, and what they do not tell.
void add_jit_caveats(report::Document& document, std::span<const jit::CompilerRun> runs, size_t files, bool compares) {
    for (const jit::CompilerRun& run : runs) std::ranges::copy(run.warnings, std::back_inserter(document.warnings));
    if (files > runs.size())
        document.summary.push_back({"", "Combined", report::text("files of the same launch; see --table runs")});
    std::string untold = jit_blind_spots(runs);
    if (compares && std::ranges::any_of(runs, [](const jit::CompilerRun& run) { return run.decisions().empty(); }))
        untold += (untold.empty() ? "" : ", ") + std::string("why calls were not inlined");
    document.summary.push_back({"unknown", untold.empty() ? "" : "Not in the input", text_if_any(untold)});
}

}  // namespace

report::Document compilations(const JitRequest& request) {
    if (request.a.empty()) throw UsageError("give a recording, a JFR file or a compilation log");
    std::vector<jit::CompilerRun> runs = jit::load_runs(request.a);
    const size_t runs_a = runs.size();
    std::ranges::move(jit::load_runs(request.b), std::back_inserter(runs));
    const std::span<const jit::CompilerRun> all = runs;
    report::Document document{.title = "perfgap jit"};
    if (request.b.empty()) {
        add_jit_census(document, all);
    } else {
        add_jit_contrast(document, {.sides = {all.first(runs_a), all.subspan(runs_a)},
                                    .confidence = request.confidence.value_or(0.95)});
        document.tables.push_back(jit_runs_table(all));
        document.sides = {{.title = "A", .cell = report::text(profile::describe_files(request.a))},
                          {.title = "B", .cell = report::text(profile::describe_files(request.b))}};
    }
    add_jit_caveats(document, all, request.a.size() + request.b.size(), !request.b.empty());
    return document;
}

}  // namespace perfgap::answers
