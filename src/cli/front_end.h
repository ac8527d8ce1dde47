#pragma once

#include "answers/heap/dump.h"
#include "answers/presentation.h"
#include "profile/series.h"

namespace perfgap::cli {

class FrontEnd;

// The options that every analysis takes.
struct OutputOptions : answers::Presentation {
    std::string html_file;
    bool headline_only = false;  // on standard output, as the page has the rest
    FrontEnd* front_end = nullptr;
};

// Where commands get their files and show their answers. This one is a terminal, which reads any file each time.
class FrontEnd {
public:
    FrontEnd() = default;
    FrontEnd(const FrontEnd&) = delete;
    virtual ~FrontEnd() = default;

    // Otherwise commands lack the options that write a file or choose a format.
    virtual bool is_terminal() const { return true; }
    virtual OutputOptions default_output() const { return {}; }

    // Throws unless these may be read. Nothing looks at a file before this has passed it.
    virtual void admit(const std::vector<std::string>& /*files*/) {}
    virtual std::shared_ptr<answers::HeapDump> dump(const std::string& name);
    virtual profile::Profile profile(const std::vector<std::string>& files, profile::Lines lines);

    virtual void show(const report::Document& document, const OutputOptions& options);
    virtual void tell(std::string_view line);

    // Admits the files, and gives what reads them.
    profile::Loader loader_of(const std::vector<std::string>& files);
};

}  // namespace perfgap::cli
