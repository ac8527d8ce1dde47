#include "answers/profile/request_words.h"

#include <fmt/core.h>

#include "base/shell_words.h"

namespace perfgap::answers {
namespace {

// No option takes an exponent.
std::string typed_seconds(double seconds) {
    std::string digits = fmt::format("{:.9f}", seconds);
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.pop_back();
    return digits + 's';
}

std::string stack_and_age_words(const ProfileRequest& request) {
    std::string words;
    for (const std::string& pattern : request.filter.include) words += " --include " + typed_word(pattern);
    for (const std::string& pattern : request.filter.exclude) words += " --exclude " + typed_word(pattern);
    if (request.min_age) words += fmt::format(" --min-age {}", *request.min_age);
    return words;
}

}  // namespace

std::string filter_words(const ProfileRequest& request) {
    const profile::Filter& filter = request.filter;
    std::string words;
    if (filter.thread) words += " --thread " + typed_word(*filter.thread);
    if (filter.from) words += " --from " + typed_seconds(*filter.from);
    if (filter.to) words += " --to " + typed_seconds(*filter.to);
    return words + stack_and_age_words(request);
}

std::string top_command(const ProfileRequest& request) {
    std::string command = "perfgap top";
    for (const std::string& file : request.files) command += ' ' + typed_word(file);
    if (!request.event.empty()) command += " -e " + typed_word(request.event);
    if (request.with_idle) command += " --idle";
    for (const auto& [name, grouping] : grouping_names) {
        if (grouping == request.filter.folded_by) command += fmt::format(" --by {}", name);
    }
    return command + stack_and_age_words(request);
}

}  // namespace perfgap::answers
