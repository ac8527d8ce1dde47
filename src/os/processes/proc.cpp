#include "os/processes/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <set>
#include <utility>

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

std::optional<uint64_t> bytes_in(pid_t pid, const char* entry, std::string_view label) {
    const std::string text = read_entry(fmt::format("/proc/{}/{}", pid, entry));
    const size_t at = text.find(label);
    if (at == std::string::npos) return std::nullopt;
    return std::strtoull(&text[at + label.size()], nullptr, 10) * 1024;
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

std::vector<std::string> read_words(const Path& entry) {
    std::vector<std::string> words;
    std::ifstream file(entry);
    for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
    return words;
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

void RunQueueMeter::read(const std::vector<ProcessStat>& processes) {
    for (const ProcessStat& process : processes) {
        for (const pid_t tid : list_ids(fmt::format("/proc/{}/task", process.pid))) {
            // Nanoseconds on a CPU, and then on a run queue.
            const std::string line = read_entry(fmt::format("/proc/{}/task/{}/schedstat", process.pid, tid));
            const size_t space = line.find(' ');
            if (space == std::string::npos) continue;
            const double total = std::strtod(&line[space], nullptr) / 1e9;
            seconds_ += std::max(total - std::exchange(by_thread_[tid], total), 0.0);
        }
    }
}

uint64_t rss_high_water_mark(pid_t pid) { return bytes_in(pid, "status", "\nVmHWM:").value_or(0); }

std::optional<uint64_t> resident_together(const std::vector<ProcessStat>& processes) {
    std::set<pid_t> sharing;
    for (const ProcessStat& process : processes) {
        if (process.runs_parents_image) sharing.insert({process.pid, process.parent});
    }
    uint64_t sum = 0;
    for (const ProcessStat& process : processes) {
        // The kernel walks all page tables for the proportional size, so it is read only where it matters.
        const bool shares = sharing.contains(process.pid);
        sum += (shares ? bytes_in(process.pid, "smaps_rollup", "\nPss:") : std::nullopt).value_or(process.rss);
    }
    // The others take over the share of one that ends, which would then count twice.
    const auto has_ended = [&](const ProcessStat& process) {
        return sharing.contains(process.pid) && process.rss > 0 &&
               process_stat(process.pid).value_or(ProcessStat{}).rss == 0;
    };
    return std::ranges::any_of(processes, has_ended) ? std::nullopt : std::optional(sum);
}

std::vector<std::string> arguments_of(pid_t pid) { return read_words(fmt::format("/proc/{}/cmdline", pid)); }

ProcessStart start_of(pid_t pid) {
    const Path entry = fmt::format("/proc/{}", pid);
    std::error_code gone;
    ProcessStart start{read_symlink(entry / "exe", gone), read_symlink(entry / "cwd", gone), arguments_of(pid)};
    for (const std::string& setting : read_words(entry / "environ")) {
        if (const size_t sign = setting.find('='); sign != std::string::npos)
            start.environment[setting.substr(0, sign)] = setting.substr(sign + 1);
    }
    return start;
}

std::map<pid_t, std::vector<std::string>> commands_of(std::string_view executable) {
    std::map<pid_t, std::vector<std::string>> commands;
    for (const pid_t pid : list_ids("/proc")) {
        if (trim(read_entry(fmt::format("/proc/{}/comm", pid))) != executable) continue;
        if (auto words = arguments_of(pid); !words.empty()) commands[pid] = std::move(words);
    }
    return commands;
}

std::vector<std::string> program_files(pid_t pid) {
    namespace fs = std::filesystem;
    const Path entry = fmt::format("/proc/{}", pid);
    std::error_code gone;
    const Path folder = fs::read_symlink(entry / "cwd", gone), program = fs::read_symlink(entry / "exe", gone);
    if (gone) return {};
    const std::string line = read_entry(entry / "cmdline");
    const std::vector<std::string_view> words = split(line, '\0');
    const auto operand = std::find_if(words.begin() + 1, words.end(), [](auto word) { return !word.starts_with('-'); });
    if (operand == words.end() || !fs::is_regular_file(folder / *operand, gone)) return {program};
    return {program, folder / *operand};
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
