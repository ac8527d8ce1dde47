#include "base/harmless.h"

#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/shell_words.h"
#include "base/text.h"

namespace perfgap {
namespace {

// A variable of the shell or a placeholder of a plan.
const std::string reference = R"((?:\$\w+|\$\{\w+\}|\$[@*#?!$]|\{[\w.]+\}))";
const std::string path_characters = R"((?:[\w./+*~-]|)" + reference + ")";

bool is_round_number(const std::string& value) {
    static const RE2 number(R"([-+]?(\d+)(?:\.(\d+))?(?:e\d\d?)?(?i:[kmgt]i?b?|[num]?s|[bhx%])?)");
    constexpr size_t most_digits = 4;
    std::string plain = value, whole, decimals;
    std::erase(plain, '_');
    if (!RE2::FullMatch(plain, number, &whole, &decimals)) return false;
    const std::string digits = whole + decimals;
    const size_t first = digits.find_first_not_of('0');
    return first == std::string::npos || digits.find_last_not_of('0') - first < most_digits ||
           (decimals.empty() && whole.size() < 19 && std::has_single_bit(std::stoull(whole)));
}

// What the sides of a comparison are often called, alone or in pairs such as "no-cache". It is a list, since no rule
// can tell a word from a password.
bool names_a_mode(const std::string& item) {
    static const std::string word =
        "(?:no|non|with|without|old|new|plain|simple|naive|normal|full|empty|short|long|medium|big|huge|tiny|low|high|"
        "min|max|first|second|last|next|main|good|bad|broken|fixed|light|heavy|idle|busy|quiet|verbose|enabled|"
        "disabled|"
        "eager|lazy|a?sync|serial|parallel|sequential|concurrent|random|sorted|single|multi|batch(?:ed)?|stream(?:ing)?"
        "|"
        "(?:un)?(?:cached|pooled|buffered|boxed|shared|locked|safe)|cache|pool|buffer|lock|atomic|(?:non)?blocking|"
        "virtual|platform|threads?|fibers?|fork|heap|direct|native|stack|memory|disk|file|cpu|io|nio|alloc|leak|grow|"
        "sleep|spin|read|write|copy|parse|render|encode|decode|insert|update|select|sort|search|scan|count|loop|"
        "array|list|linked|map|hash|tree|set|queue|string|bytes|regex|reflection|lambda|inline|jit|yjit|aot|"
        "g1|zgc|shenandoah|gzip|zlib|zstd|lz4|xml|yaml|binary|http|tcp|udp|client|local|remote|staging|release)";
    static const RE2 mode("(?i)" + word + "(?:[_-]?" + word + ")?|v\\d{1,2}");
    return RE2::FullMatch(item, mode);
}

bool is_harmless_item(const std::string& item) {
    static const RE2 word(
        R"((?i)|true|false|yes|no|on|off|none|all|auto|default|old|new|base|baseline|before|after|fast|slow|small|large|)"
        R"(cold|warm|start|stop|run|exec|test|bench|benchmark|build|clean|compile|package|verify|install|jmh|server|)"
        R"(production|development|debug|info|warn|error|json|csv|text|utf-?8|localhost|java|ruby|bundle|rake|rails|)"
        R"(puma|rspec|mvn|gradle|make|sh|bash|thrpt|avgt|sample|gc|[num]?s|in|[a-z]|\W{1,2}|%\w\\?n?|\d{1,3}-\d{1,3}|)"
        R"(\d{1,2}\.\d{1,2}\.\d{1,2}|127\.0\.0\.1|0\.0\.0\.0)");
    static const RE2 path(
        R"((?:\.\.?|~|)" + reference +
        R"(|/(?:usr|opt|home|tmp|var|etc|s?bin|lib\w*|dev|proc|sys|mnt|media|srv|root|run|data|app|work\w*|builds?|nix)))"
        "(?:/" +
        path_characters + "*)?|" + path_characters +
        R"(+(?:/\*|\.(?:[jwe]ar|class|java|kts?|scala|groovy|r[bu]|gemspec|(?:ba)?sh|py|js|lua|so[.\d]*|xml|jmx|json|)"
        R"(ya?ml|toml|properties|conf|ini|[ct]sv|txt|log|out|sql|html|jfr|jsa|aot|hprof|zip|gz|tar|zst|dat|bin|db)))");
    static const RE2 computed(reference + "+(?:[kmg]|m?s)?");
    return RE2::FullMatch(item, word) || names_a_mode(item) || is_round_number(item) || RE2::FullMatch(item, path) ||
           RE2::FullMatch(item, computed);
}

// How much of a value's beginning may be shown.
size_t harmless_length(const std::string& value) {
    if (is_harmless_value(value)) return value.size();
    static const RE2 local(R"(^(https?://(?:localhost|127\.0\.0\.1|\[::1\])(?::(?:\d+|)" + reference +
                           R"())?(?:/[a-z]{0,12})?)(?:$|[/?#][^@]*$))");
    static const RE2 scheme(R"(^((?:jdbc:)?[a-z][a-z\d+]{1,11}://))");
    std::string start;
    return RE2::PartialMatch(value, local, &start) || RE2::PartialMatch(value, scheme, &start) ? start.size() : 0;
}

// What tunes a runtime or an allocator. Those flags of the JVM that hold a command are not among them.
bool names_a_setting(const std::string& name) {
    static const RE2 setting(
        R"(MALLOC_\w+|GLIBC_TUNABLES|RUBY_(GC|[YZ]JIT|THREAD|FIBER|MN)_\w+|LANG|LC_\w+|TZ|)"
        R"(RA(ILS|CK)_ENV|-XX:\w+|--([yzmr]?jit[\w-]*|enable|disable|add-(opens|exports|modules)))");
    return RE2::FullMatch(name, setting) && !name.starts_with("-XX:On");
}

class PrivateParts {
public:
    std::vector<PrivatePart> found;

    void in_words(const ShellWord& line, bool is_command) {
        constexpr int deepest_quoting = 4;
        if (depth_ == deepest_quoting) {
            hide(line);
            return;
        }
        ++depth_;
        Place place{.before_program = is_command};
        bool in_here_document = false;
        for (const ShellWord& word : split_words(line)) {
            if (word.starts_command && is_command) place = {.before_program = !in_here_document};
            in_here_document = in_here_document || word.text.find("<<") != std::string::npos;
            in_word(word, place);
            place.previous = word.text;
        }
        --depth_;
    }

    void in_value(const std::string& name, const ShellWord& value) {
        static const RE2 only_reference(reference),
            takes_options(R"(\w*(OPTS?|OPTIONS|FLAGS\w*)|-DargLine|-jvmArgs\w*)");
        static const RE2 takes_paths(R"(-cp|-classpath|--class-path|--module-path|-jar|cd|\d?[<>]+|\w*PATH|\w+_HOME)");
        static const RE2 paths("(?:" + path_characters + "|:)*");
        if (names_a_secret(name)) {
            if (!RE2::FullMatch(value.text, only_reference)) hide(value);
        } else if (RE2::FullMatch(name, takes_options)) {
            in_words(value, false);
        } else if (!names_a_setting(name) &&
                   !(RE2::FullMatch(name, takes_paths) && RE2::FullMatch(value.text, paths))) {
            hide(value.from(harmless_length(value.text)), !name.empty());
        }
    }

private:
    struct Place {
        bool before_program = false;
        bool before_main_class = false;
        std::string previous;
    };

    void hide(const ShellWord& word, bool is_named = true) {
        if (!word.text.empty()) found.push_back({word.origins.front(), word.origins.back() + 1, word.text, is_named});
    }

    void in_word(const ShellWord& word, Place& place) {
        static const RE2 assignment(R"(^([A-Za-z_]\w*)=)"), capitals(R"(^([A-Z][A-Z_]*[A-Z\d])=[^=])");
        static const RE2 redirection(R"(^(\d?(?:>>?|<)))"), lone_option(R"(--?[\w.-]+)");
        static const RE2 program(path_characters + "+|[\\[\\]{}!:]+");
        static const RE2 runs_a_command(R"((.*/)?(env|export|sudo|time|exec|nohup|do|then|else|if|while|until|\{|!))");
        static const RE2 script_follows("-[elux]*c"), class_name(R"(([a-z]\w*\.)*[A-Z][\w$]*)");
        static const RE2 switch_of_jvm(R"(-(X\S+|D\S+|server|ea|da|verbose\S*|-enable-preview))");
        const std::string& text = word.text;
        const bool follows_option = RE2::FullMatch(place.previous, lone_option);
        const bool follows_secret = follows_option && names_a_secret(place.previous);
        std::string name;
        if (!follows_secret && RE2::PartialMatch(text, place.before_program ? assignment : capitals, &name)) {
            in_value(name, word.from(name.size() + 1));
            return;
        }
        if (RE2::PartialMatch(text, redirection, &name) && !text.starts_with("<<")) {
            in_value(name, word.from(name.size()));
            return;
        }
        const bool is_program = std::exchange(place.before_program, false) && !text.starts_with('-');
        if (is_program && RE2::FullMatch(text, program)) {
            place.before_program = RE2::FullMatch(text, runs_a_command);
        } else if (follows_secret) {
            in_value(place.previous, word);
        } else if (text.starts_with('-') && !is_round_number(text)) {
            in_option(word);
        } else if (RE2::FullMatch(place.previous, script_follows) && text.find(' ') != std::string::npos) {
            in_words(word, true);
        } else if (place.before_main_class && RE2::FullMatch(text, class_name) &&
                   (!follows_option || RE2::FullMatch(place.previous, switch_of_jvm))) {
            place.before_main_class = false;
        } else {
            static const RE2 introduces_path(R"(cd|\d?[<>]+)");
            in_value(follows_option || RE2::FullMatch(place.previous, introduces_path) ? place.previous : "", word);
        }
        if (place.previous == "-jar" || text.ends_with(".java")) place.before_main_class = false;
        if (text == "java" || text.ends_with("/java")) place.before_main_class = true;
    }

    void in_option(const ShellWord& word) {
        static const RE2 whole(
            R"(-[a-zA-Z]{0,3}|--|--[a-zA-Z][\w.-]*|-D[\w.-]+|-XX:[+-]\w+|-X(m[sxn]|ss)\d+[kmgKMG]?|)"
            R"(-X(int|comp|batch|mixed|quickstart|noclassgc)|-X(share\w*|verify|gc\w*|[ja]it|aot|tune|log)(:\S*)?|)"
            R"(-(version|server|classpath|verbose(:\w+)?|prof|jvmArgs\w*))");
        static const RE2 named(R"(^(--?[\w.-]+|-XX:\w+)=)"),
            agent(R"(^(-(?:javaagent|agentpath|agentlib):[\w./+-]+=?))");
        std::string name;
        if (RE2::FullMatch(word.text, whole)) return;
        // After one dash, a name cannot be told from a letter with its value, as in -pSECRET.
        const bool has_name =
            word.text.starts_with("--") || word.text.starts_with("-D") || word.text.starts_with("-XX:");
        if (has_name && RE2::PartialMatch(word.text, named, &name)) {
            in_value(name, word.from(name.size() + 1));
        } else if (RE2::PartialMatch(word.text, agent, &name)) {
            hide(word.from(name.size()));
        } else {
            in_value(word.text.substr(0, 2), word.from(2));
        }
    }

    int depth_ = 0;
};

}  // namespace

std::vector<PrivatePart> private_parts_of_command(std::string_view command) {
    PrivateParts parts;
    parts.in_words(unsplit(command), true);
    return parts.found;
}

std::vector<PrivatePart> private_parts_of_arguments(std::string_view arguments) {
    PrivateParts parts;
    parts.in_words(unsplit(arguments), false);
    return parts.found;
}

std::vector<PrivatePart> private_parts_of_value(const std::string& name, std::string_view value) {
    PrivateParts parts;
    parts.in_value(name, unsplit(value));
    return parts.found;
}

bool is_harmless_value(const std::string& value) {
    // A long list of small numbers could spell anything.
    constexpr size_t most_numbers = 4;
    size_t numbers = 0;
    for (const std::string_view part : split(value, ':')) {
        for (const std::string_view item : split(part, ',')) {
            if (!is_harmless_item(std::string(item)) || (item.size() < 5 && ++numbers > most_numbers)) return false;
        }
    }
    return true;
}

bool names_a_secret(const std::string& name) {
    static const RE2 anywhere(
        "(?i)pass(w|phrase|code)|secret|credential|authorization|cookie|token|session|salt|"
        "(api|access|private|license|account|master)[._-]?key|(store|key|db|ssh)pass|pwd$|^-*pass(in|out)$");
    static const RE2 last_part(
        R"((?:^|[._:-]|^-[DJG])(?i:pass|pw|key|auth|creds?|pin|t?otp|sig|signature|bearer|jwt)$|)"
        R"([a-z](?:Pass|Pw|Key|Auth)$)");
    return !name.starts_with("-XX:") && (RE2::PartialMatch(name, anywhere) || RE2::PartialMatch(name, last_part));
}

}  // namespace perfgap
