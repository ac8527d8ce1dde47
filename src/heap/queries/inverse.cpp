#include "heap/queries/inverse.h"

#include <numeric>

#include "heap/index/cache.h"
#include "heap/index/seal.h"
#include "heap/queries/largest.h"
#include "os/waiting.h"

namespace perfgap::heap {
namespace {

constexpr auto starts_column = "starts", sources_column = "sources";

Path folder_of_inverse(const Graph& graph, Inverse::Of relation) {
    constexpr std::array folders{"referring", "children", "instances"};
    return graph.index / folders[static_cast<size_t>(relation)];
}

// The folder has a seal of its own, which is written last.
bool is_inverse_sealed(const Path& folder) {
    try {
        return seal_holds(folder, {});
    } catch (const Error&) {
        return false;
    }
}

void sort_by_retained(const Graph& graph, std::span<ObjectId> ids) {
    const auto weighed = [&](ObjectId id) { return WeighedObject{id, graph.retained[id]}; };
    if (std::ranges::is_sorted(ids, is_larger, weighed)) return;
    constexpr size_t few = 64;
    if (ids.size() <= few) {
        std::ranges::sort(ids, is_larger, weighed);
        return;
    }
    std::vector<WeighedObject> objects(ids.size());
    std::ranges::transform(ids, objects.begin(), weighed);
    std::ranges::sort(objects, is_larger);
    std::ranges::transform(objects, ids.begin(), &WeighedObject::id);
}

// `for_each_target(source, visit)` names the lists that an object belongs in.
template <typename ForEachTarget>
void write_inverse(const Graph& graph, const Path& folder, size_t lists, bool by_retained,
                   ForEachTarget for_each_target) {
    const ScratchSpace space = scratch_space_for(graph.size(), graph.index);
    const auto for_each_pair = [&](auto visit) {
        for (ObjectId source = 0; source < graph.size(); ++source) {
            if (source % (1 << 20) == 0) os::throw_if_interrupted();
            for_each_target(source, [&](size_t target) { visit(source, target); });
        }
    };
    // Counts go two places on, so that filling each list moves its start into place.
    const Scratch<uint64_t> starts(space, lists + 2);
    for_each_pair([&](ObjectId, size_t target) { ++starts[target + 2]; });
    std::partial_sum(starts.values().begin(), starts.values().end(), starts.values().begin());
    const Scratch<ObjectId> sources(space, starts.values().back());
    for_each_pair([&](ObjectId source, size_t target) { sources[starts[target + 1]++] = source; });

    WideColumnWriter starts_writer(folder / starts_column);
    for_ranges(lists + 1, [&](uint64_t begin, uint64_t end) {
        starts_writer.write(begin, end - begin, [&](size_t i) { return starts[begin + i]; });
        for (uint64_t list = begin; by_retained && list < std::min<uint64_t>(end, lists); ++list)
            sort_by_retained(graph, sources.values().subspan(starts[list], starts[list + 1] - starts[list]));
    });
    starts_writer.finish();
    ColumnWriter(folder / sources_column).write<ObjectId>(0, sources.values());
}

Path made_inverse(const Graph& graph, Inverse::Of relation) {
    Path folder = folder_of_inverse(graph, relation);
    if (is_inverse_sealed(folder)) return folder;
    const IndexLock lock(folder);
    if (is_inverse_sealed(folder)) return folder;
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder, graph.index);
    if (relation == Inverse::Of::references) {
        write_inverse(graph, folder, graph.size(), false, [&](ObjectId id, auto visit) {
            for (const ObjectId target : graph.links.from(id)) {
                if (target != none) visit(target);
            }
        });
    } else if (relation == Inverse::Of::dominators) {
        write_inverse(graph, folder, graph.size() + 1, true, [&](ObjectId id, auto visit) {
            if (graph.states[id] != State::unreachable) visit(std::min<size_t>(graph.dominators[id], graph.size()));
        });
    } else {
        write_inverse(graph, folder, graph.classes().size(), false,
                      [&](ObjectId id, auto visit) { visit(graph.types[id]); });
    }
    seal_index(folder, {});
    return folder;
}

}  // namespace

Inverse::Inverse(const Graph& graph, Of relation) : Inverse(made_inverse(graph, relation)) {}

Inverse::Inverse(const Path& folder) : starts_(folder / starts_column), sources_(folder / sources_column) {}

std::optional<Inverse> Inverse::if_made(const Graph& graph, Of relation) {
    const Path folder = folder_of_inverse(graph, relation);
    return is_inverse_sealed(folder) ? std::optional(Inverse(folder)) : std::nullopt;
}

}  // namespace perfgap::heap
