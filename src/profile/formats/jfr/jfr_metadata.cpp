#include "profile/formats/jfr/jfr_metadata.h"

#include <algorithm>
#include <map>

namespace perfgap::profile::jfr {
namespace {

constexpr int deepest_nesting = 32;

void skip_fields(Stream& stream, const Type& type, int depth) {
    // Types without content could otherwise be nested and repeated for ever.
    if (depth > deepest_nesting || type.fields.empty()) throw Damage{stream.at, "a type is empty or nested too deeply"};
    for (const Field& field : type.fields) skip_field(stream, field, depth + 1);
}

// With the attributes that matter here.
struct Element {
    std::string_view tag, name, id, type, is_key, dimension;
    std::vector<Element> children;
};

uint64_t number_in(std::string_view text) { return std::strtoull(std::string(text).c_str(), nullptr, 10); }

Element read_element(Stream& stream, const std::vector<std::string>& strings, int depth) {
    constexpr int depth_of_fields = 3;  // below the root, a section and a class
    const auto next_string = [&]() -> std::string_view {
        const uint64_t index = stream.number();
        if (index >= strings.size()) throw Damage{stream.at, "the metadata names a string that it lacks"};
        return strings[index];
    };
    if (depth > deepest_nesting) throw Damage{stream.at, "the metadata is nested too deeply"};
    Element element{next_string()};
    for (uint64_t left = stream.count(); left > 0; --left) {
        const std::string_view key = next_string(), value = next_string().substr(0, 256);
        if (key == "name") element.name = value;
        if (key == "id") element.id = value;
        if (key == "class") element.type = value;
        if (key == "constantPool") element.is_key = value;
        if (key == "dimension") element.dimension = value;
    }
    for (uint64_t left = stream.count(); left > 0; --left) {
        Element child = read_element(stream, strings, depth + 1);
        if (depth < depth_of_fields) element.children.push_back(std::move(child));
    }
    return element;
}

Field::Encoding encoding_of(std::string_view type) {
    using enum Field::Encoding;
    static const std::map<std::string_view, Field::Encoding> primitives{
        {"long", number},  {"int", number},    {"short", number},   {"char", number},          {"byte", byte},
        {"boolean", byte}, {"float", float32}, {"double", float64}, {"java.lang.String", text}};
    const auto found = primitives.find(type);
    return found == primitives.end() ? nested : found->second;
}

}  // namespace

void skip_field(Stream& stream, const Field& field, int depth) {
    using enum Field::Encoding;
    uint64_t count = field.is_array ? stream.count() : 1;
    if (field.encoding == number) return stream.skip_numbers(count);
    if (field.encoding == nested && field.type->only_numbers)
        return stream.skip_numbers(count * field.type->fields.size());
    for (; count > 0; --count) {
        if (field.encoding == text) {
            stream.skip_text();
        } else if (field.encoding == nested) {
            skip_fields(stream, *field.type, depth);
        } else {
            stream.fixed_number(field.encoding == byte ? 1 : field.encoding == float32 ? 4 : 8);
        }
    }
}

Metadata::Metadata(Stream stream) {
    std::vector<std::string> strings;
    for (uint64_t left = stream.count(); left > 0; --left) {
        const TextEncoding encoding = stream.text_encoding();
        if (encoding == TextEncoding::pooled) stream.skip_number();
        strings.push_back(stream.text(encoding));
    }
    const Element root = read_element(stream, strings, 0);
    std::vector<const Element*> classes;
    for (const Element& section : root.children) {
        for (const Element& element : section.children) {
            if (element.tag != "class") continue;
            classes.push_back(&element);
            const Type& type = types_.emplace_back(
                Type{number_in(element.id), std::string(element.name), types_.size(), encoding_of(element.name)});
            types_by_id_[type.id] = &type;
            if (type.encoding == Field::Encoding::text) string_type_ = &type;
        }
    }
    for (size_t i = 0; i < classes.size(); ++i) {
        for (const Element& element : classes[i]->children) {
            if (element.tag != "field") continue;
            Field field{std::string(element.name), type(number_in(element.type))};
            if (field.type == nullptr) throw Damage{stream.at, "a field has an unknown type"};
            field.is_key = element.is_key == "true";
            field.is_array = number_in(element.dimension) > 0;
            field.encoding = field.is_key ? Field::Encoding::number : field.type->encoding;
            types_[i].fields.push_back(std::move(field));
        }
        const auto is_other = [](const Field& field) {
            return field.encoding != Field::Encoding::number || field.is_array;
        };
        Type& whole = types_[i];
        whole.leading_numbers = std::ranges::find_if(whole.fields, is_other) - whole.fields.begin();
        whole.only_numbers = !whole.fields.empty() && whole.leading_numbers == whole.fields.size();
    }
}

const Type* Metadata::type(uint64_t id) const {
    const auto found = types_by_id_.find(id);
    return found == types_by_id_.end() ? nullptr : found->second;
}

std::shared_ptr<const Metadata> RecentMetadata::read(Stream stream) {
    constexpr size_t most_kept = 4;  // a file may have several writers, which take turns
    const std::string_view bytes(stream.at, stream.end);
    std::unique_lock lock(mutex_);
    for (const auto& [known, metadata] : by_bytes_) {
        if (known == bytes) return metadata;
    }
    lock.unlock();
    auto metadata = std::make_shared<const Metadata>(stream);
    lock.lock();
    if (by_bytes_.size() == most_kept) by_bytes_.pop_back();
    by_bytes_.emplace_front(bytes, metadata);
    return metadata;
}

}  // namespace perfgap::profile::jfr
