#pragma once

#include <mutex>

#include "sampler/call_counts.h"
#include "sampler/native_memory/allocator_hooks.h"
#include "sampler/output/event_writer.h"
#include "sampler/output/output_file.h"
#include "sampler/output/pause_log.h"
#include "sampler/timers/cpu_sampler.h"

namespace perfgap::sampler {

// One process's part of its recordings, which follow one another: a thread that appends a chunk ten times a second,
// or less often while the program lacks a CPU. It is never destroyed, because other threads run on while the process
// exits.
class Recorder {
public:
    Recorder(RuntimeAdapter& runtime, EventSource& source);

    // Waits for a recording that is just ending.
    bool is_recording();
    // False if only counters are wanted, in which case the runtime should be left as it is.
    bool takes_samples() const { return takes_samples_; }

    // Null if no thread needs a timer.
    CpuSampler* cpu_sampler() const { return cpu_; }
    // Exists once a recording has asked for more than `cpu`.
    EventQueue& queue() const { return *queue_; }
    // Written in every mode.
    PauseLog& pauses() { return pauses_; }
    // Has the next chunk written now.
    void hurry() { wakeup_.call(); }
    // Has the sampled objects looked at now, since the next collection would move them again.
    void on_collection() { wakeup_.call(Turn::after_collection); }

    // The runtime is set up between these two. `late` says that the process has been running for a while.
    // `calls` is null unless they are counted.
    void open(OutputFile file, bool late, const CallCounts* calls = nullptr);
    void start();
    void warn(std::string_view text);
    // For when the process exits.
    void finish();
    // After that, for a runtime that would wait for the agent's thread. Returns when the thread has left it.
    void dismiss_thread();
    // The program is about to end, so a collection of its whole heap does no harm. The caller brings that about between
    // these two, unless the first returns false. It is kept out of the profile, and the last snapshot follows it.
    bool begin_last_collection();
    void end_last_collection();
    // The same for those that look for the peak of the live heap, in a runtime that must collect on its own thread.
    bool begin_peak_collection();
    void end_peak_collection();
    // For a program that controls its own recording. Both return when the chunk is written.
    void write_now(bool with_snapshot);
    void end();

    // Between these two, around a fork, the agent's thread writes nothing. `hold` says whether it is recording.
    bool hold();
    void let_go() { mutex_.unlock(); }

private:
    struct Session;

    void run();
    bool chunk_can_wait();
    int64_t serve(Turn turn);
    bool begin_collection();
    void end_collection();
    void set_sampling(bool on);
    void set_malloc_sampling(bool on);
    void await_cleaners(int64_t collection_began);
    bool write_chunk(bool last);
    bool continue_series(uint32_t part);
    void write_samples(bool last);
    void warn_of_gaps();
    void account_for_cpu();
    void write_unsampled(bool last);
    void write_row(std::string_view symbol, uint32_t thread, int64_t cpu);
    uint64_t lost_samples() const;
    void stop_sampling();
    void close();

    RuntimeAdapter& runtime_;
    EventSource& source_;
    Wakeup wakeup_, has_left_;
    PauseLog pauses_;
    std::atomic<CpuSampler*> cpu_ = nullptr;
    std::atomic<EventQueue*> queue_ = nullptr;
    std::atomic<bool> recording_ = false, takes_samples_ = false, is_dismissed_ = false;
    std::atomic<int64_t> next_peak_collection_ = INT64_MAX;

    std::timed_mutex mutex_;  // for all below
    Session* session_ = nullptr;
    NativeBlocks* native_blocks_ = nullptr;  // these two exist once a recording has asked for `malloc`
    SizePoints* size_points_ = nullptr;
    bool has_thread_ = false;
    pid_t own_tid_ = 0;
    int64_t own_cpu_ = 0;  // of its thread and the signal handlers
};

}  // namespace perfgap::sampler
