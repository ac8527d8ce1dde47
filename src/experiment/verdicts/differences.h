#pragma once

#include <string>
#include <vector>

#include "experiment/verdicts/verdict.h"

namespace perfgap::experiment {

struct Setting {
    std::string name;  // "version", "collector", "processors", "vm", or a flag's name
    std::string a, b;
    bool is_flag = false;
    bool is_given = false;  // a command names it, so the other flags probably follow from it
};

// The settings in which the two sides' JVMs differ. Flags that only one JVM version knows are left out.
std::vector<Setting> differing_settings(const Experiment& experiment, const Pairing& pairing);

}  // namespace perfgap::experiment
