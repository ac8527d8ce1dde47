#include "causes/waiting/trace.h"

#include <map>
#include <numeric>

#include "causes/waiting/handlers.h"

namespace perfgap::causes {
namespace {

using profile::ProcessId;
using profile::TimeRange;
using profile::Wait;
using profile::WaitKind;

constexpr int deepest = 8;
constexpr int64_t moment = 20'000'000;  // within which sampling cannot order what threads do

WaitPart part_of(WaitKind kind) {
    constexpr std::array parts{WaitPart::io, WaitPart::sleep, WaitPart::queue, WaitPart::lock, WaitPart::vm_lock};
    return parts[static_cast<size_t>(kind)];
}

// The median at each stack.
std::map<profile::StackId, double> usual_lengths(const profile::Profile& profile) {
    std::map<profile::StackId, std::vector<double>> lengths;
    for (const Wait& wait : profile.waits) lengths[wait.stack].push_back(seconds_of(range_of(wait)));
    std::map<profile::StackId, double> usual;
    for (auto& [stack, all] : lengths) {
        std::ranges::nth_element(all, all.begin() + std::ssize(all) / 2);
        usual[stack] = all[all.size() / 2];
    }
    return usual;
}

// A stretch of time in which a thread holds the work up.
struct Stretch {
    TimeRange time;
    double weight = 1;
    const Wait* outer = nullptr;  // the innermost wait of the program's own code that led here
    int depth = 0;
    bool holds_vm_lock = false;

    Stretch within(TimeRange range) const { return {overlap(time, range), weight, outer, depth + 1, holds_vm_lock}; }
};

class Tracer {
public:
    Tracer(const profile::Profile& profile, const Timelines& lines, const std::vector<OwnFrames>& own,
           const profile::IdleWaits& idle)
        : profile_(profile),
          lines_(lines.all),
          timelines_(lines),
          own_(own),
          idle_(idle),
          usual_(usual_lengths(profile)),
          lives_(profile.processes.size(), Timeline{}.life),
          pauses_(profile.processes.size()),
          serves_(lines_.size()),
          answers_(lines_.size()) {
        trace_.paused.resize(profile.pauses.size());
        for (const Timeline& line : lines_) {
            const std::vector<double> steps(line.samples.size() + 1);
            trace_.counted.push_back({steps, steps});
            TimeRange& life = lives_[index_of(line.process)];
            life = {std::min(life.begin, line.life.begin), std::max(life.end, line.life.end)};
        }
        // Ruby's collector runs in the program's threads, so their samples have its time.
        for (const profile::Pause& pause : profile.pauses) {
            if (profile.processes[index_of(pause.process)].runtime.kind().is_jvm)
                pauses_[index_of(pause.process)].push_back(&pause);
        }
    }

    void follow_run() {
        for (const Timeline& line : lines_)
            all_samples_.insert(all_samples_.end(), line.samples.begin(), line.samples.end());
        std::ranges::stable_sort(all_samples_, {}, &profile::Sample::time);
        cpu_before_.push_back(0);
        for (const profile::Sample* sample : all_samples_) cpu_before_.push_back(cpu_before_.back() + sample->weight);
        polled_.resize(cpu_before_.size());
        follow_processes({}, [](ProcessId) { return true; });
    }

    // Where no handler is known, all that is not idle is taken to be in a request.
    void follow_requests() {
        in_handler_ = stacks_in_handlers(profile_);
        const auto handles = [&](const auto* event) { return in_handler_[index_of(event->stack)]; };
        for (size_t line = 0; line < lines_.size(); ++line) {
            serves_[line] = std::ranges::any_of(lines_[line].samples, handles) ||
                            std::ranges::any_of(lines_[line].waits, handles, &Timeline::Waiting::wait);
        }
        if (std::ranges::count(serves_, true) == 0) {
            in_handler_.clear();
            serves_.flip();
        }
        for (const Wait& wait : profile_.waits) {
            const std::optional<size_t> waker = timelines_.of(wait.waker);
            if (waker && wait.kind == WaitKind::queue && is_in_request(wait)) answers_[*waker].push_back(wait.woken);
        }
        std::ranges::for_each(answers_, std::ranges::sort);
        for (size_t line = 0; line < lines_.size(); ++line) {
            if (serves_[line]) follow(line, {lines_[line].life});
        }
    }

    Trace finish() && {
        std::partial_sum(polled_.begin(), polled_.end(), polled_.begin());
        for (Trace::Counted& counted : trace_.counted) {
            for (std::vector<double>* steps : {&counted.directly, &counted.as_holder})
                std::partial_sum(steps->begin(), steps->end(), steps->begin());
        }
        for (size_t i = 0; i < all_samples_.size(); ++i) {
            const size_t line = *timelines_.of(all_samples_[i]->thread);
            trace_.counted[line].directly[lines_[line].first_sample_from(all_samples_[i]->time)] += polled_[i];
        }
        return std::move(trace_);
    }

private:
    // Backwards from the end, each time the one that ends last. Returns the seconds that they cover.
    template <typename Counts>
    double follow_processes(Stretch stretch, Counts counts) {
        double covered = 0;
        for (TimeRange left = stretch.time;;) {
            std::optional<size_t> last;
            for (size_t process = 0; process < lives_.size(); ++process) {
                if (seconds_of(overlap(lives_[process], left)) == 0 || !counts(static_cast<ProcessId>(process)))
                    continue;
                if (!last || lives_[process].end > lives_[*last].end) last = process;
            }
            if (!last) return covered;
            Stretch part = stretch;
            part.time = overlap(left, lives_[*last]);
            follow_process(static_cast<ProcessId>(*last), part);
            covered += seconds_of(part.time);
            left.end = part.time.begin;
        }
    }

    // The main thread, and after it has left the program's code, the thread that keeps the process alive.
    void follow_process(ProcessId process, Stretch stretch) {
        std::optional<size_t> main, last;
        const auto order = [&](size_t line) { return std::pair(lines_[line].in_own_code.begin, -lines_[line].cpu); };
        for (size_t line = 0; line < lines_.size(); ++line) {
            const Timeline& one = lines_[line];
            if (one.process != process) continue;
            if (!main || order(line) < order(*main)) main = line;
            const bool has_ended = one.waits.empty() || !one.waits.back().wait->unfinished;
            if (has_ended && (!last || one.in_own_code.end > lines_[*last].in_own_code.end)) last = line;
        }
        // A new thread can be seen in the program's code before the one that started it from there.
        for (int depth = 0; depth < deepest && lines_[*main].start != nullptr; ++depth) {
            const std::optional<size_t> starter = timelines_.of(lines_[*main].start->starter);
            if (!starter || lines_[*starter].process != process) break;
            if (lines_[*starter].in_own_code.begin > lines_[*starter].in_own_code.end) break;
            main = starter;
        }
        const int64_t main_ends = lines_[*main].in_own_code.end;
        if (last && lines_[*last].in_own_code.end > main_ends + moment) {
            follow(*last, stretch.within({main_ends, lines_[*last].life.end}));
            stretch.time.end = std::min(stretch.time.end, main_ends);
        }
        follow(*main, stretch);
    }

    void follow(size_t number, Stretch stretch) {
        const Timeline& line = lines_[number];
        if (line.start != nullptr && stretch.depth > 0 && stretch.depth < deepest) {
            const Stretch before = stretch.within({.end = line.start->time});
            const std::optional<size_t> starter = timelines_.of(line.start->starter);
            if (starter && seconds_of(before.time) > 0) follow(*starter, before);
        }
        stretch.time = overlap(stretch.time, line.life);
        if (seconds_of(stretch.time) == 0) return;
        Trace::Counted& counted = trace_.counted[number];
        std::vector<double>& steps = stretch.holds_vm_lock ? counted.as_holder : counted.directly;
        steps[line.first_sample_from(stretch.time.begin)] += stretch.weight;
        steps[line.first_sample_from(stretch.time.end)] -= stretch.weight;

        int64_t running_since = stretch.time.begin;
        for (const Timeline::Waiting& waiting : line.waits_within(stretch.time)) {
            const Wait& wait = *waiting.wait;
            charge_pauses(line.process, {running_since, wait.begin}, stretch.weight);
            running_since = wait.end;
            if (stretch.depth == 0 && serves_[number] && !is_in_request(wait)) continue;
            Stretch inner = stretch.within(range_of(wait));
            inner.weight *= wait.odds_weight;
            if (inner.outer == nullptr || !is_aimless(wait)) inner.outer = &wait;
            explain(number, waiting, inner);
        }
        charge_pauses(line.process, {running_since, stretch.time.end}, stretch.weight);
    }

    bool is_in_request(const Wait& wait) const {
        return in_handler_.empty() ? !idle_.contains(wait) : in_handler_[index_of(wait.stack)];
    }
    // Its stack does not say what the program wanted, as in a selector's loop.
    bool is_aimless(const Wait& wait) const {
        return own_[index_of(wait.stack)].innermost == NameId::empty || idle_.contains(wait);
    }

    // Threads of one kind that wake each other share a pool, unless they meet at a barrier.
    bool is_rival(const Wait& wait, size_t waker) const {
        const OwnFrames &waiter = own_[index_of(wait.stack)], &other = own_[index_of(wait.waker_stack)];
        const bool is_alike = waiter.outermost != NameId::empty && waiter.outermost == other.outermost;
        const bool meets = waiter.innermost == other.innermost && waiter.service == other.service;
        return (serves_[waker] && !in_handler_.empty()) || (is_alike && !meets);
    }

    void explain(size_t line, const Timeline::Waiting& waiting, Stretch stretch) {
        const Wait &wait = *waiting.wait, &ending = wait.kind == WaitKind::queue ? *waiting.last_attempt : wait;
        const std::optional<size_t> waker = timelines_.of(ending.waker);
        double seconds = seconds_of(stretch.time);
        NameId holder{};
        if (waker && wait.kind == WaitKind::vm_lock && stretch.depth < deepest) {
            stretch.holds_vm_lock = true;
            return follow(*waker, stretch);
        }
        if (waker && (wait.kind == WaitKind::lock || (wait.kind == WaitKind::queue && is_rival(ending, *waker)))) {
            holder = own_[index_of(ending.waker_stack)].innermost;

        } else if (waker && wait.kind != WaitKind::sleep && stretch.depth < deepest) {
            // Without a known handler, the other thread's work is counted already.
            const Stretch served = stretch.within({task_began(*waker, ending), ending.woken});
            if (!serves_[*waker]) follow(*waker, served);
            seconds -= seconds_of(served.time);
            stretch.time.end = std::min(stretch.time.end, served.time.begin);
        } else if (!polled_.empty() && stretch.depth < deepest) {
            seconds -= follow_children(waiting, stretch);
            if (wait.kind != WaitKind::io && stretch.depth == 1 && seconds > 0 && polls(line, stretch)) return;
        }
        // A pause lengthens only a wait that would have ended sooner.
        const double length = seconds_of(range_of(wait)), excess = std::min(seconds, length - usual_.at(wait.stack));
        if (excess > 0) seconds -= charge_pauses(lines_[line].process, stretch.time, stretch.weight, excess);
        const WaitPart part = stretch.holds_vm_lock && !serves_[line] ? WaitPart::vm_lock : part_of(wait.kind);
        if (seconds > 1e-9) {
            trace_.delays.push_back({part, seconds * stretch.weight, length, 1 / wait.odds_weight, wait.thread,
                                     stretch.outer->stack, holder});
        }
    }

    // Until a worker last answered another request, this one's task stood in its queue.
    int64_t task_began(size_t worker, const Wait& wait) const {
        const auto own = std::ranges::lower_bound(answers_[worker], wait.woken - 100'000);
        return own == answers_[worker].begin() ? INT64_MIN : *std::prev(own);
    }

    // The processes that end while it waits are what it waits for.
    double follow_children(const Timeline::Waiting& waiting, const Stretch& stretch) {
        const ProcessId own = profile_.thread(waiting.wait->thread).process;
        if (lives_.size() == 1 || waiting.wait->kind == WaitKind::sleep) return 0;
        return follow_processes(stretch, [&](ProcessId other) {
            const TimeRange life = lives_[index_of(other)];
            return life.begin > lives_[index_of(own)].begin && life.end <= waiting.last_attempt->end;
        });
    }

    // A main thread that does nothing but sleep or time out while others work is waiting for them.
    bool polls(size_t number, const Stretch& stretch) {
        const auto first_from = [&](int64_t time) {
            return std::ranges::lower_bound(all_samples_, time, {}, &profile::Sample::time) - all_samples_.begin();
        };
        const auto cpu_in = [&](TimeRange range) {
            return cpu_before_[first_from(range.end)] - cpu_before_[first_from(range.begin)];
        };
        const Timeline& line = lines_[number];
        const TimeRange around{stretch.time.begin - moment, stretch.time.end + moment};
        double own = 0;
        for (size_t i = line.first_sample_from(around.begin); i < line.first_sample_from(around.end); ++i)
            own += line.samples[i]->weight;
        const double others = cpu_in(around) - own;
        if (others < 0.3 * seconds_of(around) || own > 0.05 * others) return false;
        const double weight = stretch.weight / std::max(others / seconds_of(around), 1.0);
        polled_[first_from(stretch.time.begin)] += weight;
        polled_[first_from(stretch.time.end)] -= weight;
        charge_pauses(line.process, stretch.time, stretch.weight);
        return true;
    }

    // Returns the seconds of `time` that it has charged.
    double charge_pauses(ProcessId process, TimeRange time, double weight, double most = 1e9) {
        const std::vector<const profile::Pause*>& pauses = pauses_[index_of(process)];
        double charged = 0;
        auto pause = std::ranges::upper_bound(pauses, time.begin, {}, &profile::Pause::end);
        for (; pause != pauses.end() && (*pause)->begin < time.end; ++pause) {
            const double seconds = std::min(seconds_of(overlap(range_of(**pause), time)), most - charged);
            trace_.paused[*pause - profile_.pauses.data()] += weight * seconds;
            charged += seconds;
        }
        return charged;
    }

    const profile::Profile& profile_;
    const std::vector<Timeline>& lines_;
    const Timelines& timelines_;
    const std::vector<OwnFrames>& own_;
    const profile::IdleWaits& idle_;
    const std::map<profile::StackId, double> usual_;
    std::vector<TimeRange> lives_;                            // by process
    std::vector<std::vector<const profile::Pause*>> pauses_;  // likewise
    Trace trace_;                                             // until it is finished, with the steps of `counted`

    // For requests:
    std::vector<bool> serves_;                   // by timeline
    std::vector<bool> in_handler_;               // by stack; empty if no handler is known
    std::vector<std::vector<int64_t>> answers_;  // by timeline, when it woke a handler
    // For a run:
    std::vector<const profile::Sample*> all_samples_;
    std::vector<double> cpu_before_, polled_;  // by index in those
};

}  // namespace

Trace trace(const profile::Profile& profile, const Timelines& lines, const std::vector<OwnFrames>& own,
            const profile::IdleWaits& idle, Goal goal) {
    Tracer tracer(profile, lines, own, idle);
    goal == Goal::run ? tracer.follow_run() : tracer.follow_requests();
    return std::move(tracer).finish();
}

}  // namespace perfgap::causes
