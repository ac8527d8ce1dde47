#include "sampler/output/event_queue.h"

namespace perfgap::sampler {

bool EventQueue::push(const RawSample& sample, std::span<const RawFrame> frames, std::string_view type) {
    constexpr int64_t longest_wait = 500'000'000;
    for (int64_t began = 0; is_open();) {
        if (SampleBuffers::Lane* lane = buffers_.acquire(sched_getcpu())) {
            const bool pushed = lane->push(sample, frames, {}, type);
            lane->release();
            if (pushed) return true;
        }
        if (began == 0) began = now();
        if (writer_is_stuck_ || now() - began > longest_wait) {
            writer_is_stuck_ = true;
            buffers_.count_lost(1);
            return false;
        }
        writer_.call();
        usleep(200);
    }
    return false;
}

void EventQueue::drain(const SampleVisitor& visit) {
    buffers_.drain(visit);
    writer_is_stuck_ = false;
}

}  // namespace perfgap::sampler
