#include "ruby_agent/uncaught.h"

#include <map>

#include "ruby_agent/vm.h"
#include "sampler/output/process_facts.h"

// Any call of a method may switch threads or raise an interrupt by a long jump, so no iterator is held across one.
namespace perfgap::ruby {
namespace {

constexpr size_t most_dead_threads = 16;

struct WatchedThreads {
    std::map<Value, bool> is_taken;  // whether another thread has got its exception
    size_t next_pruning = most_dead_threads;

    // 0 after the last.
    Value after(Value thread) const {
        const auto next = is_taken.upper_bound(thread);
        return next != is_taken.end() ? next->first : 0;
    }
};

WatchedThreads& watched() {
    static auto* const threads = new WatchedThreads;
    return *threads;
}

Value ask(Value receiver, const char* method) { return rb.funcallv(receiver, rb.intern(method), 0, nullptr); }

bool died_unheeded(Value thread) {
    if (ask(thread, "status") != nil()) return false;
    if (ask(thread, "report_on_exception") == true_value) return true;
    const auto found = watched().is_taken.find(thread);
    return found != watched().is_taken.end() && !found->second;
}

// Within `join` and `value`, the receiver is the thread that failed.
void on_raise(Value, TraceArgument* argument) {
    auto& threads = watched().is_taken;
    const Value current = rb.thread_current(), receiver = rb.tracearg_self(argument);
    if (const auto joined = threads.find(receiver); joined != threads.end() && receiver != current)
        joined->second = true;
    if (current != rb.thread_main()) threads.emplace(current, false);
}

// Lets go of threads that have ended otherwise. An interrupt that comes here ends the new thread, as it would a moment
// later.
void on_thread_begin(Value, TraceArgument*) {
    WatchedThreads& threads = watched();
    if (threads.is_taken.size() < threads.next_pruning) return;
    threads.next_pruning = 2 * threads.is_taken.size();
    size_t failed = 0;
    for (Value thread = threads.after(0); thread != 0; thread = threads.after(thread)) {
        if (ask(thread, "alive?") == false_value && (!died_unheeded(thread) || ++failed > most_dead_threads))
            threads.is_taken.erase(thread);
    }
    threads.next_pruning = 2 * threads.is_taken.size() + most_dead_threads;
}

void note_error(Value error) {
    const auto is_a = [&](const Value* type) { return rb.obj_is_kind_of(error, *type) == true_value; };
    if (is_object(error) && is_a(rb.eException) && !is_a(rb.eSystemExit) && !is_a(rb.eSignal))
        sampler::ProcessFacts::get().add_uncaught(class_name(error));
}

}  // namespace

void watch_for_uncaught() {
    add_hook(Hook::raise, on_raise);
    add_hook(Hook::thread_begin, on_thread_begin);
    // Later versions also call this for a thread that failed.
    if (version() == 301)
        add_hook(Hook::thread_end, [](Value, TraceArgument*) { watched().is_taken.erase(rb.thread_current()); });
    rb.set_end_proc([](Value) { note_error(rb.errinfo()); }, nil());
}

void note_failed_threads() {
    const Value earlier = rb.errinfo();
    for (Value thread = watched().after(0); thread != 0; thread = watched().after(thread)) {
        int raised = 0;
        rb.protect([](Value failed) { return died_unheeded(failed) ? ask(failed, "join") : nil(); }, thread, &raised);
        if (raised == 0) continue;
        note_error(rb.errinfo());
        rb.set_errinfo(is_object(earlier) ? earlier : nil());
    }
}

void mark_watched_threads() {
    for (const auto& [thread, is_taken] : watched().is_taken) rb.gc_mark_maybe(thread);
}

void forget_watched_threads() { watched().is_taken.clear(); }

}  // namespace perfgap::ruby
