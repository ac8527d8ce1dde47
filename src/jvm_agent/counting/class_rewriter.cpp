#include "jvm_agent/counting/class_rewriter.h"

#include <algorithm>
#include <array>
#include <optional>

#include "jvm_agent/counting/class_bytes.h"
#include "jvm_agent/counting/code_prologue.h"

namespace perfgap::jvm {
namespace {

constexpr uint32_t class_magic = 0xcafebabe;
constexpr size_t constants_offset = 8, most_constants = 65535;

namespace constant {
constexpr uint32_t text = 1, a_long = 5, a_double = 6, a_class = 7, method = 10, name_and_type = 12;
// By tag, for all but text; 0 for a tag that does not exist.
constexpr std::array<uint8_t, 21> sizes{0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
}  // namespace constant

namespace access_flag {
constexpr uint32_t is_public = 0x1, is_static = 0x8, is_final = 0x10, bridge = 0x40, native = 0x100, synthetic = 0x1000;
}

struct ClassMember {
    uint32_t flags = 0;
    std::string_view name, annotations;
    std::string_view code;  // the attribute, without its name and length; empty if there is none
};

struct ClassOutline {
    std::vector<std::string_view> texts;  // by index; empty for other constants
    size_t constants_end = 0;
    std::string_view name;
    std::vector<ClassMember> methods;

    std::string_view text(size_t index) const { return index < texts.size() ? texts[index] : ""; }
};

// Returns the index of each class's name, by the index of the class.
std::vector<uint16_t> read_constants(ClassReader& in, std::vector<std::string_view>& texts) {
    texts.resize(in.u2());
    std::vector<uint16_t> class_names(texts.size());
    for (size_t index = 1; index < texts.size() && in.ok(); ++index) {
        const uint32_t tag = in.u1();
        if (tag == constant::text) {
            texts[index] = in.take(in.u2());
        } else if (tag == constant::a_class) {
            class_names[index] = in.u2();
        } else if (tag < constant::sizes.size() && constant::sizes[tag] > 0) {
            in.take(constant::sizes[tag]);
            if (tag == constant::a_long || tag == constant::a_double) ++index;
        } else {
            in.fail();
        }
    }
    return class_names;
}

std::vector<ClassMember> read_members(ClassReader& in, const ClassOutline& outline) {
    std::vector<ClassMember> members(in.u2());
    for (ClassMember& member : members) {
        member.flags = in.u2();
        member.name = outline.text(in.u2());
        in.u2();  // the descriptor
        for (uint32_t left = in.u2(); left > 0 && in.ok(); --left) {
            const std::string_view name = outline.text(in.u2()), content = in.take(in.u4());
            if (name == "Code") member.code = content;
            if (name == "RuntimeVisibleAnnotations") member.annotations = content;
        }
    }
    return members;
}

std::optional<ClassOutline> read_outline(std::string_view bytes) {
    ClassReader in(bytes);
    if (in.u4() != class_magic) return std::nullopt;
    in.u4();  // the version
    ClassOutline outline;
    const std::vector<uint16_t> class_names = read_constants(in, outline.texts);
    outline.constants_end = in.since(bytes).size();
    in.u2();  // the flags
    if (const uint32_t own = in.u2(); own < class_names.size()) outline.name = outline.text(class_names[own]);
    in.u2();                       // the superclass
    in.take(2 * size_t{in.u2()});  // the interfaces
    read_members(in, outline);
    outline.methods = read_members(in, outline);
    return in.ok() ? std::optional(std::move(outline)) : std::nullopt;
}

// The compilers put code of their own in place of such a method of the JDK, and so of its counter. Mistaking an
// annotation's value for this one only costs a count.
bool may_be_intrinsic(const ClassOutline& outline, const ClassMember& method) {
    for (ClassReader in(method.annotations.substr(std::min<size_t>(method.annotations.size(), 2)));
         in.rest().size() >= 2; in.take(1)) {
        const std::string_view type = outline.text(ClassReader(in.rest()).u2());
        if (type.starts_with("Ljdk/internal/") && type.ends_with("IntrinsicCandidate;")) return true;
    }
    return false;
}

// HotSpot does not finalise objects whose finaliser only returns, and with a counter it would.
bool is_empty_finaliser(const ClassMember& method) {
    ClassReader in(method.code);
    in.u4();  // the sizes of the stack and the locals
    return method.name == "finalize" && in.u4() == 1;
}

std::string text_constant(std::string_view text) { return u1(constant::text) + u2(text.size()).append(text); }

// Six, to go at index `first`. The last is the method.
std::string counter_constants(size_t first) {
    return text_constant(counter_class_name) + u1(constant::a_class) + u2(first) + text_constant(counter_method) +
           text_constant(counter_descriptor) + u1(constant::name_and_type) + u2(first + 2) + u2(first + 3) +
           u1(constant::method) + u2(first + 1) + u2(first + 4);
}
constexpr size_t added_constants = 6;

std::string counting_prologue(size_t number, size_t method_constant) {
    constexpr uint32_t nop = 0x00, sipush = 0x11, invokestatic = 0xb8;
    return u1(sipush) + u2(number) + u1(invokestatic) + u2(method_constant) + u1(nop) + u1(nop);
}

using NewCode = std::map<const ClassMember*, std::string>;

// For all overloads, or nothing if one cannot be counted. A bridge only passes its call on to another of them.
std::optional<NewCode> count_overloads(const ClassOutline& outline, std::string_view name, std::string_view prologue) {
    const auto is_bridge = [](const ClassMember& method) { return (method.flags & access_flag::bridge) != 0; };
    const bool skips_bridges = std::ranges::any_of(
        outline.methods, [&](const ClassMember& method) { return method.name == name && !is_bridge(method); });
    NewCode changed;
    bool has_abstract = false;
    for (const ClassMember& method : outline.methods) {
        if (method.name != name || (skips_bridges && is_bridge(method))) continue;
        if ((method.flags & access_flag::native) != 0 || may_be_intrinsic(outline, method) ||
            is_empty_finaliser(method))
            return std::nullopt;
        has_abstract = has_abstract || method.code.empty();
        if (method.code.empty()) continue;
        auto code = with_prologue(method.code, prologue, outline.texts);
        if (!code) return std::nullopt;
        changed[&method] = std::move(*code);
    }
    return has_abstract && changed.empty() ? std::nullopt : std::optional(std::move(changed));
}

std::string assemble(std::string_view bytes, const ClassOutline& outline, const NewCode& changed) {
    std::string out(bytes.substr(0, constants_offset));
    out += u2(outline.texts.size() + added_constants);
    out += bytes.substr(out.size(), outline.constants_end - out.size());
    out += counter_constants(outline.texts.size());
    size_t copied = outline.constants_end;
    for (const auto& [method, code] : changed) {
        const size_t begin = method->code.data() - bytes.data(), length_field = begin - 4;
        out.append(bytes.substr(copied, length_field - copied)).append(u4(code.size())).append(code);
        copied = begin + method->code.size();
    }
    return out.append(bytes.substr(copied));
}

}  // namespace

std::string counter_class_file() {
    using namespace access_flag;
    constexpr size_t java_8 = 52, own_class = 2, method_name = 3, descriptor = 4, object_name = added_constants + 1,
                     object_class = object_name + 1;
    const std::string none = u2(0);
    const std::string constants = u2(object_class + 1) + counter_constants(1) + text_constant("java/lang/Object") +
                                  u1(constant::a_class) + u2(object_name);
    const std::string methods = u2(1) + u2(is_public | is_static | native) + u2(method_name) + u2(descriptor) + none;
    return u4(class_magic) + u4(java_8) + constants + u2(is_public | is_final | synthetic) + u2(own_class) +
           u2(object_class) + none + none + methods + none;
}

std::string_view name_in_class_file(std::string_view bytes) {
    const auto outline = read_outline(bytes);
    return outline ? outline->name : "";
}

RewrittenClass with_counters(std::string_view bytes, const CounterNumbers& methods) {
    const auto outline = read_outline(bytes);
    // Another agent may define a class again from bytes that already count.
    if (outline && std::ranges::count(outline->texts, std::string_view(counter_class_name)) > 0) return {};
    const size_t constants = outline ? outline->texts.size() + added_constants : SIZE_MAX;
    RewrittenClass result;
    NewCode changed;
    for (const auto& [name, number] : methods) {
        auto overloads = constants <= most_constants
                             ? count_overloads(*outline, name, counting_prologue(number, constants - 1))
                             : std::nullopt;
        if (overloads) {
            changed.merge(*overloads);
        } else {
            result.uncounted.push_back(number);
        }
    }
    if (!changed.empty()) result.bytes = assemble(bytes, *outline, changed);
    return result;
}

}  // namespace perfgap::jvm
