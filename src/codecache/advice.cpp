#include "codecache/advice.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/units.h"

namespace perfgap::codecache {
namespace {

constexpr uint64_t mebibyte = 1 << 20;

// Twice what the optimised code and the stubs take now, since a cache that fills up stops the compiler.
uint64_t room_without_profiled_code(const CodeLayout& layout) {
    uint64_t bytes = 0;
    for (const CodeRange& code : layout.hits.code) {
        if (code.unloaded == CodeRange().unloaded && !is_profiled(code)) bytes += own_bytes(code);
    }
    // Without blocks only the instructions are known, which are about half.
    const uint64_t factor = layout.hits.knows_blocks ? 2 : 4;
    return std::clamp(round_up(factor * bytes, 16 * mebibyte), 64 * mebibyte, max_cache_bytes);
}

std::string toml_text(const std::string& text) {
    std::ostringstream out;
    out << toml::value(text);
    return out.str();
}

}  // namespace

std::vector<Suggestion> suggest_options(const profile::Runtime& runtime, const CodeLayout& layout) {
    if (runtime.kind().id == recording::RuntimeId::openj9)
        return {
            {"huge-pages", "-Xlp:codecache:pagesize=2m", "One TLB entry for each region. Needs reserved huge pages."}};
    const auto value_of = [&](const char* flag) {
        const auto found = runtime.flags.find(flag);
        return found == runtime.flags.end() ? std::string() : found->second;
    };
    const auto is = [&](const char* flag, std::string_view value) { return value_of(flag) == value; };
    const double reserved = parse_number(value_of("ReservedCodeCacheSize")).value_or(0);
    const bool has_c2 = is("TieredStopAtLevel", "4") && is("UseCompiler", "true");
    const bool has_profiled_code = has_c2 && is("TieredCompilation", "true");

    std::vector<Suggestion> suggestions;
    if (has_c2 && is("HotCodeHeap", "false")) {
        suggestions.push_back({"hot-heap",
                               fmt::format("-XX:+UnlockExperimentalVMOptions -XX:+HotCodeHeap{}",
                                           is("SegmentedCodeCache", "false") ? " -XX:+SegmentedCodeCache" : ""),
                               "The JVM moves hot methods together. Experimental."});
    }
    if (has_profiled_code && is("SegmentedCodeCache", "false") && reserved >= 32 * mebibyte) {
        suggestions.push_back(
            {"segmented", "-XX:+SegmentedCodeCache", "Keeps profiled code apart. Each part can fill up on its own."});
    }
    if (has_profiled_code && reserved > 0 && runtime.flags.contains("InitialCodeCacheSize")) {
        suggestions.push_back(
            {"c2-only",
             fmt::format("-XX:-TieredCompilation -XX:ReservedCodeCacheSize={0}m -XX:InitialCodeCacheSize={0}m",
                         room_without_profiled_code(layout) / mebibyte),
             "Compiles fewer methods, and each once. Warms up slower."});
    }
    if (is("UseTransparentHugePages", "false") && !is("UseLargePages", "true")) {
        suggestions.push_back(
            {"huge-pages", "-XX:+UseTransparentHugePages", "One TLB entry for each region. Changes the heap too."});
    }
    return suggestions;
}

std::string plan_for(const std::string& command, std::span<const Suggestion> suggestions) {
    std::string plan = fmt::format(
        "# Tests JVM options that change the layout of compiled code: perfgap compare --plan THIS_FILE\n"
        "# For a server, put {{port}} into the command and add --load.\n\n"
        "[defaults]\ncommand = {}\n\n[[variant]]\nname = 'as-is'\n",
        toml_text(command));
    for (const Suggestion& suggestion : suggestions) {
        plan += fmt::format("\n# {}\n[[variant]]\nname = {}\noptions = {}\n", suggestion.effect,
                            toml_text(suggestion.name), toml_text(suggestion.options));
    }
    return plan;
}

}  // namespace perfgap::codecache
