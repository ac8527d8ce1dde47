#include "jvm_agent/hotspot/switch_reports.h"

#include <dlfcn.h>

#include "sampler/stacks/elf_symbols.h"

namespace perfgap::jvm {
namespace {

// What the first environment turns on.
struct SwitchReports {
    bool* flag = nullptr;
    // From JDK 26 it also adds 1 to a count of those who hold switches up. Without the flag, that would stop them all.
    int32_t* holders = nullptr;

    bool are(bool on) const { return flag != nullptr && *flag == on && (holders == nullptr || *holders == int{on}); }
};

SwitchReports find_switch_reports(void* library) {
    if (library == nullptr) return {};
    const void* mount = dlsym(library, "JVM_VirtualThreadMount");
    const void* any = mount != nullptr ? mount : dlsym(library, "JVM_VirtualThreadStartTransition");
    const auto jvm = any != nullptr ? sampler::library_at(reinterpret_cast<uintptr_t>(any)) : std::nullopt;
    if (!jvm) return {};
    if (mount != nullptr) {
        constexpr std::string_view symbol = "_ZN27JvmtiVTMSTransitionDisabler25_VTMS_notify_jvmti_eventsE";
        return {reinterpret_cast<bool*>(sampler::find_variable(*jvm, symbol, sizeof(bool)).data())};
    }
    const auto found = sampler::find_variables(*jvm,
                                               {"_ZN20MountUnmountDisabler20_notify_jvmti_eventsE",
                                                "_ZN20MountUnmountDisabler40_global_vthread_transition_disable_countE"},
                                               std::nullopt);
    if (found[0].size() != sizeof(bool) || found[1].size() != sizeof(int32_t)) return {};
    return {reinterpret_cast<bool*>(found[0].data()), reinterpret_cast<int32_t*>(found[1].data())};
}

}  // namespace

jint get_jvmti_without_switch_reports(JavaVM& vm, void* library, jvmtiEnv*& jvmti) {
    const SwitchReports reports = find_switch_reports(library);
    const bool were_off = reports.are(false);
    const jint result = vm.GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0);
    if (were_off && reports.are(true)) {
        if (reports.holders != nullptr) *reports.holders = 0;
        *reports.flag = false;
    }
    return result;
}

}  // namespace perfgap::jvm
