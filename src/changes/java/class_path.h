#pragma once

#include <deque>
#include <memory>

#include "base/zip.h"
#include "changes/bodies.h"

namespace perfgap::changes {

// A jar or a folder of classes.
struct Container {
    Path path;  // of the folder, or of the outermost jar
    std::string name;
    std::shared_ptr<const Zip> zip;
};

// One copy of a class, which is not read until it is needed.
struct ClassCopy {
    std::string name;      // with slashes
    uint64_t content = 0;  // its checksum and size; 0 if it cannot be read
    const Container* container = nullptr;
    const Zip::Entry* entry = nullptr;  // in a jar
    std::string file;                   // in a folder

    std::string read() const;
};

// The classes among the paths of two sides. What both have is read once.
class ClassPaths {
public:
    explicit ClassPaths(const BothSides<std::span<const Path>>& paths);

    const std::vector<ClassCopy>& classes(size_t side) const { return classes_[side]; }

    // Whether a class may be in a file that could not be read, so that its absence says nothing.
    bool may_have_more(size_t side) const;

private:
    void add_jars(const BothSides<std::span<const Path>>& paths);
    void add_class_files(std::span<const Path> paths, size_t side);

    std::deque<Container> containers_;
    BothSides<std::vector<ClassCopy>> classes_;
    BothSides<std::set<std::string>> unread_files_;
};

// The path of a class's source file in the places where builds keep it, or nothing.
std::string find_source(const ClassCopy& copy, const std::string& source_file);

}  // namespace perfgap::changes
