#include "changes/java/compare.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/parallel.h"
#include "changes/java/class_file.h"
#include "changes/java/class_path.h"
#include "profile/matching.h"

namespace perfgap::changes {
namespace {

using Copies = std::vector<const ClassCopy*>;

// The classes whose names differ only in a compiler's numbers, such as `Parser$1` and `Parser$2`.
struct Family {
    BothSides<Copies> copies;
    std::set<std::string> sampled;
};

bool has_equal(const Copies& copies, const ClassCopy* copy) {
    return std::ranges::any_of(
        copies, [&](const ClassCopy* other) { return other->content == copy->content && other->name == copy->name; });
}

// One copy of each class. Where a side has several, one that the other side lacks was put there to be used.
Copies copies_in_use(const Copies& own, const Copies& others) {
    if (own.size() < 2) return own;
    Copies used = own;
    std::ranges::stable_partition(used, [&](const ClassCopy* copy) { return !has_equal(others, copy); });
    std::ranges::stable_sort(used, {}, &ClassCopy::name);
    used.erase(std::ranges::unique(used, {}, &ClassCopy::name).begin(), used.end());
    return used;
}

CodeComparison compare_family(const Family& family, const ClassPaths& paths) {
    const BothSides<Copies> used{copies_in_use(family.copies[0], family.copies[1]),
                                 copies_in_use(family.copies[1], family.copies[0])};
    BothSides<std::vector<Body>> bodies;
    std::map<std::string, const ClassCopy*> holders;  // of each method
    for (const size_t side : {0, 1}) {
        if (used[side].empty() && paths.may_have_more(side)) return {};
        for (const ClassCopy* copy : used[side]) {
            if (family.sampled.empty() && has_equal(used[1 - side], copy)) continue;
            for (Body& body : read_class(copy->read())) {
                holders[body.name] = copy;
                bodies[side].push_back(std::move(body));
            }
        }
    }
    CodeComparison comparison = compare_bodies(bodies, family.sampled);
    std::map<const ClassCopy*, std::string> sources;
    for (auto& [name, place] : comparison.places) {
        const ClassCopy* holder = holders[name];
        const auto [source, is_new] = sources.try_emplace(holder);
        if (is_new) source->second = find_source(*holder, place.file);
        place.container = holder->container->name;
        place.source = source->second;
    }
    return comparison;
}

}  // namespace

CodeComparison compare_classes(const BothSides<std::span<const Path>>& paths, const std::set<SampledMethod>& sampled) {
    const ClassPaths class_paths(paths);
    std::unordered_map<std::string, Family> families(class_paths.classes(1).size());
    for (const size_t side : {0, 1}) {
        for (const ClassCopy& copy : class_paths.classes(side))
            families[without_numbering(copy.name)].copies[side].push_back(&copy);
    }
    for (const SampledMethod& method : sampled) {
        std::string class_name = method.name.substr(0, method.name.rfind('.'));
        std::ranges::replace(class_name, '.', '/');
        if (const auto family = families.find(without_numbering(class_name)); family != families.end())
            family->second.sampled.insert(enclosing_method(profile::stable_symbol(method.name)));
    }
    std::vector<const Family*> to_read;
    for (const auto& [name, family] : families) {
        const auto is_all_in = [&copies = family.copies](size_t side) {
            return std::ranges::all_of(copies[1 - side], std::bind_front(has_equal, std::cref(copies[side])));
        };
        if (!family.sampled.empty() || !is_all_in(0) || !is_all_in(1)) to_read.push_back(&family);
    }
    std::vector<CodeComparison> parts(to_read.size());
    parallel_for(parts.size(), [&](size_t i) {
        try {
            parts[i] = compare_family(*to_read[i], class_paths);
        } catch (const Error&) {
            parts[i] = {};  // nothing is known of a damaged class
        }
    });
    CodeComparison comparison;
    for (CodeComparison& part : parts) merge_into(comparison, std::move(part));
    return comparison;
}

}  // namespace perfgap::changes
