#include "base/shell_words.h"

#include <re2/re2.h>

#include <numeric>

namespace perfgap {

ShellWord ShellWord::from(size_t begin) const {
    return {text.substr(begin), {origins.begin() + static_cast<ptrdiff_t>(begin), origins.end()}};
}

ShellWord unsplit(std::string_view text) {
    ShellWord whole{.text = std::string(text), .origins = std::vector<size_t>(text.size())};
    std::iota(whole.origins.begin(), whole.origins.end(), 0);
    return whole;
}

std::vector<ShellWord> split_words(const ShellWord& line) {
    const std::string& text = line.text;
    std::vector<ShellWord> words{{.starts_command = true}};
    char closer = 0;
    for (size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (closer != 0 && c == closer) {
            closer = 0;
            if (c != ')' && c != '`') continue;
        } else if (c == '\\' && closer != '\'' && i + 1 < text.size()) {
            if (text[++i] == '\n') continue;
        } else if (closer == 0 && (c == '"' || c == '\'' || c == '`') && text.find(c, i + 1) != std::string::npos) {
            closer = c;
            if (c != '`') continue;
        } else if (closer == 0 && text.compare(i, 2, "$(") == 0) {
            closer = ')';
        } else if (closer == 0 && std::string_view(" \t\r\n;&|()").find(c) != std::string::npos) {
            if (!words.back().text.empty()) words.emplace_back();
            words.back().starts_command |= c != ' ' && c != '\t';
            continue;
        }
        words.back().text += text[i];
        words.back().origins.push_back(line.origins[i]);
    }
    if (words.back().text.empty()) words.pop_back();
    return words;
}

std::string shell_quoted(std::string_view text) {
    std::string quoted = "'";
    for (const char letter : text) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
    return quoted + '\'';
}

std::string typed_word(std::string_view text) {
    static const RE2 needs_no_quotes(R"([\w@%+:,./-][\w@%+:,./=-]*)");
    return RE2::FullMatch(text, needs_no_quotes) ? std::string(text) : shell_quoted(text);
}

}  // namespace perfgap
