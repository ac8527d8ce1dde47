#include "heap/formats/hprof/hprof_reader.h"

#include <algorithm>

#include "base/error.h"
#include "heap/class_names.h"
#include "heap/formats/hprof/hprof_spare_classes.h"

namespace perfgap::heap {
namespace {

using namespace hprof;

// What the second pass needs to know about a class, in one place.
struct Recipe {
    ClassId id = none;
    uint32_t instance_bytes = 0;
    uint64_t class_reference = 0;  // 0 where the class is a root anyway
    bool has_referent = false;
    bool may_hold_more = false;  // threads and class loaders hold objects that no field shows
    uint32_t referent_offset = none;
    std::vector<uint32_t> reference_offsets;
};

using Holdings = AddressTable<std::vector<uint64_t>>;

template <size_t Id>
struct Emitter {
    const ClassTable& table;
    const AddressTable<Recipe>& recipes;
    const Holdings& holdings;
    ObjectSink& sink;

    void instance(uint64_t address, uint64_t class_address, Cursor& cursor, uint64_t bytes) {
        const Recipe& recipe = recipes.at(class_address);
        const uint64_t values = cursor.offset();
        const char* fields = cursor.take(bytes);
        sink.add_object(address, recipe.id,
                        recipe.id == table.stack_chunks ? table.stack_chunk_bytes(fields) : recipe.instance_bytes,
                        values);
        if (recipe.has_referent)
            sink.add_referent(recipe.referent_offset == none ? 0 : big_endian(fields + recipe.referent_offset, Id));
        for (const uint32_t offset : recipe.reference_offsets) sink.add_reference(big_endian(fields + offset, Id));
        sink.add_reference(recipe.class_reference);
        if (!recipe.may_hold_more) [[likely]]
            return;
        if (const auto held = holdings.find(address); held != holdings.end()) {
            for (const uint64_t target : held->second) sink.add_reference(target);
        }
    }

    void object_array(uint64_t address, uint64_t class_address, Cursor& cursor, uint64_t length) {
        const Recipe& recipe = recipes.at(class_address);
        sink.add_object(address, recipe.id, table.array_bytes(recipe.id, length), cursor.offset() - Id - 4);
        for (; length > 0; --length) sink.add_reference(cursor.number(Id));
        sink.add_reference(recipe.class_reference);
    }

    void primitive_array(uint64_t address, Type type, uint64_t length, uint64_t data_offset) {
        const ClassId id = table.primitive_arrays[static_cast<size_t>(type)];
        sink.add_object(address, id, table.array_bytes(id, length), data_offset == 0 ? 0 : data_offset - 5);
    }

    void record_starts(uint64_t /*offset*/, uint64_t /*segment_end*/) {}
    void class_record(const ClassRecord& /*record*/) {}
    void root(const RootRecord& /*record*/) {}
};

class HprofReader final : public Reader {
public:
    HprofReader(const DumpFile& file, const Progress& progress) : file_(file) {
        const Outline outline = read_outline(file);
        if (outline.stretches.empty()) {
            throw_without_objects(file);
        }
        Census census = take_census(file, outline, progress);
        table_ = build_class_table(file, outline, census);
        parts_ = std::move(census.parts);
        if (outline.complete) spares_ = find_spare_class_objects(file, outline.id_bytes, table_, parts_);
        for (const SpareClassObject& spare : spares_) {
            ++table_.classes[table_.class_of_classes].objects;
            table_.classes[table_.class_of_classes].bytes += spare.bytes;
        }
        description_ = {.format = "HPROF " + outline.version,
                        .taken_at_ms = outline.taken_at_ms,
                        .layout = table_.layout,
                        .classes = table_.classes,
                        .id_bytes = outline.id_bytes,
                        .has_all_roots = outline.complete,
                        .partial = !outline.complete};
        add_threads_and_roots(outline, census.roots);
        tie_classes_to_loaders();
        for (const auto& [address, tally] : census.by_class)
            recipes_[address] = recipe_of(table_.by_address.at(address));
        add_warnings(outline);
        if (census.shortened_arrays > 0) {
            description_.has_all_roots = description_.has_all_roots && !census.lacks_references;
            description_.warnings.push_back(fmt::format(
                "arrays that the JVM cut off at the 4 GiB that HPROF can hold: {}. They are larger than shown, and "
                "their later elements are missing. `jcmd PID GC.class_histogram` gives the real sizes",
                census.shortened_arrays));
        }
    }

    const Description& description() const override { return description_; }

    std::vector<uint64_t> part_sizes() const override {
        std::vector<uint64_t> sizes{table_.classes.size() - std::ranges::count(table_.classes, 0, &Class::address) +
                                    spares_.size()};
        for (const Part& part : parts_) sizes.push_back(part.objects);
        return sizes;
    }

    void read_part(size_t part, ObjectSink& sink) const override {
        if (part == 0) {
            read_class_objects(sink);
        } else if (description_.id_bytes == 8) {
            Emitter<8> emitter{table_, recipes_, holdings_, sink};
            walk_records<8>(file_, parts_[part - 1].stretch, emitter);
        } else {
            Emitter<4> emitter{table_, recipes_, holdings_, sink};
            walk_records<4>(file_, parts_[part - 1].stretch, emitter);
        }
    }

private:
    void read_class_objects(ObjectSink& sink) const {
        for (ClassId id = 0; id < table_.classes.size(); ++id) {
            const Class& type = table_.classes[id];
            if (type.address == 0) continue;
            sink.add_object(type.address, table_.class_of_classes, table_.class_object_bytes(id), 0);
            for (const Field& field : type.statics) sink.add_reference(field.type == Type::reference ? field.value : 0);
            for (const uint64_t constant : table_.constants[id]) sink.add_reference(constant);
            sink.add_reference(type.super == none ? 0 : table_.classes[type.super].address);
            sink.add_reference(type.loader);
        }
        for (const SpareClassObject& spare : spares_)
            sink.add_object(spare.address, table_.class_of_classes, spare.bytes, 0);
    }

    void add_threads_and_roots(const Outline& outline, const std::vector<RootRecord>& records) {
        std::map<uint32_t, uint32_t> thread_by_serial;
        std::map<uint32_t, uint32_t> uses_of_trace;
        for (const RootRecord& record : records) {
            if (record.kind != "thread") continue;
            thread_by_serial[record.thread_serial] = description_.threads.size();
            // A stack belongs to one thread; copying it for each that names it would let a small file fill memory.
            const bool is_first_use = uses_of_trace[record.trace_serial]++ == 0;
            description_.threads.push_back(
                {record.address, "", is_first_use ? outline.stack(record.trace_serial) : std::vector<std::string>{}});
            // HotSpot adds this frame to the thread whose error made it write the dump.
            Thread& thread = description_.threads.back();
            thread.ran_out_of_memory =
                !thread.frames.empty() && thread.frames.front().starts_with("java.lang.OutOfMemoryError.<init>(");
        }
        for (const RootRecord& record : records) {
            if (record.address == 0) continue;
            Root root{record.address, std::string(record.kind)};
            const auto thread = thread_by_serial.find(record.thread_serial);
            if (record.kind != "thread" && thread != thread_by_serial.end()) {
                root.thread = thread->second;
                const Thread& holder = description_.threads[root.thread];
                if (record.frame < holder.frames.size()) root.frame = record.frame;
                holdings_[holder.address].push_back(root.address);
            }
            description_.roots.push_back(std::move(root));
        }
    }

    // The VM keeps a class for as long as its loader. The boot loader's classes stay for ever.
    void tie_classes_to_loaders() {
        AddressTable<bool> is_root;
        for (const Root& root : description_.roots) is_root[root.address] = true;
        for (const Class& type : table_.classes) {
            if (type.address == 0) continue;
            if (type.loader != 0) {
                holdings_[type.loader].push_back(type.address);
            } else if (!is_root.contains(type.address)) {
                description_.roots.push_back({type.address, "system class"});
            }
        }
    }

    Recipe recipe_of(ClassId id) const {
        const Class& type = table_.classes[id];
        Recipe recipe{
            id, type.instance_bytes, type.loader == 0 ? 0 : type.address, type.referent_strength != State::strong,
            extends(table_.classes, id, "java.lang.Thread") || extends(table_.classes, id, "java.lang.ClassLoader")};
        if (type.kind == ClassKind::array) return recipe;
        uint32_t offset = 0;
        for (ClassId owner = id; owner != none; owner = table_.classes[owner].super) {
            const bool is_reference_class = table_.classes[owner].name == "java.lang.ref.Reference";
            for (const Field& field : table_.classes[owner].fields) {
                if (field.type == Type::reference && recipe.has_referent && is_reference_class &&
                    field.name == "referent") {
                    recipe.referent_offset = offset;
                } else if (field.type == Type::reference && !(is_reference_class && field.name == "discovered")) {
                    // The collector strings references together through `discovered`, which keeps nothing alive.
                    recipe.reference_offsets.push_back(offset);
                }
                offset += width_of(field.type, description_.id_bytes);
            }
        }
        return recipe;
    }

    // The finalizer's thread always has local variables.
    bool lacks_local_variables() const {
        const auto finalizer =
            std::ranges::find(table_.classes, "java.lang.ref.Finalizer$FinalizerThread", &Class::name);
        return finalizer != table_.classes.end() && finalizer->objects > 0 &&
               std::ranges::count(description_.roots, "local variable", &Root::kind) == 0;
    }

    void add_warnings(const Outline& outline) {
        std::vector<std::string>& warnings = description_.warnings;
        if (description_.partial) {
            warnings.push_back(
                fmt::format("the dump is partial: it ends at offset {}, in the middle of the heap. Counts are lower "
                            "bounds, and objects with no path from a root are 'unknown', not 'unreachable'",
                            file_.size));
        }
        const auto is_nameless = [&](const Class& type) {
            return type.address != 0 && !outline.class_name_ids.contains(type.address);
        };
        if (const auto nameless = std::ranges::count_if(table_.classes, is_nameless);
            nameless > 0 && description_.partial) {
            warnings.push_back(
                fmt::format("{} classes go by their addresses, as the dump lacks their names", nameless));
        }
        if (!description_.partial && lacks_local_variables()) {
            description_.has_all_roots = false;
            warnings.emplace_back(
                "the dump lacks local variables and other roots, as those of jhsdb do. Objects with no path from a "
                "known root are 'unknown', not 'unreachable'; `perfgap heap dump` and jcmd write all roots");
        }
        if (outline.has_further_dumps) warnings.emplace_back("the file holds several dumps; this is the first");
        if (table_.undescribed > 0) {
            description_.has_all_roots = false;
            warnings.push_back(fmt::format(
                "{} classes have objects but no record in the dump, so those objects' fields and references are "
                "unknown and their sizes are estimates",
                table_.undescribed));
        }
        if (!table_.layout.confirmed) {
            warnings.push_back(
                fmt::format("the dump's addresses do not confirm an object layout; sizes assume {}-byte headers and "
                            "{}-byte references",
                            table_.layout.header_bytes, table_.layout.reference_bytes));
        }
    }

    const DumpFile& file_;
    Description description_;
    ClassTable table_;
    std::vector<Part> parts_;
    std::vector<SpareClassObject> spares_;
    AddressTable<Recipe> recipes_;  // by class address
    Holdings holdings_;             // by the holder's address
};

}  // namespace

std::unique_ptr<Reader> open_hprof(const DumpFile& file, const Progress& progress) {
    return std::make_unique<HprofReader>(file, progress);
}

}  // namespace perfgap::heap
