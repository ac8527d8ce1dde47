#include "heap/queries/inverse.h"

#include <numeric>

#include "heap/queries/index_part.h"
#include "heap/queries/largest.h"
#include "os/waiting.h"

namespace perfgap::heap {
namespace {

constexpr auto starts_column = "starts", sources_column = "sources";

std::string_view name_of_inverse(Inverse::Of relation) {
    constexpr std::array names{"referring", "children", "instances", "largest"};
    return names[static_cast<size_t>(relation)];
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

void write_largest_of_classes(const Graph& graph, const Path& folder) {
    std::vector by_class(graph.classes().size(), Largest(Inverse::most_largest));
    for (ObjectId id = 0; id < graph.size(); ++id) by_class[graph.types[id]].add({id, graph.retained[id]});
    std::vector<uint64_t> starts{0};
    std::vector<ObjectId> sources;
    for (Largest& largest : by_class) {
        for (const WeighedObject& object : largest.finish()) sources.push_back(object.id);
        starts.push_back(sources.size());
    }
    WideColumnWriter starts_writer(folder / starts_column);
    starts_writer.write(0, starts.size(), [&](size_t i) { return starts[i]; });
    starts_writer.finish();
    ColumnWriter(folder / sources_column).write(0, sources);
}

void write_relation(const Graph& graph, const Path& folder, Inverse::Of relation) {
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
    } else if (relation == Inverse::Of::classes) {
        write_inverse(graph, folder, graph.classes().size(), false,
                      [&](ObjectId id, auto visit) { visit(graph.types[id]); });
    } else {
        write_largest_of_classes(graph, folder);
    }
}

}  // namespace

Inverse::Inverse(const Graph& graph, Of relation)
    : Inverse(make_index_part(graph, name_of_inverse(relation),
                              [&](const Path& folder) { write_relation(graph, folder, relation); })) {}

Inverse::Inverse(const Path& folder) : starts_(folder / starts_column), sources_(folder / sources_column) {}

std::optional<Inverse> Inverse::if_made(const Graph& graph, Of relation) {
    const std::optional<Path> folder = find_index_part(graph, name_of_inverse(relation));
    return folder ? std::optional(Inverse(*folder)) : std::nullopt;
}

}  // namespace perfgap::heap
