#include "os/processes/supervisor.h"

#include <fcntl.h>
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

#include "base/error.h"
#include "base/text.h"
#include "os/net.h"
#include "os/processes/proc.h"
#include "os/waiting.h"

namespace perfgap::os {
namespace {

constexpr const char* marker_variable = "PERFGAP_SUPERVISOR";
// The request comes on standard input, which keeps it out of process listings.
constexpr int socket_fd = 3;
constexpr double grace_when_abandoned = 0.2;

// NUL-terminated fields: the command, the directory, the shell, the CPUs, and then the environment.
std::string encode(const Invocation& invocation) {
    std::string cpus;
    for (const int cpu : invocation.cpus) cpus += fmt::format("{} ", cpu);
    std::string bytes;
    const auto add = [&](const std::string& field) {
        if (field.find('\0') != std::string::npos) throw Error("a command or its environment holds a NUL character");
        bytes += field + '\0';
    };
    for (const auto& field :
         {invocation.command, invocation.directory, std::to_string(static_cast<int>(invocation.shell)), cpus}) {
        add(field);
    }
    for (const auto& [name, value] : invocation.environment) add(fmt::format("{}={}", name, value));
    return bytes;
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

[[noreturn]] void become_command(const std::vector<std::string_view>& request, double& started) {
    const char* command = request[0].data();
    setpgid(0, 0);  // so that a script's `kill 0` spares the supervisor
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    const std::string directory(request[1]);
    if (!directory.empty() && chdir(directory.c_str()) != 0) fail_to_start(directory.c_str());
    if (!request[3].empty()) {
        cpu_set_t cpus{};
        for (const std::string& cpu : words_of(request[3])) CPU_SET(std::stoi(cpu), &cpus);
        if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) fail_to_start("cannot use the CPU set");
    }
    std::vector<char*> variables;
    for (size_t i = 4; i + 1 < request.size(); ++i) variables.push_back(const_cast<char*>(request[i].data()));
    variables.push_back(nullptr);
    environ = variables.data();
    const auto shell = static_cast<Shell>(request[2][0] - '0');
    const std::string watched = shell == Shell::watching_pipes ? with_pipes_watched(command) : "";
    std::vector<std::string> words = shell == Shell::none ? words_of(command) : std::vector<std::string>{};
    std::vector<char*> arguments(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    const sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);

    started = now();
    // If this fails the word may be one of the shell's own, and otherwise the shell says what is wrong.
    if (!words.empty()) execvp(arguments[0], arguments.data());
    if (!watched.empty()) execl("/bin/bash", "sh", "-O", "xpg_echo", "-c", watched.c_str(), nullptr);
    execl("/bin/sh", "sh", "-c", command, nullptr);
    fail_to_start("/bin/sh");
}

class Supervisor {
public:
    void run() {
        sigset_t signals;
        sigfillset(&signals);
        sigprocmask(SIG_SETMASK, &signals, nullptr);
        std::signal(SIGCHLD, SIG_DFL);
        signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
        fcntl(socket_fd, F_SETFD, FD_CLOEXEC);
        prctl(PR_SET_NAME, "supervisor");
        if (!signals_ || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_to_start("cannot supervise");
        const std::string request = read_file("-");
        report();
        if (!receive()) return;
        start(request);
        while (!state_.ended && await(socket_fd, -1)) reap(true);
        if (!state_.ended) end_tree(receive().value_or(grace_when_abandoned));
    }

private:
    void start(const std::string& request) {
        void* shared = mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (shared == MAP_FAILED) fail_to_start("mmap");
        started_ = static_cast<double*>(shared);
        *started_ = now();
        // Not vfork: the kernel would count all of this process's resident pages in the command's high-water mark.
        command_ = fork();
        if (command_ < 0) fail_to_start("fork");
        if (command_ == 0) become_command(split(request, '\0'), *started_);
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
        while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
            if (ended_by_themselves) state_.last_exit = now();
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

    static std::optional<double> receive() {
        double message = 0;
        return recv(socket_fd, &message, sizeof message, 0) > 0 ? std::optional(message) : std::nullopt;
    }

    void report() {
        rusage usage{};
        getrusage(RUSAGE_CHILDREN, &usage);
        state_.cpu =
            usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
        state_.largest_rss = usage.ru_maxrss * 1024;
        state_.context_switches = usage.ru_nvcsw + usage.ru_nivcsw;
        send(socket_fd, &state_, sizeof state_, MSG_NOSIGNAL);
    }

    Descriptor signals_;
    pid_t command_ = 0;
    double* started_ = nullptr;  // shared with the command until it calls exec
    TreeState state_;
};

// The supervisor is this same program, started afresh so that it is small, and diverted before main.
[[gnu::constructor]] void supervise_if_asked() {
    if (std::getenv(marker_variable) == nullptr) return;
    Supervisor().run();
    _exit(0);
}

}  // namespace

pid_t spawn_supervisor(const Invocation& invocation, int socket, int output) {
    const std::string request = encode(invocation);
    const auto [request_in, request_out] = connected_sockets(SOCK_STREAM);

    std::string name = "supervisor";
    std::string marker = fmt::format("{}=1", marker_variable);
    const std::array<char*, 2> arguments{name.data(), nullptr};
    std::vector<char*> variables{marker.data()};
    for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
    variables.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, request_out.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, socket_fd);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);  // out of reach of what kills perfgap's process group
    pid_t pid = 0;
    const int failure = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, arguments.data(), variables.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw Error("cannot start a process: {}", std::strerror(failure));
    write_all(request_in.get(), request, "to a new process");
    return pid;
}

}  // namespace perfgap::os
