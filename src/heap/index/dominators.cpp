#include "heap/index/dominators.h"

#include <atomic>
#include <numeric>

// The Semi-NCA algorithm (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice"), without recursion.
namespace perfgap::heap {
namespace {

using Numbers = Scratch<uint32_t>;

// A node of the forest of numbers already dealt with. `least` is the least semidominator on the way to `above`.
struct alignas(8) Link {
    uint32_t above, least;
};

// The way from `at`, which is above `limit`, up to the first number that is not. It halves the path as it goes, which
// is as good as full compression and needs no stack. Threads with the same limit may do so at once, since any link
// that one of them writes is true.
Link climb(uint32_t at, uint32_t limit, const Scratch<Link>& forest) {
    const auto link_of = [&](uint32_t number) { return std::atomic_ref(forest[number]); };
    for (uint32_t least = none;;) {
        Link link = link_of(at).load(std::memory_order_relaxed);
        if (link.above > limit) {
            const Link next = link_of(link.above).load(std::memory_order_relaxed);
            link = {next.above, std::min(link.least, next.least)};
            // Two steps are the rule, and writing them would only pass cache lines between CPUs.
            if (link.above > limit) link_of(at).store(link, std::memory_order_relaxed);
        }
        least = std::min(least, link.least);
        if (link.above <= limit) return {link.above, least};
        at = link.above;
    }
}

// Takes the buckets from the last. All CPUs follow a bucket's shortcuts through the later buckets, which is where the
// cache misses are. What is left of them lies within the bucket, and is done in order.
class Semidominators {
public:
    Semidominators(const SearchTree& tree, const Scratch<Link>& forest, const Numbers& semis)
        : tree_(tree), forest_(forest), semis_(semis) {}

    void run() {
        const Shortcuts& shortcuts = tree_.shortcuts;
        for (size_t bucket = shortcuts.starts.size() - 1; bucket-- > 0;) {
            first_ = bucket << Shortcuts::bucket_bits;
            last_ = std::min(tree_.last_number, first_ + (Shortcuts::bucket_size - 1));
            std::copy_n(&tree_.parents[first_], last_ - first_ + 1, &semis_[first_]);
            const uint64_t start = shortcuts.starts[bucket], count = shortcuts.starts[bucket + 1] - start;
            for_ranges(count, [&](uint64_t begin, uint64_t end) { follow(start + begin, start + end); }, 1 << 13);
            shortcuts.sources.release(start, start + count);
            shortcuts.places.release(start, start + count);
            finish_bucket();
        }
    }

private:
    struct Inner {
        uint16_t source, target;  // places in the bucket
    };

    void follow(uint64_t begin, uint64_t end) {
        const Shortcuts& shortcuts = tree_.shortcuts;
        const uint32_t first = first_, last = last_;
        std::vector<Inner> inner;
        std::array<uint32_t, 256> recent{};  // the many references to a class mostly enter the bucket at one place
        for (uint64_t at = begin; at < end; ++at) {
            if (at + 16 < end) __builtin_prefetch(&forest_[shortcuts.sources[at + 16]]);
            const uint16_t place = shortcuts.places[at];
            const uint32_t source = shortcuts.sources[at];
            const Link way = source > last ? climb(source, last, forest_) : Link{source, source};
            const std::atomic_ref semi(semis_[first + place]);
            for (uint32_t known = semi.load(std::memory_order_relaxed); way.least < known;) {
                if (semi.compare_exchange_weak(known, way.least, std::memory_order_relaxed)) break;
            }
            if (way.above <= first + place) continue;
            const Inner rest{static_cast<uint16_t>(way.above - first), place};
            const auto key = std::bit_cast<uint32_t>(rest);
            if (std::exchange(recent[place % recent.size()], key) != key) inner.push_back(rest);
        }
        const std::lock_guard lock(inner_lock_);
        inner_.insert(inner_.end(), inner.begin(), inner.end());
    }

    void finish_bucket() {
        // A counting sort, after which a place's sources run from ends[place] to ends[place + 1].
        ends_.assign(last_ - first_ + 2, 0);
        for (const Inner& shortcut : inner_) ++ends_[shortcut.target];
        std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
        sources_.resize(inner_.size());
        for (const Inner& shortcut : inner_) sources_[--ends_[shortcut.target]] = shortcut.source;
        inner_.clear();

        const uint32_t first = first_, last = last_, lowest = std::max(first, 1U);
        for (uint32_t number = last; number >= lowest; --number) {
            uint32_t semi = semis_[number];
            for (uint64_t at = ends_[number - first], end = ends_[number - first + 1]; at < end; ++at)
                semi = std::min(semi, climb(first + sources_[at], number, forest_).least);
            forest_[number] = {tree_.parents[number], semi};
            semis_[number] = semi;
        }
        // From now on, one step leads out of the bucket.
        for (uint32_t number = lowest; number <= last; ++number) {
            Link& link = forest_[number];
            if (link.above >= lowest)
                link = {forest_[link.above].above, std::min(link.least, forest_[link.above].least)};
        }
    }

    const SearchTree& tree_;
    const Scratch<Link>& forest_;
    const Numbers& semis_;
    uint32_t first_ = 0, last_ = 0;  // of the bucket
    std::mutex inner_lock_;
    std::vector<Inner> inner_;
    std::vector<uint64_t> ends_;
    std::vector<uint16_t> sources_;
};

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

DominatorTree find_dominators(SearchTree tree, const ScratchSpace& space) {
    const Scratch<Link> forest(space, size_t{tree.last_number} + 1);
    const Numbers semis(space, forest.size());
    Semidominators(tree, forest, semis).run();
    tree.shortcuts = {};
    turn_parents_into_dominators(tree.last_number, tree.parents, semis, forest);
    return {std::move(tree.numbers), std::move(tree.parents), tree.last_number};
}

}  // namespace perfgap::heap
