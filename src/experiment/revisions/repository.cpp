#include "experiment/revisions/repository.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "os/processes/process_tree.h"
#include "os/waiting.h"

namespace perfgap::experiment {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_commits = 100'000, largest_patch = 64 << 20;

}  // namespace

std::string Commit::title() const {
    return name.empty() || hash.starts_with(name) ? short_hash() : fmt::format("{} ({})", name, short_hash());
}

os::Environment environment_without_git() {
    os::Environment environment = os::inherited_environment();
    for (const char* name :
         {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"})
        environment.erase(name);
    return environment;
}

Repository::Repository(const Path& folder) : environment_(environment_without_git()) {
    const Result found =
        try_git(folder, environment_, {"rev-parse", "--show-toplevel", "--git-common-dir", "--git-path", "index"});
    const std::vector<std::string_view> lines = split_lines(found.output);
    if (!found.succeeded || lines.size() < 3)
        throw Error("revisions need git and a checkout, but in {}: {}", folder.string(), found.complaint);
    top_ = lines[0];
    prefix_ = fs::relative(folder, top_);
    common_folder_ = fs::canonical(folder / lines[1]);
    index_ = folder / lines[2];
    const Path objects = scratch_.path() / "objects";
    fs::create_directories(objects / "info");
    write_file(objects / "info/alternates", (common_folder_ / "objects").string() + '\n');
    environment_["GIT_OBJECT_DIRECTORY"] = objects;
    environment_["GIT_INDEX_FILE"] = scratch_.path() / "index";
    // A partial clone would fetch what it lacks, and note that in the user's repository.
    environment_["GIT_NO_LAZY_FETCH"] = "1";
}

Repository::Result Repository::try_git(const Path& folder, const os::Environment& environment,
                                       const Words& words) const {
    const Path output = scratch_.path() / "output";
    std::string command =
        "exec git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.splitIndex=false -c core.quotePath=false "
        "-c gc.auto=0";
    for (const std::string& word : words) command += ' ' + shell_quoted(word);
    os::ProcessTree git({command + " >" + shell_quoted(output.native()), environment, folder});
    git.start();
    os::wait_until([&] { return git.state().command_exited; });
    return {git.state().wait_status == 0, exists(output) ? read_file(output) : "", std::string(trim(git.output()))};
}

std::string Repository::git_in(const Path& folder, const os::Environment& environment, const Words& words) const {
    Result result = try_git(folder, environment, words);
    if (!result.succeeded)
        throw Error(
            "git {} failed: {}",
            *std::ranges::find_if(
                words, [](const std::string& word) { return word[0] != '-' && word.find('=') == std::string::npos; }),
            result.complaint);
    if (result.output.ends_with('\n')) result.output.pop_back();
    return std::move(result.output);
}

const char* Repository::advice_if_shallow() const {
    return is_shallow() ? "; the clone is shallow, so run `git fetch --unshallow`, or check out with fetch-depth: 0"
                        : "";
}

std::vector<Commit> Repository::log(const Words& words) const {
    Words all{"log", "--no-show-signature", "--encoding=UTF-8", "--format=%H %P%x00%s"};
    all.insert(all.end(), words.begin(), words.end());
    all.emplace_back("--");
    const std::string text = git(all);
    std::vector<Commit> commits;
    for (const std::string_view line : split(text, '\n')) {
        const size_t cut = line.find('\0');
        if (cut == std::string_view::npos) continue;
        const std::vector<std::string_view> hashes = split(trim(line.substr(0, cut)), ' ');
        commits.push_back(
            {std::string(hashes[0]), std::string(line.substr(cut + 1, 200)), {hashes.begin() + 1, hashes.end()}});
    }
    return commits;
}

Commit Repository::commit_named(const std::string& name) {
    const Result object = try_git(top_, environment_, {"rev-parse", "--verify", "--quiet", "--end-of-options", name});
    const Result found = try_git(top_, environment_,
                                 {"rev-parse", "--verify", "--quiet", std::string(trim(object.output)) + "^{commit}"});
    if (!object.succeeded && git({"rev-list", "--all", "-1"}).empty())
        throw Error("the repository in {} has no commit yet", top_.string());
    if (!object.succeeded || !found.succeeded || found.output.starts_with('^'))
        throw Error("'{}' is no commit of the repository in {}{}", name, top_.string(), advice_if_shallow());
    Commit commit = log({"-1", std::string(trim(found.output))}).at(0);
    commit.name = name;
    return commit;
}

std::vector<std::pair<std::string, std::string>> Repository::links_in(const std::string& tree) const {
    constexpr std::string_view link = "160000 commit ";
    const std::string entries = git({"ls-tree", "-r", "-z", tree});
    std::vector<std::pair<std::string, std::string>> links;
    for (const std::string_view entry : split(entries, '\0')) {
        const size_t tab = entry.find('\t');
        if (entry.starts_with(link))
            links.emplace_back(entry.substr(tab + 1), entry.substr(link.size(), tab - link.size()));
    }
    return links;
}

Repository* Repository::submodule_at(const std::string& path) {
    std::unique_ptr<Repository>& known = submodules_[path];
    if (known == nullptr && exists(top_ / path / ".git")) known = std::make_unique<Repository>(top_ / path);
    return known.get();
}

Commit Repository::working_tree(const std::vector<Path>& outputs) {
    Commit commit = commit_named("HEAD");
    if (const Path index = environment_.at("GIT_INDEX_FILE"); exists(index_)) {
        fs::copy_file(index_, index, fs::copy_options::overwrite_existing);
        fs::last_write_time(index, fs::last_write_time(index_));  // by which git knows whose times it can trust
    }
    git({"add", "--all"});
    for (const Path& output : outputs) {
        const Path inside = fs::relative(fs::absolute(output), top_);
        if (!inside.empty() && *inside.begin() != ".." && inside != ".")
            git({"reset", "--quiet", commit.hash, "--", ":(literal)" + inside.string()});
    }
    for (const auto& [path, hash] : links_in(git({"write-tree"}))) {
        if (Repository* submodule = submodule_at(path))
            git({"update-index", "--cacheinfo", "160000", submodule->working_tree().hash, path});
    }
    if (const std::string tree = git({"write-tree"}); tree != git({"rev-parse", commit.hash + "^{tree}"})) {
        // The same files always make the same commit, whose build is then found again.
        os::Environment fixed = environment_;
        for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
            fixed[role + "NAME"] = fixed[role + "EMAIL"] = "perfgap";
            fixed[role + "DATE"] = "2000-01-01T00:00:00Z";
        }
        commit =
            log({"-1", git_in(top_, fixed,
                              {"commit-tree", "--no-gpg-sign", "-p", commit.hash, "-m", "The working tree", tree})})
                .at(0);
    }
    commit.name = "the working tree";
    return commit;
}

std::vector<Commit> Repository::line_between(const Commit& good, const Commit& bad) {
    if (good.hash == bad.hash) throw Error("{} and {} are the same commit", good.title(), bad.title());
    std::map<std::string, Commit> descendants;
    for (Commit& commit : log({"--ancestry-path", fmt::format("-{}", most_commits + 1), bad.hash, '^' + good.hash}))
        descendants[commit.hash] = std::move(commit);
    if (descendants.size() > most_commits)
        throw Error("there are over {} commits between {} and {}", most_commits, good.title(), bad.title());
    if (descendants.empty()) {
        const std::optional<Commit> base = merge_base(good.hash, bad.hash);
        const std::string advice =
            !base ? advice_if_shallow()
                  : (base->hash == bad.hash ? "; name the older one first"
                                            : "; their histories part at " + base->short_hash() + ", so start there");
        throw Error("{} is no ancestor of {}{}", good.title(), bad.title(), advice);
    }
    std::vector<Commit> line{bad};
    while (line.back().hash != good.hash) {
        const std::string parent = *std::ranges::find_if(line.back().parents, [&](const std::string& hash) {
            return hash == good.hash || descendants.contains(hash);
        });
        line.push_back(parent == good.hash ? good : descendants.at(parent));
    }
    std::ranges::reverse(line);
    return line;
}

std::optional<Commit> Repository::merge_base(const std::string& first, const std::string& second) {
    const Result base = try_git(top_, environment_, {"merge-base", first, second});
    return base.succeeded ? std::optional(log({"-1", std::string(trim(base.output))}).at(0)) : std::nullopt;
}

std::string Repository::patch_between(const std::string& first, const std::string& second) {
    Words words{"diff-tree", "-r", "-p", "-U0", "-M", "--ignore-space-change", first, second, "--"};
    for (const char* ending : {"java", "kt", "scala", "groovy", "rb"}) words.push_back(fmt::format("*.{}", ending));
    std::string patch = git(words);
    return patch.size() <= largest_patch ? patch : "";
}

std::vector<std::string> Repository::check_out(const std::string& hash, const Path& folder) {
    const os::Environment plain = environment_without_git();
    const Path own = folder / ".git";
    fs::create_directories(folder);
    git_in(folder, plain,
           {"init", "--quiet", "--template=", "--object-format=" + git({"rev-parse", "--show-object-format"})});
    fs::copy(scratch_.path() / "objects", own / "objects",
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    if (is_shallow()) fs::copy_file(common_folder_ / "shallow", own / "shallow");
    // Builds take their version from the tags.
    const std::string tags = git({"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"});
    if (!tags.empty()) write_file(own / "packed-refs", tags + '\n');
    git_in(folder, plain,
           {"-c", "lfs.storage=" + (common_folder_ / "lfs").string(), "checkout", "--quiet", "--detach", hash});

    std::vector<std::string> empty;
    for (const auto& [path, commit] : links_in(hash)) {
        Repository* submodule = submodule_at(path);
        if (submodule == nullptr) {
            empty.push_back(path);
            continue;
        }
        if (!try_git(submodule->top_, submodule->environment_, {"cat-file", "-e", commit}).succeeded)
            throw Error(
                "{:.8} needs the commit {:.8} of the submodule {}, which is not here; run `git fetch` in that folder",
                hash, commit, path);
        for (const std::string& inner : submodule->check_out(commit, folder / path))
            empty.push_back(Path(path) / inner);
    }
    return empty;
}

}  // namespace perfgap::experiment
