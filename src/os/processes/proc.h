#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

// What /proc says of running processes. A process may end at any moment, so nothing here fails: it is left out.
namespace perfgap::os {

struct ProcessStat {
    pid_t pid = 0;
    pid_t parent = 0;
    std::string name;
    bool runs_parents_image = false;  // forked, and has not called exec
    double own_cpu = 0;               // seconds, to the nearest clock tick
    double reaped_cpu = 0;            // of the children it has waited for
    uint64_t rss = 0;
};

std::optional<ProcessStat> process_stat(pid_t pid);
double exact_cpu(const ProcessStat& process);
double busiest_thread_cpu(pid_t pid);
uint64_t rss_high_water_mark(pid_t pid);

// With each page that a process shares with its forks counted once. Empty if one of those ended meanwhile.
std::optional<uint64_t> resident_together(const std::vector<ProcessStat>& processes);

std::vector<std::string> arguments_of(pid_t pid);

// All that it takes to start a process like it.
struct ProcessStart {
    Path program, folder;
    std::vector<std::string> arguments;
    std::map<std::string, std::string> environment;
};

ProcessStart start_of(pid_t pid);

// The command lines of all processes whose executable has that name.
std::map<pid_t, std::vector<std::string>> commands_of(std::string_view executable);

// Its executable, and the file that its first operand names, which for an interpreter is the script.
std::vector<std::string> program_files(pid_t pid);

// Adds up the time for which threads could run and had no CPU, as far as it has been read.
class RunQueueMeter {
public:
    void read(const std::vector<ProcessStat>& processes);
    double seconds() const { return seconds_; }

private:
    std::map<pid_t, double> by_thread_;
    double seconds_ = 0;
};

// Finds the processes below one. It remembers which are strangers, so a scan reads only members and newcomers.
class Descendants {
public:
    explicit Descendants(pid_t root) : root_(root) {}

    // Call while the root has no children, to spare the first scan from reading every process.
    void assume_none();
    std::vector<ProcessStat> scan();

private:
    pid_t root_;
    std::vector<pid_t> strangers_;  // sorted
};

}  // namespace perfgap::os
