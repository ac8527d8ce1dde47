#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace perfgap::experiment {

// The single launches of a bisection, so that one which is resumed need not make them again.
class Journal {
public:
    // It starts afresh unless the file has that key.
    Journal(Path file, std::string key);

    // Each stored value of a commit is given once, in order.
    std::optional<double> replay(const std::string& commit);
    void add(const std::string& commit, double value);

private:
    Path file_;
    std::string key_;
    std::map<std::string, std::vector<double>> values_;
    std::map<std::string, size_t> given_;
};

}  // namespace perfgap::experiment
