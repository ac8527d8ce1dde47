#include "heap/formats/hprof/hprof_spare_classes.h"

#include <algorithm>

namespace perfgap::heap::hprof {
namespace {

// The archive's objects lie together, and the JDK's own archive has about 1 MiB of them.
constexpr uint64_t archive_reach = 4 << 20;
constexpr uint64_t most_bytes_to_read_again = 64 << 20;
constexpr uint64_t largest_spare = 16 << 10;

// Collects the addresses near java.lang.Object's class object, and the elements of the long arrays there.
struct ArchiveSurvey {
    uint64_t landmark = 0;
    std::vector<uint64_t> objects, elements;

    bool is_near(uint64_t address) const { return address - (landmark - archive_reach) <= 2 * archive_reach; }
    void add(uint64_t address) {
        if (is_near(address)) objects.push_back(address);
    }

    void instance(uint64_t address, uint64_t /*class_address*/, Cursor& cursor, uint64_t bytes) {
        add(address);
        cursor.skip(bytes);
    }
    void object_array(uint64_t address, uint64_t /*class_address*/, Cursor& cursor, uint64_t length) {
        add(address);
        if (!is_near(address) || length < 256 || length > archive_reach) return cursor.skip(length * 8);
        for (; length > 0; --length) elements.push_back(cursor.number(8));
    }
    void primitive_array(uint64_t address, Type /*type*/, uint64_t /*length*/, uint64_t /*data_offset*/) {
        add(address);
    }
    void record_starts(uint64_t /*offset*/, uint64_t /*segment_end*/) {}
    void class_record(const ClassRecord& /*record*/) {}
    void root(const RootRecord& /*record*/) {}
};

}  // namespace

std::vector<SpareClassObject> find_spare_class_objects(const DumpFile& file, uint32_t id_bytes, const ClassTable& table,
                                                       const std::vector<Part>& parts) {
    const auto object_class = std::ranges::find(table.classes, "java.lang.Object", &Class::name);
    if (id_bytes != 8 || object_class == table.classes.end() || object_class->address < archive_reach) return {};
    // JVMs from before modules share no heap objects, but leave out others that they refer to.
    if (std::ranges::count(table.classes, "java.lang.Module", &Class::name) == 0) return {};
    ArchiveSurvey survey{object_class->address};
    std::vector<Stretch> nearby;
    uint64_t bytes_to_read = 0;
    for (const Part& part : parts) {
        const auto is_near = [&](const AddressRange& range) {
            return range.first <= survey.landmark + archive_reach && range.last >= survey.landmark - archive_reach;
        };
        if (std::ranges::none_of(part.addresses, is_near)) continue;
        nearby.push_back(part.stretch);
        bytes_to_read += part.stretch.end - part.stretch.begin;
    }
    if (bytes_to_read > most_bytes_to_read_again) return {};
    for (const Stretch& stretch : nearby) walk_records<8>(file, stretch, survey);
    if (survey.elements.empty()) return {};
    for (const Class& type : table.classes) survey.add(type.address);

    std::ranges::sort(survey.objects);
    std::vector<uint64_t>& missing = survey.elements;
    std::erase_if(missing, [&](uint64_t address) {
        return !survey.is_near(address) || std::ranges::binary_search(survey.objects, address);
    });
    std::ranges::sort(missing);
    missing.erase(std::ranges::unique(missing).begin(), missing.end());
    std::vector<SpareClassObject> spares;
    for (size_t i = 0; i < missing.size(); ++i) {
        const auto next_object = std::ranges::upper_bound(survey.objects, missing[i]);
        const uint64_t next = std::min(i + 1 < missing.size() ? missing[i + 1] : UINT64_MAX,
                                       next_object == survey.objects.end() ? UINT64_MAX : *next_object);
        const uint64_t room = next - missing[i], least = table.classes[table.class_of_classes].instance_bytes;
        spares.push_back({missing[i], room >= least && room <= largest_spare ? room : least});
    }
    return spares;
}

}  // namespace perfgap::heap::hprof
