#include "cli/front_end.h"

#include "cli/heap/commands.h"
#include "cli/output.h"

namespace perfgap::cli {

std::shared_ptr<answers::HeapDump> FrontEnd::dump(const std::string& name) {
    return std::make_shared<answers::HeapDump>(name, heap_progress, heap_notice);
}

profile::Profile FrontEnd::profile(const std::vector<std::string>& files, profile::Lines lines) {
    return profile::load_profiles(files, lines);
}

void FrontEnd::show(const report::Document& document, const OutputOptions& options) {
    print_and_write(document, options);
}

void FrontEnd::tell(std::string_view line) { tell_user(line); }

profile::Loader FrontEnd::loader_of(const std::vector<std::string>& files) {
    admit(files);
    return std::bind_front(&FrontEnd::profile, this);
}

}  // namespace perfgap::cli
