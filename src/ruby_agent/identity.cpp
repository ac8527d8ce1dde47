#include "ruby_agent/identity.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "sampler/output/process_facts.h"

namespace perfgap::ruby {

void Identity::describe_settings() {
    namespace property = recording::property;
    runtime_.set_property(std::string(property::runtime), "Ruby");
    runtime_.set_property(std::string(property::version),
                          static_cast<const char*>(dlsym(RTLD_DEFAULT, "ruby_version")));
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry, name = variable.substr(0, variable.find('='));
        if (name.starts_with("RUBY_GC_") && name != variable)
            runtime_.set_flag(std::string(name), std::string(variable.substr(name.size() + 1)));
    }
}

void Identity::describe_program() {
    if (const std::string_view title = text_of(rb.gv_get("$0")); title != title_) {
        title_ = title;
        struct stat status{};
        const bool is_file = stat(title_.c_str(), &status) == 0 && S_ISREG(status.st_mode);
        if (is_file) sampler::ProcessFacts::get().add_code_path(title);
        // A server may put its arguments into its title.
        const std::string_view program = is_file ? title : title.substr(0, title.find_first_of(" \t\n"));
        runtime_.set_property(std::string(recording::property::name),
                              std::string(program.substr(program.rfind('/') + 1)));
    }
    const Id name = rb.intern("RUBY_DESCRIPTION");
    if (rb.const_defined(*rb.cObject, name) == 0) return;
    const std::string_view description = text_of(rb.const_get(*rb.cObject, name));
    const auto mentions = [&](std::string_view word) { return description.find(word) != std::string_view::npos; };
    const char* compiler = mentions("+YJIT") ? "YJIT" : mentions("+ZJIT") ? "ZJIT" : "off";
    if (std::exchange(compiler_, compiler) != compiler) runtime_.set_flag("JIT", compiler_);
}

}  // namespace perfgap::ruby
