#include "os/attach/openj9_attach.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <re2/re2.h>
#include <sched.h>
#include <sys/sem.h>
#include <sys/stat.h>

#include <array>
#include <deque>
#include <random>

#include "base/text.h"
#include "base/units.h"
#include "os/waiting.h"

namespace perfgap::os {
namespace {

// While one exists, the calling thread is in one of the JVM's namespaces.
class InNamespace {
public:
    InNamespace(const AttachedJvm& jvm, const std::string& kind) {
        const Descriptor theirs(openat(jvm.process().get(), ("ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC));
        Descriptor ours(::open(("/proc/thread-self/ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC));
        struct stat their_status{}, our_status{};
        if (fstat(theirs.get(), &their_status) != 0 || fstat(ours.get(), &our_status) != 0)
            throw_errno("cannot look at the {} namespace of JVM {}", kind, jvm.pid());
        if (their_status.st_ino == our_status.st_ino) return;
        if (setns(theirs.get(), 0) != 0) {
            throw_errno("JVM {} has a {} namespace of its own; run perfgap in its container, or with CAP_SYS_ADMIN",
                        jvm.pid(), kind);
        }
        home_ = std::move(ours);
    }
    InNamespace(const InNamespace&) = delete;
    ~InNamespace() {
        if (home_) setns(home_.get(), 0);
    }

private:
    Descriptor home_;
};

Path shared_folder_of(const AttachedJvm& jvm) {
    const Path given = jvm.property("com.ibm.tools.attach.directory");
    if (given.empty()) return "/tmp/.com_ibm_tools_attach";
    std::error_code unknown;
    return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}/cwd", jvm.process().get()), unknown) / given;
}

bool advertises(const AttachedJvm& jvm, const Path& folder) {
    const Descriptor file = jvm.open(folder / "attachInfo", O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    struct stat status{};
    if (fstat(file.get(), &status) != 0 || status.st_uid != jvm.credentials().user) return false;
    std::string text(1 << 16, '\0');
    text.resize(std::max<ssize_t>(0, pread(file.get(), text.data(), text.size(), 0)));
    return text.find(fmt::format("\nprocessId={}\n", jvm.inner_pid())) != std::string::npos;
}

// It is named after the process, unless that name was taken or the JVM was given another. Empty if there is none yet.
Path own_folder_of(const AttachedJvm& jvm, const Path& shared) {
    if (Path usual = shared / std::to_string(jvm.inner_pid()); advertises(jvm, usual)) return usual;
    const Descriptor listing = jvm.open(shared, O_RDONLY | O_DIRECTORY);
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/self/fd/{}", listing.get()), gone), end;
         entry != end; entry.increment(gone)) {
        if (Path folder = shared / entry->path().filename(); advertises(jvm, folder)) return folder;
    }
    return {};
}

// Tools take turns, because a JVM's folder holds one invitation at a time. Closing the file ends the turn.
Descriptor take_turn(const AttachedJvm& jvm, const Path& shared, double deadline) {
    const Descriptor folder = jvm.open(shared, O_PATH | O_DIRECTORY);
    Descriptor file;
    {
        const ActingAs jvm_user(jvm.credentials());
        constexpr int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
        file = Descriptor(openat(folder.get(), "_attachlock", flags | O_CREAT | O_EXCL, 0600));
        if (file) fchmod(file.get(), 0666);  // every user's tools lock it
        if (!file) file = Descriptor(openat(folder.get(), "_attachlock", flags));
    }
    if (!file) throw_errno("cannot open {}", (shared / "_attachlock").string());
    const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (!wait_until([&] { return fcntl(file.get(), F_OFD_SETLK, &whole) == 0; }, deadline - now()))
        throw Error("another tool that attaches to OpenJ9 has held {} all the time", (shared / "_attachlock").string());
    return file;
}

// Returns the socket and its port.
std::pair<Descriptor, int> listen_on_loopback(const AttachedJvm& jvm) {
    const InNamespace network(jvm, "net");
    const bool by_ipv6 = jvm.property("java.net.preferIPv6Addresses") == "true";
    sockaddr_in ipv4{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    sockaddr_in6 ipv6{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    auto* address = by_ipv6 ? reinterpret_cast<sockaddr*>(&ipv6) : reinterpret_cast<sockaddr*>(&ipv4);
    socklen_t size = by_ipv6 ? sizeof ipv6 : sizeof ipv4;
    Descriptor listener(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (bind(listener.get(), address, size) != 0 || listen(listener.get(), 16) != 0 ||
        getsockname(listener.get(), address, &size) != 0) {
        throw_errno("cannot listen on the loopback interface of JVM {}", jvm.pid());
    }
    return {std::move(listener), ntohs(by_ipv6 ? ipv6.sin6_port : ipv4.sin_port)};
}

// The file that tells a JVM where to call, and how to show that it is the one.
class Invitation {
public:
    Invitation(const AttachedJvm& jvm, const Path& folder, int port)
        : folder_(jvm.open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW)), owner_(jvm.credentials()) {
        std::random_device random;
        key_ = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
        const ActingAs jvm_user(owner_);
        unlinkat(folder_.get(), name, 0);  // left by a tool that was killed
        const Descriptor file(openat(folder_.get(), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file) throw_errno("cannot write {}", (folder / name).string());
        write_all(file.get(), fmt::format("{}\n{}\n", key_, port), folder / name);
    }
    Invitation(const Invitation&) = delete;
    ~Invitation() {
        const ActingAs jvm_user(owner_);
        unlinkat(folder_.get(), name, 0);
    }

    std::string greeting() const { return fmt::format("ATTACH_CONNECTED {} ", key_) + '\0'; }

private:
    static constexpr const char* name = "replyInfo";

    Descriptor folder_;
    const Credentials& owner_;
    std::string key_;
};

// Posts once for each JVM that waits, which leaves nothing to take back.
void wake_jvms(const AttachedJvm& jvm, const Path& shared) {
    constexpr int project = 0xa1;
    const Descriptor file = jvm.open(shared / "_notifier", O_PATH | O_NOFOLLOW);
    const key_t key = ftok(fmt::format("/proc/self/fd/{}", file.get()).c_str(), project);
    const InNamespace semaphores(jvm, "ipc");
    const int semaphore = key != -1 ? semget(key, 0, 0) : -1;
    if (semaphore < 0) {
        throw Error("JVM {} cannot be woken: {} or its semaphore has been removed, and only a restart helps", jvm.pid(),
                    (shared / "_notifier").string());
    }
    sembuf post{.sem_op = static_cast<short>(std::min(semctl(semaphore, 0, GETNCNT), 10'000)), .sem_flg = IPC_NOWAIT};
    if (post.sem_op > 0 && semop(semaphore, &post, 1) != 0) throw_errno("cannot wake JVM {}", jvm.pid());
}

// Appends what has arrived, up to the zero that ends a message. False once the other side has closed.
bool receive_message(const Descriptor& socket, std::string& received, size_t limit, int wait_ms) {
    std::array<char, 4096> block;
    for (pollfd readable{socket.get(), POLLIN, 0};
         !received.ends_with('\0') && received.size() <= limit && poll(&readable, 1, wait_ms) > 0;) {
        const ssize_t count = read(socket.get(), block.data(), block.size());
        if (count <= 0) return count < 0 && errno == EAGAIN;
        received.append(block.data(), count);
    }
    return true;
}

// Anyone on the machine can call the port, and none of them may keep the JVM waiting.
class Switchboard {
public:
    Switchboard(Descriptor listener, std::string greeting)
        : listener_(std::move(listener)), greeting_(std::move(greeting)) {}

    // Empty until a caller has said the greeting.
    Descriptor take_jvm() {
        constexpr size_t most_callers = 64;
        if (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)})
            callers_.push_back({std::move(socket)});
        if (callers_.size() > most_callers) callers_.pop_front();
        for (Caller& caller : callers_) {
            receive_message(caller.socket, caller.said, greeting_.size(), 0);
            if (caller.said == greeting_) return std::move(caller.socket);
        }
        return {};
    }

    bool had_callers() const { return !callers_.empty(); }

private:
    struct Caller {
        Descriptor socket;
        std::string said;
    };

    Descriptor listener_;
    std::string greeting_;
    std::deque<Caller> callers_;
};

// From the text of java.util.Properties, without its escapes.
std::string diagnostic_property(std::string_view properties, std::string_view name) {
    static const RE2 escape(R"(\\([^a-z]))", RE2::Latin1);
    const std::string prefix = fmt::format("openj9_diagnostics.{}=", name);
    for (const std::string_view line : split_lines(properties)) {
        if (!line.starts_with(prefix)) continue;
        std::string value(line.substr(prefix.size()));
        RE2::GlobalReplace(&value, escape, R"(\1)");
        return value;
    }
    return {};
}

}  // namespace

OpenJ9Connection::OpenJ9Connection(const AttachedJvm& jvm, double seconds) : pid_(jvm.pid()) {
    const double deadline = now() + seconds;
    if (to_lower(jvm.property("com.ibm.tools.attach.enable")) == "no")
        throw Error("JVM {} runs with -Dcom.ibm.tools.attach.enable=no", pid_);
    const Path shared = shared_folder_of(jvm);
    Path folder;
    const auto has_folder = [&] {
        jvm.check_running();
        folder = own_folder_of(jvm, shared);
        return !folder.empty();
    };
    if (!wait_until(has_folder, deadline - now())) {
        throw Error("JVM {} has no folder in {}: it is still starting, attaching is switched off, or it was deleted",
                    pid_, shared.string());
    }
    const Descriptor turn = take_turn(jvm, shared, deadline);
    auto [listener, port] = listen_on_loopback(jvm);
    const Invitation invitation(jvm, folder, port);
    Switchboard switchboard(std::move(listener), invitation.greeting());
    // A JVM rests for a moment after each waking, and would miss a single one.
    const auto has_called = [&] {
        jvm.check_running();
        socket_ = switchboard.take_jvm();
        if (!socket_) wake_jvms(jvm, shared);
        return static_cast<bool>(socket_);
    };
    if (wait_until(has_called, std::max(deadline - now(), 1.0))) return;
    if (switchboard.had_callers()) throw Error("what called back for JVM {} did not know its key", pid_);
    throw Error("JVM {} did not call back in time; it may be in a long pause, or its loopback interface is down", pid_);
}

std::string OpenJ9Connection::send(const std::string& request, std::string_view what, double seconds) const {
    constexpr size_t longest_answer = 1 << 20;
    if (::send(socket_.get(), request.c_str(), request.size() + 1, MSG_NOSIGNAL) != std::ssize(request) + 1)
        throw_errno("JVM {} did not take the command", pid_);
    std::string answer;
    const auto has_answered = [&] {
        if (!receive_message(socket_, answer, longest_answer, 20))
            throw Error("JVM {} closed the connection without an answer; it may have ended", pid_);
        if (answer.size() > longest_answer)
            throw Error("the answer of JVM {} is longer than the limit of {}", pid_, format_bytes(longest_answer));
        return answer.ends_with('\0');
    };
    if (!wait_until(has_answered, seconds))
        throw Error("JVM {} did not finish '{}' within {}", pid_, what, format_seconds(seconds));
    answer.pop_back();
    return answer;
}

AttachedJvm::Answer OpenJ9Connection::load_agent(const Path& library, const std::string& options,
                                                 double seconds) const {
    static const RE2 refusal(R"(ATTACH_ERR AgentInitializationException(-?\d+))");
    const std::string answer =
        send(fmt::format("ATTACH_LOADAGENTPATH({},{})", library.string(), options), "load", seconds);
    std::string result = "0";
    if (answer == "ATTACH_ACK" || RE2::FullMatch(answer, refusal, &result)) return {0, result};
    const bool is_load_failure = answer.starts_with("ATTACH_ERR AgentLoadException");
    return {1, is_load_failure ? "it cannot load the file, or runs with -XX:-EnableDynamicAgentLoading" : answer};
}

AttachedJvm::Answer OpenJ9Connection::diagnose(const std::string& command, double seconds) const {
    const std::string answer = send("ATTACH_DIAGNOSTICS:" + command, command.substr(0, command.find(',')), seconds);
    if (std::string result = diagnostic_property(answer, "string_result"); !result.empty()) return {0, result};
    const std::string reason = diagnostic_property(answer, "errormsg");
    return {1, reason.empty() ? answer : reason};
}

}  // namespace perfgap::os
