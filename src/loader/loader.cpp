// perfgap names this library in LD_PRELOAD. In the `java` launcher and in CRuby it loads the agent before `main`, which
// lets the agent in with less trace than the runtimes' own variables do. In any other program it does nothing. It
// replaces no function.

#include <dlfcn.h>

#include <array>
#include <climits>

#include "recording/format.h"

// Before glibc 2.34, only programs that link libdl have these.
#pragma weak dladdr
#pragma weak dlopen
#pragma weak dlsym

extern "C" {
[[gnu::weak, gnu::visibility("default")]] void JLI_Launch();  // NOLINT(readability-identifier-naming)
[[gnu::weak, gnu::visibility("default")]] void ruby_options();
}

namespace perfgap::loader {
namespace {

constexpr std::string_view ruby_agent_file = "ruby/perfgap/perfgap_ruby.so";

// `file` is beside this library. The loops stand in for functions of the C library.
void enter_agent(std::string_view file) {
    Dl_info own{};
    if (dladdr == nullptr || dladdr(reinterpret_cast<void*>(enter_agent), &own) == 0) return;
    std::array<char, PATH_MAX + 64> path;
    size_t folder_size = 0;
    for (size_t i = 0; i < PATH_MAX && own.dli_fname[i] != '\0'; ++i) {
        path[i] = own.dli_fname[i];
        if (path[i] == '/') folder_size = i + 1;
    }
    for (const char letter : file) path[folder_size++] = letter;
    path[folder_size] = '\0';
    void* agent = dlopen(path.data(), RTLD_NOW | RTLD_GLOBAL);
    if (void* enter = agent != nullptr ? dlsym(agent, "perfgap_before_main") : nullptr)
        reinterpret_cast<void (*)()>(enter)();
}

[[gnu::constructor]] void on_load() {
    if (JLI_Launch != nullptr) {
        enter_agent(recording::jvm_agent_file);
    } else if (ruby_options != nullptr) {
        enter_agent(ruby_agent_file);
    }
}

}  // namespace
}  // namespace perfgap::loader
