#include "answers/heap/heap.h"
#include "base/units.h"

namespace perfgap::answers {

report::Document heap_cache(const HeapCacheRequest& request, const heap::Notice& notice) {
    report::Document document{.title = "Heap indexes"};
    report::Table table{
        .key = "indexes",
        .title = "Indexes",
        .columns = {{"dump", "Dump"}, {"bytes", "Size"}, {"state", "State"}, {"folder", "", report::Audience::scripts}},
        .default_limit = 0};
    int64_t count = 0, bytes = 0;
    if (!request.clear) heap::remove_stale_indexes(notice);
    for (const heap::CachedIndex& index : heap::list_indexes()) {
        const uint64_t size = index.bytes();
        const bool in_use = request.clear && !heap::remove_index(index);
        if (in_use)
            document.warnings.push_back(fmt::format("the index of {} is being built, and stays", index.dump.string()));
        const char* state = in_use ? "being built" : request.clear ? "removed" : index.stale ? "stale" : "current";
        table.rows.push_back(
            {report::text(index.dump), report::bytes(size), report::text(state), report::text(index.folder)});
        count += in_use ? 0 : 1;
        bytes += in_use ? 0 : size;
    }
    document.headline = {fmt::format("{} {} {} ({}) in {}.", request.clear ? "Removed" : "Found", count,
                                     count == 1 ? "index" : "indexes", format_bytes(bytes),
                                     heap::cache_folder().string())};
    document.summary = {{"indexes", "", report::count(count)},
                        {"bytes", "", report::bytes(bytes)},
                        {"limit_bytes", "Limit", report::bytes(heap::cache_limit())}};
    document.tables.push_back(std::move(table));
    return document;
}

}  // namespace perfgap::answers
