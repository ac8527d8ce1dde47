#pragma once

#include <algorithm>
#include <string_view>

// Tells the files of a Ruby program from those of its gems and of Ruby itself, by where they lie.
namespace perfgap::recording {

inline constexpr std::string_view of_ruby_itself = "(ruby)", of_ruby_program = "(program)";

// Where the version begins in "rack-3.0.8", or the commit where Bundler fetched the gem with Git; else at the end.
inline size_t version_of_gem(std::string_view folder) {
    constexpr size_t commit_digits = 12;
    for (size_t dash = folder.find('-', 1); dash < folder.size(); dash = folder.find('-', dash + 1)) {
        const std::string_view rest = folder.substr(dash + 1);
        if (rest.find_first_of("0123456789") == 0 ||
            (rest.size() == commit_digits && rest.find_first_not_of("0123456789abcdef") == std::string_view::npos))
            return dash;
    }
    return folder.size();
}

struct RubyFile {
    std::string_view gem = of_ruby_program;  // "rack-3.0.8", or one of the two above
    std::string_view name;                   // enough of the path to tell that: "gems/rack-3.0.8/lib/rack.rb"
};

inline RubyFile ruby_file_at(std::string_view path) {
    if (path.starts_with("<internal:")) return {of_ruby_itself, path};
    RubyFile file{.name = path.substr(path.rfind('/') + 1)};
    std::string_view parent;
    for (size_t at = 0, end = 0; (end = path.find('/', at)) != std::string_view::npos; at = end + 1) {
        const std::string_view folder = path.substr(at, end - at);
        const bool is_version =
            std::ranges::count(folder, '.') == 2 && folder.find_first_not_of("0123456789.") == std::string_view::npos;
        if (parent == "gems" && version_of_gem(folder) < folder.size()) {
            file = {folder, path.substr(at - parent.size() - 1)};
        } else if (parent == "ruby" && file.gem == of_ruby_program &&
                   (is_version || folder == "site_ruby" || folder == "vendor_ruby")) {
            file = {of_ruby_itself, path.substr(at - parent.size() - 1)};
        }
        parent = folder;
    }
    return file;
}

}  // namespace perfgap::recording
