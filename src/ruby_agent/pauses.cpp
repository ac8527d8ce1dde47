#include "ruby_agent/pauses.h"

#include <utility>

#include "ruby_agent/native_frames.h"
#include "sampler/host/imports.h"

namespace perfgap::ruby {
namespace {

constexpr size_t most_held_pauses = 4096;

Pauses* the_pauses = nullptr;

std::string cause_of(GcReason reason) {
    if (reason.is_explicit) return "GC.start";
    return std::string(reason.is_major ? "major" : "minor") + (reason.is_for_malloc ? ", for malloc" : ", for objects");
}

}  // namespace

Pauses::Pauses(Methods& methods) : methods_(methods) { the_pauses = this; }

void Pauses::begin(sampler::PauseLog& log, bool with_causes) {
    if (with_causes) prepare_to_watch_collections();
    held_.clear();
    is_in_pause_ = false;
    with_causes_ = with_causes;
    log_ = &log;
    log.announce();
    if (!std::exchange(is_hooked_, true))
        sampler::redirect_import(ruby_library(), "clock_gettime", reinterpret_cast<void*>(read_clock));
}

int Pauses::read_clock(clockid_t clock, timespec* time) {
    if (clock == CLOCK_PROCESS_CPUTIME_ID) {
        Pauses& self = *the_pauses;
        self.last_reading_ = sampler::now();
        if (self.is_same_pause()) self.last_reading_in_pause_ = self.last_reading_.load();
    }
    return clock_gettime(clock, time);
}

// The program has not run in between, as far as one can tell before a safe point.
bool Pauses::is_same_pause() const {
    return is_in_pause_ && rb.gc_count() == collections_ && allocated_objects() == objects_;
}

// There is no reading if the program has turned `GC.measure_total_time` off.
void Pauses::close_pause() {
    if (!is_in_pause_.exchange(false)) return;
    held_.back().end = last_reading_in_pause_;
    if (held_.back().end == 0) held_.pop_back();
}

void Pauses::on_marking() {
    if (log_ == nullptr || rb.during_gc() == 0 || is_same_pause()) return;
    close_pause();
    if (held_.size() >= most_held_pauses) return;
    objects_ = allocated_objects();
    collections_ = rb.gc_count();
    last_reading_in_pause_ = 0;
    held_.push_back({.begin = last_reading_, .is_collection = true, .cause = "collection"});
    is_in_pause_ = true;
    if (!with_causes_) return;
    const GcReason reason = gc_reason();
    sampler::RawPause& pause = held_.back();
    pause.cause = cause_of(reason);
    if (!reason.is_explicit) return;
    pause.asker = {.time = pause.begin, .tid = sampler::current_tid(), .thread_name = sampler::current_thread_name()};
    pause.frames = methods_.hold_stack();
}

void Pauses::release_samples() {
    if (log_ == nullptr) return;
    close_pause();
    for (sampler::RawPause& pause : held_) {
        methods_.resolve(pause.frames);
        log_->add(std::move(pause));
    }
    held_.clear();
}

}  // namespace perfgap::ruby
