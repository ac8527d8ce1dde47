#pragma once

#include <sys/types.h>

#include <string>
#include <thread>
#include <vector>

#include "base/file.h"

namespace perfgap::os {

std::string cpu_model();
std::string kernel_release();
double load_average();
bool may_run_on(int cpu);

// Throws if the file may have been cut short by a full disk or by the file size limit.
void check_room_for(const Path& file);
// The same for a file that another process writes, as that user. `name` is for the message.
void check_room_for(const Descriptor& file, const Path& name, pid_t writer, uid_t user);

// Keeps `cpus` CPUs busy, which may be a fraction, for as long as it exists.
class Spinner {
public:
    explicit Spinner(double cpus);

private:
    std::vector<std::jthread> threads_;
};

}  // namespace perfgap::os
