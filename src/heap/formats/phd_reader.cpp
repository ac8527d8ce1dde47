#include "heap/formats/phd_reader.h"

#include <algorithm>

#include "base/error.h"
#include "heap/class_names.h"
#include "heap/formats/phd_classes.h"

namespace perfgap::heap {
namespace {

class PhdReader final : public Reader {
public:
    PhdReader(const DumpFile& file, const Progress& progress) : file_(file), header_(phd::read_header(file)) {
        const std::optional<Path> javacore_file = find_javacore(file.name);
        const Javacore javacore = javacore_file ? parse_javacore(read_file(*javacore_file)) : Javacore{};
        AddressTable<uint64_t> classes_of_roots;
        for (const Thread& thread : javacore.threads) classes_of_roots[thread.address] = 0;
        for (const Javacore::Monitor& monitor : javacore.monitors) classes_of_roots[monitor.address] = 0;
        survey_ = phd::take_survey(file, header_, classes_of_roots, progress);
        if (survey_.classes.empty() && survey_.pieces.front().objects == 0)
            throw Error("{} holds no heap: it ends at offset {}, before the first object", file.name.string(),
                        file.size);
        catalogue_ = phd::catalogue_classes(file, header_, survey_, javacore);
        description_ = {.format = fmt::format("PHD {}", header_.version),
                        .taken_at_ms = javacore.taken_at_ms,
                        .layout = catalogue_.layout,
                        .classes = catalogue_.classes,
                        .id_bytes = header_.word_bytes,
                        .has_values = false,
                        .has_all_roots = false,
                        .partial = !survey_.complete};
        add_classes_as_roots();
        const size_t misplaced = add_javacore(javacore, classes_of_roots);
        add_warnings(javacore_file, javacore, misplaced);
    }

    const Description& description() const override { return description_; }

    std::vector<uint64_t> part_sizes() const override {
        std::vector<uint64_t> sizes{survey_.classes.size()};
        for (const phd::Piece& piece : survey_.pieces) sizes.push_back(piece.objects);
        return sizes;
    }

    void read_part(size_t part, ObjectSink& sink) const override {
        if (part == 0) {
            read_class_objects(sink);
            return;
        }
        const phd::Piece& piece = survey_.pieces[part - 1];
        phd::Walk walk(file_, header_, piece.start);
        phd::Record record;
        for (uint64_t left = piece.objects; left > 0 && walk.next(record);) {
            if (record.kind == phd::Record::Kind::class_object) continue;
            add_object(walk, record, sink);
            --left;
        }
    }

private:
    void read_class_objects(ObjectSink& sink) const {
        for (ClassId id = 0; id < survey_.classes.size(); ++id) {
            const phd::ClassEntry& entry = survey_.classes[id];
            const Class& class_of_classes = catalogue_.classes[catalogue_.class_of_classes];
            sink.add_object(entry.address, catalogue_.class_of_classes, class_of_classes.instance_bytes, 0);
            if (class_of_classes.referent_strength != State::strong) sink.add_referent(0);
            for (const uint64_t target : entry.references) sink.add_reference(target);
            sink.add_reference(entry.super);
            sink.add_reference(catalogue_.classes[id].loader);
        }
    }

    void add_object(const phd::Walk& walk, const phd::Record& record, ObjectSink& sink) const {
        const bool is_instance = record.kind == phd::Record::Kind::instance;
        const ClassId id = is_instance ? catalogue_.by_address.at(record.class_address)
                           : record.element == Type::reference
                               ? catalogue_.arrays_by_element.at(record.class_address)
                               : catalogue_.primitive_arrays[static_cast<size_t>(record.element)];
        const Class& type = catalogue_.classes[id];
        sink.add_object(record.address, id, is_instance ? type.instance_bytes : array_bytes(record), 0);
        // Fields have no names here, but a referent is the first of its object's. If it has been cleared, the next
        // reference passes for it, which at worst makes that one's target `unknown`.
        bool lacks_referent = type.referent_strength != State::strong;
        walk.for_each_reference(record, [&](uint64_t target) {
            if (target == record.class_address && is_instance) return;  // older VMs write the class first
            if (std::exchange(lacks_referent, false)) {
                sink.add_referent(target);
            } else {
                sink.add_reference(target);
            }
        });
        if (lacks_referent) sink.add_referent(0);
        sink.add_reference(type.loader == 0 ? 0 : type.address);
        if (!is_instance) return;
        if (const auto held = holdings_.find(record.address); held != holdings_.end()) {
            for (const uint64_t target : held->second) sink.add_reference(target);
        }
    }

    uint64_t array_bytes(const phd::Record& array) const {
        if (header_.version >= 6) return array.bytes;
        return catalogue_.array_header_bytes +
               phd::padded(array.length * width_of(array.element, catalogue_.layout.reference_bytes));
    }

    // The VM keeps a class for as long as its loader.
    void add_classes_as_roots() {
        for (const Class& type : catalogue_.classes) {
            if (type.address == 0) continue;
            if (type.loader != 0) {
                holdings_[type.loader].push_back(type.address);
            } else {
                description_.roots.push_back({type.address, catalogue_.knows_loaders ? "system class" : "class"});
            }
        }
    }

    // A collection between the two dumps moves objects, so an address counts only if the right kind of object is
    // there. Returns the number of threads for which it is not.
    size_t add_javacore(const Javacore& javacore, const AddressTable<uint64_t>& classes_of_roots) {
        const auto is_a = [&](uint64_t address, std::string_view name) {
            const auto type = catalogue_.by_address.find(classes_of_roots.at(address));
            return type != catalogue_.by_address.end() && extends(catalogue_.classes, type->second, name);
        };
        size_t misplaced = 0;
        description_.threads = javacore.threads;
        for (Thread& thread : description_.threads) {
            if (thread.address == 0) continue;
            if (is_a(thread.address, "java.lang.Thread")) {
                description_.roots.push_back({thread.address, "thread"});
            } else {
                thread.address = 0;
                ++misplaced;
            }
        }
        for (const Javacore::Monitor& monitor : javacore.monitors) {
            if (!is_a(monitor.address, monitor.class_name)) continue;
            const uint64_t holder = description_.threads[monitor.thread].address;
            description_.roots.push_back({monitor.address, "monitor", monitor.thread, monitor.frame});
            if (holder != 0) holdings_[holder].push_back(monitor.address);
        }
        return misplaced;
    }

    void add_warnings(const std::optional<Path>& javacore_file, const Javacore& javacore, size_t misplaced) {
        std::vector<std::string>& warnings = description_.warnings;
        warnings.emplace_back(
            "a PHD has no field names, no values and no GC roots. What classes and threads lead to is 'strong'; "
            "objects held by local variables, native code or weak references, and dead ones, are all 'unknown'");
        if (!javacore_file) {
            warnings.emplace_back("found no javacore beside the dump, so there are no threads");
        } else if (javacore.threads.empty()) {
            warnings.push_back(fmt::format("found no threads in {}", javacore_file->string()));
        } else if (misplaced > 0) {
            warnings.push_back(
                fmt::format("{} threads of {} are not in the dump where it says, so what they retain is unknown",
                            misplaced, javacore_file->string()));
        }
        if (description_.partial) {
            warnings.push_back(fmt::format(
                "the dump is partial: it ends at offset {}, in the middle of the heap. Counts are lower bounds",
                file_.size));
        }
        if (catalogue_.undescribed > 0) {
            warnings.push_back(
                fmt::format("{} classes have objects but no record in the dump, so they have no names and their sizes "
                            "are estimates",
                            catalogue_.undescribed));
        }
        if (!catalogue_.layout.confirmed) {
            warnings.push_back(
                fmt::format("PHD {} has no sizes of arrays; they assume {}-byte headers and {}-byte references",
                            header_.version, catalogue_.array_header_bytes, catalogue_.layout.reference_bytes));
        }
    }

    const DumpFile& file_;
    phd::Header header_;
    phd::Survey survey_;
    phd::Catalogue catalogue_;
    Description description_;
    AddressTable<std::vector<uint64_t>> holdings_;  // what no field shows: a loader's classes and a thread's monitors
};

}  // namespace

std::unique_ptr<Reader> open_phd(const DumpFile& file, const Progress& progress) {
    return std::make_unique<PhdReader>(file, progress);
}

}  // namespace perfgap::heap
