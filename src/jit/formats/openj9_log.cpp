#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/lines.h"
#include "jit/formats/method_names.h"
#include "jit/formats/readers.h"

// OpenJ9 writes a line that starts with "+" for each finished compilation and one with "!" for each failure. Under
// verbose={compilePerformance} they tell the time taken, and a line that says "Compiling" tells when each began.
namespace perfgap::jit {
namespace {

struct VerboseLine {
    char mark = ' ';
    Tier tier = Tier::other;  // older releases do not tell it for failures
    std::string_view method, descriptor, details;
};

std::optional<VerboseLine> parse_verbose_line(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    VerboseLine line;
    if (text.starts_with("+ (") || text.starts_with("! ")) {
        line.mark = text[0];
        text.remove_prefix(2);
    }
    if (text.starts_with('(')) {
        const size_t end = text.find(") ");
        if (end == std::string_view::npos) return std::nullopt;
        line.tier = openj9_tier(text.substr(1, end - 1));
        text.remove_prefix(end + 2);
    }
    constexpr std::string_view starting = "Compiling ";
    if (line.mark == ' ') {
        if (!text.starts_with(starting)) return std::nullopt;
        text.remove_prefix(starting.size());
    }
    const size_t parameters = text.find('('), end = std::min(text.find(' ', parameters), text.size());
    if (parameters == std::string_view::npos) return std::nullopt;
    line.method = text.substr(0, parameters);
    line.descriptor = text.substr(parameters, end - parameters);
    line.details = text.substr(end);
    if (line.method.find('.') == std::string_view::npos || line.method.ends_with(' ')) return std::nullopt;
    return line;
}

// The number that follows the first `key`, such as " time=".
std::optional<uint64_t> number_after(std::string_view text, std::string_view key, int base = 10) {
    const size_t at = text.find(key);
    if (at == std::string_view::npos) return std::nullopt;
    text.remove_prefix(at + key.size());
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
    uint64_t value = 0;
    const bool found = std::from_chars(text.data(), text.data() + text.size(), value, base).ec == std::errc();
    return found ? std::optional(value) : std::nullopt;
}

uint32_t code_bytes_in(std::string_view details) {
    const auto begin = number_after(details, " @ ", 16), end = number_after(details, "-", 16);
    return begin && end && *end > *begin && *end - *begin <= UINT32_MAX ? static_cast<uint32_t>(*end - *begin) : 0;
}

// A word such as "compilationHeapLimitExceeded".
std::string_view failure_code_in(std::string_view details) {
    const size_t at = details.find(" compilation");
    if (at == std::string_view::npos) return {};
    return details.substr(at + 1, details.find(' ', at + 1) - at - 1);
}

}  // namespace

bool is_openj9_compilation(std::string_view line) {
    const auto parsed = parse_verbose_line(line);
    return parsed && parsed->mark == '+' && parsed->details.starts_with(" @ ");
}

CompilerRun read_openj9_log(std::string_view text) {
    CompilerRun run{.source = Source::openj9_log, .failures = {.detail = Detail::reasons}};
    MethodNames method_names(run.names);
    double last_start = unknown;
    tsl::robin_map<uint64_t, double, NumberHash> starts;  // by compilation thread
    bool cache_was_full = false;
    size_t damaged = 0;
    for_each_line(text, [&](std::string_view whole, size_t) {
        const auto line = parse_verbose_line(whole);
        if (!line) {
            if (whole.starts_with("+ (")) ++damaged;
            cache_was_full = cache_was_full || whole.find("JIT CACHES FULL") != std::string_view::npos;
            return;
        }
        const std::string_view details = line->details;
        const uint64_t thread = number_after(details, " compThreadID=").value_or(0);
        if (line->mark == ' ') {
            if (const auto start = number_after(details, " t=")) starts[thread] = last_start = *start / 1e3;
            return;
        }
        // Loads of AOT code have no line for their start.
        const double start = starts.contains(thread) ? starts[thread] : last_start;
        starts.erase(thread);
        const auto microseconds = number_after(details, " time=");
        const double time = start + microseconds.value_or(0) / 1e6;
        const MethodNames::Named method = method_names(line->method);
        if (line->mark == '!') {
            run.failures.listed.push_back(
                {method.name, run.names.intern(failure_code_in(details)), 0, line->tier, time});
        } else if (details.starts_with(" @ ")) {
            const uint64_t overload =
                number_after(details, " j9m=", 16).value_or(std::hash<std::string_view>()(line->descriptor));
            run.compilations.push_back({.method = method.name,
                                        .identity = mix_bits(index_of(method.spelling), overload),
                                        .time = time,
                                        .seconds = microseconds ? *microseconds / 1e6 : unknown,
                                        .code_bytes = code_bytes_in(details),
                                        .tier = line->tier,
                                        .osr = details.find(" DLT") != std::string_view::npos});
        } else {
            ++damaged;
        }
    });
    mark_repeats(run);
    if (cache_was_full) run.warnings.emplace_back(full_cache_warning);
    if (damaged > 0) run.warnings.push_back(fmt::format("{} lines about compilations could not be read", damaged));
    return run;
}

}  // namespace perfgap::jit
