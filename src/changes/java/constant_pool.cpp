#include "changes/java/constant_pool.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/java_names.h"
#include "changes/bodies.h"
#include "profile/matching.h"

namespace perfgap::changes {
namespace {

// Section 4.4 of the JVM's specification.
enum Tag : uint8_t {
    utf8_tag = 1,
    integer_tag = 3,
    float_tag,
    long_tag,
    double_tag,
    class_tag,
    string_tag,
    field_tag,
    method_tag,
    interface_method_tag,
    name_and_type_tag,
    handle_tag = 15,
    method_type_tag,
    dynamic_tag,
    call_site_tag,
    module_tag,
    package_tag,
};

std::string member_name(std::string_view class_name, std::string_view member) {
    return source_name(class_name).append(".").append(member);
}

}  // namespace

void throw_damaged_class() { throw Error("the class file is damaged"); }

std::string_view ClassBytes::take(size_t count) {
    if (count > rest_.size()) throw_damaged_class();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
}

uint32_t ClassBytes::number(size_t size) {
    uint32_t value = 0;
    for (const uint8_t byte : take(size)) value = value << 8 | byte;
    return value;
}

ConstantPool::ConstantPool(ClassBytes& bytes) {
    if (bytes.u4() != 0xCAFEBABE) throw_damaged_class();
    bytes.take(4);
    entries_.resize(bytes.u2());
    for (size_t i = 1; i < entries_.size(); ++i) {
        Entry& constant = entries_[i];
        switch (constant.tag = bytes.u1()) {
            case utf8_tag:
                constant.bytes = bytes.take(bytes.u2());
                break;
            case integer_tag:
            case float_tag:
                constant.bytes = bytes.take(4);
                break;
            case long_tag:
            case double_tag:
                constant.bytes = bytes.take(8);
                ++i;
                break;
            case class_tag:
            case string_tag:
            case method_type_tag:
            case module_tag:
            case package_tag:
                constant.first = bytes.u2();
                break;
            case field_tag:
            case method_tag:
            case interface_method_tag:
            case name_and_type_tag:
            case handle_tag:
            case dynamic_tag:
            case call_site_tag:
                constant.first = bytes.number(constant.tag == handle_tag ? 1 : 2);
                constant.second = bytes.u2();
                break;
            default:
                throw_damaged_class();
        }
    }
}

void ConstantPool::read_bootstrap_methods(ClassBytes attribute) {
    bootstraps_.resize(attribute.u2());
    for (std::vector<uint16_t>& parts : bootstraps_) {
        parts.push_back(attribute.u2());
        for (size_t count = attribute.u2(); count > 0; --count) parts.push_back(attribute.u2());
    }
}

const ConstantPool::Entry& ConstantPool::entry(size_t index) const {
    if (index >= entries_.size() || entries_[index].tag == 0) throw_damaged_class();
    return entries_[index];
}

const std::vector<uint16_t>& ConstantPool::bootstrap(const Entry& dynamic) const {
    if (dynamic.first >= bootstraps_.size()) throw_damaged_class();
    return bootstraps_[dynamic.first];
}

std::string_view ConstantPool::text(size_t index) const {
    if (entry(index).tag != utf8_tag) throw_damaged_class();
    return entry(index).bytes;
}

std::string_view ConstantPool::class_name(size_t index) const { return text(entry(index).first); }

uint64_t ConstantPool::digest(size_t index, int depth) {
    constexpr int deepest = 200;  // only a damaged pool has cycles
    const Entry& constant = entry(index);
    if (constant.digest != 0) return constant.digest;
    if (depth > deepest) throw_damaged_class();
    uint64_t value = constant.tag;
    const auto add = [&](size_t part) { value = mix_bits(value, digest(part, depth + 1)); };
    if (constant.tag == utf8_tag) {
        value = digest_of_text(without_numbering(constant.bytes));
    } else if (constant.tag <= double_tag) {
        value = mix_bits(value, digest_of_text(constant.bytes));
    } else if (constant.tag == string_tag) {
        value = mix_bits(value, digest_of_text(text(constant.first)));
    } else if (constant.tag == handle_tag) {
        value = mix_bits(value, constant.first);
    } else if (constant.tag == dynamic_tag || constant.tag == call_site_tag) {
        for (const uint16_t part : bootstrap(constant)) add(part);
    } else {
        add(constant.first);
    }
    if (constant.second != 0) add(constant.second);
    return entries_[index].digest = value;
}

void ConstantPool::add_mentions(size_t index, std::vector<std::string>& mentions,
                                std::vector<std::string>& fields) const {
    const auto add = [&](const Entry& constant) {
        const Entry& member = constant.tag == handle_tag ? entry(constant.second) : constant;
        if (member.tag < field_tag || member.tag > interface_method_tag) return;
        std::string name = member_name(class_name(member.first), text(entry(member.second).first));
        if (member.tag == field_tag) fields.push_back(name);
        // A lambda is part of the method, and nothing that it names.
        if (enclosing_method(name) == name) mentions.push_back(std::move(name));
    };
    const Entry& constant = entry(index);
    if (constant.tag != call_site_tag) return add(constant);
    for (const uint16_t argument : std::span(bootstrap(constant)).subspan(1)) add(entry(argument));
}

std::string method_key(std::string_view class_name, std::string_view method) {
    return enclosing_method(profile::stable_symbol(member_name(class_name, method)));
}

}  // namespace perfgap::changes
