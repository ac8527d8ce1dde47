#pragma once

#include <map>
#include <string>
#include <string_view>

namespace perfgap {

// A shell command with `***` in place of its passwords, tokens, keys and environment values.
std::string redact(std::string_view command);

// Also masks secrets that it has been shown, wherever they turn up, as when a program echoes its arguments.
class Redactor {
public:
    void learn_command(std::string_view command);
    void learn_value(std::string_view value);
    // Paths, short values and the likes of TERM stay readable, unless the name suggests a secret.
    void learn_inherited(const std::string& name, const std::string& value);

    std::string operator()(std::string_view text) const;

private:
    std::map<std::string, std::string> replacements_;
};

}  // namespace perfgap
