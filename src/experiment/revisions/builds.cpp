#include "experiment/revisions/builds.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <xxhash.h>

#include <algorithm>

#include "base/units.h"
#include "base/user_folders.h"
#include "experiment/code/survey.h"
#include "experiment/running/context.h"

namespace perfgap::experiment {
namespace {

namespace fs = std::filesystem;

constexpr double cache_bytes = 10.0 * (1 << 30);
constexpr const char* size_file = ".bytes";  // which is written last

// The programs and scripts outside the repository that the build command names, and the variables that steer it.
std::string recipe_of(const std::string& command, const Repository& repository) {
    const ScratchFolder nowhere;
    const CodeRecord tools = survey_code({.variants = {{.command = command, .directory = nowhere.path()}}});
    std::string recipe = fmt::format("{}\n{}\n{}", command,
                                     (repository.top().filename() / repository.prefix()).string(), tools.variables);
    for (const auto& [path, file] : tools.files) {
        if (!file.is_folder()) recipe += fmt::format("\n{} {}", path, file.digest);
    }
    return recipe;
}

Descriptor open_folder(const Path& folder) {
    return Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

uintmax_t bytes_below(const Path& folder) {
    constexpr uintmax_t block = 4096;
    uintmax_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied))
        bytes += block + (!entry.is_symlink() && entry.is_regular_file() ? entry.file_size() / block * block : 0);
    return bytes;
}

}  // namespace

Builds::Builds(Plan plan, const Observer& observer)
    : plan_(std::move(plan)),
      observer_(observer),
      repository_(fs::current_path()),
      recipe_(recipe_of(plan_.build, repository_)) {
    const auto cache = user_cache_folder();
    if (!cache) throw Error("neither XDG_CACHE_HOME nor HOME is set, so there is no folder to build in");
    root_ = *cache / "builds";
    fs::create_directories(root_);
    root_ = fs::canonical(root_);  // as runtimes give the paths of their code
    fs::permissions(root_, fs::perms::owner_all);
}

PlanOfRevisions Builds::plan_for(const std::vector<Commit>& commits) {
    PlanOfRevisions built{plan_};
    built.plan.variants.resize(commits.size());
    for (size_t i = 0; i < commits.size(); ++i) {
        const std::string key = commits[i].hash + recipe_;
        const Path entry = root_ / fmt::format("{:016x}", XXH3_64bits(key.data(), key.size()));
        built.locks.push_back(build(commits[i], entry));
        Program& variant = built.plan.variants[i];
        variant.directory = (entry / repository_.top().filename() / repository_.prefix()).lexically_normal();
        variant.checkout = entry;
        variant.commit = commits[i].hash;
        variant.revision = commits[i].title();
    }
    if (commits.size() > 1) built.patch = repository_.patch_between(commits.front().hash, commits.back().hash);
    return built;
}

// Whoever uses a build holds a shared lock on its folder, and whoever makes or removes one an exclusive lock.
Descriptor Builds::build(const Commit& commit, const Path& entry) {
    Descriptor lock;
    os::wait_until([&] {
        fs::create_directory(entry);
        lock = open_folder(entry);
        const int kind = exists(entry / size_file) ? LOCK_SH : LOCK_EX;
        return flock(lock.get(), kind | LOCK_NB) == 0 && fs::exists(entry) &&
               (kind == LOCK_EX || exists(entry / size_file));
    });
    if (!exists(entry / size_file)) {
        const double began = os::now();
        const Path tree = entry / repository_.top().filename();
        try {
            fs::remove_all(tree);
            observer_.activity("checking out " + commit.title());
            run_build_command(commit, tree, repository_.check_out(commit.hash, tree));
        } catch (...) {
            std::error_code ignored;
            fs::remove_all(entry, ignored);
            throw;
        }
        write_file(entry / size_file, std::to_string(bytes_below(tree)));
        seconds_of_build_ = os::now() - began;
        make_room();
    }
    flock(lock.get(), LOCK_SH);
    fs::last_write_time(entry, fs::file_time_type::clock::now());
    return lock;
}

void Builds::run_build_command(const Commit& commit, const Path& tree,
                               const std::vector<std::string>& empty_submodules) const {
    constexpr double default_timeout = 3600;
    const Path folder = tree / repository_.prefix();
    if (!exists(folder))
        throw JobFailure("{} has no folder {}; start perfgap in one that both revisions have", commit.title(),
                         repository_.prefix().string());
    const std::string missing = empty_submodules.empty() ? ""
                                                         : fmt::format(
                                                               "The submodule {} is empty, as it is in your checkout; "
                                                               "if it is needed, run `git submodule update --init`",
                                                               fmt::join(empty_submodules, ", "));
    if (!missing.empty()) observer_.warn(missing);
    if (plan_.build.empty()) return;
    observer_.activity("building " + commit.title());
    const Redactor redactor = redactor_for(plan_);
    Job("the build of " + commit.title(), plan_.build,
        {.redactor = &redactor,
         .environment = environment_without_git(),
         .directory = folder,
         .timeout = std::max(plan_.timeout.value_or(0), default_timeout)})
        .run();
}

void Builds::make_room() const {
    std::vector<std::pair<fs::file_time_type, Path>> by_use;
    std::error_code vanished;
    for (const auto& entry : fs::directory_iterator(root_))
        by_use.emplace_back(entry.last_write_time(vanished), entry.path());
    std::ranges::sort(by_use, std::greater{});
    double bytes = 0;
    for (const auto& [time, entry] : by_use) {
        const Descriptor lock = open_folder(entry);
        if (!lock || flock(lock.get(), LOCK_SH | LOCK_NB) != 0) continue;
        const bool is_whole = exists(entry / size_file);
        if (is_whole) bytes += parse_number(read_file(entry / size_file)).value_or(0);
        if ((is_whole && bytes <= cache_bytes) || flock(lock.get(), LOCK_EX | LOCK_NB) != 0) continue;
        fs::remove(entry / size_file, vanished);
        fs::remove_all(entry, vanished);
    }
}

}  // namespace perfgap::experiment
