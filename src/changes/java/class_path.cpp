#include "changes/java/class_path.h"

#include <libdeflate.h>
#include <re2/re2.h>

#include <algorithm>
#include <climits>
#include <unordered_map>

#include "base/error.h"
#include "base/listing.h"
#include "base/parallel.h"
#include "changes/java/class_file.h"

namespace perfgap::changes {
namespace {

constexpr std::string_view class_ending = ".class", versions_folder = "META-INF/versions/";

bool is_file(const Path& path) {
    std::error_code absent;
    return std::filesystem::is_regular_file(path, absent);
}

bool has_name_of_jar(std::string_view name) {
    return name.ends_with(".jar") || name.ends_with(".war") || name.ends_with(".ear");
}

uint64_t content_of(uint32_t crc, uint64_t size) { return size << 32 | crc; }

// The release of Java whose classes a side takes from multi-release jars.
int java_release(std::span<const Path> paths) {
    static const RE2 version(R"(JAVA_VERSION="(\d+))");
    const auto jvm = std::ranges::find(paths, "libjvm.so", &Path::filename);
    if (jvm == paths.end()) return INT_MAX;
    int release = 8;  // which keeps its library in a deeper folder
    const Path notes = jvm->parent_path().parent_path().parent_path() / "release";
    try {
        RE2::PartialMatch(read_file(notes), version, &release);
    } catch (const Error&) {
        return release;
    }
    return release;
}

bool is_multi_release(const Zip& zip) {
    static const RE2 attribute(R"((?im)^Multi-Release: *true)", RE2::Latin1);
    const auto manifest = std::ranges::find(zip.entries(), "META-INF/MANIFEST.MF", &Zip::Entry::name);
    return manifest != zip.entries().end() && RE2::PartialMatch(zip.read(*manifest), attribute);
}

std::vector<ClassCopy> classes_in_jar(const Container& jar, int release) {
    static const RE2 versioned(R"(META-INF/versions/(\d+)/(.*)\.class)", RE2::Latin1);
    std::vector<ClassCopy> classes;
    std::map<std::string, std::map<int, const Zip::Entry*>> versions;
    const auto add = [&](std::string_view name, const Zip::Entry& entry) {
        classes.push_back({std::string(name), content_of(entry.crc, entry.size), &jar, &entry});
    };
    for (const Zip::Entry& entry : jar.zip->entries()) {
        std::string_view name = entry.name;
        if (!name.ends_with(class_ending)) continue;
        if (name.starts_with(versions_folder)) {
            int version = 0;
            if (std::string plain; RE2::FullMatch(std::string(name), versioned, &version, &plain) && version <= release)
                versions[plain][version] = &entry;
            continue;
        }
        for (const std::string_view folder : {"BOOT-INF/classes/", "WEB-INF/classes/"}) {
            if (name.starts_with(folder)) name.remove_prefix(folder.size());
        }
        add(name.substr(0, name.size() - class_ending.size()), entry);
    }
    if (!versions.empty() && is_multi_release(*jar.zip)) {
        std::erase_if(classes, [&](const ClassCopy& copy) { return versions.contains(copy.name); });
        for (const auto& [name, entries] : versions) add(name, *entries.rbegin()->second);
    }
    return classes;
}

// Absolute, and without a slash at its end.
Path plain_path(const Path& path) {
    std::error_code ignored;
    return (std::filesystem::absolute(path, ignored) / "").lexically_normal().parent_path();
}

}  // namespace

std::string ClassCopy::read() const {
    if (entry != nullptr) return container->zip->read(*entry);
    if (!is_file(file)) throw Error("{} is not a file", file);  // a pipe would wait for a writer
    return read_file(file);
}

ClassPaths::ClassPaths(const BothSides<std::span<const Path>>& paths) {
    for (const size_t side : {0, 1}) add_class_files(paths[side], side);
    add_jars(paths);
}

bool ClassPaths::may_have_more(size_t side) const {
    // A class path may name a jar that does not exist, on both sides alike.
    return !std::ranges::includes(unread_files_[1 - side], unread_files_[side]);
}

void ClassPaths::add_jars(const BothSides<std::span<const Path>>& paths) {
    constexpr int deepest = 3;  // a jar in a war in an ear
    struct Jar {
        BothSides<Container*> on_side{};
        const Zip* outer = nullptr;
        const Zip::Entry* entry = nullptr;
        BothSides<std::vector<ClassCopy>> classes;
        bool was_read = false;
    };
    std::vector<Jar> next;
    std::unordered_map<std::string, size_t> known;
    const auto queue = [&](const std::string& identity, size_t side, Container container, Jar jar) {
        const auto [place, is_new] = known.emplace(identity, next.size());
        if (is_new) next.push_back(std::move(jar));
        next[place->second].on_side[side] = &containers_.emplace_back(std::move(container));
    };
    for (const size_t side : {0, 1}) {
        for (const Path& path : paths[side]) {
            std::error_code absent;
            if (!has_name_of_jar(path.native()) || std::filesystem::is_directory(path, absent)) continue;
            queue(plain_path(path), side, {plain_path(path), path.filename()}, {});
        }
    }
    const BothSides<int> releases{java_release(paths[0]), java_release(paths[1])};
    for (int depth = 0; depth < deepest; ++depth) {
        std::vector<Jar> jars = std::exchange(next, {});
        known.clear();
        parallel_for(jars.size(), [&](size_t i) {
            Jar& jar = jars[i];
            try {
                const auto zip = jar.outer != nullptr
                                     ? std::make_shared<Zip>(*jar.outer, *jar.entry)
                                     : std::make_shared<Zip>(jar.on_side[jar.on_side[0] == nullptr]->path);
                for (const size_t side : {0, 1}) {
                    if (jar.on_side[side] == nullptr) continue;
                    jar.on_side[side]->zip = zip;
                    jar.classes[side] = classes_in_jar(*jar.on_side[side], releases[side]);
                }
                jar.was_read = true;
            } catch (const Error&) {
                jar.was_read = false;
            }
        });
        for (Jar& jar : jars) {
            for (const size_t side : {0, 1}) {
                const Container* container = jar.on_side[side];
                if (container == nullptr) continue;
                if (!jar.was_read) {
                    unread_files_[side].insert(container->name);
                    continue;
                }
                std::ranges::move(jar.classes[side], std::back_inserter(classes_[side]));
                for (const Zip::Entry& entry : container->zip->entries()) {
                    if (!has_name_of_jar(entry.name)) continue;
                    queue(std::to_string(content_of(entry.crc, entry.size)), side,
                          {container->path, Path(entry.name).filename()},
                          {.outer = container->zip.get(), .entry = &entry});
                }
            }
        }
    }
}

void ClassPaths::add_class_files(std::span<const Path> paths, size_t side) {
    std::set<std::string> folders;
    std::map<std::string, std::string> files;  // with the innermost folder of the class path that holds each
    for (const Path& path : paths) {
        if (std::error_code absent; path.extension() == class_ending) {
            files[plain_path(path)];
        } else if (std::filesystem::is_directory(path, absent)) {
            folders.insert(plain_path(path) / "");
        }
    }
    for (const std::string& folder : folders) {
        for (const Path& file : list_classes(folder).files) files[file] = folder;
    }
    std::vector<ClassCopy> copies;
    for (const auto& [file, folder] : files) {
        const size_t start = folder.empty() ? file.rfind('/') + 1 : folder.size();
        copies.push_back({.name = file.substr(start, file.size() - start - class_ending.size()), .file = file});
    }
    parallel_for(copies.size(), [&](size_t i) {
        ClassCopy& copy = copies[i];
        try {
            const std::string bytes = copy.read();
            copy.name = name_of_class(bytes);
            copy.content = content_of(libdeflate_crc32(0, bytes.data(), bytes.size()), bytes.size());
        } catch (const Error&) {
            if (files.at(copy.file).empty()) copy.name.clear();
        }
    });
    std::map<std::string, const Container*> roots;
    for (ClassCopy& copy : copies) {
        if (copy.name.empty()) {
            unread_files_[side].insert(Path(copy.file).filename());
            continue;
        }
        const std::string below_root = copy.name + std::string(class_ending);
        const std::string root = copy.file.substr(
            0, copy.file.ends_with('/' + below_root) ? copy.file.size() - below_root.size() : copy.file.rfind('/') + 1);
        // The working folder may hold other builds, which no class loader would find there.
        if (!files[copy.file].empty() && !folders.contains(root)) continue;
        const Container*& container = roots[root];
        if (container == nullptr)
            container = &containers_.emplace_back(Container{plain_path(root), plain_path(root).filename()});
        copy.container = container;
        classes_[side].push_back(std::move(copy));
    }
}

std::string find_source(const ClassCopy& copy, const std::string& source_file) {
    // Where Maven, Gradle and sbt put classes and jars, below the project's folder.
    static const RE2 output(R"((.*)/(?:target|build)/(?:classes(?:/\w+/\w+)?|test-classes|(?:libs/)?[^/]+\.[jw]ar|)"
                            R"(scala-[^/]+/[^/]+))");
    const Path below_root = (Path(copy.name).parent_path() / source_file).lexically_normal();
    // Both names come from the class file, and must not lead to any other file.
    static const RE2 of_source(R"([^./][^.]*\.(java|kt|scala|groovy|clj))");
    if (!RE2::FullMatch(below_root.native(), of_source)) return {};
    const Path& place = copy.container->path;
    std::vector<Path> roots;
    if (copy.entry == nullptr) roots = {place};
    std::string project = place.parent_path();
    if (RE2::FullMatch(place.native(), output, &project) || copy.entry == nullptr) {
        for (const char* folder :
             {"src/main/java", "src/main/kotlin", "src/main/scala", "src/main/groovy", "src/test/java", "src"})
            roots.push_back(Path(project) / folder);
    }
    for (const Path& root : roots) {
        if (is_file(root / below_root)) return root / below_root;
    }
    return {};
}

}  // namespace perfgap::changes
