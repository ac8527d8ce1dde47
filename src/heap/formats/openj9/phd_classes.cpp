#include "heap/formats/openj9/phd_classes.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "heap/class_names.h"

namespace perfgap::heap::phd {
namespace {

const ClassEntry* find_entry(const Survey& survey, std::string_view name) {
    const auto found = std::ranges::find(survey.classes, name, &ClassEntry::name);
    return found == survey.classes.end() ? nullptr : &*found;
}

// A class's record gives the size of the fields and the header, without padding. No object is smaller than 16 bytes.
uint32_t heap_size(uint64_t recorded) { return padded(std::clamp<uint64_t>(recorded, 16, INT32_MAX)); }

void find_layout(Catalogue& catalogue, const Header& header, const Survey& survey) {
    const ClassEntry* object = find_entry(survey, "java.lang.Object");
    const bool has_array_sizes = header.version >= 6;
    // Up to version 5, an object without fields has three slots of the width of a reference.
    const bool is_wide = has_array_sizes
                             ? survey.longest_array > 8 && survey.longest_array_bytes >= survey.longest_array * 8
                             : object == nullptr || object->instance_bytes >= 24;
    const uint32_t reference_bytes = header.word_bytes == 8 && is_wide ? 8 : 4;
    catalogue.layout = {.header_bytes = has_array_sizes ? reference_bytes : 3 * reference_bytes,
                        .reference_bytes = reference_bytes,
                        .alignment = object_alignment,
                        .confirmed = has_array_sizes};
    catalogue.array_header_bytes = has_array_sizes && survey.least_array_overhead <= 32 ? survey.least_array_overhead
                                   : reference_bytes == 8                               ? 24
                                                                                        : 16;
}

std::vector<uint64_t> first_references(const Survey& survey) {
    std::vector<uint64_t> references;
    references.reserve(survey.classes.size());
    for (const ClassEntry& entry : survey.classes)
        references.push_back(entry.references.empty() ? 0 : entry.references.front());
    return references;
}

Class array_class(std::string name, const Catalogue& catalogue) {
    Class type = class_of_name(std::move(name));
    type.instance_bytes = catalogue.array_header_bytes;
    return type;
}

void add_described(Catalogue& catalogue, const DumpFile& file, const Survey& survey) {
    for (const ClassEntry& entry : survey.classes) {
        if (!catalogue.by_address.emplace(entry.address, catalogue.classes.size()).second)
            throw_corrupt(file, entry.offset, "two classes have the same address");
        catalogue.classes.push_back(entry.name.ends_with("[]")
                                        ? array_class(entry.name, catalogue)
                                        : Class{.name = entry.name, .instance_bytes = heap_size(entry.instance_bytes)});
        catalogue.classes.back().address = entry.address;
    }
    for (ClassId id = 0; id < survey.classes.size(); ++id) {
        const auto super = catalogue.by_address.find(survey.classes[id].super);
        if (super != catalogue.by_address.end()) catalogue.classes[id].super = super->second;
    }
    if (const ClassId id = first_with_endless_ancestry(catalogue.classes); id != none)
        throw_corrupt(file, survey.classes[id].offset, "a class's superclasses have no end");
}

ClassId add_class(Catalogue& catalogue, Class type) {
    catalogue.classes.push_back(std::move(type));
    return catalogue.classes.size() - 1;
}

void count_instances(Catalogue& catalogue, const Survey& survey) {
    for (const auto& [address, count] : survey.instances) {
        if (!catalogue.by_address.contains(address)) {
            ++catalogue.undescribed;
            const uint64_t estimate = count.least_gap > 1 << 16 ? 0 : count.least_gap;
            catalogue.by_address[address] =
                add_class(catalogue, {.name = undescribed_class_name(address), .instance_bytes = heap_size(estimate)});
        }
        Class& type = catalogue.classes[catalogue.by_address[address]];
        type.objects += count.objects;
        type.bytes += count.objects * type.instance_bytes;
    }
    if (survey.classes.empty()) return;
    const ClassEntry* described = find_entry(survey, "java.lang.Class");
    catalogue.class_of_classes =
        described != nullptr ? catalogue.by_address[described->address]
                             : add_class(catalogue, {.name = "java.lang.Class", .instance_bytes = heap_size(0)});
    Class& type = catalogue.classes[catalogue.class_of_classes];
    type.kind = ClassKind::class_object;
    type.objects += survey.classes.size();
    type.bytes += survey.classes.size() * type.instance_bytes;
}

// An array's record names the class of its elements. Its own class has that name with brackets, and the same loader.
void count_arrays(Catalogue& catalogue, const Header& header, const Survey& survey) {
    std::map<std::pair<std::string, uint64_t>, ClassId> by_name;
    for (ClassId id = 0; id < catalogue.classes.size(); ++id) {
        const Class& type = catalogue.classes[id];
        if (type.kind == ClassKind::array) by_name.emplace(std::pair(type.name, type.loader), id);
    }
    const auto add = [&](const std::string& element_name, uint64_t loader, const ArrayCount& count) {
        const auto [entry, is_new] = by_name.emplace(std::pair(element_name + "[]", loader), catalogue.classes.size());
        if (is_new) catalogue.classes.emplace_back(array_class(element_name + "[]", catalogue)).loader = loader;
        const uint64_t content = catalogue.layout.reference_bytes == 8 ? count.wide_content : count.narrow_content;
        Class& type = catalogue.classes[entry->second];
        type.objects += count.objects;
        type.bytes += header.version >= 6 ? count.stored_bytes : count.objects * catalogue.array_header_bytes + content;
        return entry->second;
    };
    for (size_t type = 0; type < type_names.size(); ++type) {
        if (survey.primitive_arrays[type].objects > 0)
            catalogue.primitive_arrays[type] = add(std::string(type_names[type]), 0, survey.primitive_arrays[type]);
    }
    for (const auto& [address, count] : survey.object_arrays) {
        const auto known = catalogue.by_address.find(address);
        const Class element = known == catalogue.by_address.end() ? Class{undescribed_class_name(address)}
                                                                  : catalogue.classes[known->second];
        catalogue.arrays_by_element[address] = add(element.name, element.loader, count);
    }
}

}  // namespace

Catalogue catalogue_classes(const DumpFile& file, const Header& header, const Survey& survey, OpenJ9Roots& roots) {
    Catalogue catalogue;
    find_layout(catalogue, header, survey);
    add_described(catalogue, file, survey);
    roots.find_loaders(catalogue.classes, first_references(survey));
    count_instances(catalogue, survey);
    count_arrays(catalogue, header, survey);
    mark_reference_classes(catalogue.classes);
    return catalogue;
}

}  // namespace perfgap::heap::phd
