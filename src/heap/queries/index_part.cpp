#include "heap/queries/index_part.h"

#include "heap/index/cache.h"
#include "heap/index/seal.h"

namespace perfgap::heap {

std::optional<Path> find_index_part(const Graph& graph, std::string_view name) {
    try {
        return seal_holds(graph.index / name, {}) ? std::optional(graph.index / name) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

Path make_index_part(const Graph& graph, std::string_view name, const std::function<void(const Path&)>& write) {
    Path folder = graph.index / name;
    if (find_index_part(graph, name)) return folder;
    const IndexLock lock(folder);
    if (find_index_part(graph, name)) return folder;
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder, graph.index);
    write(folder);
    Sealer(folder, {}).seal();
    return folder;
}

}  // namespace perfgap::heap
