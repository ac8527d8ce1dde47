#pragma once

#include <map>
#include <set>
#include <string>

#include "experiment/code/record.h"
#include "experiment/experiment.h"

namespace perfgap::experiment {

// Keeps the record of a running experiment true.
class CodeWatch {
public:
    // Before the setup hook runs.
    explicit CodeWatch(CodeRecord& record);

    void add(const Launch& launch);

    // Call after each block. Throws if someone else has changed the code, and returns whether the record has changed.
    // What the commands write themselves, they have written in every block so far.
    bool check();

private:
    struct Sighting {
        uint64_t stamp = 0;
        bool being_written = true;
    };

    CodeRecord& record_;
    int64_t began_ = 0;
    std::map<std::string, Sighting> sightings_;
    std::set<std::pair<std::string, std::string>> reported_;  // variant and path
    std::set<std::string> outputs_;
    bool changed_ = true;
};

}  // namespace perfgap::experiment
