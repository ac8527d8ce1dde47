#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "os/agent.h"

// A supervisor is a small process that runs one command. It adopts the command's orphans, so it sees the whole tree
// end, and it kills the tree when its socket closes, so nothing outlives perfgap, however that dies.
//
// On the socket it sends a TreeState when it is ready, when the command exits and when the tree has ended. It takes
// two messages, each a double: the first starts the command; the second is the seconds between SIGTERM and SIGKILL.
namespace perfgap::os {

enum class Shell {
    none,  // the command is split at spaces
    plain,
    watching_pipes,  // prints `failed_pipe_notice` at the end, if a pipe has hidden a command's failure
};

inline constexpr const char* failed_pipe_notice = "perfgap: a command in a pipe failed";

struct Invocation {
    std::string command;
    Environment environment;
    std::string directory;  // empty for the current one
    std::vector<int> cpus;  // empty for all
    Shell shell = Shell::plain;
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

// `socket` is one end of a SOCK_SEQPACKET pair. `output` gets the tree's standard output and standard error.
pid_t spawn_supervisor(const Invocation& invocation, int socket, int output);

}  // namespace perfgap::os
