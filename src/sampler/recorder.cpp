#include "sampler/recorder.h"

#include <pthread.h>

#include <chrono>
#include <thread>
#include <utility>

#include "sampler/unwind.h"

namespace perfgap::sampler {
namespace {

using namespace std::chrono_literals;
using recording::Mode;

constexpr auto chunk_period = 100ms;
constexpr auto longest_wait_at_exit = 2s;
constexpr const char* own_thread_name = "perfgap";
constexpr std::array<std::string_view, 1> event_names{"cpu"};

// Containers that share a recording may use the same process ids, but hardly in the same nanosecond.
uint64_t process_key() { return recording::scramble(getpid()) + now(); }

}  // namespace

Recorder::Recorder(OutputFile file, Runtime& runtime)
    : file_(std::move(file)), runtime_(runtime), writer_(process_key()), stacks_(runtime, writer_) {
    const recording::FileHeader& header = file_.header();
    const auto interval = static_cast<int64_t>(header.interval_ns);
    own_account_ = CpuAccount(interval, interval / 2);
    if (takes_samples()) prepare_unwinding();
    if (takes_samples() || header.trade_cpus != 0) cpu_.emplace(runtime, interval, header.trade_cpus != 0);
}

void Recorder::start() {
    const std::lock_guard lock(mutex_);
    writer_.property(recording::property::pid, std::to_string(getpid()));
    if (!file_.append(writer_.take_chunk(now()))) return stop();
    sampling_ = file_.header().mode == Mode::on;
    if (cpu_) cpu_->set_sampling(sampling_);

    const auto body = [](void* self) -> void* {
        static_cast<Recorder*>(self)->run();
        return nullptr;
    };
    pthread_t thread;
    if (const int error = pthread_create(&thread, nullptr, body, this); error != 0) {
        complain(std::string("cannot start the agent's thread: ") + std::strerror(error));
        return stop();
    }
    pthread_detach(thread);
}

void Recorder::run() {
    pthread_setname_np(pthread_self(), own_thread_name);
    while (true) {
        std::this_thread::sleep_for(chunk_period);
        if (cpu_) cpu_->maintain();
        const std::lock_guard lock(mutex_);
        if (stopped_) break;
        own_tid_ = current_tid();
        write_chunk(false);
        if (stopped_ || !takes_samples()) continue;
        sampling_ = file_.current_mode() == Mode::on;
        cpu_->set_sampling(sampling_);
    }
    // The runtime may know this thread by now, and must not find it gone.
    while (true) pause();
}

void Recorder::finish() {
    // A debugger may have suspended the agent's thread in the middle of a chunk.
    const std::unique_lock lock(mutex_, longest_wait_at_exit);
    if (!lock || stopped_) return;
    stop();
    write_chunk(true);
}

void Recorder::stop() {
    stopped_ = true;
    if (cpu_) cpu_->stop();
}

void Recorder::write_chunk(bool last) {
    const int64_t time = now();
    writer_.seconds_counter("cpu", read_clock(CLOCK_PROCESS_CPUTIME_ID));
    write_own_samples();
    writer_.seconds_counter("profiler_cpu", own_cpu_ + (cpu_ ? cpu_->handler_cpu() : 0));
    runtime_.report(writer_);
    if (takes_samples()) write_samples();
    const uint64_t lost = cpu_ ? cpu_->buffers().lost() : 0;
    if (last || lost > 0) writer_.status(lost, last);
    if (!file_.append(writer_.take_chunk(time))) stop();
}

void Recorder::write_samples() {
    stacks_.begin_batch();
    cpu_->buffers().drain([&](const RawSample& sample, std::span<const RawFrame> frames) {
        writer_.sample(event_names[static_cast<size_t>(sample.event)],
                       {.time = sample.time,
                        .thread = writer_.thread(sample.tid, sample.thread_name.data(), sample.role),
                        .node = stacks_.write(frames),
                        .weight = sample.weight,
                        .count = sample.count,
                        .address = sample.generated_pc});
    });
    stacks_.end_batch();
    if (cpu_->unsampled_threads() > 0 && !std::exchange(warned_of_threads_, true)) {
        writer_.warning("some threads were not sampled, because they could not get a timer; raise `ulimit -i`");
    }
}

// The agent's thread needs no signals to know where its time goes.
void Recorder::write_own_samples() {
    if (own_tid_ == 0) return;
    const int64_t before = std::exchange(own_cpu_, thread_cpu(own_tid_));
    const uint32_t count = sampling_ ? own_account_.advance(own_cpu_ - before) : 0;
    if (count == 0) return;
    const uint32_t frame = writer_.frame({.symbol = "[perfgap]", .kind = FrameKind::native});
    writer_.sample(event_names[static_cast<size_t>(Event::cpu)],
                   {.time = now(),
                    .thread = writer_.thread(own_tid_, own_thread_name, ThreadRole::profiler),
                    .node = writer_.node(0, frame),
                    .weight = count * file_.header().interval_ns,
                    .count = count});
}

}  // namespace perfgap::sampler
