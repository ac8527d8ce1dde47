#include "profile/idle.h"

#include <re2/re2.h>

#include <array>
#include <map>

#include "profile/matching.h"
#include "profile/views/filter.h"

namespace perfgap::profile {
namespace {

// What the runtime's own methods say of a wait. The later ones tell more.
enum class Awaited : uint8_t { nothing, something, readiness, result, selector, connection };

Awaited awaited_in(const std::string& symbol) {
    static const std::array<RE2, 5> patterns{
        R"((jdk\.internal|sun)\.misc\.Unsafe\.park|java\.lang\.(Object\.wait|Thread\.sleep)\w*)"
        R"(|java\.lang\.(ref\.Reference|ProcessHandleImpl)\.waitFor\w+)",
        R"(IO\.select|Kernel[#.]select)",
        R"(java\.lang\.Thread\.join|java\.util\.concurrent\.(\w*(Future|Task)\w*\.(get|join|invoke))"
        R"(|\w+\.(put|awaitTermination)|(CountDownLatch|CyclicBarrier|Phaser)\.a\w+))"
        R"(|Thread#(join|value)|Thread::SizedQueue#(push|<<|enq))",
        R"(sun\.nio\.ch\.(EPoll\.wait|KQueue\.poll)|sun\.nio\.fs\.LinuxWatchService\.poll)"
        R"(|\S*\.epollWait\d?|NIO::Selector#select)",
        R"((java\.net|sun\.nio\.ch)\.\w+\.accept0?|\w*(Server|Socket)#accept)"};
    const auto found = std::ranges::find_if(patterns, [&](const RE2& one) { return RE2::FullMatch(symbol, one); });
    return static_cast<Awaited>(found == patterns.end() ? 0 : found - patterns.begin() + 1);
}

struct WaitingStack {
    uint32_t depth = 0;  // its methods that are not the runtime's
    NameId entry{};      // the outermost method below Thread.run
    StackId innermost_own{};
    Awaited awaited = Awaited::nothing;  // from that method inwards
};

std::vector<WaitingStack> waiting_stacks(const Profile& profile) {
    std::vector<std::optional<Awaited>> by_symbol(profile.names.size());
    std::vector<WaitingStack> stacks(profile.stacks.size());
    for (size_t node = 1; node < stacks.size(); ++node) {
        const Frame& frame = profile.frame(profile.stacks[node].frame);
        const std::string& symbol = profile.names[frame.symbol];
        WaitingStack& stack = stacks[node] = stacks[index_of(profile.stacks[node].caller)];
        if (!is_java(frame.kind) && !is_ruby(frame.kind)) continue;
        if (stack.entry == NameId::empty && !symbol.starts_with("java.lang.Thread.")) stack.entry = frame.symbol;
        if (is_own_method(symbol, frame.kind)) stack = {stack.depth + 1, stack.entry, static_cast<StackId>(node)};
        std::optional<Awaited>& awaited = by_symbol[index_of(frame.symbol)];
        if (!awaited) awaited = awaited_in(symbol);
        stack.awaited = std::max(stack.awaited, *awaited);
    }
    return stacks;
}

bool has_waits(const Profile& profile, ThreadId thread) {
    return profile.processes[index_of(profile.thread(thread).process)].has_waits;
}

double length_of(const Wait& wait) { return wait.seconds() / wait.odds_weight; }

class IdleSearch {
public:
    using Place = std::pair<ThreadId, StackId>;

    IdleSearch(const Profile& profile, std::span<const Wait> waits)
        : profile_(profile), waits_(waits), stacks_(waiting_stacks(profile)) {
        const TimeRange span = time_span(profile);
        recorded_ = static_cast<double>(span.end - span.begin) / 1e9;
    }

    std::set<Place> run() && {
        gather_waits();
        add_those_that_stacks_tell();
        add_waits_for_tasks();
        add_lasting_waits();
        add_timers();
        return std::move(idle_);
    }

private:
    // The waits of one thread with one stack.
    struct Waited {
        WaitKind kind = WaitKind::vm_lock;
        double count = 0, seconds = 0;
        const Wait *longest = nullptr, *last = nullptr;
    };
    // The waits of all threads in one call of one method.
    struct Site {
        std::set<ThreadId> threads;
        double woken = 0, woken_by_peers = 0;
    };

    const WaitingStack& stack(StackId id) const { return stacks_[index_of(id)]; }
    bool is_virtual(ThreadId id) const { return profile_.thread(id).virtual_id != 0; }
    bool is_main(ThreadId id) const {
        const Thread& thread = profile_.thread(id);
        return profile_.names[thread.name] == "main" ||
               (thread.tid != 0 && thread.tid == profile_.processes[index_of(thread.process)].pid);
    }

    void gather_waits() {
        for (const Wait& wait : waits_) {
            Waited& waited = waited_[{wait.thread, wait.stack}];
            waited.kind = std::min(waited.kind, wait.kind);  // a Ruby thread that wakes waits on for the VM lock
            waited.count += wait.odds_weight;
            waited.seconds += wait.seconds();
            if (waited.longest == nullptr || length_of(wait) > length_of(*waited.longest)) waited.longest = &wait;
            waited.last = &wait;
            sites_[stack(wait.stack).innermost_own].threads.insert(wait.thread);
        }
        for (const Wait& wait : waits_) {
            if (!wait.waker || wait.kind != WaitKind::queue) continue;
            const StackId call = stack(wait.stack).innermost_own;
            Site& site = sites_[call];
            site.woken += wait.odds_weight;
            // Those who take from a queue also wake each other as they do so.
            if (site.threads.contains(*wait.waker) && stack(wait.waker_stack).innermost_own != call)
                site.woken_by_peers += wait.odds_weight;
        }
    }

    // Acceptors, selectors, and the pools and services of the runtime while they run none of the program's code.
    void add_those_that_stacks_tell() {
        const auto add = [&](ThreadId thread, StackId id, bool is_in_runtimes_wait) {
            const Awaited awaited = stack(id).awaited;
            const bool listens = awaited == Awaited::connection || (awaited == Awaited::selector && !is_main(thread));
            if (listens) listeners_.insert(thread);
            if (listens || (is_in_runtimes_wait && stack(id).depth == 0 && !is_main(thread)))
                idle_.insert({thread, id});
        };
        for (const auto& [place, waited] : waited_) {
            const auto [thread, id] = place;
            // No waker would show that a connection of the runtime's own, such as JMX's, holds up nothing.
            const bool is_unexplained_io = waited.kind == WaitKind::io && !has_waits(profile_, thread);
            add(thread, id, stack(id).awaited == Awaited::something || id == StackId::empty || is_unexplained_io);
        }
        const auto wall = profile_.samples.find(events::wall);
        if (wall == profile_.samples.end()) return;
        for (const Sample& sample : wall->second) {
            if (!has_waits(profile_, sample.thread))
                add(sample.thread, sample.stack, stack(sample.stack).awaited == Awaited::something);
        }
    }

    // A task comes from elsewhere, again and again. What the waiters' own peers give back is a resource.
    bool may_be_for_task(const Place& place, const Waited& waited) const {
        const WaitingStack& where = stack(place.second);
        if (is_main(place.first) || is_virtual(place.first) || where.awaited == Awaited::result) return false;
        if (idle_.contains(place)) return place.second != StackId::empty;
        // Other tools leave out the wait that was still going on, so one near the start of the stack may well recur.
        constexpr uint32_t deepest_loop = 5;
        const bool may_recur = !has_waits(profile_, place.first) && where.depth <= deepest_loop;
        if (waited.count < 2 && !waited.last->unfinished && !may_recur) return false;
        const Site& site = sites_.at(where.innermost_own);
        return where.awaited == Awaited::readiness ||
               (waited.kind == WaitKind::queue && 2 * site.woken_by_peers <= site.woken);
    }

    // A thread's loop waits for tasks further out than any task waits. What is so for one thread is so for all.
    void add_waits_for_tasks() {
        std::map<ThreadId, uint32_t> outermost;
        for (const auto& [place, waited] : waited_) {
            if (!may_be_for_task(place, waited)) continue;
            uint32_t& depth = outermost.try_emplace(place.first, UINT32_MAX).first->second;
            depth = std::min(depth, stack(place.second).depth);
        }
        std::set<StackId> in_loops, in_tasks;
        for (const auto& [place, waited] : waited_) {
            const WaitingStack& where = stack(place.second);
            if (!may_be_for_task(place, waited)) continue;
            const bool is_outermost = where.depth == outermost[place.first];
            if (where.depth > 0) (is_outermost ? in_loops : in_tasks).insert(where.innermost_own);
            if (is_outermost) pools_.insert(where.entry);
        }
        for (const auto& [place, waited] : waited_) {
            const WaitingStack& where = stack(place.second);
            if (!in_loops.contains(where.innermost_own) || in_tasks.contains(where.innermost_own)) continue;
            idle_.insert(place);
            if (where.awaited == Awaited::readiness) listeners_.insert(place.first);
        }
    }

    bool is_in_pool(const Place& place) const { return pools_.contains(stack(place.second).entry); }

    // Ruby passes a signal on to the main thread from within another thread's wait.
    bool is_ended_by_worker(const Wait& wait) const {
        if (!wait.waker || listeners_.contains(*wait.waker)) return false;
        const auto place = waited_.find({*wait.waker, wait.waker_stack});
        return place == waited_.end() || place->second.kind != WaitKind::io;
    }

    // The main thread of a batch program waits for its workers, and that of a server for its end or its children's.
    bool awaits_end_of_server(const Waited& waited, const std::set<ProcessId>& servers) const {
        const Wait& wait = *waited.longest;
        const auto serves = [&](ThreadId thread) { return servers.contains(profile_.thread(thread).process); };
        if (length_of(wait) < 1) return false;
        if (!serves(wait.thread)) {
            // A forked child's stack begins as its parent's does.
            return std::ranges::any_of(waited_, [&](const auto& other) {
                const auto [thread, id] = other.first;
                return stack(id).entry == stack(wait.stack).entry && is_main(thread) && serves(thread);
            });
        }
        if (waited.kind == WaitKind::sleep) return waited.last->unfinished || waited.last->waker;
        return waited.kind == WaitKind::queue && !is_ended_by_worker(wait);
    }

    // Waits for what did not come in most of the recording. Within a task, that is a hang.
    void add_lasting_waits() {
        std::set<ProcessId> servers;
        for (const ThreadId listener : listeners_) servers.insert(profile_.thread(listener).process);
        std::set<ThreadId> workers;
        for (const Wait& wait : waits_) {
            if (wait.kind == WaitKind::queue && is_main(wait.thread) && is_ended_by_worker(wait))
                workers.insert(*wait.waker);
        }
        for (const auto& [place, waited] : waited_) {
            if (waited.kind >= WaitKind::lock || waited.seconds < recorded_ / 4) continue;
            const bool never_came = waited.kind == WaitKind::io
                                        ? length_of(*waited.longest) > recorded_ / 2 &&
                                              servers.contains(profile_.thread(place.first).process) &&
                                              !workers.contains(place.first)
                                        : waited.last->unfinished && waited.count < 2;
            if (is_main(place.first) ? awaits_end_of_server(waited, servers) : never_came && !is_in_pool(place))
                idle_.insert(place);
        }
    }

    // A timer sleeps for much of the recording, mostly without I/O in between, and no work waits for it or its like.
    void add_timers() {
        std::map<ThreadId, double> waited_for, transfers;
        for (const Wait& wait : waits_) {
            if (wait.kind == WaitKind::io) transfers[wait.thread] += wait.odds_weight;
            if (wait.waker && wait.kind != WaitKind::vm_lock && !idle_.contains({wait.thread, wait.stack}))
                waited_for[*wait.waker] += wait.seconds();
        }
        std::map<StackId, double> waited_for_site;
        for (const auto& [call, site] : sites_) {
            for (const ThreadId thread : site.threads) waited_for_site[call] += waited_for[thread];
        }
        for (const auto& [place, waited] : waited_) {
            const auto [thread, id] = place;
            if (waited.kind != WaitKind::sleep || is_main(thread) || is_virtual(thread) || is_in_pool(place)) continue;
            if (waited.seconds >= recorded_ / 4 && transfers[thread] < waited.count / 2 &&
                waited_for_site[stack(id).innermost_own] < recorded_ / 8)
                idle_.insert(place);
        }
    }

    const Profile& profile_;
    std::span<const Wait> waits_;
    std::vector<WaitingStack> stacks_;
    double recorded_ = 0;
    std::map<Place, Waited> waited_;
    std::map<StackId, Site> sites_;  // by WaitingStack::innermost_own
    std::set<NameId> pools_;         // the entries of threads that wait for tasks
    std::set<ThreadId> listeners_;   // acceptors and selectors
    std::set<Place> idle_;
};

}  // namespace

IdleWaits::IdleWaits(const Profile& profile, std::span<const Wait> waits) : places_(IdleSearch(profile, waits).run()) {}

double drop_idle(Profile& profile) {
    const auto wall = profile.samples.find(events::wall);
    if (wall == profile.samples.end()) return 0;
    const IdleWaits idle(profile);
    profile.span = time_span(profile);
    double seconds = 0;
    std::erase_if(wall->second, [&](const Sample& sample) {
        const bool has_run = sample.objects == 0 && has_waits(profile, sample.thread);
        const bool is_idle = !has_run && idle.contains(sample.thread, sample.stack);
        if (is_idle) seconds += sample.weight;
        return is_idle;
    });
    return seconds;
}

}  // namespace perfgap::profile
