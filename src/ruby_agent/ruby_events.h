#pragma once

#include <pthread.h>

#include <mutex>
#include <optional>

#include "ruby_agent/methods.h"
#include "ruby_agent/weak_objects.h"
#include "sampler/objects/allocation_windows.h"
#include "sampler/objects/pace.h"
#include "sampler/recorder.h"

namespace perfgap::ruby {

// The events `alloc` and `live`. There is one in a process. Its own methods need the VM lock.
//
// The allocation hook only notes an object and its stack. The next safe point finds it built, and takes its class and
// size. For `live` it then waits in a nursery: of those that die in their first collection, few reach the recording.
class RubyEvents final : public sampler::EventSource {
public:
    explicit RubyEvents(Methods& methods);

    static bool are_wanted(const recording::EventSettings& settings);
    // `keeps_hook_on` is for a Ruby in which changing it is costly.
    void begin(sampler::Recorder& recorder, const recording::EventSettings& settings);
    void keep_hook_on() { keeps_hook_on_ = true; }
    // Lets go of the hooks and the objects.
    void end();
    // The same, and tells the user why.
    void give_up(const std::string& reason);
    bool is_on() const { return on_; }
    bool has_ended() const { return ended_; }

    // At a safe point, before and after the methods are named.
    void hold_samples(bool after_tick);
    void release_samples(bool for_snapshot);

    void on_compaction() { objects_.on_compaction(); }
    void after_fork();

    void report(recording::Writer& writer) override;
    bool follows_objects() const override { return follows_; }
    bool gives_malloc() const override { return gives_malloc_; }
    bool samples_by_size() const override { return false; }
    double withheld_bytes() const override { return nursery_bytes_; }
    std::vector<sampler::Collection> take_collections() override;
    bool follows_waits() const override { return follows_waits_; }
    void rest() override { ended_ = true; }
    std::optional<uintptr_t> find(uintptr_t handle) override;
    bool refresh(uintptr_t handle, recording::Pick& pick) override;
    void release(uintptr_t handle) override;

private:
    struct Sample {
        sampler::RawSample raw;
        Stack stack;
        std::string type;  // empty until it has been described
        std::shared_ptr<WeakObject> weak;
    };

    // Asking the kernel for these would take longer than all the rest of a sample.
    struct LastThread {
        pthread_t handle = 0;
        int64_t asked = 0;
        pid_t id = 0;
        sampler::ThreadName name{};
    };

    static void on_new_object(Value, TraceArgument* argument);
    static void on_gc_step(Value, TraceArgument*);
    static void on_end_of_marking(Value, TraceArgument*);

    static void on_large_block(uintptr_t address, size_t bytes);

    Sample sample_here();
    void check_windows(bool regular);
    void set_hook(bool on);
    void describe(Sample& sample);
    void pass_on(Sample sample);
    void follow(Sample& sample);
    void empty_nursery(bool of_newborn_too);
    void warn(std::string text);

    Methods& methods_;
    WeakObjects objects_;
    sampler::Recorder* recorder_ = nullptr;
    recording::EventSettings settings_;
    double chance_ = 1;  // for `alloc`
    sampler::Pace object_pace_, block_pace_;
    sampler::ChancesByStack death_chances_;
    sampler::Random random_{0};
    LastThread thread_;
    std::optional<sampler::AllocationWindows> windows_;  // none while the recording is paused
    int64_t cpu_before_ = 0, next_measuring_ = 0;
    uint64_t objects_before_ = 0, unseen_ = 0, unseen_in_all_ = 0, paced_objects_ = 0;
    bool on_ = false, hooked_ = false, keeps_hook_on_ = false, at_safe_point_ = false;
    std::atomic<bool> takes_blocks_ = false;
    std::vector<Sample> fresh_, nursery_;
    size_t nursery_frames_ = 0;
    std::vector<sampler::Collection> unreported_;
    std::atomic<bool> follows_ = false, gives_malloc_ = false, follows_waits_ = false, ended_ = false;
    std::atomic<double> nursery_bytes_ = 0;

    std::mutex mutex_;  // for all below
    std::vector<sampler::Collection> collections_;
    std::vector<std::string> warnings_;
    std::string unwritten_events_;
};

}  // namespace perfgap::ruby
