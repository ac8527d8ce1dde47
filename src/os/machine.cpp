#include "os/machine.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "os/waiting.h"

namespace perfgap::os {
namespace {

utsname system_names() {
    utsname names{};
    uname(&names);
    return names;
}

void spin(const std::stop_token& stop, double share) {
    constexpr double period = 0.01;
    while (!stop.stop_requested()) {
        const double until = now() + period * share;
        while (now() < until && !stop.stop_requested()) continue;
        std::this_thread::sleep_for(std::chrono::duration<double>(period * (1 - share)));
    }
}

}  // namespace

std::string cpu_model() {
    const std::string info = read_file("/proc/cpuinfo");
    std::string name, part;
    if (RE2::PartialMatch(info, R"((?m)^(?:model name|cpu)\s*: (.+)$)", &name)) return name;
    // Arm cores have only numbers.
    if (RE2::PartialMatch(info, R"((?s)CPU implementer\s*: (\w+).*?CPU part\s*: (\w+))", &name, &part)) {
        return fmt::format("{} implementer {} part {}", system_names().machine, name, part);
    }
    return system_names().machine;
}

std::string kernel_release() { return system_names().release; }

double load_average() {
    double average = 0;
    getloadavg(&average, 1);
    return average;
}

bool may_run_on(int cpu) {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    return CPU_ISSET(cpu, &allowed);
}

void check_room_for(const Path& file) {
    check_room_for(Descriptor(open(file.c_str(), O_PATH | O_CLOEXEC)), file, 0, geteuid());
}

void check_room_for(const Descriptor& file, const Path& name, pid_t writer, uid_t user) {
    constexpr uint64_t least_room = 64 << 10;
    struct statvfs disk{};
    struct stat status{};
    if (fstatvfs(file.get(), &disk) != 0 || fstat(file.get(), &status) != 0) return;
    const uint64_t free_blocks = user == 0 ? disk.f_bfree : disk.f_bavail;
    if (disk.f_blocks > 0 && free_blocks * disk.f_frsize < least_room) {
        throw Error("cannot write {}: the disk is full ({})", name.string(), std::strerror(ENOSPC));
    }
    rlimit limit{};
    if (prlimit(writer, RLIMIT_FSIZE, nullptr, &limit) == 0 && static_cast<rlim_t>(status.st_size) >= limit.rlim_cur) {
        throw Error("cannot write {}: {}; see ulimit -f", name.string(), std::strerror(EFBIG));
    }
}

Spinner::Spinner(double cpus) {
    constexpr double negligible = 0.05;
    for (int i = 0; cpus - i > negligible; ++i) threads_.emplace_back(spin, std::min(cpus - i, 1.0));
}

}  // namespace perfgap::os
