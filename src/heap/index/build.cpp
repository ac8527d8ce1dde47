#include "heap/index/build.h"

#include <numeric>

#include "base/parallel.h"
#include "base/units.h"
#include "heap/index/facts.h"
#include "heap/index/object_columns.h"
#include "heap/index/retained.h"

namespace perfgap::heap {
namespace {

std::vector<ClassTotals> count_by_state(const Path& index, size_t classes) {
    std::vector<ClassTotals> totals(classes);
    const Column<ClassId> types(index / columns::type);
    const Column<uint8_t> states(index / columns::state);
    const WideColumn bytes(index / columns::bytes);
    constexpr size_t range = 1 << 20;
    for (size_t begin = 0; begin < types.size(); begin += range) {
        const size_t end = std::min(types.size(), begin + range);
        for (size_t id = begin; id < end; ++id) totals[types[id]].by_state[states[id]] += {1, bytes[id]};
        types.release(begin, end);
        states.release(begin, end);
        bytes.release(begin, end);
    }
    return totals;
}

}  // namespace

void build_index(const Reader& reader, const Path& index, const Progress& progress, std::optional<uint64_t> memory,
                 const std::function<void()>& meanwhile) {
    const std::vector<uint64_t> parts = reader.part_sizes();
    const uint64_t objects = std::reduce(parts.begin(), parts.end());
    if (objects >= none - 1)
        throw Error("the dump has {} objects, and the limit is {}", format_number(objects), format_number(none - 2));
    ScratchSpace space = scratch_space_for(objects, index, memory);

    Facts facts{reader.description()};
    write_object_columns(reader, index, space, progress, facts.irregularities);
    reader.note_missing_objects(facts.description, facts.irregularities.dangling_references);
    // A dense graph needs room for its references as well.
    space = scratch_space_for(objects + Column<ObjectId>(index / columns::references).size() / 4, index, memory);
    progress("finding what is reachable", 0);
    assume_class_value_roots(facts.description, index);
    Reachability reachability = write_reachability(facts.description, index, space);
    progress("finding dominators", 0);
    const size_t classes = facts.description.classes.size();
    DepthFirstSearch search(index, std::move(reachability), space);
    parallel_pair([&] { search.run(); },
                  [&] {
                      facts.totals = count_by_state(index, classes);
                      meanwhile();
                  });
    DominatorTree tree = find_dominators(search.finish(), space);
    progress("adding up retained sizes", 0);
    const std::vector<uint64_t> retained = write_retained(index, std::move(tree), classes, space, meanwhile);
    for (size_t type = 0; type < classes; ++type) facts.totals[type].retained = retained[type];
    save_facts(facts, index);
}

}  // namespace perfgap::heap
