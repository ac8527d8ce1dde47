#include "heap/queries/instances.h"

#include <ranges>

#include "heap/queries/class_members.h"
#include "heap/queries/largest.h"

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

std::vector<ObjectId> ids_within(Window window, std::span<const ObjectId> ids) {
    ids = window.of(ids);
    return {ids.begin(), ids.end()};
}

// `matches` is how many there are at most. If `totals` is given, all are counted there.
std::vector<ObjectId> search_instances(const Graph& graph, const InstanceQuery& query, const ClassMembers& members,
                                       uint64_t matches, std::vector<ClassTotals>* totals) {
    std::vector<uint32_t> place_of_class(graph.classes().size());
    for (size_t i = 0; i < query.classes.ids.size(); ++i) place_of_class[query.classes.ids[i]] = i;
    const size_t wanted = query.window.end();
    const bool keeps_all = totals == nullptr && query.states.all();
    const uint64_t enough = totals != nullptr ? matches : std::min<uint64_t>(matches, wanted);
    RangeLists lists;
    Largest largest(wanted);
    std::mutex lock;
    for_ranges(graph.size(), [&](uint64_t begin, uint64_t end) {
        if (query.largest_first == nullptr && lists.found_before(begin) >= enough) return;
        std::vector<ObjectId> ids;
        members.for_each(begin, end, [&](ObjectId id) {
            if (keeps_all || (query.states[static_cast<size_t>(graph.states[id])] && passes_all(query.filters, id) &&
                              query.origins.keeps(graph, id)))
                ids.push_back(id);
        });
        if (!members.list()) graph.types.release(begin, end);
        Largest own(wanted);
        if (query.largest_first != nullptr) {
            for (const ObjectId id : ids) own.add({id, (*query.largest_first)[id]});
        } else {
            lists.add(begin, ids_within({.limit = wanted}, ids));
        }
        const std::lock_guard guard(lock);
        largest.merge(own);
        if (totals == nullptr) return;
        for (const ObjectId id : ids) {
            ClassTotals& of_class = (*totals)[place_of_class[graph.types[id]]];
            of_class.by_state[static_cast<size_t>(graph.states[id])] += {1, graph.bytes[id]};
        }
    });
    std::vector<ObjectId> listed = ids_within(query.window, lists.joined());
    for (const WeighedObject& object : largest.finish(query.window.skip)) listed.push_back(object.id);
    return listed;
}

// Empty if the index does not list enough of them. The query must have no filters.
std::optional<std::vector<ObjectId>> look_up_largest(const Graph& graph, const InstanceQuery& query) {
    const auto lists = Inverse::if_made(graph, Inverse::Of::largest_of_classes);
    if (!lists || query.largest_first != &graph.retained) return std::nullopt;
    Largest largest(query.window.end());
    for (const ClassId type : query.classes.ids) {
        size_t found = 0;
        for (const ObjectId id : lists->to(type)) {
            if (found == query.window.end()) break;
            if (!query.states[static_cast<size_t>(graph.states[id])]) continue;
            largest.add({id, graph.retained[id]});
            ++found;
        }
        if (found < query.window.end() && lists->to(type).size() == Inverse::most_largest) return std::nullopt;
    }
    std::vector<ObjectId> listed;
    for (const WeighedObject& object : largest.finish(query.window.skip)) listed.push_back(object.id);
    return listed;
}

// `all` is ascending, and may repeat an object.
DirectReferrers referrers_within(Window window, std::span<const ObjectId> all, ObjectId nearest) {
    DirectReferrers found{.count = all.empty() ? 0U : 1U};
    for (size_t i = 1; i < all.size(); ++i) found.count += all[i] != all[i - 1] ? 1 : 0;
    size_t place = 0;
    const auto offer = [&](ObjectId id) {
        if (place >= window.skip && place < window.end()) found.listed.push_back(id);
        ++place;
    };
    if (std::ranges::binary_search(all, nearest)) offer(nearest);
    for (size_t i = 0; i < all.size() && place < window.end(); ++i) {
        if (all[i] != nearest && (i == 0 || all[i] != all[i - 1])) offer(all[i]);
    }
    return found;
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
    uint64_t candidates = 0;
    for (size_t i = 0; i < types.size(); ++i) {
        for (size_t state = 0; state < state_names.size(); ++state) {
            const ObjectTotal amount =
                query.states[state] ? graph.facts.totals[types[i]].by_state[state] : ObjectTotal{};
            candidates += amount.objects;
            if (!must_count) found.by_class[i].by_state[state] = amount;
        }
    }
    if (auto largest = must_count ? std::nullopt : look_up_largest(graph, query)) {
        found.listed = std::move(*largest);
        return found;
    }
    const ClassMembers members(graph, query.classes);
    const bool is_as_listed =
        !must_count && query.largest_first == nullptr && members.list() && members.list()->size() == candidates;
    found.listed = is_as_listed
                       ? ids_within(query.window, *members.list())
                       : search_instances(graph, query, members, candidates, must_count ? &found.by_class : nullptr);
    return found;
}

DirectReferrers find_direct_referrers(const Graph& graph, ObjectId target, Window window) {
    const ObjectId nearest = graph.referrers[target];
    const auto referring = Inverse::if_made(graph, Inverse::Of::references);
    return referring ? referrers_within(window, referring->to(target), nearest)
                     : referrers_within(window, search_all_references(graph, target), nearest);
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
