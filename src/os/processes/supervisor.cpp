#include "os/processes/supervisor.h"

#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "os/net.h"
#include "os/processes/proc.h"
#include "os/waiting.h"

namespace perfgap::os {
namespace {

constexpr const char* marker_variable = "PERFGAP_SUPERVISOR";
constexpr int socket_fd = 3;
constexpr double grace_when_abandoned = 0.2;

// A request follows an order to start, which also carries the descriptor for the output. The request is of
// NUL-terminated fields: the command, the directory, the shell, the CPUs, and then the environment.
struct Order {
    size_t request_bytes = 0;  // 0 to stop
    double grace_seconds = grace_when_abandoned;
};

struct OrderMessage {
    OrderMessage() = default;
    OrderMessage(const OrderMessage&) = delete;

    Order order;
    iovec content{&order, sizeof order};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{
        .msg_iov = &content, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = sizeof control};
};

bool receive_whole(int socket, void* place, size_t bytes) {
    for (auto *at = static_cast<char*>(place), *end = at + bytes; at < end;) {
        const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, at, end - at, 0));
        if (count <= 0) return false;
        at += count;
    }
    return true;
}

std::vector<std::string> words_of(std::string_view text) {
    std::vector<std::string> words;
    for (const std::string_view word : split(text, ' ')) {
        if (!word.empty()) words.emplace_back(word);
    }
    return words;
}

[[noreturn]] void fail_to_start(const char* action) {
    std::perror(action);
    _exit(126);
}

// Only bash tells how each command of a pipe ended. `pipefail` would change what the command does, and would count a
// writer that SIGPIPE ended because its reader had enough.
std::string with_pipes_watched(const char* command) {
    return fmt::format(
        R"(perfgap_look() {{ while [ $# -gt 1 ]; do case $1 in 0|141) ;; *) perfgap_pipe=$1;; esac; shift; done; }}; )"
        R"(trap 'perfgap_look "${{PIPESTATUS[@]}}"' DEBUG; )"
        R"(trap '[ -z "${{perfgap_pipe-}}" ] || echo "{} with code $perfgap_pipe" >&2' EXIT; {})",
        failed_pipe_notice, command);
}

// All is made beforehand, as the new process may share this one's memory until it calls exec.
class Command {
public:
    explicit Command(const std::string& request) : fields_(split(request, '\0')) {
        for (const std::string& cpu : words_of(fields_[3])) CPU_SET(std::stoi(cpu), &cpus_);
        for (size_t i = 4; i + 1 < fields_.size(); ++i) variables_.push_back(const_cast<char*>(fields_[i].data()));
        variables_.push_back(nullptr);
        const auto shell = static_cast<Shell>(fields_[2][0] - '0');
        if (shell == Shell::watching_pipes) watched_ = with_pipes_watched(command_);
        if (shell == Shell::none) words_ = words_of(fields_[0]);
        for (std::string& word : words_) arguments_.push_back(word.data());
        arguments_.push_back(nullptr);
    }

    [[gnu::noinline]] pid_t start(bool share_memory, double& started) {
        char** const own_variables = std::exchange(environ, variables_.data());
        // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
        const pid_t pid = share_memory ? vfork() : fork();
        if (pid == 0) become(started);
        // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
        environ = own_variables;
        return pid;
    }

private:
    [[noreturn, gnu::noinline]] void become(double& started) const {
        setpgid(0, 0);  // so that a script's `kill 0` spares the supervisor
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        if (!fields_[1].empty() && chdir(directory_) != 0) fail_to_start(directory_);
        if (!fields_[3].empty() && sched_setaffinity(0, sizeof cpus_, &cpus_) != 0)
            fail_to_start("cannot use the CPU set");
        const sigset_t none{};
        sigprocmask(SIG_SETMASK, &none, nullptr);

        started = now();
        // If this fails the word may be one of the shell's own, and otherwise the shell says what is wrong.
        if (!words_.empty()) execvp(arguments_[0], arguments_.data());
        if (!watched_.empty()) execl("/bin/bash", "sh", "-O", "xpg_echo", "-c", watched_.c_str(), nullptr);
        execl("/bin/sh", "sh", "-c", command_, nullptr);
        fail_to_start("/bin/sh");
    }

    std::vector<std::string_view> fields_;  // each with a NUL after it
    const char *command_ = fields_[0].data(), *directory_ = fields_[1].data();
    cpu_set_t cpus_{};
    std::string watched_;
    std::vector<std::string> words_;
    std::vector<char*> variables_, arguments_;
};

// After vfork, which is much quicker than fork, the kernel counts this process's high-water mark of memory as the
// command's. So this gives back the code that only its start needed, and resets the mark. False if it cannot.
bool become_small() {
    using Ranges = std::vector<std::pair<uintptr_t, uintptr_t>>;
    const auto list_code = [](dl_phdr_info* object, size_t, void* ranges) {
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
            const uintptr_t page = getpagesize(), begin = object->dlpi_addr + segment.p_vaddr;
            const uintptr_t first = (begin + page - 1) / page * page, end = (begin + segment.p_memsz) / page * page;
            if (first < end) static_cast<Ranges*>(ranges)->emplace_back(first, end);
        }
        return 0;
    };
    Ranges code;
    dl_iterate_phdr(list_code, &code);
    const Descriptor marks(open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    for (const auto& [begin, end] : code) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
    return marks && write(marks.get(), "5", 1) == 1;
}

// What the supervisor's process does.
class Supervision {
public:
    void run() {
        sigset_t signals;
        sigfillset(&signals);
        sigprocmask(SIG_SETMASK, &signals, nullptr);
        std::signal(SIGCHLD, SIG_DFL);
        signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
        fcntl(socket_fd, F_SETFD, FD_CLOEXEC);
        prctl(PR_SET_NAME, "supervisor");
        void* shared = mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (!signals_ || shared == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
            fail_to_start("cannot supervise");
        started_ = static_cast<double*>(shared);
        const bool is_small = become_small();
        report();
        for (std::string request; receive_request(request);) {
            state_ = {};
            *started_ = now();
            command_ = Command(request).start(is_small, *started_);
            if (command_ < 0) fail_to_start("fork");
            while (!state_.ended && await(socket_fd, -1)) reap(true);
            if (state_.ended) continue;
            Order order;
            return end_tree(receive_whole(socket_fd, &order, sizeof order) ? order.grace_seconds
                                                                           : grace_when_abandoned);
        }
    }

private:
    static bool receive_request(std::string& request) {
        OrderMessage message;
        if (recvmsg(socket_fd, &message.header, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof(Order)) return false;
        const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
        if (rights == nullptr) return false;
        int output = -1;
        std::memcpy(&output, CMSG_DATA(rights), sizeof output);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        close(output);
        request.resize(message.order.request_bytes);
        return receive_whole(socket_fd, request.data(), request.size());
    }

    // Waits for a signal or the time. False if `other` became readable instead.
    bool await(int other, int milliseconds) {
        std::array<pollfd, 2> sources{{{signals_.get(), POLLIN, 0}, {other, POLLIN, 0}}};
        poll(sources.data(), sources.size(), milliseconds);
        signalfd_siginfo signal;
        if (sources[0].revents != 0) return read(signals_.get(), &signal, sizeof signal) > 0;
        return sources[1].revents == 0;
    }

    void reap(bool ended_by_themselves) {
        const bool had_exited = state_.command_exited;
        int status = 0;
        pid_t pid = 0;
        rusage usage{};
        while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
            if (ended_by_themselves) state_.last_exit = now();
            state_.cpu += usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                          (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
            state_.largest_rss = std::max<uint64_t>(state_.largest_rss, usage.ru_maxrss * 1024);
            state_.context_switches += usage.ru_nvcsw + usage.ru_nivcsw;
            if (pid != command_ || state_.command_exited) continue;
            state_.command_exited = true;
            state_.wait_status = status;
            state_.started = *started_;
        }
        state_.ended = pid < 0;
        if (state_.ended || state_.command_exited != had_exited) report();
    }

    void end_tree(double grace_seconds) {
        Descendants tree(getpid());
        const auto signal_all = [&tree](int signal) {
            int reached = 0;
            for (const ProcessStat& process : tree.scan()) reached += kill(process.pid, signal) == 0 ? 1 : 0;
            return reached;
        };
        const double deadline = now() + grace_seconds;
        signal_all(SIGTERM);
        // What runs as another user, through sudo, cannot be killed. Don't wait for that for ever.
        for (int futile_rounds = 0; !state_.ended && futile_rounds < 100;) {
            if (now() >= deadline && signal_all(SIGKILL) == 0) ++futile_rounds;
            await(-1, 20);
            reap(false);
        }
    }

    void report() { send(socket_fd, &state_, sizeof state_, MSG_NOSIGNAL); }

    Descriptor signals_;
    pid_t command_ = 0;
    double* started_ = nullptr;  // shared with the command until it calls exec
    TreeState state_;
};

// The supervisor is this same program, started afresh so that it is small, and diverted before main.
[[gnu::constructor]] void supervise_if_asked() {
    if (std::getenv(marker_variable) == nullptr) return;
    Supervision().run();
    _exit(0);
}

pid_t spawn_supervisor(int socket, int output) {
    std::string name = "supervisor";
    std::string marker = fmt::format("{}=1", marker_variable);
    std::string binding = "LD_BIND_NOW=1";  // or the libraries' symbols would come back into its memory later
    const std::array<char*, 2> arguments{name.data(), nullptr};
    std::vector<char*> variables{marker.data(), binding.data()};
    for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
    variables.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, socket_fd);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);  // out of reach of what kills perfgap's process group
    pid_t pid = 0;
    const int failure = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, arguments.data(), variables.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw Error("cannot start a process: {}", std::strerror(failure));
    return pid;
}

}  // namespace

Supervisor::Supervisor(int output) {
    {
        auto [ours, theirs] = connected_sockets(SOCK_STREAM);
        socket_ = std::move(ours);
        pid_ = spawn_supervisor(theirs.get(), output);
    }
    descendants_ = Descendants(pid_);
    is_ready_ = receive().has_value();
}

Supervisor::~Supervisor() {
    socket_ = Descriptor();
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

std::string Supervisor::request_for(const Invocation& invocation) {
    std::string cpus;
    for (const int cpu : invocation.cpus) cpus += fmt::format("{} ", cpu);
    std::string bytes;
    const auto add = [&](const std::string& text, char end = '\0') {
        if (text.find('\0') != std::string::npos) throw Error("a command or its environment holds a NUL character");
        bytes.append(text).push_back(end);
    };
    for (const auto& field :
         {invocation.command, invocation.directory, std::to_string(static_cast<int>(invocation.shell)), cpus}) {
        add(field);
    }
    for (const auto& [name, value] : invocation.environment) {
        add(name, '=');
        add(value);
    }
    return bytes;
}

bool Supervisor::is_idle() const {
    pollfd closed{socket_.get(), POLLIN, 0};
    return is_ready_ && !was_stopped_ && TEMP_FAILURE_RETRY(poll(&closed, 1, 0)) == 0;
}

// If the supervisor has gone, `receive` tells.
void Supervisor::start(const std::string& request, int output) {
    is_ready_ = false;
    earlier_cpu_ += std::exchange(last_cpu_, 0);
    OrderMessage message;
    message.order.request_bytes = request.size();
    std::string bytes = std::string(reinterpret_cast<const char*>(&message.order), sizeof(Order)) + request;
    message.content = {bytes.data(), bytes.size()};
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_len = CMSG_LEN(sizeof output);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &output, sizeof output);
    ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &message.header, MSG_NOSIGNAL));
    for (size_t sent = 0; count > 0 && (sent += count) < bytes.size();)
        count = TEMP_FAILURE_RETRY(send(socket_.get(), &bytes[sent], bytes.size() - sent, MSG_NOSIGNAL));
    if (count < 0 && errno != EPIPE && errno != ECONNRESET) throw_errno("cannot start a process");
}

void Supervisor::stop(double grace_seconds) {
    was_stopped_ = true;
    const Order order{.grace_seconds = grace_seconds};
    send(socket_.get(), &order, sizeof order, MSG_NOSIGNAL);
}

std::optional<TreeState> Supervisor::receive() {
    TreeState state;
    if (!receive_whole(socket_.get(), &state, sizeof state)) return std::nullopt;
    is_ready_ = state.ended;
    last_cpu_ = state.cpu;
    return state;
}

void Supervisor::expect_descendants() {
    // Ids do not come round again so soon, and listing them takes as long as a short command.
    constexpr double lasts_seconds = 0.1;
    if (now() - strangers_listed_ < lasts_seconds) return;
    descendants_.assume_none();
    strangers_listed_ = now();
}

}  // namespace perfgap::os
