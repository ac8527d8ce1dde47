#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

// What an experiment ran, so that runs of other code are never reused or pooled.
namespace perfgap::experiment {

struct UsedFile {
    enum Kind {
        code,   // a program, script, jar, class or source file
        input,  // any other file that a command names and does not write
        // Folders, whose files have entries of their own. The digest is of their names.
        classes,
        sources,
    };

    bool is_folder() const { return kind == classes || kind == sources; }

    Kind kind = code;
    uint64_t digest = 0;
    bool made = false;            // by the experiment itself, as when a command compiles first
    std::set<std::string> sides;  // the variants that used it; none for a hook or a helper
};

struct CodeRecord {
    std::string working_folder;                   // empty in a directory from before code was recorded
    std::map<std::string, std::string> programs;  // where PATH and links led, by the name in the command
    std::map<std::string, uint16_t> variables;    // digests, too short to give a password away
    std::map<std::string, UsedFile> files;        // by absolute path
    bool complete = true;                         // no folder was too large to look through
};

// These give a clause such as "b.sh has changed", or nothing.

// `present` is the survey of the plan that is to add runs to those of `stored`.
std::string change_since(const CodeRecord& stored, const CodeRecord& present);

// For runs that may come from another machine: only the program's own files count, and only those that are here.
std::string change_in_own_files(const CodeRecord& stored);

// Between runs from two machines, whose paths and system programs may differ.
std::string difference_between(const CodeRecord& first, const CodeRecord& second);

// From the working folder, if it lies there.
std::string short_path(const CodeRecord& record, const std::string& path);

}  // namespace perfgap::experiment
