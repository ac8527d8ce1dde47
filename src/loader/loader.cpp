// perfgap names this library in LD_PRELOAD. In the `java` launcher and in CRuby it loads the agent before `main`, which
// lets the agent in with less trace than the runtimes' own variables do. In any other program it does nothing. It
// replaces no function.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <climits>

#include "recording/format.h"

// Before glibc 2.34, only programs that link libdl have these.
#pragma weak dladdr
#pragma weak dlopen
#pragma weak dlsym

extern "C" {
[[gnu::weak, gnu::visibility("default")]] void JLI_Launch();
[[gnu::weak, gnu::visibility("default")]] void ruby_options();
}

namespace perfgap::loader {
namespace {

void enter_agent(std::string_view file) {
    Dl_info own{};
    if (dladdr == nullptr || dladdr(reinterpret_cast<void*>(enter_agent), &own) == 0) return;
    const std::string_view own_path = own.dli_fname, folder(own.dli_fname, own_path.rfind('/') + 1);
    std::array<char, PATH_MAX> path;
    if (folder.size() + file.size() >= path.size()) return;
    *std::ranges::copy(file, std::ranges::copy(folder, path.data()).out).out = '\0';
    void* agent = dlopen(path.data(), RTLD_NOW | RTLD_GLOBAL);
    if (void* enter = agent != nullptr ? dlsym(agent, "perfgap_before_main") : nullptr)
        reinterpret_cast<void (*)()>(enter)();
}

[[gnu::constructor]] void on_load() {
    if (JLI_Launch != nullptr) {
        enter_agent(recording::jvm_agent_file);
    } else if (ruby_options != nullptr) {
        enter_agent("ruby/perfgap/perfgap_ruby.so");
    }
}

}  // namespace
}  // namespace perfgap::loader
