#include "sampler/recorder.h"

#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <set>
#include <thread>
#include <utility>

#include "recording/event_options.h"
#include "recording/kernel.h"
#include "sampler/host/address_space.h"
#include "sampler/memory/memory_ledger.h"
#include "sampler/output/process_facts.h"
#include "sampler/stacks/unwind.h"

namespace perfgap::sampler {
namespace {

using namespace std::chrono_literals;
using recording::Mode;

constexpr int64_t chunk_period = 100'000'000, idle_period = 3'600'000'000'000;
constexpr auto rest_after_hurry = 2ms;
constexpr auto longest_wait_for_chunk = 2s;
constexpr int64_t longest_wait_for_leaving = 300'000'000;
constexpr size_t least_remembered = 200'000;
constexpr const char* own_thread_name = "perfgap";

// Containers that share a recording may use the same process ids, but hardly in the same nanosecond.
uint64_t process_key() { return recording::scramble(getpid()) + now(); }

// In a program that is running, another thread might be changing the environment.
std::string kernel_index(bool late) {
    const char* path = late ? nullptr : std::getenv(recording::kernel_index_variable);
    return path != nullptr ? path : "";
}

void drop_sample(const RawSample& sample, std::span<const RawFrame>) {
    if (sample.event == Event::malloc) release_block(sample.object.handle);
}

const char* why_not_opened(int error) {
    if (error == ENOMEM) return "each needs 8 KiB of locked memory; raise `ulimit -l`";
    if (error == EINVAL)
        return "the kernel refused; the interval may be too short for kernel.perf_event_max_sample_rate";
    return std::strerror(error);
}

}  // namespace

struct Recorder::Session {
    Session(OutputFile opened, RuntimeAdapter& runtime, bool is_late)
        : file(std::move(opened)),
          late(is_late),
          stacks(runtime, writer, kernel_index(is_late)),
          memory(runtime, writer) {}

    bool has_lasted_its_time() const {
        const uint64_t duration = file.settings().duration_ns;
        return duration > 0 && static_cast<uint64_t>(now() - started) >= duration;
    }
    uint32_t wanted_part() const { return writer.part() != 0 ? file.current_series().part : 0; }

    const OutputFile file;
    const bool late;
    const int64_t interval = static_cast<int64_t>(file.header().interval_ns);
    recording::Writer writer{process_key()};
    StackWriter stacks;
    MemoryLedger memory;
    Headway headway;
    std::optional<EventWriter> events;
    const CallCounts* calls = nullptr;
    CpuAccount own_account{interval, interval / 2};
    UnsampledAccount unsampled{interval, late};
    int64_t started = 0;  // 0 while it is being set up
    int64_t next_wall = 0;
    int64_t last_chunk = 0, collection_began = 0;
    pid_t last_writer = 0;
    uint64_t lost_before = 0;
    int64_t written_cpu = 0;  // how far the sampler's `sampled_cpu` has been written
    std::set<std::string> warnings;
    size_t most_remembered = least_remembered;
    bool samples_cpu = false, samples_malloc = false, has_stopped = false, is_collecting = false;
};

Recorder::Recorder(RuntimeAdapter& runtime, EventSource& source) : runtime_(runtime), source_(source) {}

bool Recorder::is_recording() {
    const std::unique_lock lock(mutex_, longest_wait_for_chunk);
    return recording_;
}

void Recorder::open(OutputFile file, bool late, const CallCounts* calls) {
    const std::lock_guard lock(mutex_);
    prepare_for_limited_memory();
    session_ = new Session(std::move(file), runtime_, late);
    Session& session = *session_;
    const recording::FileHeader& header = session.file.header();
    const recording::SeriesSettings& series = session.file.series();
    if (series.id != 0) session.writer.begin_series(series.part);
    session.calls = calls;
    recording_ = true;
    pauses_.set_open(true);
    takes_samples_ = header.mode != Mode::off;
    if (takes_samples_) prepare_unwinding();
    if (cpu_ != nullptr) {
        cpu_sampler()->restart(session.interval);
    } else if (takes_samples_ || header.trade_cpus != 0) {
        cpu_ = new CpuSampler(runtime_, session.interval, header.trade_cpus != 0);
    }
    if (takes_samples_ && session.file.settings().has_more_than_cpu()) {
        if (queue_ == nullptr) queue_ = new EventQueue(wakeup_);
        session.events.emplace(session.file.settings(), series.part_ns, source_, queue(), session.writer,
                               session.stacks);
    }
    if (cpu_ != nullptr) session.memory.add_own(cpu_sampler()->buffers().place());
    if (queue_ != nullptr) session.memory.add_own(queue().place());
    session.lost_before = lost_samples();
    if (cpu_ != nullptr) session.written_cpu = cpu_sampler()->sampled_cpu();
    if (calls != nullptr) calls->report(session.writer);  // first, so that the calls made so far count
    if (late) session.writer.count_from_now();
}

void Recorder::start() {
    const std::lock_guard lock(mutex_);
    if (session_ == nullptr) return;
    Session& session = *session_;
    session.started = session.next_wall = now();
    session.writer.property(recording::property::pid, std::to_string(getpid()));
    const bool seeks_peak = (session.file.settings().events & recording::seek_peak) != 0;
    next_peak_collection_ = seeks_peak ? session.started + chunk_period / 2 : INT64_MAX;
    if (seeks_peak) session.writer.property(recording::property::seeks_peak, "");
    std::string names;
    for (const auto& counter : session.file.counters())
        names.append(names.empty() ? "" : ",").append(counter.name.data());
    if (!names.empty()) session.writer.property(recording::property::perf_events, names);
    if (!session.file.append(session.writer.take_chunk(now()))) return close();
    set_sampling(session.file.header().mode == Mode::on);
    if (session.late) hurry();
    if (has_thread_) return;

    const auto body = [](void* self) -> void* {
        static_cast<Recorder*>(self)->run();
        return nullptr;
    };
    pthread_t thread;
    if (const int error = start_own_thread(thread, body, this); error != 0) {
        complain(std::string("cannot start the agent's thread: ") + std::strerror(error));
        return close();
    }
    pthread_detach(thread);
    has_thread_ = true;
}

void Recorder::warn(std::string_view text) {
    const std::lock_guard lock(mutex_);
    if (session_ != nullptr) session_->writer.warning(text);
}

// It ends only with the runtime, which may know this thread by now and must not find it gone.
void Recorder::run() {
    pthread_setname_np(pthread_self(), own_thread_name);
    int64_t next_chunk = now() + chunk_period;
    for (int64_t next_turn = serve(Turn::routine);;) {
        next_turn = std::min(next_turn, runtime_.look_around());
        const Turn wanted = wakeup_.sleep_until(recording_ ? std::min(next_turn, next_chunk) : now() + idle_period);
        if (is_dismissed_) break;
        const bool chunk_is_due = wanted == Turn::chunk || now() >= next_chunk;
        const Turn turn = wanted != Turn::chunk && chunk_is_due && !chunk_can_wait() ? Turn::chunk : wanted;
        if (turn == Turn::chunk && recording_ && cpu_ != nullptr) cpu_sampler()->maintain();
        next_turn = serve(turn);
        if (chunk_is_due) next_chunk = now() + chunk_period;
        if (wanted != Turn::routine) std::this_thread::sleep_for(rest_after_hurry);
    }
    runtime_.leave();
    has_left_.call();
}

// A program that lacks a CPU has as much less to record. What `perfgap` asks for is not put off.
bool Recorder::chunk_can_wait() {
    const std::lock_guard lock(mutex_);
    if (session_ == nullptr || !session_->samples_cpu) return false;
    const Session& session = *session_;
    return session.headway.since(session.last_chunk) < chunk_period * 3 / 4 && !session.has_lasted_its_time() &&
           session.file.current_mode() == Mode::on && session.wanted_part() == session.writer.part();
}

// Returns when it next has work, apart from chunks.
int64_t Recorder::serve(Turn turn) {
    const std::lock_guard lock(mutex_);
    own_tid_ = current_tid();
    if (session_ == nullptr || session_->started == 0) return now() + idle_period;
    Session& session = *session_;
    const recording::EventSettings& settings = session.file.settings();
    const bool samples_wall = session.events && settings.has(Event::wall) && source_.samples_threads();
    if (samples_wall && now() >= session.next_wall) {
        const auto cost = [&] { return source_.pauses_all_to_sample_threads() ? now() : thread_cpu(); };
        const int64_t before = cost();
        session.events->write_wall_samples();
        // Uneven, so that it keeps step with no program, and long enough to leave it nine tenths of a CPU or of its
        // time.
        const int64_t gap = std::max(session.interval, 9 * (cost() - before));
        session.next_wall = now() + gap / 2 + Random(now()).below(gap);
    }
    const int64_t next_turn = samples_wall ? session.next_wall : now() + idle_period;
    if (turn == Turn::routine) return next_turn;
    // A runtime keeps what belongs to the thread that it last reported to.
    if (turn == Turn::after_collection && session.events && session.last_writer == own_tid_) {
        session.stacks.begin_batch();
        session.events->follow_collections();
        return next_turn;
    }
    if (session.is_collecting) {
        if (!write_chunk(false)) close();
        return next_turn;
    }

    const Mode mode = takes_samples_ ? session.file.current_mode() : Mode::off;
    const bool lacks_memory = has_run_out_of_memory();
    if (lacks_memory) session.writer.warning("its recording ends early, because the process ran out of memory");
    const bool last = lacks_memory || mode == Mode::ended || session.has_lasted_its_time();
    if (last) stop_sampling();
    if (last && !lacks_memory && (settings.events & recording::collect_at_end) != 0) {
        const int64_t began = now();
        source_.collect_whole_heap();
        await_cleaners(began);
    }
    const uint32_t part = session.wanted_part();
    session.headway.measure();
    if (session.events) source_.set_headway(session.headway.share());
    if (session.events && part != session.writer.part()) session.events->cut();
    if (session.events && mode != Mode::on) session.events->set_open(false);
    if (!write_chunk(last || part != session.writer.part()) || last || (part != 0 && !continue_series(part))) {
        close();
    } else if (takes_samples_) {
        set_sampling(mode == Mode::on);
    }
    if (source_.collects_for_any_thread() && now() >= next_peak_collection_ && begin_collection()) {
        source_.collect_whole_heap();
        end_collection();
    }
    return next_turn;
}

void Recorder::finish() {
    // A debugger may have suspended the agent's thread in the middle of a chunk.
    const std::unique_lock lock(mutex_, longest_wait_for_chunk);
    if (!lock || session_ == nullptr || session_->started == 0) return;
    stop_sampling();
    write_chunk(true);
    session_->started = 0;  // tidying up would only delay the exit
}

void Recorder::dismiss_thread() {
    is_dismissed_ = true;
    wakeup_.call();
    has_left_.sleep_until(now() + longest_wait_for_leaving);
}

// False if there is nothing to collect for, or the recording has failed.
bool Recorder::begin_collection() {
    if (session_ == nullptr || session_->started == 0) return false;
    Session& session = *session_;
    if (!session.events || !session.events->follows_objects()) return false;
    session.events->make_snapshot_due();
    session.memory.write();
    if (!write_chunk(false)) {
        close();
        return false;
    }
    session.is_collecting = true;
    session.collection_began = now();
    session.samples_cpu = false;
    cpu_sampler()->set_sampling(false);
    pauses_.set_open(false);
    return true;
}

// The program gets three times as long before the next.
void Recorder::end_collection() {
    Session& session = *session_;
    session.is_collecting = false;
    if (next_peak_collection_ != INT64_MAX)
        next_peak_collection_ = now() + std::max(3 * (now() - session.collection_began), chunk_period / 2);
    session.events->make_snapshot_due();
    session.memory.write();
    pauses_.set_open(true);
    if (!write_chunk(false)) return close();
    set_sampling(session.file.current_mode() == Mode::on);
}

bool Recorder::begin_last_collection() {
    // A collection for the peak may be under way.
    const std::unique_lock lock(mutex_, next_peak_collection_ != INT64_MAX ? 60s : longest_wait_for_chunk);
    return lock && begin_collection();
}

void Recorder::end_last_collection() {
    const std::unique_lock lock(mutex_, longest_wait_for_chunk);
    if (!lock || session_ == nullptr || session_->started == 0 || !session_->is_collecting) return;
    await_cleaners(session_->collection_began);
    session_->events->note_end_of_program();
    end_collection();
}

bool Recorder::begin_peak_collection() {
    if (now() < next_peak_collection_) return false;
    const std::lock_guard lock(mutex_);
    return begin_collection();
}

void Recorder::end_peak_collection() {
    const std::lock_guard lock(mutex_);
    if (session_ != nullptr && session_->started != 0 && session_->is_collecting) end_collection();
}

void Recorder::write_now(bool with_snapshot) {
    const std::lock_guard lock(mutex_);
    if (session_ == nullptr || session_->started == 0) return;
    if (with_snapshot && session_->events) session_->events->make_snapshot_due();
    if (!write_chunk(false)) close();
}

void Recorder::end() {
    finish();
    const std::unique_lock lock(mutex_, longest_wait_for_chunk);
    if (lock && session_ != nullptr) close();
}

bool Recorder::hold() {
    mutex_.lock();
    return recording_;
}

void Recorder::set_sampling(bool on) {
    session_->samples_cpu = on && session_->file.settings().samples_cpu();
    if (cpu_ != nullptr) cpu_sampler()->set_sampling(session_->samples_cpu);
    const std::span counters = session_->file.counters();
    if (cpu_ != nullptr) cpu_sampler()->set_counters(counters.first(on ? counters.size() : 0));
    if (session_->events) session_->events->set_open(on);
    set_malloc_sampling(on && session_->events && source_.gives_malloc());
}

void Recorder::set_malloc_sampling(bool on) {
    if (std::exchange(session_->samples_malloc, on) == on) return on ? size_points_->review() : void();
    if (native_blocks_ == nullptr) {
        native_blocks_ = new NativeBlocks(*cpu_sampler(), wakeup_);
        size_points_ = &hook_allocator(*native_blocks_, runtime_.address_in_library());
    }
    return on ? size_points_->open(session_->file.settings().alloc_interval) : size_points_->close();
}

void Recorder::await_cleaners(int64_t collection_began) {
    if (session_->file.settings().has(Event::malloc) && native_blocks_ != nullptr)
        native_blocks_->await_cleaners(collection_began);
}

void Recorder::stop_sampling() {
    session_->has_stopped = true;
    if (cpu_ != nullptr) cpu_sampler()->stop();
    set_malloc_sampling(false);
    if (session_->events) session_->events->set_open(false);
}

void Recorder::close() {
    stop_sampling();
    if (session_->events) {
        source_.rest();
        session_->events->release_objects();
    }
    if (takes_samples_) runtime_.rest();
    if (cpu_ != nullptr) runtime_.drain(cpu_sampler()->buffers(), drop_sample);
    session_->file.close();
    delete std::exchange(session_, nullptr);
    recording_ = false;
    pauses_.set_open(false);
}

uint64_t Recorder::lost_samples() const {
    return (cpu_ != nullptr ? cpu_sampler()->buffers().lost() : 0) + (queue_ != nullptr ? queue().lost() : 0);
}

// Sampling goes on meanwhile, and what it finds waits in the buffers for the next chunk.
bool Recorder::continue_series(uint32_t part) {
    Session& session = *session_;
    recording::Writer& writer = session.writer;
    const bool is_new = part != writer.part();
    if (!is_new && writer.entries() < session.most_remembered) return true;
    recording::Writer::Known known = writer.forget();
    if (is_new) writer.begin_part(part, session.last_chunk);
    session.stacks.forget_ids();
    if (session.events) session.events->carry_over(std::move(known));
    session.most_remembered = least_remembered + 2 * writer.entries();
    if (!is_new) return true;
    if (session.events) session.events->repeat_snapshot();
    return session.file.append(writer.take_chunk(session.last_chunk));
}

// `last` says that it ends the recording, or a part of it.
bool Recorder::write_chunk(bool last) {
    recording::Writer& writer = session_->writer;
    last ? session_->memory.write() : session_->memory.write_if_due(session_->headway);
    const int64_t time = session_->last_chunk = now();
    session_->last_writer = current_tid();
    account_for_cpu();
    if (session_->events) writer.seconds_counter("elapsed", time - session_->started);
    runtime_.report(writer);
    if (session_->calls != nullptr) session_->calls->report(writer);
    ProcessFacts::get().write(writer);
    if (takes_samples_) write_samples(last);
    pauses_.write(writer, takes_samples_ ? &session_->stacks : nullptr);
    const uint64_t lost = lost_samples() - session_->lost_before;
    if (last || lost > 0) writer.status(lost, last);
    if (last) session_->lost_before += lost;
    return session_->file.append(writer.take_chunk(time));
}

void Recorder::write_samples(bool last) {
    Session& session = *session_;
    session.stacks.begin_batch();
    pid_t busy = 0;
    runtime_.drain(cpu_sampler()->buffers(), [&](const RawSample& sample, std::span<const RawFrame> frames) {
        if (sample.event == Event::malloc && !session.events) return drop_sample(sample, frames);
        if (sample.event == Event::malloc) return session.events->write_block(sample, frames);
        const auto& counters = session.file.counters();
        if (sample.counter > counters.size()) return;  // it came too late for the recording before
        if (sample.counter == 0) session.written_cpu += static_cast<int64_t>(sample.weight);
        if (session.events) session.events->on_running(sample);
        if (sample.role == ThreadRole::application && (busy == 0 || sample.tid == session.headway.thread()))
            busy = sample.tid;
        session.writer.sample(sample.counter > 0 ? counters[sample.counter - 1].name.data() : name_of(Event::cpu),
                              {.time = sample.time,
                               .thread = session.stacks.write_thread(sample),
                               .node = session.stacks.write(frames),
                               .weight = sample.weight,
                               .count = sample.count,
                               .address = sample.generated_pc},
                              sample.counter > 0 ? recording::Record::counter_samples : recording::Record::samples);
    });
    session.headway.go_by(busy);
    write_unsampled(last);
    if (session.events) session.events->write_queued(last);
    session.stacks.end_batch();
    warn_of_gaps();
}

void Recorder::warn_of_gaps() {
    Session& session = *session_;
    const auto warn_once = [&](const std::string& text) {
        if (session.warnings.insert(text).second) session.writer.warning(text);
    };
    if (session.samples_cpu && cpu_sampler()->unsampled_threads() > 0) {
        warn_once(
            "some threads were not sampled, because they could not get a timer or a signal stack; raise `ulimit -i` "
            "or `ulimit -v`");
    }
    if (session.file.settings().samples_by_signal() && cpu_sampler()->has_blocking_threads())
        warn_once("some threads were not sampled while they blocked SIGURG or SIGTRAP");
    for (size_t i = 0; i < session.file.counters().size(); ++i) {
        const std::string name = session.file.counters()[i].name.data();
        const CpuSampler::CounterState& state = cpu_sampler()->counter_state(i);
        if (state.misses_kernel) {
            warn_once(std::string("perf events are sampled in user code only; the kernel's part needs ") +
                      recording::kernels_that_can_be_sampled + ", and root or `sysctl kernel.perf_event_paranoid=1`");
        }
        if (const int error = state.error; error != 0)
            warn_once("some or all threads were not sampled on " + name + ": " + why_not_opened(error));
    }
}

// The profiler's own time is a row, so that the samples add up to the process's.
void Recorder::account_for_cpu() {
    Session& session = *session_;
    recording::Writer& writer = session.writer;
    const int64_t handlers = cpu_ != nullptr ? cpu_sampler()->handler_cpu() : 0;
    const int64_t own_before = std::exchange(own_cpu_, handlers + (own_tid_ != 0 ? thread_cpu(own_tid_) : 0));
    const int64_t process = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    writer.seconds_counter("cpu", process);
    writer.seconds_counter("profiler_cpu", own_cpu_);
    if (cpu_ == nullptr) return;
    session.unsampled.read(process - own_cpu_ - cpu_sampler()->sampled_cpu(), session.samples_cpu);
    if (const uint32_t count = session.samples_cpu ? session.own_account.advance(own_cpu_ - own_before) : 0)
        write_row("[perfgap]", writer.thread(own_tid_, own_thread_name, ThreadRole::profiler),
                  count * session.interval);
}

// Ruby's samples wait for a safe point, which may not come before the end.
void Recorder::write_unsampled(bool last) {
    Session& session = *session_;
    if (session.has_stopped) session.unsampled.add_dropped(cpu_sampler()->sampled_cpu() - session.written_cpu);
    const int64_t cpu = session.unsampled.take(last);
    if (cpu == 0) return;
    write_row(recording::unsampled, session.writer.thread(0, recording::unsampled, ThreadRole::application), cpu);
    cpu_sampler()->look_for_missed_threads();
}

void Recorder::write_row(std::string_view symbol, uint32_t thread, int64_t cpu) {
    recording::Writer& writer = session_->writer;
    const uint32_t frame = writer.frame({.symbol = symbol, .kind = FrameKind::native});
    writer.sample(name_of(Event::cpu), {.time = now(),
                                        .thread = thread,
                                        .node = writer.node(0, frame),
                                        .weight = static_cast<uint64_t>(cpu),
                                        .count = static_cast<uint32_t>(cpu / session_->interval)});
}

}  // namespace perfgap::sampler
