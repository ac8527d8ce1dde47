#include "ruby_agent/ruby_events.h"

#include <algorithm>
#include <utility>

#include "recording/notices.h"
#include "ruby_agent/fast_path.h"
#include "ruby_agent/safe_point.h"

namespace perfgap::ruby {
namespace {

using recording::Event;
using Handle = std::shared_ptr<WeakObject>;

// An object's size is not known when it is allocated, so each counts as this much of the interval.
constexpr double nominal_bytes = 128;
constexpr size_t most_in_nursery = 1 << 16, most_frames_in_nursery = 1 << 21;
constexpr size_t batch_of_live_samples = 1024;
constexpr int64_t thread_memory = 100'000;
constexpr int64_t measuring_period = 100'000'000, time_per_measuring = 100;

RubyEvents* the_events = nullptr;

WeakObject& weak_of(uintptr_t handle) { return **reinterpret_cast<Handle*>(handle); }
int64_t process_cpu() { return sampler::read_clock(CLOCK_PROCESS_CPUTIME_ID); }

// The site is the innermost method that is written in Ruby: `Class#new` would tell nothing.
void drop_vm_frames_at_top(Stack& stack) {
    const auto site = std::ranges::find(stack, FrameKind::ruby, &RawFrame::kind);
    if (site != stack.end()) stack.erase(stack.begin(), site);
}

}  // namespace

RubyEvents::RubyEvents(Methods& methods) : methods_(methods) { the_events = this; }

bool RubyEvents::are_wanted(const recording::EventSettings& settings) {
    return settings.has(Event::alloc) || settings.has(Event::live);
}

void RubyEvents::begin(sampler::Recorder& recorder, const recording::EventSettings& settings) {
    end();
    recorder_ = &recorder;
    settings_ = settings;
    chance_ = std::min(1.0, nominal_bytes / std::max(static_cast<double>(settings.alloc_interval), 1.0));
    objects_before_ = allocated_objects();
    unseen_ = unseen_in_all_ = 0;
    follows_ = settings.has(Event::live);
    follows_waits_ = settings.has(Event::wall);
    ended_ = false;
    constexpr uint32_t offered = events_given_by(recording::RuntimeId::ruby);
    for (size_t i = 0; i < recording::event_kinds.size(); ++i) {
        if (((settings.events & ~offered) >> i & 1) != 0) warn(not_offered(static_cast<Event>(i)));
    }
    const std::string granted = recording::names_of(settings.events & offered, ",");
    if (const std::lock_guard lock(mutex_); !granted.empty()) unwritten_events_ = granted;
    if (!are_wanted(settings)) return;
    prepare_to_watch_collections();
    if (version() != 302) add_hook(Hook::gc_step, on_gc_step);
    add_hook(Hook::end_of_marking, on_end_of_marking);
    reopen_fast_path();
    objects_.begin();
    on_ = true;
}

void RubyEvents::end() {
    if (!std::exchange(on_, false)) return;
    set_hook(false);
    rb.remove_event_hook(on_gc_step);
    rb.remove_event_hook(on_end_of_marking);
    windows_.reset();
    objects_.end();
    fresh_ = {};
    nursery_ = {};
    nursery_frames_ = 0;
    nursery_bytes_ = 0;
    unreported_.clear();
}

void RubyEvents::give_up(const std::string& reason) {
    if (!on_) return;
    end();
    const std::string text = "allocations and live objects are not recorded from here on, because " + reason;
    sampler::complain(text);
    warn("allocations and live objects were recorded only in part, because " + reason);
}

void RubyEvents::after_fork() {
    new (&mutex_) std::mutex;
    collections_.clear();
    warnings_.clear();
    recorder_ = nullptr;
    windows_.reset();
}

void RubyEvents::warn(std::string text) {
    const std::lock_guard lock(mutex_);
    warnings_.push_back(std::move(text));
}

RubyEvents::Sample RubyEvents::sample_here() {
    const int64_t time = sampler::now();
    if (thread_.handle != pthread_self() || time - thread_.asked > thread_memory) {
        thread_ = {pthread_self(), time, sampler::current_tid(), sampler::current_thread_name()};
    }
    return {
        .raw = {.time = time, .chance = chance_, .tid = thread_.id, .event = Event::alloc, .thread_name = thread_.name},
        .stack = methods_.hold_stack()};
}

// It must not make Ruby allocate, because a collection would find the object half built.
void RubyEvents::on_new_object(Value, TraceArgument* argument) {
    using enum sampler::AllocationWindows::Step;
    RubyEvents& self = *the_events;
    const auto step = self.windows_ ? self.windows_->on_object() : window_closed;
    if (step == pass || self.at_safe_point_) return;
    if (step != take) return request_safe_point();
    // Only `alloc` needs the size at birth.
    if (self.settings_.has(Event::alloc) || self.fresh_.size() >= batch_of_live_samples) request_safe_point();
    Sample& sample = self.fresh_.emplace_back(self.sample_here());
    sample.raw.stratum = self.windows_->stratum();
    sample.weak = self.objects_.add(rb.tracearg_object(argument));
}

// A long call of native code passes no safe point, but it may start a collection. Ruby allows memory to be allocated
// then only with the collector disabled, which can be done only before marking has begun. Ruby 3.2 never allows it.
void RubyEvents::on_gc_step(Value, TraceArgument*) {
    RubyEvents& self = *the_events;
    if (!self.windows_ || self.at_safe_point_ || gc_phase() != GcPhase::none) return;
    self.check_windows(true);
    if (self.hooked_ || !self.windows_->wants_hook()) return;
    const bool was_disabled = rb.gc_disable() == true_value;
    self.set_hook(true);
    if (!was_disabled) rb.gc_enable();
}

void RubyEvents::on_end_of_marking(Value, TraceArgument*) {
    RubyEvents& self = *the_events;
    if (!self.on_ || !self.objects_.are_in_step()) return;
    for (Sample& sample : self.fresh_) {
        const bool is_last_chance = sample.type.empty() && self.settings_.has(Event::alloc);
        if (is_last_chance && !is_marked(sample.weak->object)) describe(sample);
    }
    self.objects_.on_end_of_marking();
    if (self.follows_) self.unreported_.push_back({sampler::now(), true});
    request_safe_point();
}

void RubyEvents::check_windows(bool regular) {
    const int64_t cpu = regular ? process_cpu() - cpu_before_ : 0;
    unseen_ += windows_->check({.objects = allocated_objects(), .cpu = cpu, .hooked = hooked_, .regular = regular});
}

void RubyEvents::set_hook(bool on) {
    if (std::exchange(hooked_, on) == on) return;
    if (on) {
        add_hook(Hook::new_object, on_new_object);
    } else {
        rb.remove_event_hook(on_new_object);
    }
}

void RubyEvents::describe(Sample& sample) {
    const Value object = sample.weak->object;
    sample.type = class_name(object);
    sample.weak->bytes = sample.raw.weight = size_of(object);
}

void RubyEvents::hold_samples(bool after_tick) {
    if (ended_) end();
    if (on_ && !objects_.are_in_step()) give_up("Ruby stopped reporting its collections to the agent");
    if (!on_) return;
    at_safe_point_ = true;
    if (!recorder_->queue().is_open()) {
        windows_.reset();
    } else if (!windows_) {
        cpu_before_ = process_cpu();
        windows_.emplace(chance_, allocated_objects(), sampler::now());
    } else {
        check_windows(after_tick);
    }
    set_hook(windows_ && (keeps_hook_on_ || windows_->wants_hook()));
    reopen_fast_path();
    for (Sample& sample : fresh_) {
        if (sample.type.empty() && sample.weak->object != 0) describe(sample);
    }
    if (unseen_ == 0) return;
    // They came in one rush, which has only just ended, so this is where they most likely came from.
    Sample& rush = fresh_.emplace_back(sample_here());
    rush.type = "[unseen]";
    rush.raw.weight = smallest_slot;
    rush.raw.chance = 1 / static_cast<double>(unseen_);
    unseen_in_all_ += std::exchange(unseen_, 0);
}

void RubyEvents::pass_on(Sample sample) {
    if (sample.type.empty()) return;
    methods_.resolve(sample.stack);
    drop_vm_frames_at_top(sample.stack);
    if (settings_.has(Event::alloc)) recorder_->queue().push(sample.raw, sample.stack, sample.type);
    if (!follows_ || sample.weak == nullptr) return;
    if (settings_.min_age == 0) return follow(sample);
    nursery_frames_ += sample.stack.size();
    nursery_bytes_ = nursery_bytes_ + static_cast<double>(sample.raw.weight) / chance_;
    nursery_.push_back(std::move(sample));
}

void RubyEvents::follow(Sample& sample) {
    if (sample.weak->object == 0) return;
    sample.raw.event = Event::live;
    sample.raw.object.handle = reinterpret_cast<uintptr_t>(new Handle(std::move(sample.weak)));
    if (!recorder_->queue().push(sample.raw, sample.stack, sample.type)) release(sample.raw.object.handle);
}

// They are in order of age.
void RubyEvents::empty_nursery(bool of_newborn_too) {
    const auto newborn = std::ranges::find_if(
        nursery_, [&](const Sample& sample) { return !of_newborn_too && objects_.age_of(*sample.weak) == 0; });
    double bytes = 0;
    for (Sample& sample : std::span(nursery_.begin(), newborn)) {
        nursery_frames_ -= sample.stack.size();
        bytes += static_cast<double>(sample.raw.weight) / chance_;
        follow(sample);
    }
    nursery_.erase(nursery_.begin(), newborn);
    nursery_bytes_ = nursery_.empty() ? 0 : nursery_bytes_ - bytes;
}

void RubyEvents::release_samples(bool for_snapshot) {
    if (!on_) return;
    for (Sample& sample : fresh_) pass_on(std::move(sample));
    fresh_.clear();
    const int64_t time = sampler::now();
    if (follows_ && (for_snapshot || (!unreported_.empty() && time >= next_measuring_))) {
        objects_.measure(settings_.min_age);
        next_measuring_ = time + std::max(measuring_period, (sampler::now() - time) * time_per_measuring);
    }
    // The table that takes them over can be thinned.
    empty_nursery(nursery_.size() > most_in_nursery || nursery_frames_ > most_frames_in_nursery);
    if (for_snapshot && unseen_in_all_ > (allocated_objects() - objects_before_) / 50) {
        warn(std::to_string(std::exchange(unseen_in_all_, 0)) +
             " objects came in a rush while the allocation hook was off, such as within one call of native code. They "
             "have the class [unseen] and are not in the live heap; --alloc-interval 16k keeps the hook on");
    }
    at_safe_point_ = false;
    if (unreported_.empty()) return;
    const std::lock_guard lock(mutex_);
    collections_.assign(1, unreported_.back());
    unreported_.clear();
}

void RubyEvents::report(recording::Writer& writer) {
    const std::lock_guard lock(mutex_);
    if (!unwritten_events_.empty()) writer.property(recording::property::events, std::exchange(unwritten_events_, {}));
    for (const std::string& text : std::exchange(warnings_, {})) writer.warning(text);
}

std::vector<sampler::Collection> RubyEvents::take_collections() {
    const std::lock_guard lock(mutex_);
    return std::exchange(collections_, {});
}

std::optional<uintptr_t> RubyEvents::find(uintptr_t handle) {
    return weak_of(handle).object != 0 ? std::optional<uintptr_t>(0) : std::nullopt;
}

// The age is read first, so that an object that is dying just now is not seen to have survived.
bool RubyEvents::refresh(uintptr_t handle, recording::Pick& pick) {
    const WeakObject& weak = weak_of(handle);
    pick.age = objects_.age_of(weak);
    pick.amount = weak.bytes;
    return weak.object != 0;
}

void RubyEvents::release(uintptr_t handle) { delete reinterpret_cast<Handle*>(handle); }

}  // namespace perfgap::ruby
