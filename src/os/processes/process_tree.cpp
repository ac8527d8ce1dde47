#include "os/processes/process_tree.h"

#include <fcntl.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.h"
#include "os/waiting.h"

namespace perfgap::os {
namespace {

constexpr size_t kept_output = 1 << 20;
constexpr size_t read_size = 1 << 16;
constexpr double shortest_poll = 0.02;

double thread_cpu() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

void drop_start(TimedOutput& output, size_t bytes) {
    output.text.erase(0, bytes);
    std::erase_if(output.pieces, [&](const TimedOutput::Piece& piece) { return piece.end <= bytes; });
    for (TimedOutput::Piece& piece : output.pieces) piece.end -= bytes;
}

}  // namespace

double TimedOutput::time_of(size_t offset) const {
    const auto piece = std::ranges::upper_bound(pieces, offset, {}, &Piece::end);
    return piece != pieces.end() ? piece->time : (pieces.empty() ? 0 : pieces.back().time);
}

ProcessTree::ProcessTree(const Invocation& invocation)
    : request_(Supervisor::request_for(invocation)), idle_supervisors_(invocation.idle_supervisors) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start a process");
    output_pipe_ = Descriptor(ends[0]);
    their_output_ = Descriptor(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, kept_output);
    while (!supervisor_ && idle_supervisors_ != nullptr && !idle_supervisors_->empty()) {
        if (idle_supervisors_->back()->is_idle()) supervisor_ = std::move(idle_supervisors_->back());
        idle_supervisors_->pop_back();
    }
    if (!supervisor_) {
        supervisor_ = std::make_unique<Supervisor>(their_output_.get());
        if (!supervisor_->is_idle()) {
            receive_output();
            throw Error("cannot start a process: {}", output_.text);
        }
    }
    supervisor_->expect_descendants();
}

ProcessTree::~ProcessTree() {
    constexpr double grace_seconds = 1;
    stop(grace_seconds);
    if (idle_supervisors_ != nullptr && supervisor_->is_idle()) idle_supervisors_->push_back(std::move(supervisor_));
}

void ProcessTree::send_request() {
    next_poll_ = now() + shortest_poll;
    supervisor_->start(request_, std::exchange(their_output_, {}).get());
}

void ProcessTree::start() {
    send_request();
    watcher_ = std::thread([this] { watch(false); });
}

void ProcessTree::start_and_linger() {
    send_request();
    watch(true);
    if (!state().ended) watcher_ = std::thread([this] { watch(false); });
}

void ProcessTree::stop(double grace_seconds) {
    if (!watcher_.joinable()) return;
    if (!state().ended) supervisor_->stop(grace_seconds);
    watcher_.join();
}

TreeState ProcessTree::state() const {
    const std::lock_guard lock(mutex_);
    return state_;
}

TimedOutput ProcessTree::timed_output() const {
    const std::lock_guard lock(mutex_);
    return output_;
}

std::set<std::string> ProcessTree::programs() const {
    const std::lock_guard lock(mutex_);
    return programs_;
}

std::vector<ProcessStat> ProcessTree::members() {
    const std::lock_guard lock(mutex_);
    return supervisor_->descendants();
}

Usage ProcessTree::usage() {
    const std::lock_guard lock(mutex_);
    Usage usage{.cpu = state_.cpu, .peak_rss = std::max(peak_rss_, state_.largest_rss)};
    if (state_.ended) return usage;
    if (const auto supervisor = process_stat(supervisor_->pid()))
        usage.cpu = std::max(supervisor->reaped_cpu - supervisor_->earlier_cpu(), 0.0);
    for (const ProcessStat& process : supervisor_->descendants()) {
        usage.cpu += exact_cpu(process) + process.reaped_cpu;
        usage.peak_rss = std::max(usage.peak_rss, rss_high_water_mark(process.pid));
    }
    return usage;
}

// Polls memory with at most 0.5% of a CPU, and reads output in batches so that a chatty command rarely wakes us.
void ProcessTree::watch(bool until_first_poll) {
    constexpr double longest_poll = 0.5, idle_to_busy = 200, output_pause = 0.001;
    double next_read = 0;
    while (!state().ended) {
        const bool reading = now() >= next_read;
        std::array<pollfd, 2> sources{
            {{supervisor_->socket(), POLLIN, 0}, {reading ? output_pipe_.get() : -1, POLLIN, 0}}};
        const double pause = (reading ? next_poll_ : std::min(next_poll_, next_read)) - now();
        poll(sources.data(), sources.size(), std::max(0, static_cast<int>(pause * 1000) + 1));
        if (sources[1].revents != 0 && receive_output() < static_cast<ssize_t>(read_size)) {
            next_read = now() + output_pause;
        }
        if (sources[0].revents != 0) {
            // Whoever sees the command exit must find all of its output.
            for (size_t i = 0; i <= kept_output / read_size && receive_output() > 0;) ++i;
            receive_state();
            wake_waiters();
        } else if (now() >= next_poll_) {
            if (until_first_poll) return;
            const double before = thread_cpu();
            poll_members();
            next_poll_ = now() + std::clamp((thread_cpu() - before) * idle_to_busy, shortest_poll, longest_poll);
        }
    }
}

void ProcessTree::receive_state() {
    const std::optional<TreeState> received = supervisor_->receive();
    const std::lock_guard lock(mutex_);
    state_ = received.value_or(TreeState{.command_exited = true, .ended = true, .wait_status = SIGKILL});
}

ssize_t ProcessTree::receive_output() {
    std::array<char, read_size> bytes;
    const ssize_t count = read(output_pipe_.get(), bytes.data(), bytes.size());
    if (count <= 0) return count;
    const std::lock_guard lock(mutex_);
    output_.text.append(bytes.data(), count);
    output_.pieces.push_back({output_.text.size(), now()});
    if (output_.text.size() > 4 * kept_output) drop_start(output_, output_.text.size() - kept_output);
    return count;
}

void ProcessTree::poll_members() {
    std::vector<ProcessStat> processes = members();
    std::vector<pid_t> polled;
    std::vector<std::string> programs;
    for (const ProcessStat& process : processes) {
        polled.push_back(process.pid);
        if (!process.runs_parents_image && identified_.emplace(process.pid, process.name).second) {
            std::ranges::move(program_files(process.pid), std::back_inserter(programs));
        }
    }
    // Between vfork and exec a child shows its parent's memory as its own.
    std::erase_if(processes, [this](const ProcessStat& process) {
        return process.runs_parents_image && !std::ranges::binary_search(polled_before_, process.pid);
    });
    const uint64_t resident = resident_together(processes).value_or(0);
    std::ranges::sort(polled);
    polled_before_ = std::move(polled);
    const std::lock_guard lock(mutex_);
    peak_rss_ = std::max(peak_rss_, resident);
    programs_.insert(programs.begin(), programs.end());
}

Shell shell_for(std::string_view command) {
    static const RE2 plain_words(R"( *[\w./+-]+( [\w./+=:,@% -]*)?)"), quoted(R"('[^']*'|\\.|\|\|)");
    std::string text(command);
    if (RE2::FullMatch(text, plain_words)) return Shell::none;
    RE2::GlobalReplace(&text, quoted, "");
    return text.find('|') == std::string::npos ? Shell::plain : Shell::watching_pipes;
}

std::string describe_exit(int wait_status) {
    if (WIFEXITED(wait_status)) return fmt::format("exited with code {}", WEXITSTATUS(wait_status));
    return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

Environment inherited_environment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const size_t equals = text.find('=');
        if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return environment;
}

}  // namespace perfgap::os
