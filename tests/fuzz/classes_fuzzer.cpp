// Class files, alone or in a jar: read and compared with nothing.
#include "base/zip.h"
#include "changes/java/class_file.h"
#include "fuzzer.h"

namespace perfgap::fuzz {

void try_input(std::string_view bytes) {
    const auto compare = [](std::string_view class_file) {
        changes::to_json(changes::compare_bodies({{{}, changes::read_class(class_file)}}, {}));
    };
    if (!bytes.starts_with("PK")) return compare(bytes);
    const Zip jar(as_file(bytes));
    for (const Zip::Entry& entry : jar.entries()) {
        if (entry.name.ends_with(".class")) compare(jar.read(entry));
        if (entry.name.ends_with(".jar")) const Zip nested(jar, entry);
    }
}

}  // namespace perfgap::fuzz
