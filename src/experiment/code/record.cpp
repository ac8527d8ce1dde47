#include "experiment/code/record.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "experiment/code/digest.h"

namespace perfgap::experiment {
namespace {

// Runtimes are compared by their versions instead.
bool is_own(const std::string& path, const UsedFile& file) {
    static const RE2 of_the_machine(
        R"(^/(usr|s?bin|lib\w*|etc)/|\.so[.\d]*$|/bin/(java\w*|ruby[\d.]*)$|/lib/modules$)");
    return !file.is_folder() && !RE2::PartialMatch(path, of_the_machine);
}

std::string missing_from(const CodeRecord& first, const CodeRecord& second) {
    std::set<uint64_t> digests;
    for (const auto& [path, file] : second.files) digests.insert(file.digest);
    for (const auto& [path, file] : first.files) {
        if (is_own(path, file) && !file.made && !digests.contains(file.digest)) {
            return short_path(first, path) + " is not the same in both";
        }
    }
    return {};
}

}  // namespace

std::string short_path(const CodeRecord& record, const std::string& path) {
    if (path == record.working_folder) return "the working folder";
    return path.starts_with(record.working_folder + '/') ? path.substr(record.working_folder.size() + 1) : path;
}

std::string change_since(const CodeRecord& stored, const CodeRecord& present) {
    if (stored.working_folder.empty() || !stored.complete) return "it is not known exactly what code they ran";
    if (stored.working_folder != present.working_folder) return "they were made in the folder " + stored.working_folder;
    for (const auto& [name, path] : stored.programs) {
        const auto now = present.programs.find(name);
        if (now != present.programs.end() && now->second != path)
            return fmt::format("{} was {} and is now {}", name, path, now->second);
    }
    for (const auto& [name, digest] : stored.variables) {
        const auto now = present.variables.find(name);
        if (now == present.variables.end() || now->second != digest) return fmt::format("${} has changed", name);
    }
    for (const auto& [name, digest] : present.variables) {
        if (!stored.variables.contains(name)) return fmt::format("${} has been set", name);
    }
    for (const auto& [path, file] : stored.files) {
        const std::optional<uint64_t> digest = digest_of(path, file.kind);
        if (!digest && !file.made) return short_path(stored, path) + " is gone";
        if (digest && digest != file.digest) {
            return short_path(stored, path) + (file.is_folder() ? " holds other code" : " has changed");
        }
    }
    return {};
}

std::string change_in_own_files(const CodeRecord& stored) {
    for (const auto& [path, file] : stored.files) {
        if (is_own(path, file) && !file.made && digest_of(path, file.kind).value_or(file.digest) != file.digest) {
            return short_path(stored, path) + " has changed";
        }
    }
    return {};
}

std::string difference_between(const CodeRecord& first, const CodeRecord& second) {
    if (first.working_folder.empty() || second.working_folder.empty()) return {};
    const std::string missing = missing_from(first, second);
    return missing.empty() ? missing_from(second, first) : missing;
}

}  // namespace perfgap::experiment
