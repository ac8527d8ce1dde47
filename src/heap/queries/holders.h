#pragma once

#include <deque>

#include "base/hash.h"
#include "heap/values.h"

namespace perfgap::heap {

// A step of a path from the roots that people know from their own code. The steps between two of them are the insides
// of collections, and of other classes of the JDK.
struct Holder {
    enum class Kind : uint8_t {
        field,
        object,  // where the dump names no fields
        // What lies before one of these on a path does not explain what it holds.
        static_field,
        runtime,  // a class or loader, through what is no field of the program's; Ruby's threads
        thread_local_variable,
        class_value,
        stopped_loaders,  // in a comparison, all the fields of their classes
        local_variable,
        global_variable,
        cleanup,  // only a finalizer or cleaner still refers to the objects
        root,
    };
    static constexpr auto kind_names =
        std::to_array<std::string_view>({"field", "object", "static", "runtime", "thread-local", "ClassValue",
                                         "stopped loaders", "local variable", "global variable", "cleanup", "root"});

    Kind kind = Kind::root;
    std::string owner;    // the class that declares the field; a frame; a kind of root
    std::string field;    // if there is one
    uint64_t loader = 0;  // of the owner, where holders are told apart by that

    bool starts_path() const { return kind > Kind::object; }
    std::string name() const;   // "a.B.cache"
    std::string title() const;  // "static a.B.cache"

    auto operator<=>(const Holder&) const = default;
};

using HolderId = uint32_t;

// Tells which references are holders, and numbers those. Threads may share one.
class Holders {
public:
    // Unless `by_loader` is set, the fields of classes that share a name are one.
    explicit Holders(const Values& values, bool by_loader = false);

    const Values& values() const { return values_; }
    const Holder& operator[](HolderId id) const;
    std::vector<Holder> all() const;

    // `from` must be the referrer of `to`. `none` if the reference is no holder.
    HolderId of_reference(ObjectId from, ObjectId to) const {
        const Rule& rule = rules_[graph_.types[from]];
        return rule.look == Look::nowhere ? none : look_at(rule, from, to);
    }
    bool reads_fields_of(ObjectId from) const { return rules_[graph_.types[from]].look == Look::fields; }
    // For the first object of a path.
    HolderId of_root(ObjectId id) const;

    struct Step {
        HolderId holder = none;
        ObjectId held = none;  // what it refers to
    };
    // The last holder on the shortest path to an object that is not unreachable.
    Step nearest(ObjectId id) const;

private:
    enum class Look : uint8_t { nowhere, fields, whole_object, class_object, loader, thread, reference, keyed_value };

    // What to do with the references from one class's objects.
    struct Rule {
        Look look = Look::nowhere;
        std::vector<std::pair<Slot, HolderId>> fields;  // the program's own
        HolderId whole = none;
    };

    Rule rule_for(ClassId type) const;
    void add_roots();
    HolderId number(Holder::Kind kind, ClassId owner, std::string field = {}) const;
    HolderId number(Holder holder) const;

    HolderId look_at(const Rule& rule, ObjectId from, ObjectId to) const;
    HolderId of_field(const Rule& rule, ObjectId from, ObjectId to) const;
    HolderId of_class(ObjectId from, ObjectId to) const;
    HolderId of_loader(ObjectId from, ObjectId to) const;
    HolderId of_keyed_value(ObjectId entry, ObjectId to) const;

    const Values& values_;
    const Graph& graph_;
    bool by_loader_;
    std::vector<Rule> rules_;                                        // by class
    tsl::robin_map<ObjectId, HolderId, NumberHash> roots_, locals_;  // by the object held

    mutable std::mutex lock_;
    mutable std::deque<Holder> holders_;
    mutable std::map<Holder, HolderId> numbers_;
};

inline constexpr std::string_view thread_local_entry_class = "java.lang.ThreadLocal$ThreadLocalMap$Entry",
                                  class_value_entry_class = "java.lang.ClassValue$Entry";

}  // namespace perfgap::heap
