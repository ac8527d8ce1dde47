#include "os/attach/attached_recording.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "os/attach/openj9_attach.h"
#include "os/machine.h"
#include "os/processes/proc.h"
#include "os/waiting.h"
#include "recording/encoding.h"

namespace perfgap::os {
namespace {

constexpr double longest_load_seconds = 30;

bool can_open_our_file(const AttachedJvm& jvm, const Path& file, int flags) {
    struct stat ours{}, theirs{};
    return stat(file.c_str(), &ours) == 0 && fstat(jvm.open(file, flags | O_NONBLOCK).get(), &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

bool forbids_execution(const AttachedJvm& jvm, const Path& path) {
    struct statvfs mount{};
    return fstatvfs(jvm.open(path, O_PATH).get(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
}

// The dynamic loader knows a library by its name, even after the file has gone. Empty if the agent is not loaded.
Path loaded_agent(pid_t pid) {
    static const RE2 mapping(R"((?m)^[^/\n]*(/.*/libperfgap_jvm\.so)(?: \(deleted\))?$)", RE2::Latin1);
    std::string path;
    RE2::PartialMatch(read_file(fmt::format("/proc/{}/maps", pid)), mapping, &path);
    return path;
}

// JDK 8 answers with the bare number.
std::optional<int> agent_result(const AttachedJvm::Answer& answer) {
    static const RE2 result(R"(\s*(?:return code: )?(-?\d+)\s*)");
    int code = 0;
    return answer.status == 0 && RE2::FullMatch(answer.text, result, &code) ? std::optional(code) : std::nullopt;
}

AttachedJvm::Answer load_into(const AttachedJvm& jvm, const Path& library, const std::string& options) {
    if (jvm.is_openj9()) return OpenJ9Connection(jvm).load_agent(library, options, longest_load_seconds);
    // JDK 25 refuses while it starts. In older ones the agent itself waits.
    AttachedJvm::Answer answer;
    const auto has_tried = [&] {
        answer = jvm.send("load", {library, "true", options}, longest_load_seconds);
        return answer.text.find("only permitted in the live phase") == std::string::npos;
    };
    if (!wait_until(has_tried, longest_load_seconds)) throw Error("JVM {} is still starting", jvm.pid());
    return answer;
}

}  // namespace

AttachedRecording::AttachedRecording(pid_t pid, const AgentSettings& settings,
                                     const std::function<void(const Descriptor&)>& before_load)
    : header_(recording_header(settings)),
      path_(std::filesystem::weakly_canonical(std::filesystem::absolute(settings.recording))),
      jvm_(pid) {
    const Path unfinished = draft_beside(path_);
    file_ = create_recording(unfinished, header_);
    try {
        if (can_open_our_file(jvm_, unfinished, O_RDWR)) {
            if (before_load) before_load(file_);
            load_agent(unfinished);
        } else {
            const std::string name = "recording";
            staged_file_ = staging().open(name, O_RDWR | O_CREAT | O_EXCL);
            write_all(staged_file_.get(), header_, staging().path() / name);
            copied_ = std::ssize(header_);
            if (before_load) before_load(staged_file_);
            load_agent(staging().path() / name);
        }
        agent_took_lock_ = agents_are_writing(agents_file());
        if (!agent_took_lock_) check_room();  // its first write may have failed
        std::filesystem::rename(unfinished, path_);
    } catch (const std::exception&) {
        ask_to_end();  // the JVM may yet load the agent
        unlink(unfinished.c_str());
        throw;
    }
    staging_.reset();  // the JVM has opened what it needs, so nothing is left behind if this process is killed
}

ExchangeFolder& AttachedRecording::staging() {
    if (!staging_) staging_ = std::make_unique<ExchangeFolder>(jvm_, "/tmp");
    return *staging_;
}

Path AttachedRecording::library_for_jvm() {
    if (Path loaded = loaded_agent(jvm_.pid()); !loaded.empty()) return loaded;
    Path ours = installed_agent();
    const bool can_be_named = !jvm_.is_openj9() || OpenJ9Connection::can_name(ours);
    if (can_be_named && can_open_our_file(jvm_, ours, O_RDONLY) && !forbids_execution(jvm_, ours)) return ours;
    if (forbids_execution(jvm_, "/tmp")) {
        throw Error(
            "JVM {} cannot load {}, nor a copy in its /tmp, which is mounted noexec; let the JVM read perfgap's "
            "library at that path, or mount its /tmp with exec",
            jvm_.pid(), ours.string());
    }
    Path copy = staging().path() / ours.filename();
    write_all(staging().open(ours.filename(), O_WRONLY | O_CREAT | O_EXCL).get(), read_file(ours), copy);
    return copy;
}

void AttachedRecording::load_agent(const Path& recording_for_jvm) {
    using recording::AttachResult;
    const Path library = library_for_jvm();
    const AttachedJvm::Answer answer = load_into(jvm_, library, recording::escape_path(recording_for_jvm.native()));
    const std::optional<int> result = agent_result(answer);
    const auto is = [&](AttachResult expected) { return result == static_cast<int>(expected); };
    if (is(AttachResult::started)) return;
    if (is(AttachResult::busy)) {
        throw Error("JVM {} is being recorded already; wait until that recording has ended", jvm_.pid());
    }
    if (is(AttachResult::bad_file)) {
        throw Error(
            "JVM {} could not open the recording, or holds the agent of another version of perfgap; its "
            "standard error says which",
            jvm_.pid());
    }
    if (is(AttachResult::unsupported)) throw Error("JVM {} is still starting, or offers no JVMTI", jvm_.pid());
    throw Error("JVM {} did not load the agent {}: {}", jvm_.pid(), library.string(), trim(answer.text));
}

void AttachedRecording::collect() {
    if (!staged_file_) return;
    std::array<char, 1 << 16> bytes;
    for (ssize_t size = 0; (size = pread(staged_file_.get(), bytes.data(), bytes.size(), copied_)) > 0;
         copied_ += size) {
        write_all(file_.get(), {bytes.data(), static_cast<size_t>(size)}, path_);
    }
}

void AttachedRecording::check_room() const {
    const Path name = staged_file_ ? Path(fmt::format("in the /tmp of JVM {}", jvm_.pid())) : path_;
    check_room_for(agents_file(), name, jvm_.pid(), jvm_.credentials().user);
}

void AttachedRecording::explain_stop() const {
    check_room();
    throw Error("the agent in JVM {} has stopped; the JVM's standard error says why", jvm_.pid());
}

bool AttachedRecording::jvm_is_running() const {
    const std::optional<ProcessStat> process = process_stat(jvm_.pid());
    return process && process->rss > 0;
}

}  // namespace perfgap::os
