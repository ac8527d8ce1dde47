#include "heap/index/dominators.h"

#include <atomic>

// The Semi-NCA algorithm (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice"), without recursion, and
// storing only the references that are not edges of the search tree: in a heap, most objects have one referrer.
namespace perfgap::heap {
namespace {

using Numbers = Scratch<uint32_t>;

// Fills `numbers` and `parents`, and returns the last number given.
uint32_t search(const Links& links, const Reachability& reachability, const Numbers& numbers, const Numbers& parents,
                const ScratchSpace& space) {
    struct Pending {
        ObjectId id;
        uint32_t left;  // references still to follow
    };
    const Scratch<Pending> stack(space, links.objects());
    uint32_t last = 0;
    // A reference to an entry cannot change what dominates it, so the search must not follow one.
    for (const ObjectId id : reachability.entries) numbers[id] = none;
    for (ObjectId id : reachability.entries) {
        numbers[id] = ++last;
        size_t depth = 0;
        for (auto targets = reachability.candidates(links, id);;) {
            const auto is_new = [&](ObjectId target) { return reachability.holds(id, target) && numbers[target] == 0; };
            const auto next = std::ranges::find_if(targets, is_new);
            if (next != targets.end()) {
                numbers[*next] = ++last;
                parents[last] = numbers[id];
                // With nothing left to come back for, a linked list needs no stack.
                if (const auto rest = std::find_if(next + 1, targets.end(), is_new); rest != targets.end()) {
                    stack[depth++] = {id, static_cast<uint32_t>(targets.end() - rest)};
                }
                id = *next;
                targets = reachability.candidates(links, id);
            } else if (depth > 0) {
                id = stack[--depth].id;
                targets = links.from(id).last(stack[depth].left);
            } else {
                break;
            }
        }
    }
    return last;
}

// Each number's referrers other than its parent. There can be more than 2^32 in all.
struct Referrers {
    static constexpr int block_bits = 10;

    Numbers ends;                 // by number, within its block
    std::vector<uint64_t> bases;  // by block
    Numbers sources;

    std::span<const uint32_t> of(uint32_t number) const {
        const uint32_t begin = number % (1U << block_bits) == 0 ? 0 : ends[number - 1];
        return sources.values().subspan(bases[number >> block_bits] + begin, ends[number] - begin);
    }
};

Referrers collect_referrers(const Links& links, const Reachability& reachability, const DominatorTree& tree,
                            const Numbers& parents, const ScratchSpace& space) {
    const auto for_each_link = [&](auto visit) {
        for_ranges(links.objects(), [&](uint64_t begin, uint64_t end) {
            for (auto id = static_cast<ObjectId>(begin); id < end; ++id) {
                const uint32_t source = tree.numbers[id];
                if (source == 0) continue;
                for (const ObjectId target_id : reachability.candidates(links, id)) {
                    if (!reachability.holds(id, target_id)) continue;
                    const uint32_t target = tree.numbers[target_id], parent = parents[target];
                    // Nothing lies above the roots, and a reference to oneself opens no new path.
                    if (parent != 0 && parent != source && target != source) visit(source, target);
                }
            }
            links.release(begin, end);
        });
    };
    Referrers referrers{Numbers(space, size_t{tree.last_number} + 1)};
    for_each_link([&](uint32_t, uint32_t target) {
        std::atomic_ref(referrers.ends[target]).fetch_add(1, std::memory_order_relaxed);
    });
    uint64_t total = 0;
    for (size_t number = 0; number <= tree.last_number; ++number) {
        if (number % (1U << Referrers::block_bits) == 0) referrers.bases.push_back(total);
        total += std::exchange(referrers.ends[number], static_cast<uint32_t>(total - referrers.bases.back()));
        if (total - referrers.bases.back() > UINT32_MAX)
            throw Error("over 4 billion references to a few objects are past perfgap's limit");
    }
    referrers.sources = Numbers(space, total);
    for_each_link([&](uint32_t source, uint32_t target) {
        const uint32_t place = std::atomic_ref(referrers.ends[target]).fetch_add(1, std::memory_order_relaxed);
        referrers.sources[referrers.bases[target >> Referrers::block_bits] + place] = source;
    });
    return referrers;
}

// A node of the forest of numbers already dealt with. `least` is the least semidominator on the way to `above`.
struct Link {
    uint32_t above, least;
};

// Each number's semidominator takes the place of its entry in `referrers.ends`.
void find_semidominators(uint32_t last, const Numbers& parents, Referrers& referrers, const Scratch<Link>& forest) {
    for (uint32_t number = last; number > 0; --number) {
        uint32_t semi = parents[number];
        for (uint32_t at : referrers.of(number)) {
            // Path halving: as good as full compression, and it needs no stack.
            for (; at > number; at = forest[at].above) {
                Link& link = forest[at];
                if (link.above > number)
                    link = {forest[link.above].above, std::min(link.least, forest[link.above].least)};
                semi = std::min(semi, link.least);
            }
            semi = std::min(semi, at);
        }
        forest[number] = {parents[number], semi};
        referrers.ends[number] = semi;
    }
}

// A number's dominator is the nearest dominator-tree ancestor of its parent that is not below its semidominator.
// Climbing there one step at a time is quadratic on a long list whose elements are also in an array, so each node
// has a skew-binary jump pointer (Myers, "An Applicative Random-Access Stack").
void turn_parents_into_dominators(uint32_t last, const Numbers& tree, const Numbers& semis,
                                  const Scratch<Link>& reused) {
    const auto jump = [&](uint32_t number) -> uint32_t& { return reused[number].above; };
    const auto depth = [&](uint32_t number) -> uint32_t& { return reused[number].least; };
    for (size_t number = 1; number <= last; ++number) {
        uint32_t above = tree[number];
        while (above > semis[number]) above = jump(above) > semis[number] ? jump(above) : tree[above];
        tree[number] = above;
        depth(number) = depth(above) + 1;
        const uint32_t once = jump(above), twice = jump(once);
        jump(number) = depth(above) - depth(once) == depth(once) - depth(twice) ? twice : above;
    }
}

}  // namespace

DominatorTree find_dominators(const Path& index, Reachability reachability, const ScratchSpace& space) {
    const Links links(index);
    DominatorTree tree{Numbers(space, links.objects()), Numbers(space, links.objects() + 1)};
    const Numbers& parents = tree.dominators;
    tree.last_number = search(links, reachability, tree.numbers, parents, space);
    links.release();
    Referrers referrers = collect_referrers(links, reachability, tree, parents, space);
    reachability = {};
    const Scratch<Link> forest(space, size_t{tree.last_number} + 1);
    find_semidominators(tree.last_number, parents, referrers, forest);
    referrers.sources = {};
    turn_parents_into_dominators(tree.last_number, parents, referrers.ends, forest);
    return tree;
}

}  // namespace perfgap::heap
