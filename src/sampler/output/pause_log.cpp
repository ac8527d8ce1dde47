#include "sampler/output/pause_log.h"

#include <utility>

namespace perfgap::sampler {

void PauseLog::announce() {
    const std::lock_guard lock(mutex_);
    is_announced_ = true;
}

void PauseLog::add(RawPause pause) {
    constexpr size_t most_unwritten = 50'000;
    const std::lock_guard lock(mutex_);
    if (is_open_ && pauses_.size() < most_unwritten) pauses_.push_back(std::move(pause));
}

void PauseLog::set_open(bool open) {
    const std::lock_guard lock(mutex_);
    is_open_ = open;
    has_written_property_ = false;
    pauses_ = {};
}

void PauseLog::write(recording::Writer& writer, StackWriter* stacks) {
    std::unique_lock lock(mutex_);
    if (is_announced_ && !std::exchange(has_written_property_, true)) writer.property(recording::property::pauses, "");
    const std::vector<RawPause> pauses = std::exchange(pauses_, {});
    lock.unlock();
    for (const RawPause& pause : pauses) {
        const bool has_asker = stacks != nullptr && pause.asker.tid != 0;
        writer.pause({.begin = pause.begin,
                      .end = pause.end,
                      .is_collection = pause.is_collection,
                      .cause = pause.cause,
                      .thread = has_asker ? stacks->write_thread(pause.asker) : 0,
                      .node = has_asker ? stacks->write(pause.frames) : 0});
    }
}

}  // namespace perfgap::sampler
