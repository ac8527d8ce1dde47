#include "heap/queries/inverse.h"

#include <numeric>

#include "heap/index/cache.h"
#include "heap/index/seal.h"

namespace perfgap::heap {
namespace {

constexpr auto starts_column = "starts", sources_column = "sources";

Path folder_of_inverse(const Graph& graph, Inverse::Of relation) {
    return graph.index / (relation == Inverse::Of::references ? "referring" : "dominated");
}

template <typename TargetsOf>
void write_inverse(const Graph& graph, const Path& folder, TargetsOf targets_of) {
    const ScratchSpace space = scratch_space_for(graph.size(), graph.index);
    const auto for_each_pair = [&](auto visit) {
        for (ObjectId source = 0; source < graph.size(); ++source) {
            for (const ObjectId target : targets_of(source)) {
                if (target != none) visit(source, size_t{target});
            }
        }
    };
    // Counts go two places on, so that filling each list moves its start into place.
    const Scratch<uint64_t> starts(space, graph.size() + 2);
    for_each_pair([&](ObjectId, size_t target) { ++starts[target + 2]; });
    std::partial_sum(starts.values().begin(), starts.values().end(), starts.values().begin());
    const Scratch<ObjectId> sources(space, starts.values().back());
    for_each_pair([&](ObjectId source, size_t target) { sources[starts[target + 1]++] = source; });

    WideColumnWriter starts_writer(folder / starts_column);
    for_ranges(graph.size() + 1, [&](uint64_t begin, uint64_t end) {
        starts_writer.write(begin, end - begin, [&](size_t i) { return starts[begin + i]; });
    });
    starts_writer.finish();
    ColumnWriter(folder / sources_column).write<ObjectId>(0, sources.values());
}

// The folder has a seal of its own, which is written last.
Path made_inverse(const Graph& graph, Inverse::Of relation) {
    Path folder = folder_of_inverse(graph, relation);
    if (Inverse::is_made(graph, relation)) return folder;
    const IndexLock lock(folder);
    if (Inverse::is_made(graph, relation)) return folder;
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder, graph.index);
    if (relation == Inverse::Of::references) {
        write_inverse(graph, folder, [&](ObjectId id) { return graph.links.from(id); });
    } else {
        write_inverse(graph, folder, [&](ObjectId id) { return graph.dominators.values().subspan(id, 1); });
    }
    seal_index(folder, {});
    return folder;
}

}  // namespace

Inverse::Inverse(const Graph& graph, Of relation) : Inverse(made_inverse(graph, relation)) {}

Inverse::Inverse(const Path& folder) : starts_(folder / starts_column), sources_(folder / sources_column) {}

bool Inverse::is_made(const Graph& graph, Of relation) {
    try {
        return seal_holds(folder_of_inverse(graph, relation), {});
    } catch (const Error&) {
        return false;
    }
}

}  // namespace perfgap::heap
