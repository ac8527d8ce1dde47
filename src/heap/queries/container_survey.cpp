#include "heap/queries/container_survey.h"

#include "heap/queries/class_members.h"
#include "heap/queries/container_walk.h"
#include "heap/queries/index_part.h"
#include "os/waiting.h"

namespace perfgap::heap {
namespace {

constexpr auto surveys_part = "bookmarks";

}  // namespace

void Containers::Survey::save(const Path& file) const {
    std::vector<uint64_t> numbers{entries};
    for (const Bookmark& bookmark : bookmarks) {
        numbers.insert(numbers.end(), {bookmark.position, bookmark.index, bookmark.nodes.size()});
        numbers.insert(numbers.end(), bookmark.nodes.begin(), bookmark.nodes.end());
    }
    ColumnWriter(file).write(0, numbers);
}

Containers::Survey Containers::Survey::load(const Path& file) {
    const Column<uint64_t> numbers(file);
    Survey survey{.entries = numbers[0], .is_whole = true};
    for (size_t at = 1; at < numbers.size(); at += 3 + numbers[at + 2]) {
        const std::span<const uint64_t> nodes = numbers.values().subspan(at + 3, numbers[at + 2]);
        survey.bookmarks.push_back({numbers[at], numbers[at + 1], {nodes.begin(), nodes.end()}});
    }
    return survey;
}

// One that has passed so many entries, or all.
std::shared_ptr<const Containers::Survey> Containers::survey(ObjectId id, size_t entries) const {
    Wrapping wrapping;
    const ObjectId inner = unwrap(id, wrapping);
    if (inner != none && !wrapping.has_cache_nodes && !wrapping.has_tuples) id = inner;
    Memo& memo = *values_.graph().memo;
    const std::string key = std::to_string(id);
    if (auto known = memo.find<Survey>(key); known && (known->is_whole || known->entries >= entries)) return known;
    if (const auto folder = find_index_part(values_.graph(), surveys_part); folder && exists(*folder / key))
        return memo.keep(key, Survey::load(*folder / key));
    // It goes further than it must, so that the next pages need no other.
    return memo.keep(key, Walk::survey(*this, id, Window{entries, entries / 4}.end()));
}

void Containers::store_bookmarks(uint64_t least_entries) const {
    using enum Form::Kind;
    const Graph& graph = values_.graph();
    make_index_part(graph, surveys_part, [&](const Path& folder) {
        const ClassSet walked = classes_where(graph.classes().size(), [&](ClassId type) {
            return is_container(type) && readings_[type].form->kind >= buckets &&
                   readings_[type].form->kind <= segments;
        });
        ClassMembers(graph, walked).for_each(0, graph.size(), [&](ObjectId id) {
            if (graph.states[id] == State::unreachable || size(id) < least_entries) return;
            os::throw_if_interrupted();
            survey(id, SIZE_MAX)->save(folder / std::to_string(id));
        });
    });
}

}  // namespace perfgap::heap
