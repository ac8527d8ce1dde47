#pragma once

#include "sampler/objects/held_blocks.h"
#include "sampler/output/event_queue.h"
#include "sampler/output/run_queues.h"
#include "sampler/output/stack_writer.h"

namespace perfgap::sampler {

// What the sampler needs from a virtual machine for the events other than `cpu`. For one thread at a time.
class EventSource : public WeakHandles {
public:
    using ThreadVisitor = std::function<void(std::string_view name, std::span<const RawFrame>, double chance)>;

    // Says which events it delivers, and why not the others.
    virtual void report(recording::Writer& writer) = 0;
    // The share of the time in which the program does not lack a CPU.
    virtual void set_headway(double) {}
    virtual bool follows_objects() const = 0;
    virtual bool gives_malloc() const = 0;
    // False if each object has the same chance, whatever its size.
    virtual bool samples_by_size() const { return true; }
    // For a runtime that any thread can ask to. Returns when it is done.
    virtual bool collects_for_any_thread() const { return false; }
    virtual void collect_whole_heap() {}
    // The estimated bytes of the young objects that it hands over only once they have survived, as `live` samples.
    // Such a sample without a handle is of one that has died.
    virtual double withheld_bytes() const { return 0; }
    // Those that have ended since the last call.
    virtual std::vector<Collection> take_collections() = 0;

    // True if it gives `wall` as the waits of its threads, through the queue.
    virtual bool follows_waits() const { return false; }
    // Pushes the waits that are going on as unfinished, before the recording or a part of it ends or is paused. What is
    // pushed of them later must begin here.
    virtual void cut_waits() {}
    // A wait's last say in its kind, before it is written; empty to drop it.
    virtual std::optional<WaitKind> kind_of_wait(const RawSample& sample, std::span<const RawFrame>) {
        return sample.wait_kind;
    }

    // True if it gives `wall` by looking at threads. `sample_threads` then visits some, whether they run or wait.
    virtual bool samples_threads() const { return false; }
    virtual void sample_threads(const ThreadVisitor&) {}
    virtual bool pauses_all_to_sample_threads() const { return false; }
    // The recording is over and the process goes on.
    virtual void rest() = 0;

protected:
    ~EventSource() = default;
};

// Writes the events other than `cpu` for one recording.
class EventWriter {
public:
    // `part_ns` is how long each part of a continuous recording lasts, or 0.
    EventWriter(const recording::EventSettings& settings, int64_t part_ns, EventSource& source, EventQueue& queue,
                recording::Writer& writer, StackWriter& stacks);

    // Each sample stands for the time since the last call.
    void write_wall_samples();
    // Opens or closes the queue. The waits that are going on are cut there.
    void set_open(bool open);
    // The next call of `write_queued` ends a part.
    void cut();
    // For each CPU sample.
    void on_running(const RawSample& sample) {
        if (source_.follows_waits()) run_queues_.on_running(sample);
    }
    // For each sample of `malloc`, which come with those of the CPU.
    void write_block(const RawSample& sample, std::span<const RawFrame> frames) { write_one(sample, frames, ""); }
    // Takes in what is queued, and ages the sampled objects. A part of `write_queued` that may also come between
    // chunks.
    void follow_collections();
    // The last call takes a snapshot whether or not one is due.
    void write_queued(bool last);
    void make_snapshot_due() { snapshot_is_wanted_ = true; }
    // The next snapshot is the last: what the program frees while it shuts down was no less its leak.
    void note_end_of_program() { snapshot_is_wanted_ = snapshot_.at_exit = true; }
    bool follows_objects() const { return source_.follows_objects() && !has_last_snapshot_; }
    void release_objects();
    // For when the writer has forgotten its ids.
    void carry_over(recording::Writer::Known known) { live_.carry_over(std::move(known), writer_); }
    // Repeats the last snapshot, for a new part.
    void repeat_snapshot();

private:
    void write_one(const RawSample& sample, std::span<const RawFrame> frames, std::string_view type);
    void write_allocation(recording::Pick pick);
    void write_fact(const RawSample& sample, std::span<const RawFrame> frames);
    void write_snapshot_if_due(bool last);

    const recording::EventSettings settings_;
    const int64_t part_ns_;
    EventSource& source_;
    EventQueue& queue_;
    recording::Writer& writer_;
    StackWriter& stacks_;
    AllHandles handles_{source_};
    LiveTable live_;
    recording::Snapshot snapshot_{.min_age = settings_.min_age};  // the last one
    Random random_{recording::scramble(now())};
    RunQueues run_queues_{writer_, stacks_};
    const int64_t started_ = now();
    int64_t last_wall_ = started_, last_snapshot_ = 0, last_collection_ = 0, examined_ = 0, opened_ = 0;
    bool collected_since_snapshot_ = false, snapshot_is_wanted_ = false, is_cut_ = false, has_announced_waits_ = false;
    bool has_last_snapshot_ = false;
};

}  // namespace perfgap::sampler
