#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/scratch_folder.h"
#include "os/agent.h"

namespace perfgap::experiment {

struct Commit {
    std::string hash, subject;
    std::vector<std::string> parents;
    std::string name;  // by which the user knows it, if not by its hash

    std::string short_hash() const { return hash.substr(0, 8); }
    // Such as "main (1a2b3c4d)".
    std::string title() const;
};

// The user's git repository, which is only read. What git must write goes to a scratch folder.
class Repository {
public:
    // The one that holds the folder.
    explicit Repository(const Path& folder);

    const Path& top() const { return top_; }
    const Path& prefix() const { return prefix_; }  // of that folder, from the top

    Commit commit_named(const std::string& name);
    // With all changes and new files that git does not ignore, also those of submodules, except for `outputs`.
    Commit working_tree(const std::vector<Path>& outputs = {});
    // From `good` to `bad`, each a parent of the next, and by first parents where those lead there.
    std::vector<Commit> line_between(const Commit& good, const Commit& bad);
    std::optional<Commit> merge_base(const std::string& first, const std::string& second);
    // Of Java and Ruby sources and their like, without context.
    std::string patch_between(const std::string& first, const std::string& second);

    // Makes a repository of its own there, which borrows this one's objects. Returns the submodules that stay empty, as
    // they are in the user's checkout.
    std::vector<std::string> check_out(const std::string& hash, const Path& folder);

private:
    using Words = std::vector<std::string>;
    struct Result {
        bool succeeded = false;
        std::string output, complaint;
    };

    Result try_git(const Path& folder, const os::Environment& environment, const Words& words) const;
    std::string git_in(const Path& folder, const os::Environment& environment, const Words& words) const;
    std::string git(const Words& words) const { return git_in(top_, environment_, words); }
    std::vector<Commit> log(const Words& words) const;
    std::vector<std::pair<std::string, std::string>> links_in(const std::string& tree) const;  // paths and commits
    Repository* submodule_at(const std::string& path);
    bool is_shallow() const { return exists(common_folder_ / "shallow"); }
    const char* advice_if_shallow() const;

    ScratchFolder scratch_;
    os::Environment environment_;
    Path top_, prefix_, common_folder_, index_;
    std::map<std::string, std::unique_ptr<Repository>> submodules_;
};

// This process's, without what would lead git to the user's repository from another.
os::Environment environment_without_git();

}  // namespace perfgap::experiment
