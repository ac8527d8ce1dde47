#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"
#include "os/attach/acting_as.h"

// Reaches a running JVM, and speaks HotSpot's attach protocol as jcmd does; OpenJ9's is in openj9_attach.h. Every wait
// here ends with Interrupted inside an InterruptScope.
namespace perfgap::os {

// A running process. It may be in another mount or PID namespace and, for root, another user's.
class ReachedProcess {
public:
    // Throws an Error that names the cause.
    explicit ReachedProcess(pid_t pid);

    pid_t pid() const { return pid_; }
    pid_t inner_pid() const { return inner_pid_; }
    const Credentials& credentials() const { return credentials_; }
    // Its folder in /proc.
    const Descriptor& process() const { return process_; }
    bool is_ruby() const { return is_ruby_; }
    std::string title() const;  // "JVM 42" or "Ruby 42"

    // Throws if it has ended or is stopped.
    void check_running() const;

    // Opens a path as the process would: in its file system and with its rights. Empty, with errno set, if that fails.
    Descriptor open(const Path& path, int flags) const;

protected:
    pid_t pid_;
    pid_t inner_pid_ = 0;  // as the process knows it
    bool is_ruby_ = false;
    Credentials credentials_;
    Descriptor process_, root_;
};

// A JVM that listens for commands.
class AttachedJvm : public ReachedProcess {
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

    bool is_openj9() const { return is_openj9_; }
    // The value that its command line or environment gives a system property; empty if none.
    std::string property(std::string_view name) const;

private:
    void start_listener(bool names_its_threads, double deadline) const;
    Descriptor connect() const;

    bool is_openj9_ = false;
};

// A new private folder in which to exchange files with a process. It is removed with the files in it.
class ExchangeFolder {
public:
    // `parent` is a path in the process's file system. Throws if the process may not write there.
    ExchangeFolder(const ReachedProcess& owner, const Path& parent);
    ExchangeFolder(const ExchangeFolder&) = delete;
    ~ExchangeFolder();

    // As the process sees it.
    const Path& path() const { return path_; }

    // Opens or creates a file with the process's rights. Its user could have put a link or a pipe there, which is
    // refused.
    Descriptor open(const std::string& name, int flags) const;

private:
    Credentials owner_;
    Path path_;
    Descriptor parent_, folder_;
};

// Throws unless it is a Ruby that has been recorded, and so listens as ruby/lib/perfgap/heap_dumps.rb does.
void check_takes_dump_requests(const ReachedProcess& ruby);
// Has it write `ruby_dump_name` in the folder. Returns its complaint, or nothing if it did.
std::string request_ruby_dump(const ReachedProcess& ruby, const ExchangeFolder& folder, bool collect_first,
                              double seconds);
inline constexpr auto ruby_dump_name = "heap.json";

}  // namespace perfgap::os
