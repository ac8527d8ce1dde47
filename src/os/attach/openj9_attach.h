#pragma once

#include "os/attach/attach.h"

namespace perfgap::os {

// OpenJ9's attach protocol. Each JVM has a folder within a shared one, and all wait on one semaphore. A tool leaves a
// port and a key in the folder and wakes them, and the JVM calls that port on loopback.
class OpenJ9Connection {
public:
    // Throws an Error that names the cause, after `seconds` at most.
    explicit OpenJ9Connection(const AttachedJvm& jvm, double seconds = 10);

    // Its commands have no way to quote a comma, and it expands a % in the name of a dump.
    static bool can_name(const Path& path) { return path.native().find_first_of(",%") == std::string::npos; }

    // These answer as HotSpot does: the first with the agent's result as the text, if it was loaded at all.
    // The JVM carries on with a command that has run out of time.
    AttachedJvm::Answer load_agent(const Path& library, const std::string& options, double seconds) const;
    // One of its jcmd's commands, with commas between the arguments.
    AttachedJvm::Answer diagnose(const std::string& command, double seconds) const;

private:
    std::string send(const std::string& request, std::string_view what, double seconds) const;

    pid_t pid_;
    Descriptor socket_;
};

}  // namespace perfgap::os
