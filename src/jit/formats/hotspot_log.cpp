#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/lines.h"
#include "base/text.h"
#include "jit/formats/inlining_trees.h"
#include "jit/formats/readers.h"

namespace perfgap::jit {
namespace {

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// Whether a line has the end of a method's mention: at its start, or after the method.
bool has_method_size(std::string_view line) {
    const size_t size = line.find(" bytes)");
    return size != std::string_view::npos && (line.starts_with(" (") || holds(line.substr(0, size), "::"));
}

class HotSpotLog {
public:
    explicit HotSpotLog(CompilerRun& run) : run_(run), method_names_(run.names), trees_(run, method_names_) {}

    void read(std::string_view line) {
        const Decorations decorations = take_decorations(line);
        const size_t first = line.find_first_not_of(" !smb");
        if (first == std::string_view::npos) return;
        const bool starts_as_call = line[first] == '@';
        if (starts_as_call && read_call(line, first, decorations)) return;
        const auto compilation = parse_compilation_line(line);
        if ((!compilation || !(compilation->tier || compilation->has_timestamp)) && read_continuation(line)) return;
        if (compilation) {
            if (starts_as_call) ++torn_calls_;
            return read_compilation(*compilation, line, decorations);
        }
        if (starts_as_call && cut_off_.empty()) return read_torn_call(line, decorations);
        if (!read_refusal(line)) read_other(line);
    }

    void finish() {
        std::erase_if(run_.compilations, [](const Compilation& failed) { return failed.tier == Tier::none; });
        run_.source = has_timestamps_ ? Source::print_compilation : Source::unified_log;
        run_.tells_retirements = true;
        run_.native_wrappers = wrappers_;
        if (run_.deoptimisations.detail == Detail::nothing) run_.deoptimisations.detail = Detail::methods;
        if (has_timestamps_ || !run_.failures.listed.empty()) run_.failures.detail = Detail::reasons;
        mark_repeats(run_);
        add_warnings();
    }

private:
    static constexpr uint32_t not_listed = UINT32_MAX;

    // Both kinds of log may go to one file, and then say everything twice.
    struct Seen {
        uint32_t place = not_listed;  // in CompilerRun::compilations
        bool with_timestamp = false, without = false, ended = false;
    };

    double time_of(const CompilationLine& line, const Decorations& decorations) {
        if (std::isnan(clock_at_start_)) clock_at_start_ = decorations.clock;
        for (const double time : {line.time, decorations.uptime, decorations.clock - clock_at_start_}) {
            if (!std::isnan(time)) return last_time_ = time;
        }
        return last_time_;
    }

    void read_compilation(const CompilationLine& line, std::string_view text, const Decorations& decorations) {
        cut_off_.clear();
        has_timestamps_ = has_timestamps_ || line.has_timestamp;
        const std::string_view message = trim(line.subject.rest);
        const uint64_t key = decorations.process << 32 | line.id;
        const double time = time_of(line, decorations);
        if (message.starts_with("made not entrant") || message.starts_with("COMPILE SKIPPED")) {
            end(line, message, seen_[key], time);
        } else if (message.empty() || line.subject.is_native || (!seen_.contains(key) && !holds(message, "made "))) {
            begin(line, key, time, decorations);
        } else {
            cut_off_ = text.substr(0, text.size() - line.subject.rest.size());
        }
    }

    void begin(const CompilationLine& line, uint64_t key, double time, const Decorations& decorations) {
        const auto mark = line.has_timestamp ? &Seen::with_timestamp : &Seen::without;
        if (seen_[key].*mark) {
            seen_ = decltype(seen_)(2 * seen_.size());
            ++restarts_;
        }
        Seen& seen = seen_[key];
        const bool is_repeat = seen.with_timestamp || seen.without;
        seen.*mark = true;
        if (is_repeat) return;
        least_id_ = std::min(least_id_, line.id);
        if (line.subject.is_native) {
            ++wrappers_;
            return;
        }
        lacks_tiers_ = lacks_tiers_ || !line.tier;
        const MethodNames::Named method = method_names_(line.subject.method);
        seen.place = static_cast<uint32_t>(run_.compilations.size());
        run_.compilations.push_back({.method = method.name,
                                     .id = line.id,
                                     .identity = mix_bits(index_of(method.spelling) << 32 | line.subject.bytecodes,
                                                          restarts_ << 32 | decorations.process),
                                     .time = time,
                                     .tier = line.tier.value_or(Tier::c2),
                                     .osr = line.osr});
        trees_.begin(line, decorations.thread);
    }

    void end(const CompilationLine& line, std::string_view message, Seen& seen, double time) {
        if (std::exchange(seen.ended, true) || line.subject.is_native) return;
        const bool failed = message.starts_with("COMPILE");
        const size_t colon = message.find(": ");
        const std::string_view reason = colon == std::string_view::npos ? "" : message.substr(colon + 2);
        const Tier tier = line.tier.value_or(Tier::c2);
        Incidents& incidents = failed ? run_.failures : run_.deoptimisations;
        if (!reason.empty()) incidents.detail = Detail::reasons;
        if (failed || is_final(tier)) {
            incidents.listed.push_back(
                {method_names_(line.subject.method).name, run_.names.intern(reason), line.id, tier, time});
        }
        if (seen.place == not_listed) return;
        run_.compilations[seen.place].retired = true;
        if (failed) run_.compilations[seen.place].tier = Tier::none;
    }

    // False if the line is more or less than one call.
    bool read_call(std::string_view line, size_t at, const Decorations& decorations) {
        const auto call = parse_inlining_line(line, at);
        if (!call) return false;
        const std::string_view rest = call->callee.rest;
        if (holds(rest.substr(0, rest.find("callee changed to")), "::")) return false;
        ++(trees_.add(*call, decorations.thread) ? calls_ : torn_calls_);
        return true;
    }

    // C1 writes a line in pieces, and C2 may put its whole tree between two of them.
    void read_torn_call(std::string_view line, const Decorations& decorations) {
        ++torn_calls_;
        const size_t at = line.rfind('@'), column = trees_.first_column();
        if (at > column && at != line.find('@')) read_call(line.substr(at - column), column, decorations);
    }

    //   "made not compilable on level 4  Foo::bar (34 bytes)   excluded by CompileCommand"
    //   "### Excluding compile: static Foo::bar"
    bool read_refusal(std::string_view line) {
        const bool is_excluded = line.starts_with("### Excluding compile");
        if (!is_excluded && !line.starts_with("made not compilable")) return false;
        const size_t colons = line.find("::");
        if (colons == std::string_view::npos) return true;
        const auto mention = method_at(line, colons);
        if (!mention && !is_excluded) return true;
        const std::string_view method = mention ? mention->method : trim(line.substr(line.rfind(' ', colons) + 1));
        const std::string_view reason = mention ? trim(mention->rest) : "excluded by CompileCommand";
        const NameId name = method_names_(method).name;
        if (refused_.insert(name).second)
            run_.refusals.push_back({.method = name, .reason = run_.names.intern(reason), .time = last_time_});
        return true;
    }

    // The program may have written a line into the middle of a compilation's.
    bool read_continuation(std::string_view line) {
        if (cut_off_.empty() || line.starts_with("made not")) return false;
        const bool has_size = holds(line, " bytes)") || holds(line, " (native)");
        const bool has_message = line.starts_with("   made ") || line.starts_with("   COMPILE SKIPPED");
        if (!(cut_off_.ends_with(')') ? has_message : has_size)) return false;
        const bool lost_name = cut_off_.ends_with("::") && line.starts_with(' ');
        const std::string whole = std::exchange(cut_off_, {}).append(lost_name ? "[unknown]" : "").append(line);
        const auto compilation = parse_compilation_line(whole);
        if (!compilation || (!compilation->tier && !lacks_tiers_ && !run_.compilations.empty())) return false;
        if (lost_name) ++lost_names_;
        read_compilation(*compilation, whole, {});
        return true;
    }

    void read_other(std::string_view line) {
        if (!cut_off_.empty()) {
            const std::string joined = cut_off_ + std::string(line);
            if (const std::string_view start = compilation_line_start(joined); start.size() > cut_off_.size()) {
                cut_off_ = start;
                return;
            }
        }
        if (const std::string_view start = compilation_line_start(line); !start.empty()) {
            cut_off_ = start;
        } else if (holds(line, "is full. Compiler has been disabled")) {
            cache_was_full_ = true;
        } else if (calls_ == 0 && !line.starts_with("made not") && has_method_size(line)) {
            ++torn_compilations_;
        }
    }

    void add_warnings() {
        const auto warn = [&](bool applies, std::string text) {
            if (applies) run_.warnings.push_back(std::move(text));
        };
        constexpr uint32_t last_early_id = 50;
        warn(cache_was_full_, std::string(full_cache_warning));
        warn(restarts_ > 0, "it holds the output of several JVMs, which is added up as one run");
        warn(lacks_tiers_, "it names no tiers, as under -XX:-TieredCompilation, so all count as tier 4");
        warn(least_id_ > last_early_id && least_id_ != UINT32_MAX,
             fmt::format("it starts at compilation {}; if it is a part of a rotated log, join the parts in order",
                         least_id_));
        warn(torn_compilations_ > 0, fmt::format("{} lines that name a method could not be read", torn_compilations_));
        warn(lost_names_ > 0, fmt::format("the program's output tore the method's name out of {} lines; "
                                          "-Xlog:jit+compilation=debug:file=FILE keeps them apart",
                                          lost_names_));
        warn(torn_calls_ > 0,
             fmt::format("{} of {} lines about inlining are left out, because they are torn or their caller is unknown",
                         torn_calls_, torn_calls_ + calls_));
    }

    CompilerRun& run_;
    MethodNames method_names_;
    InliningTrees trees_;
    tsl::robin_map<uint64_t, Seen, NumberHash> seen_;  // by process and compile id
    tsl::robin_set<NameId> refused_;
    std::string cut_off_;  // the start of a compilation's line, whose end may yet come
    double last_time_ = unknown, clock_at_start_ = unknown;
    uint32_t least_id_ = UINT32_MAX;
    uint64_t wrappers_ = 0, restarts_ = 0, calls_ = 0, torn_calls_ = 0, torn_compilations_ = 0, lost_names_ = 0;
    bool has_timestamps_ = false, lacks_tiers_ = false, cache_was_full_ = false;
};

}  // namespace

bool is_hotspot_compilation(std::string_view line) {
    take_decorations(line);
    return parse_compilation_line(line).has_value();
}

CompilerRun read_hotspot_log(std::string_view text) {
    CompilerRun run;
    HotSpotLog log(run);
    for_each_line(text, [&](std::string_view line, size_t) { log.read(line); });
    log.finish();
    return run;
}

}  // namespace perfgap::jit
