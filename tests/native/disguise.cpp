// An agent that makes HotSpot look like a release to come. It says that it is JDK 99, and with an option, that field is
// missing from its tables.

#include <dlfcn.h>
#include <jvmti.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace {

template <typename Value>
void overwrite(const Value* place, Value value) {
    const uintptr_t page = reinterpret_cast<uintptr_t>(place) & -static_cast<uintptr_t>(getpagesize());
    mprotect(reinterpret_cast<void*>(page), 1, PROT_READ | PROT_WRITE);
    *const_cast<Value*>(place) = value;
}

jvmtiError future_version(jvmtiEnv* /*jvmti*/, jint* version) {
    *version = JVMTI_VERSION_INTERFACE_JVMTI | 99 << JVMTI_VERSION_SHIFT_MAJOR;
    return JVMTI_ERROR_NONE;
}

void hide_field(const char* name) {
    const auto exported = [](const char* symbol) { return *static_cast<uintptr_t*>(dlsym(RTLD_DEFAULT, symbol)); };
    uintptr_t place = exported("gHotSpotVMStructs") + exported("gHotSpotVMStructEntryFieldNameOffset");
    for (;; place += exported("gHotSpotVMStructEntryArrayStride")) {
        const char** field = reinterpret_cast<const char**>(place);
        if (*field == nullptr) return;
        if (std::strcmp(*field, name) == 0) overwrite(field, "_renamed");
    }
}

}  // namespace

extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
    jvmtiEnv* jvmti = nullptr;
    vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0);
    overwrite(&jvmti->functions->GetVersionNumber, &future_version);
    if (options != nullptr) hide_field(options);
    return JNI_OK;
}
