#include "heap/index/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/units.h"
#include "base/user_folders.h"
#include "heap/index/build.h"

namespace perfgap::heap {
namespace {

namespace fs = std::filesystem;

constexpr auto limit_variable = "PERFGAP_CACHE_LIMIT";
constexpr uint64_t largest_default_limit = uint64_t{20} << 30;
// Each command looks at all of them.
constexpr size_t most_indexes = 100;

// Not the ctime, which chmod and mv change too. The seal tells whether the content is still the same.
std::string fingerprint(const Path& file) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0) throw_errno("cannot open {}", file.string());
    return fmt::format("{} {} {} {}.{};", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec);
}

// Empty if the folder is there now, and is ours to write in.
std::string make_own_folder(const Path& folder, int (*examine)(const char*, struct stat*)) {
    std::error_code unmade;
    fs::create_directories(folder.parent_path(), unmade);
    struct stat status{};
    if (unmade || (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) || examine(folder.c_str(), &status) != 0)
        return fmt::format("cannot make {}: {}", folder.string(), unmade ? unmade.message() : std::strerror(errno));
    if (status.st_uid != geteuid() || !S_ISDIR(status.st_mode)) return folder.string() + " is not a folder of yours";
    if (access(folder.c_str(), W_OK | X_OK) != 0)
        return fmt::format("cannot write in {}: {}", folder.string(), std::strerror(errno));
    return {};
}

Path spare_cache_folder() {
    const char* chosen = std::getenv("TMPDIR");
    return fs::absolute(chosen != nullptr && *chosen != 0 ? chosen : "/tmp") /
           fmt::format("perfgap-heap-{}", geteuid());
}

std::string read_origin(const Path& index) {
    std::string dump;
    std::getline(std::ifstream(index / origin_file), dump, '\0');
    return dump;
}

Descriptor open_index_folder(const Path& index) {
    return Descriptor(open(index.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool is_in_use(const CachedIndex& index) {
    return flock(open_index_folder(index.folder).get(), LOCK_EX | LOCK_NB) != 0;
}

bool remove_and_tell(const CachedIndex& index, std::string_view reason, const Notice& notice) {
    const uint64_t bytes = index.bytes();
    if (!remove_index(index)) return false;
    const std::string what = index.dump.empty() ? "an index" : "the index of " + index.dump.string();
    if (notice) notice(fmt::format("Removed {} ({}): {}.", what, format_bytes(bytes), reason));
    return true;
}

bool is_stale(const CachedIndex& index) {
    try {
        return index_folder_for(index.dump).filename() != index.folder.filename();
    } catch (const Error&) {
        return true;
    }
}

std::vector<CachedIndex> indexes_in(const Path& cache) {
    std::vector<CachedIndex> indexes;
    for (const auto& folder : fs::directory_iterator(cache)) {
        if (std::error_code gone; !folder.is_directory(gone)) continue;
        CachedIndex& index = indexes.emplace_back(CachedIndex{folder.path(), read_origin(folder.path())});
        index.stale = is_stale(index);
    }
    return indexes;
}

}  // namespace

Path cache_folder(const Notice& notice) {
    const auto cache = user_cache_folder();
    const std::string obstacle = cache ? make_own_folder(*cache / "heap", stat) : "HOME is not set";
    if (obstacle.empty()) return *cache / "heap";
    Path spare = spare_cache_folder();
    if (const std::string second = make_own_folder(spare, lstat); !second.empty())
        throw Error("there is no place for heap indexes ({}, and {}); set XDG_CACHE_HOME", obstacle, second);
    if (notice) notice(fmt::format("The index goes to {} ({}).", spare.string(), obstacle));
    return spare;
}

uint64_t cache_limit() {
    const char* chosen = std::getenv(limit_variable);
    if (chosen == nullptr || *chosen == 0)
        return std::min<uint64_t>(largest_default_limit, fs::space(cache_folder()).capacity / 4);
    try {
        return parse_bytes(chosen);
    } catch (const UsageError& error) {
        throw UsageError("{}: {}", limit_variable, error.what());
    }
}

std::vector<Path> sources_of(const Path& dump) {
    std::vector<Path> sources = companion_files(dump);
    sources.push_back(dump);
    return sources;
}

Path index_folder_for(const Path& dump) {
    std::string identity = fmt::format("{} {} ", index_version, PERFGAP_VERSION);
    for (const Path& source : sources_of(dump)) identity += fingerprint(source);
    return cache_folder() / fmt::format("{:016x}", XXH3_64bits(identity.data(), identity.size()));
}

IndexLock::IndexLock(const Path& index, bool wait) : path_(Path(index).replace_extension("lock")) {
    // The holder removes the file, so one that was waited for may no longer be the lock.
    for (struct stat status{}; status.st_nlink == 0;) {
        file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
        if (!file_) throw_errno("cannot write {}", path_.string());
        if (TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX | (wait ? 0 : LOCK_NB))) != 0) {
            if (errno != EWOULDBLOCK) throw_errno("cannot lock {}", path_.string());
            file_ = Descriptor();
            return;
        }
        fstat(file_.get(), &status);
    }
}

IndexLock::~IndexLock() {
    if (held()) unlink(path_.c_str());
}

UnfinishedIndex::UnfinishedIndex(const Path& index) : folder_(Path(index).replace_extension("unfinished")) {
    fs::remove_all(folder_);
    if (mkdir(folder_.c_str(), 0700) != 0) throw_errno("cannot make {}", folder_.string());
}

UnfinishedIndex::~UnfinishedIndex() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

void note_origin(const Path& index, const Path& dump) {
    const Path origin = fs::canonical(fs::absolute(dump).parent_path()) / dump.filename();
    if (read_origin(index) != origin.native()) write_file(index / origin_file, origin.native(), Readers::owner);
}

// Not only while a graph is open: `heap diff` would then lose its first index to its second each time.
void note_use(const Path& index) {
    static std::mutex lock;
    static std::map<Path, Descriptor> in_use;
    const std::lock_guard held(lock);
    const Descriptor& folder = in_use[index] = open_index_folder(index);
    flock(folder.get(), LOCK_SH);
    futimens(folder.get(), nullptr);
}

uint64_t CachedIndex::bytes() const {
    uint64_t sum = 0;
    std::error_code gone;  // another command may be removing it
    for (fs::recursive_directory_iterator file(folder, gone), end; file != end; file.increment(gone)) {
        const uint64_t size = file->file_size(gone);
        sum += gone ? 0 : size;
    }
    return sum;
}

std::vector<CachedIndex> list_indexes() {
    std::vector<CachedIndex> indexes = indexes_in(cache_folder());
    std::ranges::sort(indexes, {}, &CachedIndex::dump);
    return indexes;
}

bool remove_index(const CachedIndex& index) {
    const IndexLock lock(index.folder, false);
    return lock.held() && fs::remove_all(index.folder) > 0;
}

void remove_stale_indexes(const Notice& notice) {
    std::vector<CachedIndex> indexes = list_indexes();
    // It may hold some from a time when the usual folder could not be written.
    const Path spare = spare_cache_folder();
    if (spare != cache_folder() && access(spare.c_str(), F_OK) == 0 && make_own_folder(spare, lstat).empty())
        std::ranges::move(indexes_in(spare), std::back_inserter(indexes));
    for (const CachedIndex& index : indexes) {
        if (!index.stale) continue;
        std::error_code unreachable;
        remove_and_tell(index,
                        index.folder.has_extension()          ? "it was never finished"
                        : fs::exists(index.dump, unreachable) ? "the dump or perfgap has changed"
                                                              : "the dump is gone",
                        notice);
    }
}

void trim_cache(const Notice& notice) {
    const uint64_t limit = cache_limit();
    uint64_t total = 0;
    std::multimap<fs::file_time_type, CachedIndex> by_last_use;
    for (const CachedIndex& index : list_indexes()) {
        std::error_code gone;
        by_last_use.emplace(fs::last_write_time(index.folder, gone), index);
        total += index.bytes();
    }
    const std::string reason = fmt::format("the cache keeps at most {} indexes and {}, which {} sets", most_indexes,
                                           format_bytes(limit), limit_variable);
    size_t count = by_last_use.size();
    for (const auto& [time, index] : by_last_use) {
        if (total <= limit && count <= most_indexes) return;
        const uint64_t bytes = index.bytes();
        if (is_in_use(index) || !remove_and_tell(index, reason, notice)) continue;
        total -= std::min(total, bytes);
        --count;
    }
}

}  // namespace perfgap::heap
