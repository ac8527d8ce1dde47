#include "heap/index/facts.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "heap/index/columns.h"

namespace perfgap::heap {

// The bindings stop compiling when a struct gains a field, which is the moment to raise `index_version`.
void serialize(auto& archive, Field& value) {
    auto& [a, b, c, d] = value;
    archive(a, b, c, d);
}
void serialize(auto& archive, Class& value) {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m] = value;
    archive(a, b, c, d, e, f, g, h, i, j, k, l, m);
}
void serialize(auto& archive, ObjectLayout& value) {
    auto& [a, b, c, d] = value;
    archive(a, b, c, d);
}
void serialize(auto& archive, Thread& value) {
    auto& [a, b, c, d] = value;
    archive(a, b, c, d);
}
void serialize(auto& archive, Root& value) {
    auto& [a, b, c, d, e, f] = value;
    archive(a, b, c, d, e, f);
}
void serialize(auto& archive, DetachedArray& value) {
    auto& [a, b] = value;
    archive(a, b);
}
void serialize(auto& archive, CoreStorage& value) {
    auto& [a, b, c, d, e] = value;
    archive(a, b, c, d, e);
}
void serialize(auto& archive, Description& value) {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = value;
    archive(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
}
void serialize(auto& archive, ClassTotals& value) { archive(cereal::binary_data(&value, sizeof value)); }
void serialize(auto& archive, Facts& value) {
    auto& [a, b, c] = value;
    archive(a, b, cereal::binary_data(&c, sizeof c));
}

namespace {

constexpr auto facts_file = "facts";

}  // namespace

ObjectTotal ClassTotals::live() const {
    ObjectTotal sum;
    for (size_t state = 0; is_live(static_cast<State>(state)); ++state) sum += by_state[state];
    return sum;
}

void save_facts(const Facts& facts, const Path& index) {
    std::ostringstream bytes;
    cereal::BinaryOutputArchive{bytes}(facts);
    ColumnWriter(index / facts_file).write<char>(0, bytes.view());
}

Facts load_facts(const Path& index) {
    std::istringstream bytes(read_file(index / facts_file, SIZE_MAX));
    Facts facts;
    cereal::BinaryInputArchive{bytes}(facts);
    return facts;
}

}  // namespace perfgap::heap
