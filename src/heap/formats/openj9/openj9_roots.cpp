#include "heap/formats/openj9/openj9_roots.h"

#include <algorithm>

#include "base/error.h"

namespace perfgap::heap {

OpenJ9Roots::OpenJ9Roots(const Path& dump)
    : javacore_file_(find_javacore(dump)),
      javacore_(javacore_file_ ? parse_javacore(read_file(*javacore_file_)) : Javacore{}) {}

AddressTable<uint64_t> OpenJ9Roots::candidates() const {
    AddressTable<uint64_t> addresses;
    for (const Thread& thread : javacore_.threads) addresses[thread.address] = 0;
    for (const Javacore::Monitor& monitor : javacore_.monitors) addresses[monitor.address] = 0;
    return addresses;
}

// All but the oldest VMs write a class's loader as its first reference. For those, the javacore has names.
void OpenJ9Roots::find_loaders(std::vector<Class>& classes, std::span<const uint64_t> first_references) {
    const auto first_reference_of = [&](std::string_view name) {
        const size_t id = std::ranges::find(classes, name, &Class::name) - classes.begin();
        return id < first_references.size() ? first_references[id] : 0;
    };
    const uint64_t of_object = first_reference_of("java.lang.Object");
    const bool come_first = of_object != 0 && of_object == first_reference_of("java.lang.Class");
    const uint64_t boot_loader = come_first ? of_object : javacore_.boot_loader;  // OpenJ9 has an object for it
    knows_loaders_ = come_first || !javacore_.loaders_by_class.empty();
    for (ClassId id = 0; id < first_references.size(); ++id) {
        const auto named = javacore_.loaders_by_class.find(classes[id].name);
        const uint64_t loader = come_first                                  ? first_references[id]
                                : named == javacore_.loaders_by_class.end() ? 0
                                                                            : named->second;
        classes[id].loader = loader == boot_loader ? 0 : loader;
    }
}

// A collection between the two dumps moves objects, so an address counts only if the right kind of object is there.
// Returns the number of threads for which it is not.
size_t OpenJ9Roots::add_threads(Description& description, const IsA& is_a) {
    size_t misplaced = 0;
    description.threads = javacore_.threads;
    for (Thread& thread : description.threads) {
        if (thread.address == 0) continue;
        if (is_a(thread.address, "java.lang.Thread")) {
            description.roots.push_back({thread.address, "thread"});
        } else {
            thread.address = 0;
            ++misplaced;
        }
    }
    for (const Javacore::Monitor& monitor : javacore_.monitors) {
        if (!is_a(monitor.address, monitor.class_name)) continue;
        const uint64_t holder = description.threads[monitor.thread].address;
        description.roots.push_back({monitor.address, "monitor", monitor.thread, monitor.frame});
        if (holder != 0) holdings_[holder].push_back(monitor.address);
    }
    return misplaced;
}

void OpenJ9Roots::add_to(Description& description, std::string_view format, const IsA& is_a) {
    description.taken_at_ms = javacore_.taken_at_ms;
    description.has_values = description.has_all_roots = false;
    // The VM keeps a class for as long as its loader.
    for (const Class& type : description.classes) {
        if (type.address == 0) continue;
        if (type.loader != 0) {
            holdings_[type.loader].push_back(type.address);
        } else {
            description.roots.push_back({type.address, knows_loaders_ ? "system class" : "class"});
        }
    }
    const size_t misplaced = add_threads(description, is_a);
    std::vector<std::string>& warnings = description.warnings;
    warnings.push_back(
        fmt::format("a {} has no field names, no values and no GC roots. What classes and threads lead to is 'strong'; "
                    "objects held by local variables, native code or weak references, and dead ones, are all 'unknown'",
                    format));
    if (!javacore_file_) {
        warnings.emplace_back("found no javacore beside the dump, so there are no threads");
    } else if (javacore_.threads.empty()) {
        warnings.push_back(fmt::format("found no threads in {}", javacore_file_->string()));
    } else if (misplaced > 0) {
        warnings.push_back(
            fmt::format("{} threads of {} are not in the dump where it says, so what they retain is unknown", misplaced,
                        javacore_file_->string()));
    }
}

void OpenJ9Roots::add_unlisted_references(uint64_t address, const Class& type, ObjectSink& sink) const {
    sink.add_reference(type.loader == 0 ? 0 : type.address);
    if (type.kind == ClassKind::array) return;
    if (const auto held = holdings_.find(address); held != holdings_.end()) {
        for (const uint64_t target : held->second) sink.add_reference(target);
    }
}

}  // namespace perfgap::heap
