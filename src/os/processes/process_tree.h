#pragma once

#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"
#include "os/processes/proc.h"
#include "os/processes/supervisor.h"

namespace perfgap::os {

struct Usage {
    double cpu = 0;
    uint64_t peak_rss = 0;  // the peak of what the processes hold together, and at least the high-water mark of each
};

// What a command has printed, and when.
struct TimedOutput {
    struct Piece {
        size_t end;  // in `text`
        double time;
    };

    std::string text;  // at least the last MiB
    std::vector<Piece> pieces;

    // When the byte at that offset was read.
    double time_of(size_t offset) const;
};

// A command and all that it starts, daemons included. Nothing of it outlives this object.
class ProcessTree {
public:
    // Prepares everything, so that several trees can be started at the same instant.
    explicit ProcessTree(const Invocation& invocation);
    ProcessTree(const ProcessTree&) = delete;
    ~ProcessTree();

    void start();
    // The same, but gives a short command the time to end, so that no thread is needed to watch it.
    void start_and_linger();
    // SIGTERM, and SIGKILL after the grace. Returns when the tree has ended.
    void stop(double grace_seconds);

    pid_t supervisor() const { return supervisor_->pid(); }
    TreeState state() const;
    Usage usage();  // so far
    std::vector<ProcessStat> members();
    std::string output() const { return timed_output().text; }
    TimedOutput timed_output() const;
    std::set<std::string> programs() const;  // and their scripts, of the processes that lived long enough to be seen

private:
    void send_request();
    void watch(bool until_first_poll);
    void receive_state();
    ssize_t receive_output();
    void poll_members();

    std::string request_;
    IdleSupervisors* idle_supervisors_;
    Descriptor output_pipe_, their_output_;
    std::unique_ptr<Supervisor> supervisor_;
    double next_poll_ = 0;
    std::vector<pid_t> polled_before_;
    std::set<std::pair<pid_t, std::string>> identified_;  // with the name, which exec changes
    std::thread watcher_;
    mutable std::mutex mutex_;  // guards the rest, and the supervisor's descendants
    TreeState state_;
    uint64_t peak_rss_ = 0;
    TimedOutput output_;
    std::set<std::string> programs_;
};

// The least that runs the command as a shell would, and sees all its failures.
Shell shell_for(std::string_view command);

// "exited with code 3" or "was killed by signal 11 (Segmentation fault)".
std::string describe_exit(int wait_status);

Environment inherited_environment();

}  // namespace perfgap::os
