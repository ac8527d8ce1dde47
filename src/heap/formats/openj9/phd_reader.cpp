#include "heap/formats/openj9/phd_reader.h"

#include <algorithm>

#include "base/error.h"
#include "heap/class_names.h"
#include "heap/formats/openj9/phd_classes.h"

namespace perfgap::heap {
namespace {

class PhdReader final : public Reader {
public:
    PhdReader(const DumpFile& file, const Progress& progress)
        : file_(file), header_(phd::read_header(file)), roots_(file.name) {
        AddressTable<uint64_t> classes_of_roots = roots_.candidates();
        survey_ = phd::take_survey(file, header_, classes_of_roots, progress);
        if (survey_.classes.empty() && survey_.pieces.front().objects == 0) throw_without_objects(file);
        catalogue_ = phd::catalogue_classes(file, header_, survey_, roots_);
        description_ = {.format = fmt::format("PHD {}", header_.version),
                        .runtime = RuntimeId::openj9,
                        .layout = catalogue_.layout,
                        .classes = catalogue_.classes,
                        .id_bytes = header_.word_bytes,
                        .partial = !survey_.complete};
        roots_.add_to(description_, "PHD", [&](uint64_t address, std::string_view name) {
            const auto type = catalogue_.by_address.find(classes_of_roots.at(address));
            return type != catalogue_.by_address.end() && extends(catalogue_.classes, type->second, name);
        });
        add_warnings();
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
        UnnamedReferences references(type, sink);
        walk.for_each_reference(record, [&](uint64_t target) {
            if (target != record.class_address || !is_instance)
                references.add(target);  // older VMs write the class first
        });
        references.finish();
        roots_.add_unlisted_references(record.address, type, sink);
    }

    uint64_t array_bytes(const phd::Record& array) const {
        if (header_.version >= 6) return array.bytes;
        return catalogue_.array_header_bytes +
               phd::padded(array.length * width_of(array.element, catalogue_.layout.reference_bytes));
    }

    void add_warnings() {
        std::vector<std::string>& warnings = description_.warnings;
        if (description_.partial) warnings.push_back(cut_short_warning(file_));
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
    OpenJ9Roots roots_;
    phd::Survey survey_;
    phd::Catalogue catalogue_;
    Description description_;
};

}  // namespace

std::unique_ptr<Reader> open_phd(const DumpFile& file, const Progress& progress) {
    return std::make_unique<PhdReader>(file, progress);
}

}  // namespace perfgap::heap
