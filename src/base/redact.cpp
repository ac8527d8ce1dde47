#include "base/redact.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>
#include <vector>

#include "base/text.h"

namespace perfgap {
namespace {

constexpr std::string_view mask = "***";
constexpr size_t npos = std::string::npos;

// Text without its quotes, and where each character stood in the original.
struct Word {
    std::string text;
    std::vector<size_t> origins;
    bool starts_command = false;
};

struct Secret {
    size_t begin = 0, end = 0;
    std::string text;
};

bool matches(const std::string& text, const RE2& pattern) { return RE2::FullMatch(text, pattern); }

// Splits as a shell does, but takes a quote that is never closed for an apostrophe.
std::vector<Word> split_words(const Word& line) {
    const std::string& text = line.text;
    std::vector<Word> words{{.starts_command = true}};
    char closer = 0;
    for (size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (closer != 0 && c == closer) {
            closer = 0;
            if (c != ')' && c != '`') continue;
        } else if (c == '\\' && closer != '\'' && i + 1 < text.size()) {
            if (text[++i] == '\n') continue;
        } else if (closer == 0 && (c == '"' || c == '\'' || c == '`') && text.find(c, i + 1) != npos) {
            closer = c;
            if (c != '`') continue;
        } else if (closer == 0 && text.compare(i, 2, "$(") == 0) {
            closer = ')';
        } else if (closer == 0 && std::string_view(" \t\r\n;&|()").find(c) != npos) {
            if (!words.back().text.empty()) words.emplace_back();
            words.back().starts_command |= c != ' ' && c != '\t';
            continue;
        }
        words.back().text += text[i];
        words.back().origins.push_back(line.origins[i]);
    }
    return words;
}

bool names_a_secret(const std::string& name) {
    static const RE2 anywhere(
        "(?i)passw|passphrase|secret|credential|authorization|cookie|(api|access|private|license|account|master)[._-]?"
        "key|"
        "(store|key|db|ssh)pass|(token|pwd)$|^pass(in|out)$");
    static const RE2 last_part(R"((?:^|[._:-]|^-[DJG])(?i:pass|pw|key|auth|creds?|pin|sig|signature|bearer|jwt)$|)"
                               R"([a-z](?:Pass|Pw|Key|Auth)$)");
    return !name.starts_with("-XX:") && (RE2::PartialMatch(name, anywhere) || RE2::PartialMatch(name, last_part));
}

// The short options by which a tool takes a password. In `joined` they take it only as part of the same word.
struct ToolOptions {
    RE2 tools;
    std::string_view letters;
    bool joined = false;
};

const ToolOptions* options_of(const std::string& word) {
    static const std::array<ToolOptions, 8> known{{{{"mysql\\w*|mariadb[\\w-]*|7za?|(un)?rar"}, "p", true},
                                                   {{"sshpass|mongo\\w*|cqlsh|login|cypher-shell|beeline"}, "p"},
                                                   {{"(redis|valkey)-\\w+|memtier_benchmark|hey|oha|http"}, "a"},
                                                   {{"curl"}, "uUb"},
                                                   {{"ab"}, "APC"},
                                                   {{"sqlcmd|bcp|isql|mosquitto_\\w+|(un)?zip|ipmitool"}, "P"},
                                                   {{"ldap\\w+"}, "w"},
                                                   {{"jmeter(\\.sh)?"}, "a"}}};
    const std::string name = word.substr(word.rfind('/') + 1);
    const auto* found = std::ranges::find_if(known, [&](const auto& entry) { return matches(name, entry.tools); });
    return found == known.end() ? nullptr : found;
}

class SecretFinder {
public:
    std::vector<Secret> find(std::string_view text) && {
        Word whole{.text = std::string(text), .origins = std::vector<size_t>(text.size())};
        std::iota(whole.origins.begin(), whole.origins.end(), 0);
        search_command(whole, 0);
        // Also before splitting, for a JDBC URL whose semicolons were left unquoted and for text that is no command.
        search_inside(whole);
        return std::move(found_);
    }

private:
    void add(const Word& word, size_t begin, size_t end = npos) {
        end = std::min(end, word.text.size());
        if (begin < end) {
            found_.push_back({word.origins[begin], word.origins[end - 1] + 1, word.text.substr(begin, end - begin)});
        }
    }

    void search_command(const Word& line, int depth) {
        static const RE2 command_follows(R"((.*/)?(env|export|sudo|time|exec|nohup|do|then|else|\{|!))");
        static const RE2 script_follows("-[a-z]*c");
        constexpr int deepest_quoting = 4;
        const ToolOptions* tool = nullptr;
        bool before_command = true;
        std::string previous;
        for (const Word& word : split_words(line)) {
            if (word.starts_command) {
                before_command = true;
                tool = nullptr;
                previous.clear();
            }
            const bool has_words = word.text.find_first_of(" \t\n") != npos;
            const bool is_script = has_words && matches(previous, script_follows) && depth < deepest_quoting;
            const bool assigns = !is_script && search_assignment(word, before_command, previous);
            search_option(word, previous, tool);
            search_inside(word);
            if (has_words && depth < deepest_quoting) search_command(word, depth + 1);
            if (const ToolOptions* named = options_of(word.text)) tool = named;
            const bool is_option = word.text.starts_with('-') || previous == "-u";
            before_command = matches(word.text, command_follows) || (before_command && (assigns || is_option));
            previous = word.text;
        }
    }

    // NAME=value before a command. Elsewhere, as after `docker run -e`, capitals tell it from `dd count=1`.
    bool search_assignment(const Word& word, bool before_command, const std::string& previous) {
        static const RE2 any_name(R"(^((?:--env=)?[A-Za-z_]\w*=))");
        static const RE2 capitals(R"(^(--env=\w+=|(?:-e)?[A-Z_][A-Z\d_]*=))");
        const bool expected = before_command || previous == "-e" || previous == "--env";
        std::string name;
        if (!RE2::PartialMatch(word.text, expected ? any_name : capitals, &name)) return false;
        add(word, name.size());
        return true;
    }

    void search_option(const Word& word, const std::string& previous, const ToolOptions* tool) {
        static const RE2 named_value(R"(^((?:--?[\w-]+=)??([\w.-]+)(?:=|:\s*)))");
        static const RE2 header(R"(^((?:-H|--header=)?([\w-]+):\s*))");
        static const RE2 option(R"(--?[\w.-]+)");
        static const RE2 user_option("-[uU]|--(proxy-)?user");
        static const RE2 joined_user(R"(^(--(?:proxy-)?user=[^:]*:))");
        const std::string& text = word.text;
        std::string start, name;
        for (const RE2* pattern : {&named_value, &header}) {
            if (RE2::PartialMatch(text, *pattern, &start, &name) && names_a_secret(name)) add(word, start.size());
        }
        if (matches(previous, option) && names_a_secret(previous) && !text.starts_with("--")) add(word, 0);
        if (matches(previous, user_option) && text.find(':') != npos) add(word, text.find(':') + 1);
        if (RE2::PartialMatch(text, joined_user, &start)) add(word, start.size());
        if (tool == nullptr) return;
        const auto takes_password = [tool](char letter) { return tool->letters.find(letter) != npos; };
        static const RE2 short_options("-[a-zA-Z]{1,4}");
        if (!tool->joined && matches(previous, short_options) && takes_password(previous.back())) add(word, 0);
        if (text.size() > 2 && text[0] == '-' && takes_password(text[1])) add(word, 2);
    }

    // URLs, connection strings, JSON, headers, and tokens that are known by their shape.
    void search_inside(const Word& word) {
        static const RE2 pair(R"re(([\w.-]+)(?:=|\\?["']\s*:\s*)("[^"]*"|'[^']*'|\{[^}]*\}|\\"[^"]*"|))re");
        static const std::array<RE2, 6> shapes{
            {{R"(://[^\s/:@]*:((?:\d*[^\s\d/{$]|\$[^\s/]*@)\S*|\d+)@)"},
             {R"(://([^\s/:@]{16,})@)"},
             {R"((?:jdbc:oracle:\w+:|sqlplus\s+(?:-\w+\s+)*)\w+/([^\s@]+))"},
             {R"((?i:\bbearer|authorization:\s*\w+)\s+([^\s"']+))"},
             {R"((?i:password|passwd|secret|token|api-?key):[ \t]+([^\s"']+))"},
             {R"(\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|sk_live_|AKIA|eyJ)[\w.-]{16,}))"}}};
        const re2::StringPiece text(word.text);
        const auto offset = [&](const re2::StringPiece& part) {
            return static_cast<size_t>(part.data() - text.data());
        };
        std::string name;
        re2::StringPiece value;
        for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, pair, &name, &value);) {
            const size_t begin = offset(value);
            if (!value.empty()) rest = text.substr(begin + 1);
            if (!names_a_secret(name)) continue;
            if (value.empty()) {
                const size_t end = std::min(word.text.find_first_of("&; \t\r\n\"'", begin), text.size());
                add(word, begin, end);
                rest = text.substr(end);
            } else {
                add(word, begin + 1, begin + value.size() - 1);
            }
        }
        for (const RE2& shape : shapes) {
            for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, shape, &value);) {
                add(word, offset(value), offset(value) + value.size());
            }
        }
    }

    std::vector<Secret> found_;
};

// Each secret is replaced by its `text`; where they overlap, the first and longest wins.
std::string replace_all(std::string_view text, std::vector<Secret> secrets) {
    std::ranges::sort(secrets, {}, [](const Secret& secret) { return std::pair(secret.begin, ~secret.end); });
    std::string result;
    size_t done = 0;
    for (const Secret& secret : secrets) {
        if (secret.begin >= done) result.append(text.substr(done, secret.begin - done)).append(secret.text);
        done = std::max(done, secret.end);
    }
    return result.append(text.substr(done));
}

}  // namespace

std::string redact(std::string_view command) { return Redactor()(command); }

void Redactor::learn_command(std::string_view command) {
    for (const Secret& secret : SecretFinder().find(command)) learn_value(secret.text);
}

void Redactor::learn_value(std::string_view value) {
    // Masking each "1" or "6000" in other commands would hide what was compared, and protects nothing.
    static const RE2 commonplace(R"(.{0,3}|[\d.]{0,5}[kmgKMG]?|true|false|\$\{?\w+\}?|\{[\w.]+\})");
    for (const std::string_view line : split_lines(value)) {
        if (!matches(std::string(line), commonplace)) replacements_[std::string(line)] = mask;
    }
}

void Redactor::learn_inherited(const std::string& name, const std::string& value) {
    static const RE2 harmless(
        R"((OLD)?PWD|_|\w*PATH|USER|LOGNAME|HOSTNAME|LANG\w*|LC_\w+|\w*TERM\w*|XDG_\w+|SSH_AUTH_SOCK)");
    constexpr size_t shortest = 8;
    std::error_code ignored;
    if (matches(name, harmless) || (value.starts_with('/') && std::filesystem::exists(value, ignored))) return;
    if (names_a_secret(name) || value.find('\n') != npos) {
        learn_value(value);
    } else if (value.size() >= shortest) {
        replacements_.emplace(value, "$" + name);
    }
}

std::string Redactor::operator()(std::string_view text) const {
    std::vector<Secret> secrets = SecretFinder().find(text);
    for (Secret& secret : secrets) secret.text = mask;
    for (const auto& [value, replacement] : replacements_) {
        for (size_t at = text.find(value); at != npos; at = text.find(value, at + value.size())) {
            secrets.push_back({at, at + value.size(), replacement});
        }
    }
    return replace_all(text, std::move(secrets));
}

}  // namespace perfgap
