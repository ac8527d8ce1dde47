#include "ruby_agent/agent.h"

#include <utility>

#include "ruby_agent/call_counter.h"
#include "ruby_agent/loaded_files.h"
#include "ruby_agent/process_hooks.h"
#include "ruby_agent/safe_point.h"
#include "ruby_agent/uncaught.h"
#include "sampler/host/fork_hooks.h"
#include "sampler/host/signals.h"
#include "sampler/host/thread_hooks.h"
#include "sampler/output/process_facts.h"

namespace perfgap::ruby {
namespace {

constexpr const char* because_of_ractors = "the program uses Ractors, with which Ruby's hooks are not safe";

}  // namespace

Agent& Agent::get() {
    static auto* const agent = new Agent;
    return *agent;
}

bool Agent::hook_into_process() {
    if (!set_safe_point_function([] { get().on_safe_point(); })) {
        sampler::complain("other extensions have taken all of Ruby's postponed jobs; the program goes on unrecorded");
        return false;
    }
    // It has no write barrier, so Ruby marks it in each collection, and once more when incremental marking ends.
    static constexpr DataType keeper{
        .name = "perfgap", .mark = [](void*) { get().on_marking(); }, .compact = [](void*) { get().on_compaction(); }};
    rb.gc_register_mark_object(rb.data_typed_object_wrap(0, this, &keeper));

    static constexpr auto cpu_sampler = []() -> sampler::CpuSampler* {
        const sampler::Recorder* recorder = get().recorder_;
        return recorder != nullptr ? recorder->cpu_sampler() : nullptr;
    };
    sampler::hook_threads({.on_begin =
                               [] {
                                   if (auto* cpu = cpu_sampler()) cpu->add_current_thread();
                               },
                           .on_end =
                               [] {
                                   if (auto* cpu = cpu_sampler()) cpu->remove_current_thread();
                               },
                           .in_forked_children = true});
    sampler::hook_forks([] { get().before_fork(); }, [] { get().after_fork(false); }, [] { get().after_fork(true); });
    hook_leaving({[] { return get().before_leaving(); }, [] { get().start(get().path_); }});
    identity_.describe_settings();
    follow_loaded_files();
    // The last to be set runs first.
    rb.set_end_proc([](Value) { get().on_exit(); }, nil());
    watch_for_uncaught();
    return hooked_into_process_ = true;
}

bool Agent::start(const std::string& path) {
    if (!hooked_into_process_ && !hook_into_process()) return false;
    const auto file = sampler::OutputFile::open(path);
    if (!file) return false;
    path_ = path;
    // A launch that is timed counts its objects and collections from Ruby's start, however the agent came in.
    if (file->header().mode == recording::Mode::on) runtime_.read_counters();
    sampler::ProcessFacts::get().rewind();
    begin(*file);
    return true;
}

// Counters start from here: the process may have been forked, or have run another program before.
void Agent::begin(const sampler::OutputFile& file) {
    if (recorder_ == nullptr) recorder_ = new sampler::Recorder(runtime_, events_);
    sampler::Recorder& recorder = *recorder_;
    file_ = file;
    pid_ = getpid();
    first_thread_ = pthread_self();
    describe();
    runtime_.set_wants_ticks(file.header().mode != recording::Mode::off && RubyEvents::are_wanted(file.settings()));
    const sampler::CallCounts* calls = begin_counting(file.read_suspects().counted);
    if (calls != nullptr) watch_ractors();
    if (has_ractors_) give_up_counting();
    recorder.open(file, true, calls);
    sampler::CpuSampler* cpu = recorder.cpu_sampler();
    if (recorder.takes_samples() && !sampler::faults_are_guarded()) sampler::guard_against_faults();
    if (recorder.takes_samples() && file.settings().has_more_than_cpu()) {
        if (RubyEvents::are_wanted(file.settings())) watch_ractors();
        events_.begin(recorder, file.settings());
        if (has_ractors_) events_.give_up(because_of_ractors);
    }
    pauses_.begin(recorder.pauses(), recorder.takes_samples());
    if (recorder.takes_samples() && file.settings().has(recording::Event::wall)) {
        watch_ractors();
        if (has_ractors_) {
            warn_of_missing_waits();
        } else {
            waits_.begin(recorder.queue(), static_cast<int64_t>(file.header().interval_ns));
        }
    }
    runtime_.begin(cpu != nullptr ? &cpu->buffers() : nullptr);
    if (cpu != nullptr) cpu->add_current_thread();
    recorder.start();
    recorder.write_now(false);
    settle(false);
}

bool Agent::is_recording() {
    if (has_just_forked_) on_safe_point();
    return recorder_ != nullptr && recorder_.load()->is_recording();
}

void Agent::snapshot() {
    if (!is_recording()) return;
    settle(true);
    recorder_.load()->write_now(true);
}

void Agent::stop() {
    if (!is_recording()) return;
    note_failed_threads();
    describe();
    waits_.hold_unfinished();
    settle(true);
    recorder_.load()->end();
    forget_calls();
    end_events();
}

// Not for `exit!` and `exec`, where a collection would run finalizers that the program means to skip.
void Agent::on_exit() {
    if (events_.is_on() && is_recording()) {
        settle(true);
        is_collecting_ = recorder_.load()->begin_last_collection();
    }
    if (is_collecting_) {
        rb.gc();
        settle(true);
        recorder_.load()->end_last_collection();
        pauses_.end();
    }
    stop();
}

// A finalizer that the collection runs may let another thread come here.
void Agent::collect_for_peak() {
    if (is_collecting_ || settling_ || !events_.is_on() || !recorder_.load()->begin_peak_collection()) return;
    is_collecting_ = true;
    rb.gc();
    settle(true);
    if (sampler::Recorder* recorder = recorder_) recorder->end_peak_collection();
    is_collecting_ = false;
}

void Agent::end_events() {
    events_.end();
    waits_.end();
    pauses_.end();
}

void Agent::warn_of_missing_waits() {
    sampler::complain("waits are not recorded from here on, because the program uses Ractors");
    recorder_.load()->warn("waits were recorded only in part, because the program uses Ractors");
}

// The method is written in C, so that the Ractor still learns where the program made it.
void Agent::watch_ractors() {
    if (std::exchange(watches_ractors_, true)) return;
    const auto make_ractor = +[](int count, const Value* arguments, Value) {
        const int has_keywords = rb.keyword_given_p();
        get().before_ractor();
        return rb.call_super_kw(count, arguments, has_keywords);
    };
    const Value watch = rb.module_new();
    rb.ext_ractor_safe(true);
    rb.define_method(watch, "new", reinterpret_cast<void*>(make_ractor), -1);
    rb.prepend_module(rb.singleton_class(*rb.cRactor), watch);
}

void Agent::describe() {
    if (pthread_self() != first_thread_) return;
    identity_.describe_program();
    // Ruby 3.1 may throw away all compiled code whenever a hook is added or removed.
    if (version() == 301 && identity_.compiler() == "YJIT") events_.keep_hook_on();
}

void Agent::before_ractor() {
    if (has_ractors_) return;
    waits_.hold_unfinished();
    if (events_.is_on() || waits_.is_on()) snapshot();
    if (waits_.is_on() && is_recording()) warn_of_missing_waits();
    waits_.end();
    events_.give_up(because_of_ractors);
    give_up_counting();
    has_ractors_ = true;
}

void Agent::on_safe_point() {
    if (has_just_forked_.exchange(false)) {
        end_events();
        runtime_.read_counters();
        begin(*file_);
    } else if (recorder_ != nullptr) {
        describe();
        settle(false);
        collect_for_peak();
    } else {
        end_events();
    }
}

// Only naming makes Ruby allocate, so no collection changes the lists while they are gone through.
void Agent::settle(bool for_snapshot) {
    if (settling_.exchange(true)) return;
    runtime_.hold_samples();
    events_.hold_samples(runtime_.take_tick());
    if (events_.has_ended()) waits_.end();
    waits_.hold_samples();
    methods_.name_all();
    runtime_.release_samples();
    waits_.release_samples();
    pauses_.release_samples();
    events_.release_samples(for_snapshot);
    if (!runtime_.holds_stacks()) methods_.loosen();
    if (!is_collecting_) runtime_.read_counters();
    settling_ = false;
}

void Agent::on_marking() {
    runtime_.before_marking();
    waits_.on_marking();
    pauses_.on_marking();
    methods_.mark();
    mark_watched_threads();
    note_marking();
    request_safe_point();
}

void Agent::on_compaction() {
    note_compaction();
    events_.on_compaction();
    waits_.on_compaction();
}

// The thread that writes must hold no lock, the dynamic loader's among them, that the child would wait for.
void Agent::before_fork() {
    if (recorder_ != nullptr) was_recording_at_fork_ = recorder_.load()->hold();
    sampler::ProcessFacts::get().mutex().lock();
}

// The child may be about to exec, so it starts to record only if it comes to a safe point.
void Agent::after_fork(bool in_child) {
    sampler::ProcessFacts::get().mutex().unlock();
    if (in_child) forget_watched_threads();
    if (recorder_ == nullptr) return;
    if (!in_child) return recorder_.load()->let_go();
    recorder_ = nullptr;
    settling_ = false;
    runtime_.after_fork();
    events_.after_fork();
    waits_.after_fork();
    pauses_.end();
    forget_calls();
    has_just_forked_ = was_recording_at_fork_;
    if (has_just_forked_ && rb.native_thread_p() != 0) request_safe_point();
}

bool Agent::before_leaving() {
    if (getpid() != pid_ || rb.thread_has_gvl_p() == 0 || rb.during_gc() != 0 || !is_recording()) return false;
    stop();
    return true;
}

}  // namespace perfgap::ruby
