#include "heap/index/dominators.h"

#include <numeric>

// The Semi-NCA algorithm (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice"), without recursion, and
// storing only the references that are not edges of the search tree: in a heap, most objects have one referrer.
namespace perfgap::heap {
namespace {

using Numbers = Scratch<uint32_t>;

// A reference that is not an edge of the search tree.
struct Shortcut {
    uint32_t source, target;
};

// Shortcuts are needed in falling order of target. They go to a file as they are found, and are then sorted in two
// steps that each stay within the CPU's cache: into buckets of targets, and within a bucket when its turn comes.
class Shortcuts {
public:
    static constexpr int bucket_bits = 15;
    static constexpr uint32_t bucket_size = 1U << bucket_bits;

    Shortcuts(const ScratchSpace& space, size_t objects)
        : space_(space), path_(space.directory / "shortcuts"), file_(path_), ends_((objects >> bucket_bits) + 1) {}

    void add(uint32_t source, uint32_t target) {
        ++ends_[target >> bucket_bits];
        batch_.push_back({source, target});
        if (batch_.size() == batch_length) flush();
    }

    void sort_into_buckets() {
        flush();
        const Column<Shortcut> found(path_);
        std::filesystem::remove(path_);
        std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), uint64_t{0});
        sources_ = Numbers(space_, found.size());
        places_ = Scratch<uint16_t>(space_, found.size());
        for (size_t i = 0; i < found.size(); ++i) {
            const uint64_t at = ends_[found[i].target >> bucket_bits]++;
            sources_[at] = found[i].source;
            places_[at] = found[i].target % bucket_size;
            if ((i + 1) % batch_length == 0) found.release(i + 1 - batch_length, i + 1);
        }
    }

    // Calls `visit(source, place)` for each shortcut into the bucket, in the order in which they were found.
    template <typename Visit>
    void for_each_in(size_t bucket, Visit visit) const {
        for (uint64_t at = bucket == 0 ? 0 : ends_[bucket - 1]; at < ends_[bucket]; ++at)
            visit(sources_[at], places_[at]);
    }

private:
    static constexpr size_t batch_length = 1 << 17;

    void flush() {
        file_.write(std::exchange(written_, written_ + batch_.size()), batch_);
        batch_.clear();
    }

    const ScratchSpace& space_;
    Path path_;
    ColumnWriter file_;
    std::vector<Shortcut> batch_;
    uint64_t written_ = 0;
    std::vector<uint64_t> ends_;  // by bucket
    Numbers sources_;
    Scratch<uint16_t> places_;  // of targets within their buckets
};

// Numbers the objects, and leaves each number's parent in `tree.dominators`.
class DepthFirstSearch {
public:
    DepthFirstSearch(const Links& links, const Reachability& reachability, DominatorTree& tree, Shortcuts& shortcuts,
                     const ScratchSpace& space)
        : links_(links),
          reachability_(reachability),
          tree_(tree),
          shortcuts_(shortcuts),
          stack_(space, links.objects()) {}

    void run() {
        // A reference to an entry cannot change what dominates it, so the search must not follow one.
        for (const ObjectId id : reachability_.entries) tree_.numbers[id] = none;
        for (const ObjectId id : reachability_.entries) search_from(id);
    }

private:
    using Targets = std::span<const ObjectId>;
    struct Pending {
        ObjectId id;
        uint32_t left;  // references still to follow
    };

    // Each step waits for memory, so those that are known to come are asked for early.
    [[gnu::always_inline]] void prefetch(ObjectId id) const {
        if (id == none) return;
        __builtin_prefetch(&tree_.numbers[id]);
        links_.prefetch(id);
    }

    Targets enter(ObjectId id, uint32_t parent) {
        tree_.numbers[id] = ++tree_.last_number;
        tree_.dominators[tree_.last_number] = parent;
        const Targets targets = reachability_.candidates(links_, id);
        for (const ObjectId target : targets.first(std::min<size_t>(targets.size(), 4))) prefetch(target);
        return targets;
    }

    // Passes over the references to objects that already have a number, noting them as shortcuts.
    Targets from_next_new(ObjectId id, Targets targets) {
        for (; !targets.empty(); targets = targets.subspan(1)) {
            if (targets.size() > 16) prefetch(targets[16]);
            if (!reachability_.holds(id, targets[0])) continue;
            const uint32_t number = tree_.numbers[targets[0]];
            if (number == 0) break;
            if (number != none) shortcuts_.add(tree_.numbers[id], number);
        }
        return targets;
    }

    void search_from(ObjectId id) {
        size_t depth = 0;
        for (Targets targets = enter(id, 0);;) {
            targets = from_next_new(id, targets);
            if (!targets.empty()) {
                // With nothing left to come back for, a linked list needs no stack.
                const Targets rest = from_next_new(id, targets.subspan(1));
                if (!rest.empty()) {
                    stack_[depth++] = {id, static_cast<uint32_t>(rest.size())};
                    links_.prefetch_targets(rest[0]);
                }
                const uint32_t parent = tree_.numbers[std::exchange(id, targets[0])];
                targets = enter(id, parent);
            } else if (depth > 0) {
                id = stack_[--depth].id;
                targets = links_.from(id).last(stack_[depth].left);
            } else {
                return;
            }
        }
    }

    const Links& links_;
    const Reachability& reachability_;
    DominatorTree& tree_;
    Shortcuts& shortcuts_;
    Scratch<Pending> stack_;
};

// A node of the forest of numbers already dealt with. `least` is the least semidominator on the way to `above`.
struct Link {
    uint32_t above, least;
};

// The least semidominator on the way from `at` up to the first number that is not above `number`, or that number.
uint32_t least_above(uint32_t at, uint32_t number, const Scratch<Link>& forest) {
    uint32_t least = none;
    // Path halving: as good as full compression, and it needs no stack.
    for (; at > number; at = forest[at].above) {
        Link& link = forest[at];
        if (link.above > number) link = {forest[link.above].above, std::min(link.least, forest[link.above].least)};
        least = std::min(least, link.least);
    }
    return std::min(least, at);
}

void find_semidominators(uint32_t last, const Numbers& parents, const Shortcuts& shortcuts, const Scratch<Link>& forest,
                         const Numbers& semis, const ScratchSpace& space) {
    Numbers sources;
    std::vector<uint64_t> ends(Shortcuts::bucket_size + 1);
    for (size_t bucket = (last >> Shortcuts::bucket_bits) + 1; bucket-- > 0;) {
        // A counting sort, after which a place's sources run from ends[place] to ends[place + 1].
        std::ranges::fill(ends, 0);
        shortcuts.for_each_in(bucket, [&](uint32_t, uint16_t place) { ++ends[place]; });
        std::partial_sum(ends.begin(), ends.end(), ends.begin());
        if (ends.back() > sources.size()) sources = Numbers(space, std::max(ends.back(), 2 * sources.size()));
        shortcuts.for_each_in(bucket, [&](uint32_t source, uint16_t place) { sources[--ends[place]] = source; });

        const auto first = static_cast<uint32_t>(bucket << Shortcuts::bucket_bits);
        for (uint32_t number = std::min(last, first + (Shortcuts::bucket_size - 1)); number >= std::max(first, 1U);
             --number) {
            uint32_t semi = parents[number];
            for (uint64_t at = ends[number - first + 1]; at-- > ends[number - first] && semi > 0;) {
                if (at >= 8) __builtin_prefetch(&forest[sources[at - 8]]);
                semi = std::min(semi, least_above(sources[at], number, forest));
            }
            forest[number] = {parents[number], semi};
            semis[number] = semi;
        }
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
    std::optional<Shortcuts> shortcuts(std::in_place, space, links.objects());
    DepthFirstSearch(links, reachability, tree, *shortcuts, space).run();
    links.release();
    reachability = {};

    shortcuts->sort_into_buckets();
    const Scratch<Link> forest(space, size_t{tree.last_number} + 1);
    const Numbers semis(space, forest.size());
    find_semidominators(tree.last_number, tree.dominators, *shortcuts, forest, semis, space);
    shortcuts.reset();
    turn_parents_into_dominators(tree.last_number, tree.dominators, semis, forest);
    return tree;
}

}  // namespace perfgap::heap
