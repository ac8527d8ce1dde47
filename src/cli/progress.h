#pragma once

#include <string>

#include "experiment/running/runner.h"

namespace perfgap::cli {

// Shows on standard error how an experiment goes: one line that is rewritten on a terminal, or else one per block.
class Progress {
public:
    Progress();
    Progress(const Progress&) = delete;
    ~Progress() { clear(); }

    experiment::Observer observer();

private:
    void update(const experiment::Status& status);
    void begin_follow_up(size_t done, size_t rounds);
    void draw(const std::string& activity);
    void clear();

    bool on_terminal_;
    bool drawn_ = false;
    bool started_ = false;
    experiment::Status status_;
    std::string follow_up_;  // which round it is, once the blocks are done
    double updated_ = 0, last_drawn_ = 0;
};

}  // namespace perfgap::cli
