#include <nlohmann/json.hpp>

#include "base/error.h"
#include "changes/comparison.h"

namespace perfgap::changes {

NLOHMANN_JSON_SERIALIZE_ENUM(MethodChange::State, {{MethodChange::changed, "changed"},
                                                   {MethodChange::added, "added"},
                                                   {MethodChange::removed, "removed"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MethodChange, state, line, size_a, size_b, gained, lost, diff)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, container, source, size, fields)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeComparison, methods, places)

std::string to_json(const CodeComparison& comparison) {
    return nlohmann::json(comparison).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

CodeComparison comparison_from_json(std::string_view text) {
    try {
        return nlohmann::json::parse(text).get<CodeComparison>();
    } catch (const nlohmann::json::exception& error) {
        throw Error("the list of changed methods is damaged: {}", error.what());
    }
}

}  // namespace perfgap::changes
