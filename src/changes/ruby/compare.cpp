#include "changes/ruby/compare.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "changes/ruby/definitions.h"
#include "profile/matching.h"
#include "recording/ruby_files.h"

namespace perfgap::changes {
namespace {

struct RubyFile {
    Path path;  // in B, if both sides have it
    BothSides<bool> on_side{};
    std::optional<Definitions> definitions;

    bool differs() const { return on_side[0] != on_side[1]; }
};

// The files of both sides with one name, which is all that a profile knows of a file.
struct Namesakes {
    std::map<uint64_t, RubyFile> by_content;
    BothSides<std::set<Path>> paths;
    std::vector<const SampledMethod*> sampled;
    bool has_unreadable = false;
};

using RubyFiles = std::map<std::string, Namesakes>;

RubyFiles find_ruby_files(const BothSides<std::span<const Path>>& paths, const std::set<SampledMethod>& sampled) {
    constexpr size_t largest_source = 64 << 20;
    static const RE2 of_ruby(R"(.*\.(rb|ru|rake))", RE2::Latin1);
    RubyFiles files;
    for (const SampledMethod& method : sampled) {
        if (!method.file.empty()) files[Path(method.file).filename()].sampled.push_back(&method);
    }
    for (const size_t side : {0, 1}) {
        for (const Path& path : paths[side]) {
            // A script may have any name, but then no other ending.
            const bool is_script = !path.has_extension() && files.contains(path.filename());
            if (!is_script && !RE2::FullMatch(path.native(), of_ruby)) continue;
            std::error_code absent;
            const Path whole = std::filesystem::absolute(path, absent).lexically_normal();
            Namesakes& namesakes = files[path.filename()];
            namesakes.paths[side].insert(whole);
            try {
                if (!std::filesystem::is_regular_file(path, absent)) throw Error("it is gone");
                RubyFile& file = namesakes.by_content[digest_of_text(read_file(path, largest_source))];
                file.path = whole;
                file.on_side[side] = true;
            } catch (const Error&) {
                namesakes.has_unreadable = true;
            }
        }
    }
    return files;
}

// A file that only one side came to load is no difference in code if it is of a gem, or a Ruby, that both use.
void share_installed_files(RubyFiles& files) {
    const auto installation_of = [](const Path& path) {
        const auto [gem, name] = recording::ruby_file_at(path.native());
        if (gem == recording::of_ruby_program) return std::string();
        return path.native().substr(0, path.native().size() - name.size()).append(gem);
    };
    BothSides<std::set<std::string>> used;
    for (const auto& [name, namesakes] : files) {
        for (const size_t side : {0, 1}) {
            for (const Path& path : namesakes.paths[side]) used[side].insert(installation_of(path));
        }
    }
    for (auto& [name, namesakes] : files) {
        for (auto& [content, file] : namesakes.by_content) {
            const std::string installation = installation_of(file.path);
            if (!installation.empty() && used[0].contains(installation) && used[1].contains(installation))
                file.on_side = {true, true};
        }
    }
}

Path find_ruby(const BothSides<std::span<const Path>>& paths) {
    static const RE2 name(R"(ruby[\d.]*)");
    for (const Path& path : std::views::join(paths | std::views::reverse)) {
        std::error_code absent;
        if (RE2::FullMatch(path.filename().native(), name) && std::filesystem::is_regular_file(path, absent))
            return std::filesystem::absolute(path, absent);
    }
    return "ruby";
}

void parse_what_matters(RubyFiles& files, const Path& ruby) {
    std::vector<std::pair<Namesakes*, RubyFile*>> wanted;
    std::vector<Path> paths;
    for (auto& [name, namesakes] : files) {
        for (auto& [content, file] : namesakes.by_content) {
            if (!file.differs() && namesakes.sampled.empty()) continue;
            wanted.emplace_back(&namesakes, &file);
            paths.push_back(file.path);
        }
    }
    auto definitions = read_definitions(ruby, paths);
    for (size_t i = 0; i < wanted.size(); ++i) {
        const auto [namesakes, file] = wanted[i];
        if (!definitions[i] && file->differs()) namesakes->has_unreadable = true;
        file->definitions = std::move(definitions[i]);
    }
    // The other side's version of such a file would seem to be added or removed.
    for (const auto& [namesakes, file] : wanted) {
        if (namesakes->has_unreadable && file->differs()) file->definitions.reset();
    }
}

// The folders of the load path, as far as they show: two sides' versions of a file have the same path below them.
std::set<Path> find_load_folders(const RubyFiles& files) {
    std::set<Path> folders;
    for (const auto& [name, namesakes] : files) {
        if (namesakes.paths[0].size() != 1 || namesakes.paths[1].size() != 1) continue;
        Path a = *namesakes.paths[0].begin(), b = *namesakes.paths[1].begin();
        while (a != b && a.filename() == b.filename()) {
            a = a.parent_path();
            b = b.parent_path();
        }
        if (a != b) folders.insert({a, b});
    }
    return folders;
}

Place place_of_file(const Path& path, const std::set<Path>& load_folders) {
    static const RE2 in_gem(R"(.*/gems/([^/]+?)-(?:\d[^/]*|[0-9a-f]{12})/(?:lib/)?(.*))", RE2::Latin1);
    static const RE2 in_ruby(R"(.*/lib(?:64)?/(?:[^/]+/)?(ruby)/(?:\w+_ruby/)?(?:\d[^/]*/)?(.*))", RE2::Latin1);
    static const RE2 in_project(R"(.*/([^/]+?)(?:-\d[^/]*)?/lib/(.*))", RE2::Latin1);
    Place place{.source = path};
    for (const RE2* layout : {&in_gem, &in_ruby, &in_project}) {
        if (RE2::FullMatch(path.native(), *layout, &place.container, &place.file)) return place;
    }
    Path folder = path.parent_path();
    while (folder.has_relative_path() && !load_folders.contains(folder)) folder = folder.parent_path();
    if (!folder.has_relative_path()) folder = path.parent_path();
    // Two revisions lie in checkouts of one name, which says nothing.
    const Path below = folder / *path.lexically_relative(folder).begin();
    if (std::error_code ignored; exists(below / ".git", ignored)) folder = below;
    place.container = folder.filename();
    place.file = path.lexically_relative(folder);
    return place;
}

// What a name from the source and one from a profile have in common: `parse` of `CSV.parse`, or `<class:CSV>`.
std::string own_name(const std::string& name, const std::string& file) {
    const std::string ending = " (" + file + ')';
    if (!name.ends_with(ending)) return name.substr(name.find_last_of("#.") + 1);
    const std::string label = name.substr(0, name.size() - ending.size());
    return label == "<main>" ? "<top (required)>" : label;
}

const Definition* find_definition(const Namesakes& namesakes, const SampledMethod& method, const std::string& name) {
    const std::string file_name = Path(method.file).filename(), own = own_name(name, file_name);
    const Definition* best = nullptr;
    std::tuple<bool, bool, bool> best_fit;
    for (const auto& [content, file] : namesakes.by_content) {
        if (!file.on_side[method.in_b] || !file.definitions) continue;
        for (const Definition& definition : *file.definitions) {
            const bool holds_line = method.line >= definition.body.place.line && method.line <= definition.last_line;
            const std::string its_own = own_name(definition.body.name, file_name);
            const std::tuple fit(definition.body.name == name, its_own == own, holds_line);
            const bool fits = definition.body.name == name || (its_own == own && (holds_line || method.line == 0)) ||
                              (its_own == evaluated_string && holds_line && !name.ends_with(')'));
            if (fits && fit >= best_fit) std::tie(best, best_fit) = std::tuple(&definition, fit);
        }
    }
    return best;
}

}  // namespace

CodeComparison compare_ruby(const BothSides<std::span<const Path>>& paths, const std::set<SampledMethod>& sampled) {
    RubyFiles files = find_ruby_files(paths, sampled);
    share_installed_files(files);
    parse_what_matters(files, find_ruby(paths));
    const std::set<Path> load_folders = find_load_folders(files);
    BothSides<std::vector<Body>> bodies;
    std::set<std::string> found;
    for (const auto& [file_name, namesakes] : files) {
        std::map<std::string, std::set<std::string>> profile_names;  // by the name in the source
        for (const SampledMethod* method : namesakes.sampled) {
            const std::string name = enclosing_method(profile::stable_ruby_symbol(method->name));
            if (const Definition* definition = find_definition(namesakes, *method, name)) {
                profile_names[definition->body.name].insert(name);
                found.insert(name);
            }
        }
        for (const auto& [content, file] : namesakes.by_content) {
            if (!file.definitions) continue;
            Place place = place_of_file(file.path, load_folders);
            for (const auto& [body, last_line] : *file.definitions) {
                std::set<std::string> names = profile_names[body.name];
                if (names.empty() && !body.name.ends_with(evaluated_string)) names = {body.name};
                place.line = body.place.line;
                place.fields = body.place.fields;
                for (const std::string& name : names) {
                    for (const size_t side : {0, 1}) {
                        if (!file.on_side[side]) continue;
                        bodies[side].push_back(
                            {.name = name, .steps = body.steps, .mentions = body.mentions, .place = place});
                    }
                }
            }
        }
    }
    return compare_bodies(bodies, found);
}

}  // namespace perfgap::changes
