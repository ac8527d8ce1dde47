#include "sampler/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "sampler/host/address_space.h"
#include "sampler/host/quiet_writes.h"
#include "sampler/host/signals.h"

#ifdef __aarch64__
// GCC's atomics ask for the CPU's features by a name that musl lacks.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" unsigned long __getauxval(unsigned long type) { return getauxval(type); }
#endif

namespace perfgap::sampler {

ThreadName current_thread_name() {
    ThreadName name{};
    prctl(PR_GET_NAME, name.data());
    return name;
}

std::string kernel_name_of(pid_t tid) { return first_line("/proc/self/task/" + std::to_string(tid) + "/comm"); }

int start_own_thread(pthread_t& thread, void* (*body)(void*), void* argument) {
    sigset_t blocked = asynchronous_signals(), public_signals;
    sigfillset(&public_signals);  // without those that the C library sends to each thread, as for setuid
    sigandset(&blocked, &blocked, &public_signals);
    const ScopedSignalMask inherited(blocked);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (address_space_limit()) pthread_attr_setstacksize(&attributes, 1 << 20);
    const int error = pthread_create(&thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    return error;
}

std::vector<pid_t> all_threads() {
    std::vector<pid_t> threads;
    DIR* folder = opendir("/proc/self/task");
    if (folder == nullptr) return threads;
    while (const dirent* entry = readdir(folder)) {
        if (const pid_t tid = std::atoi(entry->d_name); tid > 0) threads.push_back(tid);
    }
    closedir(folder);
    return threads;
}

std::string whole_text(const std::string& path) {
    const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) return {};
    std::string text;
    std::array<char, 4096> bytes;
    for (ssize_t size = 0; (size = read(fd, bytes.data(), bytes.size())) > 0;) text.append(bytes.data(), size);
    close(fd);
    return text;
}

std::string line_after(const std::string& path, std::string_view label) {
    const std::string text = whole_text(path);
    const size_t found = text.find(label), start = found + label.size();
    return found == std::string::npos ? "" : text.substr(start, text.find('\n', start) - start);
}

std::string_view map_file(const std::string& path) {
    const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return {};
    struct stat status{};
    void* start = fstat(fd, &status) == 0 ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    return start == MAP_FAILED ? std::string_view() : std::string_view(static_cast<char*>(start), status.st_size);
}

void complain(std::string_view message) {
    const QuietWrites quiet;
    dprintf(STDERR_FILENO, "perfgap: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace perfgap::sampler
