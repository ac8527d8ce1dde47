#include "jvm_agent/hotspot/switch_reports.h"

#include <dlfcn.h>

#include "sampler/stacks/elf_symbols.h"

namespace perfgap::jvm {
namespace {

// JvmtiVTMSTransitionDisabler::_VTMS_notify_jvmti_events
bool* find_switch_flag(void* library) {
    const void* mount = library != nullptr ? dlsym(library, "JVM_VirtualThreadMount") : nullptr;
    const auto jvm = mount != nullptr ? sampler::library_at(reinterpret_cast<uintptr_t>(mount)) : std::nullopt;
    constexpr std::string_view symbol = "_ZN27JvmtiVTMSTransitionDisabler25_VTMS_notify_jvmti_eventsE";
    return jvm ? reinterpret_cast<bool*>(sampler::find_variable(*jvm, symbol, sizeof(bool)).data()) : nullptr;
}

}  // namespace

jint get_jvmti_without_switch_reports(JavaVM& vm, void* library, jvmtiEnv*& jvmti) {
    bool* flag = find_switch_flag(library);
    const bool was_off = flag != nullptr && !*flag;
    const jint result = vm.GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0);
    if (was_off) *flag = false;
    return result;
}

}  // namespace perfgap::jvm
