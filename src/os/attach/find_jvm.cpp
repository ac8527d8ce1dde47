#include "os/attach/find_jvm.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "os/processes/proc.h"

namespace perfgap::os {

std::string main_program_in(std::span<const std::string> command) {
    static const std::set<std::string_view> with_value{"-cp",
                                                       "-classpath",
                                                       "--class-path",
                                                       "-p",
                                                       "--module-path",
                                                       "--upgrade-module-path",
                                                       "--add-modules",
                                                       "--limit-modules",
                                                       "--add-exports",
                                                       "--add-opens",
                                                       "--add-reads",
                                                       "--patch-module",
                                                       "--enable-native-access",
                                                       "--source"};
    constexpr std::string_view module = "--module=";
    for (size_t i = 1; i < command.size(); ++i) {
        const std::string& word = command[i];
        if (word.starts_with(module)) return word.substr(module.size());
        if (!word.starts_with('-') && !word.starts_with('@')) return word;
        if (with_value.contains(word)) ++i;
    }
    return {};
}

bool names_program(std::string_view name, std::string_view program) {
    const std::string_view last = program.substr(program.rfind('/') + 1);  // of a path, or of `module/class`
    const size_t dot = last.rfind('.');
    const bool is_file = last.ends_with(".jar") || last.ends_with(".war") || last.ends_with(".java");
    return name == program || name == last || name == (is_file ? last.substr(0, dot) : last.substr(dot + 1));
}

pid_t find_jvm(std::string_view name) {
    std::vector<std::string> all, named;
    pid_t found = 0;
    for (const auto& [pid, command] : commands_of("java")) {
        const std::string program = main_program_in(command);
        all.push_back(fmt::format("{} ({})", pid, program.empty() ? "unknown" : program));
        if (program.empty() || !names_program(name, program)) continue;
        named.push_back(all.back());
        found = pid;
    }
    if (named.size() == 1) return found;
    if (named.size() > 1)
        throw Error("{} JVMs run '{}'; give the process id of one: {}", named.size(), name, fmt::join(named, ", "));
    if (all.empty()) throw Error("no JVM runs '{}': there is no process named java", name);
    throw Error("no JVM has '{}' as its main class or jar; these are running: {}", name, fmt::join(all, ", "));
}

}  // namespace perfgap::os
