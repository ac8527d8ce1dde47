#pragma once

#include <optional>

#include "ruby_agent/methods.h"
#include "sampler/stacks/elf_symbols.h"

namespace perfgap::ruby {

sampler::LoadedLibrary ruby_library();

// Sums up the native frames on top of a Ruby stack. Those of other libraries stay. The VM's own differ between builds
// and mostly have no names, so their time goes to the Ruby frame, or to the JIT compiler if they are its.
// For the thread that writes.
class NativeFrames {
public:
    void simplify(Stack& stack);

private:
    bool is_compiler(uintptr_t address);
    bool is_profiler(uintptr_t address) const;

    const sampler::LoadedLibrary ruby_ = ruby_library();
    const sampler::LoadedLibrary agent_ = *sampler::library_at(reinterpret_cast<uintptr_t>(ruby_library));
    std::optional<sampler::ElfSymbols> symbols_;  // read once a JIT compiler is seen to be on
};

}  // namespace perfgap::ruby
