#pragma once

#include "heap/graph.h"

namespace perfgap::heap {

struct ClassSet {
    std::vector<ClassId> ids;  // ascending
    std::vector<uint8_t> has;  // by class
};

ClassSet classes_where(size_t classes, const std::function<bool(ClassId)>& is_wanted);
ClassSet all_classes(const std::vector<Class>& classes);

ClassSet with_subclasses(const std::vector<Class>& classes, const ClassSet& set);

// The classes, in all loaders, that the first of these readings of the query finds: a name in any spelling, a pattern
// with * and ?, a regular expression, a name without its package or outer class. Empty if none finds any.
// Throws if a short name fits several.
ClassSet find_classes(const std::vector<Class>& classes, std::string_view query, bool subclasses);

[[noreturn]] void throw_unknown_class(const std::vector<Class>& classes, std::string_view query);

// The same as find_classes, but throws with suggestions if there is none.
ClassSet select_classes(const std::vector<Class>& classes, std::string_view query, bool subclasses);

// The class's name if the set has only one, and otherwise a phrase such as "3 classes".
std::string name_of(const std::vector<Class>& classes, const ClassSet& set);

// Differs between any two sets of one dump; for its Memo.
std::string key_of(const ClassSet& set);

// From the index's totals, without a look at any object.
ClassTotals totals_of(const Graph& graph, const ClassSet& set);

void add_states(ClassTotals& sum, const ClassTotals& more);
ObjectTotal total_of(const ClassTotals& totals);

// The first place from `begin` on whose value lies from `low` to `high`, or `end`.
inline uint64_t find_between(const uint32_t* values, uint64_t begin, uint64_t end, uint32_t low, uint32_t high) {
    const auto fits = [=](uint32_t value) { return value - low <= high - low; };
    constexpr uint64_t block = 64;
    while (begin < end) {
        for (const uint64_t stop = std::min(end, begin + block); begin < stop; ++begin) {
            if (fits(values[begin])) return begin;
        }
        // A loop of fixed length without a branch is vectorised.
        for (; begin + block <= end; begin += block) {
            uint32_t found = 0;
            for (uint64_t i = 0; i < block; ++i) found |= fits(values[begin + i]) ? 1 : 0;
            if (found != 0) break;
        }
    }
    return end;
}

// The first object of the set from `begin` on, or `end`.
inline uint64_t next_object_of(const Graph& graph, const ClassSet& set, uint64_t begin, uint64_t end) {
    if (set.ids.empty()) return end;
    const ClassId* types = graph.types.data();
    begin = find_between(types, begin, end, set.ids.front(), set.ids.back());
    while (begin < end && set.has[types[begin]] == 0) ++begin;
    return begin;
}

template <typename Visit>
void for_each_object_of(const Graph& graph, const ClassSet& set, uint64_t begin, uint64_t end, Visit visit) {
    for (uint64_t id = begin; (id = next_object_of(graph, set, id, end)) < end; ++id) visit(static_cast<ObjectId>(id));
}

}  // namespace perfgap::heap
