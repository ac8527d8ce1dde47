#include "heap/queries/class_set.h"

#include <re2/re2.h>

#include <set>

#include "base/text.h"
#include "heap/class_names.h"

namespace perfgap::heap {
namespace {

constexpr size_t most_listed_classes = 8;

std::string dotted_class_name(std::string_view name) {
    std::string dotted(name);
    std::ranges::replace(dotted, '$', '.');
    for (size_t at = 0; (at = dotted.find("::", at)) != std::string::npos;) dotted.replace(at, 2, ".");
    return dotted;
}

std::string regex_of_wildcards(std::string_view pattern) {
    std::string regex;
    for (const char c : pattern) regex += c == '*' ? ".*" : c == '?' ? "." : RE2::QuoteMeta(std::string(1, c));
    return regex;
}

ClassSet classes_matching(const std::vector<Class>& classes, const std::string& regex) {
    const RE2 pattern(regex, RE2::Quiet);
    return classes_where(classes.size(),
                         [&](ClassId id) { return pattern.ok() && RE2::FullMatch(classes[id].name, pattern); });
}

std::set<std::string_view> distinct_class_names(const std::vector<Class>& classes, const ClassSet& set) {
    std::set<std::string_view> names;
    for (const ClassId id : set.ids) names.insert(classes[id].name);
    return names;
}

template <typename Names>
std::string class_listing(const Names& names) {
    std::string list;
    size_t listed = 0;
    for (const std::string_view name : names) {
        if (listed++ == most_listed_classes) return list + fmt::format("\n  and {} more", names.size() - listed + 1);
        list += "\n  " + printable(name);
    }
    return list;
}

ClassSet classes_named(const std::vector<Class>& classes, std::string_view query) {
    const std::string name = source_name(query), dotted = dotted_class_name(name);
    const auto by_name = [&](auto fits) {
        return classes_where(classes.size(), [&](ClassId id) { return fits(classes[id].name); });
    };
    ClassSet set = by_name([&](const std::string& own) { return own == name || own == query; });
    if (set.ids.empty()) set = classes_matching(classes, regex_of_wildcards(name));
    if (set.ids.empty()) set = classes_matching(classes, std::string(query));
    if (set.ids.empty()) set = by_name([&](const std::string& own) { return dotted_class_name(own) == dotted; });
    if (set.ids.empty()) set = by_name([in_source = "java.lang." + name](const auto& own) { return own == in_source; });
    if (!set.ids.empty()) return set;
    set = by_name([end = "." + dotted](const std::string& own) { return dotted_class_name(own).ends_with(end); });
    if (const auto names = distinct_class_names(classes, set); names.size() > 1)
        throw Error("'{}' could be any of these classes:{}", query, class_listing(names));
    return set;
}

// From 0 to 1. A slip of the finger leaves the start and the end of a name as they were.
double share_of_ends_in_common(std::string_view name, std::string_view query) {
    const size_t start = std::ranges::mismatch(name, query).in1 - name.begin();
    const size_t end = std::mismatch(name.rbegin(), name.rend(), query.rbegin(), query.rend()).first - name.rbegin();
    return static_cast<double>(std::min({start + end, name.size(), query.size()})) /
           static_cast<double>(std::max({name.size(), query.size(), size_t{1}}));
}

}  // namespace

ClassSet classes_where(size_t classes, const std::function<bool(ClassId)>& is_wanted) {
    ClassSet set{.has = std::vector<uint8_t>(classes)};
    for (ClassId id = 0; id < classes; ++id) {
        if (!is_wanted(id)) continue;
        set.ids.push_back(id);
        set.has[id] = 1;
    }
    return set;
}

ClassSet all_classes(const std::vector<Class>& classes) {
    return classes_where(classes.size(), [](ClassId) { return true; });
}

ClassSet with_subclasses(const std::vector<Class>& classes, const ClassSet& set) {
    // Not every dump gives array classes their superclass.
    const bool has_object =
        std::ranges::any_of(set.ids, [&](ClassId id) { return classes[id].name == "java.lang.Object"; });
    return classes_where(classes.size(), [&](ClassId id) {
        while (id != none && set.has[id] == 0) id = classes[id].super;
        return has_object || id != none;
    });
}

ClassSet find_classes(const std::vector<Class>& classes, std::string_view query, bool subclasses) {
    const ClassSet named = classes_named(classes, trim(query));
    if (subclasses && std::ranges::all_of(classes, [](const Class& type) { return type.super == none; }))
        throw Error(
            "cannot find subclasses: the dump names no superclasses; a pattern such as '*Map' takes several classes");
    return subclasses ? with_subclasses(classes, named) : named;
}

void throw_unknown_class(const std::vector<Class>& classes, std::string_view query) {
    const auto loosened = [](std::string_view name) { return to_lower(dotted_class_name(name)); };
    const auto last_part = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
    const std::string wanted = loosened(source_name(trim(query)));
    std::set<std::pair<double, std::string_view>> ranked;
    for (const Class& type : classes) {
        const std::string name = loosened(type.name);
        const std::string_view own = last_part(name), asked = last_part(wanted);
        const double likeness = std::max(share_of_ends_in_common(own, asked),
                                         asked.size() > 2 && own.find(asked) != std::string::npos ? 0.5 : 0.0);
        if (likeness >= 0.5) ranked.emplace(-2 * likeness - share_of_ends_in_common(name, wanted), type.name);
    }
    std::vector<std::string_view> closest;
    for (const auto& entry : ranked) {
        if (closest.size() < most_listed_classes) closest.push_back(entry.second);
    }
    if (closest.empty())
        throw Error("the dump has no class '{}'; `perfgap heap histogram` lists those with objects", query);
    throw Error("the dump has no class '{}'; the closest are:{}", query, class_listing(closest));
}

ClassSet select_classes(const std::vector<Class>& classes, std::string_view query, bool subclasses) {
    ClassSet set = find_classes(classes, query, subclasses);
    if (set.ids.empty()) throw_unknown_class(classes, query);
    return set;
}

std::string name_of(const std::vector<Class>& classes, const ClassSet& set) {
    const auto names = distinct_class_names(classes, set);
    const auto is_top = [&](ClassId id) { return classes[id].super == none || set.has[classes[id].super] == 0; };
    if (names.size() != 1 && std::ranges::count_if(set.ids, is_top) == 1)
        return classes[*std::ranges::find_if(set.ids, is_top)].name + " and its subclasses";
    if (names.size() != 1) return fmt::format("{} classes", set.ids.size());
    if (set.ids.size() == 1) return std::string(*names.begin());
    const bool has_loaders = std::ranges::any_of(set.ids, [&](ClassId id) { return classes[id].loader != 0; });
    return has_loaders ? fmt::format("{} in {} loaders", *names.begin(), set.ids.size())
                       : fmt::format("{} classes named {}", set.ids.size(), *names.begin());
}

std::string key_of(const ClassSet& set) {
    return {reinterpret_cast<const char*>(set.ids.data()), set.ids.size() * sizeof(ClassId)};
}

ClassTotals totals_of(const Graph& graph, const ClassSet& set) {
    ClassTotals sum;
    for (const ClassId id : set.ids) add_states(sum, graph.facts.totals[id]);
    return sum;
}

void add_states(ClassTotals& sum, const ClassTotals& more) {
    for (size_t state = 0; state < state_names.size(); ++state) sum.by_state[state] += more.by_state[state];
}

ObjectTotal total_of(const ClassTotals& totals) {
    ObjectTotal sum;
    for (const ObjectTotal& amount : totals.by_state) sum += amount;
    return sum;
}

}  // namespace perfgap::heap
