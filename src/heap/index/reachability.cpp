#include "heap/index/reachability.h"

#include <atomic>
#include <cstring>

#include "base/parallel.h"
#include "heap/index/address_map.h"

namespace perfgap::heap {
namespace {

// A breadth-first search for each strength in turn, from the strongest.
class Search {
public:
    Search(const Description& description, const Path& index, const ScratchSpace& space)
        : description_(description),
          index_(index),
          links_(index),
          marks_(space, links_.objects()),
          referrers_(space, links_.objects()),
          queue_(space, links_.objects()) {}

    Reachability run() {
        mark_reference_objects();
        const auto roots = find_roots();
        for (const auto& [thread, stack] : stacks_) marks_[thread] = unvisited | thread_mark;
        for (State state = State::strong; is_live(state); state = static_cast<State>(static_cast<int>(state) + 1)) {
            // Without all the roots, a stronger path than the one found may be missing.
            const State found = description_.has_all_roots || state == State::strong ? state : State::unknown;
            for (const ObjectId root : roots[static_cast<size_t>(state)]) enter(root, found);
            for (const ObjectId holder : waiting_[static_cast<size_t>(state)]) visit_referent(holder, found);
            explore(state, found);
            if (state != State::strong) continue;
            for (const ObjectId root : assumed_roots_) enter(root, found);
            explore(state, found);
        }
        if (!description_.has_all_roots) enter_the_rest();
        queue_ = {};
        links_.release();
        write_columns();
        return {std::move(entries_), std::move(marks_)};
    }

private:
    using ByStrength = std::array<std::vector<ObjectId>, state_names.size()>;
    struct Local {
        uint32_t height = 0;  // 1 in the innermost frame, and 0 outside any
        ObjectId object = none;
    };

    struct Step {
        ObjectId source, target;  // `none` stands for all its targets
    };

    // Until an object is visited, its mark holds these and the strength of its referent.
    static constexpr uint8_t unvisited = 0x80, unvisited_with_referrer = 0xC0, without_references = 0x20;
    static constexpr uint8_t thread_mark = 7;  // in place of a strength

    void mark_reference_objects() {
        std::vector<uint8_t> marks_by_class;
        marks_by_class.reserve(description_.classes.size());
        for (const Class& type : description_.classes)
            marks_by_class.push_back(unvisited | static_cast<uint8_t>(type.referent_strength));
        const Column<ClassId> types(index_ / columns::type);
        for_ranges(types.size(), [&](uint64_t begin, uint64_t end) {
            for (uint64_t id = begin; id < end; ++id)
                marks_[id] = marks_by_class[types[id]] | (links_.from(id).empty() ? without_references : 0);
            std::memset(&referrers_[begin], 0xFF, (end - begin) * sizeof(ObjectId));
            types.release(begin, end);
        });
    }

    // A root on a stack is reached through its thread, if the dump has that thread and says what it holds.
    ByStrength find_roots() {
        const AddressMap map(index_);
        std::vector<std::vector<ObjectId>> held_by_thread;
        for (const Thread& thread : description_.threads) {
            const ObjectId id = map.find(thread.address);
            auto& held = held_by_thread.emplace_back();
            if (id != none) held.assign(links_.from(id).begin(), links_.from(id).end());
            std::ranges::sort(held);
            if (id != none) stacks_[id];
        }
        ByStrength roots;
        for (const Root& root : description_.roots) {
            const ObjectId id = map.find(root.address);
            if (id == none) continue;
            if (root.thread != none && std::ranges::binary_search(held_by_thread[root.thread], id)) {
                stacks_[map.find(description_.threads[root.thread].address)].push_back({root.frame + 1, id});
            } else {
                (root.is_assumed ? assumed_roots_ : roots[static_cast<size_t>(root.strength)]).push_back(id);
            }
        }
        return roots;
    }

    void visit(ObjectId id, ObjectId referrer, State state) {
        const uint8_t mark = mark_of(id), strength = mark & Reachability::state_bits;
        std::atomic_ref(marks_[id]).store(static_cast<uint8_t>(state) | strength << 4, std::memory_order_relaxed);
        referrers_[id] = referrer;
        queue_[queued_] = id;
        queued_ += (mark & without_references) == 0 ? 1 : 0;
    }

    uint8_t mark_of(ObjectId id) const { return std::atomic_ref(marks_[id]).load(std::memory_order_relaxed); }
    bool is_unvisited(ObjectId id) const { return id != none && (mark_of(id) & unvisited) != 0; }

    void enter(ObjectId id, State state) {
        if (!is_unvisited(id)) return;
        entries_.push_back(id);
        visit(id, none, state);
    }

    void visit_referent(ObjectId holder, State state) {
        const ObjectId referent = links_.from(holder).front();
        if (is_unvisited(referent)) visit(referent, holder, state);
        if (referent == none || (marks_[referent] & Reachability::state_bits) != static_cast<uint8_t>(state)) {
            marks_[holder] |= Reachability::idle_referent;
        }
    }

    // An object takes three dependent reads from memory. The queue says which come next, so each is started early.
    // Unless it is inlined, GCC takes this for a function without effect and drops it.
    [[gnu::always_inline]] void prefetch_ahead(size_t at, size_t end) const {
        constexpr size_t step = 8;
        if (at + 3 * step >= end) return;
        links_.prefetch(queue_[at + 3 * step]);
        __builtin_prefetch(&marks_[queue_[at + 3 * step]]);
        links_.prefetch_targets(queue_[at + 2 * step]);
        const std::span<const ObjectId> targets = links_.from(queue_[at + step]);
        for (const ObjectId target : targets.first(std::min(targets.size(), step))) {
            if (target != none) __builtin_prefetch(&marks_[target]);
        }
    }

    void follow(ObjectId id, State strength, State state) {
        std::span<const ObjectId> targets = links_.from(id);
        if (const size_t referent_strength = mark_of(id) >> 4; referent_strength > static_cast<size_t>(strength))
            [[unlikely]] {
            if (referent_strength == thread_mark) return waiting_threads_.push_back(id);
            waiting_[referent_strength].push_back(id);
            targets = targets.subspan(1);
        }
        for (const ObjectId target : targets) {
            if (is_unvisited(target)) visit(target, id, state);
        }
    }

    // The references from a part of the queue to objects that are not yet known to be visited.
    std::vector<Step> steps_from(size_t begin, size_t end) const {
        constexpr size_t most_targets = 256;
        std::vector<Step> steps;
        steps.reserve(2 * (end - begin));
        for (size_t at = begin; at < end; ++at) {
            prefetch_ahead(at, end);
            const ObjectId id = queue_[at];
            const std::span<const ObjectId> targets = links_.from(id);
            if (mark_of(id) >> 4 != 0 || targets.size() > most_targets) [[unlikely]] {
                steps.push_back({id, none});
                continue;
            }
            for (const ObjectId target : targets) {
                if (is_unvisited(target)) steps.push_back({id, target});
            }
        }
        return steps;
    }

    void take(std::span<const Step> steps, State strength, State state) {
        for (size_t i = 0; i < steps.size(); ++i) {
            if (i + 16 < steps.size() && steps[i + 16].target != none) {
                __builtin_prefetch(&marks_[steps[i + 16].target]);
                __builtin_prefetch(&referrers_[steps[i + 16].target]);
            }
            if (steps[i].target == none) {
                follow(steps[i].source, strength, state);
            } else if (is_unvisited(steps[i].target)) {
                visit(steps[i].target, steps[i].source, state);
            }
        }
    }

    // All CPUs read a long queue, but the steps are taken in its order. So paths do not depend on the number of CPUs.
    void drain(State strength, State state) {
        constexpr size_t slice = 1 << 12;
        while (visited_ < queued_) {
            const size_t first = visited_, slices = (queued_ - first) / slice;
            if (slices < 2) {
                prefetch_ahead(visited_, queued_);
                follow(queue_[visited_++], strength, state);
                continue;
            }
            parallel_then_in_order(slices, usable_cpus(), [&](size_t i) -> std::function<void()> {
                return [&, steps = steps_from(first + i * slice, first + (i + 1) * slice)] {
                    take(steps, strength, state);
                };
            });
            visited_ += slices * slice;
        }
    }

    void visit_fields(ObjectId thread, State state) {
        std::vector<Local>& stack = stacks_.at(thread);
        std::ranges::sort(stack, {}, &Local::object);
        for (const ObjectId target : links_.from(thread)) {
            if (is_unvisited(target) && !std::ranges::binary_search(stack, target, {}, &Local::object))
                visit(target, thread, state);
        }
    }

    // From the outermost frame, which keeps an object longest, and has a collection where inner ones have its parts.
    void explore_stack(ObjectId thread, State strength, State state) {
        std::vector<Local>& stack = stacks_.at(thread);
        std::ranges::stable_sort(stack, std::greater{}, &Local::height);
        for (size_t i = 0; i < stack.size(); ++i) {
            if (is_unvisited(stack[i].object)) visit(stack[i].object, thread, state);
            if (i + 1 == stack.size() || stack[i + 1].height != stack[i].height) drain(strength, state);
        }
    }

    void explore(State strength, State state) {
        for (drain(strength, state); !waiting_threads_.empty();) {
            const std::vector<ObjectId> threads = std::exchange(waiting_threads_, {});
            for (const ObjectId thread : threads) visit_fields(thread, state);
            drain(strength, state);
            for (const ObjectId thread : threads) explore_stack(thread, strength, state);
        }
    }

    // Objects that nothing refers to stand in for the lost roots; then one object of each cycle that is left.
    void enter_the_rest() {
        const auto count = static_cast<ObjectId>(links_.objects());
        for (ObjectId id = 0; id < count; ++id) {
            if (!is_unvisited(id)) continue;
            for (const ObjectId target : links_.from(id)) {
                if (target != id && is_unvisited(target)) marks_[target] |= unvisited_with_referrer;
            }
        }
        for (const bool with_referrer : {false, true}) {
            for (ObjectId id = 0; id < count; ++id) {
                if (with_referrer || (marks_[id] & unvisited_with_referrer) == unvisited) enter(id, State::unknown);
                explore(State::unknown, State::unknown);
            }
        }
    }

    void write_columns() {
        const ColumnWriter states(index_ / columns::state), referrers(index_ / columns::referrer);
        for_ranges(marks_.size(), [&](uint64_t begin, uint64_t end) {
            std::vector<uint8_t> batch(end - begin);
            for (uint64_t id = begin; id < end; ++id) {
                if ((marks_[id] & unvisited) != 0) marks_[id] = static_cast<uint8_t>(State::unreachable);
                batch[id - begin] = marks_[id] & Reachability::state_bits;
            }
            states.write(begin, batch);
            referrers.write<ObjectId>(begin, referrers_.values().subspan(begin, end - begin));
        });
    }

    const Description& description_;
    const Path& index_;
    Links links_;
    Scratch<uint8_t> marks_;
    Scratch<ObjectId> referrers_, queue_;
    alignas(64) size_t queued_ = 0;  // apart from what other CPUs read
    size_t visited_ = 0;
    std::vector<ObjectId> entries_, assumed_roots_, waiting_threads_;
    std::map<ObjectId, std::vector<Local>> stacks_;  // by thread
    ByStrength waiting_;                             // reference objects, by their referent's strength
};

}  // namespace

void assume_class_value_roots(Description& description, const Path& index) {
    const auto map_class = std::ranges::find(description.classes, "java.lang.ClassValue$ClassValueMap", &Class::name);
    if (description.runtime != RuntimeId::hotspot || map_class == description.classes.end()) return;
    const Column<ClassId> types(index / columns::type);
    const WideColumn addresses(index / columns::address);
    const auto wanted = static_cast<ClassId>(map_class - description.classes.begin());
    for (uint64_t id = 0, left = map_class->objects; left > 0 && id < types.size(); ++id) {
        if (types[id] != wanted) continue;
        description.roots.push_back({.address = addresses[id], .kind = "ClassValue", .is_assumed = true});
        --left;
    }
}

Reachability write_reachability(const Description& description, const Path& index, const ScratchSpace& space) {
    return Search(description, index, space).run();
}

}  // namespace perfgap::heap
