#include "heap/formats/hprof/hprof_classes.h"

#include <algorithm>

#include "heap/class_names.h"
#include "heap/formats/layout_inference.h"

namespace perfgap::heap::hprof {
namespace {

constexpr size_t deepest_hierarchy = 1000;

class TableBuilder {
public:
    TableBuilder(const DumpFile& file, const Outline& outline, const Census& census)
        : file_(file), outline_(outline), census_(census) {}

    ClassTable build() {
        for (const ClassRecord& record : census_.classes) add_described(record);
        add_undescribed();
        add_built_in();
        link_superclasses();
        const std::vector<ClassId> order = superclasses_first();
        check_instances(order);
        mark_reference_classes(table_.classes);
        find_stack_chunks();
        set_sizes(order);
        count_objects();
        add_up_stack_chunks();
        return std::move(table_);
    }

private:
    ClassId add(Class type, const ClassRecord* record) {
        if (type.name.ends_with("[]")) type.kind = ClassKind::array;
        table_.classes.push_back(std::move(type));
        table_.constants.push_back(record == nullptr ? std::vector<uint64_t>{} : record->constants);
        records_.push_back(record);
        tallies_.push_back(nullptr);
        return table_.classes.size() - 1;
    }

    // Names are copied for each use, so a long one is cut: a small file could otherwise ask for endless memory.
    Field field_of(const ClassRecord::Member& member) const {
        return {std::string(outline_.text(member.name).substr(0, 256)), member.type, member.value};
    }

    void add_described(const ClassRecord& record) {
        // JDK 8 writes some array classes twice.
        if (!table_.by_address.try_emplace(record.address, table_.classes.size()).second) return;
        Class type{.name = outline_.class_name(record.address), .address = record.address, .loader = record.loader};
        for (const auto& member : record.fields) type.fields.push_back(field_of(member));
        for (const auto& member : record.statics) type.statics.push_back(field_of(member));
        for (const size_t i : {0, 1}) {
            const uint64_t address = record.signers_and_domain[i];
            if (address != 0)
                type.statics.push_back({i == 0 ? "<signers>" : "<protection_domain>", Type::reference, address});
        }
        add(std::move(type), &record);
    }

    void add_undescribed() {
        std::vector<uint64_t> addresses;
        for (const auto& [address, tally] : census_.by_class) addresses.push_back(address);
        std::ranges::sort(addresses);
        for (const uint64_t address : addresses) {
            if (!table_.by_address.contains(address)) {
                table_.by_address[address] = add({.name = outline_.class_name(address)}, nullptr);
                ++table_.undescribed;
            }
            const ClassId id = table_.by_address[address];
            tallies_[id] = &census_.by_class.at(address);
            table_.classes[id].kind = tallies_[id]->is_array ? ClassKind::array : ClassKind::instance;
        }
    }

    // Records name a primitive array's class only by its element type, and a class object's class not at all.
    void add_built_in() {
        const auto find_or_add = [&](const std::string& name, bool may_have_instances) {
            for (ClassId id = 0; id < table_.classes.size(); ++id) {
                const bool is_free = tallies_[id] == nullptr || (may_have_instances && !tallies_[id]->is_array);
                if (is_free && table_.classes[id].name == name) return id;
            }
            return add({.name = name}, nullptr);
        };
        for (size_t type = 1; type < type_names.size(); ++type) {
            const ClassId id = table_.primitive_arrays[type] = find_or_add(std::string(type_names[type]) + "[]", false);
            table_.classes[id].element = static_cast<Type>(type);
            tallies_[id] = &census_.primitive_arrays[type];
        }
        table_.class_of_classes = find_or_add("java.lang.Class", true);
        table_.classes[table_.class_of_classes].kind = ClassKind::class_object;
    }

    void link_superclasses() {
        for (ClassId id = 0; id < records_.size(); ++id) {
            const auto super =
                records_[id] == nullptr ? table_.by_address.end() : table_.by_address.find(records_[id]->super);
            if (super != table_.by_address.end() && records_[id]->super != 0) table_.classes[id].super = super->second;
        }
    }

    std::vector<ClassId> superclasses_first() const {
        std::vector<std::pair<size_t, ClassId>> by_depth;
        for (ClassId id = 0; id < table_.classes.size(); ++id) {
            size_t depth = 0;
            for (ClassId above = id; above != none; above = table_.classes[above].super) {
                if (++depth > deepest_hierarchy)
                    throw_corrupt(file_, records_[id]->offset,
                                  "a class descends from itself or from over 1,000 others");
            }
            by_depth.emplace_back(depth, id);
        }
        std::ranges::sort(by_depth);
        std::vector<ClassId> order(by_depth.size());
        std::ranges::transform(by_depth, order.begin(), &std::pair<size_t, ClassId>::second);
        return order;
    }

    void check_instances(std::span<const ClassId> order) {
        std::vector<uint64_t> field_bytes(order.size());
        table_.has_all_fields.resize(order.size());
        for (const ClassId id : order) {
            const Class& type = table_.classes[id];
            const bool has_super = type.super != none;
            table_.has_all_fields[id] =
                records_[id] != nullptr && (has_super ? table_.has_all_fields[type.super] : records_[id]->super == 0);
            field_bytes[id] = has_super ? field_bytes[type.super] : 0;
            for (const Field& field : type.fields) field_bytes[id] += width_of(field.type, outline_.id_bytes);
            const ClassCount* tally = tallies_[id];
            if (tally == nullptr || type.kind == ClassKind::array) continue;
            if (table_.has_all_fields[id] ? tally->field_bytes != field_bytes[id]
                                          : tally->field_bytes < field_bytes[id]) {
                throw_corrupt(file_, tally->first_offset,
                              fmt::format("an instance of {} has {} bytes of fields, but its class has {}", type.name,
                                          tally->field_bytes, field_bytes[id]));
            }
        }
    }

    void find_stack_chunks() {
        const auto type = std::ranges::find(table_.classes, stack_chunk_class, &Class::name);
        const ClassId id = type - table_.classes.begin();
        if (type == table_.classes.end() || tallies_[id] == nullptr || type->kind != ClassKind::instance) return;
        for (const Field& field : type->fields) {
            if (field.name == "size" && field.type == Type::int32) {
                table_.stack_chunks = id;
                return;
            }
            table_.stack_size_offset += width_of(field.type, outline_.id_bytes);
        }
    }

    void add_up_stack_chunks() {
        if (table_.stack_chunks == none) return;
        const uint32_t each = tallies_[table_.stack_chunks]->field_bytes;
        uint64_t bytes = 0;
        for (size_t at = 0; at + each <= census_.stack_chunks.size(); at += each)
            bytes += table_.stack_chunk_bytes(census_.stack_chunks.data() + at);
        table_.classes[table_.stack_chunks].bytes = bytes;
    }

    void set_sizes(std::span<const ClassId> order) {
        if (outline_.version == "1.0.3") {
            set_android_sizes();
        } else {
            std::vector<SizeEvidence> evidence(order.size());
            for (const ClassId id : order) {
                if (tallies_[id] != nullptr && id != table_.stack_chunks &&
                    (table_.has_all_fields[id] || tallies_[id]->is_array))
                    evidence[id] = tallies_[id]->evidence;
            }
            table_.layout = infer_sizes(table_.classes, order, evidence, outline_.id_bytes, census_.address_bits);
        }
        for (const ClassId id : order) {
            Class& type = table_.classes[id];
            if (table_.has_all_fields[id] || tallies_[id] == nullptr || type.kind == ClassKind::array) continue;
            type.instance_bytes =
                round_up(table_.layout.header_bytes + tallies_[id]->field_bytes, table_.layout.alignment);
        }
    }

    // Android states instance sizes, and has only one layout.
    void set_android_sizes() {
        table_.layout = {.header_bytes = 8, .reference_bytes = 4, .alignment = 8};
        for (ClassId id = 0; id < records_.size(); ++id) {
            Class& type = table_.classes[id];
            const uint32_t stated = records_[id] == nullptr ? 0 : records_[id]->stated_bytes;
            type.instance_bytes = type.kind == ClassKind::array ? round_up(12, width_of(type.element, 4))
                                                                : round_up(std::clamp(stated, 8U, 1U << 24), 8);
        }
    }

    void count_objects() {
        for (ClassId id = 0; id < tallies_.size(); ++id) {
            if (tallies_[id] == nullptr) continue;
            const ClassCount& tally = *tallies_[id];
            Class& type = table_.classes[id];
            type.objects = tally.objects;
            type.bytes = type.kind == ClassKind::array ? 0 : tally.objects * type.instance_bytes;
            uint64_t elements_left = tally.elements;
            for (size_t length = 0; length < tally.arrays_by_remainder.size(); ++length) {
                type.bytes += tally.arrays_by_remainder[length] * table_.array_bytes(id, length);
                elements_left -= tally.arrays_by_remainder[length] * length;
            }
            type.bytes += elements_left * width_of(type.element, table_.layout.reference_bytes);
        }
        Class& class_objects = table_.classes[table_.class_of_classes];
        for (ClassId id = 0; id < records_.size(); ++id) {
            if (table_.classes[id].address == 0) continue;
            ++class_objects.objects;
            class_objects.bytes += table_.class_object_bytes(id);
        }
    }

    const DumpFile& file_;
    const Outline& outline_;
    const Census& census_;
    ClassTable table_;
    std::vector<const ClassRecord*> records_;  // by class; null where there is none
    std::vector<const ClassCount*> tallies_;
};

}  // namespace

uint64_t ClassTable::class_object_bytes(ClassId id) const {
    return heap::class_object_bytes(classes[id], classes[class_of_classes].instance_bytes, layout);
}

// The frames, in words, are followed by a bit for each place in them that could hold a reference.
uint64_t ClassTable::stack_chunk_bytes(const char* fields) const {
    constexpr uint64_t word = 8;
    const uint64_t stack_bytes = big_endian(fields + stack_size_offset, 4) * word;
    const uint64_t bitmap_bytes = round_up(stack_bytes / layout.reference_bytes, word * 8) / 8;
    return round_up(classes[stack_chunks].instance_bytes + stack_bytes + bitmap_bytes, layout.alignment);
}

ClassTable build_class_table(const DumpFile& file, const Outline& outline, const Census& census) {
    return TableBuilder(file, outline, census).build();
}

}  // namespace perfgap::heap::hprof
