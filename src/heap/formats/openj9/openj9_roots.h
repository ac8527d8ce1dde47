#pragma once

#include <functional>

#include "heap/formats/address_table.h"
#include "heap/formats/openj9/javacore.h"
#include "heap/reader.h"

namespace perfgap::heap {

// Neither of OpenJ9's heap dumps lists GC roots. Classes, and the javacore beside the dump, stand in for them.
class OpenJ9Roots {
public:
    explicit OpenJ9Roots(const Path& dump);

    const Javacore& javacore() const { return javacore_; }

    // The addresses that `add_to` asks about, each with a zero.
    AddressTable<uint64_t> candidates() const;

    // `first_references` has an entry for each of the first classes: those that the dump describes.
    void find_loaders(std::vector<Class>& classes, std::span<const uint64_t> first_references);

    // Whether the object at an address is of the named class or a subclass.
    using IsA = std::function<bool(uint64_t address, std::string_view class_name)>;

    // Adds roots, threads, the time and warnings. `format` is like "PHD".
    void add_to(Description& description, std::string_view format, const IsA& is_a);

    // Adds the references that no field shows: to the object's class, a loader's classes and a thread's monitors.
    void add_unlisted_references(uint64_t address, const Class& type, ObjectSink& sink) const;

private:
    size_t add_threads(Description& description, const IsA& is_a);

    std::optional<Path> javacore_file_;
    Javacore javacore_;
    bool knows_loaders_ = false;
    AddressTable<std::vector<uint64_t>> holdings_;
};

// Hands on the references of one object. Fields have no names in these dumps, but a referent is the first of its
// object's. If it has been cleared, the next reference passes for it, which at worst makes that one's target `unknown`.
class UnnamedReferences {
public:
    UnnamedReferences(const Class& type, ObjectSink& sink)
        : sink_(sink), lacks_referent_(type.referent_strength != State::strong) {}

    void add(uint64_t target) {
        if (std::exchange(lacks_referent_, false)) {
            sink_.add_referent(target);
        } else {
            sink_.add_reference(target);
        }
    }
    void finish() { add(0); }

private:
    ObjectSink& sink_;
    bool lacks_referent_;
};

}  // namespace perfgap::heap
