#include "profile/formats/jfr/jfr_chunk.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

namespace perfgap::profile::jfr {
namespace {

constexpr uint64_t metadata_event = 0, pools_event = 1;
constexpr int deepest_nesting = 32;
enum TextEncoding : uint8_t { null_text, empty_text, pooled_text, utf8_text, utf16_text, latin1_text };

uint64_t fixed_number(Stream& stream, int width) {
    uint64_t value = 0;
    while (width-- > 0) value = value << 8 | stream.byte();
    return value;
}

void append_utf8(std::string& text, uint32_t code) {
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(more == 0 ? code : (0xFF80U >> more) | code >> (6 * more));
    for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

// Stack traces are most of a file. Eight bytes at a time, this counts those that end a number. Only a number of
// nine bytes can end otherwise, so the short cut stops where one may start.
void skip_numbers(Stream& stream, uint64_t count) {
    while (count > 8 && stream.end - stream.at >= 8) {
        uint64_t word = 0;
        std::memcpy(&word, stream.at, 8);
        const uint64_t ends = ~word & 0x8080808080808080;
        if (ends == 0) {
            stream.number();
            --count;
        } else {
            count -= (ends >> 7) * 0x0101010101010101 >> 56;
            stream.at += 8 - std::countl_zero(ends) / 8;
        }
    }
    for (; count > 0; --count) stream.number();
}

void skip_text(Stream& stream) {
    const uint8_t encoding = stream.byte();
    if (encoding > latin1_text) throw Damage{stream.at, "a string has an unknown encoding"};
    if (encoding == pooled_text) stream.number();
    if (encoding <= pooled_text) return;
    const uint64_t length = stream.count();
    if (encoding == utf16_text) return skip_numbers(stream, length);
    stream.at += length;
}

void skip_fields(Stream& stream, const Type& type, int depth) {
    // Types without content could otherwise be nested and repeated for ever.
    if (depth > deepest_nesting || type.fields.empty()) throw Damage{stream.at, "a type is empty or nested too deeply"};
    for (const Field& field : type.fields) skip_field(stream, field, depth + 1);
}

struct Element {
    std::string_view name;
    std::map<std::string_view, std::string_view> attributes;
    std::vector<Element> children;

    std::string_view operator[](std::string_view key) const {
        const auto found = attributes.find(key);
        return found == attributes.end() ? "" : found->second;
    }
    uint64_t number(std::string_view key) const {
        return std::strtoull(std::string((*this)[key]).c_str(), nullptr, 10);
    }
};

Element read_element(Stream& stream, const std::vector<std::string>& strings, int depth) {
    const auto next_string = [&]() -> std::string_view {
        const uint64_t index = stream.number();
        if (index >= strings.size()) throw Damage{stream.at, "the metadata names a string that it lacks"};
        return strings[index];
    };
    if (depth > deepest_nesting) throw Damage{stream.at, "the metadata is nested too deeply"};
    Element element{next_string()};
    for (uint64_t left = stream.count(); left > 0; --left) {
        const std::string_view key = next_string();
        element.attributes[key] = next_string().substr(0, 256);
    }
    for (uint64_t left = stream.count(); left > 0; --left)
        element.children.push_back(read_element(stream, strings, depth + 1));
    return element;
}

Field::Encoding encoding_of(const Type& type) {
    using enum Field::Encoding;
    static const std::map<std::string_view, Field::Encoding> primitives{
        {"long", number},  {"int", number},    {"short", number},   {"char", number},          {"byte", byte},
        {"boolean", byte}, {"float", float32}, {"double", float64}, {"java.lang.String", text}};
    const auto found = primitives.find(type.name);
    return found == primitives.end() ? nested : found->second;
}

}  // namespace

void skip_field(Stream& stream, const Field& field, int depth) {
    using enum Field::Encoding;
    uint64_t count = field.is_array ? stream.count() : 1;
    if (field.encoding == number) return skip_numbers(stream, count);
    if (field.encoding == nested && field.type->only_numbers)
        return skip_numbers(stream, count * field.type->fields.size());
    for (; count > 0; --count) {
        if (field.encoding == text) {
            skip_text(stream);
        } else if (field.encoding == nested) {
            skip_fields(stream, *field.type, depth);
        } else {
            fixed_number(stream, field.encoding == byte ? 1 : field.encoding == float32 ? 4 : 8);
        }
    }
}

size_t Type::index_of(std::string_view field) const {
    return std::ranges::find(fields, field, &Field::name) - fields.begin();
}

Record::Place Record::at(size_t index) const {
    if (index >= type_->fields.size()) return {};
    Stream stream = stream_;
    for (const Field& field : std::span(type_->fields).first(index)) {
        if (field.encoding == Field::Encoding::number && !field.is_array) {
            stream.number();
        } else {
            skip_field(stream, field);
        }
    }
    return {&type_->fields[index], stream};
}

double Record::real(std::string_view field) const {
    auto [found, stream] = find(field);
    if (found == nullptr) return 0;
    if (found->encoding == Field::Encoding::float32)
        return std::bit_cast<float>(static_cast<uint32_t>(fixed_number(stream, 4)));
    if (found->encoding == Field::Encoding::float64) return std::bit_cast<double>(fixed_number(stream, 8));
    return static_cast<double>(static_cast<int64_t>(stream.number()));
}

Record Record::record(std::string_view field) const {
    auto [found, stream] = find(field);
    if (found == nullptr || found->is_array) return {};
    return found->is_key ? chunk_->constant(*found->type, stream.number()) : Record(*chunk_, *found->type, stream);
}

std::string Record::text(std::string_view field) const {
    Record value = record(field);
    for (int depth = 0; value && !value.type_->fields.empty() && depth < 4; ++depth)
        value = value.record(value.type_->fields[0].name);
    return value && encoding_of(*value.type_) == Field::Encoding::text ? chunk_->read_text(value.stream_) : "";
}

Chunk::Chunk(std::string_view bytes) : bytes_(bytes) {
    Stream header{bytes.data() + std::min<size_t>(8, bytes.size()), bytes.data() + bytes.size()};
    if (!bytes.starts_with(magic) || bytes.size() < header_bytes)
        throw Damage{bytes.begin(), "a chunk has no whole header"};
    const uint64_t size = fixed_number(header, 8);
    fixed_number(header, 8);
    const uint64_t metadata_offset = fixed_number(header, 8);
    start_nanoseconds_ = fixed_number(header, 8);
    duration_ = fixed_number(header, 8);
    start_ticks_ = fixed_number(header, 8);
    ticks_per_second_ = std::max(1.0, static_cast<double>(fixed_number(header, 8)));
    // A writer that died has left the size at a placeholder, or at what it last flushed.
    complete_ = size > header_bytes && size <= bytes.size();
    if (complete_) bytes_ = bytes.substr(0, size);
    if (!complete_) duration_ = 0;
    find_events_end();

    Stream metadata;
    std::vector<Stream> pools;
    for_each_event([&](uint64_t type_id, Stream event) {
        // async-profiler pads with records of type 0, so only the one that the header names is sure to be metadata.
        const bool is_named = static_cast<uint64_t>(event.at - bytes.data()) - metadata_offset <= 10;
        if (type_id == metadata_event &&
            (is_named || (!complete_ && event.end - event.at > metadata.end - metadata.at)))
            metadata = event;
        if (type_id == pools_event) pools.push_back(event);
    });
    if (metadata.at == nullptr) throw Damage{events_end_, "a chunk ends before its metadata"};
    read_metadata(metadata);
    for (const Stream& stream : pools) read_pools(stream);
}

void Chunk::find_events_end() {
    Stream stream{bytes_.data() + header_bytes, bytes_.data() + bytes_.size()};
    for (events_end_ = stream.at; stream.at < stream.end; stream.at = events_end_) {
        const bool may_be_cut =
            stream.end - stream.at < 9 && std::all_of(stream.at, stream.end, [](char c) { return (c & 0x80) != 0; });
        const uint64_t size = may_be_cut ? 0 : stream.number();
        if (size <= static_cast<uint64_t>(stream.at - events_end_) ||
            size > static_cast<uint64_t>(stream.end - events_end_)) {
            if (complete_) throw Damage{events_end_, "an event's size does not fit its chunk"};
            return;
        }
        events_end_ += size;
    }
}

void Chunk::read_metadata(Stream stream) {
    skip_numbers(stream, 3);  // time, duration and id
    std::vector<std::string> strings;
    for (uint64_t left = stream.count(); left > 0; --left) strings.push_back(read_text(stream));
    const Element root = read_element(stream, strings, 0);
    std::vector<const Element*> classes;
    for (const Element& section : root.children) {
        for (const Element& element : section.children) {
            if (element.name != "class") continue;
            classes.push_back(&element);
            Type& type = types_.emplace_back(Type{element.number("id"), std::string(element["name"])});
            types_by_id_[type.id] = &type;
            if (type.name == "java.lang.String") string_type_ = &type;
        }
    }
    for (size_t i = 0; i < classes.size(); ++i) {
        for (const Element& element : classes[i]->children) {
            if (element.name != "field") continue;
            Field field{std::string(element["name"]), type(element.number("class"))};
            if (field.type == nullptr) throw Damage{stream.at, "a field has an unknown type"};
            field.is_key = element["constantPool"] == "true";
            field.is_array = element.number("dimension") > 0;
            field.encoding = field.is_key ? Field::Encoding::number : encoding_of(*field.type);
            types_[i].fields.push_back(std::move(field));
        }
        types_[i].only_numbers =
            !types_[i].fields.empty() && std::ranges::all_of(types_[i].fields, [](const Field& field) {
                return field.encoding == Field::Encoding::number && !field.is_array;
            });
    }
}

void Chunk::read_pools(Stream stream) {
    skip_numbers(stream, 3);  // time, duration and the distance to the previous pools
    stream.byte();
    for (uint64_t pools = stream.count(); pools > 0; --pools) {
        const auto found = types_by_id_.find(stream.number());
        if (found == types_by_id_.end()) throw Damage{stream.at, "a constant pool has an unknown type"};
        Type& type = *found->second;
        const Field whole{"", &type, encoding_of(type)};
        const uint64_t count = stream.count();
        if (type.pool.empty()) type.pool.reserve(std::min<size_t>(count, (stream.end - stream.at) / 64));
        for (uint64_t i = 0; i < count; ++i) {
            type.pool[stream.number()] = type.constants.size();
            type.constants.push_back(stream.at);
            skip_field(stream, whole);
        }
    }
}

int64_t Chunk::nanoseconds(uint64_t ticks) const {
    const auto since_start = static_cast<int64_t>(std::clamp(seconds(ticks - start_ticks_) * 1e9, -1e17, 1e17));
    return static_cast<int64_t>(start_nanoseconds_ % (uint64_t{1} << 62)) + since_start;
}

const Type* Chunk::type(uint64_t id) const {
    const auto found = types_by_id_.find(id);
    return found == types_by_id_.end() ? nullptr : found->second;
}

Record Chunk::constant(const Type& type, uint64_t key) const {
    const auto found = type.pool.find(key);
    return found == type.pool.end() ? Record() : constant_at(type, type.constants[found->second]);
}

std::string Chunk::read_text(Stream& stream, int depth) const {
    const uint8_t encoding = stream.byte();
    if (encoding > latin1_text) throw Damage{stream.at, "a string has an unknown encoding"};
    if (encoding < pooled_text) return "";
    if (encoding == pooled_text) {
        const uint64_t key = stream.number();
        if (string_type_ == nullptr || depth > 0 || !string_type_->pool.contains(key)) return "";
        Stream pooled{string_type_->constants[string_type_->pool.at(key)], events_end_};
        return read_text(pooled, depth + 1);
    }
    const uint64_t length = stream.count();
    if (encoding == utf8_text) return {std::exchange(stream.at, stream.at + length), length};
    std::string text;
    for (uint64_t i = 0; i < length; ++i) {
        uint32_t code = encoding == latin1_text ? stream.byte() : stream.number() & 0xFFFF;
        if (code >> 10 == 0x36 && ++i < length) code = 0x10000 + ((code & 0x3FF) << 10 | (stream.number() & 0x3FF));
        append_utf8(text, code);
    }
    return text;
}

}  // namespace perfgap::profile::jfr
