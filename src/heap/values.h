#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <optional>

#include "heap/formats/cursor.h"
#include "heap/graph.h"

// What objects hold: fields, elements and text. Whatever a dump lacks, or has in an unexpected form, comes back empty.
namespace perfgap::heap {

struct Value {
    Type type = Type::reference;
    uint64_t bits = 0;  // a reference's are an address

    bool is_null() const { return type == Type::reference && bits == 0; }
    bool is_real() const { return type == Type::float32 || type == Type::float64; }
    int64_t integer() const;  // with its sign
    double real() const;      // of any primitive
};

// Where a field lies among an instance's stored values.
struct Slot {
    uint32_t offset = none;
    Type type = Type::reference;

    explicit operator bool() const { return offset != none; }
};

struct InstanceField {
    std::string name;  // with "super." before it for each nearer field of that name
    ClassId owner = none;
    Slot slot;
};

// The characters of a String or an array, where they lie in the dump.
struct Text {
    enum class Coding : uint8_t { latin1, big_endian, little_endian };

    const char* data = nullptr;
    uint64_t length = 0;
    Coding coding = Coding::latin1;
    ObjectId array = none;  // the object that holds the characters, which in Ruby is the string itself
    std::shared_ptr<const std::string> decoded;  // owns `data` where the dump has it with escapes

    char16_t operator[](uint64_t i) const {
        if (coding == Coding::latin1) return static_cast<unsigned char>(data[i]);
        const auto unit = static_cast<uint16_t>(big_endian(data + 2 * i, 2));
        return coding == Coding::big_endian ? unit : __builtin_bswap16(unit);
    }
    // At most `most` characters, and then "...".
    std::string utf8(uint64_t most = UINT64_MAX) const;
};

// How one object of a JVM refers to another.
struct Reference {
    enum class Kind : uint8_t { field, static_field, element, implicit };

    Kind kind = Kind::implicit;
    std::string name = "reference";  // the field, the index, or what the VM keeps it as, such as "loader"
    std::string frame;               // of a reference from a stack, if the dump has it
};

// Threads may share one. The graph must outlive it.
class Values {
public:
    explicit Values(const Graph& graph);

    const Graph& graph() const { return graph_; }

    // A class's own fields, then its superclass's, and so on.
    std::vector<InstanceField> fields_of(ClassId type) const;
    // This compares names, so keep it out of inner loops. "super.x" is the field that x shadows.
    Slot slot_of(ClassId type, std::string_view name) const;
    // The field as an ancestor sees it, whatever shadows it.
    Slot inherited_slot(ClassId type, std::string_view ancestor, std::string_view name) const;

    // `fields` is from Graph::fields.
    Value read(const char* fields, Slot slot) const { return stored_at(fields + slot.offset, slot.type); }
    Value read(const Graph::Elements& elements, Type type, uint64_t index) const {
        return stored_at(elements.data + index * width_of(type, id_bytes_), type);
    }
    // `none` for null, for primitives, and where the dump has no such object.
    ObjectId target(const std::optional<Value>& value) const {
        return value && value->type == Type::reference && value->bits != 0 ? graph_.by_address.find(value->bits) : none;
    }

    // All that follow take `none` for an object, so that calls can be chained.

    // An instance's field, or a static field of the class that a class object stands for.
    std::optional<Value> field(ObjectId id, std::string_view name) const;
    // The slot must be of the instance's class.
    std::optional<Value> field(ObjectId instance, Slot slot) const {
        const char* fields = instance != none && slot ? graph_.fields(instance) : nullptr;
        return fields == nullptr ? std::nullopt : std::optional(read(fields, slot));
    }
    ObjectId follow(ObjectId id, std::string_view name) const { return target(field(id, name)); }
    std::optional<Value> element(ObjectId array, uint64_t index) const;

    ClassId described_by(ObjectId class_object) const;  // `none` for any other object
    ObjectId class_object(ClassId type) const;

    bool is_string(ClassId type) const { return type == string_class_; }
    bool is_box(ClassId type) const { return static_cast<bool>(box_slots_[type]); }

    // Of a String or a char[], or a Ruby string or symbol.
    std::optional<Text> text(ObjectId id) const;
    // The same in UTF-8; empty if there is none.
    std::string string(ObjectId id, uint64_t most = UINT64_MAX) const;
    // Of an array or string, or a Ruby hash.
    std::optional<uint64_t> length(ObjectId id) const;
    // Of an Integer, a Boolean and so on.
    std::optional<Value> unboxed(ObjectId id) const;

    // The class's name; "class a.B" for a class object and "byte[16]" for an array. It holds no value of the program's.
    std::string label(ObjectId id) const;
    // A line's worth of the content of a string, box, array, enum constant or thread; empty for other objects.
    std::string preview(ObjectId id, uint64_t most = 60) const;
    // A primitive, string or box as a literal; any other object as "a.B@0x7f00".
    std::string literal(const Value& value, uint64_t most = 60) const;

    // If several fields of `from` refer to `to`, `skipped` of them are passed over. Neither may be `none`.
    Reference reference(ObjectId from, ObjectId to, size_t skipped = 0) const;
    // The same in words, and also for Ruby: "next", "[3]", "static CACHE", "<class>", "<loader>", "<superclass>",
    // "<local variable> in a.B.run(B.java:12)", or "<reference>" where the dump does not say.
    std::string reference_name(ObjectId from, ObjectId to, size_t skipped = 0) const;

    // Where each of the objects first is in an array, found in one pass; empty for one that is not there.
    std::vector<std::optional<uint64_t>> indexes_in(ObjectId array, std::span<const ObjectId> objects) const;

    // The object at an address as a user typed it. Throws with a hint if there is none.
    ObjectId object_at(std::string_view address) const;

    // Throws unless the dump has field values. `purpose` is like "find duplicates".
    void require_values(std::string_view purpose) const;

private:
    Value stored_at(const char* bytes, Type type) const {
        const uint32_t width = width_of(type, id_bytes_);
        if (core_ == nullptr) return {type, big_endian(bytes, width)};
        return {type, little_endian(bytes, width) << (type == Type::reference ? core_->reference_shift : 0)};
    }
    // `next` is where the fields before this one end, and moves on.
    Slot slot_after(const Field& field, uint32_t& next) const;
    Text::Coding char_coding() const {
        return core_ == nullptr ? Text::Coding::big_endian : Text::Coding::little_endian;
    }
    std::optional<Text> string_text(ObjectId string) const;
    std::string array_preview(ObjectId array, uint64_t most) const;
    std::optional<Reference> declared_reference(ObjectId from, uint64_t address, size_t skipped) const;

    const Graph& graph_;
    uint32_t id_bytes_;
    const CoreStorage* core_;  // null for other dumps
    tsl::robin_map<uint64_t, ClassId> class_by_address_;
    std::vector<Slot> box_slots_;  // by class
    ClassId string_class_ = none;
    Slot string_value_, string_coder_, string_offset_, string_count_;
    Text::Coding native_coding_ = Text::Coding::little_endian;
};

// A way from an object to a value, such as `owner.name`, `items[2].id`, `super.id` or `data.length`.
// `this` is the object itself, and so is a String's `value`, as its array says nothing without the rest.
// Names are looked up once, for every class, so that reading is quick.
class FieldPath {
public:
    // Throws a UsageError if the text is malformed, and an Error if no class has a field that it names after the first.
    FieldPath(const Values& values, std::string_view text);

    const std::string& text() const { return text_; }
    bool starts_in(ClassId type) const;

    // Null if a reference on the way is null; empty if an object on the way has no such field or element.
    std::optional<Value> read(ObjectId start) const;

private:
    struct Step {
        std::string name;  // empty for an element
        uint64_t index = 0;
        std::vector<Slot> slots;  // by class
    };
    std::optional<Value> read_step(const Step& step, ObjectId id) const;

    const Values* values_;
    std::string text_;
    std::vector<Step> steps_;
};

// False where the dump lacks the record of the class or of a superclass, or names no fields at all.
bool has_known_fields(const Description& description, ClassId type);

// Whether a Java class's objects may have a content for Values::preview, or stand for classes.
bool may_have_content(const std::vector<Class>& classes, ClassId type);

std::string format_address(uint64_t address);

// "0x7f00", "7F00" and "a.B@0x7f00" all mean the same.
std::optional<uint64_t> parse_address(std::string_view text);

}  // namespace perfgap::heap
