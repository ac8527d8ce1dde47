#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "sampler/output/sample_buffers.h"
#include "sampler/output/stack_writer.h"

namespace perfgap::sampler {

// The nanoseconds in which a thread of this process could have run and had no CPU. Empty if it has gone, or if the
// kernel does not count them.
std::optional<int64_t> run_queue_time(pid_t tid);

// Writes that time for the program's threads. Asking the kernel is dear, so only threads that were seen to run are
// asked about, and only a few for each chunk.
class RunQueues {
public:
    RunQueues(recording::Writer& writer, StackWriter& stacks) : writer_(writer), stacks_(stacks) {}

    void count_from_now();
    void on_running(const RawSample& sample);
    // For a sample of WallFact::end.
    void on_end(const RawSample& sample);
    void write(bool of_all);

private:
    struct Reading {
        int64_t time = 0, total = 0;
        ThreadName name{};
        bool is_due = false;
    };

    Reading& reading_of(const RawSample& sample);
    void write_growth(pid_t tid, Reading& last, int64_t time, int64_t total);

    recording::Writer& writer_;
    StackWriter& stacks_;
    std::unordered_map<pid_t, Reading> last_readings_;
    std::deque<pid_t> due_;
    std::vector<pid_t> ended_, ended_before_;  // in this chunk and the last
    int64_t began_ = 0, sum_ = 0;
    bool is_counted_ = false;
};

}  // namespace perfgap::sampler
