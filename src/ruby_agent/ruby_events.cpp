#include "ruby_agent/ruby_events.h"

#include <algorithm>
#include <utility>

#include "recording/event_options.h"
#include "recording/notices.h"
#include "ruby_agent/fast_path.h"
#include "ruby_agent/large_blocks.h"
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

double chance_at(uint64_t interval) { return nominal_bytes / std::max(static_cast<double>(interval), nominal_bytes); }

uint64_t hash_of(const Stack& stack) {
    uint64_t hash = 0;
    for (const RawFrame& frame : stack) hash = 31 * hash + 1021 * frame.address + frame.position;
    return hash;
}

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
    chance_ = chance_at(settings.alloc_interval);
    object_pace_.begin(settings, sampler::now());
    block_pace_.begin(settings, sampler::now());
    new (&random_) sampler::Random(recording::scramble(sampler::now()));
    death_chances_ = {};
    objects_before_ = paced_objects_ = allocated_objects();
    unseen_ = unseen_in_all_ = 0;
    follows_ = settings.has(Event::live);
    gives_malloc_ = settings.has(Event::malloc);
    follows_waits_ = settings.has(Event::wall);
    ended_ = false;
    constexpr uint32_t offered = events_given_by(recording::RuntimeId::ruby);
    for (size_t i = 0; i < recording::event_kinds.size(); ++i) {
        if (((settings.events & ~offered) >> i & 1) != 0) warn(not_offered(static_cast<Event>(i)));
    }
    const std::string granted = recording::names_of(settings.events & offered, ",");
    if (const std::lock_guard lock(mutex_); !granted.empty()) unwritten_events_ = granted;
    if ((settings.events & recording::collect_at_end) != 0)
        warn("--collect is for JVMs; Ruby's heap is collected when the program ends, or by its own GC.start");
    if (!are_wanted(settings)) return;
    prepare_to_watch_collections();
    if (version() != 302) add_hook(Hook::gc_step, on_gc_step);
    add_hook(Hook::end_of_marking, on_end_of_marking);
    reopen_fast_path();
    if (follows_ && chance_ < 1) {
        static const bool sees_blocks = hook_large_blocks(on_large_block);
        takes_blocks_ = sees_blocks;
    }
    objects_.begin(takes_blocks_);
    on_ = true;
}

void RubyEvents::end() {
    if (!std::exchange(on_, false)) return;
    takes_blocks_ = false;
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
    takes_blocks_ = false;
    forget_blocks();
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
    sample.raw.chance = self.windows_->chance();
    sample.raw.stratum = self.windows_->stratum();
    sample.weak = self.objects_.add(rb.tracearg_object(argument));
}

// Ruby may be in the middle of anything, such as making a frame.
void RubyEvents::on_large_block(uintptr_t address, size_t bytes) {
    RubyEvents& self = *the_events;
    if (!self.takes_blocks_ || rb.thread_has_gvl_p() == 0 || rb.during_gc() != 0) return;
    if (!self.windows_ || self.at_safe_point_) return;
    const uint64_t interval = self.block_pace_.interval();
    const double chance = sampler::chance_of_object(bytes, interval);
    if (!self.random_.happens(chance)) return;
    Sample& sample = self.fresh_.emplace_back(self.sample_here());
    self.block_pace_.add(sample.raw.time, interval);
    sample.raw.event = Event::live;
    sample.raw.chance = chance;
    sample.type = recording::ruby_contents;
    sample.weak = std::make_shared<WeakObject>();
    sample.weak->object = address;
    sample.weak->bytes = sample.raw.weight = bytes;
    sample.weak->born = self.objects_.collections();
    sample.weak->is_block = true;
    follow_block(sample.weak);
    if (self.fresh_.size() >= batch_of_live_samples) request_safe_point();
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
        if (is_last_chance && !is_marked(sample.weak->object)) self.describe(sample);
    }
    const bool is_major = self.objects_.on_end_of_marking();
    if (self.follows_) self.unreported_.push_back({sampler::now(), is_major});
    request_safe_point();
}

void RubyEvents::check_windows(bool regular) {
    const int64_t cpu = regular ? process_cpu() - cpu_before_ : 0;
    const uint64_t objects = allocated_objects(), more = objects - std::exchange(paced_objects_, objects);
    object_pace_.add(sampler::now(), more * static_cast<uint64_t>(nominal_bytes));
    windows_->ask_for_chance(chance_at(object_pace_.interval()));
    unseen_ += windows_->check({.objects = objects, .cpu = cpu, .hooked = hooked_, .regular = regular});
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
    sample.raw.weight = size_of(object);
    sample.weak->bytes = objects_.live_size(object, sample.raw.weight);
}

void RubyEvents::hold_samples(bool after_tick) {
    if (ended_) end();
    if (on_ && !objects_.are_in_step()) give_up("Ruby stopped reporting its collections to the agent");
    if (!on_) return;
    at_safe_point_ = true;
    objects_.note_sweeping();
    if (!recorder_->queue().is_open()) {
        windows_.reset();
    } else if (!windows_) {
        cpu_before_ = process_cpu();
        windows_.emplace(chance_at(object_pace_.interval()), allocated_objects(), sampler::now());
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
    if (sample.raw.event == Event::alloc && settings_.has(Event::alloc)) {
        sampler::RawSample raw = sample.raw;
        raw.chance = sampler::thin(raw.chance, sample.weak != nullptr ? chance_ : 1, random_);
        if (raw.chance > 0) recorder_->queue().push(raw, sample.stack, sample.type);
    }
    if (!follows_ || sample.weak == nullptr) return;
    sample.raw.weight = sample.weak->bytes;
    if (settings_.min_age == 0) return follow(sample);
    nursery_frames_ += sample.stack.size();
    nursery_bytes_ = nursery_bytes_ + static_cast<double>(sample.raw.weight) / sample.raw.chance;
    nursery_.push_back(std::move(sample));
}

void RubyEvents::follow(Sample& sample) {
    sample.raw.event = Event::live;
    if (sample.weak->object == 0) {
        const double chance = death_chances_.offer(hash_of(sample.stack));
        sample.raw.chance *= chance;
        if (random_.happens(chance)) recorder_->queue().push(sample.raw, sample.stack, sample.type);
        return;
    }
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
        bytes += static_cast<double>(sample.raw.weight) / sample.raw.chance;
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
    for (const sampler::Collection& collection : std::exchange(unreported_, {})) {
        std::erase_if(collections_, [&](const sampler::Collection& old) { return old.whole == collection.whole; });
        collections_.push_back(collection);
    }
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
