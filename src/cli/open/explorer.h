#pragma once

#include <list>
#include <mutex>

#include "cli/front_end.h"
#include "cli/open/given_files.h"
#include "serve/library.h"

namespace perfgap::cli {

// The front end of `perfgap open`. A page asks in the words of a command, which therefore gives the same answer.
class Explorer : public FrontEnd {
public:
    explicit Explorer(const std::vector<std::string>& files) : given_(files) {}

    // Those of a serve::Library.
    std::string open(const std::string& file, const serve::Library::Progress& progress);
    std::string answer(const serve::Question& question);
    void prepare(const std::string& file);

    bool is_terminal() const override { return false; }
    OutputOptions default_output() const override;
    void admit(const std::vector<std::string>& files) override;
    std::shared_ptr<answers::HeapDump> dump(const std::string& name) override;
    profile::Profile profile(const std::vector<std::string>& files, profile::Lines lines) override;
    void show(const report::Document& document, const OutputOptions& options) override;
    void tell(std::string_view /*line*/) override {}

private:
    struct KeptProfile {
        std::vector<std::string> files;
        profile::Lines lines;
        profile::Profile profile;
    };
    const profile::Profile& kept_profile(const std::vector<std::string>& files, profile::Lines lines);

    GivenFiles given_;
    std::map<std::string, std::shared_ptr<answers::HeapDump>> dumps_;
    std::mutex profiles_lock_;
    std::list<KeptProfile> profiles_;  // the last one used comes first
    serve::Library::Progress progress_;
    serve::Question question_;
    std::string shown_;
};

}  // namespace perfgap::cli
