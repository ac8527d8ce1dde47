#include "os/agent.h"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user_folders.h"
#include "os/counters/sampled_counters.h"
#include "os/kernel_index.h"
#include "recording/encoding.h"
#include "recording/event_options.h"
#include "recording/kernel_index.h"

namespace perfgap::os {
namespace {

namespace fs = std::filesystem;

// A JVM ends the library's path at the first '=', and knows no escape for it.
bool jvm_can_load(const Path& library) { return library.native().find_first_of("=\"") == std::string::npos; }

// Ruby splits its options at white space, and knows no quotes.
bool ruby_can_load(const Path& script) { return script.native().find_first_of(" \t\n\v\f\r") == std::string::npos; }

// The dynamic loader splits its list at these, and expands what follows a dollar sign.
bool can_preload(const Path& library) { return library.native().find_first_of(" :$") == std::string::npos; }

Path link_in_cache(const Path& library, bool (*can_load)(const Path&), std::string_view who,
                   std::string_view obstacle) {
    const auto cache = user_cache_folder();
    const Path link =
        cache.value_or(Path()) / fmt::format("agent-{:08x}", recording::crc32(library.native())) / library.filename();
    if (!cache || !can_load(link)) {
        throw Error(
            "{} cannot load {}, whose path contains {}; move perfgap, or set XDG_CACHE_HOME to a folder without them",
            who, library.string(), obstacle);
    }
    fs::create_directories(link.parent_path());
    if (symlink(library.c_str(), link.c_str()) != 0 && errno != EEXIST) throw_errno("cannot create {}", link.string());
    return link;
}

std::string agent_option(const Path& recording) {
    Path library = installed_agent();
    if (!jvm_can_load(library)) library = link_in_cache(library, jvm_can_load, "a JVM", "= or \"");
    const std::string option =
        fmt::format("-agentpath:{}={}", library.string(), recording::escape_path(recording.native()));
    return option.find_first_of(" \t\n\v\f\r'") == std::string::npos ? option : '"' + option + '"';
}

std::string without_agent(std::string options) {
    static const RE2 entry(
        R"re((^|\s+)("-agentpath:[^"]*/libperfgap_jvm\.so=[^"]*"|-agentpath:\S*/libperfgap_jvm\.so=\S*))re",
        RE2::Latin1);
    RE2::GlobalReplace(&options, entry, "");
    return options;
}

// JDK 8 ignores a variable that is longer than this, and with it the user's own options.
void inject_jvm_agent(const std::string& option, Environment& environment) {
    constexpr size_t longest_for_jdk_8 = 1023;
    for (const char* name : recording::jvm_option_variables) {
        const auto variable = environment.find(name);
        if (variable == environment.end() || variable->second.empty()) continue;
        variable->second = without_agent(variable->second);
        if (variable->second.empty()) environment.erase(variable);
    }
    const auto [usual, spare] = recording::jvm_option_variables;
    const size_t taken = environment.contains(usual) ? environment.at(usual).size() + 1 : 0;
    std::string& options = environment[taken > 0 && taken + option.size() > longest_for_jdk_8 ? spare : usual];
    options += options.empty() ? option : ' ' + option;
}

// It finds the agents beside itself.
void inject_loader(Environment& environment) {
    Path folder = installed_agent().parent_path();
    if (!can_preload(folder)) folder = link_in_cache(folder, can_preload, "the dynamic loader", "spaces, : or $");
    const Path loader = folder / "libperfgap_loader.so";
    if (access(loader.c_str(), R_OK) != 0) throw_errno("cannot read the agents' loader {}", loader.string());
    static const RE2 earlier(R"((^|[ :])[^ :]*/libperfgap_loader\.so)", RE2::Latin1);
    std::string& libraries = environment["LD_PRELOAD"];
    RE2::GlobalReplace(&libraries, earlier, "");
    libraries += (libraries.empty() ? "" : ":") + loader.string();

    // A program built with AddressSanitizer refuses to run behind any preloaded library.
    constexpr std::string_view allowance = "verify_asan_link_order=0";
    std::string& sanitizer = environment["ASAN_OPTIONS"];
    if (!sanitizer.starts_with(allowance)) sanitizer.insert(0, std::string(allowance) + (sanitizer.empty() ? "" : ":"));
}

// The script loads the agent only into a Ruby that it fits.
void inject_ruby_agent(const Path& recording, Environment& environment) {
    Path script = installed_agent().parent_path() / "ruby" / "perfgap" / "preload.rb";
    if (access(script.c_str(), R_OK) != 0) throw_errno("cannot read the Ruby agent {}", script.string());
    if (!ruby_can_load(script)) script = link_in_cache(script, ruby_can_load, "Ruby", "spaces");
    static const RE2 earlier(R"((^|\s+)-r\S*/(perfgap|agent-[0-9a-f]{8})/preload\.rb\b)", RE2::Latin1);
    std::string& options = environment["RUBYOPT"];
    RE2::GlobalReplace(&options, earlier, "");
    // First, so that it sees the other libraries load and its exit handler runs last.
    options = "-r" + script.string() + (options.empty() ? "" : ' ' + options);
    environment["PERFGAP_RECORDING"] = recording;
}

recording::FileHeader header_for(const AgentSettings& settings) {
    const double interval_ns = std::round(settings.interval_seconds * 1e9);
    if (std::isnan(interval_ns) || interval_ns < recording::min_interval_ns ||
        interval_ns > recording::max_interval_ns) {
        throw UsageError("the sampling interval must be between {} and {}",
                         format_seconds(recording::min_interval_ns / 1e9),
                         format_seconds(recording::max_interval_ns / 1e9));
    }
    using recording::Mode;
    const Mode sampling = settings.sampling == Sampling::on ? Mode::on : Mode::paused;
    return {.interval_ns = static_cast<uint64_t>(interval_ns),
            .mode = settings.sampling == Sampling::off ? Mode::off : sampling,
            .trade_cpus = settings.trade_cpus};
}

struct NamedEvents {
    uint32_t bits = 0;
    std::vector<std::string_view> others;  // perf events
};

NamedEvents parse_events(std::string_view list) {
    NamedEvents events;
    for (const std::string_view word : split(list, ',')) {
        const recording::EventKind* known = recording::kind_of(to_lower(trim(word)));
        if (known == nullptr) {
            events.others.push_back(word);
        } else {
            events.bits |= bits_to_record(event_of(*known));
        }
    }
    if (events.bits == 0 && events.others.empty()) throw UsageError("name at least one event to record");
    return events;
}

uint64_t whole_nanoseconds(double seconds) {
    constexpr double ten_years = 3.2e8;
    return static_cast<uint64_t>(std::ceil(std::min(seconds, ten_years) * 1e9));
}

recording::EventSettings events_for(const AgentSettings& settings) {
    if (settings.alloc_interval > recording::max_alloc_interval) {
        throw UsageError("the allocation interval must be at most {}", format_bytes(recording::max_alloc_interval));
    }
    const uint32_t events = parse_events(settings.events).bits;
    if (settings.collect_at_end && (events & bit_of(recording::Event::live)) == 0)
        throw UsageError("--collect applies only to -e live");
    return {.events = events | (settings.exceptions_as_made ? recording::exceptions_as_made : 0) |
                      (settings.collect_at_end ? recording::collect_at_end : 0) |
                      (settings.seek_peak ? recording::seek_peak : 0),
            .min_age = static_cast<uint32_t>(settings.min_age),
            .alloc_interval = settings.alloc_interval,
            .duration_ns = whole_nanoseconds(settings.duration_seconds)};
}

}  // namespace

Path installed_agent() {
    static const Path library =
        fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / "perfgap" / recording::jvm_agent_file;
    if (access(library.c_str(), R_OK) != 0) throw_errno("cannot read the JVM agent {}", library.string());
    return library;
}

std::string recording_header(const AgentSettings& settings) {
    recording::FileHeader header = header_for(settings);
    recording::EventSettings events = events_for(settings);
    const auto counters = sampled_counters(parse_events(settings.events).others, settings.period);
    events.counters = counters.size();
    const recording::SeriesSettings series{.id = settings.series,
                                           .part_ns = whole_nanoseconds(settings.part_seconds),
                                           .part = settings.series != 0 ? recording::first_part : 0};
    std::string rest = std::string(recording::bytes_of(events)).append(recording::bytes_of(series));
    for (const recording::SampledCounter& counter : counters) rest += recording::bytes_of(counter);
    const recording::Suspects& suspects = settings.suspects;
    if (suspects.isolated.size() > recording::most_isolated || suspects.counted.size() > recording::most_counted) {
        throw UsageError("at most {} methods can be kept out of line, and {} counted", recording::most_isolated,
                         recording::most_counted);
    }
    rest += recording::encode(suspects);
    header.size += rest.size();
    return std::string(recording::bytes_of(header)) + rest;
}

void inject_agent(const AgentSettings& settings, Environment& environment) {
    const Path path = fs::weakly_canonical(fs::absolute(settings.recording));
    const std::string option = agent_option(path);
    create_recording(path, recording_header(settings));
    inject_jvm_agent(option, environment);
    inject_loader(environment);
    inject_ruby_agent(path, environment);
    static const std::optional<Path> kernel_index = cached_kernel_index();
    if (kernel_index) environment[recording::kernel_index_variable] = *kernel_index;
}

std::string keeping_loader(std::string command, const Environment& environment) {
    static const RE2 own(R"((?:^|:)([\w./+-]*/libperfgap_loader\.so)$)"),
        assignment(R"(((?:^|[\s;&|('"])LD_PRELOAD=))");
    std::string loader;
    if (environment.contains("LD_PRELOAD") && RE2::PartialMatch(environment.at("LD_PRELOAD"), own, &loader)) {
        RE2::GlobalReplace(&command, assignment, "\\1" + loader + ':');
    }
    return command;
}

}  // namespace perfgap::os
