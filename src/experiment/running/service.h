#pragma once

#include <atomic>
#include <future>

#include "experiment/running/context.h"

namespace perfgap::experiment {

// A server or a helper: it starts, becomes ready, and runs until it is stopped. Its command may daemonise.
class Service {
public:
    // Starts it. `context` holds the program's settings and its port.
    Service(std::string role, const Program& program, Context context);

    Service(const Service&) = delete;
    ~Service() { is_wanted_ = false; }

    // Returns when it became so, as os::now gives times.
    double wait_until_ready();
    // Throws if it has ended.
    void check_alive() const;
    // Whether the start command handed the work to something that is not our descendant, such as a container.
    bool out_of_sight() const;
    void stop(const Context& context);

    Job& job() { return *job_; }

private:
    double watch();
    bool is_ready();
    std::string awaited() const;
    std::string new_log_text();

    std::string role_;
    const Program& program_;
    Context context_;
    int port_ = 0;  // 0 if it has none
    std::unique_ptr<Job> job_;
    std::optional<int> last_status_;
    Path log_file_;
    bool logged_ = false;
    // The log file as it was before the start:
    uintmax_t old_log_size_ = 0;
    std::filesystem::file_time_type log_written_;
    std::string log_mark_;  // its first bytes

    // A thread of its own watches each, so that the times of those that start together are their own.
    std::atomic<bool> is_wanted_ = true;
    std::future<double> ready_at_;  // 0 if it was no longer wanted
};

}  // namespace perfgap::experiment
