#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "jit/formats/method_names.h"
#include "jit/formats/readers.h"
#include "jit/heat.h"
#include "profile/load.h"
#include "profile/openj9.h"

namespace perfgap::jit {
namespace {

// The agent is loaded before the JVM generates its first code.
int64_t start_of_recording(const profile::Profile& recording) {
    if (recording.code.empty()) return 0;
    return std::ranges::min(recording.code, {}, &profile::CodeRange::loaded).loaded;
}

void add_recorded_counters(CompilerRun& run, const profile::Profile& recording, int64_t end) {
    const profile::Counters counters = profile::counters_within(recording, {.end = end});
    if (counters.contains("compile_cpu") && !counters.contains("compile_time"))
        run.compile_seconds = counters.at("compile_cpu");
    if (const double filled = profile::shared_cache_filled(recording); profile::is_cold_start(filled)) {
        run.warnings.push_back(fmt::format(
            "this was a cold start: it added {} of what its shared class cache holds, and later runs will compile less",
            format_percent(filled)));
    }
    if (!counters.contains("compilations")) return;
    const auto counted = static_cast<uint64_t>(counters.at("compilations"));
    // The compilers go on while the counter is read.
    const uint64_t listed = run.compilations.size(), leeway = 8 + counted / 100;
    if (listed > counted + leeway) {
        run.warnings.push_back(
            fmt::format("the JVM was already running: {} compilations are older than the recording and count at its "
                        "start, and code that was freed by then is missing",
                        listed - counted));
        return;
    }
    run.counted_by_jvm = counted;
    if (counters.contains("compile_time")) run.compile_seconds = counters.at("compile_time");
    if (counters.contains("failed_compilations")) {
        run.failures = {.detail = Detail::count, .unlisted = static_cast<uint64_t>(counters.at("failed_compilations"))};
    }
    if (listed > 0 && listed + leeway < counted)
        run.warnings.push_back(fmt::format("it lacks {} of the JVM's {} compilations", counted - listed, counted));
}

}  // namespace

CompilerRun run_of_recording(const profile::Profile& recording, profile::TimeRange range) {
    CompilerRun run{.source = Source::recording, .warnings = recording.warnings};
    MethodNames method_names(run.names);
    const int64_t origin = start_of_recording(recording);
    const auto seconds = [&](int64_t time) { return static_cast<double>(time - origin) / 1e9; };
    uint64_t wrappers = 0;
    for (const profile::CodeRange& code : recording.code) {
        if (code.loaded >= range.end) continue;
        const bool of_openj9 = !profile::openj9_level(code.tier).empty();
        if (of_openj9 && code.compile_id == 0) continue;  // the cold part of another
        if (code.compile_id != 0 && !of_openj9) run.tells_retirements = true;
        if (code.compile_id != 0 && code.tier == 0) ++wrappers;
        if (code.tier == 0) continue;
        const Compilation& compilation = run.compilations.emplace_back(Compilation{
            .method = method_names(recording.names[code.symbol]).name,
            .id = of_openj9 ? 0 : code.compile_id,
            .identity = mix_bits(call_of(code.symbol, code.signature), index_of(code.process)),
            .time = seconds(code.loaded),
            .code_bytes = code.size,
            .tier = profiled_tier(code.tier),
            .osr = code.osr,
            .retired = std::min(code.retired, code.unloaded) < range.end,
        });
        if (code.retired < range.end && is_final(compilation.tier)) {
            run.deoptimisations.listed.push_back(
                {compilation.method, {}, compilation.id, compilation.tier, seconds(code.retired)});
        }
    }
    if (run.tells_retirements) {
        run.deoptimisations.detail = Detail::methods;
        run.native_wrappers = wrappers;
    }
    add_recorded_counters(run, recording, range.end);
    if (run.compilations.empty() && run.counted_by_jvm != uint64_t{0}) {
        run.lists_all = false;
        run.warnings.emplace_back(recording.samples.contains(profile::events::cpu)
                                      ? "it lists no compiled code"
                                      : "it lists no compiled code, which is recorded only with the event `cpu`");
    }
    mark_repeats(run);
    add_heat(run, recording, origin, range);
    return run;
}

}  // namespace perfgap::jit
