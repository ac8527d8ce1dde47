#include "heap/class_names.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

namespace perfgap::heap {

bool extends(const std::vector<Class>& classes, ClassId id, std::string_view ancestor) {
    while (id != none && classes[id].name != ancestor) id = classes[id].super;
    return id != none;
}

ClassId first_with_endless_ancestry(const std::vector<Class>& classes) {
    constexpr size_t most_ancestors = 1000;
    for (ClassId id = 0; id < classes.size(); ++id) {
        size_t ancestors = 0;
        for (ClassId ancestor = id; ancestor != none; ancestor = classes[ancestor].super) {
            if (++ancestors > most_ancestors) return id;
        }
    }
    return none;
}

Class class_of_name(std::string name) {
    if (!name.ends_with("[]")) return {.name = std::move(name)};
    const auto* primitive = std::ranges::find(type_names, std::string_view(name).substr(0, name.size() - 2));
    const auto element =
        primitive == type_names.end() ? Type::reference : static_cast<Type>(primitive - type_names.begin());
    return {.name = std::move(name), .kind = ClassKind::array, .element = element};
}

bool is_general_purpose(std::string_view name) {
    // Many programs carry copies of these libraries below a package of their own.
    static const RE2 libraries(
        R"(^(kotlin|openj9|com\.ibm\.oti|clojure\.lang)\.|^com\.sun\.tools\.javac\.util\.List(Buffer)?$|(^|\.)()"
        R"(scala\.(collection\.|runtime\.|Tuple|Some)|google\.common\.(cache|collect)\.|benmanes\.caffeine\.|)"
        R"(fastutil\.|eclipse\.collections\.|commons\.collections4?\.|gnu\.trove\.|hppc\.|jctools\.|)"
        R"(agrona\.collections\.|netty\.util\.collection\.|vavr\.collection\.))",
        RE2::Latin1);
    return is_of_jdk(name) || RE2::PartialMatch({name.data(), name.size()}, libraries);
}

std::string without_serial_numbers(std::string name) {
    static const RE2 hidden_suffix(R"(/(0x)?[0-9a-fA-F]+\b|(\$\$Lambda)\$\d+(\.[0-9a-fA-F]+)?)");
    static const RE2 serial_number(R"((\$Proxy|jdk\.proxy|\.Generated\w+Accessor)\d+)");
    static const RE2 anonymous_address(R"((#<\w+):0x[0-9a-f]+)");
    RE2::GlobalReplace(&name, hidden_suffix, R"(\2)");
    RE2::GlobalReplace(&name, serial_number, R"(\1)");
    RE2::GlobalReplace(&name, anonymous_address, R"(\1)");
    return name;
}

std::string undescribed_class_name(uint64_t address) { return fmt::format("<class 0x{:x}>", address); }

void mark_reference_classes(std::vector<Class>& classes) {
    constexpr auto families = std::to_array<std::pair<std::string_view, State>>({
        {"java.lang.ref.SoftReference", State::soft},
        {"java.lang.ref.WeakReference", State::weak},
        {"java.lang.ref.FinalReference", State::finalizer},
        {"java.lang.ref.FinalizerReference", State::finalizer},  // Android's
        {"java.lang.ref.PhantomReference", State::phantom},
    });
    for (ClassId id = 0; id < classes.size(); ++id) {
        for (const auto& [family, strength] : families) {
            if (extends(classes, id, family)) classes[id].referent_strength = strength;
        }
    }
}

}  // namespace perfgap::heap
