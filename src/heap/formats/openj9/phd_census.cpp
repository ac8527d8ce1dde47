#include "heap/formats/openj9/phd_census.h"

#include <algorithm>

#include "heap/class_names.h"

namespace perfgap::heap::phd {
namespace {

void count_array(Survey& survey, const Record& array) {
    const bool of_references = array.kind == Record::Kind::object_array;
    ArrayCount& count = of_references ? survey.object_arrays[array.class_address]
                                      : survey.primitive_arrays[static_cast<size_t>(array.element)];
    const uint64_t narrow_content = array.length * width_of(array.element, 4);
    ++count.objects;
    count.stored_bytes += array.bytes;
    count.narrow_content += padded(narrow_content);
    count.wide_content += padded(array.length * width_of(array.element, 8));
    if (of_references && array.length > survey.longest_array) {
        survey.longest_array = array.length;
        survey.longest_array_bytes = array.bytes;
    } else if (!of_references && array.length > 0 && array.bytes > narrow_content) {
        survey.least_array_overhead = std::min(survey.least_array_overhead, array.bytes - narrow_content);
    }
}

ClassEntry class_entry(const Walk& walk, const Record& record, uint64_t offset) {
    ClassEntry entry{offset, record.address, record.class_address, record.bytes, source_name(record.name), {}};
    entry.references.reserve(record.reference_count);
    walk.for_each_reference(record, [&](uint64_t target) { entry.references.push_back(target); });
    return entry;
}

}  // namespace

Survey take_survey(const DumpFile& file, const Header& header, AddressTable<uint64_t>& wanted,
                   const Progress& progress) {
    constexpr uint64_t objects_per_piece = 1 << 18;
    constexpr size_t most_classes = 1 << 22;
    Survey survey{.pieces = {{header.start}}};
    Walk walk(file, header, header.start);
    Record record;
    InstanceCount* previous = nullptr;  // of the record before, if that was an instance
    try {
        for (uint64_t offset = header.start.offset, before = 0; walk.next(record);
             offset = walk.position().offset, before = record.address) {
            if (previous != nullptr && record.address > before)
                previous->least_gap = std::min(previous->least_gap, record.address - before);
            previous = nullptr;
            if (survey.classes.size() + survey.instances.size() + survey.object_arrays.size() > most_classes)
                throw_corrupt(file, offset, "there are millions of classes");
            if (record.kind == Record::Kind::class_object) {
                survey.classes.push_back(class_entry(walk, record, offset));
                continue;
            }
            if (record.kind == Record::Kind::instance) {
                previous = &survey.instances[record.class_address];
                ++previous->objects;
                if (auto found = wanted.find(record.address); found != wanted.end())
                    found.value() = record.class_address;
            } else {
                count_array(survey, record);
            }
            if (++survey.pieces.back().objects < objects_per_piece) continue;
            survey.pieces.push_back({walk.position()});
            progress("counting objects", static_cast<double>(offset) / static_cast<double>(file.size));
        }
        survey.complete = true;
    } catch (const EndOfDump&) {
        survey.complete = false;
    }
    return survey;
}

}  // namespace perfgap::heap::phd
