#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/harmless.h"

namespace perfgap {

// Masks what is private. Each value that it has been shown gets a mask of its own, `***1`, `***2` and so on, so that
// commands which differ only in such values can still be told apart.
class Redactor {
public:
    void learn(const std::vector<PrivatePart>& parts);
    // Paths, short values and the likes of TERM stay readable, unless the name suggests a secret.
    void learn_inherited(const std::string& name, const std::string& value);

    // These keep only what is known to be harmless.
    std::string command(std::string_view text) const { return mask(text, private_parts_of_command(text)); }
    std::string arguments(std::string_view text) const { return mask(text, private_parts_of_arguments(text)); }
    std::string value(const std::string& name, std::string_view text) const {
        return mask(text, private_parts_of_value(name, text));
    }

    // What a program printed, which is shown when it fails and never stored. This masks the values that have been
    // learnt, as when the program echoes its arguments, and whatever else looks like a secret.
    std::string output(std::string_view text) const;

private:
    std::string mask(std::string_view text, std::vector<PrivatePart> parts) const;

    std::map<std::string, std::string> masks_;   // by value
    std::map<std::string, std::string> echoes_;  // the same for output, with the values' pieces and the environment
};

}  // namespace perfgap
