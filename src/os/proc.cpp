#include "os/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::os {
namespace {

// Empty if the process has gone.
std::string read_entry(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 4096> bytes;
    const ssize_t count = file ? read(file.get(), bytes.data(), bytes.size()) : 0;
    return {bytes.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

std::vector<pid_t> list_ids(const std::string& directory) {
    std::vector<pid_t> ids;
    DIR* listing = opendir(directory.c_str());
    if (listing == nullptr) return ids;
    while (const dirent* entry = readdir(listing)) {
        if (const pid_t id = std::atoi(entry->d_name); id > 0) ids.push_back(id);
    }
    closedir(listing);
    std::ranges::sort(ids);
    return ids;
}

std::optional<ProcessStat> read_stat(pid_t pid, const std::string& path) {
    const std::string line = read_entry(path);
    const size_t name_begin = line.find('(');
    const size_t name_end = line.rfind(") ");
    if (name_end == std::string::npos) return std::nullopt;
    const auto fields = split(std::string_view(line).substr(name_end + 2), ' ');
    if (fields.size() < 22) return std::nullopt;
    // Numbered as in proc(5).
    const auto field = [&](size_t number) { return parse_number(fields[number - 3]).value_or(0); };
    constexpr unsigned forked_without_exec = 0x40;
    const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
    return ProcessStat{.pid = pid,
                       .parent = static_cast<pid_t>(field(4)),
                       .name = line.substr(name_begin + 1, name_end - name_begin - 1),
                       .runs_parents_image = (static_cast<unsigned>(field(9)) & forked_without_exec) != 0,
                       .own_cpu = (field(14) + field(15)) / ticks,
                       .reaped_cpu = (field(16) + field(17)) / ticks,
                       .rss = static_cast<uint64_t>(field(24)) * getpagesize()};
}

}  // namespace

std::optional<ProcessStat> process_stat(pid_t pid) { return read_stat(pid, fmt::format("/proc/{}/stat", pid)); }

double exact_cpu(const ProcessStat& process) {
    clockid_t clock = 0;
    timespec time{};
    if (clock_getcpuclockid(process.pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return process.own_cpu;
    return time.tv_sec + time.tv_nsec * 1e-9;
}

double busiest_thread_cpu(pid_t pid) {
    double most = 0;
    for (const pid_t tid : list_ids(fmt::format("/proc/{}/task", pid))) {
        if (const auto thread = read_stat(tid, fmt::format("/proc/{}/task/{}/stat", pid, tid))) {
            most = std::max(most, thread->own_cpu);
        }
    }
    return most;
}

uint64_t rss_high_water_mark(pid_t pid) {
    constexpr std::string_view label = "\nVmHWM:";
    const std::string status = read_entry(fmt::format("/proc/{}/status", pid));
    const size_t at = status.find(label);
    return at == std::string::npos ? 0 : std::strtoull(&status[at + label.size()], nullptr, 10) * 1024;
}

void Descendants::assume_none() {
    strangers_ = list_ids("/proc");
    std::erase(strangers_, root_);
}

std::vector<ProcessStat> Descendants::scan() {
    std::vector<pid_t> strangers;
    std::multimap<pid_t, ProcessStat> by_parent;
    for (const pid_t pid : list_ids("/proc")) {
        if (pid == root_) continue;
        const auto process = std::ranges::binary_search(strangers_, pid) ? std::nullopt : process_stat(pid);
        // One whose parent is in neither group, as when the parent has just ended, is read again next time.
        if (process && process->parent != 0 && !std::ranges::binary_search(strangers, process->parent)) {
            by_parent.emplace(process->parent, *process);
        } else if (process || std::ranges::binary_search(strangers_, pid)) {
            strangers.push_back(pid);
        }
    }
    strangers_ = std::move(strangers);

    std::vector<ProcessStat> members;
    const auto add_children = [&](pid_t parent) {
        while (auto child = by_parent.extract(parent)) members.push_back(std::move(child.mapped()));
    };
    add_children(root_);
    for (size_t visited = 0; visited < members.size();) add_children(members[visited++].pid);
    return members;
}

}  // namespace perfgap::os
