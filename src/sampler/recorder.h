#pragma once

#include <mutex>
#include <optional>

#include "sampler/cpu_sampler.h"
#include "sampler/output_file.h"
#include "sampler/stack_writer.h"

namespace perfgap::sampler {

// One process's part of a recording: a thread that appends a chunk ten times a second. It is never destroyed, because
// other threads run on while the process exits.
class Recorder {
public:
    Recorder(OutputFile file, Runtime& runtime);

    // False if only counters are wanted, in which case the runtime should be left as it is.
    bool takes_samples() const { return file_.header().mode != recording::Mode::off; }

    // Null if no thread needs a timer.
    CpuSampler* cpu_sampler() { return cpu_ ? &*cpu_ : nullptr; }

    void start();
    void finish();

private:
    void run();
    void write_chunk(bool last);
    void write_samples();
    void write_own_samples();
    void stop();

    const OutputFile file_;
    Runtime& runtime_;
    std::optional<CpuSampler> cpu_;

    std::timed_mutex mutex_;  // for all below
    recording::Writer writer_;
    StackWriter stacks_;
    CpuAccount own_account_;
    pid_t own_tid_ = 0;
    int64_t own_cpu_ = 0;
    bool sampling_ = false, stopped_ = false, warned_of_threads_ = false;
};

}  // namespace perfgap::sampler
