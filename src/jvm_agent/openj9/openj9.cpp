#include "jvm_agent/openj9/openj9.h"

#include <dlfcn.h>

#include <cstdio>

namespace perfgap::jvm {
namespace {

// After an update of the JDK, the files in its folder describe another JVM than the one that runs.
bool has_been_replaced(std::string_view library_name) {
    const std::string mark = std::string(library_name) + " (deleted)\n";
    FILE* maps = std::fopen("/proc/self/maps", "re");
    std::array<char, 4352> line;
    bool replaced = false;
    while (maps != nullptr && !replaced && std::fgets(line.data(), line.size(), maps) != nullptr) {
        replaced = std::string_view(line.data()).ends_with(mark);
    }
    if (maps != nullptr) std::fclose(maps);
    return replaced;
}

}  // namespace

std::unique_ptr<OpenJ9> OpenJ9::find(jvmtiEnv& jvmti, const sampler::LoadedLibrary& library, bool late) {
    const size_t name_at = library.path.rfind('/') + 1;
    const std::string name = library.path.substr(name_at);
    if (!name.starts_with("libj9vm")) return nullptr;
    const openj9::Ddr ddr(late && has_been_replaced(name) ? "" : library.path.substr(0, name_at) + "j9ddr.dat");
    return std::make_unique<OpenJ9>(ddr, jvmti, late);
}

OpenJ9::OpenJ9(const openj9::Ddr& ddr, jvmtiEnv& jvmti, bool late)
    : vm(ddr, jvmti),
      methods(ddr, vm),
      code(ddr),
      stacks(ddr, vm, methods, code),
      heap_sampler(ddr, vm),
      pauses(ddr, vm),
      settings(ddr, vm),
      counters(ddr, vm, late),
      memory(ddr, vm),
      threads(ddr) {}

bool OpenJ9::is_known() const {
    return vm.is_known() && methods.are_known() && code.is_known() && heap_sampler.is_known() && pauses.are_known();
}

void* OpenJ9::jdk_interface() { return dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD); }

std::optional<sampler::LoadedLibrary> OpenJ9::thread_library(void* vm_library) {
    return sampler::library_at(reinterpret_cast<uintptr_t>(dlsym(vm_library, "omrthread_create")));
}

// Its libraries all bear the same version.
uintptr_t OpenJ9::address_in_port_library(void* vm_library) {
    const auto threads = thread_library(vm_library);
    const size_t name_at = threads ? threads->path.rfind("/libj9thr") : std::string::npos;
    if (name_at == std::string::npos) return 0;
    const auto port = sampler::library_named(threads->path.substr(name_at).replace(6, 3, "prt"));
    const Elf64_Phdr* first = port ? port->segment(PT_LOAD) : nullptr;
    return first != nullptr ? port->base + first->p_vaddr : 0;
}

}  // namespace perfgap::jvm
