#pragma once

#include <string>
#include <vector>

#include "base/file.h"

// The folder of all indexes, under $XDG_CACHE_HOME/perfgap. Only its owner can read it.
namespace perfgap::heap {

// Makes the folder if need be.
Path cache_folder();

// Where the index of a dump is or would be. It changes with the dump, its companion files and the index format.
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

// Makes an empty folder to build in. Once complete, it is renamed to `index`.
Path start_index(const Path& index, const Path& dump);

struct CachedIndex {
    Path folder, dump;
    uint64_t bytes = 0;
    bool stale = false;  // its dump has changed or gone, or it was never finished
};

std::vector<CachedIndex> list_indexes();

// Returns false if another command is building it.
bool remove_index(const CachedIndex& index);

}  // namespace perfgap::heap
