#include "experiment/code/survey.h"

#include <glob.h>
#include <re2/re2.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "experiment/code/digest.h"
#include "os/processes/process_tree.h"

namespace perfgap::experiment {
namespace {

namespace fs = std::filesystem;

std::vector<Path> matching_paths(const Path& pattern) {
    glob_t found{};
    std::vector<Path> paths;
    if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0)
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

void note_variable(CodeRecord& record, const std::string& name) {
    if (const char* value = std::getenv(name.c_str())) {
        record.variables[name] = static_cast<uint16_t>(XXH3_64bits(value, std::strlen(value)));
    }
}

// Follows the commands of one variant, helper or hook.
class Survey {
public:
    Survey(CodeRecord& record, os::Environment environment, const Path& folder, std::string side)
        : record_(record), environment_(std::move(environment)), side_(std::move(side)), folders_{folder} {}

    void read(std::string_view text, const Path& script_folder = {}) {
        static const RE2 comment(R"((?m)(^|\s)#.*$)", RE2::Latin1);
        static const RE2 shell(R"((.*/)?((ba|da|z|k)?sh|source|\.))");
        static const RE2 builder(
            R"((.*/)?(mvn[wd]?|gradlew?|ant|sbt|mill|lein|g?make|javac|kotlinc|scalac|python3?|node))");
        std::string plain(text), previous;
        RE2::GlobalReplace(&plain, comment, "");
        bool builds = false;
        for (const ShellWord& word : split_words(unsplit(plain))) {
            const bool is_output = word.text.find('>') < 2 || previous.ends_with('>');
            const std::string expanded = expand(word.text);
            if (word.text.find_first_of(" \n") != std::string::npos && depth_ < deepest) {
                ++depth_;
                read(word.text.starts_with("$(") ? word.text.substr(2) : word.text, script_folder);
                --depth_;
            }
            if (!is_output)
                look_at(expanded, script_folder, RE2::FullMatch(previous, shell), previous == "cd" || previous == "-C");
            builds = builds || RE2::FullMatch(expanded, builder);
            previous = word.text;
        }
        // Without a `cd`, the only folder is the working one.
        for (size_t i = folders_.size() > 1 ? 1 : 0; builds && i < folders_.size(); ++i) {
            add_used(record_, folders_[i], UsedFile::sources, side_);
        }
    }

private:
    static constexpr int deepest = 6;

    std::string expand(const std::string& word) {
        static const RE2 variable(R"(\$\{?([A-Za-z_]\w*)\}?)"), of_the_shell("_|OLDPWD|SHLVL|TERM|COLUMNS|LINES");
        std::string expanded, name;
        re2::StringPiece rest(word), match[2];
        while (variable.Match(rest, 0, rest.size(), RE2::UNANCHORED, match, 2)) {
            expanded.append(rest.data(), match[0].data());
            name.assign(match[1].data(), match[1].size());
            const auto value = environment_.find(name);
            expanded += value == environment_.end() ? "$" + name : value->second;
            if (!RE2::FullMatch(name, of_the_shell)) note_variable(record_, name);
            rest.remove_prefix(match[0].data() + match[0].size() - rest.data());
        }
        return expanded.append(rest.data(), rest.size());
    }

    // A word may hold paths after `=`, `@` or `<`, or between colons.
    void look_at(const std::string& word, const Path& script_folder, bool is_script, bool is_folder) {
        static const RE2 piece(R"(([^=:,@<]+))"), unknown_start(R"(^.*[$`][^/]*/)");
        std::string name;
        for (re2::StringPiece rest(word); RE2::FindAndConsume(&rest, piece, &name);) {
            // In a script, as in "$(dirname "$0")/lib.sh", that is most likely the script's own folder.
            RE2::Replace(&name, unknown_start, "");
            if (name.find('/') == std::string::npos) look_up_program(name);
            if (name.starts_with("~/")) name.replace(0, 1, environment_["HOME"]);
            std::vector<Path> bases = folders_;
            if (!script_folder.empty()) bases.push_back(script_folder);
            // A lone star is more often a product or a pattern of `case` than all the files there are.
            if (name.find_first_not_of("*?./") == std::string::npos && !is_folder) continue;
            for (const Path& base : bases) {
                for (const Path& path : matching_paths(base / name)) {
                    if (is_folder && fs::is_directory(path, ignored_)) folders_.push_back(path);
                    look_into(path, is_script || word.starts_with('@'));
                }
            }
        }
    }

    void look_up_program(const std::string& name) {
        for (const std::string_view folder : split(environment_["PATH"], ':')) {
            const Path path = folders_.front() / folder / name;
            if (access(path.c_str(), X_OK) != 0 || !fs::is_regular_file(path, ignored_)) continue;
            const Path target = fs::canonical(path, ignored_);
            record_.programs.emplace(side_.empty() ? name : fmt::format("{}'s {}", side_, name), target);
            look_into(target, false);
            return;
        }
    }

    void look_into(const Path& path, bool is_script) {
        constexpr uintmax_t largest_script = 256 << 10;
        if (!fs::is_regular_file(path, ignored_) || !seen_.insert(path.lexically_normal()).second) return;
        add_used(record_, path, is_script ? UsedFile::code : kind_of_file(path), side_);
        if (depth_ == deepest || fs::file_size(path, ignored_) > largest_script || access(path.c_str(), R_OK) != 0)
            return;
        if (!is_script && kind_of_file(path) != UsedFile::code) return;
        static const RE2 shebang(R"(^#![^\n]*sh\b)", RE2::Latin1);
        const std::string text = read_file(path);
        if (!is_script && path.extension() != ".sh" && !RE2::PartialMatch(text, shebang)) return;
        ++depth_;
        read(text, path.parent_path());
        --depth_;
    }

    CodeRecord& record_;
    os::Environment environment_;
    std::string side_;
    std::vector<Path> folders_;  // the working folder, and those that a `cd` names
    std::set<Path> seen_;
    int depth_ = 0;
    std::error_code ignored_;
};

}  // namespace

UsedFile::Kind kind_of_file(const Path& path) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) return UsedFile::classes;
    return has_name_of_code(path) || access(path.c_str(), X_OK) == 0 ? UsedFile::code : UsedFile::input;
}

std::vector<std::string> add_used(CodeRecord& record, const Path& path, UsedFile::Kind kind, const std::string& side) {
    static const RE2 of_the_kernel("^/(proc|sys|dev)/");
    std::vector<std::string> added;
    const auto add = [&](const Path& one, UsedFile::Kind its_kind) {
        std::string name = one.lexically_normal();
        if (name.size() > 1 && name.ends_with('/')) name.pop_back();
        auto known = record.files.find(name);
        if (known == record.files.end()) {
            const auto digest = RE2::PartialMatch(name, of_the_kernel) ? std::nullopt : digest_of(name, its_kind);
            if (!digest) return;
            known = record.files.emplace(name, UsedFile{its_kind, *digest}).first;
            added.push_back(name);
        }
        if (!side.empty()) known->second.sides.insert(side);
    };
    add(path, kind);
    if (UsedFile{kind}.is_folder()) {
        const Listing listing = list_code(path, kind);
        record.complete = record.complete && listing.complete;
        for (const Path& file : listing.files) add(file, UsedFile::code);
    }
    return added;
}

CodeRecord survey_code(const Plan& plan) {
    static const RE2 steers_a_runtime(
        R"(CLASSPATH|_?(JDK_)?JAVA_(HOME|OPTS|\w*OPTIONS)|\w*J9_JAVA_OPTIONS|(MAVEN|GRADLE|SBT)_OPTS|)"
        R"(RUBY\w*|GEM_(HOME|PATH)|BUNDLE_\w+|RBENV_VERSION|RA(ILS|CK)_ENV|LD_\w+|MALLOC_\w+|GLIBC_TUNABLES)");
    CodeRecord record{.working_folder = fs::current_path()};
    os::Environment inherited = os::inherited_environment();
    for (const auto& [name, value] : inherited) {
        if (RE2::FullMatch(name, steers_a_runtime)) note_variable(record, name);
    }
    inherited["PERFGAP_PLAN_DIR"] = plan.plan_directory;
    const auto survey = [&](const Program& program, const std::string& side) {
        os::Environment environment = program.env;
        environment.insert(plan.env.begin(), plan.env.end());
        std::string text = program.command + '\n' + program.options;
        for (const auto& [name, value] : environment) text += '\n' + value;
        environment.insert(inherited.begin(), inherited.end());
        // These choose the runtime or the libraries without being named.
        text += "\n.ruby-version .java-version .tool-versions Gemfile.lock";
        Survey(record, std::move(environment), Path(record.working_folder) / program.directory, side).read(text);
    };
    for (const Program& variant : plan.variants) survey(variant, variant.name);
    for (const Program& helper : plan.helpers) survey(helper, "");
    for (const OptionSet& set : plan.option_sets) survey({.options = set.options, .env = set.env}, "");
    for (const std::string& command : {plan.hooks.setup, plan.hooks.launch_setup, plan.load.command}) {
        survey({.command = command}, "");
    }
    return record;
}

}  // namespace perfgap::experiment
