#include "heap/class_names.h"

#include <algorithm>

namespace perfgap::heap {

std::string source_name(std::string_view name) {
    const size_t dimensions = std::min(name.find_first_not_of('['), name.size());
    name.remove_prefix(dimensions);
    if (name.starts_with('L') && name.ends_with(';')) {
        name = name.substr(1, name.size() - 2);
    } else if (dimensions > 0 && name.size() == 1) {
        constexpr std::string_view descriptors = "ZCFDBSIJ";  // in the order of Type
        if (const size_t type = descriptors.find(name[0]); type != std::string_view::npos) name = type_names[type + 1];
    }
    std::string result(name);
    std::ranges::replace(result, '/', '.');
    // A hidden class's own name has a slash before its address, which files spell in several ways.
    for (const std::string_view suffix : {"+0x", ".0x"}) {
        if (const size_t at = result.rfind(suffix); at != std::string::npos) result[at] = '/';
    }
    for (size_t i = 0; i < dimensions; ++i) result += "[]";
    return result;
}

bool extends(const std::vector<Class>& classes, ClassId id, std::string_view ancestor) {
    while (id != none && classes[id].name != ancestor) id = classes[id].super;
    return id != none;
}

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
