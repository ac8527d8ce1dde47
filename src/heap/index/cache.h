#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

// The folder of all indexes. Only its owner can read it.
namespace perfgap::heap {

// Tells the user of something that was done unasked.
using Notice = std::function<void(const std::string&)>;

// Under $XDG_CACHE_HOME/perfgap or, if that cannot be written, among the temporary files. Makes the folder if need be.
Path cache_folder(const Notice& notice = {});

// The bytes that the indexes may take together.
uint64_t cache_limit();

// The dump and its companion files.
std::vector<Path> sources_of(const Path& dump);

// Where the index of a dump is or would be. It changes with the dump's sources and the index format.
Path index_folder_for(const Path& dump);

// Whoever builds, or removes, an index holds its lock. This waits for it.
class IndexLock {
public:
    explicit IndexLock(const Path& index, bool wait = true);
    IndexLock(const IndexLock&) = delete;
    ~IndexLock();

    bool held() const { return static_cast<bool>(file_); }

private:
    Path path_;
    Descriptor file_;
};

// A new folder to build in, whose builder holds the lock of `index`. Unless it is renamed, it ends with this object.
class UnfinishedIndex {
public:
    explicit UnfinishedIndex(const Path& index);
    UnfinishedIndex(const UnfinishedIndex&) = delete;
    ~UnfinishedIndex();

    const Path& folder() const { return folder_; }

private:
    Path folder_;
};

// In each index, it holds the path of the dump.
inline constexpr auto origin_file = "dump_path";
void note_origin(const Path& index, const Path& dump);

// Makes it the most recently used, and spares it from `trim_cache` for as long as this process runs.
void note_use(const Path& index);

struct CachedIndex {
    Path folder, dump;
    bool stale = false;  // its dump has changed or gone, or it was never finished

    uint64_t bytes() const;
};

std::vector<CachedIndex> list_indexes();

// Returns false if another command is building it.
bool remove_index(const CachedIndex& index);

// An index holds its dump's secrets, and must not outlive it for long.
void remove_stale_indexes(const Notice& notice);

// Removes those that have been unused the longest, until the rest is within the limit.
void trim_cache(const Notice& notice);

}  // namespace perfgap::heap
