#include "changes/java/class_file.h"

#include <algorithm>

#include "base/hash.h"
#include "changes/java/constant_pool.h"

namespace perfgap::changes {
namespace {

// Chapters 4 and 6 of the JVM's specification.
namespace op {
constexpr uint32_t bipush = 16, sipush = 17, ldc = 18, ldc_w = 19, ldc2_w = 20, iload = 21, aload = 25, istore = 54,
                   astore = 58, iinc = 132, ifeq = 153, go_to = 167, jsr = 168, ret = 169, tableswitch = 170,
                   lookupswitch = 171, getstatic = 178, putstatic = 179, putfield = 181, invokeinterface = 185,
                   invokedynamic = 186, new_object = 187, newarray = 188, anewarray = 189, checkcast = 192,
                   instance_of = 193, wide = 196, multianewarray = 197, ifnull = 198, ifnonnull = 199, goto_w = 200,
                   jsr_w = 201;
}  // namespace op
constexpr uint32_t static_flag = 0x8, synchronized_flag = 0x20, abstract_flag = 0x400, synthetic_flag = 0x1000;

size_t size_of_pool_index(uint32_t opcode) {
    const bool is_wide = opcode == op::ldc_w || opcode == op::ldc2_w ||
                         (opcode >= op::getstatic && opcode <= op::new_object) || opcode == op::anewarray ||
                         opcode == op::checkcast || opcode == op::instance_of || opcode == op::multianewarray;
    return is_wide ? 2 : opcode == op::ldc ? 1 : 0;
}

// Of those that are neither an index into the pool nor a jump.
size_t size_of_plain_operands(uint32_t opcode) {
    if (opcode == op::sipush || opcode == op::iinc || opcode == op::invokeinterface || opcode == op::invokedynamic)
        return 2;
    const bool names_local = (opcode >= op::iload && opcode <= op::aload) ||
                             (opcode >= op::istore && opcode <= op::astore) || opcode == op::ret;
    return names_local || opcode == op::bipush || opcode == op::newarray || opcode == op::multianewarray ? 1 : 0;
}

using Attributes = std::vector<std::pair<std::string_view, ClassBytes>>;

Attributes read_attributes(ClassBytes& bytes, const ConstantPool& pool) {
    Attributes attributes;
    for (size_t count = bytes.u2(); count > 0; --count) {
        const std::string_view name = pool.text(bytes.u2());
        attributes.emplace_back(name, bytes.take(bytes.u4()));
    }
    return attributes;
}

struct Member {
    uint32_t flags, name, descriptor;
    Attributes attributes;
};

std::vector<Member> read_members(ClassBytes& bytes, const ConstantPool& pool) {
    std::vector<Member> members;
    for (size_t count = bytes.u2(); count > 0; --count)
        members.push_back({bytes.u2(), bytes.u2(), bytes.u2(), read_attributes(bytes, pool)});
    return members;
}

// Turns a Code attribute into steps that do not depend on the layout of the pool or on the width of instructions.
class CodeReader {
public:
    CodeReader(ConstantPool& pool, Body& body) : pool_(pool), body_(body) {}

    void read(ClassBytes attribute) {
        attribute.take(4);
        body_.place.size = attribute.u4();
        for (ClassBytes code(attribute.take(body_.place.size)); code.left() > 0;) {
            offsets_.push_back(body_.place.size - code.left());
            body_.steps.push_back({read_instruction(code)});
        }
        for (const auto& [from, offset] : jumps_)
            body_.steps[from].targets = mix_bits(body_.steps[from].targets, index_at(offset));
        for (size_t handlers = attribute.u2(); handlers > 0; --handlers) {
            for (int i = 0; i < 3; ++i) body_.traits = mix_bits(body_.traits, index_at(attribute.u2()));
            if (const uint32_t caught = attribute.u2()) body_.traits = mix_bits(body_.traits, pool_.digest(caught));
        }
        for (const auto& [name, table] : read_attributes(attribute, pool_)) {
            if (name == "LineNumberTable") read_lines(table);
        }
        uint32_t line = 0;
        for (Step& step : body_.steps) line = step.line = step.line != 0 ? step.line : line;
        if (!body_.steps.empty()) body_.place.line = body_.steps.front().line;
    }

private:
    size_t index_at(int64_t offset) const { return std::ranges::lower_bound(offsets_, offset) - offsets_.begin(); }

    void read_lines(ClassBytes table) {
        for (size_t count = table.u2(); count > 0; --count) {
            const size_t index = index_at(table.u2());
            if (index == offsets_.size()) return;
            body_.steps[index].line = table.u2();
        }
    }

    void jump_by(int32_t distance) { jumps_.emplace_back(offsets_.size() - 1, offsets_.back() + distance); }

    uint64_t read_switch(ClassBytes& code, bool is_table) {
        code.take(3 - offsets_.back() % 4);
        jump_by(static_cast<int32_t>(code.u4()));
        const uint32_t lowest = is_table ? code.u4() : 0;
        uint64_t keys = lowest;
        for (uint32_t count = is_table ? code.u4() - lowest + 1 : code.u4(); count > 0; --count) {
            keys = mix_bits(keys, is_table ? 1 : code.u4());
            jump_by(static_cast<int32_t>(code.u4()));
        }
        return keys;
    }

    uint64_t read_instruction(ClassBytes& code) {
        const uint32_t opcode = code.u1();
        if (opcode > op::jsr_w) throw_damaged_class();
        if (opcode == op::tableswitch || opcode == op::lookupswitch)
            return mix_bits(opcode, read_switch(code, opcode == op::tableswitch));
        if (opcode >= op::goto_w) {
            jump_by(static_cast<int32_t>(code.u4()));
            return opcode - op::goto_w + op::go_to;
        }
        if ((opcode >= op::ifeq && opcode <= op::jsr) || opcode == op::ifnull || opcode == op::ifnonnull) {
            jump_by(static_cast<int16_t>(code.u2()));
            return opcode;
        }
        if (opcode == op::wide) {
            const uint32_t widened = code.u1();
            return mix_bits(widened, code.number(2 * size_of_plain_operands(widened)));
        }
        uint64_t digest = opcode == op::ldc_w ? op::ldc : opcode;
        if (const size_t size = size_of_pool_index(opcode)) {
            const uint32_t index = code.number(size);
            digest = mix_bits(digest, pool_.digest(index));
            pool_.add_mentions(index, body_.mentions, body_.place.fields);
            if ((opcode == op::putstatic || opcode == op::putfield) && !body_.mentions.empty())
                body_.mentions.back() += '=';
        }
        return mix_bits(digest, code.number(size_of_plain_operands(opcode)));
    }

    ConstantPool& pool_;
    Body& body_;
    std::vector<int64_t> offsets_;                   // of each instruction
    std::vector<std::pair<size_t, int64_t>> jumps_;  // from an instruction to an offset
};

std::string_view read_own_name(ClassBytes& after_pool, const ConstantPool& pool) {
    after_pool.take(2);
    return pool.class_name(after_pool.u2());
}

}  // namespace

std::string name_of_class(std::string_view class_file) {
    ClassBytes bytes(class_file);
    const ConstantPool pool(bytes);
    return std::string(read_own_name(bytes, pool));
}

std::vector<Body> read_class(std::string_view class_file) {
    ClassBytes bytes(class_file);
    ConstantPool pool(bytes);
    const std::string_view class_name = read_own_name(bytes, pool);
    bytes.take(2);                       // the superclass
    bytes.take(size_t{2} * bytes.u2());  // the interfaces
    read_members(bytes, pool);           // the fields
    const std::vector<Member> methods = read_members(bytes, pool);
    std::string source_file;
    for (auto [name, attribute] : read_attributes(bytes, pool)) {
        if (name == "SourceFile") source_file = pool.text(attribute.u2());
        if (name == "BootstrapMethods") pool.read_bootstrap_methods(attribute);
    }
    std::vector<Body> bodies;
    for (const Member& method : methods) {
        if ((method.flags & abstract_flag) != 0) continue;
        Body& body =
            bodies.emplace_back(Body{.name = method_key(class_name, pool.text(method.name)),
                                     .signature = mix_bits(pool.digest(method.name), pool.digest(method.descriptor)),
                                     .traits = method.flags & (static_flag | synchronized_flag),
                                     .is_lambda = (method.flags & synthetic_flag) != 0,
                                     .place = {.file = source_file}});
        const auto code = std::ranges::find(method.attributes, "Code", &Attributes::value_type::first);
        if (code != method.attributes.end()) {
            CodeReader(pool, body).read(code->second);
        } else {
            body.steps.emplace_back();  // a native method
        }
    }
    return bodies;
}

}  // namespace perfgap::changes
