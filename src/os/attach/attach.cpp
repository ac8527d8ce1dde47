#include "os/attach/attach.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>
#include <sstream>

#include "base/text.h"
#include "base/units.h"
#include "os/waiting.h"

namespace perfgap::os {
namespace {

constexpr int ruby_dump_signal = 61;

Path path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// Empty if the process has gone. Reading through its descriptor never reaches a later process with the same number.
std::string entry_of(const Descriptor& process, const Path& name) {
    std::ostringstream text;
    text << std::ifstream(path_of(process) / name).rdbuf();
    return text.str();
}

std::vector<std::string> status_words(const std::string& status, const std::string& label) {
    const size_t at = status.find("\n" + label + ":");
    if (at == std::string::npos) return {};
    const size_t begin = at + label.size() + 2;
    std::istringstream line(status.substr(begin, status.find('\n', begin) - begin));
    return {std::istream_iterator<std::string>(line), {}};
}

// Throws unless the process runs.
std::string running_status(const Descriptor& process, pid_t pid) {
    std::string status = entry_of(process, "status");
    const std::vector<std::string> state = status_words(status, "State");
    if (state.empty() || state[0] == "Z" || state[0] == "X") throw Error("process {} has ended", pid);
    if (state[0] == "T") throw Error("process {} is stopped; resume it with kill -CONT {}", pid, pid);
    return status;
}

Credentials credentials_in(const std::string& status) {
    Credentials result{static_cast<uid_t>(std::stoul(status_words(status, "Uid").at(1))),
                       static_cast<gid_t>(std::stoul(status_words(status, "Gid").at(1))),
                       {}};
    for (const std::string& group : status_words(status, "Groups")) result.groups.push_back(std::stoul(group));
    return result;
}

// The first mapped file with this in its path.
std::optional<Path> mapped_file(const std::string& maps, std::string_view part) {
    for (const std::string_view line : split_lines(maps)) {
        if (line.find(part) != std::string_view::npos) return line.substr(line.find('/'));
    }
    return std::nullopt;
}

// OpenJ9's libjvm.so lies in lib/server like HotSpot's, but has a twin in lib/j9vm.
bool is_loading_openj9(const Descriptor& process, const Path& library) {
    std::error_code unknown;
    const Path twin = library.parent_path().parent_path() / "j9vm" / "libjvm.so";
    return library.filename() == "libjvm.so" && exists(path_of(process) / "root" / twin.relative_path(), unknown);
}

// Returns the path of its libjvm.so or, for OpenJ9, of the library that this one loads.
Path wait_for_jvm(const Descriptor& process, pid_t pid, double deadline) {
    std::optional<Path> library;
    std::string name;
    const auto is_decided = [&] {
        running_status(process, pid);
        const std::string maps = entry_of(process, "maps");
        library = mapped_file(maps, "/libj9vm");
        if (!library) library = mapped_file(maps, "/libjvm.so");
        if (library && is_loading_openj9(process, *library)) return false;
        name = trim(entry_of(process, "comm"));
        return library || name != "java";  // the launcher loads the JVM a moment after it starts
    };
    if (!wait_until(is_decided, deadline - now()) && library) throw Error("JVM {} is still starting", pid);
    if (!library) throw Error("process {} ({}) is not a HotSpot JVM, nor OpenJ9", pid, name);
    return *library;
}

// The JVM's options in the order in which it reads them, with spaces between. OpenJ9 has two variables of its own.
std::string options_of(const Descriptor& process) {
    const std::string environment = entry_of(process, "environ");
    const auto variable = [&](std::string_view prefix) {
        for (const std::string_view entry : split(environment, '\0')) {
            if (entry.starts_with(prefix)) return std::string(entry.substr(prefix.size())) + ' ';
        }
        return std::string();
    };
    std::string options = variable("JAVA_TOOL_OPTIONS=") + variable("OPENJ9_JAVA_OPTIONS=") +
                          variable("IBM_JAVA_OPTIONS=") + variable("JDK_JAVA_OPTIONS=") + entry_of(process, "cmdline") +
                          variable("_JAVA_OPTIONS=");
    std::ranges::replace(options, '\0', ' ');
    return options;
}

// The last that is one of `choices`.
std::string_view last_option(const Descriptor& process, std::initializer_list<std::string_view> choices) {
    const std::string options = options_of(process);
    std::string_view last;
    for (const std::string_view option : split(options, ' ')) {
        if (const auto* choice = std::ranges::find(choices, option); choice != choices.end()) last = *choice;
    }
    return last;
}

// Options may come from files too, so the JVM's counters know best. Without them the command line has to do.
bool refuses_attach(const AttachedJvm& jvm, const Descriptor& process) {
    const std::optional<Path> counters = mapped_file(entry_of(process, "maps"), "/hsperfdata_");
    const Descriptor file = counters ? jvm.open(*counters, O_RDONLY | O_NONBLOCK) : Descriptor();
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(0, pread(file.get(), bytes.data(), bytes.size(), 0)));
    // The value follows the name and its padding, and its first digit says whether the JVM takes commands.
    constexpr std::string_view name = "sun.rt.jvmCapabilities";
    if (const size_t at = bytes.find(name); at != std::string::npos) {
        const size_t value = bytes.find_first_not_of('\0', at + name.size());
        if (value != std::string::npos) return bytes[value] == '0';
    }
    constexpr std::string_view disabled = "-XX:+DisableAttachMechanism";
    return last_option(process, {disabled, "-XX:-DisableAttachMechanism"}) == disabled;
}

bool catches_signal(const std::string& status, int signal) {
    const std::vector<std::string> caught = status_words(status, "SigCgt");
    return !caught.empty() && (std::stoull(caught[0], nullptr, 16) >> (signal - 1) & 1) != 0;
}

bool has_signal_dispatcher(const Descriptor& process) {
    std::error_code gone;
    for (std::filesystem::directory_iterator task(path_of(process) / "task", gone), end; task != end;
         task.increment(gone)) {
        const std::string name = entry_of(process, "task" / task->path().filename() / "comm");
        if (name.starts_with("Signal Dispatch") || name.starts_with("Signal ..atcher")) return true;  // from JDK 26
    }
    return false;
}

// The file that tells a JVM that a SIGQUIT asks it to listen, and not to print its threads. A JVM that listens already
// prints them all the same, so commands take turns by a lock on this file. A Ruby reads its request from one.
class AttachTrigger {
public:
    AttachTrigger(const ReachedProcess& jvm, std::string_view name, double deadline)
        : jvm_(jvm),
          folder_(jvm.open("/tmp", O_PATH | O_DIRECTORY)),
          name_(fmt::format("{}{}", name, jvm.inner_pid())) {
        if (!wait_until([this] { return take_turn(); }, std::max(deadline - now(), 1.0)))
            throw Error("{} has not answered another perfgap in time; it may be in a long pause", jvm.title());
    }
    AttachTrigger(const AttachTrigger&) = delete;
    ~AttachTrigger() {
        const ActingAs jvm_user(jvm_.credentials());
        unlinkat(folder_.get(), name_.c_str(), 0);
    }

    void write(std::string_view text) const {
        struct stat status{};
        if (fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
            status.st_uid != jvm_.credentials().user || ftruncate(file_.get(), 0) != 0)
            throw Error("/tmp/{} is not a file of the user of {}; remove it", name_, jvm_.title());
        write_all(file_.get(), text, name_);
    }

private:
    bool take_turn() {
        const ActingAs jvm_user(jvm_.credentials());
        const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
        file_ = Descriptor(openat(folder_.get(), name_.c_str(), flags, 0600));
        if (!file_) throw_errno("{} needs to write in its /tmp to take commands", jvm_.title());
        if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
        struct stat status{};
        return fstat(file_.get(), &status) == 0 && status.st_nlink > 0;  // the one before may just have removed it
    }

    const ReachedProcess& jvm_;
    Descriptor folder_, file_;
    std::string name_;
};

std::string attach_request(const std::string& command, std::vector<std::string> arguments) {
    constexpr size_t argument_count = 3, longest_argument = 1024;
    if (arguments.size() > argument_count) throw Error("a JVM takes at most {} arguments", argument_count);
    arguments.resize(argument_count);
    std::string request = std::string("1\0", 2) + command + '\0';
    for (const std::string& argument : arguments) {
        if (argument.size() > longest_argument || argument.find('\0') != std::string::npos)
            throw Error("a JVM takes arguments of at most {} bytes, and no zero bytes: {}", longest_argument, argument);
        request += argument + '\0';
    }
    return request;
}

// Appends what has arrived. True once the other side has closed.
bool receive_available(const Descriptor& socket, std::string& received) {
    std::array<char, 1 << 14> block;
    for (pollfd readable{socket.get(), POLLIN, 0}; poll(&readable, 1, 20) > 0;) {
        const ssize_t count = read(socket.get(), block.data(), block.size());
        if (count <= 0) return count == 0 || errno != EAGAIN;
        received.append(block.data(), count);
        if (received.size() > size_t{1} << 30) throw Error("the JVM's answer is longer than the limit of 1 GiB");
    }
    return false;
}

}  // namespace

ReachedProcess::ReachedProcess(pid_t pid)
    : pid_(pid), process_(::open(fmt::format("/proc/{}", pid).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    if (!process_) throw Error("there is no process {}", pid);
    const std::string status = running_status(process_, pid);
    if (const std::string leader = status_words(status, "Tgid").at(0); leader != std::to_string(pid))
        throw Error("{} is a thread; its process is {}", pid, leader);
    const std::vector<std::string> numbers = status_words(status, "NSpid");
    inner_pid_ = numbers.empty() ? pid : std::stoi(numbers.back());
    credentials_ = credentials_in(status);
    if (geteuid() != 0 && (credentials_.user != geteuid() || credentials_.group != getegid())) {
        throw Error("process {} runs as user {} and group {}; run perfgap as those, or as root", pid, credentials_.user,
                    credentials_.group);
    }
    root_ = Descriptor(openat(process_.get(), "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!root_) throw_errno("cannot look into process {}, which may take CAP_SYS_PTRACE", pid);
    std::error_code unknown;
    const Path program = std::filesystem::read_symlink(path_of(process_) / "exe", unknown);
    is_ruby_ = program.filename().native().starts_with("ruby");
}

std::string ReachedProcess::title() const { return fmt::format("{} {}", is_ruby_ ? "Ruby" : "JVM", pid_); }

AttachedJvm::AttachedJvm(pid_t pid, double seconds) : ReachedProcess(pid) {
    const double deadline = now() + seconds;
    const Path library = wait_for_jvm(process_, pid, deadline);
    is_openj9_ = library.filename().native().starts_with("libj9vm");
    if (is_openj9_) return;  // it listens unasked
    // JDK 9 moved the library from lib/ARCHITECTURE/server to lib/server.
    if (!connect()) start_listener(library.parent_path().parent_path().filename() == "lib", deadline);
}

void ReachedProcess::check_running() const { running_status(process_, pid_); }

std::string AttachedJvm::property(std::string_view name) const {
    const std::string options = options_of(process_), prefix = fmt::format("-D{}=", name);
    std::string value;
    for (const std::string_view option : split(options, ' ')) {
        if (option.starts_with(prefix)) value = option.substr(prefix.size());
    }
    return value;
}

void AttachedJvm::start_listener(bool names_its_threads, double deadline) const {
    const std::string_view signals =
        last_option(process_, {"-Xrs", "-XX:+ReduceSignalUsage", "-XX:-ReduceSignalUsage"});
    const bool leaves_signals_alone = !signals.empty() && signals != "-XX:-ReduceSignalUsage";
    bool listens = false;
    // A JVM that starts catches the signal before it can act on it. With -Xrs it never does, and listens unasked.
    const auto is_ready = [&] {
        const bool handles_signal = catches_signal(running_status(process_, pid_), SIGQUIT) && !leaves_signals_alone &&
                                    (!names_its_threads || has_signal_dispatcher(process_));
        if (refuses_attach(*this, process_)) throw Error("JVM {} runs with -XX:+DisableAttachMechanism", pid_);
        listens = static_cast<bool>(connect());
        return listens || handles_signal;
    };
    if (!wait_until(is_ready, deadline - now())) {
        if (!leaves_signals_alone)
            throw Error("JVM {} does not handle SIGQUIT: it is still starting, or runs with -Xrs", pid_);
        throw Error("JVM {} runs with -Xrs, and its socket /tmp/.java_pid{} is missing; only a restart makes a new one",
                    pid_, inner_pid_);
    }
    if (listens) return;
    const AttachTrigger trigger(*this, ".attach_pid", deadline);
    if (connect()) return;
    running_status(process_, pid_);
    if (kill(pid_, SIGQUIT) != 0) throw_errno("cannot signal JVM {}", pid_);
    const auto has_answered = [&] {
        running_status(process_, pid_);
        return static_cast<bool>(connect());
    };
    if (!wait_until(has_answered, std::max(deadline - now(), 1.0))) {
        throw Error(
            "JVM {} did not open its socket /tmp/.java_pid{} in time; it may be in a long pause, or the socket "
            "was deleted",
            pid_, inner_pid_);
    }
}

// Empty if nothing listens.
Descriptor AttachedJvm::connect() const {
    const Path name = fmt::format("/tmp/.java_pid{}", inner_pid_);
    const Descriptor file = open(name, O_PATH | O_NOFOLLOW);
    if (!file) return {};
    struct stat status{};
    if (fstat(file.get(), &status) != 0 || !S_ISSOCK(status.st_mode) || status.st_uid != credentials_.user) {
        throw Error("{} is not a socket of the user of JVM {}; someone else may have put it there", name.string(),
                    pid_);
    }
    Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path_of(file).string().copy(address.sun_path, sizeof address.sun_path - 1);
    const ActingAs jvm_user(credentials_);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        if (errno == ECONNREFUSED) return {};
        if (errno == EAGAIN) throw Error("JVM {} is busy with other tools' commands", pid_);
        throw_errno("cannot connect to JVM {}", pid_);
    }
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != pid_)
        throw Error("{} is served by another process than JVM {}; do two containers share /tmp?", name.string(), pid_);
    return socket;
}

AttachedJvm::Answer AttachedJvm::send(const std::string& command, const std::vector<std::string>& arguments,
                                      double seconds) const {
    const std::string request = attach_request(command, arguments);
    const Descriptor socket = connect();
    if (!socket) throw Error("JVM {} no longer listens; it may have ended", pid_);
    if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request))
        throw_errno("JVM {} did not take the command", pid_);
    std::string received;
    if (!wait_until([&] { return receive_available(socket, received); }, seconds))
        throw Error("JVM {} did not finish '{}' within {}", pid_, command, format_seconds(seconds));
    const size_t line_end = received.find('\n');
    const std::optional<double> status = parse_number(std::string_view(received).substr(0, line_end));
    if (line_end == std::string::npos || !status || std::abs(*status) > 1e9)
        throw Error("JVM {} closed the connection without an answer; it may have ended", pid_);
    return {static_cast<int>(*status), received.substr(line_end + 1)};
}

Descriptor ReachedProcess::open(const Path& path, int flags) const {
    const ActingAs jvm_user(credentials_);
    const open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC), .mode = 0, .resolve = RESOLVE_IN_ROOT};
    Descriptor file(static_cast<int>(syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how)));
    if (file || (errno != ENOSYS && errno != EPERM && errno != EAGAIN)) return file;
    // Before Linux 5.6, and under some seccomp filters, an absolute link leads out of the JVM's file system.
    return Descriptor(openat(root_.get(), ("." / path.relative_path()).c_str(), flags | O_CLOEXEC));
}

ExchangeFolder::ExchangeFolder(const ReachedProcess& owner, const Path& parent)
    : owner_(owner.credentials()),
      path_(parent / fmt::format(".perfgap-{:08x}", std::random_device()())),
      parent_(owner.open(parent, O_PATH | O_DIRECTORY)) {
    if (!parent_) throw_errno("{} cannot open {}", owner.title(), parent.string());
    const ActingAs jvm_user(owner_);
    if (mkdirat(parent_.get(), path_.filename().c_str(), 0700) != 0)
        throw_errno("{} cannot write in {}", owner.title(), parent.string());
    folder_ =
        Descriptor(openat(parent_.get(), path_.filename().c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

ExchangeFolder::~ExchangeFolder() {
    const ActingAs jvm_user(owner_);
    // The JVM may still be making files.
    for (int attempt = 0; attempt < 100; ++attempt) {
        if (unlinkat(parent_.get(), path_.filename().c_str(), AT_REMOVEDIR) == 0 || errno != ENOTEMPTY) return;
        DIR* listing = fdopendir(openat(folder_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (listing == nullptr) return;
        while (const dirent* entry = readdir(listing)) unlinkat(folder_.get(), entry->d_name, 0);
        closedir(listing);
    }
}

Descriptor ExchangeFolder::open(const std::string& name, int flags) const {
    const ActingAs jvm_user(owner_);
    Descriptor file(openat(folder_.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) throw_errno("cannot open {}", (path_ / name).string());
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1)
        throw Error("{} is not the JVM's own regular file", (path_ / name).string());
    return file;
}

void check_takes_dump_requests(const ReachedProcess& ruby) {
    if (mapped_file(entry_of(ruby.process(), "maps"), "/perfgap_ruby.so") &&
        catches_signal(running_status(ruby.process(), ruby.pid()), ruby_dump_signal))
        return;
    throw Error(
        "{} takes no requests: start it with `perfgap record`, or call Perfgap.start in it. Without either, have it "
        "call ObjectSpace.dump_all",
        ruby.title());
}

std::string request_ruby_dump(const ReachedProcess& ruby, const ExchangeFolder& folder, bool collect_first,
                              double seconds) {
    const double deadline = now() + seconds, seconds_to_begin = std::min(seconds, 30.0);
    const AttachTrigger trigger(ruby, ".perfgap_dump", now() + seconds_to_begin);
    trigger.write((collect_first ? "live\n" : "all\n") + folder.path().string());
    check_takes_dump_requests(ruby);
    // Ruby tries other calls again after a signal, but this one would raise Errno::EINTR in the program.
    if (const std::string place = entry_of(ruby.process(), "wchan");
        place == "wait_for_partner" || place == "fifo_open")
        throw Error("{} is waiting to open a named pipe, which a request would interrupt", ruby.title());
    if (kill(ruby.pid(), ruby_dump_signal) != 0) throw_errno("cannot signal {}", ruby.title());
    const auto has_written = [&](const char* name) {
        if (ruby.open(folder.path() / name, O_PATH | O_NOFOLLOW)) return true;
        ruby.check_running();
        return false;
    };
    if (!wait_until([&] { return has_written(ruby_dump_name) || has_written("done"); }, seconds_to_begin))
        throw Error("{} did not begin the dump in time; its main thread may be in a long native call", ruby.title());
    if (!wait_until([&] { return has_written("done"); }, deadline - now()))
        throw Error("{} did not finish the dump within {}", ruby.title(), format_seconds(seconds));
    constexpr size_t longest_complaint = 1 << 16;
    return read_file(path_of(folder.open("done", O_RDONLY)), longest_complaint);
}

}  // namespace perfgap::os
