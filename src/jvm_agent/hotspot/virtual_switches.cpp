#include "jvm_agent/hotspot/virtual_switches.h"

#include <bit>
#include <cstring>
#include <span>
#include <string_view>

#include "jvm_agent/jvmti_buffer.h"

namespace perfgap::jvm {
namespace {

constexpr jint virtual_thread_end = 88;  // JVMTI_EVENT_VIRTUAL_THREAD_END

// can_support_virtual_threads, which the headers of JDK 17 lack.
jvmtiCapabilities virtual_threads_capability() {
    constexpr size_t bit = 44;
    std::array<uint8_t, sizeof(jvmtiCapabilities)> bytes{};
    bytes[bit / 8] = 1 << bit % 8;
    return std::bit_cast<jvmtiCapabilities>(bytes);
}

// 0 if there is none.
jint extension_event(jvmtiEnv& jvmti, std::string_view name) {
    jint count = 0, index = 0;
    JvmtiBuffer<jvmtiExtensionEventInfo> known(jvmti);
    jvmti.GetExtensionEvents(&count, known.out());
    for (const jvmtiExtensionEventInfo& event : std::span(known.get(), count)) {
        const JvmtiBuffer id(jvmti, event.id), description(jvmti, event.short_description);
        const JvmtiBuffer parameters(jvmti, event.params);
        for (const jvmtiParamInfo& parameter : std::span(event.params, event.param_count))
            jvmti.Deallocate(reinterpret_cast<unsigned char*>(parameter.name));
        if (event.id == name) index = event.extension_event_index;
    }
    return index;
}

}  // namespace

// The table has a pointer for each event. A JVM reads no more of it than it knows.
void VirtualSwitches::set_callbacks(jvmtiEnv& jvmti, const jvmtiEventCallbacks& others, Handler on_end) {
    constexpr size_t place = virtual_thread_end - JVMTI_MIN_EVENT_TYPE_VAL;
    std::array<Handler, std::max(place + 1, sizeof others / sizeof(Handler))> table{};
    std::memcpy(static_cast<void*>(table.data()), &others, sizeof others);
    table[place] = on_end;
    jvmti.SetEventCallbacks(reinterpret_cast<const jvmtiEventCallbacks*>(table.data()), sizeof table);
}

void VirtualSwitches::prepare(jvmtiEnv& jvmti, Handler before_unmount, Handler after_mount) {
    const jint unmount = extension_event(jvmti, "com.sun.hotspot.events.VirtualThreadUnmount");
    const jint mount = extension_event(jvmti, "com.sun.hotspot.events.VirtualThreadMount");
    const jvmtiCapabilities capability = virtual_threads_capability();
    if (unmount == 0 || mount == 0 || jvmti.AddCapabilities(&capability) != JVMTI_ERROR_NONE) return;
    events_ = {virtual_thread_end, mount, unmount};
    // HotSpot calls them through a variadic type, which on Linux passes pointers in the same way.
    jvmti.SetExtensionEventCallback(unmount, std::bit_cast<jvmtiExtensionEvent>(before_unmount));
    jvmti.SetExtensionEventCallback(mount, std::bit_cast<jvmtiExtensionEvent>(after_mount));
    set_mode(jvmti, JVMTI_DISABLE);
}

void VirtualSwitches::set_mode(jvmtiEnv& jvmti, jvmtiEventMode mode) const {
    for (const jint event : events_) {
        if (event != 0) jvmti.SetEventNotificationMode(mode, static_cast<jvmtiEvent>(event), nullptr);
    }
}

}  // namespace perfgap::jvm
