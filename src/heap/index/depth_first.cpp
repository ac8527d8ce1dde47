#include "heap/index/depth_first.h"

namespace perfgap::heap {

DepthFirstSearch::DepthFirstSearch(const Path& index, Reachability reachability, const ScratchSpace& space,
                                   uint32_t most_handles)
    : space_(space), links_(index) {
    const uint64_t objects = links_.objects(), references = links_.first(objects);
    while (objects + (references >> shift_) + 1 > most_handles) ++shift_;
    const uint64_t handles = handle_of(objects, references);
    words_ = Scratch<uint32_t>(space, handles << shift_);
    seen_ = Scratch<uint64_t>(space, handles / 64 + 1);
    tree_.parents = Scratch<uint32_t>(space, objects + 1);
    for_ranges(objects, [&](uint64_t begin, uint64_t end) { copy_references(reachability, begin, end); });
    entries_ = std::move(reachability.entries);
    for (uint32_t& entry : entries_) entry = handle_of(entry, links_.first(entry));
    links_.release();
}

void DepthFirstSearch::copy_references(const Reachability& reachability, uint64_t begin, uint64_t end) const {
    const std::span<const ObjectId> all = links_.from(begin, end);
    const auto prefetch_after = [&](const ObjectId& target) {
        constexpr size_t ahead = 24;
        if (const size_t at = &target - all.data() + ahead; at < all.size() && all[at] != none)
            links_.prefetch(all[at]);
    };
    for_each_record(begin, end, [&](ObjectId id, uint32_t& count, Targets room) {
        uint32_t held = 0;
        if (reachability.state(id) != State::unreachable) {
            for (const ObjectId& target : reachability.candidates(links_, id)) {
                prefetch_after(target);
                if (reachability.holds(id, target)) room[held++] = handle_of(target, links_.first(target));
            }
        }
        count = held;
        for (; held < room.size(); ++held) room[held] = none;
    });
    links_.release_targets(begin, end);
}

// Calls `visit(id, first_word, targets)`, where targets that are of no more interest are `none`.
template <typename Visit>
void DepthFirstSearch::for_each_record(uint64_t begin, uint64_t end, Visit visit) const {
    for (uint64_t id = begin, first = links_.first(id); id < end; ++id) {
        uint32_t* words = record(handle_of(id, first));
        const uint64_t next = links_.first(id + 1);
        visit(id, words[0], Targets(words + 1, next - std::exchange(first, next)));
    }
}

void DepthFirstSearch::run() {
    const Scratch<Pending> stack(space_, links_.objects());
    // A reference to an entry cannot change what dominates it, so the search must not follow one.
    for (const Handle entry : entries_) mark_seen(entry);
    for (const Handle entry : entries_) search_from(entry, stack.values().data());
}

[[gnu::always_inline]] inline DepthFirstSearch::Targets DepthFirstSearch::enter(Handle handle, uint32_t parent) {
    mark_seen(handle);
    uint32_t* words = record(handle);
    const Targets targets(words + 1, std::exchange(words[0], ++tree_.last_number));
    tree_.parents[tree_.last_number] = parent;
    for (const Handle target : targets.first(std::min<size_t>(targets.size(), 8))) __builtin_prefetch(record(target));
    return targets;
}

// A long array tells which records come next, and those tell the ones after them.
[[gnu::always_inline]] inline void DepthFirstSearch::look_ahead(Targets targets) const {
    constexpr size_t far = 8, near = 3;
    if (targets.size() <= far) return;
    __builtin_prefetch(record(targets[far]));
    __builtin_prefetch(&seen_[targets[far] / 64]);
    if (is_seen(targets[near])) return;
    const uint32_t* words = record(targets[near]);
    for (const Handle target : std::span(words + 1, std::min(words[0], 4U))) {
        __builtin_prefetch(record(target));
        __builtin_prefetch(&seen_[target / 64]);
    }
}

[[gnu::always_inline]] inline DepthFirstSearch::Targets DepthFirstSearch::from_next_new(Targets targets) const {
    while (!targets.empty() && is_seen(targets[0])) targets = targets.subspan(1);
    return targets;
}

void DepthFirstSearch::search_from(Handle source, Pending* stack) {
    size_t depth = 0;
    for (Targets targets = enter(source, 0);;) {
        targets = from_next_new(targets);
        if (!targets.empty()) {
            look_ahead(targets);
            const Handle target = std::exchange(targets[0], none);
            const uint32_t* words = record(source);
            // With nothing left to come back for, a linked list needs no stack.
            if (!from_next_new(targets.subspan(1)).empty()) {
                targets[0] = targets.size() - 1;
                stack[depth++] = {source, static_cast<uint32_t>(targets.data() - words)};
            }
            targets = enter(source = target, words[0]);
        } else if (depth > 0) {
            source = stack[--depth].source;
            uint32_t* done = record(source) + stack[depth].word;
            targets = {done + 1, std::exchange(*done, none)};
            if (depth >= 8) __builtin_prefetch(record(stack[depth - 8].source));
        } else {
            return;
        }
    }
}

SearchTree DepthFirstSearch::finish() {
    seen_ = {};
    constexpr uint64_t most_ranges = 256;
    const uint64_t objects = links_.objects(), range = std::max<uint64_t>(objects / most_ranges + 1, 1 << 16);
    const size_t buckets = (tree_.last_number >> Shortcuts::bucket_bits) + 1;
    // By range of sources and bucket: how many shortcuts there are, and then where the next one goes.
    std::vector next(objects / range + 1, std::vector<uint64_t>(buckets));
    const auto turn_handles_into_numbers = [&](uint64_t begin, uint64_t end) {
        uint64_t* counts = next[begin / range].data();
        // Other ranges read the first words, so only the targets are written.
        const uint32_t* last_word = record(handle_of(end - 1, links_.first(end - 1)));
        for_each_record(begin, end, [&](ObjectId, uint32_t, Targets targets) {
            for (uint32_t& target : targets) {
                constexpr ptrdiff_t ahead = 48;
                if (last_word - &target > ahead && (&target)[ahead] != none)
                    __builtin_prefetch(record((&target)[ahead]));
                if (target == none) continue;
                target = *record(target);
                ++counts[target >> Shortcuts::bucket_bits];
            }
        });
        links_.release(begin, end);
    };
    for_ranges(objects, turn_handles_into_numbers, range);

    Shortcuts& shortcuts = tree_.shortcuts;
    uint64_t total = 0;
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
        shortcuts.starts.push_back(total);
        for (std::vector<uint64_t>& of_range : next) total += std::exchange(of_range[bucket], total);
    }
    shortcuts.starts.push_back(total);
    shortcuts.sources = Scratch<uint32_t>(space_, total);
    shortcuts.places = Scratch<uint16_t>(space_, total);
    tree_.numbers = Scratch<uint32_t>(space_, objects);
    const auto fill_buckets = [&](uint64_t begin, uint64_t end) {
        uint64_t* places = next[begin / range].data();
        for_each_record(begin, end, [&](ObjectId id, uint32_t number, Targets targets) {
            tree_.numbers[id] = number;
            for (const uint32_t target : targets) {
                if (target == none) continue;
                const uint64_t at = places[target >> Shortcuts::bucket_bits]++;
                shortcuts.sources[at] = number;
                shortcuts.places[at] = target % Shortcuts::bucket_size;
            }
            // A few arrays may hold most of the references.
            if (targets.size() > 1 << 16) release_scratch(targets.data(), targets.size_bytes());
        });
        words_.release(uint64_t{handle_of(begin, links_.first(begin))} << shift_,
                       uint64_t{handle_of(end, links_.first(end))} << shift_);
        links_.release(begin, end);
    };
    for_ranges(objects, fill_buckets, range);
    words_ = {};
    return std::move(tree_);
}

}  // namespace perfgap::heap
