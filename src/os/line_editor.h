#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace perfgap::os {

// Reads lines from standard input: on a terminal with editing, completion and history, and otherwise plainly.
// There can be only one at a time.
class LineEditor {
public:
    // Gives the words that `word` may become after the text `before`.
    using Completer = std::function<std::vector<std::string>(std::string_view before, std::string_view word)>;

    using Warner = std::function<void(std::string_view)>;

    // The history is a private file of this name under $XDG_STATE_HOME/perfgap.
    LineEditor(std::string_view history_name, Completer completer, const Warner& warn);
    LineEditor(const LineEditor&) = delete;
    ~LineEditor();

    bool is_interactive() const { return interactive_; }

    // Empty at the end of the input. Ctrl-C gives an empty line.
    std::optional<std::string> read(const char* prompt);

private:
    static char** complete(const char* word, int start, int end);

    bool interactive_;
    Path history_;
    Completer completer_;
};

}  // namespace perfgap::os
