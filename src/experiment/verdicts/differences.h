#pragma once

#include <string>
#include <vector>

#include "experiment/verdicts/commands.h"
#include "experiment/verdicts/verdict.h"

namespace perfgap::experiment {

struct Setting {
    std::string name;  // "version", "collector", "processors", "vm", or a flag's name
    std::string a, b;
    bool is_flag = false;
    bool is_given = false;  // a command names it, so the other flags probably follow from it
};

// What differs between two sides, apart from their code.
struct Differences {
    CommandDifference commands;
    std::vector<Setting> settings;  // in effect. Flags that only one version of the runtime knows are left out.
    std::string cause;              // all of it in few words, such as "JDK 25.0.1" or "-Xmx16m"; empty if nothing
};

Differences differences_of(const Experiment& experiment, const Pairing& pairing);

// For recordings alone. They may come from different machines, so their flags are no cause.
Differences differences_of(std::span<const profile::Runtime> a, std::span<const profile::Runtime> b);

}  // namespace perfgap::experiment
