#include "heap/index/build.h"

#include <numeric>

#include "base/units.h"
#include "heap/index/object_columns.h"
#include "heap/index/retained.h"

namespace perfgap::heap {

void build_index(const Reader& reader, const Path& index, const Progress& progress, std::optional<uint64_t> memory) {
    const std::vector<uint64_t> parts = reader.part_sizes();
    const uint64_t objects = std::reduce(parts.begin(), parts.end());
    if (objects >= none - 1)
        throw Error("the dump has {} objects, and the limit is {}", format_number(objects), format_number(none - 2));
    ScratchSpace space = scratch_space_for(objects, index, memory);

    Facts facts{reader.description()};
    write_object_columns(reader, index, space, progress, facts.irregularities);
    reader.note_missing_objects(facts.description, facts.irregularities.dangling_references);
    // A dense graph needs room for its references as well.
    space = scratch_space_for(objects + Column<ObjectId>(index / columns::references).size() / 8, index, memory);
    progress("finding what is reachable", 0);
    assume_class_value_roots(facts.description, index);
    Reachability reachability = write_reachability(facts.description, index, space);
    progress("finding dominators", 0);
    DominatorTree tree = find_dominators(index, std::move(reachability), space);
    progress("adding up retained sizes", 0);
    write_retained(index, std::move(tree), space);
    progress("adding up classes", 0);
    facts.totals = total_by_class(index, facts.description.classes.size(), space);
    save_facts(facts, index);
}

}  // namespace perfgap::heap
