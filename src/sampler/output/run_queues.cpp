#include "sampler/output/run_queues.h"

#include <charconv>
#include <utility>

namespace perfgap::sampler {

// The file holds the time on a CPU, the time on a run queue and the number of turns; all are 0 if they are not counted.
std::optional<int64_t> run_queue_time(pid_t tid) {
    const std::string line = first_line("/proc/self/task/" + std::to_string(tid) + "/schedstat");
    const size_t space = line.find(' ');
    if (space == std::string::npos || line == "0 0 0") return std::nullopt;
    int64_t time = 0;
    std::from_chars(line.data() + space + 1, line.data() + line.size(), time);
    return time;
}

void RunQueues::count_from_now() {
    began_ = now();
    last_readings_.clear();
    due_.clear();
    for (const pid_t tid : all_threads()) {
        const std::optional<int64_t> total = run_queue_time(tid);
        if (total) last_readings_[tid] = {began_, *total};
        is_counted_ = is_counted_ || total;
    }
}

RunQueues::Reading& RunQueues::reading_of(const RawSample& sample) {
    Reading& reading = last_readings_.try_emplace(sample.tid, Reading{began_}).first->second;
    reading.name = sample.thread_name;
    return reading;
}

void RunQueues::on_running(const RawSample& sample) {
    if (!is_counted_ || sample.role != ThreadRole::application || sample.tid == 0) return;
    if (!std::exchange(reading_of(sample).is_due, true)) due_.push_back(sample.tid);
}

// Its reading stays for a while, because the kernel's thread may live on, and its last samples may still come.
void RunQueues::on_end(const RawSample& sample) {
    if (!is_counted_) return;
    Reading& last = reading_of(sample);
    write_growth(sample.tid, last, sample.time, static_cast<int64_t>(sample.weight));
    ended_.push_back(sample.tid);
}

void RunQueues::write_growth(pid_t tid, Reading& last, int64_t time, int64_t total) {
    if (time < last.time) return;
    const int64_t growth = total >= last.total ? total - last.total : total;  // else a new thread has the id
    if (growth > 0) {
        const uint32_t thread = stacks_.write_thread({.time = time, .tid = tid, .thread_name = last.name});
        writer_.run_queue(last.time, time, thread, growth);
    }
    sum_ += growth;
    last.time = time;
    last.total = total;
}

void RunQueues::write(bool of_all) {
    constexpr size_t most_for_a_chunk = 8;
    if (!is_counted_) return;
    for (size_t asked = 0; !due_.empty() && (of_all || asked < most_for_a_chunk); due_.pop_front()) {
        const pid_t tid = due_.front();
        const auto last = last_readings_.find(tid);
        if (last == last_readings_.end()) continue;
        ++asked;
        last->second.is_due = false;
        if (const std::optional<int64_t> total = run_queue_time(tid)) {
            write_growth(tid, last->second, now(), *total);
        } else {
            last_readings_.erase(last);
        }
    }
    for (const pid_t tid : std::exchange(ended_before_, std::exchange(ended_, {}))) {
        if (syscall(SYS_tgkill, getpid(), tid, 0) != 0) last_readings_.erase(tid);
    }
    writer_.seconds_counter("run_queue", sum_);
}

}  // namespace perfgap::sampler
