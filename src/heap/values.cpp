#include "heap/values.h"

#include <re2/re2.h>

#include <bit>
#include <bitset>
#include <boost/nowide/utf/convert.hpp>
#include <charconv>

#include "base/hash.h"
#include "base/text.h"
#include "heap/class_names.h"
#include "heap/ruby_values.h"

namespace perfgap::heap {
namespace {

constexpr std::string_view shadow_prefix = "super.";

constexpr auto box_classes =
    std::to_array<std::string_view>({"java.lang.Boolean", "java.lang.Character", "java.lang.Float", "java.lang.Double",
                                     "java.lang.Byte", "java.lang.Short", "java.lang.Integer", "java.lang.Long"});

constexpr auto classes_with_names = std::to_array<std::string_view>({"java.lang.Enum", "java.lang.Thread"});

const Field* find_static(const Class& type, std::string_view name) {
    const auto found = std::ranges::find(type.statics, name, &Field::name);
    return found == type.statics.end() ? nullptr : &*found;
}

std::string primitive_literal(const Value& value) {
    if (value.type == Type::boolean) return value.bits != 0 ? "true" : "false";
    if (value.type == Type::float32) return fmt::format("{}", static_cast<float>(value.real()));
    if (value.type == Type::float64) return fmt::format("{}", value.real());
    if (value.type != Type::character) return std::to_string(value.integer());
    const std::array bytes{static_cast<char>(value.bits >> 8), static_cast<char>(value.bits)};
    return "'" + Text{bytes.data(), 1, Text::Coding::big_endian}.utf8() + "'";
}

}  // namespace

int64_t Value::integer() const {
    if (type == Type::int8) return static_cast<int8_t>(bits);
    if (type == Type::int16) return static_cast<int16_t>(bits);
    return type == Type::int32 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
}

double Value::real() const {
    if (type == Type::float32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    return type == Type::float64 ? std::bit_cast<double>(bits) : static_cast<double>(integer());
}

std::string Text::utf8(uint64_t most) const {
    std::u16string units(std::min(length, most), 0);
    for (size_t i = 0; i < units.size(); ++i) units[i] = (*this)[i];
    return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size()) +
           (length > most ? "..." : "");
}

Values::Values(const Graph& graph)
    : graph_(graph),
      id_bytes_(graph.description().id_bytes),
      core_(graph.description().core ? &*graph.description().core : nullptr),
      box_slots_(graph.classes().size()) {
    const std::string_view string_name = graph.description().kind().string_class;
    class_by_address_.reserve(graph.classes().size());
    for (ClassId id = 0; id < graph.classes().size(); ++id) {
        const Class& type = graph.classes()[id];
        if (type.address != 0) class_by_address_.emplace(type.address, id);
        if (type.loader != 0 || type.kind != ClassKind::instance) continue;
        if (type.name == string_name && type.objects > 0 && string_class_ == none) string_class_ = id;
        if (std::ranges::count(box_classes, type.name) != 0) {
            if (const Slot slot = slot_of(id, "value"); slot.type != Type::reference) box_slots_[id] = slot;
        }
        // From JDK 9 a String keeps UTF-16 in a byte[], in the order of the machine. These constants tell which.
        const Field* order = type.name == "java.lang.StringUTF16"               ? find_static(type, "HI_BYTE_SHIFT")
                             : type.name == "jdk.internal.misc.UnsafeConstants" ? find_static(type, "BIG_ENDIAN")
                                                                                : nullptr;
        if (order != nullptr && order->value != 0) native_coding_ = Text::Coding::big_endian;
    }
    if (string_class_ == none) return;
    string_value_ = slot_of(string_class_, "value");
    string_coder_ = slot_of(string_class_, "coder");
    string_offset_ = slot_of(string_class_, "offset");
    string_count_ = slot_of(string_class_, "count");
}

Slot Values::slot_after(const Field& field, uint32_t& next) const {
    if (core_ != nullptr) return {field.offset, field.type};
    return {std::exchange(next, next + width_of(field.type, id_bytes_)), field.type};
}

std::vector<InstanceField> Values::fields_of(ClassId type) const {
    std::vector<InstanceField> fields;
    if (graph_.classes()[type].kind == ClassKind::array) return fields;
    tsl::robin_map<std::string_view, size_t> uses;
    uint32_t offset = 0;
    for (ClassId owner = type; owner != none; owner = graph_.classes()[owner].super) {
        for (const Field& field : graph_.classes()[owner].fields) {
            std::string name;
            constexpr size_t most_prefixes = 32;
            for (size_t nearer = std::min(uses[field.name]++, most_prefixes); nearer > 0; --nearer)
                name += shadow_prefix;
            fields.push_back({name + field.name, owner, slot_after(field, offset)});
        }
    }
    return fields;
}

Slot Values::slot_of(ClassId type, std::string_view name) const {
    if (graph_.classes()[type].kind == ClassKind::array) return {};
    size_t nearer = 0;
    for (; name.starts_with(shadow_prefix); ++nearer) name.remove_prefix(shadow_prefix.size());
    uint32_t offset = 0;
    for (ClassId owner = type; owner != none; owner = graph_.classes()[owner].super) {
        for (const Field& field : graph_.classes()[owner].fields) {
            const Slot slot = slot_after(field, offset);
            if (field.name == name && nearer-- == 0) return slot;
        }
    }
    return {};
}

Slot Values::inherited_slot(ClassId type, std::string_view ancestor, std::string_view name) const {
    const std::vector<Class>& classes = graph_.classes();
    if (classes[type].kind == ClassKind::array || !extends(classes, type, ancestor)) return {};
    uint32_t before = 0;
    for (; classes[type].name != ancestor; type = classes[type].super) {
        for (const Field& field : classes[type].fields) slot_after(field, before);
    }
    const Slot slot = slot_of(type, name);
    return slot ? Slot{before + slot.offset, slot.type} : slot;
}

std::optional<Value> Values::field(ObjectId id, std::string_view name) const {
    if (id == none) return std::nullopt;
    if (const ClassId described = described_by(id); described != none) {
        const Field* found = graph_.description().has_values ? find_static(graph_.classes()[described], name) : nullptr;
        return found == nullptr ? std::nullopt : std::optional(Value{found->type, found->value});
    }
    return field(id, slot_of(graph_.types[id], name));
}

std::optional<Value> Values::element(ObjectId array, uint64_t index) const {
    if (array == none || graph_.class_of(array).kind != ClassKind::array) return std::nullopt;
    const Graph::Elements elements = graph_.elements(array);
    if (elements.data == nullptr || index >= elements.length) return std::nullopt;
    return read(elements, graph_.class_of(array).element, index);
}

ClassId Values::described_by(ObjectId class_object) const {
    if (class_object == none || graph_.class_of(class_object).kind != ClassKind::class_object) return none;
    const auto found = class_by_address_.find(graph_.addresses[class_object]);
    return found == class_by_address_.end() ? none : found->second;
}

ObjectId Values::class_object(ClassId type) const {
    return type == none ? none : target(Value{Type::reference, graph_.classes()[type].address});
}

std::optional<Text> Values::text(ObjectId id) const {
    if (id == none) return std::nullopt;
    if (graph_.description().is_ruby()) return ruby::text_of(graph_.ruby_record(id), id);
    if (is_string(graph_.types[id])) return string_text(id);
    const Class& type = graph_.class_of(id);
    if (type.kind != ClassKind::array || type.element != Type::character) return std::nullopt;
    const Graph::Elements elements = graph_.elements(id);
    if (elements.data == nullptr) return std::nullopt;
    return Text{elements.data, elements.length, char_coding(), id};
}

std::optional<Text> Values::string_text(ObjectId string) const {
    const char* fields = graph_.fields(string);
    const ObjectId array = fields != nullptr && string_value_ ? target(read(fields, string_value_)) : none;
    if (array == none) return std::nullopt;
    const Class& type = graph_.class_of(array);
    if (type.kind != ClassKind::array || (type.element != Type::int8 && type.element != Type::character))
        return std::nullopt;
    const Graph::Elements elements = graph_.elements(array);
    if (elements.data == nullptr) return std::nullopt;
    if (type.element == Type::int8) {
        // Android has no coder: its byte[] is always one byte to a character.
        const bool is_wide = string_coder_ && read(fields, string_coder_).bits != 0;
        return is_wide ? Text{elements.data, elements.length / 2, native_coding_, array}
                       : Text{elements.data, elements.length, Text::Coding::latin1, array};
    }
    // Up to JDK 6 a String is a part of its array. Android kept `count` longer, with another meaning.
    const bool is_part = string_offset_ && string_count_;
    const uint64_t offset = is_part ? read(fields, string_offset_).bits : 0;
    const uint64_t count = is_part ? read(fields, string_count_).bits : elements.length;
    if (offset > elements.length || count > elements.length - offset) return std::nullopt;
    return Text{elements.data + 2 * offset, count, char_coding(), array};
}

std::string Values::string(ObjectId id, uint64_t most) const {
    const auto found = text(id);
    return found ? found->utf8(most) : "";
}

std::optional<uint64_t> Values::length(ObjectId id) const {
    if (id == none) return std::nullopt;
    if (graph_.description().is_ruby()) return graph_.ruby_record(id).length;
    if (graph_.class_of(id).kind == ClassKind::array) return graph_.elements(id).length;
    const auto characters = text(id);
    return characters ? std::optional(characters->length) : std::nullopt;
}

std::optional<Value> Values::unboxed(ObjectId id) const {
    return id == none ? std::nullopt : field(id, box_slots_[graph_.types[id]]);
}

std::string Values::label(ObjectId id) const {
    if (id == none) return "";
    if (graph_.description().is_ruby()) return ruby::label_of(*this, id);
    if (const ClassId described = described_by(id); described != none)
        return "class " + graph_.classes()[described].name;
    std::string name = graph_.class_of(id).name;
    const size_t bracket = name.find('[');
    if (graph_.class_of(id).kind == ClassKind::array && bracket != std::string::npos) {
        const Graph::Elements elements = graph_.elements(id);
        if (elements.data != nullptr) name.insert(bracket + 1, std::to_string(elements.length));
    }
    return name;
}

std::string Values::array_preview(ObjectId array, uint64_t most) const {
    const Graph::Elements elements = graph_.elements(array);
    const Type type = graph_.class_of(array).element;
    if (elements.data == nullptr || type == Type::reference) return "";
    std::string shown;
    uint64_t i = 0;
    for (; i < elements.length && shown.size() < most; ++i)
        shown += (i == 0 ? "" : ", ") + primitive_literal(read(elements, type, i));
    return "{" + shown + (i < elements.length ? ", ...}" : "}");
}

std::string Values::preview(ObjectId id, uint64_t most) const {
    if (id == none) return "";
    if (auto characters = text(id)) {
        // A buffer's unused end is not text.
        while (graph_.class_of(id).kind == ClassKind::array && characters->length > 0 &&
               (*characters)[characters->length - 1] == 0)
            --characters->length;
        return '"' + characters->utf8(most) + '"';
    }
    if (const auto value = unboxed(id)) return primitive_literal(*value);
    if (graph_.class_of(id).kind == ClassKind::array) return array_preview(id, most);
    for (const std::string_view base : classes_with_names) {
        if (const Slot name = inherited_slot(graph_.types[id], base, "name"))
            return string(target(field(id, name)), most);
    }
    return "";
}

std::string Values::literal(const Value& value, uint64_t most) const {
    if (value.type != Type::reference) return primitive_literal(value);
    if (value.is_null()) return "null";
    const ObjectId id = target(value);
    if (id == none) return format_address(value.bits) + " (not in the dump)";
    if (described_by(id) != none) return label(id);
    std::string content = preview(id, most);
    if (!content.empty() && (is_string(graph_.types[id]) || is_box(graph_.types[id]))) return content;
    return label(id) + "@" + format_address(value.bits) + (content.empty() ? "" : " " + content);
}

std::optional<Reference> Values::declared_reference(ObjectId from, uint64_t address, size_t skipped) const {
    using Kind = Reference::Kind;
    // Dumps give what the VM adds as fields with names such as <signers>.
    const auto through = [](Kind kind, const std::string& name) {
        const bool is_added = name.starts_with('<') && name.ends_with('>');
        return is_added ? Reference{.name = name.substr(1, name.size() - 2)} : Reference{kind, name};
    };
    const auto through_field = [&]() -> std::optional<Reference> {
        const char* fields = graph_.fields(from);
        if (fields == nullptr) return std::nullopt;
        for (const InstanceField& one : fields_of(graph_.types[from])) {
            if (one.slot.type == Type::reference && read(fields, one.slot).bits == address && skipped-- == 0)
                return through(Kind::field, one.name);
        }
        return std::nullopt;
    };
    if (const ClassId described = described_by(from); described != none) {
        const Class& own = graph_.classes()[described];
        for (const Field& one : own.statics) {
            if (one.type == Type::reference && one.value == address && skipped-- == 0)
                return through(Kind::static_field, one.name);
        }
        if (own.super != none && graph_.classes()[own.super].address == address) return Reference{.name = "superclass"};
        if (own.loader == address) return Reference{.name = "loader"};
        if (auto field = through_field()) return field;
        return graph_.description().has_values ? std::optional(Reference{.name = "constant"}) : std::nullopt;
    }
    const Class& type = graph_.class_of(from);
    if (type.kind == ClassKind::array) {
        const Graph::Elements elements = graph_.elements(from);
        for (uint64_t i = 0; elements.data != nullptr && type.element == Type::reference && i < elements.length; ++i) {
            if (read(elements, Type::reference, i).bits == address) return Reference{Kind::element, std::to_string(i)};
        }
    } else if (auto field = through_field()) {
        return field;
    }
    return type.address == address ? std::optional(Reference{.name = "class"}) : std::nullopt;
}

Reference Values::reference(ObjectId from, ObjectId to, size_t skipped) const {
    const uint64_t holder = graph_.addresses[from], address = graph_.addresses[to];
    if (auto declared = declared_reference(from, address, skipped)) return std::move(*declared);
    const ClassId described = described_by(to);
    if (described != none && graph_.classes()[described].loader == holder) return {.name = "loaded class"};
    const Description& description = graph_.description();
    if (std::ranges::count(description.threads, holder, &Thread::address) == 0) return {};
    const Root* outermost = nullptr;
    for (const Root& root : description.roots) {
        if (root.address != address || root.thread == none || description.threads[root.thread].address != holder)
            continue;
        if (outermost == nullptr || root.frame + 1 > outermost->frame + 1) outermost = &root;
    }
    if (outermost == nullptr) return {};
    const std::vector<std::string>& frames = description.threads[outermost->thread].frames;
    return {.name = outermost->kind, .frame = outermost->frame < frames.size() ? frames[outermost->frame] : ""};
}

std::string Values::reference_name(ObjectId from, ObjectId to, size_t skipped) const {
    if (from == none || to == none) return "";
    if (graph_.description().is_ruby()) {
        const std::span<const ObjectId> targets = graph_.links.from(from);
        const size_t place = std::ranges::find(targets, to) - targets.begin();
        return place == targets.size() ? "" : ruby::reference_name_at(graph_, from, graph_.ruby_record(from), place);
    }
    const auto [kind, name, frame] = reference(from, to, skipped);
    if (kind == Reference::Kind::field) return name;
    if (kind == Reference::Kind::static_field) return "static " + name;
    if (kind == Reference::Kind::element) return "[" + name + "]";
    return "<" + name + ">" + (frame.empty() ? "" : " in " + frame);
}

std::vector<std::optional<uint64_t>> Values::indexes_in(ObjectId array, std::span<const ObjectId> objects) const {
    std::vector<std::optional<uint64_t>> indexes(objects.size());
    const Graph::Elements elements = graph_.elements(array);
    if (elements.data == nullptr || graph_.class_of(array).element != Type::reference) return indexes;
    // Most elements are turned away by their bit, which takes no branch that could be mispredicted.
    std::bitset<1 << 16> may_be_wanted;
    tsl::robin_map<uint64_t, size_t, NumberHash> wanted;
    for (size_t i = 0; i < objects.size(); ++i) {
        wanted.emplace(graph_.addresses[objects[i]], i);
        may_be_wanted[mix_bits(graph_.addresses[objects[i]]) % may_be_wanted.size()] = true;
    }
    for (uint64_t i = 0; i < elements.length && !wanted.empty(); ++i) {
        const uint64_t address = read(elements, Type::reference, i).bits;
        if (!may_be_wanted[mix_bits(address) % may_be_wanted.size()]) continue;
        if (const auto found = wanted.find(address); found != wanted.end()) {
            indexes[found->second] = i;
            wanted.erase(found);
        }
    }
    return indexes;
}

ObjectId Values::object_at(std::string_view address) const {
    const auto parsed = parse_address(address);
    if (!parsed) {
        throw UsageError("'{}' is not an address such as 0x7f3a10; `perfgap heap instances` lists a class's addresses",
                         address);
    }
    if (const ObjectId id = graph_.by_address.find(*parsed); id != none) return id;
    constexpr uint64_t nearby = 1 << 16;
    for (uint64_t back = 1; back <= std::min(nearby, *parsed); ++back) {
        const ObjectId id = graph_.by_address.find(*parsed - back);
        if (id == none) continue;
        if (back >= graph_.bytes[id]) break;
        throw Error("no object starts at {}; it is {} bytes into the {} at {}", format_address(*parsed), back,
                    label(id), format_address(*parsed - back));
    }
    throw Error("the dump has no object at {}; objects move, so an address holds only in the dump it came from",
                format_address(*parsed));
}

void Values::require_values(std::string_view purpose) const {
    if (graph_.description().is_ruby())
        throw Error("cannot {}: a Ruby dump lists what an object refers to, but not its values", purpose);
    if (!graph_.description().has_values)
        throw Error("cannot {}: a {} dump holds no field values", purpose, graph_.description().format);
}

FieldPath::FieldPath(const Values& values, std::string_view text) : values_(&values), text_(trim(text)) {
    static const RE2 step_pattern(R"(\.((?:super\.)*[^.\[\]\s]+)|\[(\d+)\])");
    const std::string dotted = text_.starts_with('[') ? text_ : "." + text_;
    re2::StringPiece rest(dotted);
    static const RE2 self_pattern(R"(\.this($|[.\[].*))");
    RE2::FullMatch(dotted, self_pattern, &rest);
    const std::vector<Class>& classes = values.graph().classes();
    while (!rest.empty()) {
        Step& step = steps_.emplace_back();
        std::string index;
        if (!RE2::Consume(&rest, step_pattern, &step.name, &index) ||
            (!index.empty() && std::from_chars(&index.front(), &index.back() + 1, step.index).ec != std::errc{})) {
            throw UsageError("'{}' is not a field path such as owner.name or items[2].id", text_);
        }
        step.slots.resize(classes.size());
        if (step.name.empty()) continue;
        for (ClassId id = 0; id < classes.size(); ++id) step.slots[id] = values.slot_of(id, step.name);
        const bool is_known = step.name == "length" ||
                              std::ranges::any_of(step.slots, [](Slot slot) { return static_cast<bool>(slot); }) ||
                              std::ranges::any_of(classes, [&](const Class& of) { return find_static(of, step.name); });
        if (!is_known && steps_.size() > 1) throw Error("{}: no class has a field '{}'", text_, step.name);
    }
}

bool FieldPath::starts_in(ClassId type) const {
    if (steps_.empty()) return true;
    const Step& first = steps_.front();
    if (values_->graph().description().is_ruby()) return first.name == "length" && steps_.size() == 1;
    const ClassKind kind = values_->graph().classes()[type].kind;
    if (kind == ClassKind::array) return first.name.empty() || first.name == "length";
    if (values_->is_string(type) && first.name == "length") return true;
    return first.slots[type] || (kind == ClassKind::class_object && !first.name.empty());
}

std::optional<Value> FieldPath::read_step(const Step& step, ObjectId id) const {
    const Graph& graph = values_->graph();
    if (values_->is_string(graph.types[id]) && &step == &steps_.back() && step.name == "value")
        return Value{Type::reference, graph.addresses[id]};
    if (step.name.empty()) return values_->element(id, step.index);
    if (graph.class_of(id).kind == ClassKind::class_object) {
        if (const auto value = values_->field(id, step.name)) return value;
    }
    if (const auto value = values_->field(id, step.slots[graph.types[id]])) return value;
    if (step.name != "length") return std::nullopt;
    const auto length = values_->length(id);
    return length ? std::optional(Value{Type::int64, *length}) : std::nullopt;
}

std::optional<Value> FieldPath::read(ObjectId start) const {
    if (steps_.empty()) return Value{Type::reference, values_->graph().addresses[start]};
    std::optional<Value> value = read_step(steps_.front(), start);
    for (size_t i = 1; i < steps_.size() && value && !value->is_null(); ++i) {
        const ObjectId next = values_->target(value);
        value = next == none ? std::nullopt : read_step(steps_[i], next);
    }
    return value;
}

bool has_known_fields(const Description& description, ClassId type) {
    const std::vector<Class>& classes = description.classes;
    while (classes[type].address != 0 && classes[type].super != none) type = classes[type].super;
    return description.has_values && classes[type].address != 0 &&
           (!description.partial || classes[type].name == "java.lang.Object");
}

bool may_have_content(const std::vector<Class>& classes, ClassId type) {
    const Class& own = classes[type];
    if (own.kind == ClassKind::array) return own.element != Type::reference;
    return own.kind == ClassKind::class_object || own.name == "java.lang.String" ||
           std::ranges::count(box_classes, own.name) != 0 ||
           std::ranges::any_of(classes_with_names, [&](std::string_view base) { return extends(classes, type, base); });
}

std::string format_address(uint64_t address) { return fmt::format("0x{:x}", address); }

std::optional<uint64_t> parse_address(std::string_view text) {
    text = trim(text.substr(text.rfind('@') + 1));
    if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
    uint64_t address = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), address, 16);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(address) : std::nullopt;
}

}  // namespace perfgap::heap
