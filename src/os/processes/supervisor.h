#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "os/agent.h"
#include "os/processes/proc.h"

namespace perfgap::os {

enum class Shell {
    none,  // the command is split at spaces
    plain,
    watching_pipes,  // prints `failed_pipe_notice` at the end, if a pipe has hidden a command's failure
};

inline constexpr const char* failed_pipe_notice = "perfgap: a command in a pipe failed";

class Supervisor;
// Starting a supervisor takes several times as long as a short command, so whoever runs many keeps them for the next.
using IdleSupervisors = std::vector<std::unique_ptr<Supervisor>>;

struct Invocation {
    std::string command;
    Environment environment;
    std::string directory;  // empty for the current one
    std::vector<int> cpus;  // empty for all
    Shell shell = Shell::plain;
    IdleSupervisors* idle_supervisors = nullptr;
};

struct TreeState {
    bool command_exited = false;
    bool ended = false;
    int wait_status = 0;   // of the command
    double started = 0;    // the instant before exec
    double last_exit = 0;  // of a process that ended by itself
    // Of the processes that have ended:
    double cpu = 0;
    uint64_t largest_rss = 0;
    uint64_t context_switches = 0;
};

// A small process that runs one command at a time. It adopts the command's orphans, so it sees the whole tree end, and
// it kills the tree when its socket closes, so nothing outlives perfgap, however that dies.
class Supervisor {
public:
    // If it cannot start it is not `is_idle`, and `output` may say why.
    explicit Supervisor(int output);
    Supervisor(const Supervisor&) = delete;
    ~Supervisor();

    static std::string request_for(const Invocation& invocation);

    pid_t pid() const { return pid_; }
    int socket() const { return socket_.get(); }  // readable when there is a state to receive
    bool is_idle() const;
    double earlier_cpu() const { return earlier_cpu_; }  // of the trees before the last to start

    // `output` gets the tree's standard output and standard error.
    void start(const std::string& request, int output);
    // SIGTERM, and SIGKILL after the grace. The supervisor ends with the tree.
    void stop(double grace_seconds);
    // There is one when the command exits and when the tree has ended, and none if the supervisor has gone.
    std::optional<TreeState> receive();

    // Tells them from the processes that are there now. For an idle supervisor.
    void expect_descendants();
    std::vector<ProcessStat> descendants() { return descendants_.scan(); }

private:
    Descriptor socket_;
    pid_t pid_ = 0;
    bool is_ready_ = false, was_stopped_ = false;
    double earlier_cpu_ = 0, last_cpu_ = 0, strangers_listed_ = -1;
    Descendants descendants_{0};
};

}  // namespace perfgap::os
