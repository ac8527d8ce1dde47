#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "jit/formats/inlining_messages.h"
#include "jit/formats/method_names.h"
#include "jit/formats/readers.h"
#include "jit/heat.h"
#include "profile/formats/foreign.h"
#include "profile/formats/jfr/jfr_chunk.h"

namespace perfgap::jit {
namespace {

namespace jfr = profile::jfr;

// Collects the compiler's events of all chunks. Their times count from `first_time_` until `finish`.
class CompilerEvents {
public:
    explicit CompilerEvents(CompilerRun& run) : run_(run), method_names_(run.names) {}

    void read(const jfr::Chunk& chunk) {
        chunk_ = &chunk;
        methods_.clear();
        threads_.clear();
        tsl::robin_map<uint64_t, std::pair<const jfr::Type*, Handler>, NumberHash> wanted;
        for (const jfr::Type& type : chunk.types()) {
            if (const Handler handler = handler_for(type.name)) wanted[type.id] = {&type, handler};
        }
        chunk.for_each_event([&](uint64_t type, jfr::Stream stream) {
            const auto found = wanted.find(type);
            if (found != wanted.end()) (this->*found->second.second)(jfr::Record(chunk, *found->second.first, stream));
        });
    }

    // Returns the time from which the run's times count.
    int64_t finish() {
        settle_coverage();
        settle_failures();
        if (enabled("Deoptimization") || !run_.deoptimisations.listed.empty())
            run_.deoptimisations.detail = Detail::reasons;
        const int64_t first = first_time_.value_or(0), origin = jvm_start_.value_or(first);
        const double shift = (static_cast<double>(first) - static_cast<double>(origin)) / 1e9;
        for (Compilation& compilation : run_.compilations) compilation.time += shift;
        for (Incidents* incidents : {&run_.deoptimisations, &run_.failures}) {
            for (Incident& incident : incidents->listed) incident.time += shift;
        }
        return origin;
    }

private:
    using Handler = void (CompilerEvents::*)(const jfr::Record&);

    struct Method {
        NameId name{};
        uint64_t identity = 0;
    };

    struct Statistics {
        uint64_t compilations = 0, failures = 0;
        double seconds = 0;
    };

    static std::string_view event_name(std::string_view type) {
        const bool is_jdks = type.starts_with("jdk.") || type.starts_with("com.oracle.jdk.");
        return is_jdks ? type.substr(type.rfind('.') + 1) : "";
    }

    static Handler handler_for(std::string_view type) {
        static const std::map<std::string_view, Handler> handlers{
            {"Compilation", &CompilerEvents::compilation},       {"CompilationFailure", &CompilerEvents::failure},
            {"Deoptimization", &CompilerEvents::deoptimisation}, {"CompilerInlining", &CompilerEvents::inlining},
            {"CompilerStatistics", &CompilerEvents::statistics}, {"CodeCacheFull", &CompilerEvents::full_cache},
            {"ActiveSetting", &CompilerEvents::setting},         {"JVMInformation", &CompilerEvents::jvm}};
        const auto found = handlers.find(event_name(type));
        return found == handlers.end() ? nullptr : found->second;
    }

    double time_of(const jfr::Record& event) {
        const int64_t time = chunk_->nanoseconds(event.number("startTime"));
        if (!first_time_) first_time_ = time;
        return (static_cast<double>(time) - static_cast<double>(*first_time_)) / 1e9;
    }

    static uint32_t id_of(const jfr::Record& event) { return static_cast<uint32_t>(event.number("compileId")); }

    Method method_of(const jfr::Record& event, std::string_view field) {
        const auto [entry, is_new] = methods_.try_emplace(event.number(field));
        if (const jfr::Record method = is_new ? event.record(field) : jfr::Record()) {
            const auto named = method_names_(method.record("type").text("name") + "." + method.text("name"));
            entry.value() = {named.name,
                             mix_bits(index_of(named.spelling), std::hash<std::string>()(method.text("descriptor")))};
        }
        return entry->second;
    }

    void compilation(const jfr::Record& event) {
        const Method method = method_of(event, "method");
        const Tier tier = hotspot_tier(event.number("compileLevel"));
        const double seconds = chunk_->seconds(event.number("duration")), time = time_of(event) + seconds;
        // HotSpot misspells the field.
        if (event.number(event.has("succeded") ? "succeded" : "succeeded") == 0) {
            failures_[id_of(event)].method = method.name;
            failures_[id_of(event)].tier = tier;
            failures_[id_of(event)].time = time;
            return;
        }
        run_.compilations.push_back({.method = method.name,
                                     .id = id_of(event),
                                     .identity = method.identity,
                                     .time = time,
                                     .seconds = seconds,
                                     .code_bytes = static_cast<uint32_t>(event.number("codeSize")),
                                     .tier = tier,
                                     .osr = event.number("isOsr") != 0});
    }

    void failure(const jfr::Record& event) {
        Incident& incident = failures_[id_of(event)];
        incident.reason = run_.names.intern(event.text("failureMessage"));
        incident.time = time_of(event);
    }

    void deoptimisation(const jfr::Record& event) {
        const Tier tier = event.text("compiler") == "c1" ? Tier::none : Tier::c2;
        run_.deoptimisations.listed.push_back({method_of(event, "method").name, run_.names.intern(event.text("reason")),
                                               id_of(event), tier, time_of(event)});
    }

    void inlining(const jfr::Record& event) {
        const auto [is_c1, is_new] = threads_.try_emplace(event.number("eventThread"));
        if (is_new) is_c1.value() = event.record("eventThread").text("javaName").starts_with("C1");
        const jfr::Record callee = event.record("callee");
        const Call call = call_of(method_of(event, "caller").name,
                                  method_names_(callee.text("type") + "." + callee.text("name")).name);
        const std::string message = event.text("message");
        Inlining outcome = event.number("succeeded") != 0 ? Inlining::inlined : Inlining::refused;
        if (outcome == Inlining::inlined && outcome_of(message) == Inlining::intrinsic) outcome = Inlining::intrinsic;
        add_decision((is_c1->second ? run_.by_c1 : run_.by_c2)[call], outcome, run_.names.intern(message));
    }

    // Totals since the JVM started.
    void statistics(const jfr::Record& event) {
        if (statistics_ && statistics_->compilations > event.number("compileCount")) return;
        statistics_ = {event.number("compileCount"), event.number("bailoutCount") + event.number("invalidatedCount"),
                       static_cast<double>(event.number("totalTimeSpent")) / 1e3};
    }

    void full_cache(const jfr::Record& /*event*/) {
        if (!std::exchange(cache_was_full_, true)) run_.warnings.emplace_back(full_cache_warning);
    }

    // The first value holds: when a recording ends, its settings are switched off.
    void setting(const jfr::Record& event) {
        const jfr::Type* subject = chunk_->type(event.number("id"));
        if (subject == nullptr) return;
        settings_.try_emplace(fmt::format("{}#{}", event_name(subject->name), event.text("name")), event.text("value"));
    }

    void jvm(const jfr::Record& event) {
        const uint64_t milliseconds = event.number("jvmStartTime");
        if (milliseconds > 0 && milliseconds < INT64_MAX / 1'000'000) jvm_start_ = milliseconds * 1'000'000;
    }

    bool enabled(const std::string& event) { return settings_[event + "#enabled"] == "true"; }

    void settle_coverage() {
        constexpr std::string_view advice = "set jdk.Compilation's threshold to 0 ms to see all";
        const std::string& threshold = settings_["Compilation#threshold"];
        const auto is_quick = [](const Compilation& compilation) { return compilation.seconds < 0.001; };
        const size_t listed = run_.compilations.size();
        if (statistics_) run_.counted_by_jvm = statistics_->compilations;
        run_.lists_all = false;
        if (listed == 0 && !enabled("Compilation")) {
            run_.warnings.push_back(fmt::format("it has no jdk.Compilation events; enable them and {}", advice));
        } else if (threshold.find_first_of("123456789") != std::string::npos) {
            run_.warnings.push_back(
                fmt::format("JFR's threshold hid every compilation that took under {}; {}", threshold, advice));
        } else if (threshold.empty() && std::ranges::none_of(run_.compilations, is_quick)) {
            run_.warnings.push_back(fmt::format("JFR's threshold seems to have hidden quick compilations; {}", advice));
        } else {
            run_.lists_all = true;
        }
        if (!statistics_) return;
        if (!run_.lists_all) {
            run_.compile_seconds = statistics_->seconds;
        } else if (statistics_->compilations > listed) {
            run_.warnings.push_back(fmt::format("about {} compilations came before JFR started, and are not counted",
                                                statistics_->compilations - listed));
        }
    }

    void settle_failures() {
        Incidents& failures = run_.failures;
        for (auto [id, incident] : failures_) {
            // C2 also reports the attempts after which it tries again with less, and succeeds.
            if (run_.lists_all && incident.tier == Tier::none) continue;
            if (incident.tier == Tier::none && run_.names[incident.reason].starts_with("retry")) continue;
            incident.compile_id = id;
            failures.listed.push_back(incident);
        }
        if (run_.lists_all) {
            failures.detail = enabled("CompilationFailure") ? Detail::reasons : Detail::methods;
        } else if (statistics_ || enabled("CompilationFailure")) {
            failures.detail = Detail::count;
            const uint64_t counted = statistics_.value_or(Statistics{}).failures;
            failures.unlisted = counted - std::min<uint64_t>(counted, failures.listed.size());
        }
    }

    CompilerRun& run_;
    MethodNames method_names_;
    const jfr::Chunk* chunk_ = nullptr;
    tsl::robin_map<uint64_t, Method, NumberHash> methods_;  // by the chunk's key
    tsl::robin_map<uint64_t, bool, NumberHash> threads_;    // likewise, whether it is one of C1's
    std::map<uint32_t, Incident> failures_;                 // by compile id
    std::map<std::string, std::string> settings_;
    std::optional<Statistics> statistics_;
    std::optional<int64_t> first_time_, jvm_start_;
    bool cache_was_full_ = false;
};

}  // namespace

CompilerRun read_jfr_compilations(const Input& input) {
    // This refuses a file that is unusable, and warns of the damage that is skipped below.
    const profile::Profile profile = profile::read_jfr(input);
    CompilerRun run{.source = Source::jfr, .warnings = profile.warnings};
    CompilerEvents events(run);
    jfr::RecentMetadata metadata;
    for (std::string_view rest = input.bytes(); !rest.empty();) {
        size_t size = 0;
        try {
            const jfr::Chunk chunk(rest, &metadata);
            events.read(chunk);
            size = chunk.size();
        } catch (const jfr::Damage&) {
            size = std::min(rest.find(jfr::magic, 1), rest.size());
        }
        input.done_with(rest.substr(0, size));
        rest.remove_prefix(size);
    }
    mark_repeats(run);
    add_heat(run, profile, events.finish());
    return run;
}

}  // namespace perfgap::jit
