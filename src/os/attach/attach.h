#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"
#include "os/attach/acting_as.h"

// Reaches a running JVM, and speaks HotSpot's attach protocol as jcmd does; OpenJ9's is in openj9_attach.h. Every wait
// here ends with Interrupted inside an InterruptScope.
namespace perfgap::os {

// A JVM that listens for commands. It may be in another mount or PID namespace and, for root, another user's.
class AttachedJvm {
public:
    // Makes the JVM listen if it does not yet. That takes a SIGQUIT, which goes only to a HotSpot JVM that is ready for
    // it. Throws an Error that names the cause, after `seconds` at most.
    explicit AttachedJvm(pid_t pid, double seconds = 10);

    struct Answer {
        int status = 0;  // 0 says that the command ran; many report their failures only in the text
        std::string text;
    };
    // For HotSpot, such as send("jcmd", {"VM.version"}, 5) or send("load", {library, "true", options}, 30).
    // The JVM carries on with a command that has run out of time.
    Answer send(const std::string& command, const std::vector<std::string>& arguments, double seconds) const;

    pid_t pid() const { return pid_; }
    pid_t inner_pid() const { return inner_pid_; }
    bool is_openj9() const { return is_openj9_; }
    const Credentials& credentials() const { return credentials_; }
    // Its folder in /proc.
    const Descriptor& process() const { return process_; }

    // Throws if it has ended or is stopped.
    void check_running() const;
    // The value that its command line or environment gives a system property; empty if none.
    std::string property(std::string_view name) const;

    // Opens a path as the JVM would: in its file system and with its rights. Empty, with errno set, if that fails.
    Descriptor open(const Path& path, int flags) const;

private:
    void start_listener(bool names_its_threads, double deadline) const;
    Descriptor connect() const;

    pid_t pid_;
    pid_t inner_pid_ = 0;  // as the JVM knows it
    bool is_openj9_ = false;
    Credentials credentials_;
    Descriptor process_, root_;
};

// A new private folder in which to exchange files with a JVM. It is removed with the files in it.
class JvmFolder {
public:
    // `parent` is a path in the JVM's file system. Throws if the JVM may not write there.
    JvmFolder(const AttachedJvm& jvm, const Path& parent);
    JvmFolder(const JvmFolder&) = delete;
    ~JvmFolder();

    // As the JVM sees it.
    const Path& path() const { return path_; }

    // Opens or creates a file with the JVM's rights. Its user could have put a link or a pipe there, which is refused.
    Descriptor open(const std::string& name, int flags) const;

private:
    Credentials owner_;
    Path path_;
    Descriptor parent_, folder_;
};

}  // namespace perfgap::os
