#include "base/redact.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"

namespace perfgap {
namespace {

constexpr const char* bare_mask = "***";

// Passwords in URLs, fields whose names suggest a secret, and tokens that are known by their shape.
std::vector<PrivatePart> evident_secrets(std::string_view output) {
    static const RE2 field(R"re(([\w.-]+)(?:=|\\?["']?:[ \t]*)("[^"\n]*"|'[^'\n]*'|[^\s&;"'=]*))re");
    static const std::array<RE2, 4> shapes{
        {{R"(://([^\s/@]*:\S*|[^\s/:@]{16,})@)"},
         {R"((?:jdbc:oracle:\w+:|sqlplus\s+(?:-\w+\s+)*)\w+/([^\s@]+))"},
         {R"((?i:\bbearer|authorization:\s*\w+)\s+([^\s"']+))"},
         {R"(\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|sk_live_|AKIA|eyJ)[\w.-]{16,}))"}}};
    const re2::StringPiece text(output.data(), output.size());
    std::vector<PrivatePart> secrets;
    const auto add = [&](size_t begin, size_t size) {
        if (size > 0) secrets.push_back({begin, begin + size, bare_mask});
    };
    std::string name;
    re2::StringPiece value;
    for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, field, &name, &value);) {
        const size_t begin = value.data() - text.data();
        const bool is_quoted = value.starts_with("\"") || value.starts_with("'");
        if (names_a_secret(name)) {
            add(begin,
                is_quoted ? value.size() : std::min(output.find_first_of("&; \t\r\n", begin), text.size()) - begin);
        } else {
            rest = text.substr(begin);  // the value may hold fields of its own
        }
    }
    for (const RE2& shape : shapes) {
        for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, shape, &value);) {
            add(value.data() - text.data(), value.size());
        }
    }
    return secrets;
}

// Each part is replaced by its `text`; where they overlap, the first and longest wins.
std::string replace_all(std::string_view text, std::vector<PrivatePart> parts) {
    std::ranges::sort(parts, {}, [](const PrivatePart& part) { return std::pair(part.begin, ~part.end); });
    std::string result;
    size_t done = 0;
    for (const PrivatePart& part : parts) {
        if (part.begin >= done) result.append(text.substr(done, part.begin - done)).append(part.text);
        done = std::max(done, part.end);
    }
    return result.append(text.substr(done));
}

// A short word that was learnt is not masked inside a longer one.
bool stands_alone(std::string_view text, size_t begin, size_t end) {
    constexpr size_t unmistakable = 8;
    const auto is_letter = [&](size_t at) {
        return at < text.size() && std::isalpha(static_cast<unsigned char>(text[at])) != 0;
    };
    return end - begin >= unmistakable || (!is_letter(begin - 1) && !is_letter(end));
}

}  // namespace

void Redactor::learn(const std::vector<PrivatePart>& parts) {
    static const RE2 piece(R"(([^\s:;,@/=&?'"()]{4,}))"), plain_words("[A-Za-z][a-z]{0,7}( [a-z]{1,8})*");
    for (const PrivatePart& part : parts) {
        const std::string& mask =
            masks_.try_emplace(part.text, fmt::format("{}{}", bare_mask, masks_.size() + 1)).first->second;
        // Masking each "1" or "failed" in a program's output would make it unreadable.
        if (part.text.size() < 4 || (!part.is_named && RE2::FullMatch(part.text, plain_words))) continue;
        echoes_[part.text] = mask;
        std::string found;
        for (re2::StringPiece rest(part.text); RE2::FindAndConsume(&rest, piece, &found);) {
            if (!is_harmless_value(found)) echoes_.emplace(found, mask);
        }
    }
}

void Redactor::learn_inherited(const std::string& name, const std::string& value) {
    static const RE2 harmless(
        R"((OLD)?PWD|_|\w*PATH|USER|LOGNAME|HOSTNAME|LANG\w*|LC_\w+|\w*TERM\w*|XDG_\w+|SSH_AUTH_SOCK)");
    std::error_code ignored;
    if (RE2::FullMatch(name, harmless) || (value.starts_with('/') && std::filesystem::exists(value, ignored))) return;
    const bool is_secret = names_a_secret(name);
    for (const std::string_view line : split_lines(value)) {
        if (line.size() >= (is_secret ? 4 : 8)) echoes_.emplace(line, is_secret ? bare_mask : "$" + name);
    }
}

std::string Redactor::mask(std::string_view text, std::vector<PrivatePart> parts) const {
    for (PrivatePart& part : parts) {
        const auto known = masks_.find(part.text);
        part.text = known == masks_.end() ? bare_mask : known->second;
    }
    return replace_all(text, std::move(parts));
}

std::string Redactor::output(std::string_view text) const {
    std::vector<PrivatePart> secrets = evident_secrets(text);
    for (const auto& [echo, replacement] : echoes_) {
        for (size_t at = text.find(echo); at != std::string::npos; at = text.find(echo, at + echo.size())) {
            if (stands_alone(text, at, at + echo.size())) secrets.push_back({at, at + echo.size(), replacement});
        }
    }
    return replace_all(text, std::move(secrets));
}

}  // namespace perfgap
