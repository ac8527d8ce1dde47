#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "sampler/output/sample_buffers.h"
#include "sampler/output/stack_writer.h"

namespace perfgap::sampler {

struct RawPause {
    int64_t begin = 0, end = 0;
    bool is_collection = false;
    std::string cause;
    RawSample asker;  // the thread that asked for it; its `tid` is 0 if that is unknown
    std::vector<RawFrame> frames;
};

// Carries a runtime's pauses to the thread that writes. Any thread may add to it, outside a signal handler.
class PauseLog {
public:
    // The runtime will add all of its pauses from now on.
    void announce();
    void add(RawPause pause);

    void set_open(bool open);
    // Without `stacks`, it leaves out who asked.
    void write(recording::Writer& writer, StackWriter* stacks);

private:
    std::mutex mutex_;  // never held in a call of the runtime, which may wait for the pause
    std::vector<RawPause> pauses_;
    bool is_open_ = false, is_announced_ = false, has_written_property_ = false;
};

}  // namespace perfgap::sampler
