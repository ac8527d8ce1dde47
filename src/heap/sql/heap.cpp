#include <charconv>

#include "heap/sql/tables.h"

namespace perfgap::heap::sql {

const Containers& Heap::containers() { return containers_ ? *containers_ : containers_.emplace(values); }

const Inverse& Heap::referrers() {
    return referrers_ ? *referrers_ : referrers_.emplace(graph, Inverse::Of::references);
}

const Inverse& Heap::dominated() {
    return dominated_ ? *dominated_ : dominated_.emplace(graph, Inverse::Of::dominators);
}

// The smallest goes first, so that a join of a large collection with the small ones in it reads each once.
const std::vector<Containers::Entry>& Heap::entries(ObjectId id) {
    constexpr size_t most_kept = 8;
    if (const auto known = recent_entries_.find(id); known != recent_entries_.end()) return known->second;
    if (recent_entries_.size() == most_kept) {
        recent_entries_.erase(
            std::ranges::min_element(recent_entries_, {}, [](const auto& kept) { return kept.second.size(); }));
    }
    return recent_entries_[id] = containers().entries(id, SIZE_MAX);
}

const std::vector<InstanceField>& Heap::fields_of(ClassId type) {
    const auto known = fields_.find(type);
    return known != fields_.end() ? known->second : fields_[type] = values.fields_of(type);
}

const ruby::Record& Heap::ruby_record(ObjectId id) {
    if (latest_record_.first != id) latest_record_ = {id, graph.ruby_record(id)};
    return latest_record_.second;
}

ObjectId Heap::object_at(sqlite3_value* address) const {
    if (sqlite3_value_type(address) == SQLITE_INTEGER) return graph.by_address.find(sqlite3_value_int64(address));
    const auto parsed = address_in(text_of(address));
    return parsed ? graph.by_address.find(*parsed) : none;
}

Datum Heap::datum_of(const Value& value) const {
    if (value.is_real()) return value.real();
    if (value.type != Type::reference) return value.integer();
    if (value.is_null()) return {};
    const ObjectId id = values.target(value);
    const bool is_plain = id != none && (values.is_string(graph.types[id]) || values.is_box(graph.types[id]));
    return is_plain ? content_of(id) : format_address(value.bits);
}

Datum Heap::content_of(ObjectId id) const {
    if (const auto text = values.text(id)) return text->utf8();
    if (const auto boxed = values.unboxed(id)) return datum_of(*boxed);
    if (const ClassId type = values.described_by(id); type != none) return graph.classes()[type].name;
    if (graph.class_of(id).kind == ClassKind::array) return {};
    std::string name = values.preview(id, UINT64_MAX);
    return name.empty() ? Datum{} : std::move(name);
}

std::optional<uint64_t> address_in(std::string_view text) {
    if (text.starts_with("0x") || text.starts_with("0X")) return parse_address(text);
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional<uint64_t>(number) : std::nullopt;
}

std::string_view text_of(sqlite3_value* value) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
    return text == nullptr ? std::string_view() : std::string_view(text, sqlite3_value_bytes(value));
}

void set_result(sqlite3_context* context, const Datum& datum) {
    if (const auto* number = std::get_if<int64_t>(&datum)) sqlite3_result_int64(context, *number);
    if (const auto* real = std::get_if<double>(&datum)) sqlite3_result_double(context, *real);
    if (const auto* text = std::get_if<std::string>(&datum))
        sqlite3_result_text64(context, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

}  // namespace perfgap::heap::sql
