#pragma once

#include <dlfcn.h>

#include "sampler/host/imports.h"

namespace perfgap::jvm {

// libjava holds the native methods of java.base, which call into the JVM by name. This has it call `wrapper` in place
// of the JVM's function, which `original` is set to first. False if it calls none of that name, or before the VMStart
// event.
template <typename Function>
bool wrap_call_of_libjava(const char* name, Function* wrapper, Function*& original) {
    const auto library = sampler::library_named("/libjava.so");
    void* handle = library ? dlopen(library->path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    original = handle != nullptr ? reinterpret_cast<Function*>(dlsym(handle, name)) : nullptr;
    return original != nullptr && sampler::redirect_import(*library, name, reinterpret_cast<void*>(wrapper));
}

}  // namespace perfgap::jvm
