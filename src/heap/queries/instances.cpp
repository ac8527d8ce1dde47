#include "heap/queries/instances.h"

#include <ranges>

#include "heap/queries/inverse.h"

namespace perfgap::heap {
namespace {

// What each range of a scan found, to be joined in the order of the dump.
class RangeLists {
public:
    void add(uint64_t begin, std::vector<ObjectId> ids) {
        const std::lock_guard lock(lock_);
        if (!ids.empty()) lists_.emplace(begin, std::move(ids));
    }
    size_t found_before(uint64_t begin) {
        const std::lock_guard lock(lock_);
        size_t count = 0;
        for (const auto& [start, ids] : lists_) count += start < begin ? ids.size() : 0;
        return count;
    }
    std::vector<ObjectId> joined() const {
        std::vector<ObjectId> all;
        for (const auto& [start, ids] : lists_) all.insert(all.end(), ids.begin(), ids.end());
        return all;
    }

private:
    std::mutex lock_;
    std::map<uint64_t, std::vector<ObjectId>> lists_;
};

void keep_first_instances(std::vector<ObjectId>& ids, const InstanceQuery& query) {
    const size_t kept = std::min(ids.size(), query.limit);
    if (const WideColumn* sizes = query.largest_first) {
        std::ranges::partial_sort(ids, ids.begin() + kept, [sizes](ObjectId a, ObjectId b) {
            return std::pair((*sizes)[b], a) < std::pair((*sizes)[a], b);
        });
    }
    ids = {ids.begin(), ids.begin() + kept};
}

std::vector<ObjectId> search_all_references(const Graph& graph, ObjectId target) {
    RangeLists lists;
    for_ranges(graph.size(), [&](uint64_t begin, uint64_t end) {
        // The references of a range's objects lie side by side.
        const ObjectId* references = graph.links.from(begin).data();
        const auto end_of = [&](uint64_t id) -> uint64_t {
            const auto own = graph.links.from(id);
            return own.data() + own.size() - references;
        };
        const uint64_t count = end_of(end - 1);
        std::vector<ObjectId> ids;
        uint64_t holder = begin;
        for (uint64_t at = 0; (at = find_between(references, at, count, target, target)) < count; at = end_of(holder)) {
            const auto candidates = std::views::iota(static_cast<ObjectId>(holder), static_cast<ObjectId>(end));
            holder = *std::ranges::partition_point(candidates, [&](ObjectId id) { return end_of(id) <= at; });
            ids.push_back(holder);
        }
        lists.add(begin, std::move(ids));
        graph.links.release(begin, end);
    });
    return lists.joined();
}

}  // namespace

Instances find_instances(const Graph& graph, const InstanceQuery& query) {
    const std::vector<ClassId>& types = query.classes.ids;
    Instances found{.by_class = std::vector<ClassTotals>(types.size())};
    const bool must_count = !query.filters.empty() || !query.origins.keeps_all();
    std::vector<uint32_t> place_of_class(graph.classes().size());
    uint64_t candidates = 0;
    for (size_t i = 0; i < types.size(); ++i) {
        place_of_class[types[i]] = i;
        for (size_t state = 0; state < state_names.size(); ++state) {
            const ObjectTotal amount =
                query.states[state] ? graph.facts.totals[types[i]].by_state[state] : ObjectTotal{};
            candidates += amount.objects;
            if (!must_count) found.by_class[i].by_state[state] = amount;
        }
    }
    const uint64_t enough =
        must_count || query.largest_first != nullptr ? candidates : std::min<uint64_t>(candidates, query.limit);
    RangeLists lists;
    std::mutex totals_lock;
    for_ranges(graph.size(), [&](uint64_t begin, uint64_t end) {
        if (lists.found_before(begin) >= enough) return;
        std::vector<ObjectId> ids;
        for_each_object_of(graph, query.classes, begin, end, [&](ObjectId id) {
            if (query.states[static_cast<size_t>(graph.states[id])] && passes_all(query.filters, id) &&
                query.origins.keeps(graph, id))
                ids.push_back(id);
        });
        if (must_count) {
            const std::lock_guard lock(totals_lock);
            for (const ObjectId id : ids) {
                ClassTotals& totals = found.by_class[place_of_class[graph.types[id]]];
                totals.by_state[static_cast<size_t>(graph.states[id])] += {1, graph.bytes[id]};
            }
        }
        keep_first_instances(ids, query);
        lists.add(begin, std::move(ids));
        graph.types.release(begin, end);
    });
    found.listed = lists.joined();
    keep_first_instances(found.listed, query);
    return found;
}

DirectReferrers find_direct_referrers(const Graph& graph, ObjectId target, size_t limit) {
    DirectReferrers found;
    if (Inverse::is_made(graph, Inverse::Of::references)) {
        std::ranges::unique_copy(Inverse(graph, Inverse::Of::references).to(target), std::back_inserter(found.listed));
    } else {
        found.listed = search_all_references(graph, target);
    }
    found.count = found.listed.size();
    if (const auto nearest = std::ranges::find(found.listed, graph.referrers[target]); nearest != found.listed.end())
        std::rotate(found.listed.begin(), nearest, nearest + 1);
    found.listed.resize(std::min(found.listed.size(), limit));
    return found;
}

bool lacks_dead_objects(const Graph& graph) {
    uint64_t dead = 0;
    for (const ClassTotals& totals : graph.facts.totals)
        dead += totals.by_state[static_cast<size_t>(State::unreachable)].objects;
    return lacks_dead_objects(graph.description(), dead);
}

bool lacks_dead_objects(const Description& description, uint64_t dead) {
    uint64_t objects = 0;
    for (const Class& type : description.classes) objects += type.objects;
    if (description.is_ruby()) return description.has_all_roots && dead <= objects / 1000;
    // Even then a JVM holds up to a few thousand objects in ways that a dump does not show.
    const uint64_t held_by_vm = std::max<uint64_t>(objects / 100, std::min<uint64_t>(objects / 10, 3000));
    return description.has_all_roots && dead <= held_by_vm;
}

}  // namespace perfgap::heap
