#include "base/listing.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>

namespace perfgap {

Listing list_files(const Path& folder, const std::function<bool(const std::string&)>& enters,
                   const std::function<bool(const Path&)>& wants) {
    using std::filesystem::directory_iterator;
    constexpr size_t most_entries = 200'000;
    Listing listing;
    size_t entries = 0;
    std::error_code unreadable;
    for (std::deque<Path> open{folder}; !open.empty() && listing.complete; open.pop_front()) {
        for (directory_iterator entry(open.front(), unreadable); entry != directory_iterator();
             entry.increment(unreadable)) {
            const Path& path = entry->path();
            if (entry->is_directory(unreadable) && !entry->is_symlink(unreadable)) {
                const bool is_kernels = path == "/proc" || path == "/sys";
                if (!is_kernels && enters(path.filename())) open.push_back(path);
            } else if (wants(path)) {
                listing.files.push_back(path);
            }
            listing.complete = ++entries <= most_entries;
        }
    }
    std::ranges::sort(listing.files);
    return listing;
}

Listing list_classes(const Path& folder) {
    static const RE2 package(R"([\pL_$][\pL\pN_$]*|META-INF|\d+)");
    return list_files(
        folder, [](const std::string& name) { return RE2::FullMatch(name, package); },
        [](const Path& file) { return file.extension() == ".class"; });
}

}  // namespace perfgap
