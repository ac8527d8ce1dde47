#include "profile/matching.h"

#include <re2/re2.h>

#include <deque>
#include <utility>

#include "base/java_names.h"

namespace perfgap::profile {
namespace {

// Patterns with their replacements, applied in order.
class Rules {
public:
    using Rule = std::pair<const char*, const char*>;

    Rules(std::initializer_list<Rule> rules) : any_(alternatives(rules)) {
        for (const auto& [pattern, replacement] : rules) rules_.emplace_back(pattern, replacement);
    }

    std::string rewrite(std::string_view name) const {
        std::string stable(name);
        if (!RE2::PartialMatch(stable, any_)) return stable;  // as for most names, which then cost one pass
        for (const auto& [pattern, replacement] : rules_) RE2::GlobalReplace(&stable, pattern, replacement);
        return stable;
    }

private:
    static std::string alternatives(std::initializer_list<Rule> rules) {
        std::string all;
        for (const Rule& rule : rules) all.append(all.empty() ? "" : "|").append(rule.first);
        return all;
    }

    RE2 any_;
    std::deque<std::pair<RE2, const char*>> rules_;
};

}  // namespace

std::string stable_symbol(std::string_view name) {
    static const Rules rules{
        {R"([/.+_]0x[0-9a-f]{6,})", ""},
        {R"((\$\$Lambda)(\$[\w$-]*|_\d*)?([/.][0-9a-f]*\d[0-9a-f]*\b)?)", R"(\1)"},
        {R"((LambdaForm\$[A-Z]+)\d*([/.]\d+)?)", R"(\1)"},
        {R"((lambda\$[^.]*?)(\$[0-9a-f]{7,8})?\$\d+)", R"(\1)"},
        {R"((\$lambda)[$-]\d+)", R"(\1)"},                // Kotlin
        {R"((\$\w*?[A-Za-z_]__|\$eval)\d+\b)", R"(\1)"},  // Clojure
        {R"((\bjdk\.proxy|\$Proxy|Generated[A-Za-z]*Accessor)\d+)", R"(\1)"},
        {R"((CGLIB\$\$|ByGuice\$\$|\$(?:ByteBuddy|HibernateProxy|MockitoMock|auxiliary)\$|_\$\$_jvst)\w+)", R"(\1)"},
        {R"( \[clone [^\]]*\])", ""},
        {R"((\.(isra|constprop|part|cold|lto_priv|llvm)\.\d+)+(\.cold)?$)", ""},
    };
    if (name.find(".so") != std::string_view::npos) {
        // Code without symbols is named after its library.
        static const RE2 library(R"((\[?)([^\s\[]+\.so(?:\.\d+)*)(\]?))");
        std::string before, file, after;
        if (RE2::FullMatch(std::string(name), library, &before, &file, &after))
            return before + stable_file(file) + after;
    }
    const bool is_plain = name.find_first_of("0123456789[$") == std::string_view::npos;
    return is_plain ? std::string(name) : rules.rewrite(name);
}

std::string stable_ruby_symbol(std::string_view name) {
    // The methods that Rails and Tilt compile templates to are numbered anew in each process.
    static const Rules rules{
        {R"((#_\w*?)_{2,}\d{6,}_\d+$)", R"(\1)"},
        {R"((#__tilt)_\d+$)", R"(\1)"},
    };
    return name.find("#_") == std::string_view::npos ? std::string(name) : rules.rewrite(name);
}

std::string stable_file(std::string_view name) {
    static const Rules rules{
        {R"(^.*/)", ""},
        {R"(\.so(\.\d+)+$)", ".so"},
        {R"(-\d+(\.\d+)+[\w.+-]*\.(so|jar|war)$)", R"(.\2)"},
        {R"(-?\d{6,}(_\d+)?\.(so|tmp|jar)$)", R"(.\2)"},
    };
    return rules.rewrite(name);
}

bool is_own_method(std::string_view symbol, FrameKind kind) {
    // RubyGems and Bundler write Kernel's `require` anew in Ruby.
    if (kind == FrameKind::ruby) return !symbol.starts_with("Kernel#") && !symbol.starts_with("Kernel.");
    return is_java(kind) && !symbol.starts_with('[') && !is_of_jdk(symbol);
}

std::string_view class_of(std::string_view symbol, FrameKind kind) {
    if (!is_ruby(kind)) return symbol.substr(0, symbol.rfind('.'));
    const size_t end = symbol.find_first_of("#.", 1);
    return end == std::string::npos || symbol.find(' ') < end ? "" : symbol.substr(0, end);
}

std::string_view package_of(std::string_view symbol, FrameKind kind) {
    const std::string_view type = class_of(symbol, kind);
    if (is_ruby(kind)) return type.substr(0, type.find("::"));
    // The name of a hidden class ends in an address, which may follow a dot.
    const size_t end = type.rfind('.', std::min(type.find('$'), type.find(".0x")));
    return end == std::string::npos ? "[default package]" : type.substr(0, end);
}

}  // namespace perfgap::profile
