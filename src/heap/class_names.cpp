#include "heap/class_names.h"

namespace perfgap::heap {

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
