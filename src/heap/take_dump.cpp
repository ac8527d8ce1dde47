#include "heap/take_dump.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/destination.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "heap/formats/cursor.h"
#include "os/attach/attach.h"
#include "os/attach/openj9_attach.h"
#include "os/waiting.h"

namespace perfgap::heap {
namespace {

// The moment that a dump shows does not come again, so even another dump is replaced only on request.
OutputKind replaceable_by(const DumpRequest& request) {
    return {"a heap dump", [&request](std::string_view content) {
                if (request.overwrite) return is_dump(content);
                throw Error("{} exists; choose another name{}", request.file.string(),
                            is_dump(content) ? ", or replace it with --force" : "");
            }};
}

// The dump under another name, until it is complete.
class UnfinishedDump {
public:
    explicit UnfinishedDump(const DumpRequest& request)
        : destination_(request.file, replaceable_by(request)), name_(draft_beside(destination_.file())) {
        create();
    }
    UnfinishedDump(const UnfinishedDump&) = delete;
    ~UnfinishedDump() { unlink(name_.c_str()); }

    // Makes the JVM's file ours without copying it. False if it is on another file system.
    bool adopt(const DumpFile& dump, uid_t jvm_user) {
        const int file = dump.plain.get();
        struct stat status{};
        if (fstat(file, &status) != 0 || status.st_uid != jvm_user) return false;
        if (fchown(file, geteuid(), getegid()) != 0 || fchmod(file, 0600) != 0) return false;
        unlink(name_.c_str());
        const std::string source = fmt::format("/proc/self/fd/{}", file);
        if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
            create();
            return false;
        }
        file_ = Descriptor(fcntl(file, F_DUPFD_CLOEXEC, 0));
        return true;
    }

    // Most of a core is zeros, which take no room as holes.
    void append(std::string_view bytes) const {
        constexpr size_t block_bytes = 1 << 20;
        for (size_t at = 0; at < bytes.size(); at += block_bytes) {
            const std::string_view block = bytes.substr(at, block_bytes);
            if (block.find_first_not_of('\0') != std::string_view::npos) {
                write_all(file_.get(), block, destination_.name());
            } else if (ftruncate(file_.get(), lseek(file_.get(), std::ssize(block), SEEK_CUR)) != 0) {
                throw_errno("cannot write {}", destination_.name().string());
            }
        }
    }

    void finish() const { destination_.replace_with(name_); }

private:
    void create() {
        file_ = Descriptor(open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file_) throw_errno("cannot write {}", destination_.name().string());
    }

    Destination destination_;
    Path name_;
    Descriptor file_;
};

std::string gzip_member(std::string_view bytes) {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> encoder(
        libdeflate_alloc_compressor(1), libdeflate_free_compressor);
    if (!encoder) throw std::bad_alloc();
    std::string member(libdeflate_gzip_compress_bound(encoder.get(), bytes.size()), '\0');
    member.resize(libdeflate_gzip_compress(encoder.get(), bytes.data(), bytes.size(), member.data(), member.size()));
    return member;
}

// A JVM could compress too, but it would stay paused for that long. Small members can be read in parallel.
void copy_dump(const DumpFile& dump, bool compress, const UnfinishedDump& output, const Progress& progress) {
    constexpr size_t member_bytes = 1 << 20, members_at_once = 32;
    for (Cursor cursor(dump, 0); cursor.offset() < dump.size;) {
        os::wait_until([] { return true; });  // throws after Ctrl-C
        progress(compress ? "compressing" : "copying", static_cast<double>(cursor.offset()) / dump.size);
        const std::string_view bytes =
            cursor.text(std::min(member_bytes * members_at_once, dump.size - cursor.offset()));
        if (!compress) {
            output.append(bytes);
            continue;
        }
        std::vector<std::string> members((bytes.size() + member_bytes - 1) / member_bytes);
        parallel_for(members.size(),
                     [&](size_t i) { members[i] = gzip_member(bytes.substr(i * member_bytes, member_bytes)); });
        for (const std::string& member : members) output.append(member);
    }
}

bool sees_same_folder(const os::ReachedProcess& jvm, const Path& folder) {
    struct stat ours{}, theirs{};
    return stat(folder.c_str(), &ours) == 0 && fstat(jvm.open(folder, O_PATH).get(), &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

bool is_in_memory(const os::ReachedProcess& jvm, const Path& folder) {
    struct statfs system{};
    return fstatfs(jvm.open(folder, O_PATH).get(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

std::unique_ptr<os::ExchangeFolder> make_folder_in(const os::AttachedJvm& jvm, const Path& parent) {
    if (jvm.is_openj9() && !os::OpenJ9Connection::can_name(parent))
        throw Error("OpenJ9 cannot be told to write in {}, whose name has a comma or %", parent.string());
    return std::make_unique<os::ExchangeFolder>(jvm, parent);
}

std::unique_ptr<os::ExchangeFolder> make_folder_in(const os::ReachedProcess& ruby, const Path& parent) {
    return std::make_unique<os::ExchangeFolder>(ruby, parent);
}

template <typename Process>
std::unique_ptr<os::ExchangeFolder> make_staging_folder(const Process& jvm, const DumpRequest& request) {
    if (!request.via.empty()) return make_folder_in(jvm, "/" / request.via);
    const Path destination = std::filesystem::canonical(std::filesystem::absolute(request.file).parent_path());
    std::error_code unknown;
    const Path working_folder = std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", jvm.pid()), unknown);
    std::vector<Path> places;
    if (sees_same_folder(jvm, destination)) places.push_back(destination);
    std::string failures;
    for (const Path& place : {Path("/tmp"), Path("/var/tmp"), working_folder}) {
        // A file there would count against the JVM's memory limit, and could get it killed.
        if (is_in_memory(jvm, place)) {
            failures += fmt::format("\n  {} is held in memory", place.string());
        } else if (!place.empty()) {
            places.push_back(place);
        }
    }
    for (const Path& place : places) {
        try {
            return make_folder_in(jvm, place);
        } catch (const Error& error) {
            failures += fmt::format("\n  {}", error.what());
        }
    }
    throw Error("found no folder for {} to write the dump in; name one of its own with --via:{}", jvm.title(),
                failures);
}

bool is_compressed(const Path& file) { return to_lower(file.extension().string()) == ".gz"; }

std::string format_suffix(const Path& file) {
    return to_lower((is_compressed(file) ? file.stem() : file).extension().string());
}

bool wants_core(const DumpRequest& request) { return format_suffix(request.file) != ".phd"; }

std::string core_pattern() { return std::string(trim(read_file("/proc/sys/kernel/core_pattern"))); }

// Each returns the JVM's complaint if it wrote no dump.
std::optional<std::string> ask_hotspot(const os::AttachedJvm& jvm, const Path& file, const DumpRequest& request) {
    const auto answer = jvm.send("dumpheap", {file, request.keep_dead_objects ? "-all" : "-live"}, request.seconds);
    const bool written = answer.status == 0 && answer.text.find("Heap dump file created") != std::string::npos;
    return written ? std::nullopt : std::optional(answer.text);
}

// `compact` collects garbage first. The JVM names the file that it wrote, or in its place says why it could not.
std::optional<std::string> ask_openj9(const os::AttachedJvm& jvm, const Path& file, const DumpRequest& request) {
    const bool as_core = wants_core(request);
    const std::string command =
        fmt::format("Dump.{},{},request=exclusive{}+prepwalk{}", as_core ? "system" : "heap", file.string(),
                    request.keep_dead_objects ? "" : "+compact", as_core ? "" : ",opts=PHD");
    const os::OpenJ9Connection connection(jvm, std::min(request.seconds, 10.0));
    os::AttachedJvm::Answer answer;
    try {
        answer = connection.diagnose(command, request.seconds);
    } catch (const os::Interrupted&) {
        throw;
    } catch (const Error& error) {
        // Unlike HotSpot, it makes the folder again.
        throw Error("{}; if it writes the dump after all, delete {}", error.what(), file.parent_path().string());
    }
    const bool written = answer.status == 0 && jvm.open(file, O_PATH | O_NOFOLLOW);
    return written ? std::nullopt : std::optional(answer.text);
}

// Returns the request with the folder that a core must pass through, which the JVM cannot move to another file system.
DumpRequest checked_for_openj9(const os::AttachedJvm& jvm, DumpRequest request) {
    if (format_suffix(request.file) == ".hprof") {
        throw Error(
            "JVM {} is OpenJ9, which writes no HPROF; name the file .dmp for a system core, or .phd for a "
            "smaller dump without the values of fields",
            jvm.pid());
    }
    if (!wants_core(request)) return request;
    if (const std::string obstacle = why_no_cores(jvm.pid()); !obstacle.empty())
        throw Error("JVM {} cannot write a system core: {}; a file that ends in .phd needs none", jvm.pid(), obstacle);
    if (const std::string pattern = core_pattern(); request.via.empty() && pattern.starts_with('/'))
        request.via = Path(pattern.substr(0, pattern.find('%'))).parent_path();
    return request;
}

void deliver(const os::ExchangeFolder& staging, const std::string& name, uid_t writer, const DumpRequest& request,
             UnfinishedDump& output, const Progress& progress) {
    DumpFile dump{staging.path() / name, staging.open(name, O_RDONLY)};
    dump.size = std::max<off_t>(0, lseek(dump.plain.get(), 0, SEEK_END));
    const bool compress = is_compressed(request.file);
    if (compress || !output.adopt(dump, writer)) copy_dump(dump, compress, output, progress);
    output.finish();
}

void take_ruby_dump(const os::ReachedProcess& ruby, const DumpRequest& request, UnfinishedDump& output,
                    const Progress& progress) {
    os::check_takes_dump_requests(ruby);
    const std::unique_ptr<os::ExchangeFolder> staging = make_staging_folder(ruby, request);
    const std::string complaint = os::request_ruby_dump(ruby, *staging, !request.keep_dead_objects, request.seconds);
    if (!complaint.empty()) {
        throw Error("{} could not write the dump in {} (--via chooses another folder): {}", ruby.title(),
                    staging->path().parent_path().string(), complaint);
    }
    deliver(*staging, os::ruby_dump_name, ruby.credentials().user, request, output, progress);
}

}  // namespace

// It forks, and has the kernel write the child's core.
std::string why_no_cores(pid_t pid) {
    if (const std::string pattern = core_pattern(); pattern.starts_with('|') || pattern.starts_with('@'))
        return fmt::format("kernel.core_pattern hands every core to another program ({})", pattern);
    rlimit limit{};
    if (prlimit(pid, RLIMIT_CORE, nullptr, &limit) != 0 || limit.rlim_max == RLIM_INFINITY) return {};
    return fmt::format("the hard limit on cores is {}, which `prlimit --core=unlimited` lifts",
                       format_bytes(limit.rlim_max));
}

void take_dump(const DumpRequest& request, const Progress& progress) {
    const os::InterruptScope clean_up_when_interrupted;
    // All that can fail is tried before the JVM is paused.
    UnfinishedDump output(request);
    if (const os::ReachedProcess process(request.pid); process.is_ruby())
        return take_ruby_dump(process, request, output, progress);
    const os::AttachedJvm jvm(request.pid, std::min(request.seconds, 10.0));
    const std::unique_ptr<os::ExchangeFolder> staging =
        make_staging_folder(jvm, jvm.is_openj9() ? checked_for_openj9(jvm, request) : request);

    const std::string name = !jvm.is_openj9() ? "heap.hprof" : wants_core(request) ? "heap.dmp" : "heap.phd";
    if (const auto complaint = (jvm.is_openj9() ? ask_openj9 : ask_hotspot)(jvm, staging->path() / name, request)) {
        throw Error("JVM {} could not write the dump in {} (--via chooses another folder): {}", request.pid,
                    staging->path().parent_path().string(), trim(*complaint));
    }
    deliver(*staging, name, jvm.credentials().user, request, output, progress);
}

}  // namespace perfgap::heap
