#include "heap/hprof_writer.h"

#include <utility>

namespace perfgap::heap {
namespace {

std::string encode(uint64_t value, size_t width) {
    std::string bytes;
    while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
    return bytes;
}

std::string encode_id(uint64_t value) { return encode(value, 8); }
std::string encode_type(Type type) { return encode(type == Type::reference ? 2 : static_cast<int>(type) + 3, 1); }
std::string encode_record(uint8_t tag, const std::string& body) {
    return encode(tag, 1) + encode(0, 4) + encode(body.size(), 4) + body;
}

}  // namespace

HprofWriter::HprofWriter() : file_(std::string("JAVA PROFILE 1.0.2") + '\0' + encode(8, 4) + encode(0, 8)) {
    add_class(object_class, "java/lang/Object", 0, {});
    add_class(array_class, "[Ljava/lang/Object;", object_class, {});
    add_class(reference_class, "java/lang/ref/Reference", object_class, {{"referent"}});
    add_class(soft_class, "java/lang/ref/SoftReference", reference_class, {});
    add_class(weak_class, "java/lang/ref/WeakReference", reference_class, {});
    add_class(phantom_class, "java/lang/ref/PhantomReference", reference_class, {});
}

uint64_t HprofWriter::add_text(const std::string& text) {
    file_ += encode_record(0x01, encode_id(next_text_) + text);
    return next_text_++;
}

void HprofWriter::add_class(uint64_t address, const std::string& name, uint64_t super, const std::vector<Field>& fields,
                            const std::vector<Field>& statics, uint64_t loader) {
    const uint64_t name_id = add_text(name);
    file_ += encode_record(0x02, encode(name_id, 4) + encode_id(address) + encode(0, 4) + encode_id(name_id));
    segment_ += '\x20' + encode_id(address) + encode(0, 4) + encode_id(super) + encode_id(loader) +
                std::string(4 * 8 + 4 + 2, '\0');
    segment_ += encode(statics.size(), 2);
    for (const Field& field : statics) {
        segment_ +=
            encode_id(add_text(field.name)) + encode_type(field.type) + encode(field.value, width_of(field.type, 8));
    }
    segment_ += encode(fields.size(), 2);
    std::vector<Type> types;
    for (const Field& field : fields) {
        segment_ += encode_id(add_text(field.name)) + encode_type(field.type);
        types.push_back(field.type);
    }
    types.insert(types.end(), field_types_[super].begin(), field_types_[super].end());
    field_types_[address] = types;
}

void HprofWriter::add_instance(uint64_t address, uint64_t class_address, const std::vector<uint64_t>& values) {
    std::string fields;
    for (size_t i = 0; i < values.size(); ++i)
        fields += encode(values[i], width_of(field_types_.at(class_address).at(i), 8));
    segment_ +=
        '\x21' + encode_id(address) + encode(0, 4) + encode_id(class_address) + encode(fields.size(), 4) + fields;
}

void HprofWriter::add_object_array(uint64_t address, const std::vector<uint64_t>& elements) {
    segment_ += '\x22' + encode_id(address) + encode(0, 4) + encode(elements.size(), 4) + encode_id(array_class);
    for (const uint64_t element : elements) segment_ += encode_id(element);
}

void HprofWriter::add_primitive_array(uint64_t address, Type type, std::string_view big_endian_elements) {
    segment_ += '\x23' + encode_id(address) + encode(0, 4) + encode(big_endian_elements.size() / width_of(type, 8), 4) +
                encode_type(type);
    segment_ += big_endian_elements;
}

void HprofWriter::add_root(uint64_t address) { segment_ += '\xFF' + encode_id(address); }

void HprofWriter::end_segment() { segments_ += encode_record(0x1C, std::exchange(segment_, {})); }

std::string HprofWriter::finish() {
    end_segment();
    return file_ + segments_ + encode_record(0x2C, "");
}

}  // namespace perfgap::heap
