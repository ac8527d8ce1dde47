#include "profile/formats/modules.h"

#include <algorithm>
#include <array>

#include "recording/format.h"

namespace perfgap::profile {
namespace {

ThreadRole work_of_ruby(std::string_view symbol) {
    namespace frames = recording::ruby_frames;
    if (symbol == frames::gc) return ThreadRole::gc;
    if (symbol == frames::compiler) return ThreadRole::compiler;
    return symbol == frames::profiler ? ThreadRole::profiler : ThreadRole::application;
}

// Some work shows in the stack and not in the thread: the VM thread runs the Serial collector, JDK 8 does not name
// its compiler threads, and the JVM prepares the agent's events on threads of its own.
ThreadRole work_below(const Frame& frame, const Names& names) {
    using enum ThreadRole;
    static constexpr std::array<std::pair<std::string_view, ThreadRole>, 22> entry_points{{
        {"VM_GenCollect", gc},
        {"VM_Serial", gc},
        {"VM_Parallel", gc},
        {"VM_G1", gc},
        {"VM_CollectFor", gc},
        {"VM_Shenandoah", gc},
        {"VM_Z", gc},
        {"CompileBroker::compiler_thread_loop", compiler},
        {"JvmtiExport::post_compiled_method_load", profiler},
        {"JvmtiExport::post_monitor_contended_enter", profiler},
        {"JvmtiExport::post_sampled_object_alloc", profiler},
        {"JvmtiSampledObjectAllocEventCollector::", profiler},
        {"MemAllocator::Allocation::notify_allocation_jvmti_sampler", profiler},
        // OpenJ9 collects on the thread that ran out of memory too, and makes that thread profile its own bytecode.
        {"MM_Collector::garbageCollect", gc},
        {"MM_ParallelDispatcher::workerEntryPoint", gc},
        {"MM_ConcurrentGC::payAllocationTax", gc},
        {"MM_MainGCThread::", gc},
        {"TR::CompilationInfoPerThread::", compiler},
        {"TR_IProfiler::parseBuffer", compiler},
        {"jvmtiHookSampledObjectAlloc", profiler},
        {"jvmtiHookDynamicCode", profiler},
        {"jvmtiHookMonitorContended", profiler},
    }};
    if (frame.kind == FrameKind::ruby_vm) return work_of_ruby(names[frame.symbol]);
    if (frame.kind != FrameKind::native) return application;
    // What the agent's wrappers call is the program's own work.
    if (names[frame.library] == recording::jvm_agent_file)
        return names[frame.symbol].starts_with("perfgap_wrapped_") ? application : profiler;
    const auto* entry = std::ranges::find_if(
        entry_points, [&](const auto& point) { return names[frame.symbol].starts_with(point.first); });
    return entry == entry_points.end() ? application : entry->second;
}

// OpenJ9 is made of many libraries, whose names end in its version. What its JIT's library runs outside the compiler
// threads is the helpers of compiled code.
std::string_view module_of_library(std::string_view library) {
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> prefixes{{
        {"libj9gc", modules::gc},
        {"libj9jit", modules::stubs},
        {"libj9shr", "shared classes"},
        {"libjclse", "class library natives"},
        {"libj9zlib", "class library natives"},
        {"libj9", "OpenJ9 VM"},
        {"libomrsig", "OpenJ9 VM"},
    }};
    const auto* known =
        std::ranges::find_if(prefixes, [&](const auto& entry) { return library.starts_with(entry.first); });
    return known != prefixes.end() ? known->second : std::string_view();
}

NameId module_of_native(const Frame& frame, Names& names) {
    if (frame.library == NameId::empty) return names.intern(modules::unknown);
    const std::string_view symbol = names[frame.symbol], module = module_of_library(names[frame.library]);
    if (module.empty()) return frame.library;
    const bool interprets = symbol.starts_with("bytecodeLoop") ||
                            (symbol.starts_with("VM_BytecodeInterpreter") && symbol.ends_with("::run"));
    return names.intern(interprets ? modules::interpreter : module);
}

NameId module_of_leaf(const Frame& frame, Names& names) {
    switch (frame.kind) {
        case FrameKind::kernel:
            return names.intern(modules::kernel);
        case FrameKind::interpreted:
            return names.intern(modules::interpreter);
        case FrameKind::stub:
            return names.intern(modules::stubs);
        case FrameKind::native:
            return module_of_native(frame, names);
        case FrameKind::ruby:
        case FrameKind::ruby_vm:
            return names.intern(module_of_ruby(frame));
        default:
            return names.intern(modules::compiled);
    }
}

}  // namespace

NameId library_that_allocated(Profile& profile, StackId stack) {
    for (; stack != StackId::empty; stack = profile.node(stack).caller) {
        const Frame& frame = profile.frame(profile.node(stack).frame);
        if (frame.kind != FrameKind::native) return profile.names.intern(is_ruby(frame.kind) ? "libruby" : "libc");
        const std::string& file = profile.names[frame.library];
        const std::string name = file.substr(0, file.find(".so"));
        if (!name.empty() && name != "libc" && name != "libstdc++") return profile.names.intern(name);
    }
    return profile.names.intern("libc");
}

void assign_modules(Profile& profile) {
    Names& names = profile.names;
    std::vector<ThreadRole> frame_work;
    std::vector<NameId> frame_module;
    for (const Frame& frame : profile.frames) {
        frame_work.push_back(work_below(frame, names));
        frame_module.push_back(module_of_leaf(frame, names));
    }
    std::vector<ThreadRole> stack_work(profile.stacks.size(), ThreadRole::application);
    for (size_t i = 1; i < stack_work.size(); ++i) {
        const StackNode& node = profile.stacks[i];
        stack_work[i] = std::max(stack_work[index_of(node.caller)], frame_work[index_of(node.frame)]);
    }
    const NameId profiler = names.intern(modules::profiler), kernel = names.intern(modules::kernel),
                 gc = names.intern(modules::gc), compiler = names.intern(modules::compiler),
                 unknown = names.intern(modules::unknown);
    const auto module_of = [&](const Sample& sample) {
        const ThreadRole shown = stack_work[index_of(sample.stack)];
        const ThreadRole work = shown == ThreadRole::application ? profile.thread(sample.thread).role : shown;
        if (work == ThreadRole::profiler) return profiler;
        const NameId leaf =
            sample.stack == StackId::empty ? unknown : frame_module[index_of(profile.node(sample.stack).frame)];
        if (leaf == kernel) return kernel;
        if (work == ThreadRole::gc) return gc;
        return work == ThreadRole::compiler ? compiler : leaf;
    };
    for (auto& [event, samples] : profile.samples) {
        for (Sample& sample : samples) sample.module = module_of(sample);
    }
}

}  // namespace perfgap::profile
