#include "heap/queries/paths.h"

#include <deque>
#include <set>

#include "heap/queries/chains.h"
#include "heap/queries/inverse.h"

namespace perfgap::heap {
namespace {

// A reference from elsewhere to an object on the shortest path.
struct SideEntry {
    State strength = State::strong;
    size_t rank = 0;  // among those from one class to one object, so that different kinds of referrer come first
    size_t steps_to_go = 0;
    ObjectId from = none;

    auto operator<=>(const SideEntry&) const = default;
};

struct ReferrerShortcuts {
    struct Shared {
        std::mutex lock;
        ChainShortcuts known;
    };
    std::unique_ptr<Shared> shared = std::make_unique<Shared>();
};

struct RootsByAddress {
    std::vector<const Root*> roots;
};

// Whether the shortest path to `id` leads through `via`, as far as so many steps show.
bool leads_through(const Graph& graph, ObjectId id, ObjectId via, uint64_t most_steps) {
    for (; id != none && id != via && most_steps > 0; --most_steps) id = graph.referrers[id];
    return id == via;
}

// Keeps the first `most` of each strength, class and target.
void thin_out(const Graph& graph, std::vector<SideEntry>& entries, size_t most) {
    const auto kind_of = [&](const SideEntry& entry) {
        return std::tuple(entry.strength, entry.steps_to_go, graph.types[entry.from]);
    };
    std::ranges::sort(entries, {}, [&](const SideEntry& entry) { return std::pair(kind_of(entry), entry.from); });
    for (size_t i = 0; i < entries.size(); ++i)
        entries[i].rank = i > 0 && kind_of(entries[i - 1]) == kind_of(entries[i]) ? entries[i - 1].rank + 1 : 0;
    std::erase_if(entries, [&](const SideEntry& entry) { return entry.rank >= most; });
}

// Empty if the index does not list them, or they are so many that a pass is quicker.
std::optional<std::vector<ObjectId>> referrers_of_any(const Graph& graph, const std::vector<ObjectId>& targets) {
    const auto referring = Inverse::if_made(graph, Inverse::Of::references);
    if (!referring) return std::nullopt;
    std::vector<ObjectId> ids;
    for (const ObjectId target : targets) {
        const std::span<const ObjectId> more = referring->to(target);
        if (ids.size() + more.size() > graph.size() / 16) return std::nullopt;
        ids.insert(ids.end(), more.begin(), more.end());
    }
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return ids;
}

// `joins` holds the objects at which a path may join, from the path's end.
std::vector<SideEntry> find_side_entries(const Graph& graph, const std::vector<ObjectId>& joins, size_t most) {
    std::vector<bool> is_join(graph.size());
    for (const ObjectId id : joins) is_join[id] = true;
    std::vector<SideEntry> entries;
    std::mutex lock;
    const std::optional<std::vector<ObjectId>> candidates = referrers_of_any(graph, joins);
    for_ranges(candidates ? candidates->size() : graph.size(), [&](uint64_t begin, uint64_t end) {
        std::vector<SideEntry> found;
        for (uint64_t place = begin; place < end; ++place) {
            const ObjectId from = candidates ? (*candidates)[place] : place;
            const std::span<const ObjectId> targets = graph.links.from(from);
            for (size_t i = 0; i < targets.size(); ++i) {
                const ObjectId to = targets[i];
                if (to == none || !is_join[to] || graph.referrers[to] == from) continue;
                // Most references to an object come from what it holds itself, and would only make a loop.
                if (graph.states[from] == State::unreachable || leads_through(graph, from, to, 16)) continue;
                const State reference = i == 0 ? graph.class_of(from).referent_strength : State::strong;
                const State strength = std::max({graph.states[from], reference, graph.states[joins.front()]});
                const size_t steps_to_go = std::ranges::find(joins, to) - joins.begin();
                if (found.empty() || found.back().from != from || found.back().steps_to_go != steps_to_go)
                    found.push_back({strength, 0, steps_to_go, from});
            }
        }
        if (!candidates) graph.links.release(begin, end);
        thin_out(graph, found, most);
        const std::lock_guard guard(lock);
        entries.insert(entries.end(), found.begin(), found.end());
    });
    thin_out(graph, entries, most);
    std::ranges::sort(entries);
    return entries;
}

}  // namespace

uint64_t RootPath::length() const {
    uint64_t objects = 0;
    for (const PathStep& step : steps) objects += step.objects;
    return objects;
}

RootPath shortest_path(const Graph& graph, ObjectId id) {
    constexpr size_t kept_at_each_end = 50;
    std::vector<PathStep> steps{{id, id}};
    std::deque<PathStep> near_root;
    PathStep middle{.objects = 0, .is_chain = false};
    const auto shortcuts = graph.memo->get("", [] { return ReferrerShortcuts(); });
    const std::lock_guard guard(shortcuts->shared->lock);
    for (ObjectId next = graph.referrers[id]; next != none;) {
        const Chain chain =
            follow_chain(graph, next, [&](ObjectId link) { return graph.referrers[link]; }, &shortcuts->shared->known);
        near_root.push_back({chain.last, next, chain.length});
        next = graph.referrers[chain.last];
        if (near_root.size() <= kept_at_each_end) continue;
        const PathStep step = near_root.front();
        near_root.pop_front();
        if (steps.size() < kept_at_each_end) {
            steps.push_back(step);
        } else {
            middle = {step.first, middle.objects == 0 ? step.last : middle.last, middle.objects + step.objects, false};
        }
    }
    if (middle.objects > 0) steps.push_back(middle);
    steps.insert(steps.end(), near_root.begin(), near_root.end());
    std::ranges::reverse(steps);
    return {graph.states[id], std::move(steps)};
}

std::vector<RootPath> distinct_paths(const Graph& graph, ObjectId id, size_t most) {
    const RootPath shortest = shortest_path(graph, id);
    std::vector<RootPath> paths{shortest};
    if (most <= 1) return paths;
    // A folded stretch can be joined only at its start.
    std::vector<ObjectId> joins(shortest.steps.size());
    std::ranges::transform(shortest.steps, joins.rbegin(), &PathStep::first);
    constexpr size_t spare = 8;  // for those that turn out to be loops
    std::set<std::pair<ObjectId, size_t>> taken;
    for (const SideEntry& entry : find_side_entries(graph, joins, most + spare)) {
        if (paths.size() == most) break;
        if (leads_through(graph, entry.from, joins[entry.steps_to_go], UINT64_MAX)) continue;
        if (!taken.emplace(entry.from, entry.steps_to_go).second) continue;
        RootPath& path = paths.emplace_back(shortest_path(graph, entry.from));
        path.strength = entry.strength;
        path.steps.insert(path.steps.end(), shortest.steps.end() - static_cast<ptrdiff_t>(entry.steps_to_go) - 1,
                          shortest.steps.end());
    }
    return paths;
}

const Root* root_at(const Graph& graph, ObjectId id) {
    const auto sorted = graph.memo->get("", [&] {
        RootsByAddress all;
        for (const Root& root : graph.description().roots) all.roots.push_back(&root);
        std::ranges::stable_sort(all.roots, {}, &Root::address);
        return all;
    });
    const Root* found = nullptr;
    for (const Root* root : std::ranges::equal_range(sorted->roots, graph.addresses[id], {}, &Root::address)) {
        if (root->strength > graph.states[id]) continue;
        if (found == nullptr || (found->thread != none && root->thread == none)) found = root;
    }
    return found;
}

}  // namespace perfgap::heap
